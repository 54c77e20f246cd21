"""Minibatch stochastic gradient descent, for any objective that is a mean over rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Array, Matrix, check_count, check_number, is_sparse
from ngramlab.estimators.contract import Estimator
from ngramlab.runtime.progress import log

Gradient = Callable[[Array, Array], Array]
#: From a minibatch's scores and row numbers to the sum of its losses, and their derivatives by the scores.
BatchLoss = Callable[[Array, Array], tuple[float, Array]]


class LinearSolution(NamedTuple):
    W: Array
    b: Array
    #: The objective over the number of rows, as each minibatch in turn showed it. The last is on all rows.
    losses: Array


@dataclass(eq=False)
class SGD(Estimator):
    """Steps of v = momentum v + (1 - momentum) gradient, w = w - rate v, over shuffled minibatches.

    In a run the rate falls in a straight line from `learning_rate` to zero, which averages the noise away. Unless
    `epochs` fixes one run's length, a run of about 30 steps is followed by ever longer ones, up to 4,000 steps or
    5 epochs, until the gradient over all rows has fallen to the share `tol`. Pass an SGD as the `solver` of a linear
    model; there the rate follows from the data unless it is given.
    """

    learning_rate: float | None = None
    batch_size: int = 128
    epochs: int | None = None
    momentum: float = 0.5
    tol: float = 0.005
    seed: int = 0

    def minimise(self, gradient: Gradient, start: ArrayLike, rows: int, curvature: float = 10.0) -> Array:
        """Return the minimum from `start`. `gradient(w, batch)` is the mean gradient over those row numbers.

        The default rate is 1 / `curvature`, a bound on the objective's second derivative.
        """
        batches = math.ceil(check_count("rows", rows) / check_count("batch_size", self.batch_size))
        rate = 1 / curvature if self.learning_rate is None else self.learning_rate
        check_number("learning_rate", rate, above=True)
        check_number("momentum", self.momentum, 0, 0.999)
        tol = check_number("tol", self.tol)
        random = np.random.default_rng(check_count("seed", self.seed, 0))
        w, all_rows = np.array(start, float), np.arange(rows)
        first_slope = np.abs(gradient(w, all_rows)).max()
        for epochs in self._run_lengths(batches):
            with np.errstate(over="ignore", invalid="ignore"):
                self._run(gradient, w, rate, _minibatches(rows, batches, epochs, random), epochs * batches)
                slope = np.abs(gradient(w, all_rows)).max()
            if not slope < 1e6 * first_slope + 1e-12:
                raise UsageError(f"SGD diverged at learning_rate {rate:g}. Lower it, or standardise the columns.")
            if slope <= tol * first_slope:
                break
        if slope > max(tol, 0.05) * first_slope + 1e-12:
            log.warning("SGD did not converge. Raise epochs, change learning_rate, or standardise the columns.")
        return w

    def minimise_linear(
        self, X: Matrix, loss: BatchLoss, outputs: int, alpha: float, curvature: float, intercept: bool
    ) -> LinearSolution:
        """Minimise Σ_i loss_i(x_i W + b) + alpha |W|² / 2. `curvature` bounds the second derivative of a row's loss."""
        n, d = X.shape
        losses = []

        def gradient(w: Array, batch: Array) -> Array:
            W, b = w[:d], w[d]
            rows = X[batch]
            total, slopes = loss(rows @ W + b, batch)
            losses.append(total / len(batch) + alpha / n * np.vdot(W, W) / 2)
            slopes = slopes / len(batch)
            out = alpha / n * w
            out[:d] += rows.T @ slopes
            out[d] = slopes.sum(axis=0) if intercept else 0
            return out

        batch_size = min(n, check_count("batch_size", self.batch_size))
        steepest = curvature * (_batch_eigenvalue(X, batch_size) + 1) + alpha / n
        w = self.minimise(gradient, np.zeros((d + 1, outputs)), n, float(steepest))
        return LinearSolution(w[:d], w[d], np.array(losses))

    def _run_lengths(self, batches: int) -> list[int]:
        """Return the epochs of each run."""
        if self.epochs is not None:
            return [check_count("epochs", self.epochs)]
        return sorted({math.ceil(30 / batches), math.ceil(400 / batches), max(5, math.ceil(4000 / batches))})

    def _run(self, gradient: Gradient, w: Array, rate: float, minibatches: Iterator[Array], steps: int) -> None:
        """Move `w` in place, by one step for each minibatch."""
        velocity = np.zeros_like(w)
        for step, batch in enumerate(minibatches):
            velocity *= self.momentum
            velocity += gradient(w, batch)
            w -= rate * (1 - self.momentum) * (1 - step / steps) * velocity


def _minibatches(rows: int, batches: int, epochs: int, random: np.random.Generator) -> Iterator[Array]:
    for _ in range(epochs):
        order = random.permutation(rows)
        for batch in range(batches):
            yield order[rows * batch // batches : rows * (batch + 1) // batches]


def _batch_eigenvalue(X: Matrix, batch_size: int) -> float:
    """Estimate the largest eigenvalue of a minibatch's X'X / rows: that of all rows, plus what one row adds to it."""
    n, d = X.shape
    direction = np.ones(d)
    for _ in range(4):  # Power iteration. The squares of `direction` could overflow, hence `hypot`.
        direction = X.T @ (X @ (direction / (math.hypot(*direction) or 1))) / n
    values = X.data if is_sparse(X) else X
    return math.hypot(*direction) + float(np.vdot(values, values)) / n / batch_size
