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

A function is a kernel too, and then the examples may be objects of any kind: see `functions`.

To add a kernel, name it in `KERNELS`, `Kernel.diagonal` and `Kernel._convert_block`. A family of commands offers only
those that suit its data, which it lists in its own `choices`. One that is no function of x·y, Σ min(x, y) and the
rows' own sums needs new code in `_pair_sums` too.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ngramlab.errors import InputError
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
from ngramlab.estimators.contract import Estimator
from ngramlab.estimators.kernel.functions import KernelFunction, as_objects, function_gram, is_matrix
from ngramlab.estimators.numerics.products import column_means, in_slices, squared_lengths, total_variance
from ngramlab.estimators.numerics.sparse_gram import shared_sums
from ngramlab.runtime import compiled

KERNELS = ("linear", "cosine", "rbf", "polynomial", "intersection", "jaccard", "precomputed")
KernelName: TypeAlias = str | KernelFunction
#: The number of kernel values in one block of a computation that streams.
BLOCK_CELLS = 1 << 23
#: This many values stay in the processor's cache between two passes over them.
_CACHED_CELLS = 50_000


def gram_matrix(
    X: Matrix,
    Y: Matrix | None = None,
    kernel: KernelName = "linear",
    *,
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 1.0,
) -> Array:
    """Return k(x, y) for each row of X and each row of Y. Y defaults to X, and `gamma` to `default_gamma(Y)`."""
    if callable(kernel) and not (is_matrix(X) and (Y is None or is_matrix(Y))):
        X = as_objects(X)
        return function_gram(kernel, X, X if Y is None else as_objects(Y))
    X = check_matrix(X, sparse=True, float32=True)
    Y = X if Y is None else check_matrix(Y, sparse=True, float32=True)
    if X.shape[1] != Y.shape[1]:
        raise InputError(f"X has {X.shape[1]} columns and Y has {Y.shape[1]}. Give both the same columns.")
    return Kernel(kernel, default_gamma(Y) if gamma is None else gamma, degree, coef0)(X, Y)


def default_gamma(X: Matrix) -> float:
    """Return 1 / the columns' total variance, which gives a typical pair of rows an RBF value of e⁻², in any units."""
    return 1 / (total_variance(X) or 1.0)


def unit_rows(X: Matrix) -> Matrix:
    """Return a checked matrix with each row scaled to length 1, except rows of zeros.

    If no row needs scaling, the result is X itself and not a copy.
    """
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

    def against(self, Y: Matrix, dtype: DTypeLike | None = None) -> Callable[[Matrix], Array]:
        """Return the function from X to its Gram matrix with Y, having done once what depends on Y alone."""
        if callable(function := self.name):
            return lambda X: function_gram(function, X, Y)
        if self.name == "precomputed":
            return lambda X: np.array(dense(X))
        # Distances come from |x|² + |y|² - 2 x·y, which loses its digits far from the origin.
        origin = column_means(Y).astype(Y.dtype) if self.name == "rbf" and not is_sparse(Y) else None
        prepared_Y = self._prepared(Y, origin)
        own_sums_of_Y = self._own_sums(prepared_Y)

        def gram(X: Matrix) -> Array:
            prepared_X = prepared_Y if X is Y else self._prepared(X, origin)
            if prepared_X.dtype != prepared_Y.dtype:
                prepared_X = prepared_X.astype(float, copy=False)
            sums = self._pair_sums(prepared_X, prepared_Y.astype(prepared_X.dtype, copy=False))
            if self.name in ("linear", "cosine", "intersection"):
                return sums
            return self._values(sums, self._own_sums(prepared_X), own_sums_of_Y.astype(sums.dtype), dtype)

        return gram

    def diagonal(self, X: Matrix) -> Array:
        """Return k(x, x) for each row."""
        if self.name == "precomputed":
            return X.diagonal()
        if callable(self.name):
            blocks = (X[low : low + 16] for low in range(0, X.shape[0], 16))
            return np.concatenate([self(block, block).diagonal() for block in blocks])
        own = self._own_sums(X)
        if self.name == "polynomial":
            return (self.gamma * own + self.coef0) ** self.degree
        if self.name == "cosine":
            return np.sign(own)
        if self.name in ("rbf", "jaccard"):
            return np.ones_like(own)
        if self.name in ("linear", "intersection"):
            return own
        raise NotImplementedError(f"The {self.name} kernel has no diagonal.")

    def blocks(self, X: Matrix, Y: Matrix) -> Iterator[Array]:
        """Yield the Gram matrix a few rows at a time, in bounded memory."""
        step, gram = max(1, BLOCK_CELLS // Y.shape[0]), self.against(Y)
        for low in range(0, X.shape[0], step):
            yield gram(X if step >= X.shape[0] else X[low : low + step])

    @property
    def _sums_minima(self) -> bool:
        """Whether the kernel is built on Σ min(x, y), and not on Σ xy."""
        return self.name in ("intersection", "jaccard")

    def _prepared(self, X: Matrix, origin: Array | None) -> Matrix:
        """Return the rows ready for `_pair_sums`: of length 1 for the cosine, and less `origin` if there is one.

        The kernels that sum minima refuse negative values.
        """
        if self._sums_minima:
            values = X.data if is_sparse(X) else X.ravel()
            if len(values) and values.min() < 0:
                column = X.indices[values.argmin()] if is_sparse(X) else values.argmin() % X.shape[1]
                raise ColumnError(column, f"has a negative value, which the {self.name} kernel cannot take. Try rbf.")
        if self.name == "cosine":
            return unit_rows(X)
        return X if origin is None else dense(X) - origin

    def _pair_sums(self, X: Matrix, Y: Matrix) -> Array:
        """Return Σ xy, or Σ min(x, y), for each row of X with each row of Y."""
        if self._sums_minima or is_sparse(X) or is_sparse(Y):
            return shared_sums(X, Y, self._sums_minima)
        return X @ Y.T

    def _own_sums(self, X: Matrix) -> Array:
        """Return each row's `_pair_sums` with itself: Σ x², or Σ x for the kernels that sum minima."""
        if self._sums_minima:
            return X @ np.ones(X.shape[1], X.dtype)
        return squared_lengths(X).astype(X.dtype)

    def _values(self, sums: Array, x: Array, y: Array, dtype: DTypeLike | None) -> Array:
        """Turn the pairs' sums into kernel values, in place if `dtype` allows. `x` and `y` are the rows' own sums."""
        out = sums if dtype is None or dtype == sums.dtype else np.empty(sums.shape, dtype)
        step = max(1, _CACHED_CELLS // len(y))

        def convert(part: slice) -> None:
            for low in range(part.start, part.stop, step):
                rows = slice(low, min(low + step, part.stop))
                self._convert_block(sums[rows], x[rows], y, out[rows])

        in_slices(convert, len(sums), sums.size // 8)
        return out

    def _convert_block(self, K: Array, x: Array, y: Array, out: Array) -> None:
        """Write to `out` the kernel values for the pairs' sums `K`. `x` and `y` are the rows' own sums."""
        if self.name == "rbf":
            _rbf_exponents(K, x, y, K.dtype.type(self.gamma), out)
            np.exp(out, out=out)
        elif self.name == "jaccard":
            _jaccard_ratios(K, x, y, out)
        elif self.name == "polynomial":
            with np.errstate(over="ignore"):
                out[:] = base = self.gamma * K + self.coef0
                for _ in range(self.degree - 1):
                    out *= base
            if not np.isfinite(out).all():
                raise InputError("The polynomial kernel overflows. Lower gamma or degree, or standardise the columns.")
        else:
            raise NotImplementedError(f"The {self.name} kernel has no formula.")


class KernelMethod(Estimator):
    """An estimator that sees its examples only through a kernel. If that is a function, they may be any objects."""

    accepts_sparse = keeps_float32 = True

    kernel: KernelName
    gamma: float | None
    degree: int
    coef0: float

    def _fit_input(self, X: Matrix, min_rows: int = 1) -> Matrix:
        """Check the training examples, and settle `gamma_` from them."""
        for of_columns in ("n_features_in_", "feature_names_in_", "range_in_"):  # Objects have none.
            vars(self).pop(of_columns, None)
        has_objects = callable(self.kernel) and not is_matrix(X)
        X = as_objects(X, min_rows) if has_objects else super()._fit_input(X, min_rows)
        if self.gamma is not None:
            self.gamma_ = self.gamma
        else:
            self.gamma_ = default_gamma(X) if self.kernel in ("rbf", "polynomial") else 1.0
        return X

    def _input(self, X: Matrix) -> Matrix:
        self._check_fitted()
        return super()._input(X) if hasattr(self, "n_features_in_") else as_objects(X)

    def _kernel(self) -> Kernel:
        return Kernel(self.kernel, self.gamma_, self.degree, self.coef0)


@compiled.kernel
def _rbf_exponents(K: Array, x: Array, y: Array, gamma: float, out: Array) -> None:
    """Set `out` to -gamma ‖x - y‖², from the products `K` and the rows' squared lengths `x` and `y`."""
    row = np.empty(len(y), K.dtype)  # `out` may be K, and going through a buffer lets both loops use vectors.
    for i in range(len(x)):
        for j in range(len(y)):
            row[j] = gamma * ((K[i, j] - x[i]) + (K[i, j] - y[j]))
        for j in range(len(y)):
            out[i, j] = row[j] if row[j] < 0 else 0


@compiled.kernel
def _jaccard_ratios(K: Array, x: Array, y: Array, out: Array) -> None:
    """Set `out` to Σ min / Σ max, from the sums of minima `K` and the rows' sums `x` and `y`."""
    row = np.empty(len(y), K.dtype)
    for i in range(len(x)):
        for j in range(len(y)):
            row[j] = K[i, j] / (x[i] + y[j] - K[i, j]) if x[i] + y[j] > 0 else 1
        for j in range(len(y)):
            out[i, j] = row[j]
