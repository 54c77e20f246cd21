"""K-means: greedy k-means++ starts, then Lloyd's iteration.

Hamerly's bounds skip the rows that cannot have changed cluster, and only those that did change update the sums.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix, check_count, check_matrix, check_number, dense, is_sparse
from ngramlab.estimators.contract import Transformer
from ngramlab.estimators.numerics.lanes import aligned_zeros
from ngramlab.estimators.numerics.products import (
    THREAD_WORK,
    column_of,
    csr_arrays,
    product,
    squared_lengths,
    total_variance,
)
from ngramlab.runtime.compiled import fast_math_kernel, kernel
from ngramlab.runtime.threads import thread_count, thread_map

CHUNK = 4096


class _Run(NamedTuple):
    inertia: float
    centres: Array
    labels: Array
    steps: int
    converged: bool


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
    init: Any = None
    max_iter: int = 300
    tol: float = 1e-4
    seed: int = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        k, limit = check_count("n_clusters", self.n_clusters), check_count("max_iter", self.max_iter)
        X = self._fit_input(X, min_rows=k)
        # Distances come from |x|² + |c|² - 2 x·c, which loses its digits far from the origin.
        origin = np.zeros(X.shape[1], X.dtype) if is_sparse(X) else X[:: max(1, len(X) // 1000)].mean(axis=0)
        X = X if is_sparse(X) else X - origin
        lengths, still = squared_lengths(X), check_number("tol", self.tol) * total_variance(X) / X.shape[1]
        if self.init is None:
            randoms = np.random.default_rng(check_count("seed", self.seed, 0)).spawn(check_count("n_init", self.n_init))
            # Whole runs share the threads better than the steps of one do.
            by_run = len(randoms) >= thread_count() and X.size * k > THREAD_WORK

            def run(random: np.random.Generator) -> _Run:
                return _lloyd(
                    X, lengths, _spread_out(X, lengths, k, random), still, limit, map if by_run else thread_map
                )

            best = min((thread_map if by_run else map)(run, randoms), key=lambda run: run.inertia)
        else:
            given = check_matrix(self.init)
            if given.shape != (k, X.shape[1]):
                raise InputError(f"init has shape {given.shape}. Give {k} centres of {X.shape[1]} columns.")
            best = _lloyd(X, lengths, given - origin, still, limit, thread_map)
        order = np.argsort(-np.bincount(best.labels, minlength=k), kind="stable")
        self.centres_, self.labels_ = best.centres.T[order] + origin, np.argsort(order)[best.labels]
        self.inertia_ = best.inertia
        self._note_convergence(best.converged, best.steps)
        return self

    def transform(self, X: Any) -> Array:
        """Return the distance from each row to each centre."""
        X, centres = self._input(X), self.centres_
        if not is_sparse(X):
            X, centres = X - centres[0].astype(X.dtype), centres - centres[0].astype(X.dtype)
        return np.sqrt(_squared_distances(X, squared_lengths(X), centres))

    def predict(self, X: Any) -> Array:
        """Return the number of each row's nearest centre."""
        return self.transform(X).argmin(axis=1)

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus the sum of squared distances to the nearest centres."""
        return -float(np.sum(self.transform(X).min(axis=1) ** 2))


def _squared_distances(X: Matrix, lengths: Array, centres: Array) -> Array:
    squares = -2.0 * product(X, centres.T) + squared_lengths(centres)
    squares += lengths[:, None]
    return np.maximum(squares, 0, out=squares)


def _spread_out(X: Matrix, lengths: Array, k: int, random: np.random.Generator) -> Array:
    """Pick each next centre as the best of a few rows, drawn in proportion to their squared distance from the rest."""
    chosen, nearest = [], np.full(len(lengths), np.inf)
    candidates = random.integers(len(lengths), size=1)
    every = np.arange(len(lengths))  # Naming the rows keeps the product from BLAS, whose threads would rival ours.
    for _ in range(k):
        products = np.ascontiguousarray(product(X, dense(X[candidates]).T, every))
        chosen.append(candidates[_best_candidate(products, lengths, candidates, nearest)])
        totals = np.cumsum(nearest)
        if len(chosen) < k and totals[-1] == 0:
            raise InputError(f"There are only {len(chosen)} different rows, too few for {k} clusters. Ask for fewer.")
        candidates = np.searchsorted(totals, random.random(2 + int(np.log(k))) * totals[-1], side="right")
        candidates = np.minimum(candidates, len(totals) - 1)
    return dense(X[np.array(chosen)])


def _lloyd(X: Matrix, lengths: Array, start: Array, still: float, limit: int, mapping: Any) -> _Run:
    """Centres are columns here. `upper` bounds a row's distance to its centre, and `lower` that to any other.

    `mapping` is `map` or `thread_map`, for the chunks of rows.
    """
    (n, d), k, arrays = X.shape, len(start), csr_arrays(X)
    centres, sums, sizes = aligned_zeros((d, k), X.dtype), np.zeros((d, k)), np.zeros(k, np.int64)
    centres[:] = start.T
    squares, labels, nearest = squared_lengths(np.ascontiguousarray(start)), np.full(n, -1), np.zeros(n, np.int64)
    upper, lower = np.empty(n), np.empty(n)

    def assign(rows: Array) -> None:
        def chunk(rows: Array) -> None:
            _two_nearest(np.ascontiguousarray(product(X, centres, rows)), rows, lengths, squares, nearest, upper, lower)

        deque(mapping(chunk, np.array_split(rows, 1 + len(rows) // CHUNK)), 0)

    rows, converged = np.arange(n), False
    for step in range(1, limit + 1):  # noqa: B007
        assign(rows)
        _move_rows(*arrays, rows, nearest, labels, sums, sizes)
        if sizes.min() == 0:  # An empty cluster takes the row furthest from its centre, among those that can be spared.
            assign(np.arange(n))
            for empty in np.flatnonzero(sizes == 0):
                furthest = np.array([np.where(sizes[labels] > 1, upper, -1).argmax()])
                nearest[furthest], upper[furthest], lower[furthest] = empty, 0, 0
                _move_rows(*arrays, furthest, nearest, labels, sums, sizes)
        moves = _move_centres(sums, sizes, centres, squares)
        if converged := moves.sum() <= still:
            break
        rows = _in_doubt(np.sqrt(moves), labels, upper, lower)
    assign(np.arange(n))
    return _Run(float(np.sum(upper**2)), centres, nearest, step, converged)


@kernel
def _best_candidate(products: Array, lengths: Array, candidates: Array, nearest: Array) -> int:
    """Return the candidate that leaves the least inertia, and lower `nearest` by it. Rounding counts as no distance."""
    left, own, noise = np.zeros(len(candidates)), lengths[candidates], 4 * np.finfo(products.dtype).eps
    for i in range(len(lengths)):
        for c in range(len(candidates)):
            left[c] += min(nearest[i], lengths[i] + own[c] - 2 * products[i, c])
    best = left.argmin()
    for i in range(len(lengths)):
        square = lengths[i] + own[best] - 2 * products[i, best]
        nearest[i] = min(nearest[i], square if square > noise * (lengths[i] + own[best]) else 0.0)
    return int(best)


@kernel
def _two_nearest(
    products: Array, rows: Array, lengths: Array, squares: Array, nearest: Array, upper: Array, lower: Array
) -> None:
    for r, i in enumerate(rows):
        best, first, second = 0, np.inf, np.inf
        for c in range(len(squares)):
            cost = squares[c] - 2 * products[r, c]
            higher = cost if cost > first else first
            second = higher if higher < second else second
            best = c if cost < first else best
            first = cost if cost < first else first
        nearest[i], upper[i], lower[i] = best, np.sqrt(max(lengths[i] + first, 0)), np.sqrt(max(lengths[i] + second, 0))


@kernel
def _move_rows(
    starts: Array, indices: Any, values: Array, rows: Array, nearest: Array, labels: Array, sums: Array, sizes: Array
) -> None:
    for i in rows:
        if nearest[i] != labels[i]:
            for cluster, sign in ((labels[i], -1), (nearest[i], 1)):
                if cluster >= 0:
                    sizes[cluster] += sign
                    for p in range(starts[i], starts[i + 1]):
                        sums[column_of(indices, p, starts[i]), cluster] += sign * values[p]
            labels[i] = nearest[i]


@fast_math_kernel
def _move_centres(sums: Array, sizes: Array, centres: Array, squares: Array) -> Array:
    """Put each centre at its rows' mean, note its squared length, and return how far it moved, squared."""
    moves, shares = np.zeros(len(sizes)), 1 / sizes
    squares[:] = 0
    for j in range(len(sums)):
        for c in range(len(sizes)):
            before = centres[j, c]
            centres[j, c] = sums[j, c] * shares[c]
            moves[c] += np.float64(centres[j, c] - before) ** 2
            squares[c] += np.float64(centres[j, c]) ** 2
    return moves


@kernel
def _in_doubt(moves: Array, labels: Array, upper: Array, lower: Array) -> Array:
    """Loosen the bounds by the centres' moves, and return the rows whose nearest centre may have changed."""
    rows, count, furthest = np.empty(len(labels), np.int64), 0, moves.max()
    for i in range(len(labels)):
        upper[i] += moves[labels[i]]
        lower[i] -= furthest
        rows[count] = i
        count += upper[i] >= lower[i]
    return rows[:count]
