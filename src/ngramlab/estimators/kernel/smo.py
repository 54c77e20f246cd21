"""The dual problem of the kernel SVM, by sequential minimal optimisation (SMO) on working sets.

Each round takes the rows that most violate the optimality conditions, computes their kernel rows in one matrix
product, and solves the problem on them alone (Joachims, 1999), a pair at a time (Fan, Chen and Lin, 2005).
"""

import math
from typing import NamedTuple

import numpy as np

from ngramlab.estimators.checks import Array, Matrix
from ngramlab.estimators.kernel.kernels import BLOCK_CELLS, Kernel
from ngramlab.runtime.compiled import fast_math_kernel, kernel

#: The number of rows that one round optimises, at most.
WORKING_SET = 256


class Solution(NamedTuple):
    coefficients: Array
    intercept: float
    steps_per_row: int
    converged: bool


class KernelCache:
    """Rows of the Gram matrix, computed when first asked for. The least recently used are evicted."""

    def __init__(self, kernel: Kernel, X: Matrix, megabytes: float):
        n = X.shape[0]
        self.is_complete = kernel.name == "precomputed"
        # Single precision doubles the room, but an unbounded kernel may have large values that differ little.
        is_single = kernel.name in ("rbf", "cosine", "jaccard") or X.dtype == np.float32
        dtype = np.dtype(np.float32 if is_single else np.float64)
        capacity = min(n, max(WORKING_SET, int(megabytes * 1e6) // (n * dtype.itemsize)))
        self.X, self.gram = X, kernel.against(X, dtype)
        self.rows = X if self.is_complete else np.empty((capacity, n), dtype)
        self.slot_of = np.full(n, -1)  # Where in `rows` each example's row is, or -1.
        self.owner = np.full(capacity, -1)  # The example whose row is in each slot.
        self.last_used, self.clock = np.zeros(capacity, int), 0

    def fill(self) -> bool:
        """Compute every row if there is room, and return whether there was."""
        n = self.X.shape[0]
        if len(self.rows) == n and not self.is_complete:
            step = max(WORKING_SET, BLOCK_CELLS // 4 // n)
            for low in range(0, n, step):
                self.rows[low : low + step] = self.gram(self.X[low : low + step])
        self.is_complete = len(self.rows) == n
        return self.is_complete

    def slots(self, wanted: Array) -> Array:
        """Return where in `rows` these rows of the Gram matrix are, after computing any that are missing."""
        if self.is_complete:
            return wanted
        self.clock += 1
        slots = self.slot_of[wanted]
        self.last_used[slots[slots >= 0]] = self.clock
        missing = wanted[slots < 0]
        if len(missing):
            free = np.argsort(self.last_used, kind="stable")[: len(missing)]
            evicted = self.owner[free]
            self.slot_of[evicted[evicted >= 0]] = -1
            self.owner[free], self.slot_of[missing], self.last_used[free] = missing, free, self.clock
            self.rows[free] = self.gram(self.X[missing])
        return self.slot_of[wanted]


def solve_dual(cache: KernelCache, bounds: Array, tol: float, max_iter: int) -> Solution:
    """Maximise y·c - c'Kc / 2, where Σc = 0 and each c_i lies between 0 and bounds_i = y_i C_i.

    With the gradient g = y - Kc, the optimum is where no c_i that can rise has a higher g than one that can fall.
    It stops within `tol` of that condition, or after `max_iter` steps for each row.
    """
    low, high = np.minimum(bounds, 0), np.maximum(bounds, 0)
    c, g, chosen = np.zeros(len(bounds)), np.sign(bounds), np.empty(0, int)
    steps = 0
    while True:
        rising, falling = np.where(c < high, g, -np.inf), np.where(c > low, g, np.inf)
        gap = rising.max() - falling.min()
        if (gap <= tol and steps) or steps >= max_iter * len(c):
            break
        # Keeping the last round's rows that are at neither bound stops the rounds from undoing each other.
        kept = chosen[(low[chosen] < c[chosen]) & (c[chosen] < high[chosen])][: WORKING_SET // 2]
        if len(c) <= WORKING_SET:
            chosen, goal = np.arange(len(c)), tol
        else:
            chosen, goal = _violators(rising, falling, kept), max(tol / 2, gap / 10)
        steps += _optimise(cache.rows, cache.slots(chosen), chosen, c, g, low, high, goal)
    free = (low < c) & (c < high)
    intercept = g[free].mean() if free.any() else (rising.max() + falling.min()) / 2
    return Solution(c, float(intercept), math.ceil(steps / len(c)), gap <= tol)


def _violators(rising: Array, falling: Array, kept: Array) -> Array:
    """Return a working set: the rows most in need of rising and of falling, and then those that are `kept`."""
    half, fresh = (WORKING_SET - len(kept)) // 2, []
    for need in (-rising, falling):
        need[kept] = np.inf
        worst = np.argpartition(need, half)[:half]
        fresh.append(worst[need[worst] < np.inf])
    return np.concatenate([np.union1d(*fresh), kept])


@kernel
def _optimise(rows: Array, slots: Array, chosen: Array, c: Array, g: Array, low: Array, high: Array, tol: float) -> int:
    """Solve for the `chosen` coefficients with the others fixed, and return the number of steps.

    `c` and all of `g` are updated in place. `rows[slots[s]]` is the Gram matrix's row for the example `chosen[s]`.
    """
    q = len(chosen)
    new, slope, floor, ceiling = c[chosen], g[chosen], low[chosen], high[chosen]
    K, is_fetched = np.empty((q, q)), np.zeros(q, np.bool_)  # The working set's Gram matrix, filled as it is needed.
    diagonal, merit = np.empty(q), np.empty(q)
    for s in range(q):
        diagonal[s] = rows[slots[s], chosen[s]]
    for done in range(100 * q):
        # The coefficient i to raise is the one with the steepest slope.
        for s in range(q):
            merit[s] = slope[s] if new[s] < ceiling[s] else -np.inf
        i = int(merit.argmax())
        steepest = merit[i]
        _fetch(K, is_fetched, i, rows, slots, chosen)
        # The coefficient j to lower is the one whose exchange with i gains most: slope difference² / curvature.
        violations = 0
        for s in range(q):
            difference = steepest - slope[s] if new[s] > floor[s] else 0.0
            curvature = diagonal[i] + diagonal[s] - 2 * K[i, s]
            violations += difference > tol
            merit[s] = difference * difference / (curvature if curvature > 1e-12 else 1e-12) if difference > 0 else 0.0
        j = int(merit.argmax())
        if merit[j] == 0 or (violations == 0 and done > 0):
            break
        _fetch(K, is_fetched, j, rows, slots, chosen)
        room_up, room_down = ceiling[i] - new[i], new[j] - floor[j]
        step = min(merit[j] / (steepest - slope[j]), room_up, room_down)
        new[i] = ceiling[i] if step == room_up else new[i] + step
        new[j] = floor[j] if step == room_down else new[j] - step
        for s in range(q):
            slope[s] -= step * (K[i, s] - K[j, s])
    changes = new - c[chosen]
    _subtract_rows(g, changes[changes != 0], rows, slots[changes != 0])
    c[chosen] = new
    return done + 1


@kernel
def _fetch(K: Array, is_fetched: Array, i: int, rows: Array, slots: Array, chosen: Array) -> None:
    """Copy row i of the working set's Gram matrix K from the cache's `rows`, unless it is there already."""
    if not is_fetched[i]:
        is_fetched[i] = True
        for s in range(len(chosen)):
            K[i, s] = rows[slots[i], chosen[s]]


@fast_math_kernel
def _subtract_rows(g: Array, changes: Array, rows: Array, slots: Array) -> None:
    """Subtract Σ_s changes[s] rows[slots[s]] from g. Four rows go at a time, so that their reads overlap."""
    fours = len(slots) // 4 * 4
    for s in range(0, fours, 4):
        a, b, c, d = rows[slots[s]], rows[slots[s + 1]], rows[slots[s + 2]], rows[slots[s + 3]]
        p, q, r, u = changes[s], changes[s + 1], changes[s + 2], changes[s + 3]
        for t in range(len(g)):
            g[t] -= p * a[t] + q * b[t] + r * c[t] + u * d[t]
    for s in range(fours, len(slots)):
        a, p = rows[slots[s]], changes[s]
        for t in range(len(g)):
            g[t] -= p * a[t]
