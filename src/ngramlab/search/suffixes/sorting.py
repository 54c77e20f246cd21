"""Sorting the suffixes of a sequence by induced sorting (SA-IS: Nong, Zhang and Chan, 2009).

A suffix is S-type if it is smaller than the suffix after it, and L-type if it is larger. An S-type suffix that
follows an L-type one is leftmost S-type (LMS), and an LMS substring runs from one LMS position to the next. A bucket
is the part of the suffix array whose suffixes begin with one symbol. Once the LMS suffixes are in order, two passes
over the array put all the others in order: they "induce" them.

SA-IS orders the LMS suffixes by inducing too. Here `comparing` goes by their first symbols instead, which settles
nearly all of them in natural text, and which threads can share. Only the ties go on to SA-IS's recursion, so the time
stays within n log n however repetitive the sequence is.
"""

from itertools import pairwise

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import inline_kernel, kernel, prefetch
from ngramlab.runtime.threads import thread_map
from ngramlab.search.suffixes.comparing import AHEAD, Ints, sort_buckets

_SUFFIXES_A_TASK = 1 << 16


def sort_suffixes(symbols: Ints) -> Ints:
    """Return the suffix array: where each suffix starts, in sorted order. A prefix of another suffix sorts first."""
    if len(symbols) < 2:
        return np.zeros(len(symbols), np.int32)
    alphabet = int(symbols.max()) + 1
    lms, lms_buckets = _sort_lms(symbols, alphabet)

    buckets = _find_buckets(symbols, alphabet)
    suffixes = np.zeros(len(symbols), np.int32)
    _place_lms(lms, lms_buckets, buckets, suffixes)
    _induce_l_type(symbols, buckets[:-1].copy(), suffixes)
    _induce_s_type(symbols, buckets[1:].copy(), suffixes)
    return suffixes


def _sort_lms(symbols: Ints, alphabet: int) -> tuple[Ints, Ints]:
    """Return the LMS positions in the order of their suffixes, and where each symbol's bucket starts among them."""
    lms = _lms_positions(symbols)
    first_symbols = symbols[lms]
    buckets = _find_buckets(first_symbols, alphabet)
    in_order, ties = np.empty(len(lms), np.int32), np.zeros(len(lms), bool)
    _distribute(lms, first_symbols, buckets[:-1].copy(), in_order)
    del first_symbols

    def sort_some(task: tuple[int, int]) -> None:
        first, stop = task
        sort_buckets(symbols, alphabet, buckets[first : stop + 1], in_order, ties)

    # A task is a range of buckets with about the same number of suffixes as any other.
    cuts = np.searchsorted(buckets, np.arange(0, len(lms), _SUFFIXES_A_TASK))
    list(thread_map(sort_some, pairwise([*cuts.tolist(), alphabet]), ahead=len(cuts)))
    if ties.any():
        _break_ties(lms, in_order, ties)
    return in_order, buckets


def _break_ties(lms: Ints, in_order: Ints, ties: NDArray[np.bool_]) -> None:
    """Finish the order of the LMS suffixes, where `ties[r]` says that rank r is not yet told from the one before.

    Tied suffixes begin with the same LMS substring, so the LMS suffixes that follow them decide. With each named by its
    rank so far, that is a suffix sort again. An untied name ends any comparison, so what follows one is left out.
    """
    names = _names_in_text_order(lms, in_order, ties, np.empty(int(lms[-1]) // 2 + 1, np.int32))
    is_tied = names < 0
    is_needed = is_tied | np.roll(is_tied, 1)
    ranks = np.where(is_tied[is_needed], ~names[is_needed], names[is_needed])
    del names

    # Number the names that are left from 1, so that the recursion has a small alphabet.
    is_sorted_again = ties.copy()
    is_sorted_again[ranks] = True
    smaller_names = np.cumsum(is_sorted_again, dtype=np.int32)[ranks]
    del ranks
    in_order[is_sorted_again] = lms[is_needed][sort_suffixes(smaller_names)]


@kernel
def _names_in_text_order(lms: Ints, in_order: Ints, ties: NDArray[np.bool_], scratch: Ints) -> Ints:
    """Return each LMS suffix's rank or, for one that is tied, ~ the first rank of its tie."""
    first = 0
    for rank in range(len(in_order)):
        first = first if ties[rank] else rank
        is_tied = ties[rank] or (rank + 1 < len(ties) and ties[rank + 1])
        scratch[uint64(in_order[rank] >> 1)] = ~first if is_tied else first  # No two LMS positions are neighbours.
    for k in range(len(lms)):
        scratch[k] = scratch[uint64(lms[k] >> 1)]
    return scratch[: len(lms)]


@kernel
def _find_buckets(symbols: Ints, alphabet: int) -> Ints:
    """Return where each symbol's bucket starts, and then where the last one ends."""
    buckets = np.zeros(alphabet + 1, np.int32)
    for symbol in symbols:
        buckets[uint64(symbol + 1)] += 1
    for symbol in range(alphabet):
        buckets[symbol + 1] += buckets[symbol]
    return buckets


@kernel
def _distribute(values: Ints, symbols: Ints, heads: Ints, out: Ints) -> None:
    """Put each value in the bucket of its symbol."""
    for k in range(len(values)):
        out[uint64(heads[uint64(symbols[k])])] = values[k]
        heads[uint64(symbols[k])] += 1


@kernel
def _lms_positions(symbols: Ints) -> Ints:
    """Return the LMS positions, from left to right. The last suffix is L-type."""
    positions = np.empty(len(symbols) // 2 + 1, np.int32)
    free = len(positions) - 1
    is_s = False
    for i in range(len(symbols) - 1, 0, -1):
        before, here = symbols[uint64(i - 1)], symbols[uint64(i)]
        before_is_s = (before < here) | ((before == here) & is_s)
        positions[uint64(free)] = i  # Written always and kept only if it is LMS, which avoids a branch.
        free -= is_s & (not before_is_s)
        is_s = before_is_s
    return positions[free + 1 :]


@kernel
def _place_lms(lms: Ints, lms_buckets: Ints, buckets: Ints, suffixes: Ints) -> None:
    """Put the sorted LMS suffixes at the ends of their buckets."""
    for symbol in range(len(buckets) - 1):
        shift = buckets[symbol + 1] - lms_buckets[symbol + 1]
        for rank in range(lms_buckets[symbol], lms_buckets[symbol + 1]):
            suffixes[uint64(rank + shift)] = lms[uint64(rank)]


@kernel
def _induce_l_type(symbols: Ints, heads: Ints, suffixes: Ints) -> None:
    """From left to right, put the L-type suffix before each entry at the head of its bucket.

    An entry is stored as ~position if the suffix before it is S-type, and so is left for the next pass.
    """
    last = len(symbols) - 1
    _put_l_type(symbols, heads, suffixes, last)
    for i in range(len(suffixes)):
        soon, later = suffixes[uint64(min(i + AHEAD, last))], suffixes[uint64(min(i + 2 * AHEAD, last))]
        _fetch_ahead(symbols, heads, soon - 1, later - 1)
        position = suffixes[uint64(i)]
        if position > 0:
            _put_l_type(symbols, heads, suffixes, position - 1)


@inline_kernel
def _put_l_type(symbols: Ints, heads: Ints, suffixes: Ints, position: int) -> None:
    symbol, before = symbols[uint64(position)], symbols[uint64(max(position - 1, 0))]
    suffixes[uint64(heads[uint64(symbol)])] = ~position if before < symbol else position
    heads[uint64(symbol)] += 1


@kernel
def _induce_s_type(symbols: Ints, tails: Ints, suffixes: Ints) -> None:
    """From right to left, put the S-type suffix before each entry ~position at the tail of its bucket."""
    for i in range(len(suffixes) - 1, -1, -1):
        soon, later = suffixes[uint64(max(i - AHEAD, 0))], suffixes[uint64(max(i - 2 * AHEAD, 0))]
        _fetch_ahead(symbols, tails, ~soon - 1, ~later - 1)
        entry = suffixes[uint64(i)]
        if entry < 0:
            suffixes[uint64(i)] = ~entry
            position = ~entry - 1
            symbol, before = symbols[uint64(position)], symbols[uint64(max(position - 1, 0))]
            tails[uint64(symbol)] -= 1
            before_is_s = (position > 0) & (before <= symbol)
            suffixes[uint64(tails[uint64(symbol)])] = ~position if before_is_s else position


@inline_kernel
def _fetch_ahead(symbols: Ints, edges: Ints, soon: int, later: int) -> None:
    """Fetch the symbol at a position that is needed later, and the bucket's edge for one that is needed soon."""
    prefetch(symbols, max(later, 0))
    prefetch(edges, symbols[uint64(max(soon, 0))])
