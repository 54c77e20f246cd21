"""Bayesian linear regression, the model behind ridge."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.estimators.checks import Array, Matrix, check_count, check_number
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

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the rows. A row with a `sample_weight` of 2 counts as two rows."""
        X, origin, y, n = self._centre(X, y, sample_weight)
        d = X.shape[1]
        R = triangle(X, origin, y)
        U, s, self.axes_ = np.linalg.svd(R[:, :d], full_matrices=False)
        along = U.T @ R[:, d]
        unexplained = float(((R[:, d] - U @ along) ** 2).sum())
        a, b = self._precisions(s, along, unexplained, n - bool(self.fit_intercept))
        self.prior_precision_, self.noise_precision_, self.total_weight_ = a, b, n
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

    def predictive(self, X: Matrix, noise: bool = True) -> tuple[Array, Array]:
        """Return the mean and standard deviation of the normal predictive distribution at each row.

        Without `noise`, the deviation is that of the regression line itself.
        """
        centred = self._input(X) - self.x_mean_
        variance = self._variance(centred @ self.axes_.T, (centred**2).sum(axis=1))
        variance += (bool(self.fit_intercept) / self.total_weight_ + noise) / self.noise_precision_
        return self.predict(X), np.sqrt(variance)

    def _variance(self, along: Array, squared_lengths: Array) -> Array:
        """Return the posterior variance of x·w, given each x's coordinates on `axes_` and its squared length."""
        variance = along**2 @ self.axis_variances_
        if len(self.axes_) < self.axes_.shape[1]:
            variance += np.maximum(squared_lengths - (along**2).sum(axis=1), 0) / self.prior_precision_
        return variance

    def _precisions(self, s: Array, along: Array, unexplained: float, rows: float) -> tuple[float, float]:
        """Return the prior's precision a and the noise's precision b, and record whether they converged.

        MacKay's updates are a = g / |w|² and b = (rows - g) / |residuals|², for g effective coefficients.
        `s` holds the singular values of X. `along` is y along their directions, and `unexplained` the squared
        length of the rest of y.
        """
        tol, max_iter = check_number("tol", self.tol), check_count("max_iter", self.max_iter)
        y_squares = float(along @ along + unexplained) or 1.0
        a = (float(s @ s) or 1.0) / y_squares
        b = max(rows, 1) / y_squares
        # The limits keep both finite where the fit is exact or the columns explain nothing.
        highest_a, highest_b = 1e12 * a, 1e24 * b
        if self.prior_precision is not None:
            a = check_number("prior_precision", self.prior_precision, above=True)
        if self.noise_precision is not None:
            b = check_number("noise_precision", self.noise_precision, above=True)
        steps, change = 0, np.inf
        while change > tol and steps < max_iter:
            variances = 1 / (a + b * s**2)
            w = b * s * along * variances
            g = float((b * s**2 * variances).sum())
            squared_error = unexplained + float(((a * variances * along) ** 2).sum())
            old_a, old_b = a, b
            if self.prior_precision is None:
                a = min(g / float(w @ w), highest_a) if w @ w > 0 else highest_a
            if self.noise_precision is None:
                b = min(max(rows - g, 1e-12) / squared_error, highest_b) if squared_error > 0 else highest_b
            change = max(abs(a / old_a - 1), abs(b / old_b - 1))
            steps += 1
        self._note_convergence(change <= tol, steps, "Raise max_iter, or give the two precisions.")
        return a, b
