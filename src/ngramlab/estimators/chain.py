"""Transformers followed by a last estimator, fitted and used as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from ngramlab.errors import UsageError
from ngramlab.estimators.contract import Wrapper, clone


@dataclass(eq=False)
class Chain(Wrapper):
    """`Chain([PCA(10), LinearSVM()])` feeds each step's output to the next. The fitted steps are in `steps_`.

    A step's settings are named after its class in lower case, as in `pca__n_components`; a second PCA is `pca2`.
    """

    steps: Sequence[Any]

    def fit(self, X: Any, y: Any = None) -> Self:
        *transformers, last = clone([*self.steps[:-1], self.estimator])
        for step in transformers:
            if not hasattr(step, "fit_transform"):
                raise UsageError(f"{type(step).__name__} transforms nothing, so it can only be a chain's last step.")
            X = step.fit_transform(X, y)
        self.estimator_, self.steps_ = last.fit(X, y), [*transformers, last]
        self.n_features_in_ = self.steps_[0].n_features_in_
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X, y).transform(X)

    @property
    def estimator(self) -> Any:
        if not self.steps:
            raise UsageError("The chain has no steps. Give a list of one estimator or more.")
        return self.steps[-1]

    @property
    def takes_gram(self) -> bool:
        return any(getattr(step, "takes_gram", False) for step in self.steps[:1])

    def _prepared(self, X: Any) -> Any:
        for step in self.steps_[:-1]:
            X = step.transform(X)
        return X

    def _parts(self) -> dict[str, Any]:
        kinds = [type(step).__name__.lower() for step in self.steps]
        names = [kind + (str(kinds[:s].count(kind) + 1) if kind in kinds[:s] else "") for s, kind in enumerate(kinds)]
        return dict(zip(names, self.steps, strict=True))
