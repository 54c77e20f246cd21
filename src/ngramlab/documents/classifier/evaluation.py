"""How well predictions match the labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ngramlab.display import Displayed
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.moments import estimate_proportion
from ngramlab.estimators.metrics import calibration_error, confusion


@dataclass(frozen=True)
class ClassFigures:
    label: str
    documents: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Evaluation(Displayed):
    """`confusion[i][j]` of `classes[i]` were given `classes[j]`. `baseline` is the commonest label's share."""

    documents: int
    accuracy: float
    #: Wilson's 95% interval.
    accuracy_interval: tuple[float, float]
    baseline: float
    macro_f1: float
    calibration_error: float
    classes: list[ClassFigures]
    confusion: list[list[int]]
    #: Documents that copy a training document or, in cross-validation, an earlier one in their own fold.
    duplicates: int = 0
    folds: int | None = None

    @classmethod
    def of(cls, truth: list[str], labels: list[str], probabilities: Array, **rest: Any) -> "Evaluation":
        """Judge probabilities that have a column for each of `labels`. The truth may hold other labels too."""
        y, n = np.array(truth), len(truth)
        table = confusion(y, np.array(labels)[probabilities.argmax(axis=1)])
        share = estimate_proportion(int(table.counts.trace()), n)
        columns = (table.classes, table.support, table.precision, table.recall, table.f1)
        return cls(
            n,
            share.estimate,
            (share.low, share.high),
            float(table.support.max() / n),
            float(table.f1.mean()),
            calibration_error(y, probabilities, labels),
            list(map(ClassFigures, *(column.tolist() for column in columns))),
            table.counts.tolist(),
            **rest,
        )
