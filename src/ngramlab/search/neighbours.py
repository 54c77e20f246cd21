"""The tokens round a phrase: which come next, and which are its collocates."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ngramlab.search import Measure, Side
from ngramlab.search.matching import ranks_before
from ngramlab.search.rows import Rows
from ngramlab.search.stored import Numbers, Ranks, StoredIndex, expand_ranges
from ngramlab.text.tokens.spans import Ids


@dataclass(frozen=True)
class NextToken:
    token: str
    #: `count` divided by the number of times that any token follows the context.
    probability: float
    count: int
    #: How many of the context's last tokens the prediction rests on.
    context_tokens: int


@dataclass(frozen=True)
class NextTokens(Rows[NextToken]):
    """A sequence of tokens, likeliest first, out of all that follow the context's `occurrences`."""

    ROW = NextToken
    context_tokens: int
    occurrences: int


@dataclass(frozen=True)
class Collocate:
    token: str
    #: How often it occurs in the windows, and in the whole corpus.
    count: int
    corpus_count: int
    score: float


@dataclass(frozen=True)
class Collocates(Rows[Collocate]):
    """A sequence of words, strongest first, from the `window_tokens` that lie round a phrase's `occurrences`."""

    ROW = Collocate
    occurrences: int
    window_tokens: int


def next_tokens(index: StoredIndex, context: Ids, top: int | None) -> NextTokens:
    """Predict from the longest suffix of the context that some token follows: the ∞-gram (Liu and others, 2024)."""

    def ranks_from(start: int) -> Ranks:
        return ranks_before(index, context[start:], range(index.document_end))

    def is_followed(start: int) -> bool:
        return bool(ranks_from(start).counts()[0])

    # If a suffix occurs then so does every shorter one, so bisection finds the longest.
    length = len(context) - bisect_left(range(len(context)), True, key=is_followed)
    counts = index.frequency
    if length:
        found = index.occurrences(ranks_from(len(context) - length))
        counts = _count_tokens(index, (positions + length for _, positions in found))
    seen = np.flatnonzero(counts)
    chosen = seen[np.argsort(-counts[seen], kind="stable")][:top]
    total = int(counts.sum())
    rows = zip(_shown(index, chosen), counts[chosen].tolist(), strict=True)
    return NextTokens([NextToken(token, count / total, count, length) for token, count in rows], length, total)


def collocates(
    index: StoredIndex,
    positions: Numbers,
    length: int,
    *,
    window: int,
    side: Side,
    measure: Measure,
    min_count: int,
    top: int | None,
) -> Collocates:
    """Rank the words that are commoner near a phrase than in the whole corpus.

    The phrase has `length` tokens, and occurs at `positions`.
    """
    starts, stops = _windows(index, positions, length, window, side)
    near = _count_tokens(index, (positions for _, positions in expand_ranges(starts, stops)))
    if (near > index.frequency).any():
        raise ValueError("a token occurs more often than it is counted")
    is_above_chance = near * float(index.frequency.sum()) > index.frequency * float(near.sum())
    attracted = np.flatnonzero(is_above_chance & (near >= min_count))
    rows: Iterable[Collocate] = ()
    if len(attracted):
        scores = _scores(measure, near, index.frequency, len(positions))
        ranked = attracted[np.argsort(-scores[attracted], kind="stable")]
        tokens = _shown(index, ranked)
        rows = (
            Collocate(token, int(near[id_]), int(index.frequency[id_]), float(scores[id_]))
            for token, id_ in zip(tokens, ranked, strict=True)
            if is_word(token)
        )
    return Collocates(list(islice(rows, top)), len(positions), int(near.sum()))


def is_word(token: str) -> bool:
    """Tell whether a token has a letter or a digit."""
    return any(map(str.isalnum, token))


def _shown(index: StoredIndex, ids: Numbers) -> list[str]:
    return index.folding.tokenizer.shown(index.vocabulary.spell(ids.astype(np.int32)))


def _windows(index: StoredIndex, positions: Numbers, length: int, window: int, side: Side) -> tuple[Numbers, Numbers]:
    """Return the starts and stops of the windows round the matches, trimmed so that no position is in two."""
    first, stop = index.document_bounds(positions)
    window = min(window, len(index.tokens))
    left = np.maximum(positions - window, first), positions
    right = positions + length, np.minimum(positions + length + window, stop)
    starts, stops = np.hstack({"left": [left], "right": [right], "both": [left, right]}[side])

    # Go through the windows from left to right, and let each start where the earlier ones stop.
    order = np.argsort(starts, kind="stable")
    starts, stops = starts[order], np.maximum.accumulate(stops[order])
    starts[1:] = np.maximum(starts[1:], stops[:-1])
    return starts, stops


def _scores(measure: Measure, near: Numbers, frequency: Numbers, occurrences: int) -> NDArray[np.float64]:
    """Score every token, from a table of the tokens in the windows against those in the rest of the corpus."""
    from ngramlab.estimators import g_squared, log_dice, pointwise_information

    if measure == "log-likelihood":
        return g_squared(near, frequency - near)
    if measure == "log-dice":
        return log_dice(near, frequency, occurrences)
    rows, columns, _, bits = pointwise_information(np.stack((near, frequency - near)))
    scores = np.full(len(near), -np.inf)
    scores[columns[rows == 0]] = bits[rows == 0]
    return scores


def _count_tokens(index: StoredIndex, portions: Iterable[Numbers]) -> Numbers:
    """Return how often each token stands at these positions."""
    counts = np.zeros(index.document_end, np.int64)
    for positions in portions:
        np.add.at(counts, index.tokens.take(positions), 1)
    return counts
