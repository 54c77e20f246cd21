"""A hash table of counts that decay, at three speeds at once. A row decays only when it is read.

A row is one cache line of floats: a key of 53 bits that is never 0, when the row was written, its counts, and the
decayed numbers of distinct tokens that have followed it.
"""

import math
from typing import Any

import numpy as np
from numpy import uint64

from ngramlab.compiled import inline_kernel, kernel, prefetch
from ngramlab.lm.predictor import Floats

SPEEDS = 3
KEY, TIME, COUNT, TYPES, ROW = 0, 1, 2, 2 + SPEEDS, 2 + 2 * SPEEDS
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


def new_table(rows: Any = None) -> Any:
    """Return a table that holds these rows, and is at most half full."""
    rows = np.empty((0, ROW)) if rows is None else rows
    table = np.zeros((64 << (len(rows) // 32).bit_length(), ROW))
    _refill(table, rows)
    return table


@inline_kernel
def extended(key: float, token: int) -> float:
    """Return the key of a sequence that is one token longer."""
    mixed = (uint64(np.int64(key)) * _SCRAMBLE + uint64(np.int64(token))) * _SCRAMBLE
    return float(np.int64(((mixed ^ (mixed >> uint64(29))) * _SCRAMBLE) >> uint64(11)) | 1)


@inline_kernel
def expect(table: Any, key: float) -> None:
    """Start to fetch a key's row from memory."""
    prefetch(table, _first_slot(table, key) * ROW)


@inline_kernel
def fetch(table: Any, under: Any, now: int, decays: Floats, rows: Any, k: int) -> None:
    """Fill in `rows[k]`, whose key is set, as it has decayed by now: from `table`, or else `under`, or else empty."""
    if not (_copy(table, rows, k) or _copy(under, rows, k)):
        for j in range(COUNT, ROW):
            rows[k, j] = 0
    elif rows[k, TIME] < now:
        for s in range(SPEEDS):
            exponent = (rows[k, TIME] - now) * decays[s]
            left = math.exp(exponent) if exponent > -30 else 0.0
            rows[k, COUNT + s] *= left
            rows[k, TYPES + s] *= left
    rows[k, TIME] = now


@inline_kernel
def put(table: Any, rows: Any, k: int) -> bool:
    """Store `rows[k]`, and tell whether its key is new. The table must have room."""
    slot = _slot(table, rows[k, KEY])
    is_new = table[slot, KEY] == 0
    for j in range(ROW):
        table[slot, j] = rows[k, j]
    return is_new


@inline_kernel
def _copy(table: Any, rows: Any, k: int) -> bool:
    slot = _slot(table, rows[k, KEY])
    for j in range(TIME, ROW):
        rows[k, j] = table[slot, j]
    return table[slot, KEY] != 0


@inline_kernel
def _slot(table: Any, key: float) -> int:
    slot = _first_slot(table, key)
    while table[slot, KEY] != 0 and table[slot, KEY] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@inline_kernel
def _first_slot(table: Any, key: float) -> Any:
    return (np.int64(key) >> 16) & (len(table) - 1)


@kernel
def _refill(table: Any, rows: Any) -> None:
    for k in range(len(rows)):
        put(table, rows, k)
