"""Kernels that turn the n-grams found in documents into the rows of a sparse matrix.

Indices are cast to `uint64` in inner loops, which spares numba its test for negative ones.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from ngramlab.documents.features.encoded import Offsets
from ngramlab.documents.features.index import Nodes
from ngramlab.estimators.checks import Array
from ngramlab.runtime.compiled import fast_math_kernel, inline_kernel, kernel
from ngramlab.text.tokens.spans import Ids

#: What a count becomes: 1, itself, or 1 + ln count.
BINARY, COUNT, SUBLINEAR = range(3)
_SUBLINEAR_TABLE = (1 + np.log(np.maximum(np.arange(256), 1))).astype(np.float32)


class Tally(NamedTuple):
    """Row i has `counts[p]` of `columns[p]`, for p from `starts[i]` up to `starts[i + 1]`, in no particular order."""

    starts: Offsets
    columns: Ids
    counts: Ids


class Weighting(NamedTuple):
    """How a block's counts become values, and where its columns lie in the matrix."""

    mode: int
    #: Each column's factor, such as its idf.
    scales: Array
    #: The Euclidean length of the block in each row, or 0 to leave it as it is.
    length: float
    first_column: int


def blank_counts(columns: int) -> Ids:
    """Return the scratch array of `tally` and `multiply`. They leave it blank, and no two threads may share it."""
    return np.zeros(columns + 1, np.int32)


@kernel
def tally(nodes: Nodes, offsets: Offsets, column_of: Ids, running: Ids) -> Tally:
    """Count each document's n-grams, whose `nodes` are as `GramIndex.nodes` gives them.

    `running` comes from `blank_counts`. Its last place takes the nodes that have no column, and is never reported.
    """
    starts = np.zeros(len(offsets), np.int64)
    columns, counts = np.empty(nodes.size + 1, np.int32), np.empty(nodes.size + 1, np.int32)
    size, dropped = 0, len(running) - 1
    for row in range(len(offsets) - 1):
        for k in range(len(nodes)):
            for i in range(offsets[row] + k + 1, offsets[row + 1] + 1):  # No n-gram begins before its document.
                column = column_of[uint64(nodes[k, uint64(i)])]
                # The column is always written, and kept only if it is new: a branch would be mispredicted.
                columns[uint64(size)] = column
                size += (running[uint64(column)] == 0) & (column != dropped)
                running[uint64(column)] += 1
        _collect(running, columns, counts, starts[row], size)
        starts[row + 1] = size
    return Tally(starts, columns[:size], counts[:size])


@kernel
def multiply(words: Tally, grams: Tally, running: Ids) -> Tally:
    """Return the matrix product: the n-grams of documents, from their words and the n-grams of each word."""
    most = 1
    for word in words.columns:
        most += grams.starts[uint64(word + 1)] - grams.starts[uint64(word)]
    starts = np.zeros(len(words.starts), np.int64)
    columns, counts = np.empty(most, np.int32), np.empty(most, np.int32)
    size = 0
    for row in range(len(starts) - 1):
        for p in range(words.starts[row], words.starts[row + 1]):
            word, times = words.columns[uint64(p)], words.counts[uint64(p)]
            for q in range(grams.starts[uint64(word)], grams.starts[uint64(word + 1)]):
                column = grams.columns[uint64(q)]
                columns[uint64(size)] = column
                size += running[uint64(column)] == 0
                running[uint64(column)] += times * grams.counts[uint64(q)]
        _collect(running, columns, counts, starts[row], size)
        starts[row + 1] = size
    return Tally(starts, columns[:size], counts[:size])


@inline_kernel
def _collect(running: Ids, columns: Ids, counts: Ids, first: int, end: int) -> None:
    """Move one row's counts out of `running`."""
    for p in range(first, end):
        column = uint64(columns[uint64(p)])
        counts[uint64(p)] = running[column]
        running[column] = 0


@fast_math_kernel
def weigh(found: Tally, weighting: Weighting, free: Offsets, indices: Ids, values: Array) -> None:
    """Write each row's columns and values from the place `free[row]` onwards, and advance that place."""
    starts, columns, counts = found
    mode, scales, length, first_column = weighting
    for row in range(len(free)):
        shift, squares = free[row] - starts[row], 0.0
        for p in range(starts[row], starts[row + 1]):
            column = columns[uint64(p)]
            value = _damped(counts[uint64(p)], mode) * scales[uint64(column)]
            indices[uint64(p + shift)] = column + first_column
            values[uint64(p + shift)] = value
            squares += value * value
        if length and squares:
            factor = np.float32(length / math.sqrt(squares))
            for p in range(starts[row], starts[row + 1]):
                values[uint64(p + shift)] *= factor
        free[row] = starts[row + 1] + shift


@inline_kernel
def _damped(count: int, mode: int) -> np.float32:
    """Return what a count becomes in this mode: 1, itself, or 1 + ln count."""
    if mode != SUBLINEAR:
        return np.float32(1 if mode == BINARY else count)
    return _SUBLINEAR_TABLE[uint64(count)] if count < len(_SUBLINEAR_TABLE) else np.float32(1 + math.log(count))


@kernel
def add_rows(columns: Ids, rows_with: Array) -> None:
    """Add 1 to `rows_with[column]`, the number of rows that have a column, for each of these columns."""
    for column in columns:
        rows_with[uint64(column)] += 1


@kernel
def add_chosen_rows(starts: Array, columns: Ids, rows: Array, rows_with: Array) -> None:
    """Add to `rows_with[column]` the number of these `rows` of a CSR matrix that have that column."""
    for row in rows:
        add_rows(columns[starts[row] : starts[row + 1]], rows_with)


@kernel
def keep_columns(starts: Array, columns: Ids, values: Array, keep: Array, block_of: Array, lengths: Array) -> None:
    """In place, zero the entries of a CSR matrix in the columns that `keep` does not mark.

    Then scale block b of each row to the Euclidean length `lengths[b]`, unless that is 0.
    """
    squares, factors = np.empty(len(lengths)), np.empty(len(lengths))
    for row in range(len(starts) - 1):
        squares[:] = 0
        entries = range(uint64(starts[row]), uint64(starts[row + 1]))
        for p in entries:
            values[p] *= keep[uint64(columns[p])]
            squares[uint64(block_of[uint64(columns[p])])] += values[p] * values[p]
        for b in range(len(lengths)):
            factors[b] = lengths[b] / math.sqrt(squares[b]) if lengths[b] and squares[b] else 1
        for p in entries:
            values[p] *= factors[uint64(block_of[uint64(columns[p])])]
