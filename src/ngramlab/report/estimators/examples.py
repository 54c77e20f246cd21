"""The data that a model is drawn with, and the part of the line or plane that the picture shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ngramlab.errors import InputError
from ngramlab.estimators.chain import Chain
from ngramlab.estimators.checks import Array, Matrix, check_examples, check_labels, dense
from ngramlab.estimators.contract import Wrapper
from ngramlab.estimators.kernel.neighbours import NearestNeighbours, NeighboursClassifier, NeighboursRegressor
from ngramlab.estimators.kernel.svm import KernelSVM
from ngramlab.report.panels import short

#: The points along each side of the plane at which a model is evaluated.
_GRID_SIDE = 250
_MARGIN = 0.06
_MOST_GAPS = 15


@dataclass(frozen=True)
class Examples:
    X: Matrix | None
    y: Array | None
    #: A name for each column. Objects and Gram matrices have none.
    names: list[str]
    #: The lowest and highest value of each column, if there are one or two and they are known.
    ranges: Array
    y_name: str

    @classmethod
    def of(
        cls, model: Any, X: Matrix | None = None, y: ArrayLike | None = None, names: Sequence[str] | None = None
    ) -> "Examples":
        """Take the user's data or, without any, the rows that the model holds. An extra last name names `y`."""
        first = steps_of(model)[0]
        has_own_names = names is not None
        if names is None:
            names = getattr(X, "columns", getattr(first, "feature_names_in_", None))
        if X is None:
            X, y = _stored_rows(first)
        else:
            X = check_examples(X)
        labels = None if y is None or X is None else check_labels(y, X.shape[0])
        width = 0 if getattr(first, "takes_gram", False) else getattr(first, "n_features_in_", 0)
        names = [f"x{j}" for j in range(width)] if names is None else list(map(str, names))
        y_name = names.pop() if has_own_names and len(names) == width + 1 else str(getattr(y, "name", None) or "y")
        if len(names) != width:
            raise InputError(f"There are {len(names)} names or columns, but the model takes {width}. Give its own.")
        ranges = getattr(first, "range_in_", np.empty((0, 2)))[:width]
        if X is not None and width in (1, 2):
            if X.shape[1:] != (width,):
                raise InputError(f"X has shape {X.shape}, but the model takes {width} columns. Give the same ones.")
            X = dense(X)
            ends = np.vstack([X, ranges.T.reshape(-1, width)])
            ranges = np.column_stack([np.nanmin(ends, axis=0), np.nanmax(ends, axis=0)])
        return cls(X, labels, names, ranges, y_name)

    def along(self, column: int, points: int = 400) -> Array:
        """Return evenly spaced values that span a column, and a little more."""
        low, high = self.ranges[column]
        margin = _MARGIN * (high - low) or max(abs(low), 1)
        return np.linspace(low - margin, high + margin, points)

    def incomplete_rows(self) -> Array:
        """Return the first few rows in the plane that lack one of their two values."""
        if self.X is None:
            return np.empty((0, 2))
        return self.X[np.isnan(self.X).sum(axis=1) == 1][:_MOST_GAPS]

    def name_axes(self, axes: Axes, title: str) -> None:
        """Label a picture of the plane of two columns, or of `y` against one column."""
        across, up, *_ = *self.names, self.y_name
        axes.set(title=title, xlabel=short(across), ylabel=short(up))

    def grid(self) -> "Grid":
        x, y = self.along(0, _GRID_SIDE), self.along(1, _GRID_SIDE)
        return Grid(x, y, np.dstack(np.meshgrid(x, y)).reshape(-1, 2))


@dataclass(frozen=True)
class Grid:
    x: Array
    y: Array
    points: Array

    def of(self, values: Array) -> tuple[Array, Array, Array]:
        """Return (x, y, values) as matplotlib's contours take them, given a value for each of `points`."""
        return self.x, self.y, values.reshape(len(self.y), len(self.x))


def steps_of(model: Any) -> list[Any]:
    """Return the fitted estimators that an input passes through, with every chain and wrapper opened."""
    if isinstance(model, Chain):
        return [inner for step in model.steps_ for inner in steps_of(step)]
    return steps_of(model.estimator_) if isinstance(model, Wrapper) else [model]


def kind_of(model: Any) -> str:
    """Return the name of the estimator that a chain or wrapper ends in."""
    return type(steps_of(model)[-1]).__name__


def as_last_step_sees(model: Any, X: Matrix) -> Matrix:
    """Return `X` after every step of the model but the last has transformed it."""
    for step in steps_of(model)[:-1]:
        X = step.transform(X)
    return X


def _stored_rows(model: Any) -> tuple[Matrix | None, Array | None]:
    """Return the training rows that a model keeps and their labels or values, with None for what it lacks."""
    if isinstance(model, NeighboursClassifier):
        return model.rows_, model.classes_[model.codes_]
    if isinstance(model, NeighboursRegressor):
        return model.rows_, model.targets_
    if isinstance(model, NearestNeighbours):
        return model.rows_, None
    if isinstance(model, KernelSVM) and model.support_vectors_.shape[1:] in ((1,), (2,)) and not model.takes_gram:
        return model.support_vectors_, support_classes(model)
    return None, None


def support_classes(model: KernelSVM) -> Array:
    """Return the class of each support vector, which is the one that its coefficient counts for."""
    if len(model.classes_) == 2:
        return model.classes_[(model.dual_coef_[0] > 0).astype(int)]
    return model.classes_[model.dual_coef_.argmax(axis=0)]
