"""Bagging: the mean of one model fitted to many bootstrap samples, which lowers its variance."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Array, Matrix, check_count, check_vector, encode_labels
from ngramlab.estimators.contract import Classifier, Estimator, Regressor, clone
from ngramlab.estimators.selection.validation import in_columns
from ngramlab.estimators.trees.decision import TreeClassifier, TreeRegressor
from ngramlab.runtime.threads import thread_map


@dataclass(eq=False)
class _Bagging(Estimator):
    accepts_sparse = keeps_float32 = True

    estimator: Any
    n_estimators: int = 25
    seed: int = 0

    def _fit_members(self, X: Matrix, y: Array) -> None:
        """Fit `estimators_`, each to as many rows as there are, drawn with replacement."""
        if getattr(self.estimator, "role", self.role) != self.role or getattr(self.estimator, "takes_gram", False):
            raise UsageError(f"{type(self).__name__} cannot use {self.estimator}. Give a {self.role} that takes rows.")

        def fit(random: np.random.Generator) -> Any:
            rows = random.integers(len(y), size=len(y))
            while self.role == "classifier" and np.ptp(y[rows]) == 0:
                rows = random.integers(len(y), size=len(y))
            return clone(self.estimator).fit(X[rows], y[rows])

        random = np.random.default_rng(check_count("seed", self.seed, 0))
        self.estimators_ = list(thread_map(fit, random.spawn(check_count("n_estimators", self.n_estimators))))


@dataclass(eq=False)
class BaggingClassifier(_Bagging, Classifier):
    """Averages the members' probabilities or, if they have none, their votes."""

    estimator: Any = field(default_factory=TreeClassifier)

    def fit(self, X: Any, y: Any) -> Self:
        X = self._fit_input(X)
        classes, codes = encode_labels(y, X.shape[0])
        self._fit_members(X, codes)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Array:
        X, codes = self._input(X), np.arange(len(self.classes_))

        def opinion(member: Any) -> Array:
            if hasattr(member, "predict_proba"):
                return in_columns(member.predict_proba(X), member.classes_, codes)
            return member.predict(X)[:, None] == codes

        return np.divide(sum(map(opinion, self.estimators_)), len(self.estimators_))


@dataclass(eq=False)
class BaggingRegressor(_Bagging, Regressor):
    """Averages the members' predictions."""

    estimator: Any = field(default_factory=TreeRegressor)

    def fit(self, X: Any, y: Any) -> Self:
        X = self._fit_input(X)
        self._fit_members(X, check_vector(y, X.shape[0]))
        return self

    def predict(self, X: Any) -> Array:
        X = self._input(X)
        return np.divide(sum(member.predict(X) for member in self.estimators_), len(self.estimators_))
