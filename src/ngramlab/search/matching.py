"""Binary search of the suffix array: where phrases occur, and which parts of a text occur in the corpus.

Each job searches every shard, and runs uncompiled if it is short. A query is an array of token ids, in which `ABSENT`
stands for a token that the corpus lacks.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ngramlab.runtime.compiled import borrowing_kernel, bound_to_types, is_short, kernel, uncompiled
from ngramlab.runtime.threads import thread_map
from ngramlab.search.stored import SIGNPOST_STEP, Numbers, Ranks, StoredIndex
from ngramlab.store.packed import PackedArray, value_at
from ngramlab.text.tokens.spans import Ids

ABSENT = -1

#: About how long one search, and one more token of a match, take uncompiled.
_SEARCH_MICROSECONDS, _TOKEN_MICROSECONDS = 400, 10
_PHRASES_A_TASK = 1 << 16
#: A match of up to this many tokens is likely to be chance, and not worth extending to the left.
_CHANCE_MATCH = 6


class Arrays(NamedTuple):
    """An index's packed arrays, as kernels take them."""

    token_pages: Any
    token_width: int
    suffix_pages: Any
    suffix_width: int
    signpost_pages: Any
    signpost_width: int
    shards: Numbers


def ranks_of(index: StoredIndex, ids: Ids, starts: Numbers, stops: Numbers) -> Ranks:
    """Search for the phrases `ids[starts[i]:stops[i]]`. One that is absent gets an empty range where it would stand."""
    shape = (len(starts), index.shard_count)
    lows, highs = np.empty(shape, np.int64), np.empty(shape, np.int64)
    find, arrays = _prepared(_find_ranks, index, len(starts), int((stops - starts).sum()))

    def find_from(first: int) -> None:
        part = slice(first, first + _PHRASES_A_TASK)
        find(arrays, ids, starts[part], stops[part], lows[part], highs[part])

    list(thread_map(find_from, range(0, len(starts), _PHRASES_A_TASK)))
    return Ranks(lows, highs)


def ranks_before(index: StoredIndex, ids: Ids, following: range) -> Ranks:
    """Return the ranks at which the phrase `ids` is followed by an id in `following`, which must not be empty."""
    first_and_last = np.concatenate((ids, [following[0]], ids, [following[-1]])).astype(np.int32)
    edges = np.arange(3) * (len(ids) + 1)
    lows, highs = ranks_of(index, first_and_last, edges[:-1], edges[1:])
    return Ranks(lows[:1], np.maximum(highs[1:], lows[:1]))


def longest_matches(index: StoredIndex, ids: Ids, offsets: Numbers) -> Numbers:
    """Return, for each text `ids[offsets[i]:offsets[i + 1]]`, the tokens in its longest match with the corpus."""
    longest = np.zeros(len(offsets) - 1, np.int64)
    find, arrays = _prepared(_find_longest, index, len(ids), len(ids))
    find(arrays, ids, offsets, longest)
    return longest


def matching_windows(index: StoredIndex, ids: Ids, starts: Numbers, stops: Numbers, size: int) -> Numbers:
    """Return the index in `ids` of every phrase of `size` tokens that occurs in the corpus.

    Only phrases that lie inside one of the texts `ids[starts[i]:stops[i]]` are searched for.
    """
    occurs = np.zeros(len(ids), bool)
    tokens = int((stops - starts).sum())
    mark, arrays = _prepared(_mark_windows, index, tokens, tokens)
    mark(arrays, ids, starts, stops, size, occurs)
    return np.flatnonzero(occurs)


def bound_counter(index: StoredIndex) -> Callable[[bytes], int]:
    """Return a function that counts one phrase, given as the bytes of its ids, with as little overhead as can be."""
    arrays = _arrays(index, compiled=True)
    return partial(bound_to_types(_count_one, arrays, b""), arrays)


def _prepared(function: Callable[..., None], index: StoredIndex, searches: int, compared: int) -> tuple[Any, Arrays]:
    """Return a kernel, and the arrays for it, in the form that suits so many searches and compared tokens.

    A short job gets the uncompiled form. Raise if the index's file has changed since it was opened.
    """
    index.store.require_unchanged()
    if is_short((searches * _SEARCH_MICROSECONDS + compared * _TOKEN_MICROSECONDS) * index.shard_count):
        return uncompiled(function), _arrays(index, compiled=False)
    return function, _arrays(index, compiled=True)


def _arrays(index: StoredIndex, compiled: bool) -> Arrays:
    """Gather the arrays for a kernel. A compiled one needs all their pages at the start."""

    def pages(array: PackedArray) -> Any:
        return array.pages.all() if compiled else array.pages

    return Arrays(
        token_pages=pages(index.tokens),
        token_width=index.tokens.width,
        suffix_pages=pages(index.suffixes),
        suffix_width=index.suffixes.width,
        signpost_pages=pages(index.signposts),
        signpost_width=index.signposts.width,
        shards=index.shards,
    )


@borrowing_kernel
def _find_ranks(arrays: Arrays, ids: Ids, starts: Numbers, stops: Numbers, lows: Numbers, highs: Numbers) -> None:
    for shard in range(len(arrays.shards) - 1):
        for i in range(len(starts)):
            lows[i, shard], highs[i, shard] = _ranks(arrays, shard, ids[starts[i] : stops[i]])


@kernel
def _count_one(arrays: Arrays, ids: bytes) -> int:
    count = 0
    for shard in range(len(arrays.shards) - 1):
        low, high = _ranks(arrays, shard, np.frombuffer(ids, np.int32))
        count += high - low
    return count


@borrowing_kernel
def _find_longest(arrays: Arrays, ids: Ids, offsets: Numbers, longest: Numbers) -> None:
    """Write the length of each text's longest match, going through the text from right to left.

    If the match at `at` has `length` tokens, no match that holds `at` reaches beyond them. So one that beats `best`
    must start more than `best - length` tokens before `at`, and the places between are skipped.

    A periodic stretch of the text is skipped too, since it only repeats phrases that were searched. It is noticed as in
    Brent's cycle detection: `at` is compared with an `anchor`, which moves after 1, 2, 4, 8... searches.
    """
    for k in range(len(longest)):
        text = ids[offsets[k] : offsets[k + 1]]
        at = len(text) - 1
        best = searches = anchor = 0
        while at >= 0:
            length, shard = _longest_prefix(arrays, text[at:])
            if length > max(best, _CHANCE_MATCH):
                more = _match_leftwards(arrays, shard, text, at, length)
                at, length = at - more, length + more
            best = max(best, length)
            searches += 1
            if searches & (searches - 1) == 0:  # A power of two.
                anchor = at
            at = min(at - (best - length), _start_of_repeats(text, at, anchor, best)) - 1
        longest[k] = best


@borrowing_kernel
def _mark_windows(
    arrays: Arrays, ids: Ids, starts: Numbers, stops: Numbers, size: int, occurs: NDArray[np.bool_]
) -> None:
    """Mark where the phrases of `size` tokens start that occur, skipping as `_find_longest` does."""
    for k in range(len(starts)):
        text = ids[starts[k] : stops[k]]
        at = len(text) - size
        while at >= 0:
            length, shard = _longest_prefix(arrays, text[at : at + size])
            if length < size:
                at -= size - length
                continue
            for _ in range(1 + _match_leftwards(arrays, shard, text, at, size)):
                occurs[starts[k] + at] = True
                at -= 1


@borrowing_kernel
def _longest_prefix(arrays: Arrays, phrase: Ids) -> tuple[int, int]:
    """Return the length of the longest start of a phrase that occurs, and a shard in which it does."""
    longest = where = 0
    for shard in range(len(arrays.shards) - 1):
        low, high = _between_signposts(arrays, shard, phrase)
        length = _search(arrays, low, high, phrase, False)[1]
        if length > longest:
            longest, where = length, shard
    return longest, where


@borrowing_kernel
def _match_leftwards(arrays: Arrays, shard: int, text: Ids, at: int, length: int) -> int:
    """Return how much further left one occurrence in a shard of the `length` tokens at `at` agrees with the text."""
    # In a run of repeats, the first or the last occurrence may go no further, but the middle one does.
    first, stop = _ranks(arrays, shard, text[at : at + length])
    position = value_at(arrays.suffix_pages, arrays.suffix_width, (first + stop) >> 1)
    more = 0
    while more < min(at, position):
        if value_at(arrays.token_pages, arrays.token_width, position - more - 1) != text[at - more - 1]:
            break
        more += 1
    return more


@borrowing_kernel
def _start_of_repeats(text: Ids, at: int, later: int, length: int) -> int:
    """If the same `length` tokens are at `at` and at a later place, return where that period starts. Otherwise `at`."""
    if later == at or later + length > len(text):
        return at
    for offset in range(length):
        if text[at + offset] != text[later + offset]:
            return at
    while at > 0 and text[at - 1] == text[later - 1]:
        at, later = at - 1, later - 1
    return at


@borrowing_kernel
def _ranks(arrays: Arrays, shard: int, phrase: Ids) -> tuple[int, int]:
    """Return the first rank whose suffix begins with the phrase, and the rank after the last. An empty one has none."""
    low, high = _between_signposts(arrays, shard, phrase)
    first, length, beyond = _search(arrays, low, high, phrase, False)
    if length < len(phrase) or length == 0:
        return first, first
    return first, _search(arrays, first, beyond, phrase, True)[0]


@borrowing_kernel
def _between_signposts(arrays: Arrays, shard: int, phrase: Ids) -> tuple[int, int]:
    """Return a range of a shard's ranks that holds the phrase's occurrences and the suffix on each side of them."""
    # The signposts of the suffixes that begin with the phrase lie from `least` to `most`.
    least, spare_bits = 0, arrays.signpost_width
    for token in phrase[: arrays.signpost_width // arrays.token_width]:
        if token == ABSENT:
            spare_bits = 0  # It sorts before every token.
            break
        spare_bits -= arrays.token_width
        least |= int(token) << spare_bits
    most = least + (1 << spare_bits) - 1

    # Bisect for the shard's last signpost below `least`, and then gallop to one above `most`.
    start, stop = int(arrays.shards[shard]), int(arrays.shards[shard + 1])
    low, end = -(-start // SIGNPOST_STEP), -(-stop // SIGNPOST_STEP)
    size = end - low
    while size > 1:  # With no branch to mispredict.
        half = size >> 1
        low += half * (value_at(arrays.signpost_pages, arrays.signpost_width, low + half) < least)
        size -= half
    step = 1
    while low + step < end and value_at(arrays.signpost_pages, arrays.signpost_width, low + step) <= most:
        step *= 2
    # If `low` is the shard's first signpost, the phrase may occur before it.
    first = start if (low - 1) * SIGNPOST_STEP < start else low * SIGNPOST_STEP
    return first, min((low + step) * SIGNPOST_STEP + 1, stop)


@borrowing_kernel
def _search(arrays: Arrays, low: int, high: int, phrase: Ids, past: bool) -> tuple[int, int, int]:
    """Find the first rank from `low` up to `high` whose suffix is not less than the phrase.

    With `past`, a suffix that begins with the phrase counts as less. Return the rank, the most tokens that any suffix
    shares with the phrase, and the first rank that was seen to lie beyond all that begin with it.
    """
    shared_below = shared_above = 0
    beyond = high
    while low < high:
        middle = (low + high) >> 1
        position = value_at(arrays.suffix_pages, arrays.suffix_width, middle)
        shared = min(shared_below, shared_above)  # Whatever lies between two suffixes begins as both do.
        is_less = past
        while shared < len(phrase):
            token = value_at(arrays.token_pages, arrays.token_width, position + shared)
            if token != phrase[shared]:
                is_less = token < phrase[shared]
                break
            shared += 1
        if is_less:
            low, shared_below = middle + 1, shared
        else:
            high, shared_above = middle, shared
            if shared < len(phrase):
                beyond = middle
    return low, max(shared_below, shared_above), beyond
