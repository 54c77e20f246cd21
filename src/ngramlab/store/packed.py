"""Mapped arrays of whole numbers from 0, each packed into the same number of bits, lowest bit first."""

from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import inline_kernel, kernel, uncompiled
from ngramlab.store.mapped import Bytes, Pages, address_of, bits_at
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer

MAX_WIDTH = 56
Numbers = NDArray[np.int64]


class PackedWriter:
    """Stores numbers below 2 ** `width` as they come. Call `close` after the last."""

    def __init__(self, writer: Writer, name: str, width: int) -> None:
        self._writer, self._name, self._width = writer, name, width
        self._length = 0
        self._waiting: Numbers = np.empty(0, np.int64)

    def append(self, values: NDArray[np.integer]) -> None:
        self._length += len(values)
        waiting = np.concatenate((self._waiting, values), dtype=np.int64, casting="unsafe")
        ready = len(waiting) // 8 * 8  # Eight values fill whole bytes, whatever their width.
        self._write(waiting[:ready])
        self._waiting = waiting[ready:].copy()

    def close(self) -> None:
        self._write(self._waiting)
        self._writer.meta(self._name, {"width": self._width, "length": self._length})

    def _write(self, values: Numbers) -> None:
        out = np.empty(len(values) * self._width // 8 + 16, np.uint8)
        self._writer.append_mapped(self._name, out[: pack_bits(values, self._width, out, 0)])


class PackedArray:
    """Reads what a `PackedWriter` stored. A kernel uses `value_at` with `pages`, or `pages.all()` if compiled."""

    def __init__(self, store: Store, name: str) -> None:
        array = store.mapped(name)
        with store.verifying():
            record = store.meta(name)
            self.width: int = record["width"]
            self._length: int = record["length"]
            if not (type(self.width) is type(self._length) is int and 1 <= self.width <= MAX_WIDTH):
                raise ValueError(f"{name} has no valid width")
            if self._length < 0 or -(-self._length * self.width // 8) != array.size:
                raise ValueError(f"{name} has the wrong length")
        self.pages = Pages([array])

    def __len__(self) -> int:
        return self._length

    def take(self, indices: NDArray[np.integer]) -> Numbers:
        """Return the numbers at these indices. This needs no compiler, and verifies only the pages that it reads."""
        return uncompiled(value_at)(self.pages, self.width, np.asarray(indices, np.int64))

    def read(self, start: int, stop: int) -> Numbers:
        """Return a range of the numbers."""
        return self.take(np.arange(start, stop))


@inline_kernel
def value_at(pages: Any, width: int, index: Any) -> Any:
    """Return the number at an index of a packed array. An index that is out of range is safe, and gives any number."""
    bit = index * width
    return bits_at(address_of(pages, bit >> 3), bit & 7, width)


@kernel
def pack_bits(values: Numbers, width: int, out: Bytes, start: int) -> int:
    """Write each value in `width` bits, from byte `start` on. Return the first byte that is left free.

    Eight bytes past that may be overwritten.
    """
    word = bits = 0
    for value in values:
        word |= value << bits
        bits += width
        for k in range(8):  # Compiles to one store.
            out[uint64(start) + uint64(k)] = word >> 8 * k
        start += bits >> 3
        word >>= bits & -8
        bits &= 7
    return start + (bits > 0)
