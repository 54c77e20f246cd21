"""Linear regression: least squares with its intervals, and ridge.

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
    check_number,
    check_vector,
    column_names,
)
from ngramlab.estimators.contract import Regressor
from ngramlab.estimators.inference.moments import tails
from ngramlab.estimators.linear.sgd import SGD
from ngramlab.estimators.numerics.products import column_means
from ngramlab.estimators.numerics.scatter import centred_product, scatter, triangle

#: A column counts as collinear when the earlier ones explain all but this share of its length.
COLLINEAR = 1e-13


class LinearRegressor(Regressor):
    """Predicts X `coef_` + `intercept_`."""

    fit_intercept: bool

    def predict(self, X: Any) -> Array:
        return self._input(X) @ self.coef_ + self.intercept_

    def _data(self, X: Any, y: Any) -> tuple[Array, Array]:
        """Check the data and note its means, which are zero without an intercept. Return X, and y less its mean."""
        X = self._fit_input(X)
        y = check_vector(y, len(X), bounded=True)
        self.x_mean_ = column_means(X) if self.fit_intercept else np.zeros(X.shape[1])
        self.y_mean_ = float(y.mean()) if self.fit_intercept else 0.0
        return X, y - self.y_mean_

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
        X, y = self._data(X, y)
        n, d = X.shape
        freedom = n - d - bool(self.fit_intercept)
        if freedom < 1:
            raise InputError(
                f"{n} rows are too few to estimate {n - freedom} coefficients and their errors. "
                "Give more rows, drop columns, or use ridge regression."
            )
        R = triangle(X, self.x_mean_, y)
        with column_names(names):
            _refuse_collinear(R[:d, :d], np.sqrt(n) * self.x_mean_)
        #: R⁻¹, whose product with its transpose is (X'X)⁻¹.
        self.inverse_root_ = np.linalg.inv(R[:d, :d])
        self._set_slopes(np.linalg.solve(R[:d, :d], R[:d, d]))
        residuals = y - centred_product(X, self.x_mean_, self.coef_[:, None])[:, 0]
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

        t = stdtrit(self.degrees_of_freedom_, tails(level)[1])
        return np.column_stack([centres - t * errors, centres + t * errors])


@dataclass(eq=False)
class Ridge(LinearRegressor):
    """Minimises |y - Xw - b|² + alpha |w|²: exactly, or by the `solver` if one is given."""

    alpha: float = 1.0
    fit_intercept: bool = True
    solver: SGD | None = None

    def fit(self, X: Any, y: Any) -> Self:
        alpha = check_number("alpha", self.alpha)
        X, y = self._data(X, y)
        if self.solver is None:
            self._set_slopes(_ridge(X, self.x_mean_, y, alpha))
        else:
            X = X - self.x_mean_
            W, _ = self.solver.fit_linear(X, lambda scores, batch: scores - y[batch, None], 1, alpha, 1, False)
            self._set_slopes(W[:, 0])
        return self


def _ridge(X: Array, mean: Array, y: Array, alpha: float) -> Array:
    """Solve the smaller of the two systems of normal equations or, if the penalty cannot steady it, use the SVD."""
    n, d = X.shape
    if alpha and d > n:
        A = X - mean
        gram = A @ A.T
        if alpha > 1e-9 * gram.trace():
            return A.T @ np.linalg.solve(gram + alpha * np.eye(n), y)
    elif alpha:
        S = scatter(X, mean, y)
        if alpha > 1e-9 * S[:d, :d].trace():
            return np.linalg.solve(S[:d, :d] + alpha * np.eye(d), S[:d, d])
    R = triangle(X, mean, y)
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
