"""Linear regression: least squares with its intervals, and ridge.

Each model centres the data and fits the slopes, so that the intercept is never penalised and costs no accuracy.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError
from ngramlab.estimators.checks import (
    Array,
    ColumnError,
    Matrix,
    check_choice,
    check_number,
    check_vector,
    check_weights,
    column_names,
)
from ngramlab.estimators.contract import Regressor
from ngramlab.estimators.inference.moments import tails
from ngramlab.estimators.linear.sgd import SGD
from ngramlab.estimators.numerics.products import column_means
from ngramlab.estimators.numerics.scatter import centred_product, scatter, triangle

#: A column counts as collinear when the earlier ones explain all but this share of its length.
COLLINEAR = 1e-13


class Centred(NamedTuple):
    """The problem without intercept or weights that has the same slopes: fit `y` to `X` less `origin`.

    The subtraction is left to the solver, which can do it without a copy of a large matrix.
    """

    X: Array
    origin: Array
    y: Array
    #: The number of rows, or the sum of their weights.
    total_weight: float


class LinearRegressor(Regressor):
    """Predicts X `coef_` + `intercept_`."""

    fit_intercept: bool

    def predict(self, X: Matrix) -> Array:
        return self._input(X) @ self.coef_ + self.intercept_

    def _centre(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None) -> Centred:
        """Check the data, and note its means, which count as zero without an intercept."""
        X = self._fit_input(X)
        y = check_vector(y, len(X), bounded=True)
        weights = None if sample_weight is None else check_weights(sample_weight, len(X))
        if not self.fit_intercept:
            self.x_mean_, self.y_mean_ = np.zeros(X.shape[1]), 0.0
        else:
            self.x_mean_ = column_means(X) if weights is None else weights @ X / weights.sum()
            self.y_mean_ = float(np.average(y, weights=weights))
        y = y - self.y_mean_
        if weights is None:
            return Centred(X, self.x_mean_, y, len(X))
        # A row times √weight has its squared error times the weight.
        used = weights > 0
        roots = np.sqrt(weights[used])
        scaled = (X[used] - self.x_mean_) * roots[:, None]
        return Centred(scaled, np.zeros(X.shape[1]), y[used] * roots, float(weights.sum()))

    def _set_slopes(self, coef: Array) -> None:
        self.coef_: Array = coef
        self.intercept_ = float(self.y_mean_ - self.x_mean_ @ coef)


@dataclass(eq=False)
class LeastSquares(LinearRegressor):
    """Minimises |y - Xw - b|² by a QR decomposition. Its intervals assume independent normal errors of one variance.

    Learns `coef_`, `intercept_`, `standard_errors_`, `intercept_standard_error_`, `residual_std_`,
    `degrees_of_freedom_` and `r_squared_` (about zero, not the mean, when there is no intercept).

    With no more rows than coefficients, it gives the shortest w among those that fit best. No residual is then left
    to show the noise, so `degrees_of_freedom_` is 0, the standard errors are NaN and there are no intervals.
    """

    fit_intercept: bool = True

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the rows. A row's `sample_weight` is taken as inversely proportional to the variance of its error."""
        names = getattr(X, "columns", None)
        X, origin, y, self.total_weight_ = self._centre(X, y, sample_weight)
        n, d = X.shape
        self.degrees_of_freedom_ = max(n - d - bool(self.fit_intercept), 0)
        if self.degrees_of_freedom_:
            R = triangle(X, origin, y)
            with column_names(names):
                _refuse_collinear(R[:d, :d], np.sqrt(self.total_weight_) * self.x_mean_)
            #: R⁻¹, whose product with its transpose is (X'X)⁻¹.
            self.inverse_root_ = np.linalg.inv(R[:d, :d])
            self._set_slopes(np.linalg.solve(R[:d, :d], R[:d, d]))
        else:
            self.inverse_root_ = np.empty((d, 0))
            self._set_slopes(_shortest_solution(X - origin, y, np.sqrt(self.total_weight_) * self.x_mean_))
        residuals = y - centred_product(X, origin, self.coef_[:, None])[:, 0]
        squared_error = float(residuals @ residuals)
        self.r_squared_ = 1 - squared_error / float(y @ y) if y.any() else 1.0
        self.residual_std_ = (squared_error / self.degrees_of_freedom_) ** 0.5 if self.degrees_of_freedom_ else np.nan
        self.standard_errors_ = self.residual_std_ * np.linalg.norm(self.inverse_root_, axis=1)
        self.intercept_standard_error_ = float(self.residual_std_ * np.sqrt(self._leverage(np.zeros((1, d)))[0]))
        return self

    def confidence_intervals(self, level: float = 0.95) -> Array:
        """Return a (low, high) row for the intercept, if there is one, and then for each coefficient."""
        self._check_fitted()
        estimates = np.r_[self.intercept_, self.coef_]
        errors = np.r_[self.intercept_standard_error_, self.standard_errors_]
        return self._interval(estimates, errors, level)[0 if self.fit_intercept else 1 :]

    def predict_interval(self, X: Matrix, level: float = 0.95, kind: str = "prediction") -> Array:
        """Return a (low, high) row for each row: of a new observation ("prediction") or of its mean ("confidence")."""
        check_choice("kind", kind, ("prediction", "confidence"))
        variance = self._leverage(self._input(X)) + (kind == "prediction")
        return self._interval(self.predict(X), self.residual_std_ * np.sqrt(variance), level)

    def _leverage(self, X: Array) -> Array:
        """Return the variance of the fitted mean at each row, in units of the noise's variance."""
        of_intercept = 1 / self.total_weight_ if self.fit_intercept else 0.0
        return (((X - self.x_mean_) @ self.inverse_root_) ** 2).sum(axis=1) + of_intercept

    def _interval(self, centres: Array, errors: Array, level: float) -> Array:
        from scipy.special import stdtrit

        if not self.degrees_of_freedom_:
            raise InputError(
                "There were no more rows than coefficients, so the noise is unknown and there are no intervals. "
                "Give more rows, drop columns, or use BayesianRegression."
            )
        t = stdtrit(self.degrees_of_freedom_, tails(level)[1])
        return np.column_stack([centres - t * errors, centres + t * errors])


@dataclass(eq=False)
class Ridge(LinearRegressor):
    """Minimises |y - Xw - b|² + alpha |w|²: exactly, or by a `solver`, which leaves its `loss_curve_`."""

    alpha: float = 1.0
    fit_intercept: bool = True
    solver: SGD | None = None

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        alpha = check_number("alpha", self.alpha)
        X, origin, y, _ = self._centre(X, y, sample_weight)
        if self.solver is None:
            self._set_slopes(_ridge(X, origin, y, alpha))
            return self

        def loss(scores: Array, batch: Array) -> tuple[float, Array]:
            errors = scores - y[batch, None]
            return float(np.vdot(errors, errors)) / 2, errors

        W, _, self.loss_curve_ = self.solver.minimise_linear(X - origin, loss, 1, alpha, curvature=1, intercept=False)
        self._set_slopes(W[:, 0])
        return self


def _shortest_solution(A: Array, y: Array, removed: Array) -> Array:
    """Return the shortest w that minimises |y - Aw|. `removed` is the length that centring took from each column.

    The rank is judged on columns of length 1, so that x is not mistaken for rounding beside x⁹. With those lengths in
    D and A D⁻¹ = U S V', the best fits are the solutions of V'D w = S⁻¹U'y.
    """
    lengths = np.hypot(np.linalg.norm(A, axis=0), removed)
    lengths[lengths == 0] = 1
    U, s, Vt = np.linalg.svd(A / lengths, full_matrices=False)
    kept = s > max(A.shape) * np.finfo(float).eps
    target = y @ U[:, kept] / s[kept]
    # The shortest solution of B'w = target is Q R'⁻¹ target, for B = QR. QR is most accurate with long rows first.
    order = np.argsort(-lengths)
    Q, R = np.linalg.qr((Vt[kept] * lengths).T[order])
    w = np.empty(len(lengths))
    w[order] = Q @ np.linalg.solve(R.T, target)
    return w


def _ridge(X: Array, mean: Array, y: Array, alpha: float) -> Array:
    """Return ridge's slopes for X less `mean`, from the smaller of the two systems of normal equations.

    If `alpha` is too small to keep that system well conditioned, the SVD is used.
    """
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
    rounding = 0 if alpha else s[0] * np.finfo(float).eps * max(X.shape)
    kept = s > rounding
    return (s[kept] / (s[kept] ** 2 + alpha) * (U.T @ R[:, -1])[kept]) @ Vt[kept]


def _refuse_collinear(R: Array, removed: Array) -> None:
    """Raise a `ColumnError` for the first column that is constant, or a combination of those before it.

    `R` is from the QR decomposition of the centred columns. `removed` is the length that centring took from each.
    """
    spread = np.linalg.norm(R, axis=0)
    noise = COLLINEAR * np.hypot(spread, removed)
    adds_nothing = np.abs(R.diagonal()) <= noise
    if not adds_nothing.any():
        return
    j = int(adds_nothing.argmax())
    if spread[j] <= noise[j]:
        raise ColumnError(j, "is constant, so its effect cannot be estimated. Drop it.")
    shares = np.abs(np.linalg.solve(R[:j, :j], R[:j, j])) * spread[:j] / spread[j]
    others = np.flatnonzero(shares > 1e-6).tolist()
    raise ColumnError(j, "is collinear with {others}. Drop one of them, or use ridge regression.", others)
