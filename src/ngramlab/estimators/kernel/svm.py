"""The kernel support vector machine, by sequential minimal optimisation on working sets.

Each round takes the rows that most violate the optimality conditions, computes their kernel rows in one matrix
product, and solves the problem on them alone (Joachims, 1999), a pair at a time (Fan, Chen and Lin, 2005).
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ngramlab.estimators.checks import Array, Matrix, check_count, check_number, check_square, dense, encode_labels
from ngramlab.estimators.contract import Classifier
from ngramlab.estimators.kernel.kernels import BLOCK_CELLS, Kernel, KernelName, kernel_of
from ngramlab.estimators.linear.classifiers import class_weights
from ngramlab.runtime.compiled import fast_math_kernel, kernel
from ngramlab.runtime.progress import task
from ngramlab.runtime.threads import thread_map

WORKING_SET = 256


@dataclass(eq=False)
class KernelSVM(Classifier):
    """For each class against the rest, minimises |w|² / 2 + C Σ_i max(0, 1 - y_i (w·φ(x_i) + b)).

    The score is Σ_s `dual_coef_`[s] k(x, `support_vectors_`[s]) + `intercept_`, and `support_` numbers those rows.
    It stops when the optimality conditions hold within `tol`, or after `max_iter` steps a row. The classes share a
    cache of kernel rows, which takes at most `cache_mb` megabytes, or one working set if that is more.
    See `kernels` for the kernels.
    """

    accepts_sparse = keeps_float32 = True

    C: float = 1.0
    kernel: KernelName = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    class_weight: str | None = None
    tol: float = 1e-3
    max_iter: int = 10_000
    cache_mb: float = 600

    def fit(self, X: Any, y: Any) -> Self:
        C, tol = check_number("C", self.C, above=True), check_number("tol", self.tol, above=True)
        X = self._fit_input(X)
        X = check_square(X) if self.takes_gram else X
        classes, codes = encode_labels(y, X.shape[0])
        balance = class_weights(self.class_weight, classes, np.bincount(codes))[codes]
        cache = KernelCache(kernel_of(self, X), X, check_number("cache_mb", self.cache_mb, above=True))
        positives, solutions = range(1 if len(classes) == 2 else 0, len(classes)), []
        limit = check_count("max_iter", self.max_iter)

        def solve(c: int) -> tuple[Array, float, int, bool]:
            return _solve(cache, C * np.where(codes == c, balance, -balance if len(classes) == 2 else -1), tol, limit)

        # Several classes need most rows between them, and a cache that holds all can serve them in threads.
        shared = len(positives) > 1 and cache.fill() and len(codes) > 4 * WORKING_SET
        with task("Training", len(positives)) as advance:
            for solution in (thread_map if shared else map)(solve, positives):
                solutions.append(solution)
                advance(1)
        coefficients, self.intercept_, steps, converged = map(np.array, zip(*solutions, strict=True))
        self.classes_, self.support_ = classes, np.flatnonzero(coefficients.any(axis=0))
        self.dual_coef_ = coefficients[:, self.support_]
        self.support_vectors_ = np.empty((0, X.shape[1])) if self.takes_gram else X[self.support_]
        self._note_convergence(converged.all(), steps.max(), "Lower C, standardise the columns, or raise max_iter.")
        return self

    def decision_function(self, X: Any) -> Array:
        """Return a score for each row and class. For two classes it is one score, positive for the second."""
        X = self._input(X)
        blocks = [dense(X[:, self.support_])] if self.takes_gram else kernel_of(self).blocks(X, self.support_vectors_)
        scores = np.concatenate([K @ self.dual_coef_.T.astype(K.dtype) for K in blocks]) + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores


class KernelCache:
    """Rows of the Gram matrix, computed when first asked for. Those longest unused make room."""

    def __init__(self, kernel: Kernel, X: Matrix, megabytes: float):
        n, self.whole = X.shape[0], kernel.name == "precomputed"
        # Single precision doubles the room, but an unbounded kernel may have large values that differ little.
        dtype = np.dtype(np.float32 if kernel.name in ("rbf", "cosine", "jaccard") else X.dtype)
        capacity = min(n, max(WORKING_SET, int(megabytes * 1e6) // (n * dtype.itemsize)))
        self.gram, self.X, self.clock = kernel.against(X, dtype), X, 0
        self.rows = X if self.whole else np.empty((capacity, n), dtype)
        self.slot_of, self.owner, self.last_used = np.full(n, -1), np.full(capacity, -1), np.zeros(capacity, int)

    def fill(self) -> bool:
        """Compute every row if there is room, and return whether there was."""
        n = self.X.shape[0]
        if len(self.rows) == n and not self.whole:
            step = max(WORKING_SET, BLOCK_CELLS // 4 // n)
            for low in range(0, n, step):
                self.rows[low : low + step] = self.gram(self.X[low : low + step])
        self.whole = len(self.rows) == n
        return self.whole

    def slots(self, wanted: Array) -> Array:
        """Return where in `rows` these rows of the Gram matrix now are."""
        if self.whole:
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


def _solve(cache: KernelCache, bounds: Array, tol: float, limit: int) -> tuple[Array, float, int, bool]:
    """Maximise y·c - c'Kc / 2, where Σc = 0 and each c_i lies between 0 and bounds_i = y_i C_i.

    With the gradient g = y - Kc, the optimum has every g of a c that can rise below every g of a c that can fall.
    """
    low, high = np.minimum(bounds, 0), np.maximum(bounds, 0)
    c, g, chosen = np.zeros(len(bounds)), np.sign(bounds), np.empty(0, int)
    steps = 0
    while True:
        rising, falling = np.where(c < high, g, -np.inf), np.where(c > low, g, np.inf)
        gap = rising.max() - falling.min()
        if (gap <= tol and steps) or steps >= limit * len(c):
            break
        # Keeping the last round's undecided rows stops the rounds from undoing each other.
        kept = chosen[(low[chosen] < c[chosen]) & (c[chosen] < high[chosen])][: WORKING_SET // 2]
        whole = len(c) <= WORKING_SET
        chosen = np.arange(len(c)) if whole else _violators(rising, falling, kept)
        goal = tol if whole else max(tol / 2, gap / 10)
        steps += _optimise(cache.rows, cache.slots(chosen), chosen, c, g, low, high, goal)
    free = (low < c) & (c < high)
    intercept = g[free].mean() if free.any() else (rising.max() + falling.min()) / 2
    return c, float(intercept), -(-steps // len(c)), gap <= tol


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
    """Solve for the `chosen` coefficients, with the others fixed, bring all of `g` up to date, and count the steps."""
    q = len(chosen)
    new, slope, floor, ceiling = c[chosen], g[chosen], low[chosen], high[chosen]
    K, filled, diagonal, merit = np.empty((q, q)), np.zeros(q, np.bool_), np.empty(q), np.empty(q)
    for s in range(q):
        diagonal[s] = rows[slots[s], chosen[s]]
    for done in range(100 * q):
        for s in range(q):
            merit[s] = slope[s] if new[s] < ceiling[s] else -np.inf
        i = _first_largest(merit)
        top, violated = merit[i], 0
        _fetch(K, filled, i, rows, slots, chosen)
        for s in range(q):
            fall, bend = top - slope[s] if new[s] > floor[s] else 0.0, diagonal[i] + diagonal[s] - 2 * K[i, s]
            violated += fall > tol
            merit[s] = fall * fall / (bend if bend > 1e-12 else 1e-12) if fall > 0 else 0.0
        j = _first_largest(merit)
        gain = merit[j]
        if gain == 0 or (violated == 0 and done > 0):
            break
        _fetch(K, filled, j, rows, slots, chosen)
        up, down = ceiling[i] - new[i], new[j] - floor[j]
        step = min(gain / (top - slope[j]), up, down)
        new[i] = ceiling[i] if step == up else new[i] + step
        new[j] = floor[j] if step == down else new[j] - step
        for s in range(q):
            slope[s] -= step * (K[i, s] - K[j, s])
    changes = new - c[chosen]
    _subtract_rows(g, changes[changes != 0], rows, slots[changes != 0])
    c[chosen] = new
    return done + 1


@kernel
def _first_largest(values: Array) -> int:
    """Return the argmax. Comparing the floats' bits as integers lets the search use vector instructions."""
    bits, top, first = values.view(np.int64), np.iinfo(np.int64).min, len(values)
    for s in range(len(bits)):
        top = max(top, bits[s] ^ (bits[s] >> 63 & 0x7FFF_FFFF_FFFF_FFFF))
    top ^= top >> 63 & 0x7FFF_FFFF_FFFF_FFFF
    for s in range(len(bits)):
        first = min(first, s if bits[s] == top else len(bits))
    return first


@kernel
def _fetch(K: Array, filled: Array, i: int, rows: Array, slots: Array, chosen: Array) -> None:
    if not filled[i]:
        filled[i] = True
        for s in range(len(chosen)):
            K[i, s] = rows[slots[i], chosen[s]]


@fast_math_kernel
def _subtract_rows(g: Array, changes: Array, rows: Array, slots: Array) -> None:
    """Take Σ_s changes[s] rows[slots[s]] from g. Four rows at a time keep memory busy."""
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
