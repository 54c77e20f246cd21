"""The counts of a stream of ids, from the language model's counter, gathered into one flat array a column."""

from typing import NamedTuple

import numpy as np

from ngramlab.estimators.checks import Array
from ngramlab.lm.count.counting import Counter
from ngramlab.lm.trie.branches import Counts, adjusted, sum_children
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, GAP

#: The counter ends n-grams at `END` alone, so it is given ids that are shifted to make `GAP` its `END`.
_SHIFT = END - GAP


class GramCounts(NamedTuple):
    """N-grams by order, context and last token. The unigrams are the whole vocabulary, whether they occur or not.

    N-gram g ends in `token[g]` and has `fanout[g]` extensions. `adjusted` holds Kneser and Ney's counts.
    """

    token: Array
    fanout: Array
    frequency: Array
    adjusted: Array


def with_gaps(ids: Ids, text_ends: Counts) -> tuple[Ids, Counts]:
    """Return the ids with a `GAP` after each `END` and each text, and the places before which those were put."""
    places = np.union1d(text_ends, np.flatnonzero(ids == END) + 1)
    return np.insert(ids, places, GAP), places


def count_grams(ids: Ids, vocabulary_size: int, order: int, min_count: int = 1) -> GramCounts:
    """Return the unigrams, and the longer n-grams that occur `min_count` times or more. None crosses a `GAP`."""
    counter = Counter(order)
    counter.add_text([ids + _SHIFT])
    tokens = np.arange(vocabulary_size + _SHIFT, dtype=np.int32)
    frequency, fanout, continuation = np.zeros((3, len(tokens)), np.int64)
    frequency[: len(counter.frequency)] = counter.frequency
    # A branch has a level for each order, from its first tokens up. The kept n-grams of orders 2 and up go to `longer`.
    longer: list[list[GramCounts]] = [[] for _ in range(order - 1)]
    for branch in counter.branches(tokens) if order > 1 else ():
        keep = [(level.count >= min_count) & (level.token != END) for level in branch]
        children = [level.children for level in branch if level.children is not None]
        fanouts = [*map(sum_children, keep[1:], children), np.zeros(len(keep[-1]), np.int64)]
        fanout[branch[0].token] += fanouts[0]
        np.add.at(continuation, branch[1].token, 1)
        for n, level in enumerate(branch[1:], 1):
            kept = np.flatnonzero(keep[n])
            columns = (level.token - _SHIFT, fanouts[n], level.count, adjusted(level.count, level.continuation))
            longer[n - 1].append(GramCounts(*(column.take(kept) for column in columns)))
    unigrams = (tokens - _SHIFT, fanout, frequency, adjusted(frequency, continuation))
    parts = [GramCounts(*(column[_SHIFT:] for column in unigrams))]
    parts += [part for level in longer for part in level]
    return GramCounts(
        token=np.concatenate([part.token for part in parts], dtype=np.int32),
        fanout=np.concatenate([part.fanout for part in parts], dtype=np.int32),
        frequency=np.concatenate([part.frequency for part in parts]),
        adjusted=np.concatenate([part.adjusted for part in parts]),
    )
