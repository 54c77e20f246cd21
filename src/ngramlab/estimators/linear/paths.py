"""How the coefficients of ridge or lasso shrink as the penalty grows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.display import Displayed
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, Matrix, check_matrix, check_vector
from ngramlab.estimators.linear.lasso import Lasso
from ngramlab.estimators.linear.regression import Ridge

_PENALTIES = 60


@dataclass(frozen=True)
class PenaltyPath(Displayed):
    model: str
    names: list[str]
    #: From the weakest to the strongest.
    penalties: Array
    #: A row for each penalty, and a column for each of `names`.
    coefficients: Array


def penalty_path(
    model: Ridge | Lasso,
    X: Matrix,
    y: ArrayLike,
    penalties: ArrayLike | None = None,
    names: Sequence[str] | None = None,
) -> PenaltyPath:
    """Fit a copy of `model` at each of `penalties`, by default from almost no shrinkage to almost total shrinkage.

    The penalty treats all columns alike, so standardise them first if their units differ.
    """
    if not isinstance(model, Ridge | Lasso):
        raise UsageError(f"{type(model).__name__} has no penalty path. Give Ridge() or Lasso().")
    names = getattr(X, "columns", None) if names is None else names
    X = check_matrix(X)
    y = check_vector(y, len(X))
    names = [f"x{j}" for j in range(X.shape[1])] if names is None else [str(name) for name in names]
    if len(names) != X.shape[1]:
        raise InputError(f"There are {len(names)} names for {X.shape[1]} columns. Give one name a column.")
    alphas = _whole_range(model, X, y) if penalties is None else np.sort(check_vector(penalties, name="penalties"))
    coefficients = np.array([replace(model, alpha=alpha).fit(X, y).coef_ for alpha in alphas])
    return PenaltyPath(type(model).__name__, names, alphas, coefficients)


def _whole_range(model: Ridge | Lasso, X: Array, y: Array) -> Array:
    """Return the default penalties, evenly spaced on a log scale that suits the model and the data."""
    if model.fit_intercept:
        X = X - X.mean(axis=0)
    if isinstance(model, Lasso):
        all_zero_from = np.abs(y @ X).max() / len(X)
        return (all_zero_from or 1.0) * np.geomspace(1e-3, 1.5, _PENALTIES)
    halving_penalty = (X**2).sum(axis=0).mean()  # It halves the slope of a typical column that stands alone.
    return (halving_penalty or 1.0) * np.geomspace(1e-3, 1e3, _PENALTIES)
