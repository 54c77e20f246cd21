"""A file or a pipe as blocks of bytes. This is the one place where an input is opened and decompressed.

Compression is told by a file's first bytes, whatever its name. A compressed file is read whole or refused.
"""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeVar

from ngramlab.errors import InputError
from ngramlab.runtime.progress import Advance

Item = TypeVar("Item")

STDIN = Path("-")
BLOCK_BYTES = 1 << 20
#: The limit on what is held whole, and not streamed.
MAX_DOCUMENT_BYTES = 1 << 30
MAX_LINE_BYTES = 256 << 20
#: The most times that compressed data may grow when it is decompressed.
MAX_EXPANSION = 500
#: Up to this size, data may have expanded by any factor.
_ANY_EXPANSION_BYTES = 64 << 20
_SPLIT_IT = "Split it into smaller files."
_COMPRESSED_READ_BYTES = 1 << 16
_COMPRESSION = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)


def read_blocks(path: Path | str, advance: Advance | None = None, live: bool = False) -> Iterator[bytes]:
    """Yield a file's decompressed bytes in blocks. `STDIN` is standard input.

    `advance` is told how many bytes of the file, as stored, each block took.
    If `live`, a pipe gives what it holds at once, and does not wait for a full block.
    """
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else open_file(path) as file:
        yield from blocks_of(file, display_name(path), advance, live)


def blocks_of(file: IO[bytes], name: str, advance: Advance | None = None, live: bool = False) -> Iterator[bytes]:
    """Like `read_blocks`, for a file that is open."""
    read = getattr(file, "read1", file.read) if live else file.read
    block = read(BLOCK_BYTES)
    if compression := compression_of(block):
        yield from _decompressed(_Replayed(block, file, advance), compression, name)
        return
    while block:
        if advance:
            advance(len(block))
        yield block
        block = read(BLOCK_BYTES)


def read_range(path: Path | str, start: int, end: int, advance: Advance | None = None) -> Iterator[bytes]:
    """Yield the bytes from `start` to `end` of a file that is not compressed."""
    with open_file(path) as file:
        file.seek(start)
        for position in range(start, end, BLOCK_BYTES):
            block = file.read(min(BLOCK_BYTES, end - position))
            if advance:
                advance(len(block))
            yield block


def read_bytes(path: Path) -> bytes:
    """Return the whole of a file, decompressed."""
    check_size(stored_bytes([path]) or 0, display_name(path))
    return joined(read_blocks(path), display_name(path))


def joined(blocks: Iterable[bytes], name: str, remedy: str = _SPLIT_IT) -> bytes:
    """Return the blocks as one, if they are within the limit for one document."""
    parts, size = [], 0
    for block in blocks:
        size += len(block)
        check_size(size, name, remedy)
        parts.append(block)
    return b"".join(parts)


def whole_lines(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Yield UTF-8 in blocks of whole lines, with their own line ends. A last line gains one.

    They stay bytes, so that a record can be written out exactly as it came.
    """
    unfinished: list[bytes | memoryview] = []
    for block in filter(None, blocks):
        if end := _end_of_last_line(block):
            unfinished.append(memoryview(block)[:end])
            yield _drained(unfinished)
        unfinished.append(block[end:])
        if sum(map(len, unfinished)) > MAX_LINE_BYTES:
            raise InputError(f"{name} has a line of over {MAX_LINE_BYTES >> 20} MB. Give one record a line.")
    if any(unfinished):
        if unfinished[-1][-1:] != b"\r":
            unfinished.append(b"\n")
        yield _drained(unfinished)


def with_line_feeds(block: bytes) -> bytes:
    """Return whole lines with every line end as a line feed."""
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def peek(items: Iterable[Item], default: Item) -> tuple[Item, Iterator[Item]]:
    """Return the first item, or `default` if there is none, and all the items."""
    items = iter(items)
    for first in items:
        return first, chain([first], items)
    return default, items


def check_size(size: int, name: str, remedy: str = _SPLIT_IT) -> None:
    """Refuse a document that is too large to hold."""
    if size > MAX_DOCUMENT_BYTES:
        limit = f"{MAX_DOCUMENT_BYTES >> 30} GB"
        raise InputError(f"{name} is over {limit}, the limit for one document. {remedy}")


def check_expansion(size: int, stored_size: int, name: str) -> None:
    """Refuse compressed data that has grown out of all proportion."""
    if size > max(MAX_EXPANSION * stored_size, _ANY_EXPANSION_BYTES):
        raise InputError(
            f"{name} expands over {MAX_EXPANSION} times, as no real text does. If it is meant, decompress it first."
        )


def compression_of(start: bytes) -> str | None:
    """Return the compression that a file's first bytes show, if any."""
    found = _COMPRESSION.match(start)
    return found.lastgroup if found else None


def is_stored_plainly(path: Path) -> bool:
    """Whether this is an ordinary file, which can be read again and from any place: no pipe, and not compressed."""
    if path == STDIN or not path.is_file():
        return False
    with open_file(path) as file:
        return not compression_of(file.read(16))


def is_compressed(name: str) -> bool:
    """Whether a file's name ends in a suffix for compression."""
    return name.lower().endswith((".gz", ".bz2", ".xz", ".zst"))


def format_suffix(path: Path | str) -> str:
    """Return the suffix that names a file's format, in lower case, looking past one for compression."""
    name = str(path).lower()
    if is_compressed(name):
        name = name.rpartition(".")[0]
    _, dot, suffix = name.rpartition(".")
    return dot + suffix if dot and suffix.isalnum() else ""


def display_name(path: Path | str) -> str:
    """Return what messages call this file."""
    return "standard input" if str(path) == "-" else str(path)


def stored_bytes(paths: Iterable[Path]) -> int | None:
    """Return the total size on disk of the ordinary files among these paths, or None if that is 0."""
    return sum(path.stat().st_size for path in paths if path != STDIN and path.is_file()) or None


def open_file(path: Path | str) -> IO[bytes]:
    """Open a file as it is stored, or say why it cannot be opened."""
    try:
        return open(path, "rb")  # noqa: PTH123
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path and its permissions.") from None


def _drained(parts: list[bytes | memoryview]) -> bytes:
    """Join the parts and empty their list, so that a very long line is not held twice."""
    whole = b"".join(parts)
    parts.clear()
    return whole


def _end_of_last_line(block: bytes) -> int:
    """Return the offset after a block's last line end, or 0. A final CR does not count, as an LF may follow it."""
    line_feed = block.rfind(b"\n")
    return max(line_feed, block.rfind(b"\r", line_feed + 1, -1)) + 1


class _Replayed(io.RawIOBase):
    """A file read from its start again: the bytes already taken, then the rest. `given` counts the bytes read."""

    def __init__(self, start: bytes, rest: IO[bytes], advance: Advance | None) -> None:
        self._start, self._rest, self._advance = io.BytesIO(start), rest, advance
        self.given = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        self.given += len(data)
        if self._advance:
            self._advance(len(data))
        return len(data)


def _decompressed(stored: _Replayed, compression: str, name: str) -> Iterator[bytes]:
    """Yield decompressed blocks. Refuse data that is damaged, or that expands beyond `MAX_EXPANSION`."""
    pieces = _gzip_pieces(stored) if compression == "gzip" else _stream_pieces(stored, compression)
    size = 0
    while True:
        try:
            block = _fill_block(pieces)
        except MemoryError:
            raise
        except Exception as error:  # Each decompressor has errors of its own.
            raise InputError(f"{name} is damaged or cut short ({error}). Fetch or compress it again.") from None
        if not block:
            return
        size += len(block)
        check_expansion(size, stored.given, name)
        yield block


def _fill_block(pieces: Iterator[bytes]) -> bytes:
    parts, size = [], 0
    for piece in pieces:
        parts.append(piece)
        size += len(piece)
        if size >= BLOCK_BYTES:
            break
    return b"".join(parts)


def _gzip_pieces(stored: _Replayed) -> Iterator[bytes]:
    from xopen import xopen

    with xopen(io.BufferedReader(stored), "rb", format="gz", threads=0) as file:
        while piece := file.read(BLOCK_BYTES):
            yield piece


def _stream_pieces(stored: _Replayed, compression: str) -> Iterator[bytes]:
    """Decompress one stream after another. Zero bytes may stand between them.

    Python's own file readers stop in silence at padding, or at a later stream that is damaged.
    """
    data = b""
    while data := data or stored.read(_COMPRESSED_READ_BYTES) or b"":
        if not (data := data.lstrip(b"\0")):
            continue
        decompressor = _new_decompressor(compression)
        yield decompressor.decompress(data, BLOCK_BYTES)
        while not decompressor.eof:
            data = b""
            if decompressor.needs_input and not (data := stored.read(_COMPRESSED_READ_BYTES) or b""):
                raise EOFError("it ends inside a stream")
            yield decompressor.decompress(data, BLOCK_BYTES)
        data = decompressor.unused_data


def _new_decompressor(compression: str) -> Any:
    if compression == "bzip2":
        import bz2

        return bz2.BZ2Decompressor()
    if compression == "xz":
        import lzma

        return lzma.LZMADecompressor(lzma.FORMAT_XZ)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    # Large dumps are written with `zstd --long=31`.
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31})
