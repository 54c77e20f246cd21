"""Dual coordinate descent for linear classifiers (Hsieh et al., 2008), on a block of two-class problems at once.

Each problem has a lane, with its own signs y, costs c and squared feature scales s. It minimises

    (|w|² + (b - prior)² / freedom) / 2 + Σ_i c_i loss(m_i),    with the margins m_i = y_i (w·(√s x_i) + b),

where the loss is the squared hinge max(0, 1 - m)², or the logistic ln(1 + e^-m). The dual has one variable a_i ≥ 0 a
row, and keeps v = s Σ a_i y_i x_i. That v is w with the scales folded in, so no scaled copy of the data is made. One
pass over a row serves every lane.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ngramlab.estimators.checks import Array, Matrix
from ngramlab.estimators.numerics.lanes import Width, aligned_zeros, load, plus, store, times, zeros
from ngramlab.estimators.numerics.newton import Solution
from ngramlab.estimators.numerics.products import AHEAD, column_of, csr_arrays, row_times
from ngramlab.runtime.compiled import inline_kernel, kernel, prefetch

#: Going past each minimum, as in successive over-relaxation, saves about a quarter of the sweeps.
OVERSHOOT = 1.3
#: Sweeps 1, 3, 9 and so on visit every row.
_INTERVAL_GROWTH = 3


@dataclass(frozen=True)
class Descent:
    """The solver's settings. Given a Gram matrix in place of X, the weights that result are a_i y_i."""

    logistic: bool = False
    is_gram: bool = False
    #: How far the intercept may stray from its prior, compared with a weight. At 0 it stays there.
    intercept_freedom: float = 1.0
    intercept_prior: float = 0.0
    max_iter: int = 1000
    seed: int = 0

    def solve(self, X: Matrix, signed_costs: Array, scales: Array | None, tol: float, used: Array) -> Solution:
        """Sweep the `used` rows in random order until every margin is within `tol` of its optimality condition.

        `signed_costs` holds y_i c_i, a column a lane, with 0 for a row that the lane leaves out. Most sweeps visit
        only the rows with a_i > 0 in some lane. All are visited at growing intervals, and before it has converged.
        `scales` holds the squared scales s, with a row a feature and a column a lane.
        """
        rows, lanes = signed_costs.shape
        arrays, width = csr_arrays(X), (0,) * lanes
        state = _State(
            signed_costs=signed_costs,
            diagonal=np.empty((rows, lanes), X.dtype),
            a=np.zeros((rows, lanes)),
            V=aligned_zeros((X.shape[1], lanes), X.dtype),
            b=np.full(lanes, float(self.intercept_prior)),
        )
        if self.is_gram:
            state.diagonal[:] = np.maximum(X.diagonal(), 0)[:, None]
        else:
            _scaled_lengths(*arrays, scales, used, state.diagonal, width)
        random = np.random.default_rng(self.seed)
        rules = _Rules(self.logistic, self.is_gram, float(self.intercept_freedom), negligible=tol / 2)
        active, next_full_sweep = used, 1
        for epoch in range(1, self.max_iter + 1):
            if epoch == next_full_sweep:
                active, next_full_sweep = used, _INTERVAL_GROWTH * epoch
            order = random.permutation(active)
            worst, kept = _sweep(*arrays, scales, state, order, rules, width)
            if worst <= tol and len(active) == len(used):
                return Solution(state.V, state.b, epoch, True)
            active = used if worst <= tol else order[:kept]
        return Solution(state.V, state.b, self.max_iter, False)


class _State(NamedTuple):
    """Each array has a column a lane. `diagonal` holds the rows' squared lengths, after scaling."""

    signed_costs: Array
    diagonal: Array
    a: Array
    V: Array
    b: Array


class _Rules(NamedTuple):
    logistic: bool
    is_gram: bool
    intercept_freedom: float
    #: A violation this small is not worth a step.
    negligible: float


@kernel
def _sweep(
    starts: Array, indices: Any, values: Array, scales: Any, state: _State, order: Array, rules: _Rules, width: Width
) -> tuple[float, int]:
    """Minimise along each row's variables in turn. Move the rows worth another visit to the front of `order`.

    Return the worst violation that was met, and the number of those rows.
    """
    signed_costs, diagonal, a, V, b = state
    lanes = len(width)
    scores, steps = np.zeros(lanes, V.dtype), np.zeros(lanes, V.dtype)
    worst, kept = 0.0, 0
    for i in order:
        first, end = starts[i], starts[i + 1]
        store(scores, 0, row_times(indices, values, first, end, V, 0, width))
        row_violation, is_active = 0.0, rules.logistic
        for lane in range(lanes):
            steps[lane] = 0
            if signed_costs[i, lane] == 0:
                continue
            y, cost = np.sign(signed_costs[i, lane]), abs(signed_costs[i, lane])
            margin, length = y * (scores[lane] + b[lane]), diagonal[i, lane] + rules.intercept_freedom
            if rules.logistic:
                change, violation = _logistic_step(margin, a[i, lane], cost, length)
            else:
                change, violation = _hinge_step(margin, a[i, lane], cost, length)
                is_active |= a[i, lane] > 0 or violation > 0
            if a[i, lane] > 0 or violation > rules.negligible:  # This keeps the solution sparse.
                steps[lane] = y * change
            row_violation = max(row_violation, violation)
        worst = max(worst, row_violation)
        if is_active:
            order[kept] = i
            kept += 1
        if row_violation <= rules.negligible:
            continue
        for lane in range(lanes):
            moved = a[i, lane] + steps[lane] * np.sign(signed_costs[i, lane])
            a[i, lane] = moved if moved > 1e-6 * a[i, lane] else 0.0  # A rounded step to zero must end at zero.
            b[lane] += rules.intercept_freedom * steps[lane]
        step = load(steps, 0, width)
        if rules.is_gram:
            store(V, i * lanes, plus(step, load(V, i * lanes, width)))
        else:
            _add_row(indices, values, first, end, scales, step, V, width)
    return worst, kept


@inline_kernel
def _hinge_step(margin: float, a: float, cost: float, length: float) -> tuple[float, float]:
    """Return the change of a, and the size of the dual's projected gradient, m - 1 + a / 2c."""
    ridge = 0.5 / cost
    gradient = margin - 1 + a * ridge
    if a == 0 and gradient >= 0:
        return 0.0, 0.0
    return max(-a, -OVERSHOOT * gradient / (length + ridge)), abs(gradient)


@inline_kernel
def _logistic_step(margin: float, a: float, cost: float, length: float) -> tuple[float, float]:
    """Return the change of a towards its optimum, c / (1 + e^m), and how far that moves the margin.

    It is Newton's step with the largest curvature p (1 - p) on the way, so it never overshoots.
    """
    held, wanted = a / cost, 1 / (1 + math.exp(min(margin, 50.0)))

    # p (1 - p) is largest at the p between `held` and `wanted` that is nearest to 0.5.
    steepest = min(max(0.5, min(held, wanted)), max(held, wanted))
    change = cost * (wanted - held) / (1 + length * cost * steepest * (1 - steepest))
    return change, abs(change) * length


@inline_kernel
def _add_row(indices: Any, values: Array, first: int, end: int, scales: Any, step: Any, V: Array, width: Width) -> None:
    """Add the entries from `first` to `end` to V, times each lane's step and squared scales."""
    lanes = len(width)
    if scales is not None:
        for p in range(first, min(first + AHEAD, end)):
            prefetch(scales, column_of(indices, p, first) * lanes)
    for p in range(first, end):
        at, change = column_of(indices, p, first) * lanes, times(values[np.uint64(p)], step)
        if scales is not None:
            prefetch(scales, column_of(indices, min(p + AHEAD, end - 1), first) * lanes)
            change = times(change, load(scales, at, width))
        store(V, at, plus(change, load(V, at, width)))


@kernel
def _scaled_lengths(
    starts: Array, indices: Any, values: Array, scales: Any, rows: Array, out: Array, width: Width
) -> None:
    """Set out[i] to Σ_j s_j x_ij² in each lane, for these rows."""
    lanes = len(width)
    for i in rows:
        first, end, total = starts[i], starts[i + 1], zeros(out, width)
        for p in range(first, end):
            x = values[np.uint64(p)]
            if scales is None:
                total = plus(x * x, total)
            else:
                prefetch(scales, column_of(indices, min(p + AHEAD, starts[-1] - 1), first) * lanes)
                total = plus(times(x * x, load(scales, column_of(indices, p, first) * lanes, width)), total)
        store(out, i * lanes, total)
