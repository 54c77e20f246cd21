"""Word classes by exchange clustering (Kneser and Ney, 1993).

Each word in turn moves to the class that most raises the likelihood of a class bigram model,

    sum of f(N[c, d]) - sum of f(row totals of N) - sum of f(column totals of N),        f(x) = x ln x,

where N[c, d] adds up the weights of the bigrams from class c to class d.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array

from ngramlab.lm.trie.branches import Counts
from ngramlab.lm.trie.predictor import Floats
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import SPECIAL

_SWEEPS = 8
#: The clustering has settled once a sweep moves no more than this share of the words.
_SETTLED = 0.005
#: For x below this, f(x) is read from a table.
_TABULATED = 1 << 16
#: The special tokens keep the first classes to themselves.
_FIRST_FREE_CLASS = len(SPECIAL)


class _Side(NamedTuple):
    """The bigrams seen from one side: with each word's neighbours either after it, or before it."""

    #: Word w has `neighbours[k]` with the weight `weights[k]`, for k from `offsets[w]` up to `offsets[w + 1]`.
    offsets: Counts
    neighbours: Ids
    weights: Counts
    word_totals: Counts
    class_totals: Counts
    #: The weight of class c's neighbours in class d, at [d, c]. It is N on one side and N's transpose on the other.
    cells: Counts
    #: f(cells + 1) - f(cells), which is worth keeping since most of a word's links have the weight 1.
    rises: Floats
    #: For the word that is being moved: the weight of its neighbours in each class, and the classes that have any.
    links: Counts
    linked: Counts
    #: How many of `linked` are in use, in an array so that kernels can change it.
    linked_count: Counts

    @classmethod
    def of(cls, bigrams: csr_array, classes: Ids, class_count: int) -> "_Side":
        pairs = bigrams.tocoo()
        cells = np.zeros((class_count, class_count), np.int64)
        np.add.at(cells, (classes[pairs.col], classes[pairs.row]), pairs.data)
        return cls(
            offsets=bigrams.indptr.astype(np.int64),
            neighbours=bigrams.indices.astype(np.int32, copy=False),
            weights=bigrams.data,
            word_totals=bigrams.sum(axis=1),
            class_totals=cells.sum(axis=0),
            cells=cells,
            rises=_x_ln_x(cells + 1) - _x_ln_x(cells),
            links=np.zeros(class_count, np.int64),
            linked=np.zeros(class_count, np.int64),
            linked_count=np.zeros(1, np.int64),
        )


def exchange(bigrams: csr_array, size: int, sweeps: int = _SWEEPS) -> Ids:
    """Return each id's class, given whole-number weights of bigrams.

    Each special token has a class to itself, and the words share `size` more. At the start the commonest words have
    a class each, and all the others share the last.
    """
    bigrams = bigrams.astype(np.int64, copy=False)
    frequency = bigrams.sum(axis=0)[_FIRST_FREE_CLASS:]
    words = (np.argsort(-frequency, kind="stable") + _FIRST_FREE_CLASS).astype(np.int32)
    classes = np.arange(bigrams.shape[0], dtype=np.int32)
    classes[words] = _FIRST_FREE_CLASS + np.minimum(np.arange(len(words)), size - 1)

    class_count = _FIRST_FREE_CLASS + size
    after, before = _Side.of(bigrams, classes, class_count), _Side.of(bigrams.T.tocsr(), classes, class_count)
    repeats, table, gain = bigrams.diagonal(), _x_ln_x(np.arange(_TABULATED)), np.empty(class_count)
    for _ in range(sweeps):
        if _sweep(words, classes, after, before, repeats, table, gain) <= _SETTLED * len(words):
            break
    return classes


def _x_ln_x(x: Counts) -> Floats:
    return np.log(np.maximum(x, 1), dtype=np.float64) * x


@borrowing_kernel
def _sweep(words: Ids, classes: Ids, after: _Side, before: _Side, repeats: Counts, table: Floats, gain: Floats) -> int:
    """Move each word to its best class, and return how many moved. `repeats` weighs each word's bigram with itself."""
    moved = 0
    for word in words:
        old = best = classes[word]
        _gather_links(after, word, classes)
        _gather_links(before, word, classes)
        _change_class(after, before, word, repeats[word], old, -1, table)

        _start_gains(after, before, word, repeats[word], table, gain)
        _add_gains(after, table, gain)
        _add_gains(before, table, gain)
        for c in range(_FIRST_FREE_CLASS, len(gain)):
            if gain[c] > gain[best]:
                best = c
        if gain[best] > gain[old] + 1e-6:
            classes[word] = best
            moved += 1

        _change_class(after, before, word, repeats[word], classes[word], 1, table)
    return moved


@inline_kernel
def _gather_links(side: _Side, word: int, classes: Ids) -> None:
    """Set `links` and `linked` to a word's neighbours on one side, added up by class. Skip its bigram with itself."""
    for d in _linked(side):
        side.links[d] = 0
    count = 0
    for k in range(side.offsets[word], side.offsets[word + 1]):
        neighbour, weight = side.neighbours[uint64(k)], side.weights[uint64(k)]
        if neighbour != word and weight:
            d = uint64(classes[uint64(neighbour)])
            if side.links[d] == 0:
                side.linked[count] = d
                count += 1
            side.links[d] += weight
    side.linked_count[0] = count


@inline_kernel
def _linked(side: _Side) -> Counts:
    return side.linked[: side.linked_count[0]]


@borrowing_kernel
def _change_class(after: _Side, before: _Side, word: int, repeats: int, c: int, sign: int, table: Floats) -> None:
    """Put a word's bigrams into class c, or with the sign -1 take them out."""
    for d in _linked(after):
        _add_to_cell(after, before, c, d, sign * after.links[d], table)
    for d in _linked(before):
        _add_to_cell(after, before, d, c, sign * before.links[d], table)
    _add_to_cell(after, before, c, c, sign * repeats, table)
    after.class_totals[c] += sign * after.word_totals[word]
    before.class_totals[c] += sign * before.word_totals[word]


@inline_kernel
def _add_to_cell(after: _Side, before: _Side, first: int, second: int, weight: int, table: Floats) -> None:
    """Add to N[first, second], on both sides."""
    total = before.cells[first, second] + weight
    before.cells[first, second] = after.cells[second, first] = total
    before.rises[first, second] = after.rises[second, first] = _f(total + 1, table) - _f(total, table)


@inline_kernel
def _start_gains(after: _Side, before: _Side, word: int, repeats: int, table: Floats, gain: Floats) -> None:
    """Set `gain[c]` to what joining class c would change in the totals, and in N[c, c] beyond what `_add_gains` finds.

    That cell grows from both sides at once, and f of a sum is more than the sum of the two rises.
    """
    for c in range(len(gain)):
        own, a, b = after.cells[c, c], after.links[c], before.links[c]
        gain[c] = 0.0
        if repeats or (a and b):
            gain[c] = _f(own + a + b + repeats, table) - _f(own + a, table) - _f(own + b, table) + _f(own, table)
        gain[c] -= _f(after.class_totals[c] + after.word_totals[word], table) - _f(after.class_totals[c], table)
        gain[c] -= _f(before.class_totals[c] + before.word_totals[word], table) - _f(before.class_totals[c], table)


@inline_kernel
def _add_gains(side: _Side, table: Floats, gain: Floats) -> None:
    """Add to `gain[c]` the rise in f of each cell that the word's links on one side would go to."""
    for d in _linked(side):
        added = side.links[d]
        if added == 1:
            for c in range(len(gain)):
                gain[c] += side.rises[d, c]
        else:
            for c in range(len(gain)):
                gain[c] += _f(side.cells[d, c] + added, table) - _f(side.cells[d, c], table)


@inline_kernel
def _f(x: int, table: Floats) -> float:
    return table[uint64(x)] if uint64(x) < _TABULATED else x * math.log(x)
