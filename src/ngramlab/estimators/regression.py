"""Linear regression: least squares with its intervals, ridge, and the Bayesian model behind ridge.

Each model centres the data and fits the slopes, so that the intercept is never penalised and costs no accuracy.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import (
    Array,
    ColumnError,
    check_choice,
    check_count,
    check_number,
    check_vector,
    column_names,
)
from ngramlab.estimators.contract import Regressor
from ngramlab.estimators.sgd import SGD

#: A column counts as collinear when the earlier ones explain all but this share of its length.
COLLINEAR = 1e-13


class LinearRegressor(Regressor):
    """Predicts X `coef_` + `intercept_`."""

    fit_intercept: bool

    def predict(self, X: Any) -> Array:
        return self._input(X) @ self.coef_ + self.intercept_

    def _centred(self, X: Any, y: Any) -> tuple[Array, Array]:
        """Check the data, and return it less the means if there is an intercept."""
        X = self._fit_input(X)
        y = check_vector(y, len(X), bounded=True)
        self.x_mean_ = X.mean(axis=0) if self.fit_intercept else np.zeros(X.shape[1])
        self.y_mean_ = float(y.mean()) if self.fit_intercept else 0.0
        return X - self.x_mean_, y - self.y_mean_

    def _set_slopes(self, coef: Array) -> None:
        self.coef_: Array = coef
        self.intercept_ = float(self.y_mean_ - self.x_mean_ @ coef)


@dataclass(eq=False)
class LeastSquares(LinearRegressor):
    """Minimises |y - Xw - b|² by a QR decomposition. Its intervals assume independent normal errors of one variance.

    Learns `coef_`, `intercept_`, `standard_errors_`, `intercept_standard_error_`, `residual_std_`,
    `degrees_of_freedom_` and `r_squared_` (about zero, not the mean, when there is no intercept).
    """

    fit_intercept: bool = True

    def fit(self, X: Any, y: Any) -> Self:
        names = getattr(X, "columns", None)
        X, y = self._centred(X, y)
        n, d = X.shape
        freedom = n - d - bool(self.fit_intercept)
        if freedom < 1:
            raise InputError(
                f"{n} rows are too few to estimate {n - freedom} coefficients and their errors. "
                "Give more rows, drop columns, or use ridge regression."
            )
        R = _triangle(X, y)
        with column_names(names):
            _refuse_collinear(R[:d, :d], np.sqrt(n) * self.x_mean_)
        #: R⁻¹, whose product with its transpose is (X'X)⁻¹.
        self.inverse_root_ = np.linalg.inv(R[:d, :d])
        coef = np.linalg.solve(R[:d, :d], R[:d, d])
        self._set_slopes(coef)
        residuals = y - X @ coef
        self.n_rows_, self.degrees_of_freedom_ = n, freedom
        self.residual_std_ = float(np.sqrt(residuals @ residuals / freedom))
        self.r_squared_ = float(1 - residuals @ residuals / (y @ y)) if y.any() else 1.0
        self.standard_errors_ = self.residual_std_ * np.linalg.norm(self.inverse_root_, axis=1)
        self.intercept_standard_error_ = float(self.residual_std_ * np.sqrt(self._leverage(np.zeros((1, d)))[0]))
        return self

    def confidence_intervals(self, level: float = 0.95) -> Array:
        """Return a (low, high) row for the intercept, if there is one, and then for each coefficient."""
        self._check_fitted()
        estimates = np.r_[self.intercept_, self.coef_]
        errors = np.r_[self.intercept_standard_error_, self.standard_errors_]
        return self._interval(estimates, errors, level)[0 if self.fit_intercept else 1 :]

    def predict_interval(self, X: Any, level: float = 0.95, kind: str = "prediction") -> Array:
        """Return a (low, high) row for each row: of a new observation ("prediction") or of its mean ("confidence")."""
        check_choice("kind", kind, ("prediction", "confidence"))
        variance = self._leverage(self._input(X)) + (kind == "prediction")
        return self._interval(self.predict(X), self.residual_std_ * np.sqrt(variance), level)

    def _leverage(self, X: Array) -> Array:
        """Return the variance of the fitted mean at each row, in units of the noise's."""
        return (((X - self.x_mean_) @ self.inverse_root_) ** 2).sum(axis=1) + bool(self.fit_intercept) / self.n_rows_

    def _interval(self, centres: Array, errors: Array, level: float) -> Array:
        from scipy.special import stdtrit

        t = stdtrit(self.degrees_of_freedom_, (1 + check_number("level", level, 0, 1 - 1e-9, above=True)) / 2)
        return np.column_stack([centres - t * errors, centres + t * errors])


@dataclass(eq=False)
class Ridge(LinearRegressor):
    """Minimises |y - Xw - b|² + alpha |w|²: exactly, or by the `solver` if one is given."""

    alpha: float = 1.0
    fit_intercept: bool = True
    solver: SGD | None = None

    def fit(self, X: Any, y: Any) -> Self:
        alpha = check_number("alpha", self.alpha)
        X, y = self._centred(X, y)
        if self.solver is None:
            self._set_slopes(_ridge(X, y, alpha))
        else:
            W, _ = self.solver.fit_linear(X, lambda scores, batch: scores - y[batch, None], 1, alpha, 1, False)
            self._set_slopes(W[:, 0])
        return self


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
        X, y = self._centred(X, y)
        n, d = X.shape
        R = _triangle(X, y)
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


def _triangle(X: Array, y: Array) -> Any:
    """Return R of the QR decomposition of [X y], which holds all that a squared error depends on."""
    return np.linalg.qr(np.column_stack([X, y]), mode="r")


def _ridge(X: Array, y: Array, alpha: float) -> Array:
    """Solve the smaller of the two systems of normal equations or, if the penalty cannot steady it, use the SVD."""
    wide = X.shape[1] > len(X)
    gram = X @ X.T if wide else X.T @ X
    if alpha > 1e-9 * gram.trace():
        gram[np.diag_indices_from(gram)] += alpha
        return X.T @ np.linalg.solve(gram, y) if wide else np.linalg.solve(gram, X.T @ y)
    R = _triangle(X, y)
    U, s, Vt = np.linalg.svd(R[:, :-1], full_matrices=False)
    kept = s > s[0] * np.finfo(float).eps * (0 if alpha else max(X.shape))
    return (s[kept] / (s[kept] ** 2 + alpha) * (U.T @ R[:, -1])[kept]) @ Vt[kept]


def _refuse_collinear(R: Array, removed: Array) -> None:
    """Name the first column that adds nothing to those before it. `removed` is the length that centring took."""
    spread = np.linalg.norm(R, axis=0)
    noise = COLLINEAR * np.hypot(spread, removed)
    for j in np.flatnonzero(np.abs(R.diagonal()) <= noise)[:1]:
        if spread[j] <= noise[j]:
            raise ColumnError(j, "is constant, so its effect cannot be estimated. Drop it.")
        shares = np.abs(np.linalg.solve(R[:j, :j], R[:j, j])) * spread[:j] / spread[j]
        others = np.flatnonzero(shares > 1e-6).tolist()
        raise ColumnError(j, "is collinear with {others}. Drop one of them, or use ridge regression.", others)
