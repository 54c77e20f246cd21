"""fastText's lines, such as `__label__good a fine play`. Labels may stand anywhere in a line."""

import re

from ngramlab.errors import InputError
from ngramlab.text.batches import Batch, Labels

PREFIX = "__label__"
_SNIFFED_LINES = 20
#: A label ends at white space, or at a comma before the next label or a space.
_LABEL = re.compile(rf"(?:(?<!\S)|(?<=,)){PREFIX}(\S+?)(?:,(?={PREFIX})|,?(?:\s+|$))")
#: In a file that was saved as CSV, a comma or a semicolon stands between the labels and the text.
_LABEL_IN_CELL = re.compile(rf"(?:[,;]|(?<![^\s,;])){PREFIX}([^\s,;]+)[,;]?\s*")
_LABEL_CELL = re.compile(rf"^\s*(?:{PREFIX}[^\s,;]+[ ,;])*{PREFIX}[^\s,;]+[,;](?!{PREFIX})|[,;]{PREFIX}\S+$")


def is_fasttext(start: str) -> bool:
    """Whether at least half of a text's first lines have a label."""
    if PREFIX not in start:
        return False
    lines = _first_lines(start)
    labelled = [line for line in lines if re.search(rf"(?<![^\s,;]){PREFIX}\S", line)]
    return 2 * len(labelled) >= len(lines)


def has_commas(start: str) -> bool:
    """Whether a comma or a semicolon, and no space, parts the labels from the text in each of the first lines."""
    return all(_LABEL_CELL.search(line) for line in _first_lines(start) if PREFIX in line)


def parse(line: str, commas: bool) -> tuple[str, Labels]:
    """Return a line's text and its labels. `commas` is what `has_commas` says of the file."""
    parts = (_LABEL_IN_CELL if commas else _LABEL).split(line)
    text = "".join(parts[::2])
    if commas and len(text) > 1 and text[0] == text[-1] == '"':
        text = text[1:-1].replace('""', '"')
    return text, tuple(dict.fromkeys(parts[1::2]))


def check_labels(batch: Batch) -> None:
    """Refuse a label with a comma inside, which may be two labels, or one and the text's first word."""
    for row, labels in zip(batch.rows, batch.labels or [], strict=True):
        for label in labels:
            if "," in label or ";" in label:
                raise InputError(
                    f"Line {row:,} of {batch.source} has the label {label!r}. Put a space after each {PREFIX}NAME."
                )


def _first_lines(start: str) -> list[str]:
    return [line for line in start.splitlines()[:_SNIFFED_LINES] if line.strip()]
