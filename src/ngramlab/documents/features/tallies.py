"""Kernels that turn the n-grams found in documents into the rows of a sparse matrix."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from ngramlab.documents.features.encoded import Offsets
from ngramlab.documents.features.index import Nodes
from ngramlab.runtime.compiled import fast_math_kernel, kernel
from ngramlab.text.tokens.spans import Ids

BINARY, COUNT, SUBLINEAR = range(3)
_TABLED = 256


class Tally(NamedTuple):
    """Row i has `counts[p]` of `columns[p]`, for p from `starts[i]` up to `starts[i + 1]`, in no particular order."""

    starts: Offsets
    columns: Ids
    counts: Ids


def tally(nodes: Nodes, offsets: Offsets, column_of: Ids, width: int) -> Tally:
    """Count each document's n-grams, as `GramIndex.nodes` gives them. The column `width` is dropped."""
    starts, (columns, counts) = np.zeros(len(offsets), np.int64), np.empty((2, nodes.size + 1), np.int32)
    size = _tally(nodes, offsets, column_of, np.zeros(width + 1, np.int32), starts, columns, counts)
    return Tally(starts, columns[:size], counts[:size])


def multiply(left: Tally, right: Tally, width: int) -> Tally:
    """Return the matrix product: the n-grams of documents, from their words and the n-grams of each word."""
    bound = int((right.starts[left.columns + 1] - right.starts[left.columns]).sum())
    starts, (columns, counts) = np.zeros(len(left.starts), np.int64), np.empty((2, bound + 1), np.int32)
    size = _multiply(*left, *right, np.zeros(width, np.int32), starts, columns, counts)
    return Tally(starts, columns[:size], counts[:size])


@kernel
def _tally(nodes: Nodes, offsets: Offsets, column_of: Ids, seen: Ids, starts: Any, columns: Ids, counts: Ids) -> int:
    size, dropped = 0, len(seen) - 1
    for row in range(len(offsets) - 1):
        for k in range(len(nodes)):
            for i in range(offsets[row] + k + 1, offsets[row + 1] + 1):  # No n-gram begins before its document.
                column = column_of[uint64(nodes[k, uint64(i)])]
                columns[uint64(size)] = column
                size += (seen[uint64(column)] == 0) & (column != dropped)
                seen[uint64(column)] += 1
        _collect(seen, columns, counts, starts[row], size)
        starts[row + 1] = size
    return size


@kernel
def _multiply(
    word_starts: Offsets,
    words: Ids,
    word_counts: Ids,
    gram_starts: Offsets,
    grams: Ids,
    gram_counts: Ids,
    seen: Ids,
    starts: Any,
    columns: Ids,
    counts: Ids,
) -> int:
    size = 0
    for row in range(len(word_starts) - 1):
        for p in range(word_starts[row], word_starts[row + 1]):
            word, times = words[uint64(p)], word_counts[uint64(p)]
            for q in range(gram_starts[uint64(word)], gram_starts[uint64(word + 1)]):
                column = grams[uint64(q)]
                columns[uint64(size)] = column
                size += seen[uint64(column)] == 0
                seen[uint64(column)] += times * gram_counts[uint64(q)]
        _collect(seen, columns, counts, starts[row], size)
        starts[row + 1] = size
    return size


@kernel
def _collect(seen: Ids, columns: Ids, counts: Ids, first: int, end: int) -> None:
    for p in range(first, end):
        counts[uint64(p)] = seen[uint64(columns[uint64(p)])]
        seen[uint64(columns[uint64(p)])] = 0


@kernel
def add_rows(columns: Ids, rows_with: Any) -> None:
    """Add to each column's number of rows."""
    for column in columns:
        rows_with[uint64(column)] += 1


@kernel
def add_chosen_rows(starts: Any, columns: Ids, rows: Any, rows_with: Any) -> None:
    """Do the same for some rows of a matrix."""
    for row in rows:
        add_rows(columns[starts[row] : starts[row + 1]], rows_with)


@kernel
def keep_columns(starts: Any, columns: Ids, values: Any, keep: Any, block_of: Any, lengths: Any) -> None:
    """Set the other columns to 0, and scale each block of each row to its length, unless that is 0."""
    factors = np.empty(len(lengths))
    for row in range(len(starts) - 1):
        factors[:] = 0
        entries = range(uint64(starts[row]), uint64(starts[row + 1]))
        for p in entries:
            values[p] *= keep[uint64(columns[p])]
            factors[uint64(block_of[uint64(columns[p])])] += values[p] * values[p]
        for b in range(len(lengths)):
            factors[b] = lengths[b] / math.sqrt(factors[b]) if lengths[b] and factors[b] else 1
        for p in entries:
            values[p] *= factors[uint64(block_of[uint64(columns[p])])]


@fast_math_kernel
def weigh(
    starts: Offsets,
    columns: Ids,
    counts: Ids,
    mode: int,
    scales: Any,
    length: float,
    first_column: int,
    free: Offsets,
    indices: Ids,
    values: Any,
) -> None:
    """Write f(count) times the column's scale at `free[row]` onwards, and advance it. A `length` scales rows."""
    sublinear = (1 + np.log(np.maximum(np.arange(_TABLED), 1))).astype(np.float32)
    for row in range(len(free)):
        shift, squares = free[row] - starts[row], 0.0
        for p in range(starts[row], starts[row + 1]):
            count, column = counts[uint64(p)], columns[uint64(p)]
            value = np.float32(1 if mode == BINARY else count)
            if mode == SUBLINEAR:
                value = sublinear[uint64(count)] if count < _TABLED else np.float32(1 + math.log(count))
            value *= scales[uint64(column)]
            indices[uint64(p + shift)], values[uint64(p + shift)] = column + first_column, value
            squares += value * value
        if length and squares:
            factor = np.float32(length / math.sqrt(squares))
            for p in range(starts[row], starts[row + 1]):
                values[uint64(p + shift)] *= factor
        free[row] = starts[row + 1] + shift
