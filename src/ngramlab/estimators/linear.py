"""What the linear classifiers share: scores, class weights, and a truncated Newton method for smooth losses."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix, check_choice, is_sparse
from ngramlab.estimators.contract import Classifier
from ngramlab.estimators.products import column_means, column_squares, less_means, product, transposed_product

#: Up to this many dense columns, Newton's steps are preconditioned by their whole covariance.
FEW_COLUMNS = 200


class LinearClassifier(Classifier):
    """Scores X `coef_`' + `intercept_`. `coef_` has a row a class or, for two classes, one row for the second.

    `coef_` lies in memory column by column. Restore it that way, or every call will copy it.
    """

    accepts_sparse = keeps_float32 = True
    coef_: Array
    intercept_: Array

    def decision_function(self, X: Any) -> Array:
        """Return a score for each row and class. For two classes it is one score, positive for the second."""
        scores = product(self._input(X), self.coef_.T) + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores


def class_weights(setting: str | None, codes: Array, weights: Array, classes: int) -> Array:
    """Return each class's weight: 1 or, for "balanced", what gives every class that has rows the same total."""
    check_choice("class_weight", setting, (None, "balanced"))
    totals = np.bincount(codes, weights, classes)
    if setting is None:
        return np.ones(classes)
    return totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, np.inf))


class Loss(NamedTuple):
    """A loss at some scores: its sum, its derivatives, its Hessian's diagonal, and its Hessian as a function."""

    value: float
    slopes: Array
    bends: Array
    hessian_times: Callable[[Array], Array]


def newton(
    X: Matrix, loss: Callable[[Array], Loss], outputs: int, intercept_penalty: float | None, tol: float, max_iter: int
) -> tuple[Array, Array, int, bool]:
    """Minimise loss(XW + b) + (|W|² + intercept_penalty |b|²) / 2. A penalty of None holds b at zero.

    Return W, b, the steps taken, and whether the preconditioned gradient fell to the share `tol` of its first length.
    Each step is solved roughly by conjugate gradients, and halved until it lowers the objective.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    n, d = X.shape
    # With a free intercept, centring changes nothing but the rounding, which large means would ruin.
    mean = X.mean(axis=0) if intercept_penalty == 0 and not is_sparse(X) else None
    X = X if mean is None else X - mean
    # Sparse columns are centred inside the products, which takes away the Hessian's largest eigenvalue.
    centre = less_means if intercept_penalty == 0 and is_sparse(X) else lambda V: V
    penalty, free = intercept_penalty or 0.0, intercept_penalty is not None

    def forward(P: Array) -> Array:
        return centre(product(X, P[:d])) + P[d]

    def backward(P: Array, slopes: Array) -> Array:
        out = np.empty_like(P)
        np.add(transposed_product(X, centre(slopes)), P[:d], out=out[:d])
        out[d] = free * (slopes.sum(axis=0) + penalty * P[d])
        return out

    def inner(P: Array, Q: Array) -> float:
        return float(np.vdot(P[:d], Q[:d]) + penalty * P[d] @ Q[d])

    def operator(function: Callable[[Array], Array]) -> Any:
        return LinearOperator((W.size, W.size), lambda p: function(p.reshape(W.shape)).ravel(), dtype=X.dtype)

    W, scores, moments = np.zeros((d + 1, outputs), X.dtype), np.zeros((n, outputs)), _moments(X, free)
    now, first, eps = loss(scores), 0.0, float(np.finfo(X.dtype).eps)
    rounding = 30 * eps * np.sqrt(now.value)
    for step in range(max_iter + 1):
        gradient = backward(W, now.slopes)
        root, root_transposed = _preconditioner(moments, now.bends.mean() + 1e-12, penalty, X.dtype)
        scaled = root_transposed(gradient)
        length = float(np.linalg.norm(scaled))
        first = first or length
        if not np.isfinite(length):
            raise InputError("The gradient overflows. Lower C, or standardise the columns.")
        if (converged := length <= max(tol * first, rounding)) or step == max_iter:
            break

        def curvature(P: Array, now: Loss = now, root: Any = root, back: Any = root_transposed) -> Array:
            Q = root(P)
            out = back(backward(Q, now.hessian_times(forward(Q))))
            out[d] += 10 * eps * P[d]  # The softmax is flat along a shift of all intercepts.
            return out

        accuracy = max(min(0.3, np.sqrt(length / first)), 0.5 * tol * first / length)
        P = root(cg(operator(curvature), -scaled.ravel(), rtol=accuracy, maxiter=250)[0].reshape(W.shape))
        along, descent, cross, square = forward(P), float(np.vdot(gradient, P)), inner(W, P), inner(P, P)
        for t in (0.5**halvings for halvings in range(40)):
            trial = loss(scores + t * along)
            if trial.value + t * cross + t * t * square / 2 <= now.value + 1e-4 * t * descent:
                break
        else:  # Rounding hides any further gain.
            converged = length <= 10 * np.sqrt(eps) * max(first, np.sqrt(now.value))
            break
        W += t * P
        scores, now = scores + t * along, trial
    b = W[d].astype(float)
    if intercept_penalty == 0:
        b -= (column_means(X) if mean is None else mean.astype(float)) @ W[:d]
    return W[:d], b, step, converged


def _moments(X: Matrix, intercept: bool) -> Array:
    """Return [X 1]'[X 1] for a few dense columns, and otherwise its diagonal."""
    if is_sparse(X) or X.shape[1] > FEW_COLUMNS:
        return np.append(column_squares(X), X.shape[0])
    X = X.astype(float, copy=False)
    sums = X.sum(axis=0)[None] * intercept
    return np.block([[X.T @ X, sums.T], [sums, len(X)]])


def _preconditioner(moments: Array, bend: float, penalty: float, dtype: Any) -> tuple[Any, Any]:
    """Return the products with R and with R', where R R' roughly inverts the Hessian."""
    penalties = np.append(np.ones(len(moments) - 1), penalty)
    if moments.ndim == 1:
        # Most eigenvalues of a wide problem equal the penalty, which scaling would spoil. Only outliers are scaled.
        sizes = np.append(bend * moments[:-1] / 100, bend * moments[-1] + penalty)
        heavy = np.flatnonzero((sizes > 1) | (penalties != 1))

        def scaled(P: Array) -> Array:
            P = P.copy()
            P[heavy] /= np.sqrt(sizes[heavy, None])
            return P

        return scaled, scaled
    scale = (bend * moments.diagonal() + penalties)[:, None] ** -0.5
    correlations = bend * moments * scale * scale.T
    np.fill_diagonal(correlations, 1 + 1e-12)
    R = (scale * np.linalg.inv(np.linalg.cholesky(correlations)).T).astype(dtype)
    return (lambda P: R @ P), (lambda P: R.T @ P)
