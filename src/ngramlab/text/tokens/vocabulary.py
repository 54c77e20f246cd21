"""Tokens and their ids, in a compiled hash table over UTF-8 bytes.

A slot holds (key, id). The key of a token under eight bytes is the token itself, so most look-ups read one cache
line and compare no text. The table is built when it is first needed. A model's tokens are in byte order, so a short
job finds them by bisection and never builds it.
"""

import threading
from bisect import bisect_left
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.errors import InputError
from ngramlab.runtime.compiled import is_short, kernel, prefetch, sized
from ngramlab.runtime.hashing import SCRAMBLE
from ngramlab.text.tokens.spans import PADDING, Ids, join

UNKNOWN, START, END = 0, 1, 2
SPECIAL = ("<unk>", "<s>", "</s>")
#: In a stream of ids, a place that no n-gram crosses.
GAP = -1
MAX_TOKENS = 2**31 - 2

#: `find_ids` prefetches a token's slot this many tokens before it needs it.
_AHEAD = 24
_LEAST_CAPACITY = 100
#: About how many microseconds one token takes to find without the compiler.
_LOOK_UP_TIME = 15
_BUILDING = threading.Lock()


class Vocabulary:
    """Tokens, numbered in order of arrival after the three in `SPECIAL`. Looking up is safe from several threads."""

    def __init__(self, tokens: Iterable[str] = ()) -> None:
        self._size = len(SPECIAL)
        self._text = np.frombuffer("".join(SPECIAL).encode(), np.uint8)
        self._offsets = np.cumsum([0, *map(len, SPECIAL)])
        self._slots: NDArray[np.uint64] | None = None
        self._in_byte_order = False
        self._names: NDArray[np.object_] = np.empty(0, object)
        if tokens := list(tokens):
            self.ids(tokens, grow=True)

    @classmethod
    def from_arrays(
        cls, text: NDArray[np.uint8], offsets: NDArray[np.int64], in_byte_order: bool = False
    ) -> "Vocabulary":
        """Return the vocabulary that `arrays` gave, after checking that they describe one.

        `in_byte_order` says that its tokens are as `sorted` leaves them.
        """
        vocabulary = cls()
        special_text, special_offsets = vocabulary.arrays()
        if not (
            np.array_equal(offsets[:4], special_offsets)
            and np.array_equal(text[: len(special_text)], special_text)
            and offsets[-1] == len(text)
            and (offsets[1:] > offsets[:-1]).all()
        ):
            raise ValueError("the vocabulary's offsets are out of order")
        vocabulary._text, vocabulary._offsets, vocabulary._size = text, offsets, len(offsets) - 1
        vocabulary._in_byte_order = in_byte_order
        return vocabulary

    def arrays(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """Return every token's bytes end to end, and the offsets that divide them."""
        return self._text[: self._offsets[self._size]], self._offsets[: self._size + 1]

    def table(self) -> tuple[Any, Any, Any]:
        """Return the slots, text and offsets that the kernel `find_ids` takes. The first call builds the hash table."""
        if self._slots is None:
            with _BUILDING:
                if self._slots is None:
                    self._reserve(0)
        return self._slots, self._text, self._offsets

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: int) -> str:
        return self._bytes(index).decode(errors="replace")

    def __contains__(self, token: str) -> bool:
        return bool(self.ids([token])[0] != UNKNOWN)

    @property
    def names(self) -> NDArray[np.object_]:
        """Every token as a string, in an array that ids can index."""
        if len(self._names) != self._size:
            self._names = np.array([token.decode(errors="replace") for token in self.encoded()], object)
        return self._names

    def spell(self, ids: Ids) -> list[str]:
        """Return the tokens with these ids. A few are decoded one by one; for more, all `names` are built and kept."""
        if len(self._names) != self._size and 20 * len(ids) < self._size:
            return [self[index] for index in ids.tolist()]
        return self.names[ids].tolist()

    def encoded(self, start: int = 0, stop: int | None = None) -> list[bytes]:
        """Return the bytes of the tokens with ids from `start` up to `stop`."""
        offsets = self._offsets[: self._size + 1][start : None if stop is None else stop + 1]
        text, bounds = self._text[offsets[0] : offsets[-1]].tobytes(), (offsets - offsets[0]).tolist()
        return [text[a:b] for a, b in pairwise(bounds)]

    def lines(self, start: int) -> bytes:
        """Return the tokens with ids from `start` on, each followed by a line feed."""
        text, offsets = self.arrays()
        return np.insert(text[offsets[start] :], offsets[start + 1 :] - offsets[start], ord("\n")).tobytes()

    def ids(self, tokens: Iterable[str], grow: bool = False) -> Ids:
        """Return each token's id. A new token is added if `grow`, and is otherwise `UNKNOWN`."""
        return self.span_ids(*join([token.encode(errors="replace") for token in tokens]), grow)

    def span_ids(self, padded: bytes, spans: Ids, grow: bool = False) -> Ids:
        """Like `ids`, for what `spans.split` gives. Marks pass through."""
        if self._slots is None and self._in_byte_order and not grow and is_short(_LOOK_UP_TIME * len(spans)):
            found = [stop if stop < 0 else self._bisected_id(padded[start:stop]) for start, stop in spans.tolist()]
            return np.array(found, np.int32)
        ids = np.empty(len(spans), np.int32)
        done = 0
        while True:
            find = sized(find_ids, _LOOK_UP_TIME * (len(spans) - done))
            count, size = find(*self.table(), self._size, padded, spans[done:], ids[done:], bool(grow))
            done += count
            if grow:
                self._size = size
            if done == len(spans):
                return ids
            self._reserve(int(spans[done, 1] - spans[done, 0]), growth=2)

    def starting_with(self, prefix: str) -> range:
        """Return the ids of the tokens that begin so, in a vocabulary that is in byte order."""
        start = prefix.encode(errors="replace")
        return range(self._bisect(start), self._bisect(start + b"\xff"))  # No token holds byte FF.

    def sorted(self, keep: NDArray[np.bool_] | None = None) -> tuple["Vocabulary", Ids]:
        """Return the kept tokens in byte order, and each old id's new one: `UNKNOWN` for a token not kept.

        Models hold this order, so that nothing in them depends on the order of the text.
        """
        tokens = self.encoded()
        kept = range(len(SPECIAL), self._size) if keep is None else np.flatnonzero(keep[3:]) + 3
        order = [UNKNOWN, START, END, *sorted(np.asarray(kept).tolist(), key=tokens.__getitem__)]
        renumber = np.zeros(self._size, np.int32)
        renumber[order] = np.arange(len(order))
        text = np.frombuffer(b"".join([tokens[i] for i in order]), np.uint8)
        offsets = np.concatenate(([0], np.cumsum(np.diff(self.arrays()[1])[order])))
        return Vocabulary.from_arrays(text, offsets, in_byte_order=True), renumber

    def _bisected_id(self, token: bytes) -> int:
        candidates = (self._bisect(token), START, END)
        return next((k for k in candidates if k < self._size and self._bytes(k) == token), UNKNOWN)

    def _bisect(self, token: bytes) -> int:
        return bisect_left(range(self._size), token, len(SPECIAL), key=self._bytes)

    def _bytes(self, index: int) -> bytes:
        return self._text[self._offsets.item(index) : self._offsets.item(index + 1)].tobytes()

    def _reserve(self, token_bytes: int, growth: int = 1) -> None:
        """Make room for `growth` times the present contents and one more token, and fill the table anew."""
        if self._size >= MAX_TOKENS:
            raise InputError(f"The text has over {MAX_TOKENS:,} distinct tokens, the limit. Give less text.")
        text, offsets = self.arrays()
        capacity = min(max(growth * self._size, _LEAST_CAPACITY), MAX_TOKENS)
        # Other threads may be reading, so each array is whole before it takes the place of the old one.
        self._text = np.pad(text, (0, max((growth - 1) * len(text), 8 * _LEAST_CAPACITY) + token_bytes + len(PADDING)))
        self._offsets = np.pad(offsets, (0, capacity - self._size))
        slots = np.zeros((1 << (2 * capacity).bit_length(), 2), np.uint64)
        sized(_fill_slots, _LOOK_UP_TIME * self._size)(slots, self._text, self._offsets, self._size)
        self._slots = slots


@kernel
def find_ids(
    slots: Any, text: Any, offsets: Any, size: int, padded: bytes, spans: Ids, ids: Ids, grow: bool
) -> tuple[int, int]:
    """Write each span's id to `ids`, by linear probing. Return how many spans are done, and the new vocabulary size.

    With `grow`, a new token is added, and the kernel stops early if one does not fit. Otherwise it gets `UNKNOWN`.
    """
    slot_mask = uint64(len(slots) - 1)
    keys = np.zeros(len(spans) + _AHEAD, np.uint64)
    for k in range(len(spans)):
        keys[k] = _key(padded, np.int64(spans[k, 0]), max(np.int64(spans[k, 1]) - spans[k, 0], 0))
        if k < _AHEAD:
            prefetch(slots, 2 * np.int64(_first_slot(keys[k]) & slot_mask))
    for k in range(len(spans)):
        prefetch(slots, 2 * np.int64(_first_slot(keys[k + _AHEAD]) & slot_mask))
        start, stop = np.int64(spans[k, 0]), np.int64(spans[k, 1])
        if stop < 0:
            ids[k] = stop
            continue
        key, length = keys[k], stop - start
        slot = _first_slot(key) & slot_mask
        while slots[slot, 0] != 0:
            if slots[slot, 0] == key:
                if length < 8:
                    break
                known = offsets[slots[slot, 1]]
                same = offsets[slots[slot, 1] + uint64(1)] - known == length
                for i in range(length if same else 0):
                    same &= text[uint64(known + i)] == padded[uint64(start + i)]
                if same:
                    break
            slot = (slot + uint64(1)) & slot_mask
        if grow and slots[slot, 0] == 0:
            end = offsets[size]
            if size + 1 == len(offsets) or end + length + 8 > len(text):
                return k, size
            for i in range(length):
                text[end + i] = padded[start + i]
            slots[slot, 0], slots[slot, 1] = key, size
            size += 1
            offsets[size] = end + length
        ids[k] = slots[slot, 1]
    return len(spans), size


@kernel
def _fill_slots(slots: Any, text: Any, offsets: Any, size: int) -> None:
    """Insert the first `size` tokens into an empty hash table."""
    slot_mask = uint64(len(slots) - 1)
    for index in range(size):
        key = _key(text, offsets[index], offsets[index + 1] - offsets[index])
        slot = _first_slot(key) & slot_mask
        while slots[slot, 0] != 0:
            slot = (slot + uint64(1)) & slot_mask
        slots[slot, 0], slots[slot, 1] = key, index


@kernel
def _key(data: Any, start: Any, length: Any) -> Any:
    """Return a key that is never 0: a short token's length and bytes, or a long one's hash with the top bit set."""
    tail = _eight_bytes(data, start + (length & -8)) & ((uint64(1) << uint64(8 * (length & 7))) - uint64(1))
    key = uint64(length + 1)
    if length < 8:
        return key << uint64(56) | tail
    for at in range(start, start + (length & -8), 8):
        mixed = (key ^ _eight_bytes(data, at)) * SCRAMBLE
        key = mixed ^ (mixed >> uint64(29))
    return (key ^ tail) | uint64(1) << uint64(63)


@kernel
def _eight_bytes(data: Any, at: int) -> Any:
    """Return the eight bytes from `at` as a little-endian integer."""
    word = uint64(0)
    for i in range(8):  # Compiles to one load.
        word |= uint64(data[uint64(at) + uint64(i)]) << uint64(8 * i)
    return word


@kernel
def _first_slot(key: Any) -> Any:
    """Return a key's hash. The caller masks it to the table's size, to get the first slot to probe."""
    return ((key ^ (key >> uint64(31))) * SCRAMBLE) >> uint64(31)
