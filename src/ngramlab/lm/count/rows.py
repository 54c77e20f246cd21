"""Windows of text as rows of packed integers, dealt into parts that can be counted apart.

A row holds the `order` tokens from one position, and then the token to their left. Each is stored as id + 1, with 0
for "none": past the sentence's end or a gap. Comparing rows as unsigned integers therefore compares n-grams in trie
order. A weighted row ends in one more word, its weight.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import kernel
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END

Integers = NDArray[np.int64]
Rows = NDArray[np.int64]


class RowLayout(NamedTuple):
    """Field j of a row lies in word j // per_word, the earlier fields in the higher bits."""

    order: int
    bits: int
    per_word: int
    words: int
    weighted: bool

    @classmethod
    def of(cls, order: int, vocabulary_size: int, weighted: bool) -> "RowLayout":
        """Give a field as few bits as the vocabulary needs, and a 64-bit word as many fields as fit."""
        bits = vocabulary_size.bit_length()
        per_word = min(64 // bits, order + 1)
        words = order // per_word + 1
        # Rows of one word are merged as they are dealt, so they need weights too.
        return cls(order, bits, per_word, words, weighted=weighted or words == 1)

    def place(self, field: int) -> tuple[int, int]:
        """Return the word that holds a field, and its shift there."""
        word, slot = divmod(field, self.per_word)
        return word, (self.per_word - 1 - slot) * self.bits


class Plan(NamedTuple):
    """Part p takes the rows whose first two fields, as one number, lie from `splitters[p]` up to the next."""

    layout: RowLayout
    renumber: Ids
    splitters: Integers
    #: For each first field, the part where its rows begin.
    first_part: Integers

    @classmethod
    def of(cls, layout: RowLayout, renumber: Ids, pairs: Ids, parts: int) -> "Plan":
        """Choose splitters that cut a sample of neighbouring ids into about `parts` equal shares."""
        fields = np.where(pairs < 0, 0, renumber[pairs].astype(np.int64) + 1)
        keys = np.sort(fields[:, 0] << layout.bits | fields[:, 1])
        quantiles = keys[len(keys) * np.arange(1, parts) // parts] if len(keys) else keys
        splitters = np.unique(np.append(quantiles, 0))
        starts = np.arange(int(renumber.max()) + 3) << layout.bits
        return cls(layout, renumber, splitters, np.searchsorted(splitters, starts, "right") - 1)


def deal(plan: Plan, ids: Ids, starts: Ids, weights: Integers | None) -> tuple[Rows, Integers]:
    """Return the rows that begin at `starts`, grouped by part, and the offsets of the parts.

    `ids` must reach one place before the first start and `order` places past the last.
    """
    layout = plan.layout
    fields = np.append(plan.renumber + 1, np.int32(0)).take(ids)  # A gap, -1, takes the 0.
    if weights is None and layout.words == 1:
        return _deal_distinct(plan, fields, starts)
    rows = np.empty((len(starts), layout.words + layout.weighted), np.int64)
    if weights is None:
        weights = np.ones(len(starts) if layout.weighted else 0, np.int64)
    offsets = np.zeros(len(plan.splitters) + 1, np.int64)
    parts = np.empty(len(starts), np.int32)
    _find_parts(fields, starts, layout.bits, layout.order > 1, plan.splitters, plan.first_part, parts, offsets[1:])
    np.cumsum(offsets, out=offsets)
    _pack(fields, starts, weights, parts, offsets.copy(), rows, *layout[:4])
    return rows, offsets


def _deal_distinct(plan: Plan, fields: Ids, starts: Ids) -> tuple[Rows, Integers]:
    """Do as `deal` for rows that fit one 64-bit word, as those of characters do.

    Such rows mostly repeat, so one plain sort both groups them by part and merges repeats into weighted rows.
    """
    layout = plan.layout
    rows = np.empty((len(starts), 1), np.int64)
    no_weights, one_part = np.empty(0, np.int64), np.zeros(len(starts), np.int32)
    _pack(fields, starts, no_weights, one_part, np.zeros(1, np.int64), rows, *layout[:4])
    words = rows[:, 0]
    words.view(uint64).sort()
    firsts = np.flatnonzero(np.append(True, words[1:] != words[:-1]))
    distinct = words[firsts]
    offsets = np.searchsorted(distinct.view(uint64), (plan.splitters << layout.place(1)[1]).view(uint64))
    return np.column_stack((distinct, np.diff(firsts, append=len(words)))), np.append(offsets, len(firsts))


def sort_rows(rows: Rows, layout: RowLayout) -> Rows:
    """Return the rows in order of their n-grams.

    Each round sorts only the rows that still tie, by one integer key, which suits numpy's vectorised sort. The key
    packs the row's group of ties, its next bits, and its slot: its index among the tied rows.
    """
    order = np.arange(len(rows), dtype=np.int32)
    ties, groups = order.copy(), np.zeros(len(rows), np.int32)
    last_word, last_shift = layout.place(layout.order - 1)
    for word in range(last_word + 1):
        # The word's bits from `high` down to `low` are still to be sorted by, after `least` is subtracted.
        least, high = 0, layout.per_word * layout.bits
        low = last_shift if word == last_word else 0
        if word == 0:  # A part's first words are close together, so their leading bits need no round.
            unsigned = rows[:, 0].view(uint64)
            least = int(unsigned.min()) >> low << low
            high = (int(unsigned.max()) - least).bit_length()
        while high > low and len(ties):
            slot_bits = (len(ties) - 1).bit_length()
            bits = min(high - low, 63 - slot_bits - int(groups[-1]).bit_length())
            high -= bits
            keys, members = np.empty(len(ties), np.int64), np.empty(len(ties), np.int32)
            _make_keys(rows, order, ties, groups, word, uint64(least), high, bits, slot_bits, keys, members)
            keys.sort()
            still_tied = _regroup(keys, members, slot_bits, order, ties, groups)
            ties, groups = ties[:still_tied], groups[:still_tied]
    return rows.take(order, axis=0)


def merge_repeats(rows: Rows, layout: RowLayout) -> Rows:
    """Merge the weighted rows that are equal, left token included, by adding up their weights."""
    rows = sort_rows(rows, layout._replace(order=layout.order + 1))
    firsts = np.flatnonzero(np.append(True, (rows[1:, :-1] != rows[:-1, :-1]).any(axis=1)))
    return np.column_stack((rows[firsts, :-1], np.add.reduceat(rows[:, -1], firsts)))


@kernel
def _find_parts(
    fields: Ids,
    starts: Ids,
    bits: int,
    paired: bool,
    splitters: Integers,
    first_part: Integers,
    parts: Ids,
    sizes: Integers,
) -> None:
    """Find each row's part, by bisecting the splitters that its first field leaves open, and count each part's rows."""
    for k in range(len(starts)):
        first = np.int64(fields[uint64(starts[k])])
        key = first << bits | (fields[uint64(starts[k] + 1)] if paired and first != END + 1 else 0)
        part = first_part[uint64(first)]
        candidates = first_part[uint64(first + 1)] - part + 1
        while candidates > 1:
            half = candidates >> 1
            part += half * (splitters[uint64(part + half)] <= key)
            candidates -= half
        parts[k] = part
        sizes[uint64(part)] += 1


@kernel
def _pack(
    fields: Ids,
    starts: Ids,
    weights: Integers,
    parts: Ids,
    free: Integers,
    rows: Rows,
    order: int,
    bits: int,
    per_word: int,
    words: int,
) -> None:
    """Write the row that begins at each start into the next `free` place of its part."""
    for k in range(len(starts)):
        start, row = starts[k], uint64(free[uint64(parts[k])])
        free[uint64(parts[k])] += 1
        live: Any = -1  # A mask: all ones until the sentence ends, and then 0.
        for word in range(words):
            value = 0
            first = word * per_word
            for j in range(first, min(first + per_word, order)):
                field = fields[uint64(start + j)] & live
                live = -np.int64((field != 0) & (field != END + 1))
                value = value << bits | field
            if word == words - 1:
                left = fields[uint64(start - 1)]
                value = (value << bits | left * (left != END + 1)) << (first + per_word - 1 - order) * bits
            rows[row, uint64(word)] = value
        if len(weights):
            rows[row, uint64(words)] = weights[k]


@kernel
def _make_keys(
    rows: Rows,
    order: Ids,
    ties: Ids,
    groups: Ids,
    word: int,
    least: np.uint64,
    shift: int,
    bits: int,
    slot_bits: int,
    keys: Integers,
    members: Ids,
) -> None:
    """For each place that ties, note its row in `members` and make the key (group, `bits` of the row, slot)."""
    mask = (1 << bits) - 1
    for slot in range(len(ties)):
        members[slot] = order[uint64(ties[slot])]
        value = np.int64(uint64(rows[uint64(members[slot]), uint64(word)]) - least) >> shift & mask
        keys[slot] = (np.int64(groups[slot]) << bits | value) << slot_bits | slot


@kernel
def _regroup(keys: Integers, members: Ids, slot_bits: int, order: Ids, ties: Ids, groups: Ids) -> int:
    """Apply sorted keys to `order`. Leave in `ties` and `groups` the places that still tie, and return how many."""
    size, group, ties_previous = 0, -1, False
    for k in range(len(keys)):
        place = ties[k]
        order[uint64(place)] = members[uint64(keys[k] & ((1 << slot_bits) - 1))]
        ties_next = k + 1 < len(keys) and keys[uint64(k + 1)] >> slot_bits == keys[k] >> slot_bits
        group += ties_next > ties_previous
        ties[uint64(size)], groups[uint64(size)] = place, group
        size += ties_next | ties_previous
        ties_previous = ties_next
    return size
