"""One run of k-means: greedy k-means++ starts, then Lloyd's iteration.

Hamerly's bounds skip the rows that cannot have changed cluster, and only those that did change update the sums.
"""

from typing import NamedTuple

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix, dense, is_sparse
from ngramlab.estimators.numerics.products import column_of, csr_arrays, product, squared_lengths
from ngramlab.runtime.compiled import fast_math_kernel, kernel
from ngramlab.runtime.threads import thread_map

_CHUNK_ROWS = 4096


class Points(NamedTuple):
    X: Matrix
    squared_lengths: Array
    weights: Array


class Run(NamedTuple):
    inertia: float
    centres: Array
    labels: Array
    steps: int
    converged: bool


class _Clusters(NamedTuple):
    """Each row's cluster (-1 before it has one), and each cluster's totals. `sums` has a column a cluster."""

    labels: Array
    sums: Array
    weights: Array
    sizes: Array


class _Bounds(NamedTuple):
    """Each row's nearest centre, an upper bound on its distance, and a lower bound on that of any other centre."""

    nearest: Array
    upper: Array
    lower: Array


def spread_out_centres(points: Points, k: int, random: np.random.Generator) -> Array:
    """Return `k` starting centres, by greedy k-means++.

    Each is the best of a few rows, drawn in proportion to their squared distance from the nearest centre so far.
    """
    n = len(points.weights)
    chosen, nearest_squares = [], np.full(n, np.inf)
    candidates = random.integers(n, size=1)
    for _ in range(k):
        products = np.ascontiguousarray(product(points.X, dense(points.X[candidates]).T))
        best = _take_best_candidate(products, points.squared_lengths, points.weights, candidates, nearest_squares)
        chosen.append(candidates[best])
        totals = np.cumsum(nearest_squares * points.weights)
        if len(chosen) < k and totals[-1] == 0:
            raise InputError(f"There are only {len(chosen)} different rows, too few for {k} clusters. Ask for fewer.")
        draws = random.random(2 + int(np.log(k))) * totals[-1]
        candidates = np.minimum(np.searchsorted(totals, draws, side="right"), n - 1)
    return dense(points.X[np.array(chosen)])


def lloyd(points: Points, start: Array, least_movement: float, max_iter: int, threaded: bool) -> Run:
    """Give each row to its nearest centre and move each centre to its rows' mean, until they hardly move.

    Stop once the centres' squared moves in one step add up to at most `least_movement`, or after `max_iter` steps.
    """
    (n, d), k = points.X.shape, len(start)
    centres = np.array(start.T, points.X.dtype, order="C")  # A column a centre.
    centre_squares = squared_lengths(np.ascontiguousarray(start))
    clusters = _Clusters(np.full(n, -1), np.zeros((d, k)), np.zeros(k), np.zeros(k, np.int64))
    bounds = _Bounds(np.zeros(n, np.int64), np.empty(n), np.empty(n))
    starts, indices, values = csr_arrays(points.X)

    def measure_chunk(rows: Array) -> None:
        products = np.ascontiguousarray(product(_take(points.X, rows), centres))
        _set_exact_bounds(products, rows, points.squared_lengths, centre_squares, *bounds)

    def measure(rows: Array) -> None:
        """Find these rows' nearest centres, and make their bounds exact."""
        chunks = np.array_split(rows, 1 + len(rows) // _CHUNK_ROWS)
        list((thread_map if threaded else map)(measure_chunk, chunks))

    def move_to_nearest(rows: Array) -> None:
        _move_rows(starts, indices, values, points.weights, rows, bounds.nearest, *clusters)

    all_rows = stale_rows = np.arange(n)
    steps, converged = 0, False
    while steps < max_iter and not converged:
        measure(stale_rows)
        move_to_nearest(stale_rows)
        if clusters.sizes.min() == 0:
            measure(all_rows)
            # An empty cluster takes the row furthest from its centre, among those that can be spared.
            for empty in np.flatnonzero(clusters.sizes == 0):
                furthest = np.where(clusters.sizes[clusters.labels] > 1, bounds.upper, -1).argmax()
                bounds.nearest[furthest] = empty
                bounds.upper[furthest] = bounds.lower[furthest] = 0
                move_to_nearest(np.array([furthest]))
        squared_moves = _move_centres(clusters.sums, clusters.weights, centres, centre_squares)
        stale_rows = _loosen_bounds(np.sqrt(squared_moves), clusters.labels, bounds.upper, bounds.lower)
        converged = squared_moves.sum() <= least_movement
        steps += 1
    measure(all_rows)
    return Run(float(np.sum(points.weights * bounds.upper**2)), centres.T, bounds.nearest, steps, converged)


def _take(X: Matrix, rows: Array) -> Matrix:
    return X[rows] if is_sparse(X) else X.take(rows, axis=0)  # `take` copies short rows faster than indexing does.


@kernel
def _take_best_candidate(products: Array, squares: Array, weights: Array, candidates: Array, nearest: Array) -> int:
    """Return the candidate that leaves the least inertia, and lower the squared distances in `nearest` by it."""
    inertias, own_squares = np.zeros(len(candidates)), squares[candidates]
    for i in range(len(squares)):
        for c in range(len(candidates)):
            inertias[c] += weights[i] * min(nearest[i], squares[i] + own_squares[c] - 2 * products[i, c])
    best = inertias.argmin()
    rounding = 4 * np.finfo(products.dtype).eps
    for i in range(len(squares)):
        both = squares[i] + own_squares[best]
        square = both - 2 * products[i, best]
        nearest[i] = min(nearest[i], square if square > rounding * both else 0.0)
    return int(best)


@kernel
def _set_exact_bounds(
    products: Array, rows: Array, squares: Array, centre_squares: Array, nearest: Array, upper: Array, lower: Array
) -> None:
    """Find the two nearest centres of these rows. Conditional expressions compile to code without branches."""
    for r, i in enumerate(rows):
        best, first, second = 0, np.inf, np.inf
        for c in range(len(centre_squares)):
            cost = centre_squares[c] - 2 * products[r, c]
            higher = cost if cost > first else first
            second = higher if higher < second else second
            best = c if cost < first else best
            first = cost if cost < first else first
        nearest[i] = best
        upper[i] = np.sqrt(max(squares[i] + first, 0))
        lower[i] = np.sqrt(max(squares[i] + second, 0))


@kernel
def _move_rows(
    starts: Array,
    indices: Array | None,
    values: Array,
    row_weights: Array,
    rows: Array,
    nearest: Array,
    labels: Array,
    sums: Array,
    weights: Array,
    sizes: Array,
) -> None:
    """Take each of these rows out of its cluster's totals and add it to those of its nearest, if that is another."""
    for i in rows:
        if nearest[i] == labels[i]:
            continue
        for cluster, sign in ((labels[i], -1), (nearest[i], 1)):
            if cluster >= 0:
                weight = sign * row_weights[i]
                sizes[cluster] += sign
                weights[cluster] += weight
                for p in range(starts[i], starts[i + 1]):
                    sums[column_of(indices, p, starts[i]), cluster] += weight * values[p]
        labels[i] = nearest[i]


@fast_math_kernel
def _move_centres(sums: Array, weights: Array, centres: Array, centre_squares: Array) -> Array:
    """Put each centre at its rows' mean, note its squared length, and return how far it moved, squared."""
    squared_moves, inverse_weights = np.zeros(len(weights)), 1 / weights
    centre_squares[:] = 0
    for j in range(len(sums)):
        for c in range(len(weights)):
            before = centres[j, c]
            centres[j, c] = sums[j, c] * inverse_weights[c]
            squared_moves[c] += np.float64(centres[j, c] - before) ** 2
            centre_squares[c] += np.float64(centres[j, c]) ** 2
    return squared_moves


@kernel
def _loosen_bounds(moves: Array, labels: Array, upper: Array, lower: Array) -> Array:
    """Loosen the bounds by the centres' moves, and return the rows whose nearest centre may have changed."""
    rows, count = np.empty(len(labels), np.int64), 0
    longest_move = moves.max()
    for i in range(len(labels)):
        upper[i] += moves[labels[i]]
        lower[i] -= longest_move
        rows[count] = i  # Kept only if the count rises, which needs no branch.
        count += upper[i] >= lower[i]
    return rows[:count]
