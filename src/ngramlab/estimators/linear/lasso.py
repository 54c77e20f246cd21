"""The lasso, by cyclic coordinate descent."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ngramlab.estimators.checks import Array, check_count, check_number
from ngramlab.estimators.linear.regression import LinearRegressor
from ngramlab.estimators.numerics.scatter import BLOCK_CELLS, triangle
from ngramlab.runtime.compiled import fast_math_kernel


@dataclass(eq=False)
class Lasso(LinearRegressor):
    """Minimises |y - Xw - b|² / 2n + alpha Σ|w|, which sets the weaker coefficients to exactly zero.

    It stops when the duality gap, a bound on the distance from the minimum, is under `tol` |y|² / n.
    """

    alpha: float = 1.0
    fit_intercept: bool = True
    max_iter: int = 10_000
    tol: float = 1e-6

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._data(X, y)
        penalty = check_number("alpha", self.alpha, above=True) * len(X)
        limit, gap = check_count("max_iter", self.max_iter), check_number("tol", self.tol) * (y @ y)
        if X.size > BLOCK_CELLS and X.shape[1] <= min(len(X) / 4, 1000):  # The triangle is the same problem, smaller.
            R = triangle(X, self.x_mean_, y)
            columns, y = R[:, :-1].T.copy(), R[:, -1].copy()
        else:
            columns = np.subtract(X.T, self.x_mean_[:, None], order="C")
        w, steps, converged = _descend(columns, y, penalty, gap, limit)
        self._note_convergence(converged, steps, "Raise alpha or max_iter, or standardise the columns.")
        self._set_slopes(w)
        return self


@fast_math_kernel
def _descend(columns: Array, y: Array, penalty: float, allowed_gap: float, limit: int) -> tuple[Array, int, bool]:
    d, n = columns.shape
    w, lengths, residuals = np.zeros(d), np.zeros(d), y.copy()
    for j in range(d):
        lengths[j] = _dot(columns[j], columns[j])
    for step in range(limit):
        # Between sweeps over all the columns, nine visit only those in use.
        whole = step % 10 == 0
        for j in range(d):
            if lengths[j] > 0 and (whole or w[j] != 0):
                pull = _dot(columns[j], residuals) + lengths[j] * w[j]
                change = np.sign(pull) * max(abs(pull) - penalty, 0.0) / lengths[j] - w[j]
                if change != 0:
                    w[j] += change
                    for i in range(n):
                        residuals[i] -= change * columns[j, i]
        if whole:
            strongest, size = penalty, 0.0
            for j in range(d):
                strongest = max(strongest, abs(_dot(columns[j], residuals)))
                size += abs(w[j])
            scale = penalty / strongest
            gap = (1 + scale**2) * _dot(residuals, residuals) / 2 + penalty * size - scale * _dot(residuals, y)
            if gap <= allowed_gap:
                return w, step + 1, True
    return w, limit, False


@fast_math_kernel
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
