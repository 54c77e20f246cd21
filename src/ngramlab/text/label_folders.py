"""A folder as documents: which files belong to the collection, and the label that each one's place or name gives."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import repeat
from pathlib import Path

from ngramlab.errors import InputError
from ngramlab.runtime import progress
from ngramlab.text.decoding import EncodingNotes, NotTextError, read_text
from ngramlab.text.folders import list_names, note_skipped

_ABOUT = re.compile(r"(readme|licen[cs]e|copying)(\.\w+)?", re.IGNORECASE)
_NOT_TEXT = (
    *(".pdf", ".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".svg", ".ico"),
    *(".zip", ".doc", ".docx", ".xls", ".xlsx", ".db"),
)


def read_folder(
    folder: Path, encoding: str | None, whole: bool, labels_needed: bool = False, several: bool = False
) -> Iterator[tuple[str, str | None, str]]:
    """Yield the name, label and text of each text file.

    A `whole` collection has labels, and leaves out empty files and those that are about it.
    """
    names = list_names([folder])
    not_text, empty = [name for name in names if name.lower().endswith(_NOT_TEXT)], []
    names = [name for name in names if not name.lower().endswith(_NOT_TEXT)] if not_text else names
    labelled = _labelled(folder, names, labels_needed, several) if whole else [(name, None) for name in names]
    with progress.task("Reading", len(labelled)) as advance, EncodingNotes() as notes:
        for name, label in labelled:
            advance(1)
            try:
                text = read_text(name, encoding, notes)
            except NotTextError:
                not_text.append(name)
                continue
            if "\0" in text and text.count("\0", 0, 1000) > 3:  # A named encoding may decode any bytes.
                not_text.append(name)
            elif whole and (not text or text.isspace()):
                empty.append(name)
            else:
                yield name, label, text
    note_skipped(not_text, "not text")
    note_skipped(empty, "empty")


def labels_in_names(names: Sequence[str]) -> list[str]:
    """Return what precedes the underscore in names such as `Austen_Emma.txt`, or nothing if they show no labels."""
    labels = [name.partition("_")[0] if "_" in name else "" for name in names]
    return labels if all(labels) and len(set(labels)) > 1 else []


def prefix_length(folder: Path) -> int:
    """Return how much of a listed name is the folder's."""
    return len(str(folder).rstrip(os.sep)) + 1


def _labelled(folder: Path, names: list[str], needed: bool, several: bool) -> Sequence[tuple[str, str | None]]:
    """Label files by their subfolders, or else by their folder if it is one of several, or else by their names."""
    start = prefix_length(folder)
    nested = [(name, name[start:end]) for name in names if (end := name.find(os.sep, start)) > 0]
    about = [name for name in names if _ABOUT.fullmatch(name, start)]
    loose = [name for name in names if name.find(os.sep, start) < 0]
    if len(nested) > len(loose) - len(about) or (needed and len({label for _, label in nested}) > 1):
        note_skipped(loose, "beside the label folders")
        return nested
    note_skipped(about, "about the collection")
    names = [name for name in names if name not in about]
    if several:
        return list(zip(names, repeat(folder.resolve().name)))
    labels = labels_in_names([name.rpartition(os.sep)[2] for name in names])
    if names and not labels and needed:
        odd = next((name for name in names if "_" not in name[start:]), names[0])
        raise InputError(f"{odd} has no label. Put files in a subfolder a label, or name them Label_Title.txt.")
    return list(zip(names, labels or repeat(None), strict=False))
