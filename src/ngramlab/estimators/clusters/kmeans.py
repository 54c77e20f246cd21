"""K-means. `lloyd` holds the algorithm."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix, check_count, check_matrix, check_number, check_weights, is_sparse
from ngramlab.estimators.clusters.lloyd import Points, Run, lloyd, spread_out_centres
from ngramlab.estimators.contract import Transformer
from ngramlab.estimators.numerics.products import THREAD_WORK, product, squared_lengths, total_variance
from ngramlab.runtime.threads import thread_count, thread_map


@dataclass(eq=False)
class KMeans(Transformer):
    """Minimises `inertia_`, the sum of squared distances from each row to the nearest of `centres_`.

    It keeps the best of `n_init` runs, or makes one from the centres in `init`. A run stops when the centres' squared
    movement is under `tol` times a column's mean variance. Clusters in `labels_` are numbered from the largest.
    """

    role = "clusterer"
    accepts_sparse = keeps_float32 = True

    n_clusters: int = 8
    n_init: int = 4
    init: ArrayLike | None = None
    max_iter: int = 300
    tol: float = 1e-4
    seed: int = 0

    def fit(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows. A row with a `sample_weight` of 2 counts as two rows."""
        k = check_count("n_clusters", self.n_clusters)
        X = self._fit_input(X, min_rows=k)
        weights = check_weights(sample_weight, X.shape[0])
        if not weights.all():
            self._fit_weighted(X[weights > 0], weights[weights > 0])
            self.labels_: Array = self.predict(X)
        else:
            self._fit_weighted(X, weights)
        return self

    def fit_predict(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> Array:
        """Cluster the rows, and return the number of each one's cluster."""
        return self.fit(X, sample_weight=sample_weight).labels_.copy()

    def transform(self, X: Matrix) -> Array:
        """Return the distance from each row to each centre."""
        X, centres = self._input(X), self.centres_
        if not is_sparse(X):
            origin = centres[0].astype(X.dtype)
            X, centres = X - origin, centres - origin
        squares = -2.0 * product(X, centres.T) + squared_lengths(centres)
        squares += squared_lengths(X)[:, None]
        return np.sqrt(np.maximum(squares, 0, out=squares))

    def predict(self, X: Matrix) -> Array:
        """Return the number of each row's nearest centre."""
        return self.transform(X).argmin(axis=1)

    def score(self, X: Matrix, y: object = None) -> float:
        """Return minus the sum of squared distances to the nearest centres."""
        return -float(np.sum(self.transform(X).min(axis=1) ** 2))

    def _names_out(self, names: list[str]) -> list[str]:
        return self._numbered(len(self.centres_))

    def _fit_weighted(self, X: Matrix, weights: Array) -> None:
        # Distances come from |x|² + |c|² - 2 x·c, which loses its digits far from the origin.
        origin = np.zeros(X.shape[1], X.dtype)
        if not is_sparse(X):
            origin = X[:: max(1, len(X) // 1000)].mean(axis=0)
            X = X - origin
        # On a large problem our own threads are at work, and those of BLAS would compete with them.
        with threadpool_limits(1, "blas") if self._is_large(X) else nullcontext():
            best = self._best_run(Points(X, squared_lengths(X), weights), origin)
        order = np.argsort(-np.bincount(best.labels, weights, self.n_clusters), kind="stable")
        self.centres_ = best.centres[order] + origin
        self.labels_ = np.argsort(order)[best.labels]
        self.inertia_ = best.inertia
        self._note_convergence(best.converged, best.steps)

    def _is_large(self, X: Matrix) -> bool:
        return X.size * self.n_clusters > THREAD_WORK

    def _best_run(self, points: Points, origin: Array) -> Run:
        """Return the run with the least inertia. `origin` has been subtracted from the points, but not from `init`."""
        k, columns = self.n_clusters, points.X.shape[1]
        max_iter = check_count("max_iter", self.max_iter)
        least_movement = check_number("tol", self.tol) * total_variance(points.X) / columns
        if self.init is not None:
            given = check_matrix(self.init)
            if given.shape != (k, columns):
                raise InputError(f"init has shape {given.shape}. Give {k} centres of {columns} columns.")
            return lloyd(points, given - origin, least_movement, max_iter, threaded=True)
        randoms = np.random.default_rng(check_count("seed", self.seed, 0)).spawn(check_count("n_init", self.n_init))
        # Whole runs share the threads better than the steps of one do.
        thread_per_run = len(randoms) >= thread_count() and self._is_large(points.X)

        def run(random: np.random.Generator) -> Run:
            start = spread_out_centres(points, k, random)
            return lloyd(points, start, least_movement, max_iter, threaded=not thread_per_run)

        return min((thread_map if thread_per_run else map)(run, randoms), key=lambda run: run.inertia)
