"""The penalty of ridge or lasso that has the least held-out error.

It chooses as `GridSearch` would, but reads each fold's rows once, not once a penalty: a squared error depends on them
only through the triangular factor R of their QR decomposition.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ngramlab import estimators
from ngramlab.estimators.checks import Array
from ngramlab.estimators.contract import Wrapper
from ngramlab.estimators.numerics.products import column_means
from ngramlab.estimators.numerics.scatter import triangle


@dataclass(eq=False)
class PenaltySearch(Wrapper):
    """Fits `estimator_` with the best of `penalties` (the first, in a tie).

    It cross-validates in five folds, or in two if there are under 10 rows or over 10,000.
    """

    estimator: Any
    penalties: list[float]
    seed: int = 0

    def fit(self, X: Array, y: Array) -> Self:
        folds = estimators.k_fold(len(y), 5 if 10 <= len(y) <= 10_000 else 2, seed=self.seed)
        errors = sum(self._errors(X, y, train, test) for train, test in folds)
        self.estimator_ = replace(self.estimator, alpha=self.penalties[np.argmin(errors)]).fit(X, y)
        return self

    def _errors(self, X: Array, y: Array, train: Array, test: Array) -> Array:
        """Return each penalty's mean squared error on the rows `test`."""
        seen = X.take(train, axis=0)
        mean, centred = column_means(seen), y - y[train].mean()
        R, held_out = triangle(seen, mean, centred[train]), triangle(X.take(test, axis=0), mean, centred[test])
        if isinstance(self.estimator, estimators.Lasso):  # Its penalty is set against the mean error, not the sum.
            R *= np.sqrt(len(R) / len(train))
        columns, target = R[:, :-1].copy(), R[:, -1].copy()
        models = (replace(self.estimator, alpha=penalty, fit_intercept=False) for penalty in self.penalties)
        slopes = np.array([model.fit(columns, target).coef_ for model in models])
        return ((slopes @ held_out[:, :-1].T - held_out[:, -1]) ** 2).sum(axis=1) / len(test)
