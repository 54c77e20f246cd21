"""Reading a model file: named JSON values and named arrays, each verified before it is handed out."""

import json
import math
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ngramlab.errors import InputError, ModelError, NgramError
from ngramlab.store.schema import APPLICATION_ID, BLOCK, DTYPES, FORMAT_VERSION, checksum, unpack


class Store:
    """An open model. Files are replaced and never changed, so it stays consistent. Threads may share it."""

    def __init__(self, connection: sqlite3.Connection, path: Path | None = None) -> None:
        self.path = path.absolute() if path else None
        self.name = str(path or "the model")
        self._connection = connection
        self._lock = threading.Lock()
        with self.verifying():
            if self._query(
                "select count(*) from sqlite_master where type = 'table' and name in ('meta', 'blocks')"
            ) != [(2,)]:
                raise ValueError("a table is missing")
            self.kind = str(self.meta("kind"))
            self._arrays = {name: (dtype, tuple(shape)) for name, (dtype, shape) in self.meta("arrays").items()}
            for name, (dtype, shape) in self._arrays.items():
                if dtype not in DTYPES or not all(type(size) is int and size >= 0 for size in shape):
                    raise ValueError(f"{name} has no valid type and shape")
            if sum(map(self.length, self._arrays)) > self.size:
                raise ValueError("it is shorter than its arrays")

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
        connection = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True, check_same_thread=False)
        store = cls(connection, path)
        if kinds and store.kind not in kinds:
            raise ModelError(
                f"{path} holds a model of the kind '{store.kind}', not '{kinds[0]}'. Name another with -m."
            )
        return store

    @property
    def size(self) -> int:
        """The file's size in bytes."""
        return self._query("pragma page_count")[0][0] * self._query("pragma page_size")[0][0]

    def meta(self, name: str) -> Any:
        """Return a JSON value."""
        with self.verifying():
            rows = self._query("select cast(value as blob), checksum from meta where name = ?", name)
            if len(rows) != 1 or checksum(name, rows[0][0]) != rows[0][1]:
                raise ValueError(f"its {name} record fails its checksum")
            return json.loads(rows[0][0])

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def length(self, name: str) -> int:
        """Return the number of values in an array."""
        with self.verifying():
            return math.prod(self._arrays[name][1])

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

    def copy_to(self, connection: sqlite3.Connection) -> None:
        """Copy the whole model into an empty database."""
        with self._lock:
            self._connection.backup(connection)

    def close(self) -> None:
        self._connection.close()

    def __del__(self) -> None:
        self.close()

    @contextmanager
    def verifying(self) -> Iterator[None]:
        """Report whatever goes wrong while the file's contents are being interpreted as damage to the file."""
        try:
            yield
        except (ModelError, InputError):
            raise
        except (
            sqlite3.Error,
            NgramError,
            ValueError,
            TypeError,
            LookupError,
            AttributeError,
            ArithmeticError,
        ) as error:
            raise ModelError(f"{self.name} is damaged ({error}). Restore a copy, or train it again.") from None

    def _query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with self._lock:
            return self._connection.execute(sql, parameters).fetchall()


def format_version(path: Path) -> int | None:
    """Return the format version in a file's header, or None if the file is not a model of ours."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        header = file.read(72)
    if header[:16] != b"SQLite format 3\0" or int.from_bytes(header[68:72], "big") != APPLICATION_ID:
        return None
    return int.from_bytes(header[60:64], "big")
