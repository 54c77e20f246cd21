"""What a model remembers of the texts that it learnt from: enough to know them again, but not where they were kept."""

import os
import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import PurePosixPath, PureWindowsPath
from typing import IO, Any, TypeVar

import xxhash

#: A text comes in chunks, or as the rows of a table in lists.
Portion = TypeVar("Portion", str, list[str])

_HEAD_CHARS = 256
#: A shorter source could match another file's start by chance, so it is sought only in a file of the same name.
_TELLING_CHARS = 1000


@dataclass(frozen=True)
class Source:
    """One input of a model."""

    #: A file's own name, without its folder.
    name: str
    #: The hash of all its text.
    digest: str
    split: str
    tokens: int
    #: Its length in characters, and its `head_of` hash. With `digest`, they show if a later file starts with it.
    chars: int = 0
    head: str = ""
    #: 16 bits of the hash of its folder: too few to give the folder away. Empty unless it was an ordinary file.
    place: str = ""
    #: The digest of the counted source that this one starts with. `tokens` then counts only what follows that.
    continues: str = ""


def origin(real_path: str) -> dict[str, str]:
    """Return the `name` and `place` that a model keeps of a file. Other inputs have only their name."""
    folder, name = os.path.split(real_path)
    is_file = bool(folder) and os.path.isfile(real_path)  # noqa: PTH113
    return {"name": "standard input" if name == "-" else name, "place": _place(folder) if is_file else ""}


def without_path(source: Mapping[str, Any]) -> dict[str, Any]:
    """Return a source with any absolute path replaced by a `name` and a `place`. Format 1 stored whole paths."""
    for path in (PurePosixPath(source["name"]), PureWindowsPath(source["name"])):
        if path.is_absolute():
            return {**source, "name": path.name, "place": _place(str(path.parent))}
    return dict(source)


def lost_sources(old: Iterable[Mapping[str, Any]], real_paths: Iterable[str]) -> list[str]:
    """Return the names of a model's sources that training on these files would not read again.

    A file stands for one source only: if it was added twice, its earlier contents are lost. A pipe's are always lost.
    """
    available = Counter((found["name"], found["place"]) for found in map(origin, set(real_paths)))
    lost = []
    for source in map(without_path, old):
        key = (source["name"], source.get("place", ""))
        available[key] -= 1
        if not key[1] or available[key] < 0:
            lost.append(str(source["name"]))
    return lost


class Fingerprint:
    """The hash, length and first line of one text, taken as it is read. Each row of a table counts as a line."""

    def __init__(self) -> None:
        self._hash = xxhash.xxh3_128()
        self.chars, self.head = 0, ""
        #: The counted source that the text was found to start with.
        self.continues: Source | None = None
        #: Whether the new text carries on the last line of that source.
        self.divides_a_line = False

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def update(self, text: str) -> None:
        self.head = self.head or head_of(text)
        self.chars += len(text)
        self._hash.update(text.encode(errors="replace"))

    def new_text(self, portions: Iterator[Portion], candidates: Sequence[Source]) -> Iterator[Portion]:
        """Yield the text that has not been counted before, and take the fingerprint of all of it.

        If the text begins with the whole of one of the `candidates`, as a log that has grown does, that is skipped.
        """
        counted_chars = 0
        if candidates:
            self.continues, counted_chars, portions = _counted_start(portions, candidates)
        is_in_line = False  # Whether the counted text, so far, stops short of a line's end.
        for portion in portions:
            text, skip = as_text(portion), counted_chars - self.chars
            self.update(text)
            if skip > 0:
                is_in_line = not text[:skip].endswith("\n")
            if is_in_line and skip < len(text):  # The half-written line was counted as a whole sentence.
                is_in_line, self.divides_a_line = False, text[skip] != "\n"
                skip += not self.divides_a_line
            if skip <= 0:
                yield portion
            elif skip < len(text):
                yield _after(portion, skip)


def possible_starts(counted: Iterable[Source], name: str, start: str) -> list[Source]:
    """Return the counted sources that a text with this name and start may begin with. Format 1 kept no `head`."""
    head = head_of(start)
    return [
        source
        for source in counted
        if (source.name == name and source.head in ("", head))
        or (source.head == head and source.chars >= _TELLING_CHARS)
    ]


def head_of(start: str) -> str:
    """Return the hash of a text's first line, cut to `_HEAD_CHARS` characters."""
    return xxhash.xxh3_64_hexdigest(start[:_HEAD_CHARS].partition("\n")[0].encode(errors="replace"))


def as_text(portion: str | list[str]) -> str:
    """Return a chunk as it is, and rows as lines."""
    if isinstance(portion, str):
        return portion
    return "\n".join([text.removesuffix("\n") for text in portion]) + "\n" if portion else ""


def _place(folder: str) -> str:
    return xxhash.xxh3_64_hexdigest(os.fsencode(folder))[:4]


def _after(portion: Portion, chars: int) -> Portion:
    """Return a portion without its first `chars` characters. A row that is only partly within those is kept whole."""
    if isinstance(portion, str):
        return portion[chars:]
    ends = accumulate(len(text.removesuffix("\n")) + 1 for text in portion)
    return [text for text, end in zip(portion, ends, strict=True) if end > chars]


def _counted_start(
    portions: Iterator[Portion], candidates: Sequence[Source]
) -> tuple[Source | None, int, Iterator[Portion]]:
    """Return the longest candidate that the text starts with, its length, and all the portions again.

    A pipe cannot be read twice, so what is read here waits in a temporary file.
    """
    by_digest = {source.digest: source for source in candidates}
    lengths = sorted({source.chars for source in candidates})
    is_length_unknown = lengths[0] == 0  # Format 1 kept no length, so every line's end is tried.
    read, found, found_chars = Fingerprint(), None, 0
    held, count = tempfile.TemporaryFile(), 0  # noqa: SIM115
    for portion in portions:
        pickle.dump(portion, held)
        count += 1
        text = as_text(portion)
        cuts: set[int] = {length - read.chars for length in lengths if 0 < length - read.chars < len(text)}
        if is_length_unknown:
            line_ends = list(accumulate(len(line) + 1 for line in text.split("\n")[:-1]))
            cuts.update(line_ends, [end - 1 for end in line_ends])
        start = 0
        for end in sorted({*cuts, len(text)}):
            read.update(text[start:end])
            start = end
            if read.digest in by_digest:
                found, found_chars = by_digest[read.digest], read.chars
        if read.chars >= lengths[-1] and not is_length_unknown:
            break
    return found, found_chars, _replayed(held, count, portions)


def _replayed(held: IO[bytes], count: int, rest: Iterator[Portion]) -> Iterator[Portion]:
    """Yield the `count` portions that were pickled to `held`, close that file, and then yield the `rest`."""
    with held:
        held.seek(0)
        for _ in range(count):
            yield pickle.load(held)
    yield from rest
