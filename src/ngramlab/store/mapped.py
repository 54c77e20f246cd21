"""Mapped arrays: bytes that kernels read where they lie in the file, so that opening costs nothing and processes share.

A mapped array is cut into pages, which are scattered over the file. A kernel is given their `Pages`, and turns a
position in the array into an address with `address_of`. Whatever the position, `OVERLAP` bytes can be read there, so
a kernel that reads no further is safe on any file, however it was crafted.

No page's address is handed out before its checksum is verified. A compiled kernel gets them all at once, and an
uncompiled one gets each as it asks, so a short job reads only what it needs.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import inline_kernel
from ngramlab.runtime.compiled.addresses import at_most, word_at
from ngramlab.store.schema import STRIDE

Bytes = NDArray[np.uint8]


class MappedArray:
    """`size` bytes. `fetch(k)` gives page k, verified: `PAGE_DATA` bytes from k × `STRIDE` on, padded with zeros."""

    def __init__(self, size: int, fetch: Callable[[int], Bytes]) -> None:
        self.size, self.fetch = size, fetch
        self.pages = max(-(-size // STRIDE), 1)

    def read(self, start: int, stop: int) -> Bytes:
        """Return a copy of a range of the bytes."""
        if not 0 <= start <= stop <= self.size:
            raise IndexError(f"Bytes {start} to {stop} lie outside an array of {self.size}.")
        out = np.empty(stop - start, np.uint8)
        for page in range(start // STRIDE, -(-stop // STRIDE)):
            offset = page * STRIDE
            first, last = max(start, offset), min(stop, offset + STRIDE)
            out[first - start : last - start] = self.fetch(page)[first - offset : last - offset]
        return out


class Pages:
    """Where the pages of some mapped arrays are. They are laid end to end: array k begins at position `starts[k]`.

    Item k is the *base* of page k: the address of any byte in that page, less its position.

    Give an uncompiled kernel this object, and a compiled one `all()`. The pages last as long as this object does.
    Threads may share it.
    """

    def __init__(self, arrays: Sequence[MappedArray]) -> None:
        self._arrays = arrays
        self._first_pages = [0, *accumulate(array.pages for array in arrays)]
        self.starts = [page * STRIDE for page in self._first_pages[:-1]]
        #: 0 for a page that is not yet verified.
        self._bases = np.zeros(self._first_pages[-1], np.int64)
        self._kept: list[Bytes] = []
        self._has_all = False

    def all(self, after_each: Callable[[], None] = lambda: None) -> NDArray[np.int64]:
        """Verify every page, and return the bases. `after_each` is called after each page that is newly read."""
        if not self._has_all:
            for page in np.flatnonzero(self._bases == 0).tolist():
                self._fetch(page)
                after_each()
            self._has_all = True
        return self._bases

    def __len__(self) -> int:
        return len(self._bases)

    def __getitem__(self, page: Any) -> Any:
        """Return the base of a page, or the bases of an array of pages."""
        if not isinstance(page, np.ndarray):
            return self._bases.item(page) or self._fetch(int(page))
        for missing in set(page[self._bases[page] == 0].tolist()):
            self._fetch(missing)
        return self._bases[page]

    def _fetch(self, page: int) -> int:
        """Read and verify a page, keep its memory alive, and return its base."""
        k = bisect_right(self._first_pages, page) - 1
        data = self._arrays[k].fetch(page - self._first_pages[k])
        self._kept.append(data)
        base = self._bases[page] = data.__array_interface__["data"][0] - page * STRIDE
        return base


@inline_kernel
def address_of(pages: Any, position: Any) -> Any:
    """Return the address of the byte at a position. For one that is out of range, return some other safe address."""
    position = at_most(position, len(pages) * STRIDE - 1)
    return pages[uint64(position) // uint64(STRIDE)] + position


@inline_kernel
def bits_at(address: Any, bit: Any, width: Any) -> Any:
    """Return the number of `width` bits, up to 56, that begins `bit` bits past an address."""
    return word_at(address + (bit >> 3)) >> (bit & 7) & (1 << width) - 1
