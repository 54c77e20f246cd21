"""Holding documents out so that copies of them do not stay behind."""

import string
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

Fold = tuple[NDArray[np.int64], NDArray[np.int64]]

_IGNORED = (string.whitespace + string.punctuation).encode()
#: This many held-out documents set a temperature well enough.
_ENOUGH = 1500


def fingerprints(texts: Iterable[str]) -> NDArray[np.int64]:
    """Return a number for each text, shared by those that differ only in case, spacing and ASCII punctuation."""
    folded = (unicodedata.normalize("NFC", text.casefold()).encode(errors="replace") for text in texts)
    return np.array([xxhash.xxh3_64_intdigest(data.translate(None, _IGNORED) or data) >> 1 for data in folded], "i8")


def calibration_folds(codes: NDArray[Any], prints: NDArray[np.int64]) -> list[Fold]:
    """Hold out each class's last third, then the other thirds until there are enough. Copies go together.

    Neighbouring documents often share a thread or a story. A random split would leave such relatives on both sides,
    and so promise more than new documents can keep. A class is never held out whole.
    """
    _, first, copy_of = np.unique(prints, return_index=True, return_inverse=True)
    order = first[np.lexsort((first, codes[first]))]
    sizes = np.bincount(codes[order])
    rank = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    third = np.empty(len(codes), np.int64)
    third[order] = 3 * rank // sizes[codes[order]]
    third = third[first[copy_of]]
    folds: list[Fold] = []
    for part in (2, 0, 1):
        held = third == part
        while (whole := held & (np.bincount(codes, ~held) == 0)[codes]).any():
            held &= ~np.isin(prints, prints[whole])
        if held.any() and sum(len(test) for _, test in folds) < _ENOUGH:
            folds.append((np.flatnonzero(~held), np.flatnonzero(held)))
    return folds
