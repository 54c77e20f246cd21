"""Files of one record a line, plain or JSON, read as bytes so that a record can be written out exactly as it came."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import orjson

from ngramlab.errors import InputError
from ngramlab.runtime.progress import Advance, some_of
from ngramlab.text.decoding import as_utf8
from ngramlab.text.streams import display_name, peek, read_blocks

MAX_RECORD_BYTES = 256 << 20


def line_blocks(path: Path, encoding: str | None, advance: Advance | None = None, least: int = 0) -> Iterator[bytes]:
    """Yield a plain file as UTF-8, in `whole_lines`."""
    name = display_name(path)
    start, blocks = peek(read_blocks(path, advance), b"")
    encoding = encoding or ("utf-8" if start.startswith(b'{"') else None)
    return whole_lines(as_utf8(blocks, name, encoding), name, least)


def whole_lines(blocks: Iterable[bytes], name: str, least: int = 0) -> Iterator[bytes]:
    """Yield UTF-8 in blocks of whole lines, with their own line ends. A last line gains one.

    Each block but the last has about `least` bytes, or more.
    """
    waiting: list[bytes] = []
    size = 0
    for block in blocks:
        size += len(block)
        end = _end_of_last_line(block) if size >= least else 0
        if end:
            yield b"".join([*waiting, memoryview(block)[:end]])
            waiting, size = [], len(block) - end
        waiting.append(block[end:])
        if size > least + MAX_RECORD_BYTES:
            raise InputError(f"{name} has a line of over {MAX_RECORD_BYTES >> 20} MB. Give one record a line.")
    if last := b"".join(waiting):
        yield last if last.endswith((b"\r", b"\n")) else last + b"\n"


def _end_of_last_line(block: bytes) -> int:
    """A carriage return at the very end is no line's end yet, since it may be half of a pair."""
    line_feed = block.rfind(b"\n")
    return max(line_feed, block.rfind(b"\r", line_feed + 1, -1)) + 1


def text_field(block: bytes, field: str | None, name: str) -> str | None:
    """Return the key that holds the text if a file that starts with this block is JSON Lines, and otherwise None."""
    if re.match(rb'\s*\[\s*\{\s*"', block):
        raise InputError(f"{name} is one JSON array. Give one record a line, as `jq -c '.[]'` writes them.")
    lines = [line for line in block.splitlines()[:100] if line.strip()]
    records = [record for record in map(_parse, lines) if record is not None]
    if 2 * len(records) < len(lines) or not records:
        if field and lines:
            raise InputError(f"{name} is not JSON Lines, so it has no field {field!r}. Leave out --text-column.")
        return None
    keys = list(dict.fromkeys(key for record in records for key, value in record.items() if isinstance(value, str)))
    for wanted in (field,) if field else ("text", "content", "body", "raw_content"):
        if found := [key for key in keys if key == wanted] or [key for key in keys if key.lower() == wanted.lower()]:
            return found[0]
    if len(keys) == 1 and not field:
        return keys[0]
    raise InputError(
        f"{name} has no text field {field or 'text'!r}. Choose from {some_of(keys, 10)} with --text-column."
    )


def record_texts(lines: list[bytes], field: str | None) -> list[str | None]:
    """Return each line's text, or that of its JSON field. None marks a record that cannot be read."""
    texts: list[str | None] = []
    for line in lines:
        try:
            text = orjson.loads(line)[field] if field else line.rstrip(b"\r\n").decode()
        except (ValueError, LookupError, TypeError):
            text = None if line.strip() else ""
        texts.append(text if isinstance(text, str) else None)
    return texts


def annotate(line: bytes, field: str | None, figures: dict[str, float]) -> bytes:
    """Return a record with figures added: as its last keys in JSON, and otherwise after tabs."""
    body = line.rstrip(b"\r\n")
    if field:
        return body.rstrip()[:-1] + b"," + orjson.dumps(figures)[1:] + line[len(body) :]
    return b"\t".join([body, *(b"%.6g" % value for value in figures.values())]) + line[len(body) :]


def _parse(line: bytes) -> dict[str, object] | None:
    try:
        record = orjson.loads(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) else None
