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
from ngramlab.estimators.products import in_slices, squared_lengths, total_variance
from ngramlab.estimators.sparse_gram import shared_sums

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
        if callable(self.name):
            K = check_matrix(dense(self.name(X, Y)), float32=True)
            if K.shape != (X.shape[0], Y.shape[0]):
                raise UsageError(f"The kernel returned shape {K.shape}. Return a value for each pair of rows.")
            return K.copy()
        if self.name == "precomputed":
            return np.array(dense(X))
        if X.dtype != Y.dtype:
            X, Y = X.astype(float, copy=False), Y.astype(float, copy=False)
        same, X, Y = X is Y, *self._prepared(X, Y)
        if self.name in ("intersection", "jaccard"):
            K = shared_sums(X, Y, minimum=True)
        else:
            K = shared_sums(X, Y, minimum=False) if is_sparse(X) or is_sparse(Y) else X @ Y.T
        if self.name in ("rbf", "jaccard", "polynomial"):
            x = self._own_sums(X)
            y = x if same else self._own_sums(Y)
            in_slices(lambda rows: self._finish_rows(K[rows], x[rows], y), len(K), K.size // 4)
        return K

    def diagonal(self, X: Matrix) -> Array:
        """Return k(x, x) for each row."""
        if self.name == "precomputed":
            return X.diagonal()
        if callable(self.name):
            blocks = (X[low : low + 64] for low in range(0, X.shape[0], 64))
            return np.concatenate([self(block, block).diagonal() for block in blocks])
        own = self._own_sums(X)
        return (own > 0).astype(X.dtype) if self.name == "cosine" else self._finish(own.copy(), own, own)

    def blocks(self, X: Matrix, Y: Matrix) -> Iterator[Array]:
        """Yield the Gram matrix a few rows at a time, in bounded memory."""
        step = max(1, BLOCK_CELLS // Y.shape[0])
        for low in range(0, X.shape[0], step):
            yield self(X if step >= X.shape[0] else X[low : low + step], Y)

    def _prepared(self, X: Matrix, Y: Matrix) -> tuple[Matrix, Matrix]:
        if self.name in ("intersection", "jaccard"):
            for M in (X, Y):
                values = M.data if is_sparse(M) else M.ravel()
                if len(values) and values.min() < 0:
                    column = M.indices[values.argmin()] if is_sparse(M) else values.argmin() % M.shape[1]
                    raise ColumnError(column, f"has a negative value, which the {self.name} kernel cannot take.")
        elif self.name == "cosine":
            unit = unit_rows(X)
            return unit, unit if X is Y else unit_rows(Y)
        elif self.name == "rbf" and not is_sparse(X) and not is_sparse(Y):
            # Distances come from |x|² + |y|² - 2 x·y, which loses its digits far from the origin.
            origin = Y.mean(axis=0)
            moved = X - origin
            return moved, moved if X is Y else Y - origin
        return X, Y

    def _own_sums(self, X: Matrix) -> Array:
        if self.name in ("intersection", "jaccard"):
            return X @ np.ones(X.shape[1], X.dtype)
        return squared_lengths(X).astype(X.dtype)

    def _finish_rows(self, K: Array, x: Array, y: Array) -> None:
        step = max(1, 50_000 // len(y))
        for low in range(0, len(K), step):
            self._finish(K[low : low + step], x[low : low + step, None], y)

    def _finish(self, K: Array, x: Array, y: Array) -> Array:
        """Turn sums over pairs into kernel values, in place. `x` and `y` are the sums of each row with itself."""
        if self.name == "rbf":
            K -= x / 2
            K -= y / 2
            K *= 2 * self.gamma
            np.exp(np.minimum(K, 0, out=K), out=K)
        elif self.name == "jaccard":
            union = x + y - K
            K[union == 0] = union[union == 0] = 1
            K /= union
        elif self.name == "polynomial":
            base = self.gamma * K + self.coef0
            K[:] = base
            with np.errstate(over="ignore"):
                for _ in range(self.degree - 1):
                    K *= base
            if not np.isfinite(K).all():
                raise InputError("The polynomial kernel overflows. Lower gamma or degree, or standardise the columns.")
        return K


def kernel_of(estimator: Any, X: Matrix | None = None) -> Kernel:
    """Return the kernel that an estimator's settings name. Given its training rows, first settle its `gamma_`."""
    if X is not None:
        needed = estimator.gamma is None and estimator.kernel in ("rbf", "polynomial")
        estimator.gamma_ = default_gamma(X) if needed else 1.0 if estimator.gamma is None else estimator.gamma
    return Kernel(estimator.kernel, estimator.gamma_, estimator.degree, estimator.coef0)
