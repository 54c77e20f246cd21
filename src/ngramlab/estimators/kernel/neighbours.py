"""Nearest neighbours, found exactly, and the classifier and regressor that let them vote."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError
from ngramlab.estimators.checks import (
    Array,
    Matrix,
    check_choice,
    check_count,
    check_vector,
    encode_labels,
    is_sparse,
)
from ngramlab.estimators.contract import Classifier, Estimator, Regressor
from ngramlab.estimators.kernel.kernels import Kernel, unit_rows
from ngramlab.estimators.numerics.products import squared_lengths
from ngramlab.runtime.compiled import fast_math_kernel, kernel
from ngramlab.runtime.threads import thread_count

#: With no more dense columns than this, and enough queries, a k-d tree is quicker than trying every row.
TREE_COLUMNS = 8
#: Queries are compared with this many training rows at a time.
TILE = 2048


@dataclass(eq=False)
class NearestNeighbours(Estimator):
    """Finds the nearest training rows, by "euclidean" distance or by "cosine" distance, which is 1 - the cosine."""

    accepts_sparse = keeps_float32 = True

    n_neighbours: int = 5
    metric: str = "euclidean"

    def fit(self, X: Matrix, y: ArrayLike | None = None) -> Self:
        check_choice("metric", self.metric, ("euclidean", "cosine"))
        X = self._fit_input(X)
        if X.shape[0] < check_count("n_neighbours", self.n_neighbours):
            raise InputError(f"{X.shape[0]} rows cannot give {self.n_neighbours} neighbours. Lower n_neighbours.")
        self.rows_ = (unit_rows(X) if self.metric == "cosine" else X).copy()
        return self

    def neighbours(self, X: Matrix) -> tuple[Array, Array]:
        """Return the distances and the row numbers of each row's neighbours, nearest first, and in a tie earliest."""
        X, Y, k = self._input(X), self.rows_, self.n_neighbours
        if self.metric == "cosine":
            costs, found = _lowest_costs(unit_rows(X), Y, np.zeros(Y.shape[0]), k)
            return np.clip(1 + costs, 0, 2), found
        if is_sparse(X) or is_sparse(Y):
            costs, found = _lowest_costs(X, Y, squared_lengths(Y) / 2, k)
            return np.sqrt(np.maximum(squared_lengths(X)[:, None] + 2 * costs, 0)), found
        if X.shape[1] > TREE_COLUMNS or len(X) < 100 or k == len(Y):
            return _by_products(X, Y, k)
        from scipy.spatial import KDTree

        distances, found = KDTree(Y, balanced_tree=False).query(X, k + 1, workers=thread_count())
        # The tree breaks ties its own way, so rows that have one are done again.
        tied = np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1))
        distances, found = distances[:, :k], found[:, :k]
        if len(tied):
            distances[tied], found[tied] = _by_products(X[tied], Y, k)
        return distances, found


@dataclass(eq=False)
class _Voters(NearestNeighbours):
    weights: str = "uniform"

    def _votes(self, X: Matrix) -> tuple[Array, Array]:
        """Return each neighbour's share of the vote, and its row number."""
        distances, found = self.neighbours(X)
        votes = np.ones_like(distances)
        if self.weights == "distance":
            np.divide(distances[:, :1], distances, out=votes, where=distances > 0)
        return votes / votes.sum(axis=1, keepdims=True), found

    def _fit_rows(self, X: Matrix) -> int:
        """Keep the training rows, and return how many there are."""
        check_choice("weights", self.weights, ("uniform", "distance"))
        return NearestNeighbours.fit(self, X).rows_.shape[0]


class NeighboursClassifier(_Voters, Classifier):
    """The neighbours vote for their classes, equally or, with `weights="distance"`, by 1 / distance."""

    def fit(self, X: Matrix, y: ArrayLike | None = None) -> Self:
        self.classes_, self.codes_ = encode_labels(y, self._fit_rows(X))
        return self

    def predict_proba(self, X: Matrix) -> Array:
        """Return each class's share of the vote."""
        votes, found = self._votes(X)
        k = len(self.classes_)
        cells = np.arange(len(found))[:, None] * k + self.codes_[found]
        return np.bincount(cells.ravel(), votes.ravel(), len(found) * k).reshape(-1, k)


class NeighboursRegressor(_Voters, Regressor):
    """Predicts the mean of the neighbours' values, plain or, with `weights="distance"`, weighted by 1 / distance."""

    def fit(self, X: Matrix, y: ArrayLike | None = None) -> Self:
        self.targets_ = check_vector(y, self._fit_rows(X)).copy()
        return self

    def predict(self, X: Matrix) -> Array:
        votes, found = self._votes(X)
        return (votes * self.targets_[found]).sum(axis=1)


def _by_products(X: Array, Y: Array, k: int) -> tuple[Array, Array]:
    """Return the distances and row numbers of each x's k nearest rows of Y, for dense matrices.

    Products lose digits far from the origin, so the rows are centred first and the k found are measured directly.
    """
    sample = np.sort(Y[:: max(1, len(Y) // 100)], axis=0)
    origin = sample[len(sample) // 2]  # A median, so that whole numbers stay whole.
    moved = Y - origin
    found = _lowest_costs(X - origin, moved, squared_lengths(moved) / 2, k)[1]
    distances = _distances(X, Y, found)
    order = np.lexsort((found, distances))
    return np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1)


def _lowest_costs(X: Matrix, Y: Matrix, offsets: Array, k: int) -> tuple[Array, Array]:
    """Return, for each x, the k lowest values of offsets[j] - x·y_j and their j, working through tiles of pairs."""
    costs, found = np.full((X.shape[0], k), np.inf), np.zeros((X.shape[0], k), np.int64)
    linear = Kernel("linear", gamma=1, degree=1, coef0=0)
    height = 2 * TILE if is_sparse(X) else TILE // 2
    for first in range(0, Y.shape[0], TILE):
        tile = Y[first : first + TILE]
        for low in range(0, X.shape[0], height):
            rows = slice(low, low + height)
            products = linear(X[rows], tile)
            _merge(products, offsets[first : first + TILE].astype(products.dtype), first, costs[rows], found[rows])
    return costs, found


@kernel
def _merge(products: Array, offsets: Array, first: int, costs: Array, found: Array) -> None:
    """Update each query's lowest `costs`, and the rows `found`, with a tile of training rows that starts at `first`.

    Both stay sorted by cost. Most runs of 64 candidates hold none that is cheap enough, which is quick to see.
    """
    k, m = costs.shape[1], len(offsets)
    for i in range(len(products)):
        for low in range(0, m, 64):
            start, end = np.uint64(low), np.uint64(min(low + 64, m))  # Unsigned indices let the loop use vectors.
            highest_kept, cheaper = costs[i, k - 1], 0
            for j in range(start, end):
                cheaper += offsets[j] - products[i, j] < highest_kept
            if cheaper == 0:
                continue
            for j in range(start, end):
                cost, place = offsets[j] - products[i, j], k - 1
                if cost < costs[i, place]:
                    while place > 0 and costs[i, place - 1] > cost:
                        costs[i, place], found[i, place] = costs[i, place - 1], found[i, place - 1]
                        place -= 1
                    costs[i, place], found[i, place] = cost, first + np.int64(j)


@fast_math_kernel
def _distances(X: Array, Y: Array, found: Array) -> Array:
    """Return the Euclidean distance from each X[i] to each of the rows Y[found[i]]."""
    out = np.empty(found.shape)
    for i in range(len(X)):
        for place, row in enumerate(found[i]):
            total = 0.0
            for j in range(X.shape[1]):
                total += (np.float64(X[i, j]) - Y[row, j]) ** 2
            out[i, place] = np.sqrt(total)
    return out
