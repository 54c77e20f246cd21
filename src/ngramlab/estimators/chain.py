"""Transformers followed by a last estimator, fitted and used as one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import ArrayLike

from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Matrix
from ngramlab.estimators.contract import Learner, Wrapper, clone, weighted


@dataclass(eq=False)
class Chain(Wrapper):
    """`Chain([PCA(10), LinearSVM()])` feeds each step's output to the next. The fitted steps are in `steps_`.

    A step's settings are named after its class in lower case, as in `pca__n_components`; a second PCA is `pca2`.
    """

    steps: Sequence[Learner]

    def fit(self, X: Matrix, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit each step in turn. Weights go to the last."""
        steps: list[Any] = clone([*self.steps[:-1], self.estimator])
        *transformers, last = steps
        for step in transformers:
            if not hasattr(step, "fit_transform"):
                raise UsageError(f"{type(step).__name__} transforms nothing, so it can only be a chain's last step.")
            X = step.fit_transform(X, y)
        self.estimator_ = last.fit(X, y, **weighted(sample_weight))
        self.steps_ = steps
        return self

    @property
    def estimator(self) -> Any:
        if not self.steps:
            raise UsageError("The chain has no steps. Give a list of one estimator or more.")
        return self.steps[-1]

    def _first(self, fitted: bool = False) -> Any:
        return self.steps_[0] if fitted else next(iter(self.steps), None)

    def _prepared(self, X: Matrix) -> Matrix:
        for step in self.steps_[:-1]:
            X = step.transform(X)
        return X

    def _prepared_names(self, names: ArrayLike | None) -> ArrayLike | None:
        for step in self.steps_[:-1]:
            names = step.get_feature_names_out(names)
        return names

    def _parts(self) -> dict[str, Any]:
        parts: dict[str, Any] = {}
        met: Counter[str] = Counter()
        for step in self.steps:
            kind = type(step).__name__.lower()
            met[kind] += 1
            parts[kind if met[kind] == 1 else f"{kind}{met[kind]}"] = step
        return parts
