"""Word classes by exchange clustering (Kneser and Ney, 1993).

Each word in turn moves to the class that most raises the likelihood of a class bigram model,

    sum of f(N[c, d]) - sum of f(row totals of N) - sum of f(column totals of N),        f(x) = x ln x,

where N[c, d] adds up the weights of the bigrams from class c to class d.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array

from ngramlab.lm.trie.predictor import Floats
from ngramlab.runtime.compiled import inline_kernel, kernel
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import SPECIAL

_SWEEPS = 8
_TABULATED = 1 << 16
_FIXED = len(SPECIAL)


class _Tallies(NamedTuple):
    #: The transpose of N, and N itself: every candidate's cell lies in one row.
    N: Any
    #: f(N + 1) - f(N), since most of a word's links have the weight 1.
    rise: Any
    margins: Any
    #: f of the smaller numbers.
    table: Floats


def exchange(bigrams: csr_array, size: int, sweeps: int = _SWEEPS) -> Ids:
    """Return each id's class, given whole-number weights of bigrams. Special ids keep their own; `size` more follow."""
    after, before = bigrams.astype(np.int64), bigrams.T.tocsr().astype(np.int64)
    totals = np.stack((after.sum(axis=1), before.sum(axis=1)))
    words = (np.argsort(-totals[1, _FIXED:], kind="stable") + _FIXED).astype(np.int32)
    classes = np.arange(bigrams.shape[0], dtype=np.int32)
    classes[words] = _FIXED + np.minimum(np.arange(len(words)), size - 1)

    pairs, width = after.tocoo(), size + _FIXED
    N = np.zeros((2, width, width), np.int64)
    np.add.at(N[1], (classes[pairs.row], classes[pairs.col]), pairs.data)
    N[0] = N[1].T
    margins = N[::-1].sum(axis=2)
    x = np.arange(float(_TABULATED))
    tallies = _Tallies(N, np.empty(N.shape), margins, x * np.log(np.maximum(x, 1)))
    _fill_rises(tallies)
    offsets = np.stack((after.indptr, before.indptr)).astype(np.int64)
    neighbours = np.stack((after.indices, before.indices)).astype(np.int32)
    weights = np.stack((after.data, before.data))
    for _ in range(sweeps):
        if _sweep(words, offsets, neighbours, weights, totals, classes, tallies) <= len(words) // 200:
            break
    return classes


@kernel
def _sweep(
    words: Ids, offsets: Any, neighbours: Any, weights: Any, totals: Any, classes: Ids, tallies: _Tallies
) -> int:
    """Move each word to its best class, and return how many moved. Side 0 is what follows it; side 1 what precedes."""
    N, rise, margins, table = tallies
    width, moved = N.shape[1], 0
    links, linked, sizes = np.zeros((2, width), np.int64), np.empty((2, width), np.int64), np.zeros(2, np.int64)
    gain = np.empty(width)
    for word in words:
        old, repeats = classes[word], 0
        for side in range(2):
            sizes[side] = 0
            for k in range(offsets[side, word], offsets[side, word + 1]):
                if neighbours[side, k] == word:
                    repeats = weights[side, k]
                elif weights[side, k]:
                    d = classes[neighbours[side, k]]
                    if links[side, d] == 0:
                        linked[side, sizes[side]] = d
                        sizes[side] += 1
                    links[side, d] += weights[side, k]
        _shift(tallies, links, linked, sizes, repeats, totals[:, word], old, -1)

        for c in range(width):
            # The cell from c to c gains from both sides at once, which the loop below counts apart.
            own, a, b = N[0, c, c], links[0, c], links[1, c]
            gain[c] = 0.0
            if repeats or (a and b):
                gain[c] = _f(own + a + b + repeats, table) - _f(own + a, table) - _f(own + b, table) + _f(own, table)
            for side in range(2):
                gain[c] -= _f(margins[side, c] + totals[side, word], table) - _f(margins[side, c], table)
        for side in range(2):
            for d in linked[side, : sizes[side]]:
                row, added = N[side, d], links[side, d]
                if added == 1:
                    for c in range(width):
                        gain[c] += rise[side, d, c]
                else:
                    for c in range(width):
                        gain[c] += _f(row[c] + added, table) - _f(row[c], table)
        best = _FIXED + np.argmax(gain[_FIXED:])
        if gain[best] > gain[old] + 1e-6:
            classes[word] = best
            moved += 1

        _shift(tallies, links, linked, sizes, repeats, totals[:, word], classes[word], 1)
        links[:] = 0
    return moved


@kernel
def _shift(
    tallies: _Tallies, links: Any, linked: Any, sizes: Any, repeats: int, totals: Any, c: int, sign: int
) -> None:
    """Put a word's bigrams into class c, or with the sign -1 take them out."""
    N, rise, margins, table = tallies
    for side in range(2):
        for d in linked[side, : sizes[side]]:
            N[side, d, c] += sign * links[side, d]
            N[1 - side, c, d] += sign * links[side, d]
            rise[side, d, c] = rise[1 - side, c, d] = _f(N[side, d, c] + 1, table) - _f(N[side, d, c], table)
        margins[side, c] += sign * totals[side]
    for side in range(2):
        N[side, c, c] += sign * repeats
        rise[side, c, c] = _f(N[side, c, c] + 1, table) - _f(N[side, c, c], table)


@kernel
def _fill_rises(tallies: _Tallies) -> None:
    cells, rise = tallies.N.ravel(), tallies.rise.ravel()
    for k in range(len(cells)):
        rise[k] = _f(cells[k] + 1, tallies.table) - _f(cells[k], tallies.table)


@inline_kernel
def _f(x: int, table: Floats) -> float:
    return table[uint64(x)] if uint64(x) < _TABULATED else x * math.log(x)
