"""How well predictions match the labels."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from ngramlab.display import Displayed
from ngramlab.documents.classifier.calibration import micro_and_macro_f1
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.moments import estimate_proportion
from ngramlab.estimators.metrics import binned_gap, calibration_error, confusion, f1_of_counts


@dataclass(frozen=True)
class ClassFigures:
    label: str
    documents: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Evaluation(Displayed):
    """The figures for one label a document. `baseline` is the accuracy of always giving the commonest label.

    `confusion[i][j]` counts the documents of `classes[i]` that were given `classes[j]`.
    """

    documents: int
    accuracy: float
    #: Wilson's 95% interval.
    accuracy_interval: tuple[float, float]
    baseline: float
    macro_f1: float
    calibration_error: float
    classes: list[ClassFigures]
    confusion: list[list[int]]
    #: How many documents copy a training document or, in cross-validation, nearly copy an earlier one in their fold.
    duplicates: int = 0
    folds: int | None = None

    @classmethod
    def of(
        cls, truth: list[str], labels: list[str], probabilities: Array, duplicates: int = 0, folds: int | None = None
    ) -> Self:
        """Judge probabilities that have a column for each of `labels`. The truth may hold other labels too."""
        y = np.array(truth)
        table = confusion(y, np.array(labels)[probabilities.argmax(axis=1)])
        accuracy = estimate_proportion(int(table.counts.trace()), len(y))
        return cls(
            documents=len(y),
            accuracy=accuracy.estimate,
            accuracy_interval=(accuracy.low, accuracy.high),
            baseline=float(table.support.max() / len(y)),
            macro_f1=float(table.f1.mean()),
            calibration_error=calibration_error(y, probabilities, labels),
            classes=_figures(table.classes, table.counts.diagonal(), table.support, table.counts.sum(axis=0)),
            confusion=table.counts.tolist(),
            duplicates=duplicates,
            folds=folds,
        )

    def as_columns(self) -> dict[str, list[Any]]:
        return figure_columns(self.classes)


@dataclass(frozen=True)
class ThresholdEvaluation(Evaluation):
    """Adds the share of documents whose likeliest label reaches a `threshold`, and the accuracy among those."""

    threshold: float = 0.0
    answered: float = 1.0
    answered_accuracy: float | None = None


@dataclass(frozen=True)
class MultiEvaluation(Displayed):
    """The figures for several labels a document. Precision, recall and micro F1 count pairs of document and label."""

    documents: int
    micro_f1: float
    #: The mean F1 of the labels that some document has or is given.
    macro_f1: float
    precision: float
    recall: float
    #: The share of documents whose whole set of labels is right.
    accuracy: float
    #: The micro F1 of always giving the commonest label alone.
    baseline: float
    #: Over the pairs with a probability of 0.1 or more. The others are so many that they would hide any error.
    calibration_error: float
    classes: list[ClassFigures]
    duplicates: int = 0
    folds: int | None = None

    @classmethod
    def of(
        cls,
        truth: Sequence[tuple[str, ...]],
        labels: list[str],
        probabilities: Array,
        is_given: Array,
        duplicates: int = 0,
        folds: int | None = None,
    ) -> Self:
        """Judge the labels that were given, in a column for each of `labels`. The truth may hold others too."""
        names = labels + sorted({label for own in truth for label in own} - set(labels))
        column_of = {name: column for column, name in enumerate(names)}
        has_label = np.zeros((len(truth), len(names)), bool)
        for row, own in enumerate(truth):
            has_label[row, [column_of[label] for label in own]] = True
        is_likely = probabilities >= 0.1
        outcomes = has_label[:, : len(labels)][is_likely]
        is_given = np.pad(is_given, ((0, 0), (0, len(names) - len(labels))))
        right, true, given = (has_label & is_given).sum(axis=0), has_label.sum(axis=0), is_given.sum(axis=0)
        micro_f1, macro_f1 = micro_and_macro_f1(has_label, is_given)
        shown = true + given > 0
        return cls(
            documents=len(truth),
            micro_f1=micro_f1,
            macro_f1=macro_f1,
            precision=float(right.sum() / max(given.sum(), 1)),
            recall=float(right.sum() / max(true.sum(), 1)),
            accuracy=float((has_label == is_given).all(axis=1).mean()),
            baseline=float(f1_of_counts(true.max(), true.sum(), np.array(len(truth)))),
            calibration_error=binned_gap(probabilities[is_likely], outcomes) if len(outcomes) else 0.0,
            classes=_figures(np.array(names)[shown], right[shown], true[shown], given[shown]),
            duplicates=duplicates,
            folds=folds,
        )

    def as_columns(self) -> dict[str, list[Any]]:
        return figure_columns(self.classes)


def judge_one_label(
    truth: list[str], labels: list[str], P: Array, threshold: float | None, duplicates: int, folds: int | None = None
) -> Evaluation:
    """Return an `Evaluation`, which says what a `threshold` would do if there is one."""
    result = Evaluation.of(truth, labels, P, duplicates, folds)
    if threshold is None:
        return result
    is_answered = P.max(axis=1) >= threshold
    is_right = np.array(labels)[P.argmax(axis=1)] == np.array(truth)
    accuracy = float(is_right[is_answered].mean()) if is_answered.any() else None
    return ThresholdEvaluation(
        **vars(result), threshold=threshold, answered=float(is_answered.mean()), answered_accuracy=accuracy
    )


def figure_columns(classes: list[ClassFigures]) -> dict[str, list[Any]]:
    """Return the figures as the columns of a table, with a row a label."""
    return {field.name: [getattr(row, field.name) for row in classes] for field in fields(ClassFigures)}


def _figures(labels: Array, right: Array, true: Array, given: Array) -> list[ClassFigures]:
    """Return each label's figures, from how many documents have it (`true`), are `given` it, and both (`right`)."""
    precision, recall = right / np.maximum(given, 1), right / np.maximum(true, 1)
    columns = (labels, true, precision, recall, f1_of_counts(right, true, given))
    return list(map(ClassFigures, *(column.tolist() for column in columns)))
