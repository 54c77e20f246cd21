"""N-grams as lines of text, in compiled loops that write eight bytes at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.lm.count.probabilities import Entries
from ngramlab.lm.trie.branches import Counts
from ngramlab.lm.trie.weights import Values
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel
from ngramlab.store.mapped import Bytes
from ngramlab.text.tokens.spans import Ids

_TAB, _LINE_FEED, _MINUS, _POINT, _ZERO = b"\t\n-.0"
#: The most that a number and its separator take, with the overshoot of an eight-byte store.
_NUMBER_BYTES = 32
#: A figure of a greater magnitude is written as this, with its sign.
_LARGEST = 1e9
_TOKEN = np.dtype([("first_bytes", np.uint64), ("length", np.int64), ("start", np.int64)])


class _Tables(NamedTuple):
    #: All the tokens, each followed by a space.
    text: Bytes
    #: For each token: its first eight bytes in `text`, its length with the space, and its start.
    tokens: NDArray[np.void]
    #: For each number below 10,000: the bytes of its four digits, and how many remain without the trailing zeros.
    digits: NDArray[np.uint32]
    significant: Bytes


class Speller:
    """Writes n-grams whose id i stands for `tokens[i]`. Threads may share it."""

    def __init__(self, tokens: list[bytes]) -> None:
        text = np.frombuffer(b" ".join(tokens) + b" " * 9, np.uint8)
        self._lengths = np.fromiter(map(len, tokens), np.int64, len(tokens)) + 1
        table = np.empty(len(tokens), _TOKEN)
        table["length"], table["start"] = self._lengths, np.cumsum(self._lengths) - self._lengths
        table["first_bytes"] = np.lib.stride_tricks.sliding_window_view(text, 8)[table["start"]].view("<u8")[:, 0]
        numbers = [b"%04d" % number for number in range(10**4)]
        significant = np.array([len(number.rstrip(b"0")) for number in numbers], np.uint8)
        self._tables = _Tables(text, table, np.frombuffer(b"".join(numbers), "<u4"), significant)

    def arpa(self, entries: Entries) -> Bytes:
        """Return ARPA lines, with figures to seven decimal places."""
        out = self._room(entries.grams)
        backoff = entries.log10_prob[:0] if entries.log10_backoff is None else entries.log10_backoff
        return out[: _arpa_lines(entries.grams, entries.log10_prob, backoff, self._tables, out)]

    def counts(self, grams: Ids, counts: Counts) -> Bytes:
        """Return a line of the n-gram, a tab and its count for each count above zero."""
        out = self._room(grams)
        return out[: _count_lines(grams, counts, self._tables, out)]

    def _room(self, grams: Ids) -> Bytes:
        """Return a buffer that is large enough for these n-grams' lines."""
        token_bytes = _total_length(grams.ravel(), self._lengths)
        return np.empty(token_bytes + 2 * _NUMBER_BYTES * len(grams), np.uint8)


@borrowing_kernel
def _total_length(tokens: Ids, lengths: Counts) -> int:
    total = 0
    for token in tokens:
        total += lengths[uint64(token)]
    return total


# Each kernel below writes to `out`, from the place `at` if it takes one, and returns where what it wrote ends.


@borrowing_kernel
def _arpa_lines(grams: Ids, log10_prob: Values, log10_backoff: Values, tables: _Tables, out: Bytes) -> int:
    at = 0
    for i in range(len(grams)):
        at = _put_decimal(out, at, log10_prob[i], tables)
        at = _put_byte(out, at, _TAB)
        at = _put_gram(out, at, grams[i], tables)
        if len(log10_backoff):
            at = _put_byte(out, at, _TAB)
            at = _put_decimal(out, at, log10_backoff[i], tables)
        at = _put_byte(out, at, _LINE_FEED)
    return at


@borrowing_kernel
def _count_lines(grams: Ids, counts: Counts, tables: _Tables, out: Bytes) -> int:
    at = 0
    for i in range(len(grams)):
        if counts[i] > 0:
            at = _put_gram(out, at, grams[i], tables)
            at = _put_byte(out, at, _TAB)
            at = _put_whole(out, at, counts[i])
            at = _put_byte(out, at, _LINE_FEED)
    return at


@inline_kernel
def _put_gram(out: Bytes, at: int, gram: Ids, tables: _Tables) -> int:
    """Write an n-gram's tokens, with spaces between them."""
    for k in range(len(gram)):
        token = tables.tokens[uint64(gram[k])]
        _put_eight(out, at, token["first_bytes"])
        for j in range(8, token["length"]):
            out[uint64(at + j)] = tables.text[uint64(token["start"] + j)]
        at += token["length"]
    return at - 1  # Without the last token's space.


@inline_kernel
def _put_decimal(out: Bytes, at: int, value: float, tables: _Tables) -> int:
    """Write a number to seven places, without trailing zeros."""
    size = abs(np.float64(value))
    scaled: Any = uint64(int((size if size < _LARGEST else _LARGEST) * 1e7 + 0.5))
    whole, places = divmod(scaled, uint64(10**7))
    out[uint64(at)] = _MINUS
    at += (value < 0) & (scaled > 0)
    at = _put_byte(out, at, _ZERO + whole) if whole < 10 else _put_whole(out, at, whole)
    # As eight digits the places begin with a 0, which becomes the point.
    high, low = divmod(places, uint64(10**4))
    _put_eight(out, at, uint64(tables.digits[high]) | uint64(tables.digits[low]) << uint64(32))
    out[uint64(at)] = _POINT
    length: Any = 4 + np.int64(tables.significant[low]) if low else np.int64(tables.significant[high])
    return at + length


@borrowing_kernel
def _put_whole(out: Bytes, at: int, value: int) -> int:
    """Write a whole number from 0 in decimal."""
    digits, rest = 1, uint64(value)
    while rest >= 10:
        digits += 1
        rest //= uint64(10)
    rest = uint64(value)
    for k in range(digits):
        out[uint64(at + digits - 1 - k)] = _ZERO + rest % uint64(10)
        rest //= uint64(10)
    return at + digits


@inline_kernel
def _put_byte(out: Bytes, at: int, byte: int) -> int:
    out[uint64(at)] = byte
    return at + 1


@inline_kernel
def _put_eight(out: Bytes, at: int, eight_bytes: np.uint64) -> None:
    for k in range(8):  # Compiles to one store.
        out[uint64(at) + uint64(k)] = eight_bytes >> uint64(8 * k) & uint64(0xFF)
