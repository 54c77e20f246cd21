"""A read-only map of a model file, and where the rows of its table `pages` lie in it.

With SQLite's largest pages, each full row has a leaf of the table's b-tree to itself, and its data ends that leaf.
The b-tree's interior pages list the leaves in order (https://www.sqlite.org/fileformat.html#b_tree_pages). That
layout is not trusted: a row is used in place only if its checksum is right there.
"""

import mmap
import os
import sys
import weakref
from contextlib import suppress
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ngramlab.store.schema import LARGE_PAGE, PAGE_DATA, checksum

_INTERIOR_PAGE = 5
#: Python's `mmap` has no name for this advice.
_MADV_COLLAPSE = 25
#: The header writes a page size of 65,536 as 1.
_LARGE_PAGE_IN_HEADER = b"\0\1"


class FileMap:
    """A read-only memory map of a model file. Processes that map the same file share its memory."""

    def __init__(self, file: IO[bytes], root_page: int) -> None:
        self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)
        self._stamp = self._size_and_time()
        self._mapping = mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ)
        whole_pages = len(self._mapping) // LARGE_PAGE
        self._pages = np.frombuffer(self._mapping, np.uint8, whole_pages * LARGE_PAGE).reshape(-1, LARGE_PAGE)
        self._leaves = self._leaves_under(root_page)
        self._in_use: dict[int, tuple[str, int]] = {}

    @classmethod
    def of(cls, file: IO[bytes], root_page: int) -> "FileMap | None":
        """Map a file whose table `pages` has that root. Return None if its pages are small, or it cannot be mapped."""
        file.seek(16)
        if file.read(2) != _LARGE_PAGE_IN_HEADER:
            return None
        try:
            return cls(file, root_page)
        except OSError:
            return None

    def row(self, row_id: int, label: str, expected: int) -> NDArray[np.uint8] | None:
        """Return the data of a full row in place, or None unless it is there and has the expected checksum."""
        if not 1 <= row_id <= len(self._leaves):
            return None
        data = self._pages[self._leaves[row_id - 1] - 1, -PAGE_DATA:]
        if checksum(label, data) != expected:
            return None
        self._in_use[row_id] = label, expected
        return data

    def is_unchanged(self) -> bool:
        """Tell whether the rows in use are as they were. This costs one system call, unless the file was touched."""
        stamp = self._size_and_time()
        if stamp != self._stamp:
            is_resized = stamp[0] != self._stamp[0]
            if is_resized or any(self.row(k, *use) is None for k, use in list(self._in_use.items())):
                return False
            self._stamp = stamp
        return True

    def use_huge_pages(self) -> None:
        """Ask Linux to cache the file in pages of 2 MB. Scattered reads then take a quarter less time.

        The cache is regrouped once, for all processes. A kernel or a file system that cannot do it refuses.
        """
        if sys.platform == "linux":
            with suppress(OSError):
                self._mapping.madvise(mmap.MADV_HUGEPAGE)
                self._mapping.madvise(_MADV_COLLAPSE)

    def read_ahead(self, allowed: bool) -> None:
        """Let the system read ahead of a missing page, as it does at first, or stop it."""
        if hasattr(mmap, "MADV_RANDOM"):
            self._mapping.madvise(mmap.MADV_NORMAL if allowed else mmap.MADV_RANDOM)

    def release(self) -> None:
        """Stop counting the pages that were read as this process's memory."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self._mapping.madvise(mmap.MADV_DONTNEED)

    def _size_and_time(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def _leaves_under(self, root_page: int) -> list[int]:
        """Return the numbers of a b-tree's leaves, in order. Pages count from 1, and all leaves are equally deep."""
        level, seen = [root_page], 1
        while self._pages[level[0] - 1, 0] == _INTERIOR_PAGE:
            below: list[int] = []
            for page in level:
                below += _children(self._pages[page - 1])
                if seen + len(below) > len(self._pages):
                    raise ValueError("its b-tree has a loop")
            level, seen = below, seen + len(below)
        return level


def _children(page: NDArray[np.uint8]) -> list[int]:
    """Return the numbers of the pages that an interior page points to.

    Each cell begins with a child's number. The last child's is in the page's header, at byte 8.
    """
    cell_count = int.from_bytes(page[3:5].tobytes(), "big")
    cells = page[12 : 12 + 2 * cell_count].view(">u2")
    pointers = np.append(cells, 8)
    return page[pointers[:, None] + np.arange(4)].view(">u4").ravel().tolist()
