"""Dual coordinate descent for the squared-hinge SVM (Hsieh et al., 2008), on a block of problems at once.

Each problem has a lane, with its own signs y, costs c and squared feature scales s. It minimises
(|w|² + b²) / 2 + Σ_i c_i max(0, 1 - y_i (w·(√s x_i) + b))², whose dual has one variable a_i ≥ 0 a row and the gradient
G_i = y_i (v·x_i + b) - 1 + a_i / 2c_i, with v = s Σ a_i y_i x_i. That v is w with the scales folded in, so no scaled
copy of the data is made. One pass over a row serves every lane.
"""

from typing import Any

import numpy as np

from ngramlab.estimators.checks import Array, Matrix
from ngramlab.estimators.numerics.lanes import aligned_zeros, load, plus, store, times, zeros
from ngramlab.estimators.numerics.newton import Solution
from ngramlab.estimators.numerics.products import AHEAD, column_of, csr_arrays, row_times
from ngramlab.runtime.compiled import kernel, prefetch

#: Going past each minimum, as in successive over-relaxation, saves about a quarter of the sweeps.
OVERSHOOT = 1.3


def descend(
    X: Matrix,
    signed_costs: Array,
    scales: Array | None,
    *,
    is_gram: bool,
    intercept: bool,
    tol: float,
    max_iter: int,
    seed: int,
) -> Solution:
    """Sweep the rows in random order until no lane has a projected gradient above `tol`.

    `signed_costs` holds y_i c_i, a column a lane, with 0 for a row that the lane leaves out. A row that lies well
    beyond the margin in every lane is skipped until the rest have converged, and then all are checked again.
    Given a Gram matrix, the weights that result are a_i y_i.
    """
    (n, lanes), arrays = signed_costs.shape, csr_arrays(X)
    width, random = (0,) * lanes, np.random.default_rng(seed)
    V, b, a = aligned_zeros((X.shape[1], lanes), X.dtype), np.zeros(lanes), np.zeros((n, lanes))
    diagonal = np.empty((n, lanes), X.dtype)
    if is_gram:
        diagonal[:] = np.maximum(X.diagonal(), 0)[:, None]
    else:
        _scaled_lengths(*arrays, scales, diagonal, width)
    rows = used = np.flatnonzero(signed_costs.any(axis=1))
    worst = np.inf
    for epoch in range(1, max_iter + 1):
        order = random.permutation(rows)
        state = (signed_costs, diagonal, a, V, b)
        worst, kept = _sweep(*arrays, scales, state, order, is_gram, float(intercept), worst, tol / 2, width)
        if worst <= tol and len(rows) == len(used):
            return Solution(V, b, epoch, True)
        rows = used if worst <= tol else order[:kept]
    return Solution(V, b, max_iter, False)


@kernel
def _sweep(
    starts: Array,
    indices: Any,
    values: Array,
    scales: Any,
    state: tuple[Array, Array, Array, Array, Array],
    order: Array,
    is_gram: bool,
    constant: float,
    far: float,
    negligible: float,
    width: Any,
) -> tuple[float, int]:
    """Minimise along each row's variables in turn. Move the rows worth another visit to the front of `order`."""
    signed_costs, diagonal, a, V, b = state
    lanes = len(width)
    scores, steps = np.zeros(lanes, V.dtype), np.zeros(lanes, V.dtype)
    worst, kept = 0.0, 0
    for i in order:
        first, end = starts[i], starts[i + 1]
        store(scores, 0, row_times(indices, values, first, end, V, 0, width))
        violation, near = 0.0, False
        for l in range(lanes):
            steps[l] = 0
            if signed_costs[i, l] != 0:
                y, ridge = np.sign(signed_costs[i, l]), 0.5 / abs(signed_costs[i, l])
                G = y * (scores[l] + b[l]) - 1 + a[i, l] * ridge
                near |= a[i, l] > 0 or far > G
                if a[i, l] > 0 or G < 0:
                    violation = max(violation, abs(G))
                    steps[l] = y * max(-a[i, l], -OVERSHOOT * G / (diagonal[i, l] + constant + ridge))
        worst = max(worst, violation)
        if near:
            order[kept] = i
            kept += 1
        if violation <= negligible:
            continue
        for l in range(lanes):
            moved = a[i, l] + steps[l] * np.sign(signed_costs[i, l])
            a[i, l] = moved if moved > 1e-6 * a[i, l] else 0.0  # A rounded step to zero must end at zero.
            b[l] += constant * steps[l]
        step = load(steps, 0, width)
        if is_gram:
            store(V, i * lanes, plus(step, load(V, i * lanes, width)))
            continue
        if scales is not None:
            for p in range(first, min(first + AHEAD, end)):
                prefetch(scales, column_of(indices, p, first) * lanes)
        for p in range(first, end):
            at, change = column_of(indices, p, first) * lanes, times(values[np.uint64(p)], step)
            if scales is not None:
                prefetch(scales, column_of(indices, min(p + AHEAD, end - 1), first) * lanes)
                change = times(change, load(scales, at, width))
            store(V, at, plus(change, load(V, at, width)))
    return worst, kept


@kernel
def _scaled_lengths(starts: Array, indices: Any, values: Array, scales: Any, out: Array, width: Any) -> None:
    """Set out[i] to Σ_j s_j x_ij² in each lane."""
    lanes = len(width)
    for i in range(len(out)):
        first, end, total = starts[i], starts[i + 1], zeros(out, width)
        for p in range(first, end):
            x = values[np.uint64(p)]
            if scales is None:
                total = plus(x * x, total)
            else:
                prefetch(scales, column_of(indices, min(p + AHEAD, starts[-1] - 1), first) * lanes)
                total = plus(times(x * x, load(scales, column_of(indices, p, first) * lanes, width)), total)
        store(out, i * lanes, total)
