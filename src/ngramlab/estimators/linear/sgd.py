"""Minibatch stochastic gradient descent, for any objective that is a mean over rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Array, Matrix, check_count, check_number, is_sparse
from ngramlab.estimators.contract import Estimator
from ngramlab.runtime.progress import log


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

    def minimise(
        self, gradient: Callable[[Array, Array], Array], start: Any, rows: int, curvature: float = 10.0
    ) -> Array:
        """Return the minimum from `start`. `gradient(w, batch)` is the mean gradient over those row numbers.

        The default rate is 1 / `curvature`, a bound on the objective's second derivative.
        """
        batches = -(-check_count("rows", rows) // check_count("batch_size", self.batch_size))
        rate = 1 / curvature if self.learning_rate is None else self.learning_rate
        check_number("learning_rate", rate, above=True)
        momentum, tol = check_number("momentum", self.momentum, 0, 0.999), check_number("tol", self.tol)
        random = np.random.default_rng(check_count("seed", self.seed, 0))
        runs = sorted({-(-30 // batches), -(-400 // batches), max(5, -(-4000 // batches))})
        w, everything = np.array(start, float), np.arange(rows)
        first = np.abs(gradient(w, everything)).max()
        for epochs in runs if self.epochs is None else [check_count("epochs", self.epochs)]:
            velocity = np.zeros_like(w)
            with np.errstate(over="ignore", invalid="ignore"):
                for step in range(epochs * batches):
                    if (b := step % batches) == 0:
                        order = random.permutation(rows)
                    velocity *= momentum
                    velocity += gradient(w, order[rows * b // batches : rows * (b + 1) // batches])
                    w -= rate * (1 - momentum) * (1 - step / (epochs * batches)) * velocity
                left = np.abs(gradient(w, everything)).max()
            if not left < 1e6 * first + 1e-12:
                raise UsageError(f"SGD diverged at learning_rate {rate:g}. Lower it, or standardise the columns.")
            if left <= tol * first:
                break
        if left > max(tol, 0.05) * first + 1e-12:
            log.warning("SGD did not converge. Raise epochs, change learning_rate, or standardise the columns.")
        return w

    def fit_linear(
        self, X: Matrix, slope: Callable[[Array, Any], Array], outputs: int, alpha: float, bend: float, intercept: bool
    ) -> tuple[Array, Array]:
        """Return the W and b that minimise Σ_i loss_i(x_i W + b) + alpha |W|² / 2.

        `slope(scores, batch)` is the loss's derivative at those rows' scores; `bend` bounds its second derivative.
        """
        n, d = X.shape

        def gradient(w: Array, batch: Any) -> Array:
            rows = X[batch]
            slopes = slope(rows @ w[:d] + w[d], batch) / rows.shape[0]
            out = alpha / n * w
            out[:d] += rows.T @ slopes
            out[d] = slopes.sum(axis=0) if intercept else 0
            return out

        # A batch's curvature is about that of all rows, found by power iteration, plus one row's share of its own.
        direction = np.ones(d)  # Its squares could overflow, hence `hypot`.
        for _ in range(4):
            direction = X.T @ (X @ (direction / (math.hypot(*direction) or 1))) / n
        values, batch_size = X.data if is_sparse(X) else X, min(n, check_count("batch_size", self.batch_size))
        spread = math.hypot(*direction) + np.vdot(values, values) / n / batch_size
        w = self.minimise(gradient, np.zeros((d + 1, outputs)), n, float(bend * (spread + 1) + alpha / n))
        return w[:d], w[d]
