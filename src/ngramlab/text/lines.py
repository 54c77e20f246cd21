"""Text in blocks of whole lines. They stay bytes, so that a record can be written out exactly as it came."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ngramlab.errors import InputError
from ngramlab.runtime.progress import Advance
from ngramlab.text.decoding import as_utf8, decode_whole
from ngramlab.text.streams import display_name, read_blocks

MAX_RECORD_BYTES = 256 << 20


def line_blocks(path: Path, encoding: str | None, advance: Advance | None = None) -> Iterator[bytes]:
    """Yield a plain file as UTF-8, in `whole_lines`."""
    name = display_name(path)
    return whole_lines(as_utf8(read_blocks(path, advance), name, encoding), name)


def text_lines(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """Yield the lines of UTF-8 one by one, without their ends."""
    for block in whole_lines(blocks, name):
        yield from decode_whole(block, name).split("\n")[:-1]


def whole_lines(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Yield UTF-8 in blocks of whole lines, with their own line ends. A last line gains one."""
    unfinished: list[bytes] = []
    for block in blocks:
        if end := _end_of_last_line(block):
            yield b"".join([*unfinished, memoryview(block)[:end]])
            unfinished = []
        unfinished.append(block[end:])
        if sum(map(len, unfinished)) > MAX_RECORD_BYTES:
            raise InputError(f"{name} has a line of over {MAX_RECORD_BYTES >> 20} MB. Give one record a line.")
    if last := b"".join(unfinished):
        yield last if last.endswith((b"\r", b"\n")) else last + b"\n"


def _end_of_last_line(block: bytes) -> int:
    """A carriage return at the very end is no line's end yet, since it may be half of a pair."""
    line_feed = block.rfind(b"\n")
    return max(line_feed, block.rfind(b"\r", line_feed + 1, -1)) + 1
