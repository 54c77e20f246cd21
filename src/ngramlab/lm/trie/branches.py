"""A branch: a run of consecutive bigrams of the count trie, with everything below them.

Counts travel between the counter, the pruner and the file as a stream of branches in trie order, so no stage holds
a whole model. Branches share nothing but unigrams, whose counts add up across the stream.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ngramlab.text.tokens.spans import Ids

Counts = NDArray[np.int64]

MAX_ORDER = 20


class Level(NamedTuple):
    """The n-grams of one order, sorted by context and then by last token. What does not apply is None."""

    token: Ids
    count: Counts  # type: ignore[assignment]
    #: How many distinct tokens were seen to the left. Absent at the top order and for unigrams.
    continuation: Counts | None = None
    #: The children of n-gram i are `children[i]` up to `children[i + 1]` in the next level.
    children: Counts | None = None
    #: The summed counts and adjusted counts of the children that were pruned.
    lost_count: Counts | None = None
    lost_adjusted: Counts | None = None


Branch = list[Level]


def adjusted(count: Counts, continuation: Counts | None) -> Counts:
    """Return Kneser-Ney's counts: the continuation count, or the raw one where nothing lies to the left."""
    return count if continuation is None else np.where(continuation > 0, continuation, count)


def sum_children(values: NDArray[np.generic], children: Counts) -> Counts:
    """Return, for each context, the sum of its children's whole-number values."""
    totals = np.zeros(len(values) + 1, np.int64)
    np.cumsum(values, out=totals[1:])
    return np.diff(totals[children])


def grams(branch: Branch, n: int) -> Ids:
    """Return the n-grams of one order, a row of ids each."""
    rows = np.empty((len(branch[n - 1].token), n), np.int32)
    bounds = np.arange(len(rows) + 1)
    for k in reversed(range(n)):
        rows[:, k] = np.repeat(branch[k].token, np.diff(bounds))
        if k:
            bounds = bounds[branch[k - 1].children]
    return rows


def keep_only(branch: Branch, keep: Sequence[NDArray[np.bool_]]) -> Branch:
    """Return the branch without the n-grams that `keep` (a mask an order) leaves out, recording what contexts lose.

    A kept n-gram's context must be kept.
    """
    pruned = []
    for n, level in enumerate(branch):
        if level.children is not None:
            below, gone = branch[n + 1], ~keep[n + 1]
            lost = [
                sum_children(values * gone, level.children) + (0 if earlier is None else earlier)
                for values, earlier in (
                    (below.count, level.lost_count),
                    (adjusted(below.count, below.continuation), level.lost_adjusted),
                )
            ]
            children = np.concatenate(([0], np.cumsum(sum_children(keep[n + 1], level.children)[keep[n]])))
            level = level._replace(children=None, lost_count=lost[0], lost_adjusted=lost[1])
        level = Level(*(None if column is None else column[keep[n]] for column in level))  # type: ignore[arg-type]
        pruned.append(level._replace(children=children) if n + 1 < len(branch) else level)
    return pruned
