"""Where labels come from: a file's subfolder or name, the columns of a table, or values given in Python."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import chain, compress
from typing import TYPE_CHECKING, Any

from ngramlab.errors import InputError
from ngramlab.text.batches import Labels
from ngramlab.text.folders import File
from ngramlab.text.notes import Notes

if TYPE_CHECKING:
    from ngramlab.text.tables.batch import TableBatch

#: The names of files that describe a collection, and are none of its documents.
_ABOUT = re.compile(r"(readme|licen[cs]e|copying|metadata|dataset_infos?)(\.\w+)?", re.IGNORECASE)
_YES = frozenset(("1", "1.0", "true", "yes", "y", "x"))
_NO = frozenset(("", "0", "0.0", "false", "no", "n"))
#: A list as pandas or JSON writes it into one cell: ['a', 'b'], or ['a' 'b'] from an array.
_QUOTED = r"""'([^']*)'|"([^"]*)\""""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED}),?\s*)*\]")


def labels_of(value: Any, separator: str | None = None) -> Labels:
    """Return the labels in a cell or a Python value: none if it is missing, and several if it is a list."""
    if isinstance(value, str):
        if value.startswith("[") and _WRITTEN_LIST.fullmatch(value):
            return labels_of(["".join(groups) for groups in re.findall(_QUOTED, value)])
        parts = value.split(separator) if separator else [value]
        return tuple(part.strip().removeprefix("__label__") for part in parts if part.strip())
    if isinstance(value, dict):
        return labels_of(value.get("name"), separator)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        members = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return tuple(label for member in members for label in labels_of(member, separator))
    return () if is_absent(value) else (str(value),)


def is_absent(value: Any) -> bool:
    """Whether a value stands for none: None, NaN, or pandas's NA and NaT."""
    return value is None or type(value).__name__ in ("NAType", "NaTType") or bool(value != value)


def row_labels(rows: "TableBatch", columns: Sequence[int]) -> list[Labels]:
    """Return the labels that each row has in these columns."""
    by_column = [_column_labels(rows, column) for column in columns]
    return by_column[0] if len(columns) == 1 else [tuple(chain(*row)) for row in zip(*by_column, strict=True)]


def flagged_labels(rows: "TableBatch", columns: Sequence[int], source: str) -> list[Labels]:
    """Return for each row the names of those columns that say yes."""
    names = [rows.names[column] for column in columns]
    answers = zip(*(_answers(rows, column, source) for column in columns), strict=True)
    return [tuple(compress(names, row)) for row in answers]


def says_yes_or_no(cell: str) -> bool:
    """Whether a cell is a 0 or a 1, or the like."""
    return cell.strip().lower() in _YES | _NO


def find_separator(cells: Iterable[str]) -> str | None:
    """Return the mark (; | or ,) that separates several labels in a cell, if the distinct cells show one.

    A mark counts if most of the parts that it gives also occur as a whole cell, or both first and later in a list. So
    the comma in "Austen, Jane" and "Austen, Henry" does not.
    """
    distinct = set(cells)
    for mark in ";|,":
        lists = [[part.strip() for part in cell.split(mark)] for cell in distinct if mark in cell]
        firsts, others = {parts[0] for parts in lists}, {part for parts in lists for part in parts[1:]}
        every = firsts | others
        independent = (every & distinct) | (firsts & others)
        if lists and 2 * len(independent) > len(every):
            return mark
    return None


def label_by_place(files: list[File], needed: bool, notes: Notes) -> list[File]:
    """Return a collection's files, labelled by where they lie. A folder's README, licence and the like are left out.

    The label is a file's subfolder, or else the named folder if it is one of several, or else the start of the file's
    name. `needed` says that every file must have a label.
    """
    folders: dict[str | None, list[File]] = {}
    for file in files:
        folders.setdefault(file.folder, []).append(file)
    labelled = []
    for folder, own in folders.items():
        labelled += _label_by_name(own) if folder is None else _label_in(folder, own, needed, len(folders) > 1, notes)
    return labelled


def _label_in(folder: str, files: list[File], needed: bool, is_one_of_several: bool, notes: Notes) -> list[File]:
    """Label the files of one named folder. If its subfolders give the labels, files outside them are skipped."""
    start = 0 if folder == os.curdir else len(folder.rstrip(os.sep)) + 1
    nested, loose, about = [], [], []
    for file in files:
        subfolder, is_nested, _ = file.path[start:].partition(os.sep)
        if is_nested:
            nested.append(file._replace(label=subfolder))
        elif _ABOUT.fullmatch(subfolder):
            about.append(file)
        else:
            loose.append(file)
    if len(nested) > len(loose) or (needed and len({file.label for file in nested}) > 1):
        for file in loose + about:
            notes.skipped(file.path, "beside the label folders")
        return nested
    for file in about:
        notes.skipped(file.path, "about the collection")
    files = [file for file in files if file not in about]
    if is_one_of_several:
        return [file._replace(label=os.path.basename(os.path.realpath(folder))) for file in files]  # noqa: PTH119
    return _label_by_name(files)


def _label_by_name(files: list[File]) -> list[File]:
    """Label files by what precedes the underscore, if all have names such as `Austen_Emma.txt`."""
    parts = [file.path.rpartition(os.sep)[2].partition("_") for file in files]
    labels = [label if underscore else "" for label, underscore, _ in parts]
    if not all(labels) or len(set(labels)) < 2:
        return files
    return [file._replace(label=label) for file, label in zip(files, labels, strict=True)]


def _column_labels(rows: "TableBatch", column: int) -> list[Labels]:
    cells = rows.cells(column)
    # A list is taken as it is. Any other value is spelt as a CSV file would spell it.
    pairs = zip(cells, rows.values(column), strict=True)
    value_of = {cell: value if isinstance(value, Iterable) else cell for cell, value in pairs}
    labels = {cell: labels_of(value) for cell, value in value_of.items()}
    return [labels[cell] for cell in cells]


def _answers(rows: "TableBatch", column: int, source: str) -> list[bool]:
    """Return a column of yes and no, or 1 and 0, as booleans. Any other cell is an error."""
    cells = rows.cells(column)
    for cell in dict.fromkeys(cells):
        if not says_yes_or_no(cell):
            raise InputError(
                f"Line {rows.lines[cells.index(cell)]:,} of {source} has {cell[:40]!r} in column "
                f"{rows.names[column]!r}, where the other rows say yes or no. Write 1 or 0."
            )
    return [cell.strip().lower() in _YES for cell in cells]
