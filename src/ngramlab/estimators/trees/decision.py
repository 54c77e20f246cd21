"""Decision trees for classes and for values (CART). `growing` holds the search for splits."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.estimators.checks import Array, Matrix, check_count, check_vector, check_weights, encode_labels
from ngramlab.estimators.contract import Classifier, Estimator, Regressor
from ngramlab.estimators.trees.growing import Targets, grow


@dataclass(eq=False)
class Tree(Estimator):
    """Node t sends a row to `left_[t]` if x[`feature_[t]`] ≤ `threshold_[t]`, and else to the node after that one.

    A leaf has the feature -1. `value_` holds each node's prediction, and `sizes_` its number of training rows. Of
    equally good splits the first tried is taken: node t tries the columns in turn from column t, so that none is
    favoured, and the lowest thresholds first.
    """

    max_depth: int | None = None
    min_leaf: int = 1

    def leaves(self, X: Matrix) -> Array:
        """Return the node that each row ends in."""
        X = self._input(X)
        nodes = np.zeros(len(X), np.int64)
        moving = np.flatnonzero(self.feature_[nodes] >= 0)
        while len(moving):
            at = nodes[moving]
            children = self.left_[at] + (X[moving, self.feature_[at]] > self.threshold_[at])
            nodes[moving] = children
            moving = moving[self.feature_[children] >= 0]
        return nodes

    def _grow(self, X: Array, targets: Targets, outputs: int) -> None:
        """Grow the tree on the rows of positive weight. `outputs` is the number of classes, or 1 for a regression."""
        max_depth = len(X) if self.max_depth is None else check_count("max_depth", self.max_depth)
        if not (used := targets.weights > 0).all():
            X, targets = X[used], Targets(*(part[used] for part in targets))
        nodes = grow(X, targets, outputs, max_depth, check_count("min_leaf", self.min_leaf))
        self.feature_, self.threshold_, self.left_ = nodes.feature, nodes.threshold, nodes.left
        self.value_, self.sizes_ = nodes.means, nodes.sizes
        self.feature_importances_ = nodes.gains / (nodes.gains.sum() or 1)


class TreeClassifier(Tree, Classifier):
    """Splits rows by one column at a time to lower the Gini impurity, to `max_depth`, with `min_leaf` rows a leaf."""

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        X = self._fit_input(X)
        classes, codes = encode_labels(y, len(X))
        self._grow(X, Targets(codes, np.ones(len(X)), check_weights(sample_weight, len(X))), len(classes))
        self.classes_ = classes
        return self

    def predict_proba(self, X: Matrix) -> Array:
        """Return the classes' shares of the training rows in each row's leaf."""
        leaves = self.leaves(X)
        return self.value_[leaves]


class TreeRegressor(Tree, Regressor):
    """Splits rows by one column at a time to lower the squared error, to `max_depth`, with `min_leaf` rows a leaf."""

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        X = self._fit_input(X)
        y = check_vector(y, len(X), bounded=True)
        self._grow(X, Targets(np.zeros(len(X), np.int64), y - y.mean(), check_weights(sample_weight, len(X))), 1)
        self.value_ += y.mean()
        return self

    def predict(self, X: Matrix) -> Array:
        """Return the mean of the training rows in each row's leaf."""
        leaves = self.leaves(X)
        return self.value_[leaves, 0]
