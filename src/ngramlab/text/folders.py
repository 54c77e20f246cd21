"""From the paths that a user names to the files to read, in an order that is the same on every system."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ngramlab.runtime.progress import log, some_of


def list_files(paths: Iterable[Path]) -> list[Path]:
    """Return the paths with each folder replaced by the visible files below it, sorted. Link loops are cut."""
    return list(map(Path, list_names(paths)))


def list_names(paths: Iterable[Path]) -> list[str]:
    """Return what `list_files` does as strings, which is quicker for many files."""
    files: list[str] = []
    skipped: list[str] = []
    for path in paths:
        files += _walk(str(path), set(), skipped) if path.is_dir() else [str(path)]
    note_skipped(skipped, "hidden, special or linked twice")
    return files


def note_skipped(paths: Sequence[Path | str], reason: str) -> None:
    """Count and name the files that were left out."""
    if paths:
        count = "1 file" if len(paths) == 1 else f"{len(paths):,} files"
        log.warning("Skipped %s (%s): %s.", count, reason, some_of(paths, 5))


def _walk(folder: str, seen: set[str], skipped: list[str]) -> Iterator[str]:
    seen.add(os.path.realpath(folder))
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        broken = entry.is_symlink() and not Path(entry).exists()
        if entry.name.startswith(".") or entry.name == "__MACOSX" or broken:
            skipped.append(entry.path)
        elif entry.is_file():
            yield entry.path
        elif entry.is_dir() and os.path.realpath(entry) not in seen:
            yield from _walk(entry.path, seen, skipped)
        else:
            skipped.append(entry.path)
