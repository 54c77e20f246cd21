"""Probabilities from scores, by one temperature fitted on held-out scores.

A sigmoid for each class can make another class the most probable than the one predicted. One temperature cannot.
The two small searches are written out, since importing scipy's optimisers would take longer than they do.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_labels, check_vector, check_weights, encode_labels
from ngramlab.estimators.contract import Classifier, Wrapper, class_scores, clone, score_columns
from ngramlab.estimators.inference.probability import log_softmax
from ngramlab.estimators.selection.validation import Folds, cross_predict, make_folds

#: Scores bend at these quantiles of the runner-up's score.
_KNOTS = (0.25, 0.9)
_LEAST_SLOPE = 0.05


@dataclass(eq=False)
class Calibrator(Classifier):
    """Turns a row of class scores s into softmax(s / `temperature_`). One score a row is that of a second class.

    The temperature minimises the log loss against targets that leave the share 1 / (n + 2) to the wrong classes, by
    Laplace's rule, so that a few rows that are all right do not give certainty.

    One-against-the-rest scores are not log odds: a step counts for much among low scores, and for little once two
    classes both claim a row. With `bend`, every score first passes through the same rising curve of three straight
    pieces, with `slopes_` between the `knots_`. The order of the classes is still that of their scores.
    """

    bend: bool = False

    def fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Fit to held-out scores `X`. `classes` names its columns; by default they are the sorted labels of `y`."""
        S = self._fit_input(_as_columns(X))
        classes = encode_labels(y, len(S))[0] if classes is None else check_labels(classes, name="classes")
        is_true = check_labels(y, len(S))[:, None] == classes
        if len(classes) != S.shape[1] or len(classes) < 2 or not is_true.any(axis=1).all():
            raise InputError(f"The {S.shape[1]} columns of scores do not match the labels. Name them with classes.")
        weights = check_weights(sample_weight, len(S))
        doubt = 1 / (np.count_nonzero(weights) + 2)
        gaps = S - S.max(axis=1, keepdims=True)
        targets = np.where(is_true, 1 - doubt, doubt / (len(classes) - 1))
        self.classes_, self.temperature_ = classes, 1 / _inverse_temperature(gaps, targets, weights / weights.sum())
        self.knots_, self.slopes_ = np.empty(0), np.ones(1)
        if self.bend and len(classes) > 2:
            self.knots_ = np.quantile(np.partition(S, -2, axis=1)[:, -2], _KNOTS)
            pieces = _pieces(S, self.knots_) / self.temperature_
            self.slopes_ = _slopes(pieces, targets, weights * np.count_nonzero(weights) / weights.sum())
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability for each row of scores."""
        S = self._input(_as_columns(X))
        bent = np.einsum("k,kij->ij", self.slopes_, _pieces(S, self.knots_))
        P = np.exp(log_softmax(bent / self.temperature_))
        # Rounding can make the probabilities of nearly equal scores equal.
        rows, best = np.arange(len(S)), S.argmax(axis=1)
        tied = P.argmax(axis=1) != best
        P[rows[tied], best[tied]] = np.nextafter(P[tied].max(axis=1), 1)
        return P


@dataclass(eq=False)
class Calibrated(Wrapper):
    """A classifier fitted on all rows, with a `Calibrator` fitted on its scores for rows held out in `folds`."""

    estimator: Any
    folds: Folds = 3
    seed: int = 0

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        classes, _ = encode_labels(y)
        y, model = check_labels(y), clone(self.estimator)
        folds = make_folds(model, X, y, self.folds, groups, self.seed)
        if hasattr(model, "fit_held_out"):
            scores = model.fit_held_out(X, y, folds)
        else:
            model.fit(X, y)
            scores = np.concatenate([cross_predict(model, X, y, [fold], method="scores") for fold in folds])
        labels = np.concatenate([y[test] for _, test in folds])
        self.estimator_, self.calibrator_ = model, Calibrator().fit(_logits(model, scores), labels, classes)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability for each row. The most probable is the one that `predict` gives."""
        logits = class_logits(self._fitted(), X)
        return self.calibrator_.predict_proba(logits)


def class_logits(classifier: Any, X: Any) -> Array:
    """Return a fitted classifier's scores for each class, on the scale that a `Calibrator` takes."""
    return _logits(classifier, class_scores(classifier, X))


def _logits(model: Any, scores: Array) -> Array:
    """Return decision values as they are, and probabilities, which may be zero, on a like scale."""
    return scores if hasattr(model, "decision_function") else np.log(scores + 0.01)


def _as_columns(scores: Any) -> Any:
    return score_columns(check_vector(scores, name="X")) if np.ndim(scores) == 1 else scores


def _pieces(S: Array, knots: Array) -> Array:
    """Return the scores clipped to each stretch between knots."""
    return np.array([S.clip(low, high) for low, high in pairwise([-np.inf, *knots, np.inf])])


def _slopes(pieces: Array, targets: Array, weights: Array) -> Array:
    """Minimise the summed log loss of softmax(Σ slope · piece) plus |slopes - 1|², by damped Newton's steps."""
    wanted = np.einsum("kij,ij->ki", pieces, targets) @ weights

    def loss(slopes: Array) -> tuple[float, Array]:
        log_P = log_softmax(np.einsum("k,kij->ij", slopes, pieces))
        return float(np.sum((slopes - 1) ** 2) - np.einsum("ij,ij,i->", targets, log_P, weights)), np.exp(log_P)

    slopes = np.ones(len(pieces))
    value, P = loss(slopes)
    for _ in range(30):
        means = np.einsum("kij,ij->ki", pieces, P)
        centred = pieces - means[:, :, None]
        gradient = means @ weights - wanted + 2 * (slopes - 1)
        hessian = np.einsum("kij,lij->kl", centred * (P * weights[:, None]), centred) + 2 * np.eye(len(slopes))
        free = (slopes > _LEAST_SLOPE) | (gradient < 0)
        step = np.zeros(len(slopes))
        step[free] = np.linalg.solve(hessian[np.ix_(free, free)], -gradient[free])
        for halvings in range(20):
            trial = np.maximum(slopes + step / 2**halvings, _LEAST_SLOPE)
            if (found := loss(trial))[0] <= value:
                break
        if not found[0] < value - 0.01:
            break
        slopes, (value, P) = trial, found
    return slopes


def _inverse_temperature(S: Array, targets: Array, weights: Array) -> float:
    """Return the b > 0 at which the mean score under softmax(bS) is that under the targets.

    That mean rises with b, so Newton's steps are kept inside a shrinking bracket.
    """
    unit = float(-S.mean()) or 1.0
    S = S / unit
    wanted = weights @ np.einsum("ij,ij->i", targets, S)
    low, b, high = 1e-6, 1.0, 1e6
    for _ in range(100):
        E = np.exp(b * S)
        totals = E.sum(axis=1)
        E *= S
        means = E.sum(axis=1) / totals
        excess, variance = weights @ means - wanted, weights @ (np.einsum("ij,ij->i", E, S) / totals - means**2)
        low, high = (low, b) if excess > 0 else (b, high)
        step = excess / max(variance, 1e-100)
        if abs(step) < 1e-8 * b or high < low * (1 + 1e-8):
            break
        b = b - step if low < b - step < high else np.sqrt(low * high)
    return float(b / unit)
