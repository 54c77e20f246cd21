"""From the paths that a user names to the files to read, in an order that is the same on every system."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ngramlab.progress import log


def list_files(paths: Iterable[Path]) -> list[Path]:
    """Return the paths with each folder replaced by the visible files below it, sorted. A link's target counts once."""
    files: list[Path] = []
    skipped: list[Path] = []
    for path in paths:
        files += _walk(path, set(), skipped) if path.is_dir() else [path]
    note_skipped(skipped, "hidden, special or linked twice")
    return files


def note_skipped(paths: list[Path], reason: str) -> None:
    """Count and name the files that were left out."""
    if paths:
        more = f" and {len(paths) - 5:,} more" if len(paths) > 5 else ""
        names = ", ".join(map(str, paths[:5])) + more
        log.warning("Skipped %s (%s): %s.", "1 file" if len(paths) == 1 else f"{len(paths):,} files", reason, names)


def _walk(folder: Path, seen: set[Path], skipped: list[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        path = folder / entry.name
        if entry.name.startswith(".") or entry.name == "__MACOSX" or (entry.is_symlink() and not path.exists()):
            skipped.append(path)
        elif entry.is_file():
            yield path
        elif entry.is_dir() and path.resolve() not in seen:
            yield from _walk(path, seen, skipped)
        else:
            skipped.append(path)
