"""What the linear classifiers share: their scores, and the weights of classes."""

from typing import Any

import numpy as np

from ngramlab.estimators.checks import Array, check_choice
from ngramlab.estimators.contract import Classifier
from ngramlab.estimators.numerics.products import product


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
