"""What reading and writing share: telling a file's format from its name, and spelling tokens that are white space."""

from pathlib import Path

from ngramlab.errors import UsageError
from ngramlab.lm.exchange import FORMATS
from ngramlab.text.streams import format_suffix

_SUFFIXES = {
    ".arpa": "arpa",
    ".arpabo": "arpa",
    ".lm": "arpa",
    ".counts": "counts",
    ".count": "counts",
    ".cnt": "counts",
    ".tsv": "counts",
}
#: How a file spells the tokens of a character model that would otherwise separate its fields.
BLANKS = {" ": "<space>", "\t": "<tab>", "\n": "<newline>", "\v": "<vtab>", "\f": "<formfeed>"}


def named_format(path: Path, format: str | None = None) -> str | None:
    """Return the format that was asked for, or else the one that the file's suffix names, if any."""
    if format is None:
        return _SUFFIXES.get(format_suffix(path))
    if format not in FORMATS:
        raise UsageError(f"The format cannot be {format!r}. Choose from {', '.join(FORMATS)}.")
    return format
