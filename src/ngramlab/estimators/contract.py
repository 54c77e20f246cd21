"""The contract of every estimator, which is also scikit-learn's, so that its tools can drive ours.

The constructor only stores settings; a dataclass does that. `fit` checks its input (see `checks`), learns attributes
that end in `_` and returns `self`. What it learns is plain arrays and numbers, so it can be stored without pickle.
"""

import copy
import inspect
from functools import cache
from typing import Any, ClassVar, Self, TypeVar

from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.estimators.checks import Array, Matrix, check_matrix
from ngramlab.estimators.metrics import accuracy, r_squared
from ngramlab.runtime.progress import log

Cloned = TypeVar("Cloned")
_signature: Any = cache(inspect.signature)


class Estimator:
    """Settings, fitted state and input checks. The class variables say what an estimator is and what it takes."""

    role: ClassVar[str | None] = None
    accepts_sparse: ClassVar[bool] = False
    keeps_float32: ClassVar[bool] = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings. With `deep`, those of nested estimators appear too, as `outer__inner`."""
        params = {name: getattr(self, name) for name in _signature(type(self)).parameters}
        if deep:
            for outer, part in self._parts().items():
                params[outer] = part
                params |= {f"{outer}__{inner}": value for inner, value in part.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change settings, named as `get_params` names them."""
        for name in sorted(params, key=lambda name: "__" in name):
            outer, _, inner = name.partition("__")
            if inner and outer in self._parts():
                self._parts()[outer].set_params(**{inner: params[name]})
            elif name in self.get_params(deep=False):
                setattr(self, name, params[name])
            else:
                known = ", ".join(self.get_params())
                raise UsageError(f"{type(self).__name__} has no setting {name!r}. Choose from {known}.")
        return self

    def get_state(self) -> dict[str, Any]:
        """Return all that `fit` learned."""
        return {name: value for name, value in vars(self).items() if name.endswith("_") and name[0] != "_"}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Take on what `get_state` gave, from an estimator with the same settings."""
        vars(self).update(state)
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self.get_params(deep=False).items())})"

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self.get_state())

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is there to import.
        from sklearn import utils

        return utils.Tags(
            estimator_type=None if self.role == "transformer" else self.role,
            target_tags=utils.TargetTags(required=self.role in ("classifier", "regressor")),
            transformer_tags=utils.TransformerTags() if hasattr(self, "transform") else None,
            classifier_tags=utils.ClassifierTags() if self.role == "classifier" else None,
            regressor_tags=utils.RegressorTags() if self.role == "regressor" else None,
            input_tags=utils.InputTags(sparse=self.accepts_sparse, pairwise=self.takes_gram),
        )

    @property
    def takes_gram(self) -> bool:
        """Whether `X` is a Gram matrix, so that a subset of the examples is a subset of its columns too."""
        return getattr(self, "kernel", None) == "precomputed"

    def _parts(self) -> dict[str, Any]:
        settings = self.get_params(deep=False)
        return {name: value for name, value in settings.items() if _is_estimator(value)}

    def _fit_input(self, X: Any, min_rows: int = 1) -> Matrix:
        """Check the matrix given to `fit`, and remember its width."""
        X = check_matrix(X, sparse=self.accepts_sparse, float32=self.keeps_float32, min_rows=min_rows, bounded=True)
        self.n_features_in_ = X.shape[1]
        return X

    def _input(self, X: Any) -> Matrix:
        """Check a matrix given to a fitted estimator."""
        self._check_fitted()
        X = check_matrix(X, sparse=self.accepts_sparse, float32=self.keeps_float32, bounded=True)
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} columns, but {type(self).__name__} was fitted on {self.n_features_in_}. "
                "Give the same columns in the same order."
            )
        return X

    def _check_fitted(self) -> None:
        if not self.get_state().keys() - {"n_features_in_"}:
            raise ModelError(f"This {type(self).__name__} has not been fitted. Call fit first.")

    def _note_convergence(self, converged: Any, steps: int, advice: str = "Raise max_iter or tol.") -> None:
        """Record how a solver ended, and warn if it ran out of steps."""
        self.converged_, self.n_iter_ = bool(converged), int(steps)
        if not converged:
            log.warning("%s did not converge in %d iterations. %s", type(self).__name__, steps, advice)


class Classifier(Estimator):
    """Predicts the class with the highest score or probability. A tie goes to the first class in sorted order."""

    role = "classifier"
    classes_: Array

    def predict(self, X: Any) -> Array:
        """Return the best class for each row."""
        best = class_scores(self, X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any) -> float:
        """Return the accuracy."""
        return accuracy(y, self.predict(X))


class Regressor(Estimator):
    """Predicts a number for each row."""

    role = "regressor"

    def score(self: Any, X: Any, y: Any) -> float:
        """Return R², the share of the variance of `y` that the predictions explain."""
        return r_squared(y, self.predict(X))


class Transformer(Estimator):
    """Maps each row to a new row."""

    role = "transformer"

    def fit_transform(self: Any, X: Any, y: Any = None) -> Matrix:
        """Fit to `X`, and return it transformed."""
        return self.fit(X, y).transform(X)


class Wrapper(Estimator):
    """Stands for another estimator: it has that one's role, and lends its methods once it has fitted `estimator_`."""

    estimator: Any
    estimator_: Any
    _lent = ("predict", "predict_proba", "decision_function", "transform", "score")

    def __getattr__(self, name: str) -> Any:
        if name in self._lent and hasattr(self.estimator, name):
            return lambda X, *rest: getattr(self._fitted(), name)(self._prepared(X), *rest)
        if name in ("classes_", "n_features_in_") and "estimator_" in vars(self):
            return getattr(self.estimator_, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    @property
    def role(self) -> str | None:  # type: ignore[override]
        return getattr(self.estimator, "role", None)

    @property
    def takes_gram(self) -> bool:
        return getattr(self.estimator, "takes_gram", False)

    def _fitted(self) -> Any:
        self._check_fitted()
        return self.estimator_

    def _prepared(self, X: Any) -> Any:
        return X


def clone(estimator: Cloned) -> Cloned:
    """Return an unfitted estimator with the same settings."""
    original: Any = estimator
    if type(original) in (list, tuple):
        return type(original)(clone(part) for part in original)
    if not _is_estimator(original):
        return copy.deepcopy(estimator)
    return type(original)(**{name: clone(value) for name, value in original.get_params(deep=False).items()})


def class_scores(classifier: Any, X: Any) -> Array:
    """Return a fitted classifier's decision values, or else its probabilities, with a column for every class."""
    if hasattr(classifier, "decision_function"):
        return score_columns(classifier.decision_function(X))
    return classifier.predict_proba(X)


def score_columns(scores: Array) -> Array:
    """Give the one decision value s of a two-class model as the columns -s and s. Other scores pass unchanged."""
    return scores[:, None] * (-1, 1) if scores.ndim == 1 else scores


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)
