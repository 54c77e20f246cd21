"""Sorting the suffixes that start in one shard: a range of positions in the corpus's stream of tokens.

A suffix does not stop at the shard's end, so a shard may end anywhere, even inside a document, and a phrase that runs
on into the next shard is still found. Yet sorting a shard needs only one bit for each position from beyond its end:
whether that suffix is greater than the one that starts the next shard (Ferragina, Gagie and Manzini, 2012).
"""

from collections.abc import Callable

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import kernel
from ngramlab.search.suffixes.comparing import Ints
from ngramlab.search.suffixes.sorting import sort_suffixes

#: Returns the tokens from one position up to another, or up to the stream's end if that comes first.
ReadTokens = Callable[[int, int], Ints]

#: The most bytes of memory that `sort_shard` takes for each token.
SORTING_BYTES = 26


def sort_shard(read: ReadTokens, start: int, stop: int) -> Ints:
    """Return where the suffixes from `start` up to `stop` begin, counted from `start`, in their order."""
    following = read(stop, stop + 1)
    if not len(following):
        return sort_suffixes(read(start, stop))

    # One new symbol stands for the whole of the next shard's first suffix. Greater suffixes move up to make room.
    greater = _exceed_next_shard(read, start, stop)
    symbols = np.append(read(start, stop) + 2 * greater.view(np.int8), following + 1)
    del greater
    suffixes = sort_suffixes(symbols)
    return suffixes[suffixes < stop - start]


def _exceed_next_shard(read: ReadTokens, start: int, stop: int) -> NDArray[np.bool_]:
    """Tell for each suffix in the shard whether it is greater than the suffix at `stop`."""
    size = stop - start
    tokens = read(start, stop + size)
    pattern = tokens[size:]
    own_lengths, lengths = np.zeros(len(pattern), np.int32), np.zeros(size, np.int32)
    _match_lengths(pattern, own_lengths, pattern, 1, own_lengths)
    _match_lengths(pattern, own_lengths, tokens, 0, lengths)

    # The first token that differs decides, unless a suffix matches the whole pattern.
    undecided = lengths == len(pattern)
    lengths[undecided] = 0
    greater = tokens[np.arange(size, dtype=np.int32) + lengths] > pattern[lengths]
    if undecided.any():
        # Either the stream ends with the pattern, or these suffixes lie in one periodic run with the suffix at `stop`
        # (Fine and Wilf's theorem), and the place where that run ends decides for them all.
        greater[undecided] = _exceeds(read, start + int(undecided.argmax()), stop, size)
    return greater


def _exceeds(read: ReadTokens, earlier: int, later: int, step: int) -> bool:
    """Tell whether one suffix is greater than a later one, reading `step` tokens of each at a time."""
    while len(other := read(later, later + step)):
        own = read(earlier, earlier + len(other))
        first = (own != other).argmax()
        if own[first] != other[first]:
            return bool(own[first] > other[first])
        earlier, later = earlier + step, later + step
    return True


@kernel
def _match_lengths(pattern: Ints, own_lengths: Ints, tokens: Ints, first: int, lengths: Ints) -> None:
    """Write how many tokens agree with the pattern's start, at each position from `first` on: the Z algorithm.

    `own_lengths` holds the same for the pattern against itself, and may be the array that is being written.
    """
    left = right = 0  # The match that reaches furthest so far.
    for i in range(first, len(lengths)):
        length = min(int(own_lengths[i - left]), right - i) if i < right else 0
        most = min(len(pattern), len(tokens) - i)
        while length < most and tokens[uint64(i + length)] == pattern[uint64(length)]:
            length += 1
        lengths[uint64(i)] = length
        if i + length > right:
            left, right = i, i + length
