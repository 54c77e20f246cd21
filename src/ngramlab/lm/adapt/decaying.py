"""Counts of a document's n-grams that decay, at three speeds at once. A row decays only when it is read.

A row is one cache line of floats: a key of 53 bits, when the row was written, its counts, and the decayed numbers of
distinct tokens that have followed it. Rows lie in order of arrival, after the empty row 0, and a hash table holds
each one's number with eight bits of its key. A row that has not been read for `_LIFETIME` of the longest half-life
is empty, so memory does not grow with the document.
"""

import copy
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from ngramlab.estimators.numerics.lanes import aligned_zeros, load, store, times
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, prefetch
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, UNKNOWN

SPEEDS = 3
_KEY, _TIME, COUNT, TYPES, ROW = 0, 1, 2, 2 + SPEEDS, 2 + 2 * SPEEDS
_WHOLE_ROW = (0,) * ROW
#: Under 2 ** 24 rows, as a slot needs, are written in any design's lifetime.
_LIFETIME = 20
#: What is left of a row is the product of two entries of a table: one for its age's low bits, and one for the rest.
_FINE_BITS = 8
_FINE = 1 << _FINE_BITS
_AHEAD = 12
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class _Table(NamedTuple):
    rows: Any
    slots: Any


#: The table, that of the counts that these were forked from, the decay table, the lengths and the tokens counted.
_State = tuple[_Table, _Table, Any, Any, int]
_EMPTY = _Table(np.zeros((1, ROW)), np.zeros(1, np.uint32))


class DecayingCounts:
    """Counts the tokens after contexts of some lengths. The unknown token is never counted."""

    def __init__(self, lengths: tuple[int, ...], half_lives: tuple[int, ...]) -> None:
        self._lengths, self._decay = np.array(lengths), _decay_table(half_lives)
        self._table = self._under = _EMPTY
        self._recent: Ids = np.full(lengths[-1], END, np.int32)
        self._now, self._used = 0, 1

    def add(self, tokens: Ids) -> tuple[Any, Any]:
        """Count more tokens. Return the rows of each one's contexts and its n-grams' counts, from just before it."""
        self._make_room(2 * len(self._lengths) * len(tokens))
        text, keys = np.concatenate((self._recent, tokens)), np.ones((2, len(tokens) + 2 * _AHEAD))
        contexts, grams = self._results(ROW, len(tokens)), self._results(SPEEDS, len(tokens))
        self._used = _add(self._state(), self._used, text, keys, contexts, grams)
        self._recent, self._now = text[len(tokens) :], self._now + len(tokens)
        return contexts, grams

    def peek(self, candidates: Ids) -> tuple[Any, Any]:
        """Return the rows of the next token's contexts, and the n-grams' counts for each candidate for it."""
        contexts, grams = self._results(ROW, 1)[0], self._results(SPEEDS, len(candidates))
        _peek(self._state(), self._recent, candidates, np.empty(ROW), contexts, grams)
        return contexts, grams

    def fork(self) -> "DecayingCounts":
        """Return counts that go on from here and leave these as they are. They serve until these add more."""
        other = copy.copy(self)
        other._table, other._under, other._used = _EMPTY, self._table, 1
        return other

    def _state(self) -> _State:
        return self._table, self._under, self._decay, self._lengths, self._now

    def _results(self, width: int, count: int) -> Any:
        return np.zeros((count, len(self._lengths) * width), np.float32)

    def _make_room(self, more: int) -> None:
        """Keep the slots at most half full: drop the rows that have expired, and grow if that frees too few."""
        rows, slots = self._table
        if 2 * (self._used + more) <= len(slots):
            return
        if (oldest := self._now - (len(self._decay) - _FINE - 1) * _FINE) > 0:
            self._used = _drop_expired(rows, self._used, oldest)
        size = max(len(slots), 1 << (3 * (self._used + more)).bit_length())
        if len(rows) < size // 2:  # Large arrays take memory only where they are written, and copying them is slow.
            rows = aligned_zeros((size // 2 if size < 1 << 16 else min(4 * size, 1 << 24), ROW), float)
            rows[: self._used] = self._table.rows[: self._used]
        self._table = _Table(rows, np.zeros(size, np.uint32))
        _fill_slots(*self._table, self._used)


@cache
def _decay_table(half_lives: tuple[int, ...]) -> Any:
    ages = np.append(np.arange(_FINE), np.arange(0, _LIFETIME * half_lives[-1] + _FINE, _FINE))
    decay = aligned_zeros((len(ages), ROW), float)
    decay[:-1, COUNT:] = np.tile(0.5 ** (ages[:-1, None] / half_lives), 2)
    decay[decay < 1e-13] = 0
    return decay


@borrowing_kernel
def _add(state: _State, used: int, text: Ids, keys: Any, contexts: Any, grams: Any) -> int:
    """Count the tokens at the end of `text`, one for each row of `contexts`. Return how many rows are then in use."""
    table, under, decay, lengths, now = state
    (rows, slots), tokens = table, text[lengths[-1] :]
    for k in range(len(lengths)):
        for back in range(lengths[k - 1] if k else 0, lengths[k]):
            earlier = text[lengths[-1] - 1 - back :]
            for i in range(len(tokens)):
                keys[0, i] = _extended(keys[0, i], earlier[i])
        for i in range(len(tokens)):
            keys[1, i] = _extended(keys[0, i], ~tokens[i])
        for i in range(len(tokens)):
            for side in range(2):
                prefetch(slots, _first_slot(slots, keys[side, uint64(i + 2 * _AHEAD)]))
                prefetch(rows, ROW * (slots[uint64(_first_slot(slots, keys[side, uint64(i + _AHEAD)]))] >> 8))
            context, used = _renewed(table, under, decay, keys[0, i], now + i, used)
            gram, used = _renewed(table, under, decay, keys[1, i], now + i, used)
            for j in range(COUNT, ROW):
                contexts[i, uint64(k * ROW + j)] = rows[context, j]
            for s in range(SPEEDS):
                grams[i, uint64(k * SPEEDS + s)] = seen = rows[gram, COUNT + s]
                if tokens[i] != UNKNOWN:
                    rows[context, TYPES + s] += max(1 - seen, 0)
                    rows[context, COUNT + s] += 1
                    rows[gram, COUNT + s] += 1
    return used


@borrowing_kernel
def _peek(state: _State, recent: Ids, candidates: Ids, row: Any, contexts: Any, grams: Any) -> None:
    (table, under, decay, lengths, now), key = state, 1.0
    for k in range(len(lengths)):
        for back in range(lengths[k - 1] if k else 0, lengths[k]):
            key = _extended(key, recent[len(recent) - 1 - back])
        store(row, 0, _decayed(table, under, decay, key, _find(table, key)[1], now))
        for j in range(COUNT, ROW):
            contexts[k * ROW + j] = row[j]
        for i in range(len(candidates) if row[COUNT + SPEEDS - 1] else 0):
            gram = _extended(key, ~candidates[i])
            store(row, 0, _decayed(table, under, decay, gram, _find(table, gram)[1], now))
            for s in range(SPEEDS):
                grams[i, k * SPEEDS + s] = row[COUNT + s]


@borrowing_kernel
def _drop_expired(rows: Any, used: int, oldest: int) -> int:
    """Keep the rows that were written after `oldest`. Return how many are then in use."""
    kept = 1
    for row in range(1, used):
        store(rows, kept * ROW, load(rows, row * ROW, _WHOLE_ROW))
        kept += rows[uint64(row), _TIME] > oldest
    return kept


@borrowing_kernel
def _fill_slots(rows: Any, slots: Any, used: int) -> None:
    for row in range(1, used):
        prefetch(slots, _first_slot(slots, rows[uint64(min(row + _AHEAD, used - 1)), _KEY]))
        slots[_find(_Table(rows, slots), rows[row, _KEY])[0]] = row << 8 | _tag(rows[row, _KEY])


@inline_kernel
def _renewed(table: _Table, under: _Table, decay: Any, key: float, now: int, used: int) -> tuple[Any, int]:
    """Bring a key's row up to date, or add it. Return its number, and how many rows are then in use."""
    slot, old = _find(table, key)
    row = old or used
    store(table.rows, row * ROW, _decayed(table, under, decay, key, old, now))
    table.rows[uint64(row), _KEY], table.rows[uint64(row), _TIME], table.slots[slot] = key, now, row << 8 | _tag(key)
    return uint64(row), used + (old == 0)


@inline_kernel
def _decayed(table: _Table, under: _Table, decay: Any, key: float, row: int, now: int) -> Any:
    """Return the counts of a key as they have decayed by now: from its row in `table`, or with none from `under`."""
    rows = table.rows
    if len(under.slots) > 1 and row == 0:
        rows, row = under.rows, _find(under, key)[1]
    age: Any = now - np.int64(rows[uint64(row), _TIME])
    fine, coarse = age & (_FINE - 1), min(_FINE + (age >> _FINE_BITS), len(decay) - 1)
    left = times(load(decay, fine * ROW, _WHOLE_ROW), load(decay, coarse * ROW, _WHOLE_ROW))
    return times(left, load(rows, row * ROW, _WHOLE_ROW))


@inline_kernel
def _find(table: _Table, key: float) -> tuple[Any, Any]:
    """Return a key's slot and its row, or else the empty slot where it belongs and row 0."""
    rows, slots = table
    slot = _first_slot(slots, key)
    entry = np.int64(slots[uint64(slot)])
    while entry != 0 and (entry & 0xFF != _tag(key) or rows[uint64(entry >> 8), _KEY] != key):
        slot = (slot + 1) & (len(slots) - 1)
        entry = np.int64(slots[uint64(slot)])
    return uint64(slot), entry >> 8


@inline_kernel
def _first_slot(slots: Any, key: float) -> Any:
    return (np.int64(key) >> 16) & (len(slots) - 1)


@inline_kernel
def _tag(key: float) -> Any:
    return np.int64(key) & 0xFF


@inline_kernel
def _extended(key: float, token: int) -> float:
    """Return the key of a sequence that is one token longer."""
    mixed = (uint64(np.int64(key)) * _SCRAMBLE + uint64(np.int64(token))) * _SCRAMBLE
    return float(np.int64(((mixed ^ (mixed >> uint64(29))) * _SCRAMBLE) >> uint64(11)))
