"""From a method's scores to probabilities, by curves that are fitted to the scores of held-out documents."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from ngramlab.estimators.checks import Array
from ngramlab.estimators.metrics import f1_of_counts
from ngramlab.estimators.selection.calibration import Calibrator, softmax_of_curve

#: The thresholds that are tried are height · n / (n + easing), for a label with n training documents.
_HEIGHTS, _EASINGS = (0.5, 0.45, 0.4, 0.35, 0.3), (0, 2, 5, 15, 40)
#: Thresholds whose micro F1 is within this much of the best are told apart by their macro F1.
_MICRO_F1_SLACK = 0.002
#: Added to a probability before its logarithm is taken.
_LEAST_PROBABILITY = 1e-15
#: With more pairs of document and label than this, `SeveralLabels.fit` samples the easy ones.
_MANY_PAIRS = 50_000


@dataclass(frozen=True)
class OneLabel:
    """Each document has one label, so its probabilities sum to 1. The fields are those of a `Calibrator`."""

    temperature: float
    knots: Array
    slopes: Array

    @classmethod
    def fit(cls, scores: Array, has_label: Array, sizes: Array) -> Self:
        fitted = Calibrator(bend=True).fit(scores, has_label.argmax(axis=1), np.arange(len(sizes)))
        return cls(fitted.temperature_, fitted.knots_, fitted.slopes_)

    @classmethod
    def guess(cls, training_scores: Array, sizes: Array) -> Self:
        """Return a cautious calibration, for when no document could be held out."""
        spread = float(np.ptp(training_scores, axis=1).mean())
        return cls(max(spread / 2, 0.2), np.empty(0), np.ones(1))

    @classmethod
    def from_record(cls, record: dict[str, Any], sizes: Array) -> Self:
        temperature = float(record["temperature_"])
        knots, slopes = np.array(record["knots_"], float), np.array(record["slopes_"], float)
        if knots.ndim != 1 or slopes.shape != (len(knots) + 1,) or not (temperature > 0 and (slopes > 0).all()):
            raise ValueError("its calibration is out of range")
        return cls(temperature, knots, slopes)

    def record(self) -> dict[str, Any]:
        return {"temperature_": self.temperature, "knots_": self.knots.tolist(), "slopes_": self.slopes.tolist()}

    def probabilities(self, scores: Array) -> Array:
        return softmax_of_curve(np.ascontiguousarray(scores, float), self.knots, self.tempered_slopes)

    def log_loss(self, scores: Array, has_label: Array) -> float:
        return float(-np.log(self.probabilities(scores)[has_label] + _LEAST_PROBABILITY).mean())

    @cached_property
    def tempered_slopes(self) -> Array:
        return self.slopes / self.temperature


@dataclass(frozen=True)
class SeveralLabels:
    """Each label has a probability of its own: one logistic regression, for all labels, on the `_terms` of its score.

    Scores are first divided by `unit`, which puts a typical wrong label at -1. A document is given the labels that
    reach their `thresholds`. With `at_least_one`, it is always given its likeliest label.
    """

    unit: float
    weights: Array
    intercept: float
    sizes: Array
    thresholds: Array
    at_least_one: bool = False

    @classmethod
    def fit(cls, scores: Array, has_label: Array, sizes: Array) -> Self:
        """Fit to held-out scores. `sizes` counts each label's training documents. Every threshold starts at 0.5."""
        from ngramlab.estimators.linear.logistic import LogisticRegression

        if has_label.all() or not has_label.any():
            return cls.guess(scores, sizes)
        unit = _unit(scores[~has_label])
        # Most pairs of document and label are easy: wrong, with a low score. One in ten is kept, at tenfold weight.
        is_easy = ~has_label & (scores < np.quantile(scores, 0.9)) & (scores.size > _MANY_PAIRS)
        is_kept = ~is_easy | (np.random.default_rng(0).random(scores.shape) < 0.1)
        terms = np.column_stack([term[is_kept] for term in _terms(scores / unit, sizes)])
        fitted = LogisticRegression(C=10).fit(terms, has_label[is_kept], np.where(is_easy[is_kept], 10.0, 1.0))
        return cls(unit, fitted.coef_[0], float(fitted.intercept_[0]), sizes, np.full(len(sizes), 0.5))

    @classmethod
    def guess(cls, training_scores: Array, sizes: Array) -> Self:
        """Return a cautious calibration, for when no document could be held out."""
        weights = np.array([2.0, 0, 0, 0, 0])  # Of the `_terms`, only the score itself counts.
        return cls(_unit(training_scores.min(axis=1)), weights, 0.0, sizes, np.full(len(sizes), 0.5))

    @classmethod
    def from_record(cls, record: dict[str, Any], sizes: Array) -> Self:
        unit, intercept = float(record["unit"]), float(record["intercept"])
        weights, thresholds = np.array(record["weights"], float), np.array(record["thresholds"], float)
        if not unit > 0 or weights.shape != (5,) or thresholds.shape != sizes.shape:
            raise ValueError("its calibration is out of range")
        return cls(unit, weights, intercept, sizes, thresholds, bool(record["at_least_one"]))

    def record(self) -> dict[str, Any]:
        return {
            "unit": self.unit,
            "weights": self.weights.tolist(),
            "intercept": self.intercept,
            "thresholds": self.thresholds.tolist(),
            "at_least_one": self.at_least_one,
        }

    def probabilities(self, scores: Array) -> Array:
        log_odds = np.full(scores.shape, self.intercept)
        for weight, term in zip(self.weights, _terms(scores / self.unit, self.sizes), strict=True):
            log_odds += weight * term
        return 1 / (1 + np.exp(-np.maximum(log_odds, -100)))

    def log_loss(self, scores: Array, has_label: Array) -> float:
        P = self.probabilities(scores)
        return float(-np.log(np.where(has_label, P, 1 - P) + _LEAST_PROBABILITY).sum() / len(P))

    def given(self, P: Array, threshold: float | None = None) -> Array:
        """Mark the labels that each document is given. One `threshold` for all replaces the model's own rule."""
        if threshold is not None:
            return threshold <= P
        is_given = self.thresholds <= P
        # The likeliest label goes with any other that is given, though a rare one may pass a lower threshold.
        is_given[np.arange(len(P)), P.argmax(axis=1)] = self.at_least_one or is_given.any(axis=1)
        return is_given

    def with_best_thresholds(self, scores: Array, has_label: Array) -> Self:
        """Choose the thresholds by the F1 of held-out documents.

        A rare label has too few documents to choose its own threshold. The best threshold is half the F1 that can be
        reached (Lipton et al., 2014), and rare labels reach less. So thresholds fall with rarity along one curve.
        """
        P, trials = self.probabilities(scores), []
        for easing, height in product(_EASINGS, _HEIGHTS):
            trial = replace(self, thresholds=height * self.sizes / (self.sizes + easing))
            trials.append((trial, *micro_and_macro_f1(has_label, trial.given(P))))
        best_micro = max(micro for _, micro, _ in trials)
        close = [(trial, macro) for trial, micro, macro in trials if micro >= best_micro - _MICRO_F1_SLACK]
        return max(close, key=lambda pair: pair[1])[0]


Calibration = OneLabel | SeveralLabels


def micro_and_macro_f1(has_label: Array, is_given: Array) -> tuple[float, float]:
    """Return the F1 of all pairs of document and label, and the mean F1 of the labels that are true or given at all."""
    right, true, given = (has_label & is_given).sum(axis=0), has_label.sum(axis=0), is_given.sum(axis=0)
    each = f1_of_counts(right, true, given)[true + given > 0]
    return float(f1_of_counts(right.sum(), true.sum(), given.sum())), float(each.mean()) if len(each) else 0.0


def _unit(wrong_scores: Array) -> float:
    """Return how far below zero a typical wrong label scores, so that every method's scores can share one scale."""
    return max(-float(np.median(wrong_scores)), 0.5)


def _terms(S: Array, sizes: Array) -> list[Array]:
    """Return the five inputs of the logistic regression, each shaped like the scores `S`.

    Three make a piecewise-linear curve in the score. Then come the label's rarity, and the best score of another label.
    The last matters where labels compete: a weak score counts for more when no other label claims the document.
    """
    two_best = np.partition(S, -2, axis=1)[:, -2:]
    rival = np.where(two_best[:, 1:] == S, two_best[:, :1], two_best[:, 1:])
    log_sizes = np.log(sizes)
    rarity = np.broadcast_to(log_sizes.mean() - log_sizes, S.shape)
    return [S, np.maximum(S + 0.6, 0), np.maximum(S, 0), rarity, rival.clip(-1, 0)]
