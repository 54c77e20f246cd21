"""Telling whether a caller gave paths or texts."""

import os
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from ngramlab.errors import InputError

PathLike = str | os.PathLike[str]
Inputs = PathLike | Iterable[str] | Iterable[os.PathLike[str]]
#: The name under which a model remembers texts that came from no file.
PYTHON_TEXTS = "texts given in Python"

_PATH_LIKE = re.compile(r"\S*([/\\]\S*|\.(txt|text|md|csv|tsv|jsonl?|gz|bz2|xz|zst|tok|log|html?|xml))", re.IGNORECASE)


def paths_or_texts(inputs: Inputs) -> tuple[list[Path], Iterable[str]]:
    """Tell whether a caller gave paths or texts. One of the two results is empty.

    A `Path` is a path. So are strings, alone or in a list, if all exist, or all look like paths, or one is a file
    that looks like a path. What any other iterable yields is text, and an open file is one text.
    """
    if hasattr(inputs, "read"):
        return [], [inputs.read()]
    if isinstance(inputs, bytes) or not isinstance(inputs, Iterable | os.PathLike):
        raise InputError(f"Cannot read a {type(inputs).__name__}. Give paths or texts.")
    items: Any = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    if not isinstance(items, list | tuple):
        items = iter(items)
        first = next(items, None)
        items = chain([] if first is None else [first], items)
        return ([Path(item) for item in items], []) if isinstance(first, os.PathLike) else ([], items)
    if any(isinstance(item, os.PathLike) for item in items) or _are_paths(items):
        return [Path(item) for item in items], []
    return [], items


def looks_like_path(text: str) -> bool:
    """Tell whether a string has no spaces, and a slash or a usual suffix."""
    return len(text) < 4096 and _PATH_LIKE.fullmatch(text) is not None


def _are_paths(items: Any) -> bool:
    # Unlike Path's, os.path's tests take any string, however long.
    return all(isinstance(item, str) for item in items) and (
        all(map(os.path.exists, items))
        or all(map(looks_like_path, items))
        or any(looks_like_path(item) and os.path.isfile(item) for item in items[:1000])  # noqa: PTH113
    )
