"""Sums over the columns that two rows share, Σ x·y or Σ min(x, y), for every pair of rows of two matrices.

A block of rows of Y is laid out with a lane each, in a table that has only the columns they use and so stays in the
cache. Every row of X then meets the whole block in one pass. scipy's sparse product has no minimum.
"""

from typing import Any

import numpy as np

from ngramlab.estimators.checks import Array, Matrix
from ngramlab.estimators.numerics.lanes import aligned_zeros, least, load, plus, store, times, zeros
from ngramlab.estimators.numerics.products import column_of, csr_arrays, in_slices
from ngramlab.runtime.compiled import kernel

#: The number of rows of Y in a block.
BLOCK = 32


def shared_sums(X: Matrix, Y: Matrix, minimum: bool) -> Array:
    """Return the sums for each row of X and each of Y, which have one precision. The minimum needs values from 0."""
    is_symmetric, x, y = X is Y, csr_arrays(X), csr_arrays(Y)
    out = np.empty((X.shape[0], Y.shape[0]), X.dtype)
    # Of a symmetric result only half is computed. Shuffling by the golden ratio balances the threads' work.
    firsts = np.arange(0, Y.shape[0], BLOCK)
    firsts = firsts[np.argsort(np.arange(len(firsts)) * 0.618 % 1)]
    y_starts = y[0]
    block_entries = y_starts[np.minimum(firsts + BLOCK, Y.shape[0])] - y_starts[firsts]
    most_columns = min(X.shape[1], int(block_entries.max()))

    def fill(part: slice) -> None:
        table = aligned_zeros((most_columns + 1, BLOCK), X.dtype)
        slots = np.zeros(X.shape[1], np.uint32)
        _fill(*x, *y, firsts[part], slots, table, out, minimum, is_symmetric, (0,) * BLOCK)

    in_slices(fill, len(firsts), X.size * len(firsts))
    return out


@kernel
def _fill(
    x_starts: Array,
    x_indices: Any,
    x_values: Array,
    y_starts: Array,
    y_indices: Any,
    y_values: Array,
    firsts: Array,
    slots: Array,
    table: Array,
    out: Array,
    minimum: bool,
    is_symmetric: bool,
    width: Any,
) -> None:
    """Fill the columns of `out` for the blocks of Y that start at the rows `firsts`.

    `slots` maps a column to its row of `table`. Row 0 stays zero, for the columns that the block lacks. Both arrays are
    scratch, and are left zero.
    """
    sums = np.zeros(BLOCK, out.dtype)
    for first in firsts:
        count, used = min(BLOCK, out.shape[1] - first), 0
        for lane in range(count):
            for p in range(y_starts[first + lane], y_starts[first + lane + 1]):
                j = column_of(y_indices, p, y_starts[first + lane])
                if slots[j] == 0:
                    used += 1
                    slots[j] = used
                table[slots[j], lane] = y_values[p]
        for i in range(first if is_symmetric else 0, len(out)):
            total, start = zeros(table, width), x_starts[i]
            for p in range(start, x_starts[i + 1]):
                slot = slots[np.uint64(column_of(x_indices, p, start))]
                x, y = x_values[np.uint64(p)], load(table, slot * BLOCK, width)
                total = plus(least(x, y), total) if minimum else plus(times(x, y), total)
            store(sums, 0, total)
            for lane in range(count):
                out[i, first + lane] = sums[lane]
        if is_symmetric:  # Mirror the block's columns into its rows, a square at a time.
            for low in range(first, len(out), BLOCK):
                for lane in range(first, first + count):
                    for i in range(max(low, lane), min(low + BLOCK, len(out))):
                        out[lane, i] = out[i, lane]
        table[: used + 1] = 0
        for lane in range(count):
            for p in range(y_starts[first + lane], y_starts[first + lane + 1]):
                slots[column_of(y_indices, p, y_starts[first + lane])] = 0
