"""Decision trees for classes and for values (CART).

Gini impurity is the squared error of the classes' indicator columns, so one search serves both: a row adds a value
to one column, 1 to its class's or y to the only one, and a split maximises Σ_sides Σ_columns (sum)² / rows.
Columns are sorted once, and each split keeps them in order.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ngramlab.estimators.checks import Array, check_count, check_vector, encode_labels
from ngramlab.estimators.contract import Classifier, Estimator, Regressor
from ngramlab.runtime.compiled import kernel


@dataclass(eq=False)
class _Tree(Estimator):
    max_depth: int | None = None
    min_leaf: int = 1

    def leaves(self, X: Any) -> Array:
        """Return the node that each row ends in.

        From node t, a row goes to `left_[t]` if x[`feature_[t]`] ≤ `threshold_[t]`, and else to the node after that
        one. A leaf has the feature -1. In a tie the first split tried was chosen: node t tries the columns in turn
        from column t, so that none is favoured, and the lowest thresholds first.
        """
        X = self._input(X)
        nodes = np.zeros(len(X), np.int64)
        rows = np.flatnonzero(self.feature_[nodes] >= 0)
        while len(rows):
            at = nodes[rows]
            nodes[rows] = at = self.left_[at] + (X[rows, self.feature_[at]] > self.threshold_[at])
            rows = rows[self.feature_[at] >= 0]
        return nodes

    def _grow(self, X: Array, codes: Array, values: Array, outputs: int) -> None:
        depth = len(X) if self.max_depth is None else check_count("max_depth", self.max_depth)
        columns = np.ascontiguousarray(X.T)
        order, least = np.argsort(columns, axis=1), check_count("min_leaf", self.min_leaf)
        self.feature_, self.threshold_, self.left_, spans, gains = _grow(
            columns, order, codes, values, outputs, depth, least
        )
        self.value_ = _node_means(order[0], spans, codes, values, outputs)
        self.feature_importances_ = gains / (gains.sum() or 1)


class TreeClassifier(_Tree, Classifier):
    """Splits rows by one column at a time to lower the Gini impurity, to `max_depth`, with `min_leaf` rows a leaf."""

    def fit(self, X: Any, y: Any) -> Self:
        X = self._fit_input(X)
        classes, codes = encode_labels(y, len(X))
        self._grow(X, codes, np.ones(len(X)), len(classes))
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return the classes' shares of the training rows in each row's leaf."""
        leaves = self.leaves(X)
        return self.value_[leaves]


class TreeRegressor(_Tree, Regressor):
    """Splits rows by one column at a time to lower the squared error, to `max_depth`, with `min_leaf` rows a leaf."""

    def fit(self, X: Any, y: Any) -> Self:
        X = self._fit_input(X)
        y = check_vector(y, len(X), bounded=True)
        self._grow(X, np.zeros(len(X), np.int64), y - y.mean(), 1)
        self.value_ += y.mean()
        return self

    def predict(self, X: Any) -> Array:
        """Return the mean of the training rows in each row's leaf."""
        leaves = self.leaves(X)
        return self.value_[leaves, 0]


@kernel
def _grow(columns: Array, order: Array, codes: Array, values: Array, outputs: int, max_depth: int, least: int) -> Any:
    """Split nodes in the order of their making. A node's span of each row of `order` lists its rows by that column."""
    d, n = columns.shape
    feature, threshold, left = np.full(2 * n, -1), np.zeros(2 * n), np.full(2 * n, -1)
    spans, depths, gains = np.zeros((2 * n, 2), np.int64), np.zeros(2 * n, np.int64), np.zeros(d)
    goes_left, spare, sides = np.zeros(n, np.bool_), np.empty(n, np.int64), np.zeros((3, outputs))
    spans[0, 1], node, count = n, -1, 1
    while node + 1 < count:
        node += 1
        low, high = spans[node, 0], spans[node, 1]
        if depths[node] == max_depth or high - low < 2 * least:
            continue
        j, cut, gain = _best_split(columns, order, low, high, codes, values, sides, least, node)
        if j < 0:
            continue
        below, above = columns[j, order[j, cut - 1]], columns[j, order[j, cut]]
        middle = below / 2 + above / 2
        feature[node], threshold[node], left[node] = j, middle if middle < above else below, count
        gains[j] += gain
        for p in range(low, high):
            goes_left[order[j, p]] = p < cut
        for other in range(d):
            kept, moved = low, 0
            for p in range(low, high):
                i = order[other, p]
                order[other, kept] = spare[moved] = i
                kept, moved = kept + goes_left[i], moved + (not goes_left[i])
            for p in range(moved):
                order[other, cut + p] = spare[p]
        spans[count, 0], spans[count, 1], spans[count + 1, 0], spans[count + 1, 1] = low, cut, cut, high
        depths[count] = depths[count + 1] = depths[node] + 1
        count += 2
    return feature[:count].copy(), threshold[:count].copy(), left[:count].copy(), spans[:count], gains


@kernel
def _best_split(
    columns: Array, order: Array, low: int, high: int, codes: Array, values: Array, sides: Array, least: int, node: int
) -> tuple[int, int, float]:
    """Return the best column (-1 for none), where its right side starts, and the fall in squared error."""
    total, left, right = sides[0], sides[1], sides[2]
    total[:], first, mixed = 0, order[0, low], False
    # A constant taken from every value changes no gain, and keeps the sums small.
    shift = values[first] if len(total) == 1 else 0.0
    for i in order[0, low:high]:
        total[codes[i]] += values[i] - shift
        mixed |= codes[i] != codes[first] or values[i] != values[first]
    whole, best, best_column, best_cut = np.sum(total * total), -1.0, -1, 0
    for turn in range(len(columns) if mixed else 0):
        j = (node + turn) % len(columns)
        for c in range(len(total)):
            left[c], right[c] = 0, total[c]
        left_squares, right_squares = 0.0, whole
        for cut in range(low + 1, high - least + 1):
            i = order[j, cut - 1]
            c, v = codes[i], values[i] - shift
            left_squares += v * (2 * left[c] + v)
            right_squares -= v * (2 * right[c] - v)
            left[c] += v
            right[c] -= v
            score = left_squares / (cut - low) + right_squares / (high - cut)
            if score > best * (1 + 1e-12) and cut - low >= least and columns[j, i] < columns[j, order[j, cut]]:
                best, best_column, best_cut = score, j, cut
    return best_column, best_cut, max(best - whole / (high - low), 0.0)


@kernel
def _node_means(rows: Array, spans: Array, codes: Array, values: Array, outputs: int) -> Array:
    means = np.zeros((len(spans), outputs))
    for node in range(len(spans)):
        for i in rows[spans[node, 0] : spans[node, 1]]:
            means[node, codes[i]] += values[i]
        for c in range(outputs):
            means[node, c] /= spans[node, 1] - spans[node, 0]
    return means
