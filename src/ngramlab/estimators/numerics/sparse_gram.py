"""Sums over the columns that two rows share, Σ x·y or Σ min(x, y), for every pair of rows of two matrices.

A block of rows of Y is laid out with a lane each, in a table that has only the columns they use and so stays in the
cache. Every row of X then meets the whole block in one pass.
"""

from typing import Any

import numpy as np

from ngramlab.estimators.checks import Array, Matrix
from ngramlab.estimators.numerics.lanes import aligned_zeros, least, load, plus, store, times, zeros
from ngramlab.estimators.numerics.products import column_of, csr_arrays, in_slices
from ngramlab.runtime.compiled import kernel

BLOCK = 32


def shared_sums(X: Matrix, Y: Matrix, minimum: bool) -> Array:
    """Return the sums for each row of X and each of Y, which have one precision. The minimum needs values from 0."""
    (n, d), m, same = X.shape, Y.shape[0], X is Y
    out, x, y = np.empty((n, m), X.dtype), csr_arrays(X), csr_arrays(Y)
    # Of a symmetric result only half is computed. The order gives each thread long and short blocks alike.
    firsts = np.arange(0, m, BLOCK)
    firsts = firsts[np.argsort(np.arange(len(firsts)) * 0.618 % 1)]
    used = min(d, int((y[0][np.minimum(firsts + BLOCK, m)] - y[0][firsts]).max()))

    def fill(part: slice) -> None:
        table = aligned_zeros((used + 1, BLOCK), X.dtype)
        _fill(*x, *y, firsts[part], np.zeros(d, np.uint32), table, out, minimum, same, (0,) * BLOCK)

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
    same: bool,
    width: Any,
) -> None:
    """`slots` maps a column to its row of `table`. Row 0 stays zero, for the columns that the block lacks."""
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
        for i in range(first if same else 0, len(out)):
            total, start = zeros(table, width), x_starts[i]
            for p in range(start, x_starts[i + 1]):
                slot = slots[np.uint64(column_of(x_indices, p, start))]
                x, y = x_values[np.uint64(p)], load(table, slot * BLOCK, width)
                total = plus(least(x, y), total) if minimum else plus(times(x, y), total)
            store(sums, 0, total)
            for lane in range(count):
                out[i, first + lane] = sums[lane]
        if same:
            for low in range(first, len(out), BLOCK):
                for lane in range(first, first + count):
                    for i in range(max(low, lane), min(low + BLOCK, len(out))):
                        out[lane, i] = out[i, lane]
        table[: used + 1] = 0
        for lane in range(count):
            for p in range(y_starts[first + lane], y_starts[first + lane + 1]):
                slots[column_of(y_indices, p, y_starts[first + lane])] = 0
