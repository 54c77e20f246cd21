"""N-grams as lines of text, in compiled loops that write eight bytes at a time."""

from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.lm.count.branches import Counts
from ngramlab.lm.trie.probabilities import Entries
from ngramlab.runtime.compiled import inline_kernel, kernel
from ngramlab.text.tokens.spans import Ids

Bytes = NDArray[np.uint8]

_TAB, _LINE_FEED, _MINUS, _POINT, _ZERO = b"\t\n-.0"
#: The most that a number and its separator take, with the overshoot of an eight-byte store.
_NUMBER_BYTES = 32
_LARGEST = 1e9


class Speller:
    """Writes n-grams whose id i stands for `tokens[i]`. Threads may share it."""

    def __init__(self, tokens: list[bytes]) -> None:
        self._text = np.frombuffer(b" ".join(tokens) + b" " * 9, np.uint8)
        self._lengths = np.fromiter(map(len, tokens), np.int64, len(tokens)) + 1
        starts = np.cumsum(self._lengths) - self._lengths
        first_bytes = np.lib.stride_tricks.sliding_window_view(self._text, 8)[starts].view("<i8")[:, 0]
        #: For each token: its first eight bytes, its length with a space, and where it starts in the text.
        self._table = np.column_stack((first_bytes, self._lengths, starts))
        self._longest = int(self._lengths.max())

    def arpa(self, entries: Entries) -> Bytes:
        """Return ARPA lines, with figures to seven decimal places."""
        out = self._room(entries.grams)
        backoff = entries.log10_prob[:0] if entries.log10_backoff is None else entries.log10_backoff
        return out[: _arpa_lines(entries.grams, entries.log10_prob, backoff, self._table, self._text, out)]

    def counts(self, grams: Ids, counts: Counts) -> Bytes:
        """Return a line of the n-gram, a tab and its count for each count above zero."""
        out = self._room(grams)
        return out[: _count_lines(grams, counts, self._table, self._text, out)]

    def _room(self, grams: Ids) -> Bytes:
        words = grams.size * self._longest if self._longest < 64 else int(self._lengths[grams].sum())
        return np.empty(words + 2 * _NUMBER_BYTES * len(grams), np.uint8)


@kernel
def _arpa_lines(grams: Ids, log10_prob: Any, log10_backoff: Any, table: Any, text: Any, out: Bytes) -> int:
    at = 0
    for i in range(len(grams)):
        at = _put_decimal(out, at, log10_prob[i])
        out[uint64(at)] = _TAB
        at = _put_gram(out, at + 1, grams, i, table, text)
        if len(log10_backoff):
            out[uint64(at)] = _TAB
            at = _put_decimal(out, at + 1, log10_backoff[i])
        out[uint64(at)] = _LINE_FEED
        at += 1
    return at


@kernel
def _count_lines(grams: Ids, counts: Counts, table: Any, text: Any, out: Bytes) -> int:
    at = 0
    for i in range(len(grams)):
        if counts[i] > 0:
            at = _put_gram(out, at, grams, i, table, text)
            out[uint64(at)] = _TAB
            at = _put_whole(out, at + 1, counts[i])
            out[uint64(at)] = _LINE_FEED
            at += 1
    return at


@inline_kernel
def _put_gram(out: Bytes, at: int, grams: Ids, i: int, table: Any, text: Any) -> int:
    for k in range(grams.shape[1]):
        token = uint64(grams[uint64(i), k])
        _put_eight(out, at, uint64(table[token, 0]))
        for j in range(8, table[token, 1]):
            out[uint64(at + j)] = text[uint64(table[token, 2] + j)]
        at += table[token, 1]
    return at - 1


@inline_kernel
def _put_decimal(out: Bytes, at: int, value: float) -> int:
    """Write a number to seven places, without trailing zeros. Return where it ends."""
    size = abs(np.float64(value))
    scaled: Any = uint64(int((size if size < _LARGEST else _LARGEST) * 1e7 + 0.5))
    whole, places = scaled // uint64(10**7), scaled % uint64(10**7)
    out[uint64(at)] = _MINUS
    at += (value < 0) & (scaled > 0)
    if whole < 10:
        out[uint64(at)] = _ZERO + whole
        at += 1
    else:
        at = _put_whole(out, at, whole)
    # Halve the digits three times, into lanes of 32, 16 and 8 bits. The first digit is 0, and becomes the point.
    x = places // uint64(10**4) | places % uint64(10**4) << uint64(32)
    high = x * uint64(10486) >> uint64(20) & uint64(0x0000007F0000007F)
    x = high | (x - high * uint64(100)) << uint64(16)
    high = x * uint64(103) >> uint64(10) & uint64(0x000F000F000F000F)
    x = high | (x - high * uint64(10)) << uint64(8)
    _put_eight(out, at, x + uint64(0x3030303030303000 + _POINT))
    for k in range(8):
        at += x >> uint64(8 * k) != 0
    return at


@kernel
def _put_whole(out: Bytes, at: int, value: int) -> int:
    digits, rest = 1, uint64(value)
    while rest >= 10:
        digits, rest = digits + 1, rest // uint64(10)
    rest = uint64(value)
    for k in range(digits):
        out[uint64(at + digits - 1 - k)] = _ZERO + rest % uint64(10)
        rest //= uint64(10)
    return at + digits


@inline_kernel
def _put_eight(out: Bytes, at: int, word: Any) -> None:
    for k in range(8):  # Compiles to one store.
        out[uint64(at) + uint64(k)] = word >> uint64(8 * k)
