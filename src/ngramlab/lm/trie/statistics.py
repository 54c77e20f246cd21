"""All that any smoother needs of an n-gram, as a row of whole numbers that is stored once for all who share it.

Most n-grams are rare, and so alike: 32 million of them have about 200,000 distinct rows. Each n-gram's record holds
only the number of its row, its *code*.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.lm.trie.branches import Counts, Level
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.compiled.addresses import bit_length
from ngramlab.text.tokens.spans import Ids

Rows = NDArray[np.int64]

#: The n-gram's own counts, as in `Level`.
OWN_COLUMNS = ("count", "continuation", "lost_count", "lost_adjusted")
#: Totals over its stored children: the sum of their counts, how many are above 0, and how many are 1, 2 and so on.
#: Then the same of their adjusted counts, and the sum of the counts of those that begin a sentence.
CHILD_COLUMNS = (
    *("count_sum", "count_types", "count_1", "count_2", "count_3", "count_4", "count_5"),
    *("adjusted_sum", "adjusted_types", "adjusted_1", "adjusted_2"),
    "initial_sum",
)
COLUMNS = OWN_COLUMNS + CHILD_COLUMNS
_COUNT_SUM, _COUNT_TYPES, _ADJUSTED_SUM, _ADJUSTED_TYPES, _INITIAL_SUM = map(
    CHILD_COLUMNS.index, ("count_sum", "count_types", "adjusted_sum", "adjusted_types", "initial_sum")
)

# Small codes take fewer bits, so they are kept for rare n-grams, which are the majority. Entry k is where the codes
# end for counts up to 2 ** k. At the top order a row is only a count, so few codes are enough.
_RESERVED_CODES, _RESERVED_TOP_CODES = (4, 16, 128, 512), (1, 2, 4, 8, 16, 32, 64, 128)
#: An n-gram with at most one child, and counts of at most this many bits, is *small*: its code needs no hashing.
_SMALL_BITS = 3
_NO_KEY = 1 << 4 * _SMALL_BITS + 1
_ROWS_AT_ONCE = 1 << 13
_NOTHING: Counts = np.empty(0, np.int64)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class CodeTable:
    """Gives codes to the rows of one order, as they first appear."""

    def __init__(self, is_top: bool) -> None:
        self._ends = np.array([*(_RESERVED_TOP_CODES if is_top else _RESERVED_CODES), 2**31 - 1])
        #: The next free code in each of those ranges.
        self._free = np.append(0, self._ends[:-1])
        self._rows: Rows = np.zeros((0, len(COLUMNS)), np.int64)
        #: A hash table of codes, in which -1 is an empty slot.
        self._slots = np.empty(0, np.int32)
        self._small_codes = np.full(_NO_KEY + 1, -1, np.int32)

    def encode(self, level: Level, below: Level | None) -> Ids:
        """Return the codes of some n-grams. `below` holds their children, and is None at the top order."""
        children, child_count, child_continuation = _children_of(level, below)
        own: Any = [_NOTHING if (column := getattr(level, name)) is None else column for name in OWN_COLUMNS]
        codes, keys, others = np.empty((3, len(level.count)), np.int32)
        figures: Any = (*own, children, child_count, child_continuation)
        count = _look_up_small(*figures, self._small_codes, codes, keys, others)  # type: ignore[call-arg]
        for start in range(0, count, _ROWS_AT_ONCE):
            some = slice(start, min(start + _ROWS_AT_ONCE, count))
            places = others[some]
            codes[places] = self.encode_rows(rows_of(level, below, places))
            self._small_codes[keys[some]] = codes[places]
        self._small_codes[_NO_KEY] = -1
        return codes

    def encode_rows(self, rows: Rows) -> Ids:
        """Return the codes of rows that have the `COLUMNS`."""
        self._make_room(int(self._free[-1]) + len(rows))
        codes = np.empty(len(rows), np.int32)
        _intern(rows, self._rows, self._slots, self._free, self._ends, codes)
        return codes

    def columns(self) -> Iterator[tuple[str, Counts]]:
        """Yield the table's columns, indexed by code, but for those that are all 0. There is always a "count"."""
        rows = self._rows[: self._slots.max(initial=-1) + 1]
        for name, column in zip(COLUMNS, rows.T, strict=True):
            if name == "count" or column.any():
                yield name, np.ascontiguousarray(column)

    def _make_room(self, size: int) -> None:
        """Grow the table to hold at least `size` rows, and rebuild the hash table if it grew."""
        if size > len(self._rows):
            rows = np.zeros((1 << size.bit_length(), len(COLUMNS)), np.int64)
            rows[: len(self._rows)] = self._rows
            codes = self._slots[self._slots >= 0]
            self._rows, self._slots = rows, np.full(2 * len(rows), -1, np.int32)
            _refill(self._rows, codes, self._slots)


def rows_of(level: Level, below: Level | None, places: Ids) -> Rows:
    """Return the rows of the n-grams at some places of a level."""
    rows = np.zeros((len(places), len(COLUMNS)), np.int64)
    for k, name in enumerate(OWN_COLUMNS):
        if (column := getattr(level, name)) is not None:
            rows[:, k] = column[places]
    if below is not None:
        _total_children(places, *_children_of(level, below), rows)
    return rows


def _children_of(level: Level, below: Level | None) -> tuple[Counts, Counts, Counts]:
    """Return the children's offsets, counts and continuation counts. What does not apply is empty."""
    if below is None or level.children is None:
        return _NOTHING, _NOTHING, _NOTHING
    return level.children, below.count, _NOTHING if below.continuation is None else below.continuation


@kernel
def _total_children(places: Ids, children: Counts, count: Counts, continuation: Counts, rows: Rows) -> None:
    """Fill in the `CHILD_COLUMNS` of `rows[k]`, from the children of the n-gram at `places[k]`."""
    for k in range(len(places)):
        totals = rows[k, len(OWN_COLUMNS) :]
        for child in range(uint64(children[places[k]]), uint64(children[places[k] + 1])):
            raw = count[child]
            totals[_COUNT_SUM] += raw
            totals[_COUNT_TYPES] += raw > 0
            if 1 <= raw <= 5:
                totals[uint64(_COUNT_TYPES + raw)] += 1
            if len(continuation):
                adjusted = continuation[child] if continuation[child] else raw
                totals[_ADJUSTED_SUM] += adjusted
                totals[_ADJUSTED_TYPES] += adjusted > 0
                totals[_ADJUSTED_TYPES + 1] += adjusted == 1
                totals[_ADJUSTED_TYPES + 2] += adjusted == 2
                totals[_INITIAL_SUM] += 0 if continuation[child] else raw


@kernel
def _look_up_small(
    count: Counts,
    continuation: Counts,
    lost_count: Counts,
    lost_adjusted: Counts,
    children: Counts,
    child_count: Counts,
    child_continuation: Counts,
    small_codes: Ids,
    codes: Ids,
    keys: Ids,
    others: Ids,
) -> int:
    """Give the n-grams that are small their codes, if their rows have been met before.

    List the others' places and keys, and return how many they are. The key of one that is not small is `_NO_KEY`.
    """
    listed = 0
    for i in range(len(count)):
        # `left` is a continuation count. `below` and `below_left` are the first child's count and continuation count.
        left = continuation[i] if len(continuation) else 0
        lost = lost_count[i] | lost_adjusted[i] if len(lost_count) else 0
        fanout = below = below_left = 0
        if len(child_count):
            fanout = children[uint64(i + 1)] - children[i]
            child = uint64(min(children[i], len(child_count) - 1))
            below = child_count[child] * (fanout > 0)
            below_left = child_continuation[child] * (fanout > 0) if len(child_continuation) else 0
        is_small = ((count[i] | left | below | below_left) >> _SMALL_BITS | fanout >> 1 | lost) == 0
        key = (((fanout << _SMALL_BITS | below_left) << _SMALL_BITS | below) << _SMALL_BITS | left) << _SMALL_BITS
        key = key | count[i] if is_small else _NO_KEY
        codes[i] = small_codes[uint64(key)]
        others[uint64(listed)], keys[uint64(listed)] = i, key
        listed += codes[i] < 0
    return listed


@kernel
def _intern(rows: Rows, table: Rows, slots: Ids, free: Counts, ends: Counts, codes: Ids) -> None:
    """Find each row's code, after adding the row to the table if it is new."""
    for k in range(len(rows)):
        slot = _slot_of(rows[k], table, slots)
        if slots[slot] < 0:
            tier = min(bit_length(max(rows[k, 0] - 1, 0)), len(free) - 1)
            while free[tier] == ends[tier]:
                tier += 1
            slots[slot] = free[tier]
            for column in range(len(COLUMNS)):
                table[free[tier], column] = rows[k, column]
            free[tier] += 1
        codes[k] = slots[slot]


@kernel
def _refill(table: Rows, codes: Ids, slots: Ids) -> None:
    """Enter these codes in an empty hash table."""
    for code in codes:
        slots[_slot_of(table[code], table, slots)] = code


@kernel
def _slot_of(row: Counts, table: Rows, slots: Ids) -> Any:
    """Return the slot that holds a row's code, or else the empty one that should."""
    mixed = uint64(0)
    for column in range(len(COLUMNS)):
        mixed = mixed * uint64(129) + uint64(row[column])
    slot = (mixed ^ mixed >> uint64(32)) * _SCRAMBLE >> uint64(32)
    while True:
        slot &= uint64(len(slots) - 1)
        code, differences = slots[slot], 0
        if code < 0:
            return slot
        for column in range(len(COLUMNS)):
            differences |= table[uint64(code), column] ^ row[column]
        if not differences:
            return slot
        slot += uint64(1)
