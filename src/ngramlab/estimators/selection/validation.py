"""Judging and choosing models on held-out rows: cross-validation, grid search, learning and capacity curves.

`folds` is a number, stratified for a classifier and keeping `groups` whole, or else the pairs that `k_fold` gives.
`scoring(model, X, y)` says how good a fitted model is, higher being better. By default it is the model's `score`.
`X` may hold objects of any kind that the estimator takes, such as texts.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.display import Displayed
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import (
    Array,
    Matrix,
    check_choice,
    check_count,
    check_examples,
    check_folds,
    check_labels,
    check_number,
    check_weights,
    encode,
    is_sparse,
)
from ngramlab.estimators.contract import Learner, Wrapper, class_scores, clone, role_of, weighted
from ngramlab.estimators.selection.splits import k_fold, split

Folds: TypeAlias = int | Sequence[tuple[Array, Array]]
Scoring: TypeAlias = Callable[[Any, Matrix, Array], float] | None


@dataclass(frozen=True)
class Curve(Displayed):
    """Scores on the training rows and on held-out rows, with a row for each of `values` and a column a fold."""

    values: tuple[Any, ...]
    train: Array
    held_out: Array
    #: What `values` are values of.
    setting: str = "training rows"

    @property
    def best(self) -> Any:
        """The first value with the highest mean held-out score."""
        return self.values[int(self.held_out.mean(axis=1).argmax())]


def cross_validate(
    estimator: Learner,
    X: Matrix,
    y: ArrayLike,
    folds: Folds = 5,
    *,
    groups: ArrayLike | None = None,
    scoring: Scoring = None,
    seed: int = 0,
) -> Array:
    """Return the held-out score of each fold."""
    X, y = _checked(X, y)
    pairs = make_folds(estimator, X, y, folds, groups, seed)
    return np.array([_scores([estimator], X, y, train, [test], scoring)[0, 0] for train, test in pairs])


def cross_predict(
    estimator: Learner,
    X: Matrix,
    y: ArrayLike,
    folds: Folds = 5,
    *,
    groups: ArrayLike | None = None,
    method: str = "predict",
    sample_weight: ArrayLike | None = None,
    seed: int = 0,
) -> Array:
    """Return, in the order of the rows, what a model that did not see a row says of it.

    `method` is "predict", "predict_proba" or "scores" (see `class_scores`). The last two have a column for each class
    of `y`; a class that a fold's training rows lack gets no probability, or the lowest score.
    """
    check_choice("method", method, ("predict", "predict_proba", "scores"))
    X, y = _checked(X, y)
    weights = None if sample_weight is None else check_weights(sample_weight, X.shape[0])
    pairs, results = make_folds(estimator, X, y, folds, groups, seed), []
    for train, test in pairs:
        own_weights = None if weights is None else weights[train]
        model = clone(estimator).fit(*_part(estimator, X, y, train, train), **weighted(own_weights))
        rows = _part(estimator, X, None, test, train)[0]
        result = class_scores(model, rows) if method == "scores" else getattr(model, method)(rows)
        if method != "predict":
            floor = result.min() if method == "scores" and hasattr(model, "decision_function") else 0.0
            result = in_columns(result, model.classes_, encode(y)[0], floor)
        results.append(result)
    return np.concatenate(results).take(np.argsort(np.concatenate([test for _, test in pairs]), kind="stable"), axis=0)


@dataclass(eq=False)
class GridSearch(Wrapper):
    """Cross-validates every combination of the settings in `grid`, and fits the best (the first, in a tie) on all rows.

    Learns `best_params_`, `best_score_`, `estimator_`, and `scores_`, with a row for each of `candidates_`.
    """

    estimator: Learner
    grid: Mapping[str, Sequence[object]]
    folds: Folds = 5
    scoring: Scoring = None
    seed: int = 0

    def fit(self, X: Matrix, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        for name, values in self.grid.items():
            if isinstance(values, str) or not hasattr(values, "__len__") or len(values) == 0:
                raise UsageError(f"The grid gives {values!r} for {name}. Give a list of one value or more.")
        X, y = _checked(X, y)
        pairs = make_folds(self.estimator, X, y, self.folds, groups, self.seed)
        candidates = [dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())]
        models = [clone(clone(self.estimator).set_params(**candidate)) for candidate in candidates]
        scores = np.hstack([_scores(models, X, y, train, [test], self.scoring) for train, test in pairs])
        best = int(scores.mean(axis=1).argmax())
        self.estimator_, self.candidates_, self.scores_ = models[best].fit(X, y), candidates, scores
        self.best_params_, self.best_score_ = candidates[best], float(scores[best].mean())
        return self


def learning_curve(
    estimator: Learner,
    X: Matrix,
    y: ArrayLike,
    shares: Sequence[float] = (0.1, 0.2, 0.4, 0.7, 1.0),
    folds: Folds = 5,
    *,
    groups: ArrayLike | None = None,
    scoring: Scoring = None,
    seed: int = 0,
) -> Curve:
    """Score models fitted on these shares of each fold's training rows. The curve's values are the mean row counts."""
    X, y = _checked(X, y)
    pairs = make_folds(estimator, X, y, folds, groups, seed)
    sizes, scores = np.empty((len(shares), len(pairs))), np.empty((len(shares), len(pairs), 2))
    for (s, share), (f, (train, test)) in product(enumerate(shares), enumerate(pairs)):
        if check_number("A share", share, 0, 1, above=True) < 1:
            labels = y[train] if _classifies(estimator) else None
            train = train[split(len(train), (share, 1 - share), labels=labels, seed=seed)[0]]
        sizes[s, f], scores[s, f] = len(train), _scores([estimator], X, y, train, [train, test], scoring)[0]
    return Curve(tuple(round(size) for size in sizes.mean(axis=1)), scores[..., 0], scores[..., 1])


def capacity_curve(
    estimator: Learner,
    X: Matrix,
    y: ArrayLike,
    setting: str,
    values: Sequence[object],
    folds: Folds = 5,
    *,
    groups: ArrayLike | None = None,
    scoring: Scoring = None,
    seed: int = 0,
) -> Curve:
    """Score the model at each value of one setting, such as a degree or a penalty, to show under- and overfitting."""
    X, y = _checked(X, y)
    pairs = make_folds(estimator, X, y, folds, groups, seed)
    models = [clone(estimator).set_params(**{setting: value}) for value in values]
    scores = np.stack([_scores(models, X, y, train, [train, test], scoring) for train, test in pairs], axis=1)
    return Curve(tuple(values), scores[..., 0], scores[..., 1], setting)


def make_folds(
    estimator: Learner, X: Matrix, y: ArrayLike, folds: Folds, groups: ArrayLike | None, seed: int
) -> list[tuple[Array, Array]]:
    """Return `folds` as pairs of training and held-out row numbers, for checked examples `X`."""
    rows = X.shape[0]
    if isinstance(folds, int | Real | str | None):
        labels = y if _classifies(estimator) else None
        return k_fold(rows, check_count("folds", folds, 2), labels=labels, groups=groups, seed=seed)
    pairs = check_folds(folds.split(X, y, groups) if hasattr(folds, "split") else folds, rows)
    if not pairs:
        raise UsageError("folds is empty. Give a number, or pairs of training and held-out row numbers.")
    return pairs


def in_columns(scores: Array, seen: Array, classes: Array, floor: float = 0.0) -> Array:
    """Spread scores for the `seen` classes over columns for all `classes`, with `floor` in the others."""
    columns = np.full((len(scores), len(classes)), floor, float)
    columns[:, np.searchsorted(classes, seen)] = scores
    return columns


def _classifies(estimator: Learner) -> bool:
    return role_of(estimator) == "classifier"


def _checked(X: Matrix, y: ArrayLike | None) -> tuple[Matrix, Any]:
    X = check_examples(X)
    return X, None if y is None else check_labels(y, X.shape[0])


def _part(estimator: Learner, X: Matrix, y: Any, rows: Array, train: Array) -> tuple[Matrix, Any]:
    """Return these rows of X and of y. Of a Gram matrix, only the columns of the `train` rows are kept."""
    X = X[rows] if is_sparse(X) else X.take(rows, axis=0)
    return X[:, train] if getattr(estimator, "takes_gram", False) else X, None if y is None else y[rows]


def _scores(
    estimators: list[Learner], X: Matrix, y: ArrayLike, train: Array, parts: list[Array], scoring: Scoring
) -> Array:
    """Return the score of each estimator on each of `parts`, once it is fitted on `train`."""
    if not (scoring is None or callable(scoring)):
        raise UsageError(f"scoring is {scoring!r}. Give a function of (model, X, y), such as scikit-learn's scorers.")
    scores = np.empty((len(estimators), len(parts)))
    # The rows are copied once for all the estimators, or twice if only some take a Gram matrix.
    copies: dict[bool, list[tuple[Matrix, Any]]] = {}
    for e, estimator in enumerate(estimators):
        takes_gram = getattr(estimator, "takes_gram", False)
        if takes_gram not in copies:
            copies[takes_gram] = [_part(estimator, X, y, rows, train) for rows in (train, *parts)]
        training, *tests = copies[takes_gram]
        model = clone(estimator).fit(*training)
        scores[e] = [scoring(model, *test) if scoring else model.score(*test) for test in tests]
        if np.isnan(scores[e]).any():
            raise InputError(f"The score of {model} on a fold is not a number. Check the scoring function.")
    return scores
