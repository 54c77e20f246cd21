"""Growing a decision tree, by the best split of one column at each node.

Gini impurity is the squared error of the classes' indicator columns, so one search serves classes and values. A row
adds to one output: 1 to that of its class, or y to the only one. A split maximises Σ_sides Σ_outputs sum² / weight.
Columns are sorted once, and each split keeps them in order.
"""

from typing import NamedTuple

import numpy as np

from ngramlab.estimators.checks import Array
from ngramlab.runtime.compiled import kernel


class Targets(NamedTuple):
    """For each row: the output that it adds to, the value that it adds, and its weight."""

    outputs: Array
    values: Array
    weights: Array


class Nodes(NamedTuple):
    feature: Array
    threshold: Array
    left: Array
    means: Array
    sizes: Array
    #: For each column, the fall in squared error from all the splits on it.
    gains: Array


def grow(X: Array, targets: Targets, outputs: int, max_depth: int, min_leaf: int) -> Nodes:
    """Return the tree's nodes, in the order of their making."""
    columns = np.ascontiguousarray(X.T)
    order = np.argsort(columns, axis=1)
    feature, threshold, left, starts, ends, gains = _split_all(columns, order, targets, outputs, max_depth, min_leaf)
    return Nodes(feature, threshold, left, _node_means(order[0], starts, ends, targets, outputs), ends - starts, gains)


@kernel
def _split_all(
    columns: Array, order: Array, targets: Targets, outputs: int, max_depth: int, min_leaf: int
) -> tuple[Array, Array, Array, Array, Array, Array]:
    """Split each node in turn. `order[j, starts[t] : ends[t]]` lists the rows of node t, sorted by column j."""
    d, n = columns.shape
    feature, threshold, left = np.full(2 * n, -1), np.zeros(2 * n), np.full(2 * n, -1)
    starts, ends, depths = np.zeros(2 * n, np.int64), np.full(2 * n, n), np.zeros(2 * n, np.int64)
    gains = np.zeros(d)
    goes_left, spare = np.zeros(n, np.bool_), np.empty(n, np.int64)
    sums = np.empty(outputs), np.empty(outputs), np.empty(outputs)
    count = 1
    for node in range(2 * n):
        if node == count:  # Every node made so far has been split or left as a leaf.
            break
        start, end = starts[node], ends[node]
        if depths[node] == max_depth or end - start < 2 * min_leaf or _is_pure(order[0, start:end], targets):
            continue
        j, cut, gain = _best_split(columns, order, start, end, targets, min_leaf, node, sums)
        if j < 0:
            continue
        below, above = columns[j, order[j, cut - 1]], columns[j, order[j, cut]]
        middle = below / 2 + above / 2
        feature[node], left[node] = j, count
        threshold[node] = middle if middle < above else below  # Between adjacent floats, it may round up.
        gains[j] += gain
        for place in range(start, end):
            goes_left[order[j, place]] = place < cut
        for other in range(d):
            _partition(order[other, start:end], goes_left, spare)
        starts[count], ends[count] = start, cut
        starts[count + 1], ends[count + 1] = cut, end
        depths[count] = depths[count + 1] = depths[node] + 1
        count += 2
    return feature[:count].copy(), threshold[:count].copy(), left[:count].copy(), starts[:count], ends[:count], gains


@kernel
def _is_pure(rows: Array, targets: Targets) -> bool:
    for i in rows:
        if targets.outputs[i] != targets.outputs[rows[0]] or targets.values[i] != targets.values[rows[0]]:
            return False
    return True


@kernel
def _best_split(
    columns: Array,
    order: Array,
    start: int,
    end: int,
    targets: Targets,
    min_leaf: int,
    first_column: int,
    sums: tuple[Array, Array, Array],
) -> tuple[int, int, float]:
    """Return the best column (-1 for none), where its right side starts, and the fall in squared error.

    `sums` is room for each output's sum: in the node, on the left and on the right.
    """
    outputs, values, weights = targets
    total, left, right = sums
    # A constant taken from every value changes no gain, and keeps the sums small.
    shift = values[order[0, start]] if len(total) == 1 else 0.0
    total[:], total_weight = 0, 0.0
    for i in order[0, start:end]:
        total[outputs[i]] += weights[i] * (values[i] - shift)
        total_weight += weights[i]
    total_squares = np.sum(total * total)
    best_score, best_column, best_cut = -1.0, -1, 0
    for turn in range(len(columns)):
        j = (first_column + turn) % len(columns)
        for c in range(len(total)):
            left[c], right[c] = 0, total[c]
        left_squares, right_squares, left_weight = 0.0, total_squares, 0.0
        for cut in range(start + 1, end - min_leaf + 1):
            i = order[j, cut - 1]  # This row moves from the right side to the left.
            c, v = outputs[i], weights[i] * (values[i] - shift)
            left_squares += v * (2 * left[c] + v)
            right_squares -= v * (2 * right[c] - v)
            left[c] += v
            right[c] -= v
            left_weight += weights[i]
            right_weight = max(total_weight - left_weight, 1e-12 * total_weight)  # A tiny weight can round away.
            score = left_squares / left_weight + right_squares / right_weight
            is_better = score > best_score * (1 + 1e-12)
            if is_better and cut - start >= min_leaf and columns[j, i] < columns[j, order[j, cut]]:
                best_score, best_column, best_cut = score, j, cut
    return best_column, best_cut, max(best_score - total_squares / total_weight, 0.0)


@kernel
def _partition(rows: Array, goes_left: Array, spare: Array) -> None:
    """Put the rows that go left before the others, keeping the order within each side."""
    lefts = rights = 0
    for place in range(len(rows)):
        i = rows[place]
        rows[lefts] = spare[rights] = i  # Writing to both sides and counting one needs no branch.
        lefts += goes_left[i]
        rights += not goes_left[i]
    for place in range(rights):
        rows[lefts + place] = spare[place]


@kernel
def _node_means(rows: Array, starts: Array, ends: Array, targets: Targets, outputs: int) -> Array:
    means = np.zeros((len(starts), outputs))
    for node in range(len(starts)):
        weight = 0.0
        for i in rows[starts[node] : ends[node]]:
            means[node, targets.outputs[i]] += targets.weights[i] * targets.values[i]
            weight += targets.weights[i]
        for c in range(outputs):
            means[node, c] /= weight
    return means
