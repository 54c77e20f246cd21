"""Products and sums over a data matrix, sparse or dense, in its own precision and without copying it.

The sparse products are kept in place of scipy's, since they save over a quarter of a whole script that cross-validates
logistic regression on texts (see the benchmark `plumbing`). They use threads, and fetch their weights ahead.
Kernels see the matrix as CSR arrays `starts, indices, values`. A dense one has None for `indices`.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ngramlab.estimators.checks import Array, Matrix, is_sparse
from ngramlab.estimators.numerics.lanes import NARROW, WIDE, Width, aligned_zeros, load, plus, store, times, zeros
from ngramlab.runtime.compiled import fast_math_kernel, kernel, prefetch
from ngramlab.runtime.threads import thread_count, thread_map

#: Fewer stored entries than this are not worth starting threads for.
THREAD_WORK = 200_000
#: How many entries ahead the next weights are fetched.
AHEAD = 64


def product(X: Matrix, W: Array, rows: Array | None = None) -> Array:
    """Return X W, or X[rows] W, in the precision of X. W is converted, since otherwise numpy might copy X."""
    W = np.asarray(W, X.dtype)
    if not is_sparse(X):
        return (X if rows is None else X[rows]) @ W
    rows, columns = np.arange(X.shape[0]) if rows is None else rows, W.shape[1]
    W, width = _in_lanes(W)
    out, arrays = np.empty((len(rows), W.shape[1]), X.dtype), csr_arrays(X)
    work = _work(X.nnz * len(rows) // max(X.shape[0], 1), W)
    in_slices(lambda part: _multiply_rows(*arrays, rows[part], W, out[part], width), len(rows), work)
    return out[:, :columns]


def transposed_product(X: Matrix, V: Array) -> Array:
    """Return X' V, in the precision of X."""
    V = np.asarray(V, X.dtype)
    if not is_sparse(X):
        return (V.T @ X).T
    columns, (starts, indices, values) = V.shape[1], csr_arrays(X)
    V, width = _in_lanes(V)

    def partial_sum(rows: slice) -> Array:
        out = aligned_zeros((X.shape[1], V.shape[1]), X.dtype)
        _add_outer_products(starts[rows.start :], indices, values, V[rows], out, width)
        return out

    # The cut follows from the data alone, so rounding does not depend on the threads.
    if _work(X.nnz, V) < THREAD_WORK or X.nnz < 4 * X.shape[1]:
        return partial_sum(slice(0, len(V)))[:, :columns]
    total, second_half = thread_map(partial_sum, (slice(0, len(V) // 2), slice(len(V) // 2, len(V))))
    total += second_half
    return total[:, :columns]


def squared_lengths(X: Matrix) -> Array:
    """Return |x|² for each row, in double precision."""
    starts, _, values = csr_arrays(X)
    out = np.empty(X.shape[0])
    in_slices(lambda part: _squared_lengths(starts[part.start :], values, out[part]), len(out), X.size // 20)
    return out


def column_squares(X: Matrix, weights: Array | None = None) -> Array:
    """Return the sum of squares of each column, in double precision, perhaps with a weight for each row."""
    weights = np.ones(X.shape[0]) if weights is None else weights
    return _column_powers(*csr_arrays(X), weights, X.shape[1], True)


def column_means(X: Matrix, weights: Array | None = None) -> Array:
    """Return the mean of each column, in double precision, perhaps with a weight for each row."""
    if weights is None and not is_sparse(X) and (X.dtype != float or X.size <= THREAD_WORK):
        return np.einsum("ij->j", X, dtype=float) / len(X)
    weights = np.ones(X.shape[0]) if weights is None else weights
    if is_sparse(X):
        sums = _column_powers(*csr_arrays(X), weights, X.shape[1], False)
    else:  # einsum widens single precision as it goes, where the product would copy X.
        sums = weights @ X if X.dtype == float else np.einsum("i,ij->j", weights, X)
    return sums / weights.sum()


def less_means(V: Array) -> Array:
    """Return dense columns less their means."""
    return V - column_means(V).astype(V.dtype)


def total_variance(X: Matrix, mean: Array | None = None) -> float:
    """Return the mean squared distance of the rows from their mean, or 0 if it is no more than rounding."""
    centre = np.sum((column_means(X) if mean is None else mean) ** 2)
    variance = squared_lengths(X).mean() - centre
    # The subtraction loses digits when the mean is far from zero, so measure again from the first row.
    if variance < 1e-4 * centre and not is_sparse(X) and X[0].any():
        return total_variance(X - X[0])
    return float(variance) if variance > 1e-12 * centre else 0.0


def csr_arrays(X: Matrix) -> tuple[Array, Any, Array]:
    """Return a checked matrix as kernels take it."""
    if not is_sparse(X):
        return np.arange(len(X) + 1) * X.shape[1], None, X.reshape(-1)
    return X.indptr.astype(np.int64), np.ascontiguousarray(X.indices), np.ascontiguousarray(X.data)


def in_slices(function: Callable[[slice], Any], count: int, work: int) -> None:
    """Call `function` on slices that cover `range(count)`, in threads if there is enough `work`."""
    if work < THREAD_WORK:
        function(slice(0, count))
        return
    parts = 2 * thread_count()
    deque(thread_map(function, (slice(count * p // parts, count * (p + 1) // parts) for p in range(parts))), 0)


@kernel
def column_of(indices: Any, p: int, first: int) -> int:
    """Return the column of entry `p`, in a row whose entries start at `first`."""
    if indices is None:
        return p - first
    return np.int64(indices[np.uint64(p)])  # type: ignore[return-value]


@kernel
def row_times(indices: Any, values: Array, first: int, end: int, W: Array, offset: int, width: Width) -> Any:
    """Return the lanes Σ_p values[p] W[column p, offset:], over the entries from `first` to `end`."""
    k, p = W.shape[1], first
    a = b = c = d = zeros(W, width)
    if indices is not None:
        for q in range(first, min(first + AHEAD, end)):
            prefetch(W, column_of(indices, q, first) * k + offset)
    while p + 4 <= end:
        if indices is not None and p + AHEAD < end:
            for q in range(4):
                prefetch(W, column_of(indices, min(p + AHEAD + q, end - 1), first) * k + offset)
        a = plus(a, times(values[np.uint64(p)], load(W, column_of(indices, p, first) * k + offset, width)))
        b = plus(b, times(values[np.uint64(p + 1)], load(W, column_of(indices, p + 1, first) * k + offset, width)))
        c = plus(c, times(values[np.uint64(p + 2)], load(W, column_of(indices, p + 2, first) * k + offset, width)))
        d = plus(d, times(values[np.uint64(p + 3)], load(W, column_of(indices, p + 3, first) * k + offset, width)))
        p += 4
    for q in range(p, end):
        a = plus(a, times(values[np.uint64(q)], load(W, column_of(indices, q, first) * k + offset, width)))
    return plus(plus(a, b), plus(c, d))


def _work(entries: int, W: Array) -> int:
    """Return the cost of a sparse product. Half a million entries in sixteen lanes reach `THREAD_WORK`."""
    return entries * W.shape[1] // 40


def _in_lanes(W: Array) -> tuple[Array, Width]:
    """Return `W`, with columns of zeros added if it is narrower than the lanes that suit it, and those lanes."""
    width = NARROW if W.shape[1] <= 2 * len(NARROW) else WIDE
    if W.shape[1] >= len(width):
        return np.ascontiguousarray(W), width
    padded = aligned_zeros((len(W), len(width)), W.dtype)
    padded[:, : W.shape[1]] = W
    return padded, width


@kernel
def _multiply_rows(
    starts: Array, indices: Array, values: Array, rows: Array, W: Array, out: Array, width: Width
) -> None:
    """Set `out` to X[rows] W, for the matrix X in these CSR arrays."""
    k = W.shape[1]
    for r, i in enumerate(rows):
        for column in range(0, k, len(width)):
            offset = min(column, k - len(width))  # The last lanes overlap those before them.
            store(out, r * k + offset, row_times(indices, values, starts[i], starts[i + 1], W, offset, width))


@kernel
def _add_outer_products(starts: Array, indices: Array, values: Array, V: Array, out: Array, width: Width) -> None:
    """For each row i of V, and each entry x in column j of the matrix's row i, add x V[i] to out[j]."""
    k, factors = V.shape[1], np.zeros(len(width), V.dtype)
    for i in range(len(V)):
        for column in range(0, k, len(width)):
            offset = min(column, k - len(width))
            for lane in range(len(width)):  # The last lanes overlap those before them, which must not be added twice.
                factors[lane] = V[i, offset + lane] if offset + lane >= column else 0
            v = load(factors, 0, width)
            for p in range(starts[i], starts[i + 1]):
                prefetch(out, indices[np.uint64(min(p + AHEAD, len(indices) - 1))] * k + offset)
                at = indices[np.uint64(p)] * k + offset
                store(out, at, plus(times(values[np.uint64(p)], v), load(out, at, width)))


@fast_math_kernel
def _squared_lengths(starts: Array, values: Array, out: Array) -> None:
    for i in range(len(out)):
        total = 0.0
        for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            total += float(values[p]) * np.float64(values[p])
        out[i] = total


@kernel
def _column_powers(starts: Array, indices: Any, values: Array, weights: Array, columns: int, square: bool) -> Array:
    """Return each column's sum over the weighted rows: of its values or, with `square`, of their squares."""
    out = np.zeros(columns)
    for i in range(len(starts) - 1):
        for p in range(starts[i], starts[i + 1]):
            x = np.float64(values[np.uint64(p)])
            out[np.uint64(column_of(indices, p, starts[i]))] += weights[i] * (x * x if square else x)
    return out
