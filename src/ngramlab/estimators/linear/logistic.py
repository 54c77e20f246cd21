"""Logistic regression, binary and multinomial."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.estimators.checks import Array, Matrix, check_count, check_number, check_weights, encode_labels
from ngramlab.estimators.inference.probability import log_softmax
from ngramlab.estimators.linear.classifiers import ClassWeight, LinearClassifier, class_weights
from ngramlab.estimators.linear.sgd import SGD
from ngramlab.estimators.numerics.newton import Loss, newton


@dataclass(eq=False)
class LogisticRegression(LinearClassifier):
    """Minimises |W|² / 2 - C Σ_i ln p(y_i | x_i), where p is the softmax of the scores (for two classes, the sigmoid).

    Newton's method stops when the gradient has fallen to the share `tol` of its first length. A `solver` replaces it.
    """

    C: float = 1.0
    class_weight: ClassWeight = None
    fit_intercept: bool = True
    tol: float = 1e-4
    max_iter: int = 100
    solver: SGD | None = None

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        C = check_number("C", self.C, above=True)
        X = self._fit_input(X)
        classes, codes = encode_labels(y, X.shape[0])
        weights = check_weights(sample_weight, len(codes))
        costs = C * weights * class_weights(self.class_weight, classes, np.bincount(codes, weights))[codes]
        outputs, loss = (1, _binary_loss) if len(classes) == 2 else (len(classes), _multinomial_loss)
        if self.solver is None:
            tol, limit = check_number("tol", self.tol), check_count("max_iter", self.max_iter)
            intercept_penalty = 0.0 if self.fit_intercept else None
            W, b, steps, converged = newton(
                X, lambda scores: loss(scores, codes, costs), outputs, intercept_penalty, tol, limit
            )
            self._note_convergence(converged, steps, "Lower C, standardise the columns, or raise max_iter.")
        else:

            def batch_loss(scores: Array, batch: Array) -> tuple[float, Array]:
                return loss(scores, codes[batch], costs[batch])[:2]

            W, b, self.loss_curve_ = self.solver.minimise_linear(
                X, batch_loss, outputs, alpha=1, curvature=costs.mean() / 4, intercept=self.fit_intercept
            )
        self.classes_, self.coef_, self.intercept_ = classes, W.T, b - (b.mean() if outputs > 1 else 0)
        return self

    def predict_proba(self, X: Matrix) -> Array:
        """Return each class's probability for each row."""
        scores = self.decision_function(X)
        return np.exp(log_softmax(scores[:, None] * (0, 1) if scores.ndim == 1 else scores))


def _binary_loss(scores: Array, codes: Array, costs: Array) -> Loss:
    """With the margin m = ±score, the loss is ln(1 + e^-|m|) - min(m, 0), which cannot overflow."""
    signs, costs = 2.0 * codes[:, None] - 1, costs[:, None]
    margins = signs * scores
    small = np.exp(-np.abs(margins))
    value = np.vdot(costs, np.log1p(small) - np.minimum(margins, 0))
    shares = costs / (1 + small)
    curvatures = shares * small / (1 + small)
    slopes = -signs * shares * np.where(margins < 0, 1, small)
    return Loss(float(value), slopes, curvatures, lambda change: curvatures * change)


def _multinomial_loss(scores: Array, codes: Array, costs: Array) -> Loss:
    """Return Σ_i -costs[i] ln softmax(scores[i])[codes[i]], with its derivatives by the scores."""
    log_P, true = log_softmax(scores), (np.arange(len(codes)), codes)
    P = np.exp(log_P)
    weighted = costs[:, None] * P
    slopes = weighted.copy()
    slopes[true] -= costs

    def hessian_times(change: Array) -> Array:
        return weighted * (change - np.einsum("ij,ij->i", P, change)[:, None])

    return Loss(float(-np.sum(costs * log_P[true])), slopes, weighted * (1 - P), hessian_times)
