"""Products and sums over a data matrix, sparse or dense, in its own precision and without copying it.

Kernels see the matrix as CSR arrays `starts, indices, values`. A dense one has None for `indices`.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ngramlab.estimators.checks import Array, Matrix, is_sparse
from ngramlab.estimators.numerics.lanes import Width, load, plus, times, zeros
from ngramlab.runtime.compiled import fast_math_kernel, kernel, prefetch
from ngramlab.runtime.threads import thread_count, thread_map

#: Fewer stored entries than this are not worth starting threads for.
THREAD_WORK = 200_000
#: How many entries ahead the next weights are fetched.
AHEAD = 64


def product(X: Matrix, W: Array, rows: Array | None = None) -> Array:
    """Return X W, or X[rows] W. A W in double precision would make scipy and numpy copy X, so it takes that of X."""
    return (X if rows is None else X[rows]) @ np.asarray(W, X.dtype)


def transposed_product(X: Matrix, V: Array) -> Array:
    """Return X' V, likewise."""
    V = np.asarray(V, X.dtype)
    return X.T @ V if is_sparse(X) else (V.T @ X).T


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
def row_times(indices: Any, values: Array, first: int, end: int, W: Array, width: Width) -> Any:
    """Return the lanes Σ_p values[p] W[column p], over the entries from `first` to `end`."""
    k, p = W.shape[1], first
    a = b = c = d = zeros(W, width)
    if indices is not None:
        for q in range(first, min(first + AHEAD, end)):
            prefetch(W, column_of(indices, q, first) * k)
    while p + 4 <= end:
        if indices is not None and p + AHEAD < end:
            for q in range(4):
                prefetch(W, column_of(indices, min(p + AHEAD + q, end - 1), first) * k)
        a = plus(a, times(values[np.uint64(p)], load(W, column_of(indices, p, first) * k, width)))
        b = plus(b, times(values[np.uint64(p + 1)], load(W, column_of(indices, p + 1, first) * k, width)))
        c = plus(c, times(values[np.uint64(p + 2)], load(W, column_of(indices, p + 2, first) * k, width)))
        d = plus(d, times(values[np.uint64(p + 3)], load(W, column_of(indices, p + 3, first) * k, width)))
        p += 4
    for q in range(p, end):
        a = plus(a, times(values[np.uint64(q)], load(W, column_of(indices, q, first) * k, width)))
    return plus(plus(a, b), plus(c, d))


@fast_math_kernel
def _squared_lengths(starts: Array, values: Array, out: Array) -> None:
    for i in range(len(out)):
        total = 0.0
        for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            total += float(values[p]) * np.float64(values[p])
        out[i] = total


@kernel
def _column_powers(starts: Array, indices: Any, values: Array, weights: Array, columns: int, square: bool) -> Array:
    out = np.zeros(columns)
    for i in range(len(starts) - 1):
        for p in range(starts[i], starts[i + 1]):
            x = np.float64(values[np.uint64(p)])
            out[np.uint64(column_of(indices, p, starts[i]))] += weights[i] * (x * x if square else x)
    return out
