"""Choosing among the forms of a method, by how well each does on held-out documents."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from ngramlab.documents.classifier.calibration import Calibration, OneLabel, SeveralLabels
from ngramlab.documents.classifier.folds import Fold
from ngramlab.documents.classifier.targets import Targets
from ngramlab.estimators.checks import Array

#: One variant of a method's settings, such as an n-gram order or a scaling of the features.
Form = TypeVar("Form")


class Trial(NamedTuple):
    """The scores of the held-out documents, fold after fold, with their true labels and the calibration that fits."""

    scores: Array
    has_label: Array
    calibration: Calibration
    log_loss: float


@dataclass(frozen=True)
class Task:
    """What a method is given beside the texts: the labels, and the folds on which to try its forms."""

    targets: Targets
    folds: list[Fold]
    #: How much an error on each document costs a linear method.
    document_weights: Array

    @property
    def calibration_kind(self) -> type[OneLabel] | type[SeveralLabels]:
        return SeveralLabels if self.targets.several else OneLabel

    def choose(
        self, forms: Sequence[Form], held_out_scores: Callable[[Form], list[Array]], default: Form
    ) -> tuple[Form, Trial | None]:
        """Try the forms in turn, until one fails to lower the log loss. Return the best form and its trial.

        `held_out_scores` gives a form's scores for each fold. With no folds, the `default` is returned untried.
        """
        if not self.folds:
            return default, None
        has_label = np.concatenate([self.targets.has_label(test) for _, test in self.folds])
        best_form, best = default, None
        for form in forms:
            scores = np.concatenate(held_out_scores(form))
            calibration = self.calibration_kind.fit(scores, has_label, np.array(self.targets.sizes))
            trial = Trial(scores, has_label, calibration, calibration.log_loss(scores, has_label))
            if best is not None and trial.log_loss >= best.log_loss:
                break
            best_form, best = form, trial
        return best_form, best
