"""Bayesian linear regression, the model behind ridge."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ngramlab.estimators.checks import Array, check_count, check_number
from ngramlab.estimators.linear.regression import LinearRegressor
from ngramlab.estimators.numerics.scatter import triangle


@dataclass(eq=False)
class BayesianRegression(LinearRegressor):
    """The posterior of y = Xw + b + noise, for w ~ N(0, I / prior_precision), normal noise and a flat prior on b.

    Its mean and mode, `coef_`, is ridge with alpha = prior_precision / noise_precision. A precision left as None is
    chosen to maximise the evidence, by MacKay's updates, until it changes by less than the share `tol`.
    """

    prior_precision: float | None = None
    noise_precision: float | None = None
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float = 1e-6

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._data(X, y)
        n, d = X.shape
        R = triangle(X, self.x_mean_, y)
        U, s, self.axes_ = np.linalg.svd(R[:, :d], full_matrices=False)
        along = U.T @ R[:, d]
        unexplained = float(((R[:, d] - U @ along) ** 2).sum())
        a, b = self._precisions(s, along, unexplained, n - bool(self.fit_intercept))
        self.prior_precision_, self.noise_precision_, self.n_rows_ = a, b, n
        #: The posterior's variance along each row of `axes_`. In any other direction it is the prior's.
        self.axis_variances_ = 1 / (a + b * s**2)
        self._set_slopes((b * s * along * self.axis_variances_) @ self.axes_)
        self.standard_errors_ = np.sqrt(self._variance(self.axes_.T, np.ones(d)))
        return self

    def covariance(self) -> Array:
        """Return the posterior covariance of the coefficients."""
        self._check_fitted()
        V = self.axes_
        unseen = np.eye(V.shape[1]) - V.T @ V if len(V) < V.shape[1] else 0
        return (V.T * self.axis_variances_) @ V + unseen / self.prior_precision_

    def predictive(self, X: Any, noise: bool = True) -> tuple[Array, Array]:
        """Return the mean and standard deviation of the normal predictive distribution at each row.

        Without `noise`, the deviation is that of the regression line itself.
        """
        centred = self._input(X) - self.x_mean_
        variance = self._variance(centred @ self.axes_.T, (centred**2).sum(axis=1))
        variance += (bool(self.fit_intercept) / self.n_rows_ + noise) / self.noise_precision_
        return self.predict(X), np.sqrt(variance)

    def _variance(self, along: Array, squared_lengths: Array) -> Array:
        """Return the posterior variance of x·w, given each x's coordinates on `axes_` and its squared length."""
        variance = along**2 @ self.axis_variances_
        if len(self.axes_) < self.axes_.shape[1]:
            variance += np.maximum(squared_lengths - (along**2).sum(axis=1), 0) / self.prior_precision_
        return variance

    def _precisions(self, s: Array, along: Array, unexplained: float, rows: int) -> tuple[float, float]:
        """Iterate a = g / |w|² and b = (rows - g) / |residuals|², with g the effective number of coefficients."""
        given = {"prior_precision": self.prior_precision, "noise_precision": self.noise_precision}
        fixed = [0.0 if value is None else check_number(name, value, above=True) for name, value in given.items()]
        energy, spread = float(along @ along + unexplained) or 1.0, float(s @ s) or 1.0
        a, b = fixed[0] or spread / energy, fixed[1] or max(rows, 1) / energy
        # The limits keep both finite where the fit is exact or the columns explain nothing.
        most_a, most_b = 1e12 * spread / energy, 1e24 * max(rows, 1) / energy
        step, change = 0, np.inf
        while change > check_number("tol", self.tol) and step < check_count("max_iter", self.max_iter):
            shrunk = a / (a + b * s**2)
            w, g = b * s * along / (a + b * s**2), float((b * s**2 / (a + b * s**2)).sum())
            error = unexplained + float(((shrunk * along) ** 2).sum())
            new_a = fixed[0] or (min(g / float(w @ w), most_a) if w @ w > 0 else most_a)
            new_b = fixed[1] or (min(max(rows - g, 1e-12) / error, most_b) if error > 0 else most_b)
            a, b, change, step = new_a, new_b, max(abs(new_a / a - 1), abs(new_b / b - 1)), step + 1
        self._note_convergence(change <= self.tol, step, "Raise max_iter, or give the two precisions.")
        return a, b
