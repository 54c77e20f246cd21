"""Staying within a memory budget: what does not fit goes to unnamed temporary files, so none is left behind."""

import math
import mmap
import os
import re
import tempfile
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ngramlab.errors import NgramError, UsageError
from ngramlab.runtime.threads import thread_count

#: Reads rows `start` to `stop` of an array that a `Spool` holds. With no arguments, all of it.
Spooled = Callable[..., NDArray[Any]]

#: What Python, the libraries and the work in progress take, whatever the corpus.
BASELINE_BYTES = 400 * 10**6
#: The budget that each piece of work under way is allowed.
_TASK_BYTES = 250 * 10**6
#: An `Arena` of up to this many bytes never uses files, however small the budget.
_ALWAYS_IN_MEMORY = 64 << 20


@dataclass(frozen=True)
class Budget:
    """How many bytes the process may use, and where the rest goes."""

    memory: int
    temp_dir: Path | None = None

    @classmethod
    def of(cls, memory: int | str | None = None, temp_dir: str | os.PathLike[str] | None = None) -> "Budget":
        """Read a size such as "2G". The default is half of what the machine, or its container, has."""
        if temp_dir is not None and not (Path(temp_dir).is_dir() and os.access(temp_dir, os.W_OK)):
            raise UsageError(f"{temp_dir} is no writable folder. Name another with --temp-dir.")
        return cls(
            _memory_limit() // 2 if memory is None else parse_bytes(memory),
            Path(temp_dir).absolute() if temp_dir else None,
        )

    @property
    def spare(self) -> int:
        """The bytes that may hold data for later: two thirds of what the baseline leaves."""
        return max(self.memory - BASELINE_BYTES, 0) * 2 // 3

    @property
    def tasks(self) -> int:
        """How many pieces of work may be under way at once."""
        return min(2 * thread_count(), max(self.memory // _TASK_BYTES, 2))

    def require(self, needed: int, job: str) -> None:
        """Raise, before a job starts, unless the `needed` bytes of its data fit beside the baseline."""
        total = BASELINE_BYTES + needed
        if total > self.memory:
            megabytes = math.ceil(total / 10**7) * 10
            raise UsageError(
                f"{job} needs about {megabytes:,} MB, and the budget is {self.memory // 10**6:,} MB. "
                f"Give --memory {megabytes}M or more."
            )

    def is_nearly_spent(self) -> bool:
        """Tell whether the process holds over 70% of the budget. Where that cannot be measured, the answer is yes."""
        return _resident_bytes() > 0.7 * self.memory

    def share(self, share: float) -> "Budget":
        """Return a budget with the whole baseline and this share of the rest, for one of several jobs in a process."""
        return Budget(BASELINE_BYTES + int((self.memory - BASELINE_BYTES) * share), self.temp_dir)

    def temporary_file(self) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self.temp_dir, prefix="ngram-")


class Spool:
    """Keeps arrays for later: in memory while the budget lasts, then on disk. Threads may share it."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._room = budget.spare // 2  # The rest is for the work that reads them back.
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def put(self, array: NDArray[Any]) -> Spooled:
        """Keep an array, and return a function that reads its rows back. One that stays in memory is not copied."""
        with self._lock:
            if array.nbytes <= self._room:
                self._room -= array.nbytes
                return lambda start=0, stop=None: array[start:stop]
            file = self._file = self._file or self._budget.temporary_file()
            offset = file.seek(0, os.SEEK_END)
            try:
                file.write(np.ascontiguousarray(array).data)
                file.flush()
            except OSError as error:
                raise _no_room(error, self._budget) from None
        length, row_shape, dtype = len(array), array.shape[1:], array.dtype

        def read(start: int = 0, stop: int = length) -> NDArray[Any]:
            rows = np.empty((stop - start, *row_shape), dtype)
            with self._lock:
                file.seek(offset + start * math.prod(row_shape) * dtype.itemsize)
                file.readinto(rows.data)  # type: ignore[attr-defined]
            return rows

        return read

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # Bytes that a full disk refused are still in the buffer.
                self._file.close()


class FolderSpool:
    """Keeps arrays as files in a folder, so that any process that sees it can read what `put` returns."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, array: NDArray[Any]) -> Spooled:
        path = self._folder / uuid.uuid4().hex
        try:
            with path.open("wb") as file:
                file.write(np.ascontiguousarray(array).data)
        except OSError as error:
            raise _no_room(error, Budget(0, self._folder)) from None
        return partial(_read_rows, path, array.shape, array.dtype)

    def close(self) -> None:
        """Do nothing: the folder's owner removes it."""


class Arena:
    """Allocates zeroed arrays for work on a whole model. Temporary files back them if `total` exceeds the budget."""

    def __init__(self, budget: Budget, total: int) -> None:
        self._budget = budget
        self.on_disk = total > max(budget.spare, _ALWAYS_IN_MEMORY)
        self._maps: list[mmap.mmap] = []

    def zeros(self, length: int, dtype: DTypeLike) -> NDArray[Any]:
        if not (self.on_disk and length):
            return np.zeros(length, dtype)
        size = length * np.dtype(dtype).itemsize
        with self._budget.temporary_file() as file:
            try:
                file.truncate(size)
                if hasattr(os, "posix_fallocate"):  # A full disk must fail now, not as a signal later.
                    os.posix_fallocate(file.fileno(), 0, size)
            except OSError as error:
                raise _no_room(error, self._budget) from None
            self._maps.append(mmap.mmap(file.fileno(), size))
        return np.frombuffer(self._maps[-1], dtype)

    def release(self) -> None:
        """If the process nears its budget, drop file-backed arrays from memory. They are read back when next used."""
        if self._maps and hasattr(mmap, "MADV_DONTNEED") and self._budget.is_nearly_spent():
            for mapping in self._maps:
                mapping.madvise(mmap.MADV_DONTNEED)


def parse_bytes(size: int | str) -> int:
    """Return the bytes in a size such as 4096, 500M or 1.5GB. A megabyte is 10^6 bytes, and a MiB is 2^20."""
    number = r"\d{1,18}(?:,\d{3})*(?:\.\d+)?(?:E\d{1,2})?"
    found = re.fullmatch(rf"({number}) ?(?:([KMGT])(I)?)?B?", str(size).strip().upper())
    if found:
        digits, prefix, binary = found.groups()
        unit = (1024 if binary else 1000) ** " KMGT".index(prefix or " ")
        if total := round(float(digits.replace(",", "")) * unit):
            return total
    raise UsageError(f"{size!r} is no size. Give one such as 500M or 4G.")


def _read_rows(path: Path, shape: tuple[int, ...], dtype: Any, start: int = 0, stop: int | None = None) -> NDArray[Any]:
    width = math.prod(shape[1:])
    count = (shape[0] if stop is None else stop) - start
    values = np.fromfile(path, dtype, count * width, offset=start * width * dtype.itemsize)
    return values.reshape(-1, *shape[1:])


def _resident_bytes() -> float:
    """Return the memory that this process holds, or infinity on a system without /proc."""
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
    return math.inf


def _memory_limit() -> int:
    """Return the machine's memory (8 GiB if unknown), or any lower limit of this process's cgroup or its parents."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 8 << 30]
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            # Version 2 of cgroups names no controller.
            if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
                for folder in (Path(group), *Path(group).parents):
                    with suppress(OSError, ValueError):
                        limits.append(int(Path(f"/sys/fs/cgroup/{controller}{folder}/{name}").read_text()))
    return min(limits)


def _no_room(error: OSError, budget: Budget) -> NgramError:
    folder = budget.temp_dir or tempfile.gettempdir()
    return NgramError(f"Cannot write temporary data to {folder}: {error.strerror}. Name another with --temp-dir.")
