"""Files that appear whole or not at all: each is built under a hidden name beside its own, by one writer at a time."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ngramlab.errors import ModelError, interrupt_behind
from ngramlab.runtime.progress import log
from ngramlab.store.reader import format_version
from ngramlab.text.tables.writing import Layout, Write, database_writer, table_writer

STDOUT = Path("-")


@contextmanager
def created(path: Path, replace: bool) -> Iterator[IO[bytes]]:
    """Yield a file to write, compressed as its suffix says. It may be `STDOUT`, a pipe or a device."""
    from xopen import xopen

    if path == STDOUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not (path.is_file() or path.is_dir()):
        with xopen(path, "wb", threads=0) as file:
            yield file
    else:
        with reserved(path):
            _refuse_model(path)
            if is_occupied(path) and not replace:
                raise ModelError(f"{path} exists. Use --replace to discard it, or name another file.")
            with replacement(path) as partial, xopen(partial, "wb") as file:
                yield file


@contextmanager
def created_table(path: Path, name: str, replace: bool, layout: Layout | None = None) -> Iterator[Write]:
    """Yield a function that adds rows to a new table, in the format of the path's suffix unless `layout` gives one.

    In a database the table is called `name`, and the other tables stay.
    """
    layout = layout or Layout.of(path)
    if layout.format == "sqlite":
        with reserved(path):
            _refuse_model(path)
            with database_writer(path, name, replace) as write:
                yield write
    else:
        with created(path, replace) as file, table_writer(file, name, layout) as write:
            yield write


def _refuse_model(path: Path) -> None:
    if format_version(path) is not None:
        raise ModelError(f"{path} holds a model, so it will not be overwritten. Name another file.")


@contextmanager
def reserved(path: Path) -> Iterator[None]:
    """Lock a path against other writers, waiting if one holds it. Delete any files that a killed writer left."""
    from filelock import FileLock, Timeout

    folder = _target(path).parent
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        problem = "it is a folder" if path.is_dir() else f"{folder} is no writable folder"
        raise ModelError(f"Cannot write {path}: {problem}. Name another file.")
    lock = FileLock(beside(path, "lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.warning("Waiting for another process to finish writing %s.", path)
        lock.acquire()
    try:
        _partial(path).unlink(missing_ok=True)
        shutil.rmtree(beside(path, "parts"), ignore_errors=True)
        yield
    finally:
        # Removed while it is held: filelock makes a waiter that finds its file unlinked start again.
        if os.name == "posix":
            beside(path, "lock").unlink(missing_ok=True)
        lock.release()


@contextmanager
def replacement(path: Path) -> Iterator[Path]:
    """Yield an empty file to fill, which takes the place of a `reserved` path if the block succeeds."""
    target, partial = _target(path), _partial(path)
    try:
        partial.touch()
        if target.exists():
            partial.chmod(target.stat().st_mode | 0o600)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if interrupt := interrupt_behind(error):  # Ctrl-C ends a compressor too, and closing it then fails.
            raise interrupt from None
        if error.filename and Path(error.filename) not in (partial, target):  # The fault lies with an input.
            raise
        raise no_room(path, error.strerror or error) from None
    finally:
        partial.unlink(missing_ok=True)


def no_room(path: Path, reason: object) -> ModelError:
    return ModelError(f"Cannot write {path}: {reason}. Nothing changed. Free some space there.")


def is_occupied(path: Path) -> bool:
    """Tell whether something is at a path. An empty file does not count."""
    return path.exists() and not (path.is_file() and path.stat().st_size == 0)


def beside(path: Path, suffix: str) -> Path:
    """Return the hidden name of something that belongs to the writer of `path`."""
    target = _target(path)
    return target.with_name(f".{target.name}.{suffix}")


def _target(path: Path) -> Path:
    """Return the file that a path leads to, through any symbolic links."""
    target = Path(os.path.realpath(path))
    if target.is_symlink():
        raise ModelError(f"Cannot write {path}: its symbolic links form a loop. Name another file.")
    return target


def _partial(path: Path) -> Path:
    return beside(path, f"partial{path.suffix.lower()}")
