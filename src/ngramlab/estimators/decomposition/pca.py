"""Principal component analysis. Sparse data is centred inside the products, and so stays sparse."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix, check_count, check_matrix, check_number, is_sparse
from ngramlab.estimators.contract import Transformer
from ngramlab.estimators.numerics.eigen import all_eigenvectors, leading_eigenvectors, positive_signs, significant
from ngramlab.estimators.numerics.products import column_means, less_means, product, total_variance, transposed_product
from ngramlab.estimators.numerics.scatter import centred_product, scatter
from ngramlab.runtime.progress import log


@dataclass(eq=False)
class PCA(Transformer):
    """Coordinates along the orthogonal directions of greatest variance, which are the rows of `components_`.

    `n_components` is a count, a share of the variance to reach (between 0 and 1), or None for all. Directions without
    variance are dropped, so there may be fewer. Each direction's largest loading is positive. `whiten` scales every
    coordinate to variance 1. Also learns `mean_`, `explained_variance_` and `explained_variance_ratio_`.
    """

    accepts_sparse = keeps_float32 = True

    n_components: int | float | None = None
    whiten: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._fit_input(X, min_rows=2)
        n, most, wanted = X.shape[0], min(X.shape[0] - 1, X.shape[1]), self.n_components
        share = check_number("n_components", wanted, 0, 1, above=True) if isinstance(wanted, float) else None
        count = most if wanted is None or share else check_count("n_components", wanted)
        mean = column_means(X)
        values, directions, total = principal_axes(X, mean, min(count, most))
        if share:
            values = values[: np.searchsorted(np.cumsum(values), share * total * (1 - 1e-12)) + 1]
        elif wanted is not None:
            note_dropped(len(values), count)
        directions = directions[:, : len(values)]
        self.mean_, self.components_ = mean, (directions * positive_signs(directions)).T
        self.explained_variance_, self.explained_variance_ratio_ = values / (n - 1), values / total
        return self

    def transform(self, X: Any) -> Array:
        """Return each row's coordinates."""
        Z = centred_product(self._input(X), self.mean_, self.components_.T)
        return Z / np.sqrt(self.explained_variance_).astype(Z.dtype) if self.whiten else Z

    def inverse_transform(self, Z: Any) -> Array:
        """Return the points that have these coordinates."""
        self._check_fitted()
        Z = check_matrix(Z)
        if Z.shape[1] != len(self.components_):
            raise InputError(f"Z has {Z.shape[1]} columns. Give one for each of {len(self.components_)} components.")
        return (Z * np.sqrt(self.explained_variance_) if self.whiten else Z) @ self.components_ + self.mean_


def principal_axes(X: Matrix, mean: Array, count: int) -> tuple[Array, Array, float]:
    """Return up to `count` sums of squares, their directions as columns, and the total sum of squares about `mean`.

    With A the centred data, these are the eigenvalues of A'A. It has those of AA' too, and the smaller is used.
    """
    (n, d), small = X.shape, min(X.shape)
    is_whole = not is_sparse(X) and small <= 500 + 10 * count
    if is_whole and d <= n:
        S = scatter(X, mean)
        # Equal rows still differ from their rounded mean.
        total = _some_variance(0.0 if S.trace() < 1e-12 * n * (mean @ mean) and (X[0] == X).all() else S.trace())
        values, vectors = all_eigenvectors(S, count)
        kept = max(1, significant(values, X.dtype, total if X.dtype == float else 0))
        return values[:kept], vectors[:, :kept].astype(X.dtype), total
    total = _some_variance(n * total_variance(X, mean))
    # Centring inside the products needs no copy, but costs the digits by which the mean outweighs the spread.
    offset = n * float(np.sum(mean**2))
    if not is_sparse(X) and offset > 4 * total / (1 if X.dtype == float else small):
        X, mean, offset = X - mean.astype(X.dtype), mean - mean.astype(X.dtype), 0.0

    def forward(W: Array) -> Array:
        return less_means(product(X, W))

    def backward(V: Array) -> Array:
        return transposed_product(X, less_means(V))

    if is_whole:
        values, vectors = all_eigenvectors(less_means(less_means(X @ X.T).T), count)
    else:
        times = (lambda V: forward(backward(V))) if d > n else lambda W: backward(forward(W))
        values, vectors = leading_eigenvectors(times, small, count, X.dtype)
    kept = max(1, significant(values, X.dtype, offset))
    values, vectors = values[:kept], vectors[:, :kept].astype(X.dtype)
    return values, vectors if d <= n else backward(vectors / np.sqrt(values).astype(X.dtype)), total


def note_dropped(found: int, wanted: int) -> None:
    """Warn if the data spans fewer dimensions than were asked for."""
    if found < wanted:
        log.warning("Only %d of the %d components asked for have any variance. The rest are dropped.", found, wanted)


def _some_variance(total: float) -> float:
    if total == 0:
        raise InputError("All rows are the same, so they have no principal components. Give rows that differ.")
    return float(total)
