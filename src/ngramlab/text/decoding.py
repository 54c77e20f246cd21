"""Bytes to text: the one place where a file or standard input is opened, decompressed and decoded."""

import codecs
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from ngramlab.errors import InputError, NgramError, UsageError
from ngramlab.runtime.progress import Advance, log, some_of

STDIN = Path("-")
#: The encoding is judged from this much of a file's start. The rest must agree with it.
DETECTION_BYTES = 8 << 20
CHUNK_BYTES = 1 << 20
MAX_EXPANSION = 500
_ANY_EXPANSION_BYTES = 64 << 20
#: The limit on what is read whole, and not streamed.
MAX_DOCUMENT_BYTES = 1 << 30
_CONTROLS = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])


class NotTextError(InputError):
    """A file that holds something other than text. A folder's reader skips it."""


class EncodingNotes:
    """Collects the files that were not UTF-8, to name them in one note for each encoding when the block ends."""

    def __init__(self) -> None:
        self.files: dict[str, list[str]] = {}

    def add(self, name: str, encoding: str) -> None:
        if encoding != "utf-8":
            self.files.setdefault(encoding, []).append(name)

    def __enter__(self) -> "EncodingNotes":
        return self

    def __exit__(self, *error: object) -> None:
        self.report()

    def report(self) -> None:
        for encoding, names in self.files.items():
            log.warning("Read %s as %s.", some_of(sorted(names)), encoding)


def read_text(path: Path | str, encoding: str | None = None, notes: EncodingNotes | None = None) -> str:
    """Return the whole of `read_chunks`. This is the quick way to read many small files."""
    name = str(path)
    if name == "-" or is_compressed(name):
        data = b"".join(islice(_read_bytes(Path(name), CHUNK_BYTES, None), MAX_DOCUMENT_BYTES // CHUNK_BYTES + 1))
        size, name = len(data), display_name(Path(name))
    else:
        with _open(name, buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            data = file.read() if size <= MAX_DOCUMENT_BYTES else b""
    if size > MAX_DOCUMENT_BYTES:
        raise InputError(f"{name} is over {MAX_DOCUMENT_BYTES >> 30} GB, the limit for one document. Split it.")
    return _decode(_decoder(data, name, encoding, notes), data, True, name).removeprefix("\ufeff")


def text_chunks(text: str) -> Iterator[str]:
    """Yield a text as `read_chunks` would yield its file. An empty text is one empty line."""
    text = text.replace("\r\n", "\n").replace("\r", "\n") or "\n"
    return (text[start : start + CHUNK_BYTES] for start in range(0, len(text), CHUNK_BYTES))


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


def read_chunks(
    path: Path, encoding: str | None = None, advance: Advance | None = None, notes: EncodingNotes | None = None
) -> Iterator[str]:
    """Yield a file's text in pieces, with no byte-order mark and with every line end as a line feed.

    `advance` is told how many bytes of the file, as stored, each piece took.
    """
    name, first = display_name(path), True
    pieces = _read_bytes(path, CHUNK_BYTES if encoding else DETECTION_BYTES, advance)
    start = next(pieces)
    decoder = _decoder(start, name, encoding, notes)
    for data in chain([start], pieces):
        text = _decode(decoder, data, not data, name)
        if first and text:
            text, first = text.removeprefix("\ufeff"), False
        for offset in range(0, len(text), CHUNK_BYTES):
            yield text[offset : offset + CHUNK_BYTES]


def read_utf8(path: Path, encoding: str | None = None, advance: Advance | None = None) -> Iterator[bytes]:
    """Yield a file in pieces as UTF-8, with no byte-order mark. A UTF-8 file is not checked, and keeps its bytes."""
    name = display_name(path)
    pieces = _read_bytes(path, DETECTION_BYTES, advance)
    start = next(pieces)
    # JSON is UTF-8 by definition, so one damaged record must not change how the others are read.
    decoder = _decoder(start, name, encoding or ("utf-8" if start.startswith(b'{"') else None), None, translate=False)
    as_it_is = codecs.lookup(decoder[1]).name == "utf-8"
    for number, data in enumerate(chain([start], pieces)):
        data = data if as_it_is else _decode(decoder, data, not data, name).encode()
        data = data if number else data.removeprefix(codecs.BOM_UTF8)
        for offset in range(0, len(data), CHUNK_BYTES):
            yield data[offset : offset + CHUNK_BYTES]


def stored_bytes(paths: Iterable[Path]) -> int | None:
    """Return the total that `advance` will reach over these files, if it is known."""
    return sum(path.stat().st_size for path in paths if path.is_file()) or None


@contextmanager
def open_bytes(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yield a file's decompressed bytes, and the file as it is stored. `STDIN` is standard input."""
    from xopen import xopen

    name = display_name(path)
    with nullcontext(sys.stdin.buffer) if path == STDIN else _open(name) as source:
        stored = source if source.seekable() else io.BufferedReader(_Metered(source))
        try:
            yield xopen(stored, "rb", threads=0), stored
        except (NgramError, MemoryError):
            raise
        except Exception as error:  # Each decompressor has errors of its own.
            raise InputError(f"{name} is damaged or cut short ({error}). Fetch or compress it again.") from None


def is_compressed(name: str) -> bool:
    return name.lower().endswith((".gz", ".bz2", ".xz", ".zst"))


def format_suffix(path: Path) -> str:
    """Return the suffix that names a file's format, in lower case, looking past one for compression."""
    return Path(path.stem if is_compressed(path.name) else path.name).suffix.lower()


def display_name(path: Path) -> str:
    """Return what messages call this file."""
    return "standard input" if path == STDIN else str(path)


def _read_bytes(path: Path, first: int, advance: Advance | None) -> Iterator[bytes]:
    """Yield `first` bytes, then the rest in chunks, and at last an empty one."""
    with open_bytes(path) as (stream, stored):
        size, position, total = first, 0, 0
        while data := stream.read(size):
            yield data
            size, total = CHUNK_BYTES, total + len(data)
            if advance:
                advance(stored.tell() - position)
            position = stored.tell()
            if total > max(MAX_EXPANSION * position, _ANY_EXPANSION_BYTES):
                raise InputError(
                    f"{display_name(path)} expands over {MAX_EXPANSION} times, as no real text does. "
                    "If it is meant, decompress it first."
                )
    yield b""


class _Metered(io.RawIOBase):
    """A pipe that can tell how much has been read from it."""

    def __init__(self, pipe: Any) -> None:
        self._pipe, self._position = pipe, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._position += (size := self._pipe.readinto1(buffer))
        return size

    def tell(self) -> int:
        return self._position


def _open(name: str, buffering: int = -1) -> IO[bytes]:
    try:
        return open(name, "rb", buffering)  # noqa: PTH123
    except FileNotFoundError:
        raise InputError(f"{name} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}. Check the path and its permissions.") from None


def _decoder(
    start: bytes, name: str, encoding: str | None, notes: EncodingNotes | None, translate: bool = True
) -> tuple[Any, str]:
    if encoding is None:
        encoding = _detect(start, name)
        with nullcontext(notes) if notes else EncodingNotes() as collected:
            collected.add(name, encoding)
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise UsageError(f"{encoding!r} is no encoding. Give a name such as utf-8, utf-16 or cp1252.") from None
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate), encoding


def _decode(decoder: tuple[Any, str], data: bytes, final: bool, name: str) -> str:
    try:
        return decoder[0].decode(data, final)
    except UnicodeError:
        raise InputError(f"{name} is not {decoder[1]} throughout. Name its encoding with --encoding.") from None


def _detect(start: bytes, name: str) -> str:
    import chardet

    sample = start[:DETECTION_BYTES]
    if b"\0" not in sample:  # To chardet, a few backspaces or colour codes make a file binary.
        sample = (sample.replace(b"\x1b[", b"") if b"\x1b" in sample else sample).translate(None, _CONTROLS)
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, max_bytes=DETECTION_BYTES, prefer_superset=True)["encoding"]
    if found is None:
        raise NotTextError(f"{name} is not text. Give a text file, or name its encoding with --encoding.")
    plain_ascii = found == "Windows-1252" and sample.isascii()
    return "utf-8" if plain_ascii or found.lower() in ("utf-8", "utf-8-sig") else found
