"""Bagging: the mean of one model fitted to many bootstrap samples, which lowers its variance."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Array, Matrix, check_count, check_vector, encode_labels
from ngramlab.estimators.contract import Classifier, Estimator, Regressor, clone, role_of
from ngramlab.estimators.selection.validation import in_columns
from ngramlab.estimators.trees.decision import TreeClassifier, TreeRegressor
from ngramlab.runtime.threads import thread_map


@dataclass(eq=False)
class _Bagging(Estimator):
    keeps_float32 = True

    #: The model to copy. By default it is a full tree.
    estimator: Estimator | None = None
    n_estimators: int = 25
    seed: int = 0

    @property
    def accepts_sparse(self) -> bool:  # type: ignore[override]
        return getattr(self.estimator, "accepts_sparse", False)

    def _fit_members(self, X: Matrix, y: Array, tree: Estimator) -> None:
        """Fit `estimators_` to bootstrap samples. They are copies of `estimator` or, without one, of `tree`."""
        member: Any = tree if self.estimator is None else self.estimator
        if role_of(member) not in (self.role, None) or getattr(member, "takes_gram", False):
            raise UsageError(f"{type(self).__name__} cannot use {member}. Give a {self.role} that takes rows.")

        def fit(random: np.random.Generator) -> Any:
            rows = random.integers(len(y), size=len(y))
            while self.role == "classifier" and np.ptp(y[rows]) == 0:  # One class alone cannot be learnt.
                rows = random.integers(len(y), size=len(y))
            return clone(member).fit(X[rows], y[rows])

        random = np.random.default_rng(check_count("seed", self.seed, 0))
        self.estimators_ = list(thread_map(fit, random.spawn(check_count("n_estimators", self.n_estimators))))


class BaggingClassifier(_Bagging, Classifier):
    """Averages the members' probabilities or, if they have none, their votes."""

    def fit(self, X: Matrix, y: ArrayLike) -> Self:
        X = self._fit_input(X)
        classes, codes = encode_labels(y, X.shape[0])
        self._fit_members(X, codes, TreeClassifier())
        self.classes_ = classes
        return self

    def predict_proba(self, X: Matrix) -> Array:
        X, codes = self._input(X), np.arange(len(self.classes_))

        def probabilities(member: Any) -> Array:
            if hasattr(member, "predict_proba"):
                return in_columns(member.predict_proba(X), member.classes_, codes)
            return member.predict(X)[:, None] == codes

        return np.divide(sum(map(probabilities, self.estimators_)), len(self.estimators_))


class BaggingRegressor(_Bagging, Regressor):
    """Averages the members' predictions."""

    def fit(self, X: Matrix, y: ArrayLike) -> Self:
        X = self._fit_input(X)
        self._fit_members(X, check_vector(y, X.shape[0]), TreeRegressor())
        return self

    def predict(self, X: Matrix) -> Array:
        X = self._input(X)
        return np.divide(sum(member.predict(X) for member in self.estimators_), len(self.estimators_))
