"""How much more often items occur in one sample than in another: the statistics of collocation and keyness.

Each function takes counts with an entry for each item, such as each word, and returns a score for each item.
"""

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.probability import check_counts


def g_squared(counts: ArrayLike, other_counts: ArrayLike) -> Array:
    """Return Dunning's log-likelihood G² = 2 Σ O ln(O / E) for each item, from the counts in two samples.

    The sum is over the 2 × 2 table of this item or any other, in this sample or the other. E is what the margins
    predict. Above 10.83, the two rates differ at the level 0.001. It does not say which is higher.
    """
    a, b = _two_samples(counts, other_counts)
    share = a.sum() / (a.sum() + b.sum())
    rest_a, rest_b = a.sum() - a, b.sum() - b
    cells = (
        (a, (a + b) * share),
        (b, (a + b) * (1 - share)),
        (rest_a, (rest_a + rest_b) * share),
        (rest_b, (rest_a + rest_b) * (1 - share)),
    )
    total = np.zeros(len(a))
    for observed, expected in cells:
        filled = observed > 0  # 0 ln 0 is 0.
        total[filled] += observed[filled] * np.log(observed[filled] / expected[filled])
    return np.maximum(2 * total, 0)


def log_ratio(counts: ArrayLike, other_counts: ArrayLike) -> Array:
    """Return Hardie's log ratio: log2 of each item's rate in one sample over its rate in the other.

    A count of 0 is taken as 0.5, so that every ratio is finite.
    """
    a, b = _two_samples(counts, other_counts)
    rate, other_rate = np.where(a > 0, a, 0.5) / a.sum(), np.where(b > 0, b, 0.5) / b.sum()
    return np.log2(rate / other_rate)


def log_dice(together: ArrayLike, counts: ArrayLike, node_count: float) -> Array:
    """Return Rychlý's log Dice, 14 + log2(2 f(node, item) / (f(node) + f(item))), for each item that occurs together
    with one word, the node. It does not depend on the size of the corpus.
    """
    pairs, items = _two_samples(together, counts)
    with np.errstate(divide="ignore"):
        return 14 + np.log2(2 * pairs / (node_count + items))


def craig_zeta(holding: ArrayLike, segments: int, other_holding: ArrayLike, other_segments: int) -> Array:
    """Return the share of one sample's segments that hold each item, less the share of the other's: from -1 to 1.

    Craig's own index, which adds the share of the other's segments that lack the item, is this plus 1.
    """
    a, b = _two_samples(holding, other_holding)
    if a.max() > segments or b.max() > other_segments:
        raise InputError("An item is in more segments than there are. Count each segment once.")
    return a / segments - b / other_segments


def _two_samples(counts: ArrayLike, other_counts: ArrayLike) -> tuple[Array, Array]:
    a, b = check_counts(counts), check_counts(other_counts)
    if a.ndim != 1 or a.shape != b.shape:
        raise InputError(f"The counts have the shapes {a.shape} and {b.shape}. Give two lists of the same length.")
    return a, b
