"""fastText's lines, such as `__label__good a fine play`. Labels may stand anywhere in a line."""

import re

from ngramlab.errors import InputError
from ngramlab.text.batches import Batch, Labels

PREFIX = "__label__"
_SNIFFED_LINES = 20
#: A label ends at white space, or at a comma before the next label or a space.
_LABEL = re.compile(rf"(?<![^\s,]){PREFIX}(\S+?)(?:,(?={PREFIX})|,?(?:\s+|$))")
#: In a file that was saved as CSV, any comma ends a label.
_LABEL_BEFORE_COMMA = re.compile(rf"(?<![^\s,]){PREFIX}([^\s,]+),?\s*")


def is_fasttext(start: str) -> bool:
    """Whether at least half of a text's first lines have a label."""
    if PREFIX not in start:
        return False
    lines = _first_lines(start)
    labelled = [line for line in lines if re.search(rf"(?<!\S){PREFIX}\S", line)]
    return 2 * len(labelled) >= len(lines)


def has_commas(start: str) -> bool:
    """Whether a comma, and no space, follows the labels of each of a text's first lines."""
    return all(re.match(rf"(?:{PREFIX}[^\s,]+[ ,])*{PREFIX}[^\s,]+,(?!{PREFIX})", line) for line in _first_lines(start))


def parse(line: str, commas: bool) -> tuple[str, Labels]:
    """Return a line's text and its labels. `commas` is what `has_commas` says of the file."""
    parts = (_LABEL_BEFORE_COMMA if commas else _LABEL).split(line)
    text = "".join(parts[::2])
    if commas and len(text) > 1 and text[0] == text[-1] == '"':
        text = text[1:-1].replace('""', '"')
    return text, tuple(dict.fromkeys(parts[1::2]))


def check_labels(batch: Batch) -> None:
    """Refuse a label with a comma inside, which may be two labels, or one and the text's first word."""
    for row, labels in zip(batch.rows, batch.labels or [], strict=True):
        for label in labels:
            if "," in label:
                raise InputError(
                    f"Line {row:,} of {batch.source} has the label {label!r}. Put a space after each {PREFIX}NAME."
                )


def _first_lines(start: str) -> list[str]:
    return [line for line in start.splitlines()[:_SNIFFED_LINES] if line.strip()]
