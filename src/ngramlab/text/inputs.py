"""Telling a caller's files from its texts, by their types alone: never by what exists, or by how a string looks.

A `Path` is a file. A lone string to learn from is a path too. Every other string is a text.
A string's form, and whether such a file exists, serve only to refuse a call that almost surely meant files.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Protocol

from ngramlab.errors import InputError
from ngramlab.runtime.progress import log
from ngramlab.text.batches import Record


class Frame(Protocol):
    """A data frame of pandas, Polars, pyarrow or any library that narwhals knows."""

    @property
    def columns(self) -> Any: ...


PathLike = str | os.PathLike[str]
#: What can be read: files and folders, texts, dictionaries with a field of text, an open file or a data frame.
Inputs = (
    PathLike
    | Record
    | Iterable[str | None]
    | Iterable[os.PathLike[str] | Record]
    | Iterable[Mapping[str, Any]]
    | IO[Any]
    | Frame
)

_SUFFIX = (
    r"\.(?:te?xt|md|csv|tsv|jsonl?|gz|bz2|xz|zst|tok|log|html?|xml|tei|docx?|odt|epub|pdf|rtf|srt|vtt|eml|mbox"
    r"|conllu|parquet|arrow|xlsx?)"
)
_PATH_LIKE = re.compile(rf"\S*([/\\]\S*|{_SUFFIX})", re.IGNORECASE)
#: A few words that end in a usual suffix, or a path that is rooted or two folders deep. "n/a" is neither.
_FILE_NAME = re.compile(rf"(?:\S+ ){{0,3}}\S+{_SUFFIX}|(?:\.{{0,2}}|~|[a-z]:|[\w.-]+/[\w.-]+)[/\\]\w\S*", re.IGNORECASE)


def named_items(inputs: Inputs, judged: bool = False, passages: bool = False) -> list[Path | Record] | None:
    """Return the paths and records that a caller gave one by one, or None for texts, a frame, an iterator and so on.

    `judged` and `passages` are those of `RecordStream`. A list of strings that look like file names is refused.
    """
    if isinstance(inputs, str):
        return [_lone_string(inputs, judged)]
    if isinstance(inputs, os.PathLike):
        return [Path(inputs)]
    if isinstance(inputs, Record):
        return [inputs]
    if isinstance(inputs, list | tuple) and inputs:
        kinds = set(map(type, inputs))
        if any(issubclass(kind, os.PathLike) for kind in kinds) or kinds == {Record}:
            return list(map(_path_or_record, inputs))
        if kinds == {str}:
            _refuse_file_names(inputs, judged, passages)
    return None


def one_text(value: str | os.PathLike[str] | Record, name: str = "text 1") -> Path | Record:
    """Return the one passage that a call is to judge, as a path or a record. A string like a file's name is refused."""
    if not isinstance(value, str):
        return _path_or_record(value)
    _refuse_file_names([value], judged=True, passages=True)
    return Record(name, value)


def looks_like_path(text: str) -> bool:
    """Tell whether a string has no spaces, and a slash or a usual suffix."""
    return len(text) < 4096 and _PATH_LIKE.fullmatch(text) is not None


def _lone_string(value: str, judged: bool) -> Path:
    """Return a lone string as a path, which must exist. Where inputs are `judged` it is ambiguous, and is refused."""
    shown = value if len(value) <= 60 else value[:57] + "..."
    if judged:
        raise InputError(f"A lone string could be a text or a file. Give [{shown!r}] or Path({shown!r}).")
    if value != "-" and not os.path.lexists(value.replace("\0", " ")):
        raise InputError(f"{shown!r} does not exist. Check the path. To give a text, put it in a list: [text].")
    return Path(value)


def _path_or_record(value: object) -> Path | Record:
    if isinstance(value, Record):
        return value
    if not isinstance(value, os.PathLike):
        raise InputError(f"{value!r:.60} is no Path, but stands for one. Make every file a Path, or give only texts.")
    return Path(value)


def _refuse_file_names(texts: Sequence[str], judged: bool, passages: bool) -> None:
    """Refuse strings that would be read as texts although they were surely meant as paths."""
    are_names = all(len(text) < 300 and "://" not in text and _FILE_NAME.fullmatch(text) for text in texts)
    if are_names and judged and not passages and len(texts) == 1:  # One message may well be a file's name.
        log.warning("Took %r as a text. To read that file, give Path(%r).", texts[0], texts[0])
    elif are_names or (not judged and all(map(os.path.exists, texts))):
        raise InputError(
            f"{texts[0]!r} would be taken as a text, not as a file. Give Path({texts[0]!r}) to read the file, "
            "or iter([...]) if it is the text."
        )
