"""Principal components in a kernel's feature space: exact where that fits in memory, and else by Nyström's method."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix, check_count, check_square, dense
from ngramlab.estimators.contract import Transformer
from ngramlab.estimators.decomposition.pca import note_dropped, principal_axes
from ngramlab.estimators.kernel.kernels import Kernel, KernelMethod, KernelName, unit_rows
from ngramlab.estimators.numerics.eigen import all_eigenvectors, leading_eigenvectors, positive_signs, significant
from ngramlab.estimators.numerics.products import column_means
from ngramlab.estimators.numerics.scatter import centred_product
from ngramlab.runtime.progress import log, task

#: The most rows whose whole Gram matrix is held: 576 MB in single precision.
EXACT_ROWS = 12_000
LANDMARKS = 2000


@dataclass(eq=False)
class KernelPCA(KernelMethod, Transformer):
    """Coordinates along the leading eigenvectors of the centred Gram matrix. See `kernels` for the kernels.

    `method_` says how they were found:
    - "features": the linear and cosine kernels are exact at any size, by PCA of the rows, with no Gram matrix.
    - "gram": other kernels are exact up to 12,000 rows.
    - "nystrom": beyond that, or with fewer `landmarks` than rows, each row is first projected on the span of that
      many random rows (2,000 by default). `approximation_error_` is the share of all variance outside the span.

    Components whose eigenvalue is not positive are dropped. Each one's largest training coordinate is positive.
    Also learns `embedding_` (the training coordinates), `eigenvalues_` and `explained_variance_ratio_`.
    """

    n_components: int = 2
    kernel: KernelName = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    landmarks: int | None = None
    seed: int = 0

    def fit(self, X: Matrix, y: object = None) -> Self:
        X = self._fit_input(X, min_rows=2)
        n, kernel = X.shape[0], self._kernel()
        count = min(check_count("n_components", self.n_components), n - 1)
        if self.landmarks is not None:
            landmarks = check_count("landmarks", self.landmarks, 2)
        else:
            landmarks = n if n <= EXACT_ROWS else max(LANDMARKS, 2 * count)
        self.approximation_error_ = 0.0
        if self.kernel in ("linear", "cosine"):
            self.method_, total = "features", self._fit_features(X, count)
        elif landmarks >= n or self.takes_gram:
            self.method_, total = "gram", self._fit_gram(X, kernel, count)
        else:
            self.method_, total = "nystrom", self._fit_nystrom(X, kernel, count, landmarks)
        note_dropped(len(self.eigenvalues_), self.n_components)
        signs = positive_signs(self.embedding_)
        self.embedding_ *= signs
        self.projection_ *= signs
        self.explained_variance_ratio_ = self.eigenvalues_ / max(total, self.eigenvalues_.sum())
        return self

    def fit_transform(self, X: Matrix, y: object = None) -> Array:
        return self.fit(X).embedding_.copy()

    def transform(self, X: Matrix) -> Array:
        """Return each row's coordinates: its features or kernel values, less `mean_`, times `projection_`."""
        X = self._input(X)
        if self.method_ == "features":
            return centred_product(self._features(X), self.mean_, self.projection_)
        return self._project(X)

    def _names_out(self, names: list[str]) -> list[str]:
        return self._numbered(len(self.eigenvalues_))

    def _features(self, X: Matrix) -> Matrix:
        return unit_rows(X) if self.kernel == "cosine" else X

    def _project(self, X: Matrix) -> Array:
        """Return the coordinates of rows from their kernel values against `rows_`, a block at a time."""
        blocks = [dense(X)] if self.takes_gram else self._kernel().blocks(X, self.rows_)
        return np.concatenate([centred_product(K, self.mean_, self.projection_) for K in blocks])

    def _fit_features(self, X: Matrix, count: int) -> float:
        """Fit by plain PCA of the features, and return the total sum of squares in the feature space."""
        X = self._features(X)
        self.mean_ = column_means(X)
        self.eigenvalues_, self.projection_, total = principal_axes(X, self.mean_, min(count, X.shape[1]))
        self.embedding_: Array = centred_product(X, self.mean_, self.projection_)
        return total

    def _fit_gram(self, X: Matrix, kernel: Kernel, count: int) -> float:
        """Fit by the eigenvectors of the centred Gram matrix, and return the total sum of squares.

        The centred matrix is K[i, j] - m[i] - m[j] + mean(m), where m holds the row means.
        """
        K = kernel(check_square(X) if self.takes_gram else X, X)
        scale, self.mean_ = float(np.abs(K.diagonal()).max()), column_means(K)
        half = (self.mean_ - self.mean_.mean() / 2).astype(K.dtype)
        K -= half
        K -= half[:, None]
        values, vectors = leading_eigenvectors(lambda V: K @ V, len(K), count, K.dtype)
        values, vectors = _positive(values, vectors, K.dtype, max(scale * np.sqrt(len(K)), abs(self.mean_.sum())))
        # Columns that sum to zero cancel the terms of a new row's centring that are the same for all training rows.
        vectors = vectors - vectors.mean(axis=0, dtype=float)
        self.rows_ = np.empty((0, X.shape[1])) if self.takes_gram else X.copy()
        self.eigenvalues_, self.projection_ = values, vectors / np.sqrt(values)
        self.embedding_ = (vectors * np.sqrt(values)).astype(K.dtype)
        return float(K.trace(dtype=float))

    def _fit_nystrom(self, X: Matrix, kernel: Kernel, count: int, landmarks: int) -> float:
        """Fit by Nyström's method, and return the total sum of squares.

        With C the kernel values against the landmarks and W their Gram matrix, this is PCA on the rows of C W^-½.
        """
        n, random = X.shape[0], np.random.default_rng(check_count("seed", self.seed, 0))
        log.info(
            "Approximating the kernel of %s rows by Nyström's method, on %s landmarks.", f"{n:,}", f"{landmarks:,}"
        )
        self.rows_ = X[np.sort(random.choice(n, landmarks, replace=False))]
        W = kernel(self.rows_, self.rows_)
        # Summing squares about a guess at the mean avoids cancellation.
        guess, sums, scatter = W.mean(axis=0), np.zeros(landmarks), np.zeros((landmarks, landmarks))
        with task("Computing the kernel", n) as advance:
            for C in kernel.blocks(X, self.rows_):
                C -= guess
                sums += C.sum(axis=0, dtype=float)
                scatter += C.T @ C
                advance(len(C))
        scatter -= np.outer(sums, sums / n)
        self.mean_ = guess + sums / n
        values, vectors = all_eigenvectors(W, landmarks)
        values, vectors = _positive(values, vectors, W.dtype, 10 * values[0])
        root = vectors / np.sqrt(values)
        scatter = root.T @ scatter @ root
        centre = n * float(np.sum((self.mean_ @ root) ** 2))
        values, vectors = leading_eigenvectors(lambda V: scatter @ V, len(scatter), min(count, len(scatter)), float)
        self.eigenvalues_, vectors = _positive(values, vectors, W.dtype, centre * float(np.finfo(W.dtype).eps) ** 0.5)
        self.projection_ = root @ vectors
        self.embedding_ = self._project(X)
        total = max(float(kernel.diagonal(X).sum(dtype=float)) - centre, float(scatter.trace()))
        self.approximation_error_ = 1 - float(scatter.trace()) / total
        return total


def _positive(values: Array, vectors: Array, dtype: np.dtype, scale: float) -> tuple[Array, Array]:
    """Keep the eigenvalues that exceed the rounding error of numbers as large as `scale`, and their vectors.

    Raise if none does.
    """
    kept = significant(values, dtype, scale)
    if kept == 0:
        raise InputError("All rows are the same to this kernel. Give rows that differ, or change the kernel or gamma.")
    return values[:kept], vectors[:, :kept]
