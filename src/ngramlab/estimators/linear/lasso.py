"""The lasso, by cyclic coordinate descent."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.estimators.checks import Array, Matrix, check_count, check_number
from ngramlab.estimators.linear.regression import LinearRegressor
from ngramlab.estimators.numerics.scatter import BLOCK_CELLS, triangle
from ngramlab.runtime.compiled import fast_math_kernel

#: The duality gap is checked after this many sweeps.
_SWEEPS_A_ROUND = 10


@dataclass(eq=False)
class Lasso(LinearRegressor):
    """Minimises |y - Xw - b|² / 2n + alpha Σ|w|, which sets the weaker coefficients to exactly zero.

    It stops when the duality gap, a bound on the distance from the minimum, is under `tol` |y|² / n.
    """

    alpha: float = 1.0
    fit_intercept: bool = True
    max_iter: int = 10_000
    tol: float = 1e-6

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        X, origin, y, total_weight = self._centre(X, y, sample_weight)
        penalty = check_number("alpha", self.alpha, above=True) * total_weight
        max_iter = check_count("max_iter", self.max_iter)
        allowed_gap = check_number("tol", self.tol) * (y @ y)
        if X.size > BLOCK_CELLS and X.shape[1] <= min(len(X) / 4, 1000):
            R = triangle(X, origin, y)  # R of the QR decomposition has the same squared errors, in few rows.
            columns, y = R[:, :-1].T.copy(), R[:, -1].copy()
        else:
            columns = np.subtract(X.T, origin[:, None], order="C")
        w, steps, converged = _descend(columns, y, penalty, allowed_gap, max_iter)
        self._note_convergence(converged, steps, "Raise alpha or max_iter, or standardise the columns.")
        self._set_slopes(w)
        return self


def _descend(columns: Array, y: Array, penalty: float, allowed_gap: float, max_iter: int) -> tuple[Array, int, bool]:
    """Return the coefficients, the sweeps made and whether they converged.

    This loop is not compiled, so that Ctrl-C can stop a long fit.
    """
    w, residuals = np.zeros(len(columns)), y.copy()
    squared_lengths = np.einsum("ji,ji->j", columns, columns)
    for done in range(0, max_iter, _SWEEPS_A_ROUND):
        sweeps = min(_SWEEPS_A_ROUND, max_iter - done)
        _sweep(columns, squared_lengths, penalty, sweeps, w, residuals)
        if _duality_gap(columns, y, w, residuals, penalty) <= allowed_gap:
            return w, done + sweeps, True
    return w, max_iter, False


@fast_math_kernel
def _sweep(columns: Array, squared_lengths: Array, penalty: float, sweeps: int, w: Array, residuals: Array) -> None:
    """Minimise over one coefficient at a time. The first sweep visits every column, and the rest only those in use."""
    for sweep in range(sweeps):
        for j in range(len(columns)):
            if squared_lengths[j] > 0 and (sweep == 0 or w[j] != 0):
                correlation = _dot(columns[j], residuals) + squared_lengths[j] * w[j]
                thresholded = np.sign(correlation) * max(abs(correlation) - penalty, 0.0)
                change = thresholded / squared_lengths[j] - w[j]
                if change != 0:
                    w[j] += change
                    for i in range(len(residuals)):
                        residuals[i] -= change * columns[j, i]


@fast_math_kernel
def _duality_gap(columns: Array, y: Array, w: Array, residuals: Array, penalty: float) -> float:
    """Return the objective less that of the dual, at the residuals scaled down until they are feasible there."""
    strongest, l1_norm = penalty, 0.0
    for j in range(len(columns)):
        strongest = max(strongest, abs(_dot(columns[j], residuals)))
        l1_norm += abs(w[j])
    scale = penalty / strongest
    return (1 + scale**2) * _dot(residuals, residuals) / 2 + penalty * l1_norm - scale * _dot(residuals, y)


@fast_math_kernel
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
