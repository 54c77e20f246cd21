"""Principal component analysis. Sparse data is centred inside the products, and so stays sparse."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix, check_count, check_matrix, check_number, dense, is_sparse
from ngramlab.estimators.contract import Transformer
from ngramlab.estimators.inference.gaps import complete
from ngramlab.estimators.numerics.eigen import all_eigenvectors, leading_eigenvectors, positive_signs, significant
from ngramlab.estimators.numerics.products import column_means, less_means, product, total_variance, transposed_product
from ngramlab.estimators.numerics.scatter import centred_product, scatter
from ngramlab.runtime.progress import log

#: Sparse rows are made dense this many at a time.
_DENSE_ROWS = 256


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

    def fit(self, X: Matrix, y: object = None) -> Self:
        X = self._fit_input(X, min_rows=2)
        n, wanted = X.shape[0], self.n_components
        most = min(n - 1, X.shape[1])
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

    def transform(self, X: Matrix) -> Array:
        """Return each row's coordinates."""
        Z = centred_product(self._input(X), self.mean_, self.components_.T)
        return Z / np.sqrt(self.explained_variance_).astype(Z.dtype) if self.whiten else Z

    def inverse_transform(self, Z: Matrix) -> Array:
        """Return the points that have these coordinates."""
        self._check_fitted()
        Z = check_matrix(Z)
        if Z.shape[1] != len(self.components_):
            raise InputError(f"Z has {Z.shape[1]} columns. Give one for each of {len(self.components_)} components.")
        return (Z * np.sqrt(self.explained_variance_) if self.whiten else Z) @ self.components_ + self.mean_

    def denoise(self, X: Matrix) -> Array:
        """Return each row's nearest point in the span of the components, which drops the noise in all others."""
        return self.inverse_transform(self.transform(X))

    def anomaly_score(self, X: Matrix) -> Array:
        """Return each row's squared distance from the span of the components."""
        X = self._input(X)
        blocks = (X[low : low + _DENSE_ROWS] for low in range(0, X.shape[0], _DENSE_ROWS))
        return np.concatenate([((dense(block) - self.denoise(block)) ** 2).sum(axis=1) for block in blocks])

    def impute(self, X: Matrix) -> Array:
        """Return the rows with each NaN replaced by its expected value, given the rest of its row.

        The model is probabilistic PCA: a normal with the components' variances, and the rest of the variance spread
        evenly over all other directions.
        """
        self._check_fitted()
        X = check_matrix(X, missing=True)
        k, d = self.components_.shape
        if X.shape[1] != d:
            raise InputError(f"X has {X.shape[1]} columns, but PCA was fitted on {d}. Give the same columns.")
        total = self.explained_variance_[0] / self.explained_variance_ratio_[0]
        left_over = (total - self.explained_variance_.sum()) / max(d - k, 1)
        noise = max(left_over, 1e-10 * total)  # Data that lies wholly in the span would have no density.
        W = self.components_.astype(float)
        covariance = W.T * np.maximum(self.explained_variance_ - noise, 0) @ W + noise * np.eye(d)
        return complete(X, self.mean_, covariance).rows

    def _names_out(self, names: list[str]) -> list[str]:
        return self._numbered(len(self.components_))


def principal_axes(X: Matrix, mean: Array, count: int) -> tuple[Array, Array, float]:
    """Return up to `count` sums of squares, their directions as columns, and the total sum of squares about `mean`.

    With A the centred data, the sums are the eigenvalues of A'A, and also of AA'. The smaller matrix is used.
    """
    n, d = X.shape
    is_small = not is_sparse(X) and min(n, d) <= 500 + 10 * count  # Then forming the product beats iterating.
    if is_small and d <= n:
        return _axes_from_scatter(X, mean, count)
    total = _some_variance(n * total_variance(X, mean))
    # Centring inside the products needs no copy, but loses precision if the mean is large beside the spread.
    mean_squares = n * float(np.sum(mean**2))
    if not is_sparse(X) and mean_squares > 4 * total / (1 if X.dtype == float else min(n, d)):
        X, mean_squares = X - mean.astype(X.dtype), 0.0

    def A_times(W: Array) -> Array:
        return less_means(product(X, W))

    def A_transposed_times(V: Array) -> Array:
        return transposed_product(X, less_means(V))

    if is_small:
        values, vectors = all_eigenvectors(less_means(less_means(X @ X.T).T), count)
    elif d > n:
        values, vectors = leading_eigenvectors(lambda V: A_times(A_transposed_times(V)), n, count, X.dtype)
    else:
        values, vectors = leading_eigenvectors(lambda W: A_transposed_times(A_times(W)), d, count, X.dtype)
    kept = max(1, significant(values, X.dtype, mean_squares))
    values, vectors = values[:kept], vectors[:, :kept].astype(X.dtype)
    if d > n:  # An eigenvector u of AA' gives the direction A'u / √λ.
        vectors = A_transposed_times(vectors / np.sqrt(values).astype(X.dtype))
    return values, vectors, total


def _axes_from_scatter(X: Array, mean: Array, count: int) -> tuple[Array, Array, float]:
    """Do the work of `principal_axes` by forming the scatter matrix A'A, which suits dense data with few columns."""
    S = scatter(X, mean)
    # Equal rows still differ from their rounded mean.
    are_all_equal = S.trace() < 1e-12 * len(X) * (mean @ mean) and (X[0] == X).all()
    total = _some_variance(0.0 if are_all_equal else S.trace())
    values, vectors = all_eigenvectors(S, count)
    kept = max(1, significant(values, X.dtype, total if X.dtype == float else 0))
    return values[:kept], vectors[:, :kept].astype(X.dtype), total


def note_dropped(found: int, wanted: int) -> None:
    """Warn if the data spans fewer dimensions than were asked for."""
    if found < wanted:
        log.warning("Only %d of the %d components asked for have any variance. The rest are dropped.", found, wanted)


def _some_variance(total: float) -> float:
    """Return the total sum of squares. Refuse a total of zero."""
    if total == 0:
        raise InputError("All rows are the same, so they have no principal components. Give rows that differ.")
    return float(total)
