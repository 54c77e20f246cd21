"""A compressed file is read whole or refused."""

import bz2
import gzip
import io
import lzma

import pytest
from xopen import xopen

from ngramlab import InputError
from ngramlab.text import streams
from ngramlab.text.records import RecordStream

FIRST, SECOND = b"the first part\n" * 50, b"and the second\n" * 50


def zstd(data):
    content = io.BytesIO()
    with xopen(content, "wb", format="zst", threads=0) as file:
        file.write(data)
    return content.getvalue()


every_compression = pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd])


@every_compression
@pytest.mark.parametrize("padding", [b"", bytes(8)])
def test_every_stream_of_a_file_is_read_whatever_its_name(save, monkeypatch, compress, padding):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 100)
    monkeypatch.setattr(streams, "_COMPRESSED_READ_BYTES", 7)
    path, taken = save("a.txt", compress(FIRST) + padding + compress(SECOND) + padding), []
    assert b"".join(streams.read_blocks(path, taken.append)) == FIRST + SECOND
    assert sum(taken) == path.stat().st_size


@every_compression
@pytest.mark.parametrize("damage", [lambda data: data[:-5], lambda data: b"??" + data[2:], lambda data: data + b"more"])
def test_a_damaged_later_stream_is_refused(save, compress, damage):
    with pytest.raises(InputError, match="damaged or cut short"):
        streams.read_bytes(save("a", compress(FIRST) + damage(compress(SECOND))))


def test_text_that_starts_like_bzip2_is_text(texts_in):
    assert texts_in("a.txt", "BZh9 is how it starts.") == ["BZh9 is how it starts."]


def test_a_document_over_the_limit_is_refused_before_it_is_read(save):
    path, taken = save("huge.txt", b"words " * 500_000), []
    with path.open("r+b") as file:
        file.truncate(1_080_000_000)
    with pytest.raises(InputError, match=r"limit for one document\. Split it"):
        list(RecordStream(path).records(advance=taken.append))
    assert sum(taken) <= 2 * streams.BLOCK_BYTES
