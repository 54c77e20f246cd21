"""Probabilities from scores, by one temperature fitted on held-out scores.

A sigmoid for each class can make another class the most probable than the one predicted. One temperature cannot.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError
from ngramlab.estimators.checks import (
    Array,
    Matrix,
    check_examples,
    check_labels,
    check_vector,
    check_weights,
    encode_labels,
)
from ngramlab.estimators.contract import Classifier, Learner, Wrapper, class_scores, clone, score_columns, weighted
from ngramlab.estimators.inference.probability import log_softmax
from ngramlab.estimators.numerics.newton import Loss, newton
from ngramlab.estimators.selection.validation import Folds, cross_predict, make_folds
from ngramlab.runtime.compiled import kernel

#: The curve through which scores pass has its knots at these quantiles of the runner-up's score.
_KNOTS = (0.25, 0.9)
#: Every piece of the curve rises at least this steeply, so that the classes keep their order.
_LEAST_SLOPE = 0.05
_LEAST_INVERSE_TEMPERATURE = 1e-6


@dataclass(eq=False)
class Calibrator(Classifier):
    """Turns a row of class scores s into softmax(s / `temperature_`). One score a row is that of a second class.

    The temperature minimises the log loss against targets that leave the share 1 / (n + 2) to the wrong classes, by
    Laplace's rule, so that a few rows that are all right do not give certainty.

    One-against-the-rest scores are not log odds: a step counts for much among low scores, and for little once two
    classes both claim a row. With `bend` and three classes or more, every score first passes through one rising curve
    of three straight pieces, with `slopes_` between the `knots_`. The classes keep the order of their scores.
    """

    bend: bool = False

    def fit(
        self, X: Matrix, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit to held-out scores `X`. `classes` names its columns; by default they are the sorted labels of `y`."""
        S = self._fit_input(_as_columns(X))
        classes = encode_labels(y, len(S))[0] if classes is None else check_labels(classes, name="classes")
        is_true = check_labels(y, len(S))[:, None] == classes
        if len(classes) != S.shape[1] or len(classes) < 2 or not is_true.any(axis=1).all():
            raise InputError(f"The {S.shape[1]} columns of scores do not match the labels. Name them with classes.")
        weights = check_weights(sample_weight, len(S))
        rows = np.count_nonzero(weights)
        weights = weights * rows / weights.sum()
        doubt = 1 / (rows + 2)
        targets = np.where(is_true, 1 - doubt, doubt / (len(classes) - 1))
        gaps = S - S.max(axis=1, keepdims=True)
        unit = float(-gaps.mean()) or 1.0
        inverse = max(_slopes(gaps[None] / unit, targets, weights, ridge=1e-6, tol=1e-6)[0], _LEAST_INVERSE_TEMPERATURE)
        self.classes_, self.temperature_ = classes, float(unit / inverse)
        self.knots_, self.slopes_ = np.empty(0), np.ones(1)
        if self.bend and len(classes) > 2:
            self.knots_ = np.quantile(np.partition(S, -2, axis=1)[:, -2], _KNOTS)
            pieces = _clipped_pieces(S, self.knots_) / self.temperature_
            self.slopes_ = np.maximum(_slopes(pieces, targets, weights, ridge=1, tol=0.01), _LEAST_SLOPE)
        return self

    def predict_proba(self, X: Matrix) -> Array:
        """Return each class's probability for each row of scores."""
        S = self._input(_as_columns(X))
        return softmax_of_curve(S, self.knots_, self.slopes_ / self.temperature_)


@dataclass(eq=False)
class Calibrated(Wrapper):
    """A classifier fitted on all rows, with a `Calibrator` fitted on its scores for rows held out in `folds`."""

    estimator: Learner
    folds: Folds = 3
    seed: int = 0

    def fit(
        self, X: Matrix, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        X = check_examples(X)
        classes, _ = encode_labels(y, X.shape[0])
        y, model = check_labels(y), clone(self.estimator)
        folds = make_folds(model, X, y, self.folds, groups, self.seed)
        weights = weighted(sample_weight)
        if hasattr(model, "fit_held_out"):
            scores = model.fit_held_out(X, y, folds, **weights)
        else:
            model.fit(X, y, **weights)
            scores = np.concatenate(
                [cross_predict(model, X, y, [fold], method="scores", sample_weight=sample_weight) for fold in folds]
            )
        held_out = np.concatenate([test for _, test in folds])
        own_weights = check_weights(sample_weight, len(y))[held_out]
        self.calibrator_ = Calibrator().fit(_logits(model, scores), y[held_out], classes, own_weights)
        self.estimator_ = model
        return self

    def predict_proba(self, X: Matrix) -> Array:
        """Return each class's probability for each row. The most probable is the one that `predict` gives."""
        logits = class_logits(self._fitted(), X)
        return self.calibrator_.predict_proba(logits)


def class_logits(classifier: Any, X: Matrix) -> Array:
    """Return a fitted classifier's scores for each class, on the scale that a `Calibrator` takes."""
    return _logits(classifier, class_scores(classifier, X))


def _logits(model: Any, scores: Array) -> Array:
    """Return decision values as they are, and probabilities p as ln(p + 0.01), since p may be zero."""
    return scores if hasattr(model, "decision_function") else np.log(scores + 0.01)


def _as_columns(scores: Matrix) -> Matrix:
    return score_columns(check_vector(scores, name="X")) if np.ndim(scores) == 1 else scores


def _clipped_pieces(S: Array, knots: Array) -> Array:
    """Return the scores clipped to each stretch between knots. Their weighted sum is a curve of straight pieces."""
    return np.array([S.clip(low, high) for low, high in pairwise([-np.inf, *knots, np.inf])])


@kernel
def curve(score: float, knots: Array, slopes: Array) -> float:
    """Return the curve of straight pieces at a score: Σ_k slopes[k] times the score clipped to piece k's stretch."""
    total, low = 0.0, -np.inf
    for k in range(len(knots)):
        total += slopes[k] * min(max(score, low), knots[k])
        low = knots[k]
    return total + slopes[-1] * max(score, low)


@kernel
def softmax_of_curve(S: Array, knots: Array, slopes: Array) -> Array:
    """Return the softmax of each row of scores, after the curve. The best score keeps the largest probability."""
    P = np.empty(S.shape)
    for i in range(len(S)):
        p, best = P[i], S[i].argmax()
        top = curve(S[i, best], knots, slopes)
        for j in range(len(p)):
            p[j] = math.exp(curve(S[i, j], knots, slopes) - top)
        p /= p.sum()
        if p.argmax() != best:  # Rounding made the probabilities of nearly equal scores equal.
            p[best] = np.nextafter(p.max(), 1.0)
    return P


def _slopes(pieces: Array, targets: Array, weights: Array, *, ridge: float, tol: float) -> Array:
    """Minimise the summed log loss of softmax(Σ slope · piece) plus ridge |slopes - 1|².

    To `newton` that is a linear model with a row for each score and a column a piece, whose weights are slopes - 1.
    """
    # A softmax ignores a shift of its whole row. Taking one away keeps the columns from hiding their differences.
    pieces = pieces - pieces.max(axis=2, keepdims=True)
    unit_slope_scores, costs = pieces.sum(axis=0), weights[:, None] / (2 * ridge)

    def loss(changes: Array) -> Loss:
        log_P = log_softmax(unit_slope_scores + changes.reshape(unit_slope_scores.shape))
        P = np.exp(log_P)
        weighted = costs * P

        def hessian_times(change: Array) -> Array:
            change = change.reshape(P.shape)
            return (weighted * (change - np.einsum("ij,ij->i", P, change)[:, None])).reshape(-1, 1)

        slopes, curvatures = weighted - costs * targets, weighted * (1 - P)
        value = -float(np.vdot(costs * targets, log_P))
        return Loss(value, slopes.reshape(-1, 1), curvatures.reshape(-1, 1), hessian_times)

    return 1 + newton(pieces.reshape(len(pieces), -1).T, loss, 1, None, tol, max_iter=100).weights[:, 0]
