"""Bytes to text: the one place where a file or standard input is opened, decompressed and decoded."""

import codecs
import io
import lzma
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from ngramlab.errors import InputError, UsageError
from ngramlab.progress import Advance, log

STDIN = Path("-")
#: The encoding is judged from this much of a file's start. The rest must agree with it.
DETECTION_BYTES = 8 << 20
CHUNK_BYTES = 1 << 20


class NotTextError(InputError):
    """A file that holds something other than text. A folder's reader skips it."""


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return the whole of `read_chunks`."""
    return "".join(read_chunks(path, encoding))


def split_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Yield the lines in what `read_chunks` gives, without their ends."""
    unfinished: list[str] = []
    for chunk in chunks:
        *lines, rest = chunk.split("\n")
        if lines:
            lines[0], unfinished = "".join([*unfinished, lines[0]]), []
            yield from lines
        unfinished.append(rest)
    if last := "".join(unfinished):
        yield last


def read_chunks(path: Path, encoding: str | None = None, advance: Advance | None = None) -> Iterator[str]:
    """Yield a file's text in pieces, with no byte-order mark and with every line end as a line feed.

    `advance` is told how many bytes of the file, as stored, each piece took.
    """
    name = display_name(path)
    with open_bytes(path) as (stream, stored):
        data = stream.read(DETECTION_BYTES)
        encoding = _checked(encoding) if encoding else _detect(data, name)
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        first, position = True, 0
        while True:
            try:
                text = decoder.decode(data, final=not data)
            except UnicodeError:
                raise InputError(f"{name} is not {encoding} throughout. Name its encoding with --encoding.") from None
            if first and text:
                text, first = text.removeprefix("\ufeff"), False
            if advance and stored.seekable():
                advance(stored.tell() - position)
                position = stored.tell()
            for start in range(0, len(text), CHUNK_BYTES):
                yield text[start : start + CHUNK_BYTES]
            if not data:
                return
            data = stream.read(CHUNK_BYTES)


@contextmanager
def open_bytes(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yield a file's decompressed bytes, and the file as it is stored. `STDIN` is standard input."""
    from xopen import xopen

    name = display_name(path)
    with ExitStack() as stack:
        try:
            stored = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
        except FileNotFoundError:
            raise InputError(f"{name} does not exist. Check the path.") from None
        except OSError as error:
            raise InputError(f"{name} cannot be read: {error.strerror}. Check the path and its permissions.") from None
        try:
            yield xopen(stored, "rb", threads=0), stored
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"{name} is damaged or cut short ({error}). Fetch or compress it again.") from None


def display_name(path: Path) -> str:
    """Return what messages call this file."""
    return "standard input" if path == STDIN else str(path)


def _checked(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise UsageError(f"{encoding!r} is no encoding. Give a name such as utf-8, utf-16 or cp1252.") from None
    return encoding


def _detect(start: bytes, name: str) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(start, encoding_era=era, max_bytes=DETECTION_BYTES, prefer_superset=False)["encoding"]
    if found is None:
        raise NotTextError(f"{name} is not text. Give a text file, or name its encoding with --encoding.")
    if found.lower() in ("ascii", "utf-8", "utf-8-sig"):
        return "utf-8"
    log.warning("Read %s as %s.", name, found)
    return found
