"""Minibatch stochastic gradient descent, for any objective that is a mean over rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Array, Matrix, check_count, check_number
from ngramlab.estimators.contract import Estimator
from ngramlab.progress import log


@dataclass(eq=False)
class SGD(Estimator):
    """Steps of v = momentum v + (1 - momentum) gradient, w = w - rate v, over shuffled minibatches.

    The rate falls in a straight line from `learning_rate` to zero, which averages the noise away. Pass an SGD as the
    `solver` of a linear model; there the rate and the number of epochs follow from the data unless they are given.
    """

    learning_rate: float | None = None
    batch_size: int = 128
    epochs: int | None = None
    momentum: float = 0.9
    seed: int = 0

    def minimise(
        self, gradient: Callable[[Array, Array], Array], start: Any, rows: int, curvature: float = 10.0
    ) -> Array:
        """Return the minimum from `start`. `gradient(w, batch)` is the mean gradient over those row numbers.

        The default rate is 1 / `curvature`, a bound on the objective's second derivative. The default number of
        epochs is 5, or as many as make 2,000 steps.
        """
        size = check_count("batch_size", self.batch_size)
        batches = -(-check_count("rows", rows) // size)
        epochs = max(5, -(-2000 // batches)) if self.epochs is None else check_count("epochs", self.epochs)
        rate = 1 / curvature if self.learning_rate is None else self.learning_rate
        check_number("learning_rate", rate, above=True)
        momentum = check_number("momentum", self.momentum, 0, 0.999)
        random = np.random.default_rng(check_count("seed", self.seed, 0))
        w = np.array(start, float)
        velocity = np.zeros_like(w)
        with np.errstate(over="ignore", invalid="ignore"):
            for epoch in range(epochs):
                for b, batch in enumerate(np.array_split(random.permutation(rows), batches)):
                    velocity *= momentum
                    velocity += (1 - momentum) * gradient(w, batch)
                    w -= rate * (1 - (epoch + b / batches) / epochs) * velocity
                if not np.abs(w).max() < 1e100:
                    raise UsageError(f"SGD diverged at learning_rate {rate:g}. Lower it, or standardise the columns.")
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
            return np.vstack([rows.T @ slopes + alpha / n * w[:d], slopes.sum(axis=0) * intercept])

        # A batch's curvature is about that of all rows, plus one row's share of its own.
        direction = np.ones(d)
        for _ in range(4):
            direction = X.T @ (X @ (direction / (math.hypot(*direction) or 1))) / n
        values = X.data if hasattr(X, "nnz") else X
        spread = math.hypot(*direction) + np.vdot(values, values) / n / min(n, max(self.batch_size, 1))
        start = np.zeros((d + 1, outputs))
        w = self.minimise(gradient, start, n, float(bend * (spread + 1) + alpha / n))
        if np.abs(gradient(w, slice(None))).max() > 0.05 * np.abs(gradient(start, slice(None))).max() + 1e-12:
            log.warning("SGD did not converge. Raise epochs, change learning_rate, or standardise the columns.")
        return w[:d], w[d]
