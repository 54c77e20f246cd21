"""Linear regression with Student's t errors, which lets outliers be outliers instead of pulling the line."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ngramlab.estimators.checks import Array, check_count, check_vector
from ngramlab.estimators.distributions import StudentT, t_log_likelihood
from ngramlab.estimators.monte_carlo import Chains, effective_size, metropolis, r_hat
from ngramlab.estimators.regression import LeastSquares, LinearRegressor

#: The prior keeps the errors' scale above this share of the size of y, so that an exact fit has a posterior too.
_LEAST_SCALE = 1e-12


@dataclass(eq=False)
class RobustRegression(LinearRegressor):
    """The posterior of y = Xw + b + s t(v), with flat priors on w, b and ln s, and v ~ Gamma(2, rate 0.1) above 1.

    Reweighted least squares finds the mode, and four Metropolis chains of `steps` each (by default, enough for the
    number of coefficients) explore from there. `coef_`, `intercept_`, `scale_` and `freedom_` are posterior means or,
    with `steps=0`, the mode. `chains()` gives the draws. `weights_` is near 1 for a usual row, near 0 for an outlier.
    """

    fit_intercept: bool = True
    steps: int | None = None
    max_iter: int = 500
    seed: int = 0

    def fit(self, X: Any, y: Any) -> Self:
        plain = LeastSquares(self.fit_intercept).fit(X, y)
        X = self._fit_input(X)
        y, n = check_vector(y), len(X)
        # In an orthonormal basis Q of the columns the posterior is nearly round, however collinear they are.
        basis = np.eye(X.shape[1] + 1)
        basis[0] = np.r_[1 / math.sqrt(n), -plain.x_mean_ @ plain.inverse_root_]
        basis[1:, 1:] = plain.inverse_root_
        Q = np.column_stack([np.full(n, basis[0, 0]), (X - plain.x_mean_) @ plain.inverse_root_])
        Q, basis = (Q, basis) if self.fit_intercept else (Q[:, 1:], basis[:, 1:])
        floor = _LEAST_SCALE * (float(np.abs(y).mean()) or 1.0)
        mode, scale, freedom = self._find_mode(Q, y, floor)
        found = np.r_[basis @ mode, scale, freedom]
        steps = 400 * max(len(mode) + 2, 10) if self.steps is None else check_count("steps", self.steps, 0)
        if steps:
            chains = _sample(Q, (y - Q @ mode) / scale, freedom, floor / scale, steps, self.seed)
            coefficients = (mode + scale * chains.draws[..., :-2]) @ basis.T
            self.draws_ = np.dstack([coefficients, np.exp(chains.draws[..., -2:]) * (scale, 1) + (0, 1)])
            self.acceptance_, self.converged_ = chains.acceptance, chains.converged
            found = self.draws_.mean(axis=(0, 1))
        self.intercept_, self.coef_ = float(found[0]), found[1:-2]
        self.scale_, self.freedom_ = float(found[-2]), float(found[-1])
        self.weights_ = 1 / (1 + ((y - self.predict(X)) / self.scale_) ** 2 / self.freedom_)
        return self

    def chains(self) -> Chains:
        """Return the draws of the intercept if there is one, the coefficients, the scale and the freedom."""
        self._check_fitted()
        check_count("steps", 1 if self.steps is None else self.steps)
        draws = self.draws_[..., 0 if self.fit_intercept else 1 :]
        return Chains(draws, self.acceptance_, r_hat(draws), effective_size(draws))

    def _find_mode(self, Q: Array, y: Array, floor: float) -> tuple[Array, float, float]:
        """Alternate weighted least squares with the best degrees of freedom, from the most forgiving, v = 1."""
        from scipy.optimize import minimize_scalar

        mode = Q.T @ y
        residuals = y - Q @ mode
        scale, freedom, change, step = float(np.median(np.abs(residuals))) + floor, 1.0, math.inf, 0
        while change > 1e-3 and step < check_count("max_iter", self.max_iter):
            weights = (freedom + 1) / (freedom + (residuals / scale) ** 2)
            weighted = Q.T * weights
            move = np.linalg.lstsq(weighted @ Q, weighted @ residuals)[0]
            mode, step = mode + move, step + 1
            residuals = y - Q @ mode
            before, scale = (scale, freedom), math.sqrt((weights @ residuals**2 + 2 * floor**2) / weights.sum())
            if step > 10:
                z = residuals / scale
                best = minimize_scalar(lambda u, z=z: -_log_posterior(z, u), bounds=(-8, 7), options={"xatol": 1e-4})
                freedom = 1 + math.exp(best.x)
                change = max(abs(scale / before[0] - 1), abs(freedom / before[1] - 1), np.abs(move).max() / scale / 30)
        self._note_convergence(change <= 1e-3, step, "Raise max_iter.")
        return mode, scale, freedom


def _sample(Q: Array, z: Array, freedom: float, floor: float, steps: int, seed: int) -> Chains:
    """Sample (shift along Q, ln scale, ln(v - 1)) for the residuals `z`, all in units of the mode's scale."""
    n, d = Q.shape
    rows = np.ascontiguousarray(np.vstack([-Q.T, z]))

    def log_density(points: Array) -> Array:
        log_scale = points[:, -2]
        mixture = np.column_stack([points[:, :-2], np.ones(len(points))]) * np.exp(-log_scale)[:, None]
        return _log_posterior(mixture @ rows, points[:, -1]) - n * log_scale - floor**2 * np.exp(-2 * log_scale)

    bounds = StudentT().set_state({"freedom_": freedom, "scale_": 1.0}).variance_bounds()
    variances = [bounds["location"]] * d + [bounds["scale"] / n, min(bounds["freedom"] / n / (freedom - 1) ** 2, 0.5)]
    start = np.r_[np.zeros(d + 1), math.log(freedom - 1)]
    return metropolis(log_density, start, steps, warmup=steps // 3, scale=np.sqrt(variances), batched=True, seed=seed)


def _log_posterior(z: Array, u: Any) -> Array:
    """Return the log-likelihood of the rows of standardised residuals, plus the log prior of u = ln(v - 1)."""
    v = 1 + np.exp(u)
    return t_log_likelihood(z, v) + np.log(v) - v / 10 + u
