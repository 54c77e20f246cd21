"""From the paths that a user names to the files to read, in an order that is the same on every system."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ngramlab.errors import InputError
from ngramlab.text.notes import Notes
from ngramlab.text.streams import STDIN

#: What macOS leaves in an archive, and Spark beside its shards.
_SPECIAL_NAMES = frozenset(("__MACOSX", "_SUCCESS", "_metadata", "_common_metadata"))


class Piece(NamedTuple):
    """A part of a large file that can be read alone: bytes from `start` to `end`, or those row groups of Parquet."""

    start: int
    end: int
    first_line: int
    #: These four were detected from the whole file's start, so that every piece is read alike.
    format: str
    text_columns: tuple[str, ...] = ()
    split: str | None = None
    is_escaped: bool = False


class File(NamedTuple):
    """A file or a pipe that is still to be opened."""

    #: The path as the user gave it, or as it was found below `folder`.
    path: str
    #: The absolute path, with links followed. "-" is standard input.
    real_path: str
    #: The named folder that it lies in, or None if the file itself was named.
    folder: str | None = None
    #: The label that its subfolder or its name gives it, in a labelled collection.
    label: str | None = None
    piece: Piece | None = None

    @property
    def is_pipe(self) -> bool:
        """Whether it is standard input, a named pipe or the like, which cannot be read again."""
        return self.folder is None and (self.real_path == "-" or not os.path.isfile(self.path))  # noqa: PTH113


def find_files(path: Path, notes: Notes, exclude: Iterable[Path] = ()) -> list[File]:
    """Return a named file, or the visible files below a folder, sorted. Link loops are cut.

    In a folder, what lies at or below a path in `exclude` is left out.
    """
    if path == STDIN:
        return [File("-", "-")]
    if matches := wildcard_matches(str(path)):
        return [file for match in matches for file in find_files(match, notes, exclude)]
    name, real_path = str(path), os.path.realpath(path)
    if not os.path.isdir(name):  # noqa: PTH112  (Path's own test raises on a name that is too long.)
        return [File(name, real_path)]
    excluded = set(map(os.path.realpath, exclude))
    return [File(*found, folder=name) for found in _walk(name, real_path, {real_path}, excluded, notes)]


def wildcard_matches(pattern: str) -> list[Path]:
    """Return the paths that `*` and `?` stand for on Windows, where no shell expands them and no name holds them."""
    if sys.platform != "win32" or not {"*", "?"} & set(pattern):
        return []
    import glob

    return list(map(Path, sorted(glob.glob(pattern.replace("[", "[[]")))))  # noqa: PTH207


def _walk(folder: str, real_folder: str, seen: set[str], excluded: set[str], notes: Notes) -> Iterator[tuple[str, str]]:
    """Yield the path and the real path of each file. `seen` holds the real paths of the folders walked so far."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}. Check its permissions.") from None
    real_prefix = real_folder.rstrip(os.sep) + os.sep
    for entry in entries:
        path = entry.path.removeprefix(os.curdir + os.sep)
        real_path = os.path.realpath(entry) if entry.is_symlink() else real_prefix + entry.name
        if real_path in excluded or entry.name.startswith(".ngram-"):  # Those are our own working folders.
            continue
        is_broken = entry.is_symlink() and not os.path.exists(entry)  # noqa: PTH110
        is_usable = not (is_broken or entry.name.startswith(".") or entry.name in _SPECIAL_NAMES)
        if is_usable and entry.is_file():
            yield path, real_path
        elif is_usable and entry.is_dir() and real_path not in seen:
            seen.add(real_path)
            yield from _walk(entry.path, real_path, seen, excluded, notes)
        else:
            notes.skipped(path, "hidden, special or linked twice")
