"""A truncated Newton method for the linear models with smooth losses.

Conjugate gradients are written out, not scipy's: they need an inner product of their own where the weights are kept as
a combination of the rows, and on a small problem scipy's operator and its import cost more than the fit.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix, is_sparse
from ngramlab.estimators.numerics.products import column_means, column_squares, less_means, product, transposed_product
from ngramlab.estimators.numerics.sparse_gram import shared_sums

#: Up to this many dense columns, Newton's steps are preconditioned by their whole covariance.
FEW_COLUMNS = 200
#: Up to this many rows, a wide problem may go through its Gram matrix.
GRAM_ROWS = 5000
_MAX_CG_STEPS = 250


class Loss(NamedTuple):
    """A loss at some scores: its sum, its derivatives, its Hessian's diagonal, and its Hessian as a function."""

    value: float
    slopes: Array
    bends: Array
    hessian_times: Callable[[Array], Array]


class Solution(NamedTuple):
    """A column of weights and an intercept for each output."""

    weights: Array
    intercepts: Array
    steps: int
    converged: bool


class _Move(NamedTuple):
    """A change of the parameters, with the intercepts in its last row, and what it does to the scores."""

    parameters: Array
    scores: Array


def newton(
    X: Matrix, loss: Callable[[Array], Loss], outputs: int, intercept_penalty: float | None, tol: float, max_iter: int
) -> Solution:
    """Minimise loss(XW + b) + (|W|² + intercept_penalty |b|²) / 2. A penalty of None holds b at zero.

    It has converged when the preconditioned gradient falls to the share `tol` of its first length. Each step is solved
    roughly by conjugate gradients, and halved until it lowers the objective.
    """
    scores = np.zeros((X.shape[0], outputs))
    now, first, assumed, eps = loss(scores), 0.0, np.inf, float(np.finfo(X.dtype).eps)
    space = _space(X, intercept_penalty, now.bends)
    W, rounding = np.zeros((space.size + 1, outputs), X.dtype), 30 * eps * np.sqrt(now.value)
    for step in range(max_iter + 1):
        if not 0.5 < (bend := float(now.bends.sum()) / now.bends.size + 1e-12) / assumed < 2:
            precondition, assumed = space.preconditioner(bend), bend
        gradient = space.gradient(W, now.slopes)
        uphill = space.move(precondition(gradient))
        length = np.sqrt(abs(space.dot(gradient, uphill)))
        first = first or length
        if not np.isfinite(length):
            raise InputError("The gradient overflows. Lower C, or standardise the columns.")
        if (converged := length <= max(tol * first, rounding)) or step == max_iter:
            break
        goal = max(min(0.3, np.sqrt(length / first)) * length, 0.5 * tol * first)
        move = _conjugate_gradients(space, now, precondition, gradient, uphill, goal)
        descent = -space.dot(gradient, move)
        cross, square = space.dot(space.penalised(W), move), space.dot(space.penalised(move.parameters), move)
        for t in (0.5**halvings for halvings in range(40)):
            moved = scores - (move.scores if t == 1 else t * move.scores)
            trial = loss(moved)
            if trial.value - t * cross + t * t * square / 2 <= now.value + 1e-4 * t * descent:
                break
        else:  # Rounding hides any further gain.
            converged = length <= 10 * np.sqrt(eps) * max(first, np.sqrt(now.value))
            break
        W -= t * move.parameters
        scores, now = moved, trial
    return Solution(*space.weights(W), step, bool(converged))


def _conjugate_gradients(
    space: "_Columns",
    loss: Loss,
    precondition: Callable[[Array], Array],
    gradient: Array,
    direction: _Move,
    goal: float,
) -> _Move:
    """Solve Hessian · move = gradient, from the preconditioned gradient, until the residual's length is `goal`."""
    residual, square = gradient.copy(), space.dot(gradient, direction)
    total = _Move(*map(np.zeros_like, direction))
    # The softmax is flat along a shift of all intercepts, so they are given a trace of curvature.
    trace = 10 * np.finfo(gradient.dtype).eps * loss.bends.sum() / gradient.shape[1]
    for _ in range(_MAX_CG_STEPS):
        bent = space.gradient(direction.parameters, loss.hessian_times(direction.scores))
        bent[-1] += trace * direction.parameters[-1]
        if not (curvature := space.dot(bent, direction)) > 0:
            break
        for whole, part in zip(total, direction, strict=True):
            whole += square / curvature * part
        bent *= square / curvature
        residual -= bent
        fresh, before = space.move(precondition(residual)), square
        if (square := space.dot(residual, fresh)) <= goal**2:
            break
        for new, old in zip(fresh, direction, strict=True):
            new += square / before * old
        direction = fresh
    return total


def _space(X: Matrix, intercept_penalty: float | None, bends: Array) -> "_Columns":
    """Choose the smaller set of parameters, unless some columns are so large that they must be scaled."""
    if X.shape[1] > max(X.shape[0], FEW_COLUMNS) and column_squares(X).max() * bends.mean() < 1e4:
        return _Rows(X, intercept_penalty, bends.shape[1])
    return _Columns(X, intercept_penalty)


class _Columns:
    """The parameters are the weights themselves."""

    def __init__(self, X: Matrix, intercept_penalty: float | None) -> None:
        self.size, self.has_intercept, self.penalty = X.shape[1], intercept_penalty is not None, intercept_penalty or 0
        # With a free intercept, centring changes only the rounding, and takes away the Hessian's largest eigenvalue.
        self.mean = column_means(X) if intercept_penalty == 0 else np.zeros(self.size)
        self.centres_late = intercept_penalty == 0 and is_sparse(X)
        if intercept_penalty == 0 and not is_sparse(X):
            self.mean = self.mean.astype(X.dtype)
            X = X - self.mean
        self.X = X

    @cached_property
    def moments(self) -> Array:
        """[X 1]'[X 1] for a few dense columns, and otherwise its diagonal."""
        if is_sparse(self.X) or self.size > FEW_COLUMNS:
            rows = self.X.shape[0]
            return np.append(column_squares(self.X) - self.centres_late * rows * self.mean**2, rows)
        X = self.X.astype(float, copy=False)
        moments = np.full((self.size + 1, self.size + 1), float(len(X)))
        moments[:-1, :-1] = X.T @ X
        moments[-1, :-1] = moments[:-1, -1] = len(X) * column_means(X) if self.penalty else 0
        return moments

    def move(self, P: Array) -> _Move:
        return _Move(P, self._centred(self._scores(P[:-1])) + P[-1])

    def gradient(self, P: Array, slopes: Array) -> Array:
        """Return the objective's gradient at `P`, given the loss's derivatives by the scores."""
        out = np.empty_like(P)
        np.add(self._pull(self._centred(slopes)), P[:-1], out=out[:-1])
        out[-1] = self.has_intercept * (np.einsum("ij->j", slopes) + self.penalty * P[-1])
        return out

    def penalised(self, P: Array) -> Array:
        """Return the penalty's gradient."""
        return np.vstack([P[:-1], self.penalty * P[-1]])

    def dot(self, gradient: Array, move: _Move) -> float:
        return float(np.vdot(gradient, move.parameters))

    def weights(self, P: Array) -> tuple[Array, Array]:
        return P[:-1], P[-1] - self.mean.astype(float) @ P[:-1]

    def preconditioner(self, bend: float) -> Callable[[Array], Array]:
        """Return the product with a rough inverse of the Hessian: the one it would have if every row had this bend."""
        moments = self.moments
        if moments.ndim == 1:
            # Most eigenvalues of a wide problem equal the penalty, which scaling would spoil. Only outliers are scaled.
            sizes = np.append(np.maximum(bend * moments[:-1] / 100, 1), bend * moments[-1] + self.penalty)
            scales = (1 / sizes[:, None]).astype(self.X.dtype)
            return lambda gradient: scales * gradient
        sizes = bend * moments.diagonal() + 1
        sizes[-1] += self.penalty - 1
        scale = sizes[:, None] ** -0.5
        correlations = bend * moments * scale * scale.T
        np.fill_diagonal(correlations, 1 + 1e-12)
        inverse = scale * np.linalg.inv(correlations) * scale.T
        return lambda gradient: (inverse @ gradient).astype(gradient.dtype, copy=False)

    def _centred(self, V: Array) -> Array:
        return less_means(V) if self.centres_late else V

    def _scores(self, W: Array) -> Array:
        return product(self.X, W)

    def _pull(self, slopes: Array) -> Array:
        return transposed_product(self.X, slopes)


class _Rows(_Columns):
    """The parameters are A, with the weights X'A, as they always are at the minimum. Gradients are given likewise."""

    def __init__(self, X: Matrix, intercept_penalty: float | None, outputs: int) -> None:
        super().__init__(X, intercept_penalty)
        X, self.size = self.X, self.X.shape[0]
        self.moments = np.append(np.zeros(self.size), self.size)
        # The Gram matrix costs one product with a column for every 64 rows, and is then ten times as quick an entry.
        self.gram = None
        if self.size <= min(GRAM_ROWS, 100 * max(outputs, 8)) and self.size**2 <= 10 * X.size:
            self.gram = shared_sums(X, X, False) if is_sparse(X) else X @ X.T

    def dot(self, gradient: Array, move: _Move) -> float:
        intercepts = move.parameters[-1]
        return float(np.vdot(gradient[:-1], move.scores - intercepts) + gradient[-1] @ intercepts)

    def weights(self, P: Array) -> tuple[Array, Array]:
        return super().weights(np.vstack([transposed_product(self.X, self._centred(P[:-1])), P[-1]]))

    def _scores(self, A: Array) -> Array:
        return product(self.X, transposed_product(self.X, A)) if self.gram is None else self.gram @ A

    def _pull(self, slopes: Array) -> Array:
        return slopes
