"""A truncated Newton method for the linear models with smooth losses.

It is kept in place of scipy's optimisers and conjugate gradients, since it saves over a quarter of a whole
`ngram stats classify` (see the benchmark `plumbing`). `spaces` says how the parameters are kept.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix
from ngramlab.estimators.numerics.spaces import ColumnSpace, Move, Preconditioner, space_for

_MAX_CG_STEPS = 250
_MAX_HALVINGS = 40
#: Armijo's condition: a step must gain this share of what the gradient promises.
_SUFFICIENT_GAIN = 1e-4


class Loss(NamedTuple):
    """A loss at some scores: its sum, its derivatives, its Hessian's diagonal, and its Hessian as a function."""

    value: float
    slopes: Array
    curvatures: Array
    hessian_times: Callable[[Array], Array]


class Solution(NamedTuple):
    """A column of weights and an intercept for each output."""

    weights: Array
    intercepts: Array
    steps: int
    converged: bool


def newton(
    X: Matrix, loss: Callable[[Array], Loss], outputs: int, intercept_penalty: float | None, tol: float, max_iter: int
) -> Solution:
    """Minimise loss(XW + b) + (|W|² + intercept_penalty |b|²) / 2. A penalty of None holds b at zero.

    It has converged when the preconditioned gradient falls to the share `tol` of its first length. Each step is solved
    roughly by conjugate gradients, and halved until it lowers the objective.
    """
    scores = np.zeros((X.shape[0], outputs))
    current = loss(scores)
    space = space_for(X, intercept_penalty, current.curvatures)
    parameters = np.zeros((space.size + 1, outputs), X.dtype)
    eps = float(np.finfo(X.dtype).eps)
    rounding = 30 * eps * np.sqrt(current.value)
    first_length, assumed_curvature = 0.0, np.inf
    for step in range(max_iter + 1):
        curvature = float(current.curvatures.sum()) / current.curvatures.size + 1e-12
        if not 0.5 < curvature / assumed_curvature < 2:
            precondition, assumed_curvature = space.preconditioner(curvature), curvature
        gradient = space.gradient(parameters, current.slopes)
        uphill = space.move(precondition(gradient))
        length = np.sqrt(abs(space.dot(gradient, uphill)))
        if not np.isfinite(length):
            raise InputError("The gradient overflows. Lower C, or standardise the columns.")
        first_length = first_length or length
        converged = length <= max(tol * first_length, rounding)
        if converged or step == max_iter:
            break
        # Steps are solved more exactly as the minimum nears, which keeps convergence faster than linear.
        goal = max(min(0.3, np.sqrt(length / first_length)) * length, 0.5 * tol * first_length)
        move = _conjugate_gradients(space, current, precondition, gradient, uphill, goal)
        found = _line_search(space, loss, current, parameters, scores, gradient, move)
        if found is None:  # Rounding hides any further gain.
            converged = length <= 10 * np.sqrt(eps) * max(first_length, np.sqrt(current.value))
            break
        share, scores, current = found
        parameters -= share * move.parameters
    return Solution(*space.weights(parameters), step, bool(converged))


def _conjugate_gradients(
    space: ColumnSpace, loss: Loss, precondition: Preconditioner, gradient: Array, direction: Move, goal: float
) -> Move:
    """Solve Hessian · move = gradient, until the residual's length is `goal` or for `_MAX_CG_STEPS` steps.

    `direction` is the first search direction, the preconditioned gradient.
    """
    residual, squared_length = gradient.copy(), space.dot(gradient, direction)
    total = Move(np.zeros_like(direction.parameters), np.zeros_like(direction.scores))
    # The softmax is flat along a shift of all intercepts, so they are given a little curvature.
    intercept_curvature = 10 * np.finfo(gradient.dtype).eps * loss.curvatures.sum() / gradient.shape[1]
    for _ in range(_MAX_CG_STEPS):
        hessian_product = space.gradient(direction.parameters, loss.hessian_times(direction.scores))
        hessian_product[-1] += intercept_curvature * direction.parameters[-1]
        curvature = space.dot(hessian_product, direction)
        if not curvature > 0:
            break
        total.add(squared_length / curvature, direction)
        residual -= squared_length / curvature * hessian_product
        next_direction = space.move(precondition(residual))
        previous, squared_length = squared_length, space.dot(residual, next_direction)
        if squared_length <= goal**2:
            break
        next_direction.add(squared_length / previous, direction)
        direction = next_direction
    return total


def _line_search(
    space: ColumnSpace,
    loss: Callable[[Array], Loss],
    current: Loss,
    parameters: Array,
    scores: Array,
    gradient: Array,
    move: Move,
) -> tuple[float, Array, Loss] | None:
    """Return the share t of `move` to subtract, and the scores and the loss there, or None if no share gains enough."""
    promised = space.dot(gradient, move)
    # The penalty changes by t² quadratic / 2 - t linear.
    linear = space.dot(space.penalty_gradient(parameters), move)
    quadratic = space.dot(space.penalty_gradient(move.parameters), move)
    for halvings in range(_MAX_HALVINGS):
        t = 0.5**halvings
        moved = scores - t * move.scores
        trial = loss(moved)
        if trial.value + t * t * quadratic / 2 - t * linear <= current.value - _SUFFICIENT_GAIN * t * promised:
            return t, moved, trial
    return None
