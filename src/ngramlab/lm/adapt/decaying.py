"""Counts of a document's n-grams that decay with time, at three speeds at once. Time is measured in tokens.

Each context and each n-gram has an entry, found by a 64-bit hash of its tokens. An entry's counts are decayed only
when it is next needed. One that has not been needed for `_LIFETIME` times the longest half-life counts as zero and
is dropped, so memory does not grow with the document.
"""

import copy
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.estimators.numerics.lanes import aligned_zeros
from ngramlab.lm.mix.network import Singles
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, prefetch, sized
from ngramlab.runtime.hashing import SCRAMBLE
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, UNKNOWN

#: The number of half-lives. A *speed* is the index of one, from the shortest.
SPEEDS = 3
_LIFETIME = 20
#: One cache line. `types` is, for a context, the decayed number of distinct tokens that have followed it.
_ENTRY = np.dtype([("key", np.uint64), ("time", np.int64), ("count", float, SPEEDS), ("types", float, SPEEDS)])
#: The memory for an entry, with its share of the hash table's slots while those are being rebuilt.
BYTES_AN_ENTRY = _ENTRY.itemsize + 24
#: Entry 0 stays empty, and stands for any that is missing.
_MISSING = 0
#: A slot holds an entry's number, followed by a tag of this many bits of its key. A wrong tag saves reading the entry.
_TAG_BITS = 8
_LOW_AGES = 256
#: How many tokens ahead of their use entries are fetched from memory. Slots are fetched twice as far ahead.
_AHEAD = 12
#: A table that outgrows this many entries gets its full size, which takes memory only as it is written.
_SMALL_TABLE = 1 << 15
_MICROSECONDS_AN_ENTRY = 40

Keys = NDArray[np.uint64]


class TableFullError(Exception):
    """The entries that have not expired are more than there is room for."""


class Observed(NamedTuple):
    """Decayed counts, indexed by token, by context length and by speed."""

    #: How often the context has occurred, and how many distinct tokens have followed it.
    context: Singles
    types: Singles
    #: How often the context was followed by this token.
    gram: Singles


class _Table(NamedTuple):
    """Entries in order of arrival, and a hash table of their numbers, searched by linear probing."""

    entries: NDArray[np.void]
    slots: NDArray[np.uint32]


class _Decay(NamedTuple):
    """The share of a count that is left at an age is `low[age % _LOW_AGES] * high[age // _LOW_AGES]`, by speed."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]


class _State(NamedTuple):
    table: _Table
    #: The table of the counts that these were forked from. It is only read.
    inherited: _Table
    decay: _Decay
    lengths: NDArray[np.int64]
    now: int


_EMPTY = _Table(np.zeros(1, _ENTRY), np.zeros(1, np.uint32))


def most_entries(lengths: tuple[int, ...], half_lives: tuple[int, ...]) -> int:
    """Return room enough for any text: a context and an n-gram of each length for each token, and a quarter more."""
    return 2 * len(lengths) * (_LIFETIME * half_lives[-1] + (1 << 12)) * 5 // 4


class DecayingCounts:
    """Counts the tokens after contexts of some lengths, in up to `room` entries. The unknown token is never counted."""

    def __init__(self, lengths: tuple[int, ...], half_lives: tuple[int, ...], room: int) -> None:
        self._lengths, self._decay, self._room = np.array(lengths), _decay_tables(half_lives), room
        self._table = self._inherited = _EMPTY
        self._recent: Ids = np.full(lengths[-1], END, np.int32)
        self._now, self._used = 0, 1

    def add(self, tokens: Ids) -> Observed:
        """Count more tokens. Return what had been counted just before each."""
        self._make_room(2 * len(self._lengths) * len(tokens))
        text = np.concatenate((self._recent, tokens))
        context_keys, gram_keys = np.ones((2, len(tokens) + 2 * _AHEAD), np.uint64)
        observed = self._zeros(len(tokens))
        add = sized(_add, 2 * _MICROSECONDS_AN_ENTRY * len(self._lengths) * len(tokens))
        self._used = add(self._state(), self._used, text, context_keys, gram_keys, observed)
        self._recent, self._now = text[len(tokens) :], self._now + len(tokens)
        return observed

    def peek(self, candidates: Ids) -> Observed:
        """Return what `add` would for each candidate, if it were the next token. Nothing is counted."""
        observed = self._zeros(len(candidates))
        peek = sized(_peek, _MICROSECONDS_AN_ENTRY * len(self._lengths) * (len(candidates) + 1))
        peek(self._state(), self._recent, candidates, observed)
        return observed

    def fork(self) -> "DecayingCounts":
        """Return counts that go on from here without changing these. The fork is valid only until these add more.

        It sees this object's own table, but not one that this object has itself inherited.
        """
        other = copy.copy(self)
        other._table, other._inherited, other._used = _EMPTY, self._table, 1
        return other

    def _state(self) -> _State:
        return _State(self._table, self._inherited, self._decay, self._lengths, self._now)

    def _zeros(self, tokens: int) -> Observed:
        return Observed(*np.zeros((3, tokens, len(self._lengths), SPEEDS), np.float32))

    def _make_room(self, more: int) -> None:
        """Keep the slots at most half full: drop the entries that have expired, and grow if that frees too few."""
        entries, slots = self._table
        if self._used + more <= min(len(slots) // 2, len(entries)):
            return
        lifetime = (len(self._decay.high) - 1) * _LOW_AGES
        if self._now > lifetime:
            self._used = _drop_expired(entries, self._used, self._now - lifetime)
        needed = self._used + more
        if needed > self._room * 0.9:  # A fuller table would be rebuilt too often.
            raise TableFullError
        slot_count = max(len(slots), 1 << (3 * needed).bit_length())
        length = slot_count // 2 if slot_count // 2 < _SMALL_TABLE else self._room
        if len(entries) < length:
            entries = aligned_zeros((length,), _ENTRY)
            entries[: self._used] = self._table.entries[: self._used]
        self._table = _Table(entries, np.zeros(slot_count, np.uint32))
        sized(_fill_slots, _MICROSECONDS_AN_ENTRY * self._used)(self._table, self._used)


@cache
def _decay_tables(half_lives: tuple[int, ...]) -> _Decay:
    """Tabulate 0.5 ** (age / half-life) as two factors, so that no power is taken for an entry."""
    low_ages = np.arange(_LOW_AGES)
    high_ages = np.arange(0, _LIFETIME * half_lives[-1] + _LOW_AGES, _LOW_AGES)
    low, high = (0.5 ** (ages[:, None] / half_lives) for ages in (low_ages, high_ages))
    high[-1] = 0
    for shares in (low, high):
        shares[shares < 1e-13] = 0  # Products of smaller ones would be subnormal floats, which are slow.
    return _Decay(low, high)


@borrowing_kernel
def _add(state: _State, used: int, text: Ids, context_keys: Keys, gram_keys: Keys, observed: Observed) -> int:
    """Count the tokens of `text`, which begins with `lengths[-1]` tokens of context. Return the entries then in use.

    `observed` gets the counts just before each token. The two arrays of keys are scratch space.
    """
    table, lengths = state.table, state.lengths
    tokens, hashed_length = text[lengths[-1] :], 0
    for k in range(len(lengths)):
        while hashed_length < lengths[k]:
            hashed_length += 1
            earlier = text[lengths[-1] - hashed_length :]
            for i in range(len(tokens)):
                context_keys[i] = _longer_key(context_keys[i], earlier[i])
        for i in range(len(tokens)):
            gram_keys[i] = _gram_key(context_keys[i], tokens[i])
        for i in range(len(tokens)):
            _fetch_ahead(table, context_keys, i)
            _fetch_ahead(table, gram_keys, i)
            context_number, used = _renew(state, context_keys[i], state.now + i, used)
            gram_number, used = _renew(state, gram_keys[i], state.now + i, used)
            context, gram = table.entries[uint64(context_number)], table.entries[uint64(gram_number)]
            for speed in range(SPEEDS):
                observed.context[i, k, speed] = context["count"][speed]
                observed.types[i, k, speed] = context["types"][speed]
                observed.gram[i, k, speed] = gram["count"][speed]
                if tokens[i] != UNKNOWN:
                    context["types"][speed] += max(1 - gram["count"][speed], 0)
                    context["count"][speed] += 1
                    gram["count"][speed] += 1
    return used


@borrowing_kernel
def _peek(state: _State, recent: Ids, candidates: Ids, observed: Observed) -> None:
    """Fill in the counts of the contexts that `recent` ends with, and of each candidate after them."""
    context_key, hashed_length = uint64(1), 0
    for k in range(len(state.lengths)):
        while hashed_length < state.lengths[k]:
            hashed_length += 1
            context_key = _longer_key(context_key, recent[len(recent) - hashed_length])
        context = _latest(state, context_key, _find(state.table, context_key)[1])
        if context["count"][SPEEDS - 1] == 0:
            continue
        for i in range(len(candidates)):
            gram_key = _gram_key(context_key, candidates[i])
            gram = _latest(state, gram_key, _find(state.table, gram_key)[1])
            for speed in range(SPEEDS):
                left = _share_left(state.decay, state.now - context["time"], speed)
                observed.context[i, k, speed] = left * context["count"][speed]
                observed.types[i, k, speed] = left * context["types"][speed]
                left = _share_left(state.decay, state.now - gram["time"], speed)
                observed.gram[i, k, speed] = left * gram["count"][speed]


@borrowing_kernel
def _drop_expired(entries: NDArray[np.void], used: int, oldest: int) -> int:
    """Keep the entries that were written after the time `oldest`. Return how many are then in use."""
    kept = 1
    for number in range(1, used):
        entries[uint64(kept)] = entries[number]
        kept += entries[number]["time"] > oldest
    return kept


@borrowing_kernel
def _fill_slots(table: _Table, used: int) -> None:
    """Enter the entries that are in use into empty slots."""
    for number in range(1, used):
        coming = table.entries[uint64(min(number + _AHEAD, used - 1))]
        prefetch(table.slots, _first_slot(table, coming["key"]))
        key = table.entries[number]["key"]
        table.slots[_find(table, key)[0]] = number << _TAG_BITS | _tag(key)


@inline_kernel
def _renew(state: _State, key: np.uint64, now: int, used: int) -> tuple[int, int]:
    """Decay a key's entry up to now, or add one. Return its number, and how many entries are then in use."""
    slot, number = _find(state.table, key)
    old = _latest(state, key, number)
    used_after = used + (number == _MISSING)
    number = used if number == _MISSING else number
    entry, age = state.table.entries[uint64(number)], now - old["time"]
    for speed in range(SPEEDS):
        left = _share_left(state.decay, age, speed)
        entry["count"][speed] = left * old["count"][speed]
        entry["types"][speed] = left * old["types"][speed]
    entry["key"], entry["time"] = key, now
    state.table.slots[slot] = number << _TAG_BITS | _tag(key)
    return number, used_after


@inline_kernel
def _latest(state: _State, key: np.uint64, number: int) -> np.void:
    """Return the entry `number` or, if that is `_MISSING`, the key's entry in the inherited table."""
    if len(state.inherited.slots) > 1 and number == _MISSING:
        return state.inherited.entries[_find(state.inherited, key)[1]]
    return state.table.entries[uint64(number)]


@inline_kernel
def _share_left(decay: _Decay, age: int, speed: int) -> float:
    high = min(age // _LOW_AGES, len(decay.high) - 1)
    return decay.low[uint64(age % _LOW_AGES), speed] * decay.high[uint64(high), speed]


@inline_kernel
def _find(table: _Table, key: np.uint64) -> tuple[np.uint64, Any]:
    """Return a key's slot and the number of its entry, or else the empty slot where it belongs and `_MISSING`."""
    slot = _first_slot(table, key)
    while True:
        number, tag = divmod(np.int64(table.slots[slot]), 1 << _TAG_BITS)
        if number == _MISSING or (tag == _tag(key) and table.entries[uint64(number)]["key"] == key):
            return slot, number
        slot = (slot + uint64(1)) & uint64(len(table.slots) - 1)


@inline_kernel
def _fetch_ahead(table: _Table, keys: Keys, i: int) -> None:
    """Prefetch the slot of a key far ahead of key i, and the entry of a nearer one, whose slot has arrived by now."""
    prefetch(table.slots, _first_slot(table, keys[uint64(i + 2 * _AHEAD)]))
    prefetch(table.entries, table.slots[_first_slot(table, keys[uint64(i + _AHEAD)])] >> _TAG_BITS)


@inline_kernel
def _first_slot(table: _Table, key: np.uint64) -> np.uint64:
    return (key >> uint64(32)) & uint64(len(table.slots) - 1)


@inline_kernel
def _tag(key: np.uint64) -> np.int64:
    return np.int64(key >> uint64(64 - _TAG_BITS))


@inline_kernel
def _longer_key(key: np.uint64, token: int) -> np.uint64:
    """Return the key of a context with one more token at its start."""
    mixed = (key * SCRAMBLE + uint64(np.int64(token))) * SCRAMBLE
    return (mixed ^ (mixed >> uint64(29))) * SCRAMBLE


@inline_kernel
def _gram_key(context_key: np.uint64, token: int) -> np.uint64:
    """Return the key of a context followed by a token. Negating the id keeps it apart from contexts' keys."""
    return _longer_key(context_key, -1 - token)
