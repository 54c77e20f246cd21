"""The settings that say how inputs are read. Every call that reads text takes them as keywords."""

from collections.abc import Mapping, Sequence
from typing import TypedDict, cast

from ngramlab.errors import UsageError
from ngramlab.text.formats.catalogue import (
    BINARY_FORMATS,
    DOCUMENT_FORMATS,
    FORMAT_OF_SUFFIX,
    FORMATS,
    MESSAGE_FORMATS,
    TABLE_FORMATS,
)

#: A column's name, or its number from 1.
ColumnName = str | int

_WITH_COLUMNS = (*TABLE_FORMATS, *MESSAGE_FORMATS, "frame", "objects")
#: The formats that each setting bears on. "frame", "objects" and "texts" are what Python gives.
_FORMATS_OF_SETTING = {
    "encoding": [name for name in FORMATS if name not in BINARY_FORMATS],
    "text_column": _WITH_COLUMNS,
    "where": _WITH_COLUMNS,
    "label_column": _WITH_COLUMNS,
    "label_separator": (*_WITH_COLUMNS, "texts"),
    "lines": ("text", "fasttext", "jsonl", *DOCUMENT_FORMATS),
    "delimiter": ("csv", "tsv"),
    "header": ("csv", "tsv", "excel"),
    "sheet": ("excel", "sqlite"),
    "strip_gutenberg": ("text", "fasttext", "texts", *DOCUMENT_FORMATS, *_WITH_COLUMNS),
}
_PURPOSES = {
    "format": "files and pipes",
    "encoding": "text files that do not name their own encoding",
    "text_column": "tables",
    "where": "tables and chats",
    "label_column": "tables",
    "label_separator": "tables",
    "lines": "plain text and documents",
    "delimiter": "delimited tables",
    "header": "delimited tables and workbooks",
    "sheet": "workbooks and SQLite databases",
    "strip_gutenberg": "books",
}


class Reading(TypedDict, total=False):
    """How inputs are read. Whatever is left out, or is None, is found from the input.

    - `format`: a name in `formats.catalogue.FORMATS`, or a suffix such as "srt". "text" reads a file as it stands.
    - `encoding`: such as "cp1252". With ":replace" added, a bad byte becomes U+FFFD.
    - `text_column`: the column or JSON field of text. Several are joined, a line each.
    - `where`: read only the rows with these values, or one of several, in any case: `{"author": "Tom"}`.
    - `label_column`: the column of labels. Several each hold a label, or say yes or no to the one that they name.
    - `label_separator`: what stands between several labels in one cell.
    - `lines`: each line of a plain file, or paragraph of a document, is a text of its own.
    - `delimiter`, `header`: what separates a delimited file's cells, and whether a row names its columns.
    - `sheet`: the sheet of a workbook, or the table of a SQLite database.
    - `strip_gutenberg`: leave out Project Gutenberg's header and licence.
    """

    format: str | None
    encoding: str | None
    text_column: ColumnName | Sequence[ColumnName] | None
    where: Mapping[str, str | int | Sequence[str | int]] | None
    label_column: ColumnName | Sequence[ColumnName] | None
    label_separator: str | None
    lines: bool
    delimiter: str | None
    header: bool | None
    sheet: str | None
    strip_gutenberg: bool


def checked(reading: Reading) -> Reading:
    """Return the settings that were given, with the format under its own name. Refuse any that do not exist."""
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise UsageError(f"There is no setting {min(unknown)!r}. Check its spelling.")
    given = {name: value for name, value in reading.items() if _is_given(name, value)}
    if not isinstance(given.get("where", {}), Mapping):
        raise UsageError('where= takes columns with their values, such as where={"author": "Tom"}.')
    if "format" in given:
        name = str(given["format"]).lower()
        given["format"] = "text" if name == "txt" else FORMAT_OF_SUFFIX.get(f".{name}", name)
        if given["format"] not in FORMATS:
            raise UsageError(f"There is no format {name!r}. Choose from {', '.join(FORMATS)}.")
    return cast(Reading, given)


def as_list(setting: str | int | Sequence[str | int] | None) -> list[str | int]:
    """Return the values of a setting that takes one or several, as `text_column` does."""
    if setting is None:
        return []
    return [setting] if isinstance(setting, str | int) else list(setting)


def _is_given(name: str, value: object) -> bool:
    """Whether a setting was given. None and empty collections were not, nor was False, except for `header`."""
    if value is False:
        return name == "header"
    return value is not None and value not in ((), [], {})


def settings_used_by(format: str, from_file: bool) -> set[str]:
    """Return the names of the settings that bear on an input of this format."""
    used = {name for name, formats in _FORMATS_OF_SETTING.items() if format in formats}
    return used | {"format"} if from_file else used - {"encoding"}


def refuse_unused(settings: set[str], where: str) -> None:
    """Raise if any settings are left that bear on none of the inputs."""
    for name in sorted(settings):
        option = "--" + name.replace("_", "-")
        raise UsageError(f"{option} is for {_PURPOSES[name]}, so it does not apply to {where}. Leave it out.")
