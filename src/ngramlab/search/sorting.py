"""Sorting the suffixes of a sequence by induced sorting (SA-IS: Nong, Zhang and Chan, 2009).

A suffix is S-type if it is smaller than the suffix after it, and L-type if it is larger. An S-type suffix that
follows an L-type one is leftmost S-type (LMS), and an LMS substring runs from one LMS position to the next. A bucket
is the part of the suffix array whose suffixes begin with one symbol. Once the LMS suffixes are in order, two passes
over the array put all the others in order: they "induce" them.

SA-IS orders the LMS suffixes by inducing too. Here they are compared by their first symbols instead, which settles
nearly all of them in natural text, and which threads can share. Only the ties go on to SA-IS's recursion, so the time
stays within n log n however repetitive the sequence is.
"""

from itertools import pairwise

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, kernel, prefetch
from ngramlab.runtime.threads import thread_map

Ints = NDArray[np.int32]
Keys = NDArray[np.int64]

#: How many entries ahead a pass fetches the symbols that it will need.
_AHEAD = 32
_SUFFIXES_A_TASK = 1 << 16
#: Suffixes are compared by so many keys, of a few symbols each, before they may be left tied.
_LEAST_KEYS = 2
_SHORT_RUN = 8


def sort_suffixes(symbols: Ints) -> Ints:
    """Return where the suffixes start, in their order. A suffix that begins another comes before it."""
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
    """Return the LMS positions in the order of their suffixes, and their own buckets."""
    lms = _lms_positions(symbols)
    first_symbols = symbols[lms]
    buckets = _find_buckets(first_symbols, alphabet)
    in_order, ties = np.empty(len(lms), np.int32), np.zeros(len(lms), bool)
    _distribute(lms, first_symbols, buckets[:-1].copy(), in_order)
    del first_symbols

    def sort_buckets(task: tuple[int, int]) -> None:
        _sort_buckets(symbols, alphabet.bit_length(), buckets[task[0] : task[1] + 1], in_order, ties)

    cuts = np.searchsorted(buckets, np.arange(0, len(lms), _SUFFIXES_A_TASK))
    list(thread_map(sort_buckets, pairwise([*cuts.tolist(), alphabet]), ahead=len(cuts)))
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
def _sort_buckets(symbols: Ints, bits: int, buckets: Ints, positions: Ints, ties: NDArray[np.bool_]) -> None:
    """Sort the positions in each bucket by the symbols that follow, and mark the `ties` that are left."""
    per_key = 63 // bits
    room = np.diff(buckets).max() + 1 if len(buckets) > 1 else 0
    keys, spare_keys, spare_values = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.int32)
    groups = [(np.int64(buckets[k]), np.int64(buckets[k + 1]), 0) for k in range(len(buckets) - 1)]
    while groups:
        start, stop, keys_done = groups.pop()
        if stop - start < 2:
            continue
        group, depth = positions[start:stop], 1 + keys_done * per_key
        is_time_to_look = keys_done >= _LEAST_KEYS and keys_done & (keys_done - 1) == 0
        if is_time_to_look and _holds_lms_substring(symbols[group[0] : group[0] + depth]):
            ties[start + 1 : stop] = True
            continue
        for i in range(len(group)):
            prefetch(symbols, group[uint64(min(i + _AHEAD, len(group) - 1))] + depth)
            keys[i] = _key(symbols, group[i] + depth, per_key, bits)
        _merge_sort(keys[: len(group)], group, spare_keys, spare_values)
        first = 0
        for i in range(1, len(group) + 1):
            if i == len(group) or keys[i] != keys[first]:
                if i - first > 1:
                    groups.append((start + first, start + i, keys_done + 1))
                first = i


@inline_kernel
def _key(symbols: Ints, position: int, count: int, bits: int) -> int:
    """Pack some symbols into a number that sorts as they do. The sequence's end sorts first."""
    key = 0
    for at in range(position, position + count):
        key = key << bits | (symbols[uint64(at)] + 1 if at < len(symbols) else 0)
    return key


@borrowing_kernel
def _merge_sort(keys: Keys, values: Ints, spare_keys: Keys, spare_values: Ints) -> None:
    """Sort keys and their values. Unlike numba's own sorts, its merge has no branch to mispredict."""
    for start in range(0, len(keys), _SHORT_RUN):
        _insertion_sort(keys, values, start, min(start + _SHORT_RUN, len(keys)))
    run = _SHORT_RUN
    while run < len(keys):
        for middle in range(run, len(keys), 2 * run):
            if keys[middle - 1] > keys[middle]:
                _merge(keys, values, middle - run, middle, min(middle + run, len(keys)), spare_keys, spare_values)
        run *= 2


@inline_kernel
def _insertion_sort(keys: Keys, values: Ints, start: int, stop: int) -> None:
    for i in range(start + 1, stop):
        key, value, at = keys[uint64(i)], values[uint64(i)], i
        while at > start and keys[uint64(at - 1)] > key:
            keys[uint64(at)], values[uint64(at)] = keys[uint64(at - 1)], values[uint64(at - 1)]
            at -= 1
        keys[uint64(at)], values[uint64(at)] = key, value


@inline_kernel
def _merge(keys: Keys, values: Ints, start: int, middle: int, stop: int, spare_keys: Keys, spare_values: Ints) -> None:
    for i in range(start, stop):
        spare_keys[uint64(i)], spare_values[uint64(i)] = keys[uint64(i)], values[uint64(i)]
    left, right = start, middle
    while left < middle:
        is_right = (right < stop) & (spare_keys[uint64(right)] < spare_keys[uint64(left)])
        source, target = uint64(left + (right - left) * is_right), uint64(left + right - middle)
        keys[target], values[target] = spare_keys[source], spare_values[source]
        left, right = left + 1 - is_right, right + is_right


@inline_kernel
def _holds_lms_substring(symbols: Ints) -> bool:
    """Tell whether symbols from an LMS position on show where the next one is: they fall, and later rise."""
    has_fallen = False
    for i in range(1, len(symbols)):
        if has_fallen and symbols[i] > symbols[i - 1]:
            return True
        has_fallen |= symbols[i] < symbols[i - 1]
    return False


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
        positions[uint64(free)] = i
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
        soon, later = suffixes[uint64(min(i + _AHEAD, last))], suffixes[uint64(min(i + 2 * _AHEAD, last))]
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
        soon, later = suffixes[uint64(max(i - _AHEAD, 0))], suffixes[uint64(max(i - 2 * _AHEAD, 0))]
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
