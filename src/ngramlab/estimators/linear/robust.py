"""Linear regression with Student's t errors, whose heavy tails stop outliers from pulling the line."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix, check_count, check_vector
from ngramlab.estimators.inference.diagnostics import Chains
from ngramlab.estimators.inference.distributions import t_log_likelihood
from ngramlab.estimators.inference.monte_carlo import independent_metropolis, metropolis
from ngramlab.estimators.linear.regression import LeastSquares, LinearRegressor
from ngramlab.runtime.threads import thread_map

#: The prior keeps the errors' scale above this share of the size of y, so that an exact fit has a posterior too.
_LEAST_SCALE = 1e-12
#: The posterior is close to normal when no row has more leverage than this.
_SMALL_LEVERAGE = 0.02
#: Residuals are computed for this many points and this many rows at a time, which stay in the cache.
_POINTS, _ROWS = 16, 2048


@dataclass(eq=False)
class RobustRegression(LinearRegressor):
    """The posterior of y = Xw + b + s t(v), with flat priors on w, b and ln s, and v ~ Gamma(2, rate 0.1) above 1.

    Reweighted least squares and Newton's method find the mode, and four Metropolis chains of `steps` each (by default,
    enough for the number of coefficients) explore from there. `coef_`, `intercept_`, `scale_` and `freedom_` are
    posterior means or, with `steps=0`, the mode. `chains()` gives the draws. `weights_` is near 1 for a usual row,
    and near 0 for an outlier.
    """

    fit_intercept: bool = True
    steps: int | None = None
    max_iter: int = 500
    seed: int = 0

    def fit(self, X: Matrix, y: ArrayLike) -> Self:
        plain = LeastSquares(self.fit_intercept).fit(X, y)
        X = self._fit_input(X)
        if not plain.degrees_of_freedom_:
            raise InputError(
                f"{len(X)} rows are too few to tell outliers from a fit of {X.shape[1]} columns. "
                "Give more rows, or drop columns."
            )
        y, n = check_vector(y), len(X)
        # In an orthonormal basis Q of the columns the posterior is nearly round, however collinear they are.
        basis = np.eye(X.shape[1] + 1)
        basis[0] = np.r_[1 / math.sqrt(n), -plain.x_mean_ @ plain.inverse_root_]
        basis[1:, 1:] = plain.inverse_root_
        Q = np.vstack([np.full(n, basis[0, 0]), plain.inverse_root_.T @ (X - plain.x_mean_).T])
        Q, basis = (Q, basis) if self.fit_intercept else (Q[1:], basis[:, 1:])
        floor, limit = _LEAST_SCALE * (float(np.abs(y).mean()) or 1.0), check_count("max_iter", self.max_iter)
        origin, log_scale = _Posterior(Q, y, floor).start(limit)
        # The rest is measured from there, since the posterior may be narrower than the coefficients' rounding.
        posterior = _Posterior(Q, y - origin @ Q, floor)
        mode, steps, converged = posterior.mode(log_scale, limit)
        self._note_convergence(converged, steps, "Raise max_iter.")

        def parameters(points: Array) -> Array:
            coefficients = (origin + points[..., :-2]) @ basis.T
            return np.concatenate([coefficients, np.exp(points[..., -2:]) + np.array([0, 1])], axis=-1)

        found = parameters(mode)
        if self.steps != 0:
            chains = posterior.sample(mode, self.steps and check_count("steps", self.steps, 4), self.seed)
            self.draws_ = parameters(chains.draws)
            self.acceptance_, self.converged_ = chains.acceptance, chains.converged
            found = self.draws_.mean(axis=(0, 1))
        self.intercept_, self.coef_ = float(found[0]), found[1:-2]
        self.scale_, self.freedom_ = float(found[-2]), float(found[-1])
        self.weights_ = 1 / (1 + ((y - self.predict(X)) / self.scale_) ** 2 / self.freedom_)
        return self

    def chains(self) -> Chains:
        """Return the draws of the intercept if there is one, the coefficients, the scale and the degrees of freedom."""
        self._check_fitted()
        check_count("steps", 1 if self.steps is None else self.steps)
        return Chains.of(self.draws_[..., 0 if self.fit_intercept else 1 :], self.acceptance_)


@dataclass(frozen=True)
class _Posterior:
    """The posterior of a point (coefficients of the rows of Q, ln s, ln(v - 1)). The prior keeps s above `floor`."""

    Q: Array
    y: Array
    floor: float

    def log_density(self, points: Array) -> Array:
        """Return the log posterior density, up to a constant, for each row of `points`."""
        if len(points) > _POINTS:
            batches = np.array_split(points, math.ceil(len(points) / _POINTS))
            return np.concatenate(list(thread_map(self.log_density, batches)))
        log_scale, u = points[:, -2], points[:, -1]
        v, inverse_scale = 1 + np.exp(u), np.exp(-log_scale)
        log_prior = np.log(v) - v / 10 + u - (self.floor * inverse_scale) ** 2  # `u` is ln of the Jacobian dv / du.
        total = log_prior - len(self.y) * log_scale
        step = _ROWS * _POINTS // len(points)
        for low in range(0, len(self.y), step):
            z = points[:, :-2] @ self.Q[:, low : low + step]
            z -= self.y[low : low + step]
            z *= inverse_scale[:, None]
            total += t_log_likelihood(z, v)
        return total

    def start(self, limit: int) -> tuple[Array, float]:
        """Return a robust first guess at the coefficients and ln s, by up to `limit` rounds of reweighting at v = 1."""
        point = np.r_[self.Q @ self.y, 0, -np.inf]
        point[-2] = math.log(np.median(np.abs(self._residuals(point))) + self.floor)
        for _ in range(limit):
            before, point = point, self._reweighted(point)
            if abs(point[-2] - before[-2]) < 0.03:
                break
        return point[:-2], point[-2]

    def mode(self, log_scale: float, limit: int) -> tuple[Array, int, bool]:
        """Return the mode, the steps taken and whether it was reached.

        Reweighting always climbs, and Newton's steps finish quickly. They stop when the next would raise the log
        density by less than 0.001.
        """
        point = np.r_[np.zeros(len(self.Q)), log_scale, 0]
        for step in range(1, limit + 1):
            point = self._reweighted(point)
            gradient, root = self._gradient_and_spread(point)
            move = root @ (root.T @ gradient)
            if gradient @ move < 2e-3:
                return point + move, step, True
            move /= max(1, *np.abs(move[-2:]))
            trials = point + np.array([0, 1, 0.3, 0.03])[:, None] * move
            point = trials[self.log_density(trials).argmax()]
        return point, limit, False

    def sample(self, mode: Array, steps: int | None, seed: int) -> Chains:
        """Return Metropolis chains that start from the mode.

        If no row has much leverage, independent proposals from Laplace's approximation are tried first. Otherwise, or
        if those mix badly, the chains are random walks.
        """
        root = self._gradient_and_spread(mode)[1]
        if np.einsum("ij,ij->j", self.Q, self.Q).max() < _SMALL_LEVERAGE:
            chains = independent_metropolis(self.log_density, mode, root, steps or 500, seed)
            if chains.converged and chains.acceptance > 0.5:
                return chains
        steps = steps or 400 * max(len(mode), 10)
        return metropolis(self.log_density, mode, steps, warmup=steps // 3, scale=root, batched=True, seed=seed)

    def _residuals(self, point: Array) -> Array:
        return self.y - point[:-2] @ self.Q

    def _reweighted(self, point: Array) -> Array:
        """Return the coefficients and scale of least squares with the weights (v + 1) / (v + z²)."""
        v, residuals = 1 + math.exp(point[-1]), self._residuals(point)
        weights = (v + 1) / (v + (residuals * math.exp(-point[-2])) ** 2)
        weighted = self.Q * weights
        move = np.linalg.lstsq(weighted @ self.Q.T, weighted @ residuals)[0]
        total = weights.sum() if v == 1 else len(weights)  # The sum converges sooner, but shifts the floor a little.
        variance = (weights @ (residuals - move @ self.Q) ** 2 + 2 * self.floor**2) / total
        return np.r_[point[:-2] + move, math.log(variance) / 2, point[-1]]

    def _gradient_and_spread(self, point: Array) -> tuple[Array, Array]:
        """Return the gradient, and L such that LL' inverts the curvature, taken as positive in every direction.

        A row's loss has the slope ψ = (v + 1) z / (v + z²) in its residual z. A step of s along a coefficient lowers z
        by its row of Q, and a step along ln s by z itself. Derivatives by ln(v - 1) alone come from differences.
        """
        s, v, h = math.exp(point[-2]), 1 + math.exp(point[-1]), 0.01
        z = self._residuals(point) / s
        J = np.vstack([self.Q, z])
        spread = v + z * z
        prior = 2 * (self.floor / s) ** 2
        slopes = J @ ((v + 1) * z / spread)
        curvature = np.empty((len(point), len(point)))  # Its last two rows and columns are ln s and ln(v - 1).
        curvature[:-1, :-1] = (J * ((v + 1) * (2 * v - spread) / spread**2)) @ J.T
        curvature[-2, :-1] += slopes
        curvature[-2, -2] += 2 * prior
        curvature[-1, :-1] = (1 - v) * (J @ (z * (z * z - 1) / spread**2))
        below, at, above = self.log_density(point + np.outer([-h, 0, h], np.arange(len(point)) == len(point) - 1))
        curvature[-1, -1] = (2 * at - below - above) / h**2
        gradient = np.r_[slopes[:-1] / s, slopes[-1] + prior - len(z), (above - below) / (2 * h)]
        values, vectors = np.linalg.eigh(curvature)  # It reads the lower triangle.
        units = np.r_[np.full(len(self.Q), s), 1, 1]
        return gradient, units[:, None] * vectors / np.sqrt(np.maximum(np.abs(values), 0.05))
