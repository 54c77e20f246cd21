"""A collection of documents as token ids, a section at a time.

A section is about a thousand characters of one document, cut between tokens. An index records where each section
starts, among the tokens and in the text. So a token is found in the text as written by looking through one section.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from ngramlab.runtime import progress
from ngramlab.runtime.threads import thread_map
from ngramlab.search.folding import Folding
from ngramlab.text.records import Input, RecordStream
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.spans import Ids

SECTION_CHARS = 1024
_BATCH_CHARS = 1 << 18

#: Folding may join a word to a hyphen before it, so no section starts there.
_SPACE = r"[ \t\n](?<![\s-][ \t\n])"
_BEFORE_SPACE = re.compile(_SPACE)
#: Chinese and Japanese may have no white space at all, but their punctuation is always a word of its own.
_BEFORE_WORD = re.compile(rf"{_SPACE}|[。！？，、]")


@dataclass
class Sections:
    """Consecutive sections. A long document goes on from one batch of them to the next."""

    texts: list[str] = field(default_factory=list)
    #: The index of each section that starts a document, and the document's name.
    firsts: list[int] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    #: The tokens of section i are `ids[offsets[i]:offsets[i + 1]]`.
    ids: Ids = field(init=False)
    offsets: NDArray[np.int64] = field(init=False)


def read_sections(stream: RecordStream, folding: Folding, encoder: Encoder) -> Iterator[Sections]:
    """Yield every document that is not blank: each row of a table, and each other file whole."""
    boundary = _BEFORE_SPACE if folding.tokenizer.pretokenized or folding.tokenizer.subwords else _BEFORE_WORD
    with progress.task("Reading", stream.stored_bytes) as advance:
        batches = _in_batches(_documents(stream, advance), boundary)
        yield from thread_map(partial(_encode, folding, encoder), batches)


def _documents(stream: RecordStream, advance: progress.Advance) -> Iterator[tuple[str, Iterable[str]]]:
    """Yield each document's name, and its text in chunks."""
    roots = _short_names({file.folder or file.path for file in stream.files})
    for opened in stream.inputs(advance):
        name = _name_of(opened, roots)
        if not (opened.has_rows or stream.reading.get("lines")):
            yield name, opened.chunks()
            continue
        for batch in opened.batches():
            names = [f"{name}:{row}" for row in batch.rows] if opened.file else map(_without_folder, batch.names())
            yield from ((row_name, [text]) for row_name, text in zip(names, batch.texts, strict=True))


def _in_batches(documents: Iterable[tuple[str, Iterable[str]]], boundary: re.Pattern[str]) -> Iterator[Sections]:
    """Cut documents into sections, and yield those in batches that are not yet encoded."""
    batch, size = Sections(), 0
    for name, chunks in documents:
        for number, text in enumerate(_cut(chunks, boundary)):
            if number == 0:
                batch.firsts.append(len(batch.texts))
                batch.names.append(name)
            batch.texts.append(text)
            size += len(text)
            if size >= _BATCH_CHARS:
                yield batch
                batch, size = Sections(), 0
    if batch.texts:
        yield batch


def _cut(chunks: Iterable[str], boundary: re.Pattern[str]) -> Iterator[str]:
    """Yield the sections of one document: each ends at the first `boundary` after `SECTION_CHARS` characters."""
    rest = ""
    for chunk in chunks:
        text, start, searched = rest + chunk, 0, len(rest)
        while found := boundary.search(text, max(start + SECTION_CHARS, searched)):
            yield text[start : found.start()]
            start = found.start()
        rest = text[start:]
    if rest.strip(" \t\r\n"):
        yield rest


def _encode(folding: Folding, encoder: Encoder, sections: Sections) -> Sections:
    """Fill in the `ids` and `offsets` of a batch, and return it."""
    sections.ids, sections.offsets = encoder.tokens(folding.fold_each(sections.texts))
    return sections


def _short_names(paths: set[str]) -> dict[str, str]:
    """Name the files and folders that the user gave, without telling where they lie on this machine.

    A path below the working folder stays as it is. Another keeps only as much of its end as sets it apart.
    """
    names = {path: PurePath(path) for path in paths}
    outside = {path for path, name in names.items() if name.anchor or ".." in name.parts}
    parts = {path: [part for part in names[path].parts if part not in (names[path].anchor, "..")] for path in outside}
    for length in range(1, max(map(len, parts.values()), default=0) + 2):
        names |= {path: PurePath(*parts[path][-length:]) for path in outside}
        uses = Counter(names.values())
        outside = {path for path in outside if uses[names[path]] > 1}
    return {path: name.as_posix() for path, name in names.items()}


def _without_folder(name: str) -> str:
    """Keep only the last part of an absolute path, such as the name of a file that the caller opened."""
    return PurePath(name).name if os.path.isabs(name) else name  # noqa: PTH117  (A Path for each row is slow.)


def _name_of(opened: Input, roots: dict[str, str]) -> str:
    """Return the short name of the file or folder that the user gave, and then the input's path below that."""
    file = opened.file
    if file is None or file.real_path == "-":
        return _without_folder(opened.name)
    if file.folder is None:
        return roots[file.path]
    below = file.path if file.folder == os.curdir else file.path.removeprefix(file.folder).lstrip(os.sep)
    return f"{roots[file.folder]}/{below.replace(os.sep, '/')}".removeprefix("./")
