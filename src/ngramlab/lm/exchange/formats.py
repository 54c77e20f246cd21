"""What reading and writing share: telling a file's format from its name, and spelling tokens that are white space."""

from pathlib import Path

from ngramlab.errors import UsageError

FORMATS = ("arpa", "counts")
_SUFFIXES = {
    ".arpa": "arpa",
    ".arpabo": "arpa",
    ".lm": "arpa",
    ".counts": "counts",
    ".count": "counts",
    ".cnt": "counts",
    ".tsv": "counts",
}
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
#: How a file spells the tokens of a character model that would otherwise separate its fields.
BLANKS = {" ": "<space>", "\t": "<tab>", "\n": "<newline>", "\v": "<vtab>", "\f": "<formfeed>"}


def named_format(path: Path, format: str | None = None) -> str | None:
    """Return the format that was asked for, or else the one that the file's suffix names, if any."""
    if format is None:
        name = path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path
        return _SUFFIXES.get(name.suffix.lower())
    if format not in FORMATS:
        raise UsageError(f"The format cannot be {format!r}. Choose from {', '.join(FORMATS)}.")
    return format
