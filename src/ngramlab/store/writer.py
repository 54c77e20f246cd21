"""Writing a model file. It is built beside its destination and renamed, so it appears whole or not at all."""

import json
import os
import sqlite3
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ngramlab.errors import ModelError, UsageError
from ngramlab.runtime.progress import some_of
from ngramlab.store.files import is_occupied, no_room, replacement, reserved
from ngramlab.store.reader import Store, format_version
from ngramlab.store.schema import (
    APPLICATION_ID,
    BLOCK,
    DTYPES,
    FORMAT_VERSION,
    LARGE_PAGE,
    PAGE_DATA,
    PAGES_WORTH_MAPPING,
    STRIDE,
    TABLES,
    checksum,
    pack,
)
from ngramlab.text.fingerprints import lost_sources

#: The records that describe a file, and not a model inside it.
_FILE_RECORDS = ("arrays", "format", "kind", "mapped")


class _Stream:
    """A mapped array that is being written."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.size = 0
        self.pages_written = 0
        self.unwritten = bytearray()


class Writer:
    """Fills an empty database with named JSON values, arrays and mapped arrays."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._shapes: dict[str, tuple[str, list[int]]] = {}
        self._unwritten: dict[str, NDArray[Any]] = {}
        self._blocks: dict[str, int] = {}
        self._streams: dict[str, _Stream] = {}
        self._full_pages = 0
        connection.executescript(
            f"pragma application_id = {APPLICATION_ID}; pragma user_version = {FORMAT_VERSION}; {TABLES} begin;"
        )

    def meta(self, name: str, value: Any) -> None:
        """Store a JSON value."""
        text = json.dumps(value)
        self.connection.execute("insert into meta values (?, ?, ?)", (name, text, checksum(name, text.encode())))

    def append(self, name: str, values: NDArray[Any]) -> None:
        """Store an array, or more rows of it. Its type is one of `DTYPES`."""
        if values.dtype.name not in DTYPES:
            raise TypeError(f"Cannot store {name} as {values.dtype}.")
        _, shape = self._shapes.setdefault(name, (values.dtype.name, [0, *values.shape[1:]]))
        shape[0] += len(values)
        values = values.reshape(-1)
        if len(rest := self._unwritten.get(name, values[:0])):
            room = BLOCK - len(rest)
            rest, values = np.concatenate((rest, values[:room])), values[room:]
            if len(rest) < BLOCK:
                self._unwritten[name] = rest
                return
            self._write(name, rest)
        whole = len(values) // BLOCK * BLOCK
        for start in range(0, whole, 256 * BLOCK):
            self._write(name, values[start : min(start + 256 * BLOCK, whole)])
        self._unwritten[name] = values[whole:].copy()

    def append_mapped(self, name: str, values: NDArray[Any]) -> int:
        """Store an array's bytes, or more of them, for `Store.mapped`. Return the byte position at which they begin.

        Once `PAGES_WORTH_MAPPING` pages are full, the database is rebuilt with large pages, so that it can be mapped.
        """
        stream = self._streams.setdefault(name, _Stream(len(self._streams)))
        stream.unwritten += np.ascontiguousarray(values).reshape(-1).view(np.uint8).data
        stream.size += values.nbytes
        while len(stream.unwritten) >= PAGE_DATA:
            self._write_page(name, stream)
            self._full_pages += 1
            if self._full_pages == PAGES_WORTH_MAPPING:
                self.connection.executescript(f"pragma page_size = {LARGE_PAGE}; vacuum; begin;")
        return stream.size - values.nbytes

    def length(self, name: str) -> int:
        """Return how many rows of an array have been stored."""
        return self._shapes[name][1][0]

    def number_of(self, name: str) -> int:
        """Return the number under which the table `pages` holds a mapped array."""
        return self._streams[name].number

    def include(self, store: Store, old_prefix: str, new_prefix: str, without: tuple[str, ...] = ()) -> None:
        """Copy a store's records and arrays whose names start with `old_prefix`, renamed to start with `new_prefix`.

        A name is skipped if, after the prefix, it starts with any of `without`.
        """

        def chosen(names: list[str]) -> Iterator[tuple[str, str]]:
            for old in names:
                name = old.removeprefix(old_prefix)
                if old.startswith(old_prefix) and not name.startswith(without) and old not in _FILE_RECORDS:
                    yield old, new_prefix + name

        records, arrays, mapped_arrays = store.names()
        step = 256 * BLOCK
        for old, new in chosen(records):
            self.meta(new, store.meta(old))
        for old, new in chosen(arrays):
            length = store.length(old)
            for start in range(0, max(length, 1), step):
                self.append(new, store.read(old, start, min(start + step, length)))
            self._shapes[new][1][:] = store.shape(old)
        for old, new in chosen(mapped_arrays):
            array = store.mapped(old)
            for start in range(0, max(array.size, 1), step):
                self.append_mapped(new, array.read(start, min(start + step, array.size)))

    def finish(self, kind: str) -> None:
        """Write what is left, and the lists of arrays."""
        for name, rest in self._unwritten.items():
            if len(rest):
                self._write(name, rest)
        for name, stream in self._streams.items():  # Short rows come last, so that full row k is on leaf k.
            while stream.unwritten or not stream.pages_written:
                self._write_page(name, stream)
        self.meta("arrays", self._shapes)
        self.meta("mapped", {name: [stream.number, stream.size] for name, stream in self._streams.items()})
        self.meta("format", FORMAT_VERSION)
        self.meta("kind", kind)
        self.connection.commit()

    def _write(self, name: str, values: NDArray[Any]) -> None:
        rows = pack(name, self._blocks.get(name, 0), values)
        self._blocks[name] = self._blocks.get(name, 0) + len(rows)
        self.connection.executemany("insert into blocks values (?, ?, ?, ?, ?, ?)", rows)

    def _write_page(self, name: str, stream: _Stream) -> None:
        page, data = stream.pages_written, stream.unwritten[:PAGE_DATA]
        row = (stream.number, page, checksum(f"{name} {page}", data), data)
        self.connection.execute("insert into pages (array, page, checksum, data) values (?, ?, ?, ?)", row)
        del stream.unwritten[:STRIDE]
        stream.pages_written += 1


class Destination:
    """Where a model is about to be written: a path that no other writer can take meanwhile, or memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._readers: list[Store] = []

    def existing(self, *kinds: str) -> Store | None:
        """Return the model that is there now, if any. It can be read until a new one is built."""
        if not (self.path and is_occupied(self.path)):
            return None
        self._readers.append(Store.open(self.path, *kinds))
        return self._readers[-1]

    def close_before_replacing(self, reader: Store) -> None:
        """Have a reader of the path closed before the file is replaced. Only Windows needs that."""
        if os.name == "nt":
            self._readers.append(reader)

    def refuse_to_discard(self, kind: str, real_paths: Iterable[str], remedies: str = "") -> None:
        """Raise unless the model there now, if any, is of this kind and was built from none but these files.

        `remedies` is put before the usual advice in the message, such as "--add to keep it too, ".
        """
        if (old := self.existing()) is None:
            return
        remedies += "--replace to discard it, or -m to name another file"
        if old.kind != kind:
            raise ModelError(f"{self.path} holds a model of the kind '{old.kind}'. Use {remedies}.")
        with old.verifying():
            lost = lost_sources(old.meta("sources"), real_paths)
        if lost:
            raise ModelError(f"{self.path} holds what it learnt from {some_of(lost, 1)}. Use {remedies}.")

    def refuse_to_overwrite(self) -> None:
        """Raise if a model is there now."""
        if self.path and is_occupied(self.path):
            raise ModelError(f"{self.path} exists. Use --replace to discard it, or name another file.")

    def write(self, kind: str, fill: Callable[[Writer], None]) -> Store:
        """Build a model by calling `fill`, put it in place and return it."""

        def build(connection: sqlite3.Connection) -> None:
            writer = Writer(connection)
            fill(writer)
            writer.finish(kind)

        return self._put(build)

    def copy(self, store: Store) -> Store:
        """Put a copy of a model in place and return it."""
        return self._put(store.copy_to)

    def _put(self, build: Callable[[sqlite3.Connection], None]) -> Store:
        """Let `build` fill a new database, in memory or in a file that then replaces the path. Return the model."""
        if self.path is None:
            connection = _connect(":memory:")
            build(connection)
            return Store(connection)
        try:
            with replacement(self.path) as unfinished, closing(_connect(unfinished)) as connection:
                build(connection)
                for reader in self._readers:
                    reader.close()
        except sqlite3.OperationalError as error:
            raise no_room(self.path, error) from None
        return Store.open(self.path)


class Scratch(Destination):
    """A destination for a model that has no path and is too large for memory: a file that is deleted with the model."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(None)
        self._folder = Path(folder or tempfile.gettempdir())

    def _put(self, build: Callable[[sqlite3.Connection], None]) -> Store:
        try:
            with tempfile.NamedTemporaryFile(dir=self._folder, prefix="ngram-", delete=False) as file:
                path, connection = Path(file.name), _connect(file.name)
                remove = partial(_remove, path, connection)
                try:
                    # Only on Linux does SQLite work on with a file that has no name. Then a kill leaves nothing.
                    if sys.platform == "linux":
                        path.unlink()
                    build(connection)
                    store = Store(connection, file=file)
                except BaseException:
                    file.close()
                    remove()
                    raise
        except (sqlite3.OperationalError, OSError) as error:
            raise no_room(self._folder, error) from None
        weakref.finalize(store, remove)
        return store


def _remove(path: Path, connection: sqlite3.Connection) -> None:
    connection.close()
    with suppress(OSError):
        path.unlink()


@contextmanager
def destination(path: str | os.PathLike[str] | None, overwrite: bool = True) -> Iterator[Destination]:
    """Take a path for writing, waiting for any other writer. A file that is not a model is refused.

    Without `overwrite`, so is a model.
    """
    if path is None:
        yield Destination(None)
        return
    path = Path(path)
    if ".arpa" in map(str.lower, path.suffixes[-2:]) and path.suffix.lower() != ".db":
        raise UsageError(f"{path} would not be an ARPA file. Name a .db file, and then use `ngram export`.")
    with reserved(path):
        if is_occupied(path) and format_version(path) is None:
            raise ModelError(f"{path} is not an ngram model, so it will not be overwritten. Name another file.")
        target = Destination(path)
        if not overwrite:
            target.refuse_to_overwrite()
        yield target


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
    # No journal: a file that is not finished is never renamed.
    connection.executescript("pragma page_size = 8192; pragma journal_mode = off; pragma synchronous = off;")
    return connection
