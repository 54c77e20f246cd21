"""Reading a model file: named JSON values, arrays and mapped arrays, each verified before it is handed out."""

import json
import math
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ngramlab.errors import InputError, ModelError
from ngramlab.store.file_map import FileMap
from ngramlab.store.mapped import MappedArray
from ngramlab.store.schema import (
    APPLICATION_ID,
    BLOCK,
    DTYPES,
    FORMAT_VERSION,
    OVERLAP,
    PAGE_DATA,
    PAGES_WORTH_MAPPING,
    STRIDE,
    checksum,
    unpack,
)


class Store:
    """An open model. Files are replaced and never changed, so it stays consistent. Threads may share it."""

    def __init__(self, connection: sqlite3.Connection, path: Path | None = None, file: IO[bytes] | None = None) -> None:
        """`file` is the one that the connection reads. Without it, mapped arrays are copied into memory."""
        self.path = path.absolute() if path else None
        self.name = str(path or "the model")
        self._connection = connection
        self._lock = threading.Lock()
        with self.verifying():
            tables = dict(self._query("select name, rootpage from sqlite_master where type = 'table'"))
            if not {"meta", "blocks"} <= tables.keys():
                raise ValueError("a table is missing")
            #: The file's size in bytes.
            self.size: int = self._query("pragma page_count")[0][0] * self._query("pragma page_size")[0][0]
            self.kind = str(self.meta("kind"))
            self._arrays = {name: (dtype, tuple(shape)) for name, (dtype, shape) in self.meta("arrays").items()}
            for name, (dtype, shape) in self._arrays.items():
                if dtype not in DTYPES or not all(type(size) is int and size >= 0 for size in shape):
                    raise ValueError(f"{name} has no valid type and shape")
            #: The number and the size in bytes of each mapped array. Format 1 has none.
            self._mapped: dict[str, list[int]] = dict(self.meta("mapped")) if "pages" in tables else {}
            sizes = [size for _, size in self._mapped.values()]
            if not all(type(size) is int and size >= 0 for size in sizes):
                raise ValueError("a mapped array has no valid size")
            if sum(map(self.length, self._arrays)) + sum(sizes) > self.size:
                raise ValueError("it is shorter than its arrays")
            self._map = FileMap.of(file, tables["pages"]) if file and self._mapped else None

    @classmethod
    def open(cls, path: Path | str, *kinds: str) -> "Store":
        """Open a model file, which must hold one of these kinds of model if any is named."""
        path = Path(path)
        if not path.exists():
            raise ModelError(f"There is no model at {path}. Train one first, or name another with -m.")
        version = format_version(path)
        if version is None:
            raise ModelError(f"{path} is not an ngram model. Name a file that ngram trained.")
        if version > FORMAT_VERSION:
            raise ModelError(f"{path} has format {version}, and this release reads {FORMAT_VERSION}. Upgrade ngramlab.")
        with path.open("rb") as file:
            connection = _connect_to_read(path)
            if not os.path.samestat(os.fstat(file.fileno()), path.stat()):  # It was replaced between the two.
                connection.close()
                return cls.open(path, *kinds)
            store = cls(connection, path, file)
        if kinds and store.kind not in kinds:
            raise ModelError(
                f"{path} holds a model of the kind '{store.kind}', not '{kinds[0]}'. Name another with -m."
            )
        return store

    def stand_in_for(self, original: "Store") -> None:
        """Take the name, path and size of the file that this was converted from."""
        self.path, self.name, self.size = original.path, original.name, original.size

    @property
    def is_current(self) -> bool:
        """Whether the file is as this release would write it."""
        is_labelled = self._query("pragma user_version") == [(FORMAT_VERSION,)]
        full_pages = sum(max(size - OVERLAP, 0) // STRIDE for _, size in self._mapped.values())
        return is_labelled and (self.is_mapped or full_pages < PAGES_WORTH_MAPPING)

    @property
    def is_mapped(self) -> bool:
        """Whether mapped arrays are read in place. If not, each page is copied into memory when it is first read."""
        return self._map is not None

    @cached_property
    def digest(self) -> str:
        """A hash of all its checksums, which tells this model from any other."""
        with self.verifying():
            tables = ("meta", "blocks", "pages") if self._mapped else ("meta", "blocks")
            checksums = sorted(value for table in tables for (value,) in self._query(f"select checksum from {table}"))
        return f"{checksum('digest', repr(checksums).encode()):016x}"

    def meta(self, name: str) -> Any:
        """Return a JSON value."""
        with self.verifying():
            rows = self._query("select cast(value as blob), checksum from meta where name = ?", name)
            if len(rows) != 1 or checksum(name, rows[0][0]) != rows[0][1]:
                raise ValueError(f"its {name} record fails its checksum")
            return json.loads(rows[0][0])

    def __contains__(self, name: str) -> bool:
        return name in self._arrays or name in self._mapped

    def names(self) -> tuple[list[str], list[str], list[str]]:
        """Return the names of the JSON values, of the arrays and of the mapped arrays."""
        with self.verifying():
            records = [str(name) for (name,) in self._query("select name from meta order by name")]
        return records, list(self._arrays), list(self._mapped)

    def length(self, name: str) -> int:
        """Return the number of values in an array."""
        with self.verifying():
            return math.prod(self._arrays[name][1])

    def shape(self, name: str) -> tuple[int, ...]:
        return self._arrays[name][1]

    def array(self, name: str) -> NDArray[Any]:
        """Return a whole array, with the type and shape that it was written with."""
        return self.read(name).reshape(self._arrays[name][1])

    def read(self, name: str, start: int = 0, stop: int | None = None, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """Return a range of an array's values, reading only the blocks that hold them."""
        length = self.length(name)
        stop = length if stop is None else stop
        with self.verifying():
            if not 0 <= start <= stop <= length:
                raise ValueError(f"an offset lies outside {name}")
            stored = self._arrays[name][0]
            out = np.empty(stop - start, dtype or stored)
            floats = stored.startswith("float")
            sum_type = out.dtype if out.dtype.kind in "if" else np.int64
            for first in range(start // BLOCK, -(-stop // BLOCK) if stop > start else 0, 64):
                numbers = range(first, min(first + 64, -(-stop // BLOCK)))
                rows = self._query(
                    "select base, width, checksum, data from blocks where array = ? and block between ? and ? "
                    "order by block",
                    *(name, numbers[0], numbers[-1]),
                )
                if len(rows) != len(numbers):
                    raise ValueError(f"{name} lacks a block")
                for number, row in zip(numbers, rows, strict=True):
                    offset = number * BLOCK
                    values, base = unpack(name, number, row, min(BLOCK, length - offset), floats)
                    a, b = max(start, offset), min(stop, offset + BLOCK)
                    part, target = values[a - offset : b - offset], out[a - start : b - start]
                    np.add(part, base, out=target, dtype=sum_type, casting="unsafe")
        return out

    def mapped(self, name: str) -> MappedArray:
        """Return bytes that `Writer.append_mapped` stored, to be read where they lie."""
        with self.verifying():
            number, size = self._mapped[name]
        return MappedArray(size, lambda page: self._page(name, number, page, min(size - page * STRIDE, PAGE_DATA)))

    def require_unchanged(self) -> None:
        """Raise if another program has overwritten the mapped file in place. Replacing it by a rename is harmless."""
        if self._map and not self._map.is_unchanged():
            raise ModelError(f"{self.name} was overwritten while in use. Open it again, and next time use mv, not cp.")

    def use_huge_pages(self) -> None:
        """Prepare for a long job that reads all over the file, which must fit in memory."""
        if self._map:
            self._map.use_huge_pages()

    @contextmanager
    def scattered_reads(self) -> Iterator[None]:
        """Read only the pages that the block asks for. Where memory is short, others would push out those in use."""
        if self._map:
            self._map.read_ahead(False)
        try:
            yield
        finally:
            if self._map:
                self._map.read_ahead(True)

    def release(self) -> None:
        """Hand back the memory of the mapped pages. They come back from the file when they are read."""
        if self._map:
            self._map.release()

    def _page(self, name: str, number: int, page: int, length: int) -> NDArray[np.uint8]:
        """Return a verified page of a mapped array: in place if it lies whole in the file, and otherwise a copy."""
        label = f"{name} {page}"
        with self.verifying():
            rows = self._query("select id, checksum from pages where array = ? and page = ?", number, page)
            if len(rows) != 1:
                raise ValueError(f"{name} lacks a page")
            row_id, expected = rows[0]
            if self._map and length == PAGE_DATA and (in_place := self._map.row(row_id, label, expected)) is not None:
                return in_place
            [(data,)] = self._query("select cast(data as blob) from pages where id = ?", row_id)
            if len(data) != length or checksum(label, data) != expected:
                raise ValueError(f"page {page} of {name} fails its checksum")
        return np.frombuffer(data.ljust(PAGE_DATA, b"\0"), np.uint8)

    def check(self) -> None:
        """Verify SQLite's own structure and every checksum."""
        with self.verifying():
            if self._query("pragma quick_check(1)") != [("ok",)]:
                raise ValueError("SQLite's check fails")
            for (name,) in self._query("select name from meta"):
                self.meta(name)
        for name in self._arrays:
            for start in range(0, self.length(name), 256 * BLOCK):
                self.read(name, start, min(start + 256 * BLOCK, self.length(name)))
        for name in self._mapped:
            array = self.mapped(name)
            for page in range(array.pages):
                array.fetch(page)

    def copy_to(self, connection: sqlite3.Connection) -> None:
        """Copy the whole model into an empty database."""
        with self._lock:
            self._connection.backup(connection)

    def close(self) -> None:
        """Close the connection. The memory map lasts as long as any mapped array that was read from it."""
        self._connection.close()
        self._map = None

    def __del__(self) -> None:
        self.close()

    @contextmanager
    def verifying(self) -> Iterator[None]:
        """Report whatever goes wrong while the file's contents are being interpreted as damage to the file."""
        try:
            yield
        except (ModelError, InputError):
            raise
        except (sqlite3.Error, ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            raise self.damaged(error) from None

    def damaged(self, reason: object) -> ModelError:
        return ModelError(f"{self.name} is damaged ({reason}). Restore a copy, or train it again.")

    def _query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with self._lock:
            return self._connection.execute(sql, parameters).fetchall()


def format_version(path: Path) -> int | None:
    """Return the format version in a file's header, or None if the file is not a model of ours."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        header = file.read(72)
    if header[:16] != b"SQLite format 3\0":
        return None
    application_id = int.from_bytes(header[68:72], "big")
    if application_id == APPLICATION_ID:
        return int.from_bytes(header[60:64], "big")
    return _restored_version(path) if application_id == 0 else None


def _restored_version(path: Path) -> int | None:
    """Return the format version from the table `meta`, or None. A file restored from `.dump` has none in its header."""
    try:
        with closing(_connect_to_read(path)) as connection:
            rows = connection.execute("select name, value, checksum from meta where name in ('kind', 'format')")
            found = {name: json.loads(text) for name, text, sum_ in rows if checksum(name, text.encode()) == sum_}
            return int(found.get("format", 1)) if "kind" in found else None
    except (sqlite3.Error, ValueError, TypeError, AttributeError):
        return None


def _connect_to_read(path: Path) -> sqlite3.Connection:
    uri = path.resolve().as_uri()
    if not uri.startswith("file:///"):  # SQLite takes a Windows share as file:////server/, and not as file://server/.
        uri = uri.replace("file://", "file:////", 1)
    return sqlite3.connect(f"{uri}?immutable=1", uri=True, check_same_thread=False)
