"""How well clusters stand apart, without labels to compare them with."""

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.estimators.checks import Matrix, check_matrix, encode_labels


def silhouette(X: Matrix, clusters: ArrayLike) -> float:
    """Return the mean of (b - a) / max(a, b), from -1 to 1. Time and memory are quadratic in the rows.

    a is a row's mean distance to the others of its cluster, and b that to the rows of the nearest other cluster. A row
    that is alone in its cluster counts as 0.
    """
    from scipy.spatial.distance import cdist

    X = check_matrix(X)
    names, codes = encode_labels(clusters, len(X))
    is_member = codes[:, None] == np.arange(len(names))
    sizes = is_member.sum(axis=0)
    totals = cdist(X, X) @ is_member
    a = totals[is_member] / np.maximum(sizes[codes] - 1, 1)
    b = np.where(is_member, np.inf, totals / sizes).min(axis=1)
    is_scored = (sizes[codes] > 1) & (np.maximum(a, b) > 0)
    return float(np.sum((b - a)[is_scored] / np.maximum(a, b)[is_scored]) / len(X))
