"""What the linear classifiers share: their scores, and the weights of classes."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Array, Matrix, check_choice, check_number
from ngramlab.estimators.contract import Classifier
from ngramlab.estimators.numerics.products import product

#: None, "balanced", or a weight for each of some classes.
ClassWeight: TypeAlias = str | Mapping[Any, float] | None


class LinearClassifier(Classifier):
    """Scores X `coef_`' + `intercept_`. `coef_` has a row a class or, for two classes, one row for the second.

    `coef_` lies in memory column by column. Restore it that way, or every call will copy it.
    """

    accepts_sparse = keeps_float32 = True
    coef_: Array
    #: Only after a fit by SGD.
    loss_curve_: Array
    intercept_: Array

    def decision_function(self, X: Matrix) -> Array:
        """Return a score for each row and class. For two classes it is one score, positive for the second."""
        scores = product(self._input(X), self.coef_.T) + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores


def class_weights(setting: ClassWeight, classes: Array, totals: Array) -> Array:
    """Return the weight of each of `classes`, whose rows have these total weights.

    None gives every class 1. A mapping gives weights by class, and 1 to those that it omits. "balanced" gives the
    weights that make the totals equal, and 0 to a class with no rows.
    """
    if isinstance(setting, Mapping):
        if unknown := setting.keys() - set(classes.tolist()):
            raise UsageError(f"class_weight names {unknown.pop()!r}, which no row has. Name the classes of y.")
        return np.array([check_number("class_weight", setting.get(name, 1)) for name in classes.tolist()])
    check_choice("class_weight", setting, (None, "balanced"))
    if setting is None:
        return np.ones(len(classes))
    return totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, np.inf))
