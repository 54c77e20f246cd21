"""The first step of `sorting`: ordering LMS suffixes by their first symbols, a few at a time.

A group holds suffixes that are alike so far. It is sorted by a key made of the next symbols, and falls apart into
smaller groups. One that stays together for a whole LMS substring is left as a tie.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, kernel, prefetch

Ints = NDArray[np.int32]
Keys = NDArray[np.int64]

#: How many entries ahead a loop fetches the symbols that it will need.
AHEAD = 32
#: Suffixes are compared by at least this many keys before they may be left tied.
_LEAST_KEYS = 2
#: The merge sort starts from runs of this length, which it sorts by insertion.
_SHORT_RUN = 8


def sort_buckets(symbols: Ints, alphabet: int, buckets: Ints, positions: Ints, ties: NDArray[np.bool_]) -> None:
    """Sort the positions in each bucket by the symbols that follow, and mark the `ties` that are left."""
    room = np.diff(buckets).max(initial=0) + 1
    scratch = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.int32)
    _sort_groups(symbols, alphabet.bit_length(), buckets, positions, ties, *scratch)


@kernel
def _sort_groups(
    symbols: Ints,
    bits: int,
    buckets: Ints,
    positions: Ints,
    ties: NDArray[np.bool_],
    keys: Keys,
    spare_keys: Keys,
    spare_values: Ints,
) -> None:
    """Do the work of `sort_buckets`, on symbols of so many `bits`. The last three arrays are scratch space."""
    per_key = 63 // bits
    # A stack of the groups that are left: each one's range of `positions`, and by how many keys it is alike.
    groups = [(np.int64(buckets[k]), np.int64(buckets[k + 1]), 0) for k in range(len(buckets) - 1)]
    while groups:
        start, stop, keys_done = groups.pop()
        if stop - start < 2:
            continue
        group, depth = positions[start:stop], 1 + keys_done * per_key
        # Testing only after 2, 4, 8... keys keeps the cost of a long substring linear.
        is_power_of_two = keys_done & (keys_done - 1) == 0
        if keys_done >= _LEAST_KEYS and is_power_of_two and _holds_lms_substring(symbols[group[0] : group[0] + depth]):
            ties[start + 1 : stop] = True
            continue
        for i in range(len(group)):
            prefetch(symbols, group[uint64(min(i + AHEAD, len(group) - 1))] + depth)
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
    """Merge two sorted runs that meet at `middle`. Once the left one is used up, the rest is already in place."""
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
