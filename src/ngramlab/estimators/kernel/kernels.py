"""Kernels: measures of likeness between rows that are inner products in some space. Rows may be dense or sparse.

| Name | k(x, y) |
|---|---|
| linear | x·y |
| cosine | x·y / ‖x‖‖y‖, and 0 for an empty row |
| rbf | exp(-gamma ‖x - y‖²) |
| polynomial | (gamma x·y + coef0)^degree |
| intersection | Σ min(x, y), for values from 0 |
| jaccard | Σ min(x, y) / Σ max(x, y), for values from 0, and 1 for two empty rows |
| precomputed | X holds the values already, a column for each training row |

A function of two matrices that returns their Gram matrix is a kernel too.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import (
    Array,
    ColumnError,
    Matrix,
    check_choice,
    check_count,
    check_matrix,
    check_number,
    dense,
    is_sparse,
)
from ngramlab.estimators.numerics.products import column_means, in_slices, squared_lengths, total_variance
from ngramlab.estimators.numerics.sparse_gram import shared_sums
from ngramlab.runtime import compiled

KERNELS = ("linear", "cosine", "rbf", "polynomial", "intersection", "jaccard", "precomputed")
KernelName: TypeAlias = str | Callable[[Matrix, Matrix], Any]
#: The number of kernel values in one block of a computation that streams.
BLOCK_CELLS = 1 << 23


def gram_matrix(
    X: Any,
    Y: Any = None,
    kernel: KernelName = "linear",
    *,
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 1.0,
) -> Array:
    """Return k(x, y) for each row of X and each row of Y, or of X again. `default_gamma` of Y stands in for None."""
    X = check_matrix(X, sparse=True, float32=True)
    Y = X if Y is None else check_matrix(Y, sparse=True, float32=True)
    if X.shape[1] != Y.shape[1]:
        raise InputError(f"X has {X.shape[1]} columns and Y has {Y.shape[1]}. Give both the same columns.")
    return Kernel(kernel, default_gamma(Y) if gamma is None else gamma, degree, coef0)(X, Y)


def default_gamma(X: Matrix) -> float:
    """Return 1 / the columns' total variance, which gives a typical pair of rows an RBF value of e⁻², in any units."""
    return 1 / (total_variance(X) or 1.0)


def unit_rows(X: Matrix) -> Matrix:
    """Return checked rows scaled to length 1. Empty rows stay, and a matrix that is so already is not copied."""
    lengths = np.sqrt(squared_lengths(X))
    lengths[lengths == 0] = 1
    if np.abs(lengths - 1).max() <= 8 * np.finfo(X.dtype).eps:
        return X
    if not is_sparse(X):
        return X / lengths.astype(X.dtype)[:, None]
    return type(X)((X.data / np.repeat(lengths.astype(X.dtype), np.diff(X.indptr)), X.indices, X.indptr), X.shape)


@dataclass(frozen=True)
class Kernel:
    """A kernel with its settings, for matrices that have been checked."""

    name: KernelName
    gamma: float
    degree: int
    coef0: float

    def __post_init__(self) -> None:
        if not callable(self.name):
            check_choice("kernel", self.name, KERNELS)
        check_number("gamma", self.gamma, above=True)
        check_count("degree", self.degree)
        check_number("coef0", self.coef0)

    def __call__(self, X: Matrix, Y: Matrix) -> Array:
        """Return a new Gram matrix, in single precision if both arguments are."""
        return self.against(Y)(X)

    def against(self, Y: Matrix, dtype: Any = None) -> Callable[[Matrix], Array]:
        """Return the function from X to its Gram matrix with Y, having done once what depends on Y alone."""
        if callable(self.name) or self.name == "precomputed":
            return lambda X: self._given(X, Y)
        # Distances come from |x|² + |y|² - 2 x·y, which loses its digits far from the origin.
        origin = column_means(Y).astype(Y.dtype) if self.name == "rbf" and not is_sparse(Y) else None
        ready = self._prepared(Y, origin)
        own, minimum = self._own_sums(ready), self.name in ("intersection", "jaccard")

        def gram(X: Matrix) -> Array:
            A, B = ready if X is Y else self._prepared(X, origin), ready
            if A.dtype != B.dtype:
                A, B = A.astype(float, copy=False), B.astype(float, copy=False)
            K = shared_sums(A, B, minimum) if minimum or is_sparse(A) or is_sparse(B) else A @ B.T
            if self.name not in ("rbf", "jaccard", "polynomial"):
                return K
            out = K if dtype in (None, K.dtype) else np.empty(K.shape, dtype)
            x, y, step = self._own_sums(A), own.astype(K.dtype), max(1, 50_000 // len(own))

            def finish(part: slice) -> None:
                for low in range(part.start, part.stop, step):
                    rows = slice(low, min(low + step, part.stop))
                    self._finish(K[rows], x[rows], y, out[rows])

            in_slices(finish, len(K), K.size // 8)
            return out

        return gram

    def diagonal(self, X: Matrix) -> Array:
        """Return k(x, x) for each row."""
        if self.name == "precomputed":
            return X.diagonal()
        if callable(self.name):
            blocks = (X[low : low + 64] for low in range(0, X.shape[0], 64))
            return np.concatenate([self(block, block).diagonal() for block in blocks])
        own = self._own_sums(X)
        if self.name == "polynomial":
            return (self.gamma * own + self.coef0) ** self.degree
        return np.ones_like(own) if self.name in ("rbf", "jaccard") else np.sign(own) if self.name == "cosine" else own

    def blocks(self, X: Matrix, Y: Matrix) -> Iterator[Array]:
        """Yield the Gram matrix a few rows at a time, in bounded memory."""
        step, gram = max(1, BLOCK_CELLS // Y.shape[0]), self.against(Y)
        for low in range(0, X.shape[0], step):
            yield gram(X if step >= X.shape[0] else X[low : low + step])

    def _given(self, X: Matrix, Y: Matrix) -> Array:
        if not callable(self.name):
            return np.array(dense(X))
        K = check_matrix(dense(self.name(X, Y)), float32=True)
        if K.shape != (X.shape[0], Y.shape[0]):
            raise UsageError(f"The kernel returned shape {K.shape}. Return a value for each pair of rows.")
        return K.copy()

    def _prepared(self, X: Matrix, origin: Array | None) -> Matrix:
        if self.name in ("intersection", "jaccard"):
            values = X.data if is_sparse(X) else X.ravel()
            if len(values) and values.min() < 0:
                column = X.indices[values.argmin()] if is_sparse(X) else values.argmin() % X.shape[1]
                raise ColumnError(column, f"has a negative value, which the {self.name} kernel cannot take. Try rbf.")
        return unit_rows(X) if self.name == "cosine" else X if origin is None else dense(X) - origin

    def _own_sums(self, X: Matrix) -> Array:
        if self.name in ("intersection", "jaccard"):
            return X @ np.ones(X.shape[1], X.dtype)
        return squared_lengths(X).astype(X.dtype)

    def _finish(self, K: Array, x: Array, y: Array, out: Array) -> None:
        """Turn sums over pairs into kernel values. `x` and `y` are the sums of each row with itself."""
        if self.name == "rbf":
            _exponents(K, x, y, K.dtype.type(self.gamma), out)
            np.exp(out, out=out)
        elif self.name == "jaccard":
            _over_unions(K, x, y, out)
        else:
            with np.errstate(over="ignore"):
                out[:] = base = self.gamma * K + self.coef0
                for _ in range(self.degree - 1):
                    out *= base
            if not np.isfinite(out).all():
                raise InputError("The polynomial kernel overflows. Lower gamma or degree, or standardise the columns.")


def kernel_of(estimator: Any, X: Matrix | None = None) -> Kernel:
    """Return the kernel that an estimator's settings name. Given its training rows, first settle its `gamma_`."""
    if X is not None:
        needed = estimator.gamma is None and estimator.kernel in ("rbf", "polynomial")
        estimator.gamma_ = default_gamma(X) if needed else 1.0 if estimator.gamma is None else estimator.gamma
    return Kernel(estimator.kernel, estimator.gamma_, estimator.degree, estimator.coef0)


@compiled.kernel
def _exponents(K: Array, x: Array, y: Array, gamma: float, out: Array) -> None:
    row = np.empty(len(y), K.dtype)  # `out` may be K, and going through a buffer lets both loops use vectors.
    for i in range(len(x)):
        for j in range(len(y)):
            row[j] = gamma * ((K[i, j] - x[i]) + (K[i, j] - y[j]))
        for j in range(len(y)):
            out[i, j] = row[j] if row[j] < 0 else 0


@compiled.kernel
def _over_unions(K: Array, x: Array, y: Array, out: Array) -> None:
    row = np.empty(len(y), K.dtype)
    for i in range(len(x)):
        for j in range(len(y)):
            row[j] = K[i, j] / (x[i] + y[j] - K[i, j]) if x[i] + y[j] > 0 else 1
        for j in range(len(y)):
            out[i, j] = row[j]
