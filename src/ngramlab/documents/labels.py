"""A model's labels: how they are numbered, and how one is found by a name in any letter case."""

import os
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from ngramlab.errors import UsageError
from ngramlab.text.tables.cells import key


def numbered(labels: Sequence[str]) -> tuple[list[str], NDArray[np.int64]]:
    """Return the distinct labels, sorted, and each document's place among them."""
    code_of = {label: code for code, label in enumerate(sorted({*labels}))}
    return list(code_of), np.array([code_of[label] for label in labels], np.int64)


class Spellings:
    """Finds a name among `labels`, in any letter case. `noun` is what error messages call a label."""

    def __init__(self, labels: list[str], noun: str) -> None:
        self._labels, self._noun = labels, noun
        self._own = {key(label): label for label in labels}

    def own(self, name: str) -> str:
        """Return a name as the model spells it, or unchanged if the model lacks it."""
        return self._own.get(key(name), name)

    def code(self, name: object) -> int:
        """Return the place of a label that the model must have."""
        if (own := self.own(str(name))) not in self._labels:
            near = ", ".join(get_close_matches(own, self._labels, 5, 0))
            raise UsageError(f"The model has no {self._noun} {name!r}. Choose from its own, such as {near}.")
        return self._labels.index(own)


def refuse_labels_as_path(path: object) -> None:
    """Refuse `train(texts, labels)`, written by analogy with `fit(X, y)`: the second argument is a path."""
    if not (path is None or isinstance(path, str | os.PathLike)):
        raise UsageError(f"The second argument is the model's path, not a {type(path).__name__}. Give labels=.")
