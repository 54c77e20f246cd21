"""The contract of every estimator, which is also scikit-learn's, so that its tools can drive ours.

The constructor only stores settings; a dataclass does that. `fit` checks its input (see `checks`), learns attributes
that end in `_` and returns `self`. What it learns is plain arrays and numbers, so it can be stored without pickle.
"""

import copy
import inspect
from collections.abc import Callable
from functools import cache
from types import MethodType
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.display import Displayed
from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.estimators.checks import Array, Matrix, check_matrix
from ngramlab.estimators.metrics import accuracy, r_squared
from ngramlab.runtime.progress import log

Cloned = TypeVar("Cloned")
_signature: Any = cache(inspect.signature)


class NotFittedError(ModelError, ValueError):
    """An estimator was used before `fit`. It is a `ValueError` too, as scikit-learn's is."""


class Learner(Protocol):
    """An estimator of ours, of scikit-learn's or of a user's own: whatever can be cloned and fitted."""

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def set_params(self, **params: object) -> Self: ...

    def fit(self, X: Matrix, y: ArrayLike, /) -> Any: ...


class Estimator(Displayed):
    """Settings, fitted state and input checks. The class variables say what an estimator is and what it takes."""

    role: ClassVar[str | None] = None
    accepts_sparse: ClassVar[bool] = False
    accepts_missing: ClassVar[bool] = False
    takes_texts: ClassVar[bool] = False
    keeps_float32: ClassVar[bool] = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings. With `deep`, those of nested estimators appear too, as `outer__inner`."""
        params = {name: getattr(self, name) for name in _signature(type(self)).parameters}
        if deep:
            for outer, part in self._parts().items():
                params[outer] = part
                params |= {f"{outer}__{inner}": value for inner, value in part.get_params().items()}
        return params

    def set_params(self, **params: object) -> Self:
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
        return bool(self.get_state().keys() - {"n_features_in_", "feature_names_in_", "range_in_"})

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is there to import.
        from sklearn import utils

        return utils.Tags(
            estimator_type=None if self.role == "transformer" else self.role,
            target_tags=utils.TargetTags(required=self.role in ("classifier", "regressor")),
            transformer_tags=utils.TransformerTags() if hasattr(self, "transform") else None,
            classifier_tags=utils.ClassifierTags() if self.role == "classifier" else None,
            regressor_tags=utils.RegressorTags() if self.role == "regressor" else None,
            input_tags=utils.InputTags(
                two_d_array=not self.takes_texts,
                string=self.takes_texts,
                sparse=self.accepts_sparse,
                allow_nan=self.accepts_missing,
                pairwise=self.takes_gram,
            ),
        )

    @property
    def takes_gram(self) -> bool:
        """Whether `X` is a Gram matrix, so that a subset of the examples is a subset of its columns too."""
        return getattr(self, "kernel", None) == "precomputed"

    def _parts(self) -> dict[str, Any]:
        """Return the nested estimators, by the names that prefix their settings."""
        settings = self.get_params(deep=False)
        return {name: value for name, value in settings.items() if _is_estimator(value)}

    def _fit_input(self, X: Matrix, min_rows: int = 1) -> Matrix:
        """Check the matrix given to `fit`, and remember its width and any names of its columns."""
        vars(self).pop("feature_names_in_", None)
        if names := _column_names(X):
            self.feature_names_in_ = np.array(names, object)
        X = self._checked(X, min_rows)
        self.n_features_in_ = X.shape[1]
        # The lowest and highest value of each column, for a picture of the model. More than two cannot be drawn.
        drawn_columns = X.T if X.shape[1] <= 2 and isinstance(X, np.ndarray) else ()
        self.range_in_ = np.array([[np.fmin.reduce(x), np.fmax.reduce(x)] for x in drawn_columns]).reshape(-1, 2)
        return X

    def _input(self, X: Matrix) -> Matrix:
        """Check a matrix given to a fitted estimator."""
        self._check_fitted()
        names, fitted_names = _column_names(X), list(getattr(self, "feature_names_in_", ()))
        X = self._checked(X)
        advice = "Give the same columns in the same order."
        if X.shape[1] != self.n_features_in_:
            fitted = f"{type(self).__name__} was fitted on {self.n_features_in_}"
            raise InputError(f"X has {X.shape[1]} columns, but {fitted}. {advice}")
        for name, expected in zip(names, fitted_names, strict=False):
            if name != expected:
                raise InputError(f"X has the column {name!r} where it had {expected!r} when fitted. {advice}")
        return X

    def _checked(self, X: Matrix, min_rows: int = 1) -> Matrix:
        return check_matrix(
            X,
            sparse=self.accepts_sparse,
            float32=self.keeps_float32,
            missing=self.accepts_missing,
            min_rows=min_rows,
            bounded=True,
        )

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} has not been fitted. Call fit first.")

    def _note_convergence(self, converged: bool | np.bool_, steps: int, advice: str = "Raise max_iter or tol.") -> None:
        """Record how a solver ended, and warn if it ran out of steps."""
        self.converged_, self.n_iter_ = bool(converged), int(steps)
        if not converged:
            log.warning("%s did not converge in %d iterations. %s", type(self).__name__, steps, advice)


class Classifier(Estimator):
    """Predicts the class with the highest score or probability. A tie goes to the first class in sorted order."""

    role = "classifier"
    classes_: Array

    def predict(self, X: Matrix) -> Array:
        """Return the best class for each row."""
        best = class_scores(self, X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy."""
        return accuracy(y, self.predict(X), sample_weight)


class Regressor(Estimator):
    """Predicts a number for each row."""

    role = "regressor"

    def score(self: Any, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R², the share of the variance of `y` that the predictions explain."""
        return r_squared(y, self.predict(X), sample_weight)


class Transformer(Estimator):
    """Maps each row to a new row."""

    role = "transformer"

    def fit_transform(self: Any, X: Matrix, y: ArrayLike | None = None) -> Matrix:
        """Fit to `X`, and return it transformed."""
        return self.fit(X, y).transform(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the names of the columns that `transform` gives, given those that it takes."""
        self._check_fitted()
        unnamed = [f"x{j}" for j in range(getattr(self, "n_features_in_", 0))]
        names = getattr(self, "feature_names_in_", unnamed) if input_features is None else input_features
        names = list(map(str, np.asarray(names, object)))
        if unnamed and len(names) != len(unnamed):
            raise InputError(f"There are {len(names)} names for {len(unnamed)} columns. Give one for each.")
        return np.array(self._names_out(names), object)

    def _names_out(self, names: list[str]) -> list[str]:
        """Name the output columns. By default each input column gives one, which keeps its name."""
        return names

    def _numbered(self, count: int) -> list[str]:
        """Return names such as "pca0" and "pca1", for columns that mix the inputs."""
        return [f"{type(self).__name__.lower()}{j}" for j in range(count)]


class lent:
    """Marks a method that a wrapper has only if its estimator has one of that name, so `hasattr` tells the truth."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, wrapper: "Wrapper | None", owner: type | None = None) -> Callable[..., Any]:
        if wrapper is None:
            return self._method
        name = self._method.__name__
        if not hasattr(wrapper.estimator, name):
            raise AttributeError(f"{type(wrapper.estimator).__name__} has no {name}, so its wrapper has none")
        return MethodType(self._method, wrapper)


class Wrapper(Estimator):
    """Stands for another estimator: it has that one's role, and lends its methods once it has fitted `estimator_`."""

    estimator: Any
    estimator_: Any

    @lent
    def predict(self, X: Matrix) -> Array:
        return self._fitted().predict(self._prepared(X))

    @lent
    def predict_proba(self, X: Matrix) -> Array:
        return self._fitted().predict_proba(self._prepared(X))

    @lent
    def decision_function(self, X: Matrix) -> Array:
        return self._fitted().decision_function(self._prepared(X))

    @lent
    def transform(self, X: Matrix) -> Matrix:
        return self._fitted().transform(self._prepared(X))

    @lent
    def fit_transform(self: Any, X: Matrix, y: ArrayLike | None = None) -> Matrix:
        return self.fit(X, y).transform(X)

    @lent
    def fit_predict(self: Any, X: Matrix, y: ArrayLike | None = None) -> Array:
        return self.fit(X, y).predict(X)

    @lent
    def score(self, X: Matrix, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> float:
        return self._fitted().score(self._prepared(X), y, **weighted(sample_weight))

    @lent
    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        return self._fitted().get_feature_names_out(self._prepared_names(input_features))

    @property
    def classes_(self) -> Array:
        return self.estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        return self._first(fitted=True).n_features_in_

    @property
    def role(self) -> str | None:  # type: ignore[override]
        return role_of(self.estimator)

    @property
    def accepts_sparse(self) -> bool:  # type: ignore[override]
        return getattr(self._first(), "accepts_sparse", False)

    @property
    def accepts_missing(self) -> bool:  # type: ignore[override]
        return getattr(self._first(), "accepts_missing", False)

    @property
    def takes_texts(self) -> bool:  # type: ignore[override]
        return getattr(self._first(), "takes_texts", False)

    @property
    def takes_gram(self) -> bool:
        return getattr(self._first(), "takes_gram", False)

    def _first(self, fitted: bool = False) -> Any:
        """Return the estimator that the input goes to."""
        return self.estimator_ if fitted else self.estimator

    def _fitted(self) -> Any:
        self._check_fitted()
        return self.estimator_

    def _prepared(self, X: Matrix) -> Matrix:
        """Return the input as `estimator_` takes it."""
        return X

    def _prepared_names(self, names: ArrayLike | None) -> ArrayLike | None:
        """Return the names of the columns that `estimator_` takes."""
        return names


def role_of(estimator: Learner) -> str | None:
    """Return "classifier", "regressor" and so on, for one of our estimators or of scikit-learn's."""
    if isinstance(estimator, Estimator) or not hasattr(estimator, "__sklearn_tags__"):
        return getattr(estimator, "role", None)
    return estimator.__sklearn_tags__().estimator_type


def weighted(sample_weight: ArrayLike | None) -> dict[str, ArrayLike]:
    """Return the keyword that passes weights on, or none, since not every estimator takes them."""
    return {} if sample_weight is None else {"sample_weight": sample_weight}


def clone(estimator: Cloned) -> Cloned:
    """Return an unfitted estimator with the same settings."""
    original: Any = estimator
    if type(original) in (list, tuple):
        return type(original)(clone(part) for part in original)
    if not _is_estimator(original):
        return copy.deepcopy(estimator)
    return type(original)(**{name: clone(value) for name, value in original.get_params(deep=False).items()})


def class_scores(classifier: Any, X: Matrix) -> Array:
    """Return a fitted classifier's decision values, or else its probabilities, with a column for every class."""
    if hasattr(classifier, "decision_function"):
        return score_columns(classifier.decision_function(X))
    return classifier.predict_proba(X)


def score_columns(scores: Array) -> Array:
    """Give the one decision value s of a two-class model as the columns -s and s. Other scores pass unchanged."""
    return scores[:, None] * (-1, 1) if scores.ndim == 1 else scores


def _column_names(X: Matrix) -> list[str]:
    """Return the names of a data frame's columns, if they are all strings."""
    names = list(getattr(X, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)
