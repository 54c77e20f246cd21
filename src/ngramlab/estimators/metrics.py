"""How good predictions are. Every function takes the truth first."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.display import Displayed
from ngramlab.errors import InputError
from ngramlab.estimators.checks import (
    Array,
    check_choice,
    check_count,
    check_labels,
    check_matrix,
    check_vector,
    check_weights,
    encode,
)


@dataclass(frozen=True)
class Confusion(Displayed):
    """`counts[i, j]` rows of class `classes[i]` were given class `classes[j]`. A ratio 0/0 counts as 0."""

    classes: Array
    counts: Array

    @property
    def support(self) -> Array:
        return self.counts.sum(axis=1)

    @property
    def precision(self) -> Array:
        return self.counts.diagonal() / np.maximum(self.counts.sum(axis=0), 1)

    @property
    def recall(self) -> Array:
        return self.counts.diagonal() / np.maximum(self.support, 1)

    @property
    def f1(self) -> Array:
        return f1_of_counts(self.counts.diagonal(), self.support, self.counts.sum(axis=0))


def f1_of_counts(right: Array, true: Array, given: Array) -> Array:
    """Return each label's F1, from how many rows have it (`true`), are `given` it, and both (`right`)."""
    return 2 * right / np.maximum(true + given, 1)


def accuracy(y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the share of labels that are right."""
    y, predicted = _label_pair(y, predicted)
    return float(np.average(y == predicted, weights=_weights(sample_weight, len(y))))


def confusion(y: ArrayLike, predicted: ArrayLike) -> Confusion:
    """Count each pair of true and predicted label, over every class that occurs in either."""
    y, predicted = _label_pair(y, predicted)
    classes, codes = encode(np.concatenate([y, predicted]))
    k = len(classes)
    return Confusion(classes, np.bincount(codes[: len(y)] * k + codes[len(y) :], minlength=k * k).reshape(k, k))


def f1_score(y: ArrayLike, predicted: ArrayLike, average: str = "macro") -> float:
    """Return the classes' mean F1: "macro" counts each class once, and "weighted" by its number of rows."""
    check_choice("average", average, ("macro", "weighted"))
    table = confusion(y, predicted)
    return float(np.average(table.f1, weights=table.support if average == "weighted" else None))


def log_loss(y: ArrayLike, probabilities: ArrayLike, classes: ArrayLike | None = None) -> float:
    """Return the mean of -ln p(true class), with p at least 2^-52.

    `classes` names the columns; by default they are the sorted labels of `y`. A label without a column has p = 0.
    """
    P, is_true = _probabilities_and_truth(y, probabilities, classes)
    return float(-np.log(np.maximum((P * is_true).sum(axis=1), np.finfo(float).eps)).mean())


def calibration_error(
    y: ArrayLike, probabilities: ArrayLike, classes: ArrayLike | None = None, bins: int = 10
) -> float:
    """Return the expected calibration error of the most probable class.

    Rows go into bins of equal width by that probability. The error is the mean over rows of the gap between their
    bin's accuracy and its mean probability. `classes` is as in `log_loss`.
    """
    P, is_true = _probabilities_and_truth(y, probabilities, classes)
    return binned_gap(P.max(axis=1), is_true[np.arange(len(P)), P.argmax(axis=1)], bins)


def binned_gap(probabilities: Array, outcomes: Array, bins: int = 10) -> float:
    """Return the mean gap between probabilities and how often their outcomes came true, within bins of equal width."""
    bin_of = np.minimum((probabilities * check_count("bins", bins)).astype(int), bins - 1)
    return float(np.abs(np.bincount(bin_of, outcomes - probabilities)).sum() / len(probabilities))


def roc_auc(is_positive: ArrayLike, scores: ArrayLike) -> float:
    """Return the chance that a positive row outscores a negative one, a tie counting half."""
    positive = check_vector(is_positive) > 0
    scores = check_vector(scores, len(positive), "scores")
    if positive.all() or not positive.any():
        raise InputError("There is one class only. The area under the curve needs positive and negative rows.")
    negatives = np.sort(scores[~positive])
    beaten = sum(np.searchsorted(negatives, scores[positive], side).mean() for side in ("left", "right")) / 2
    return float(beaten / len(negatives))


def adjusted_rand_index(y: ArrayLike, clusters: ArrayLike) -> float:
    """Return how far two groupings agree beyond chance: 1 if they are the same, and about 0 if they are unrelated.

    It is (both - expected) / (mean of each alone - expected), in pairs of rows that share a group (Hubert and Arabie).
    """
    classes = encode(check_labels(y))[1]
    groups = encode(check_labels(clusters, len(classes), "clusters"))[1]
    in_class, in_group = _pairs_that_share(classes), _pairs_that_share(groups)
    in_both = _pairs_that_share(classes * (groups.max() + 1) + groups)
    if in_class == in_group == in_both:
        return 1.0
    expected = in_class * in_group / math.comb(len(classes), 2)
    return (in_both - expected) / ((in_class + in_group) / 2 - expected)


def mean_squared_error(y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the mean of (y - predicted)²."""
    y = check_vector(y)
    errors = y - check_vector(predicted, len(y), "predicted")
    return float(np.average(errors**2, weights=_weights(sample_weight, len(y))))


def r_squared(y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return 1 - mean squared error / variance of y. For a constant `y` that is 1 if exact, and otherwise 0."""
    y = check_vector(y)
    mean = np.average(y, weights=_weights(sample_weight, len(y)))
    error = mean_squared_error(y, predicted, sample_weight)
    variance = mean_squared_error(y, np.full(len(y), mean), sample_weight)
    return 1 - error / variance if variance > 0 else float(error == 0)


def _weights(sample_weight: ArrayLike | None, rows: int) -> Array | None:
    return None if sample_weight is None else check_weights(sample_weight, rows)


def _pairs_that_share(codes: Array) -> int:
    """Return the number of pairs of rows with the same code."""
    sizes = np.unique(codes, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())


def _label_pair(y: ArrayLike, predicted: ArrayLike) -> tuple[Array, Array]:
    y = check_labels(y)
    predicted = check_labels(predicted, len(y), "predicted")
    _refuse_mixed_kinds(y, predicted)
    return y, predicted


def _refuse_mixed_kinds(y: Array, other: Array) -> None:
    if (y.dtype.kind in "UST") != (other.dtype.kind in "UST"):
        raise InputError("One set of labels is text and the other numbers, so none can match. Convert one of them.")


def _probabilities_and_truth(y: ArrayLike, probabilities: ArrayLike, classes: ArrayLike | None) -> tuple[Array, Array]:
    """Return the checked probabilities, and a mask of the same shape that marks each row's true class."""
    P = check_matrix(probabilities)
    y = check_labels(y, len(P))
    classes = encode(y)[0] if classes is None else check_labels(classes, name="classes")
    _refuse_mixed_kinds(y, classes)
    if len(classes) != P.shape[1]:
        raise InputError(f"There are {P.shape[1]} columns of probabilities for {len(classes)} classes. Pass classes.")
    if P.min() < 0 or P.max() > 1 + 1e-6:
        raise InputError(f"The probabilities run from {P.min():g} to {P.max():g}. Give values from 0 to 1.")
    return P, y[:, None] == classes
