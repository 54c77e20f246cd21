"""Holding documents out so that copies of them do not stay behind."""

import re
import string
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

Fold = tuple[NDArray[np.int64], NDArray[np.int64]]

_LAST_NUMBER = re.compile(r"\d++(?=\D*+$)")
_LOWER_CASE = bytes(range(256)).lower()
_IGNORED = (string.whitespace + string.punctuation).encode()
#: This many held-out documents calibrate well enough, and more than plenty only take time.
_ENOUGH, _PLENTY, _MOST_SCORES = 1500, 8000, 2_000_000
#: A model of so few documents would be far weaker without a third of them, so sixths are held out.
_FEW = 1000


def fingerprints(texts: Iterable[str]) -> NDArray[np.int64]:
    """Return a number for each text, shared by those that differ only in case, spacing and ASCII punctuation."""
    return np.array([xxhash.xxh3_64_intdigest(_essence(text)) >> 1 for text in texts], np.int64)


def calibration_folds(codes: NDArray[Any], prints: NDArray[np.int64], sources: Sequence[str]) -> list[Fold]:
    """Hold out the last part of each class, then the first and the others until there are enough. Copies go together.

    Documents are ranked by source, with 9 before 10. Neighbours often share a thread or a story, and a random split
    would leave them on both sides, promising more than new documents can keep. A class is never held out whole.
    """
    _, first, copy_of = np.unique(prints, return_index=True, return_inverse=True)
    keys = [_LAST_NUMBER.sub(lambda found: found[0].zfill(20), source) for source in sources]
    order = np.array(sorted(first.tolist(), key=keys.__getitem__))
    order = order[np.argsort(codes[order], kind="stable")]
    sizes = np.bincount(codes[order])
    place = np.empty(len(codes))
    place[order] = (np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes) + 0.5) / sizes[codes[order]]
    place = place[first[copy_of]]
    folds: list[Fold] = []
    plenty = min(_PLENTY, _MOST_SCORES // len(sizes))
    parts = 3 if len(codes) > _FEW else 6
    for part in (parts - 1, *range(parts - 1)):
        kept = np.floor(place * parts) != part
        kept |= np.isin(prints, prints[(np.bincount(codes, kept) == 0)[codes]])
        held = np.flatnonzero(~kept)
        if len(held) and sum(len(test) for _, test in folds) < min(_ENOUGH, plenty):
            folds.append((np.flatnonzero(kept), held[:: len(held) // plenty + 1]))
    return folds


def _essence(text: str) -> bytes:
    data = (text if text.isascii() else unicodedata.normalize("NFC", text.casefold())).encode(errors="replace")
    return data.translate(_LOWER_CASE, _IGNORED) or data
