"""A training corpus: files, folders, standard input or Python texts, read into one stream of token ids."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from ngramlab import progress
from ngramlab.errors import InputError
from ngramlab.text.decoding import STDIN, EncodingNotes, NotTextError, display_name, read_chunks
from ngramlab.text.encoder import Encoder, batched
from ngramlab.text.folders import list_files, note_skipped
from ngramlab.text.spans import Ids
from ngramlab.text.vocabulary import START

Inputs = str | os.PathLike[str] | Iterable[str] | Iterable[os.PathLike[str]]
PYTHON_TEXTS = "texts given in Python"

_PATH_LIKE = re.compile(r"\S*([/\\]\S*|\.(txt|text|md|csv|tsv|jsonl?|gz|bz2|xz|zst|tok|log|html?|xml))", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """What a model remembers of one input. A file's name is its absolute path."""

    name: str
    digest: str
    split: str
    tokens: int


class Corpus:
    """The inputs of one training run. `sources` describes those that `read` has been through."""

    def __init__(self, inputs: Inputs, encoding: str | None = None) -> None:
        paths, self._texts = paths_or_texts(inputs)
        self._named = set(paths)
        self._encoding = encoding
        #: The files to read, by the name that their `Source` will have. A file named twice counts once.
        self.files = {_source_name(path): path for path in list_files(paths)}
        self.sources: list[Source] = []

    def read(self, encoder: Encoder) -> Iterator[Ids]:
        """Yield the ids of all the text, in chunks."""
        not_text, empty = [], []
        sizes = [path.stat().st_size if path.is_file() else 0 for path in self.files.values()]
        with progress.task("Reading", sum(sizes) or None) as advance, EncodingNotes() as self._notes:
            for name, path in self.files.items():
                known = len(self.sources)
                try:
                    yield from self._read_source(name, self._read_file(path, encoder, advance))
                except NotTextError:
                    if path in self._named:
                        raise
                    not_text.append(path)
                else:
                    empty += [path] * (len(self.sources) == known)
            yield from self._read_source(PYTHON_TEXTS, self._read_texts(encoder))
        if not self.sources:
            where = ", ".join(sorted(map(display_name, self._named))) or "the corpus"
            raise InputError(f"There is no text in {where}. Give at least one sentence.")
        note_skipped(not_text, "not text")
        note_skipped(empty, "empty")
        if count := encoder.misplaced_markers:
            progress.log.warning("Counted %s literal <s> or </s> inside sentences as <unk>.", f"{count:,}")

    def _read_source(self, name: str, chunks: Iterator[Ids]) -> Iterator[Ids]:
        self._digest, self._split = xxhash.xxh3_128(), ""
        tokens = 0
        for ids in chunks:
            tokens += np.count_nonzero(ids != START)
            yield ids
        if tokens:
            self.sources.append(Source(name, self._digest.hexdigest(), self._split, int(tokens)))

    def _read_file(self, path: Path, encoder: Encoder, advance: progress.Advance) -> Iterator[Ids]:
        chunks = map(self._digested, read_chunks(path, self._encoding, advance, self._notes))
        first = next(chunks, "")
        self._split = encoder.tokenizer.for_text(first).split
        yield from encoder.document(chain([first], chunks), self._split)

    def _read_texts(self, encoder: Encoder) -> Iterator[Ids]:
        for batch in batched(self._texts):
            lines = self._digested("".join(text if text.endswith("\n") else text + "\n" for text in batch))
            self._split = self._split or encoder.tokenizer.for_text(lines).split
            yield encoder.documents(batch, self._split)[0]

    def _digested(self, text: str) -> str:
        self._digest.update(text.encode(errors="replace"))
        return text


def paths_or_texts(inputs: Inputs) -> tuple[list[Path], Iterable[str]]:
    """Tell whether a caller gave paths or texts. One of the two results is empty.

    A `Path` is a path. So are strings, alone or in a list, if all exist, or all look like paths, or one is a file
    that looks like a path. What any other iterable yields is text, and an open file is one text.
    """
    if hasattr(inputs, "read"):
        return [], [inputs.read()]
    if isinstance(inputs, bytes) or not isinstance(inputs, Iterable | os.PathLike):
        raise InputError(f"Cannot read a {type(inputs).__name__}. Give paths or texts.")
    items: Any = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    if not isinstance(items, list | tuple):
        items = iter(items)
        first = next(items, None)
        items = chain([] if first is None else [first], items)
        return ([Path(item) for item in items], []) if isinstance(first, os.PathLike) else ([], items)
    if any(isinstance(item, os.PathLike) for item in items) or _are_paths(items):
        return [Path(item) for item in items], []
    return [], items


def looks_like_path(text: str) -> bool:
    """Tell whether a string has no spaces, and a slash or a usual suffix."""
    return len(text) < 4096 and _PATH_LIKE.fullmatch(text) is not None


def _are_paths(items: Any) -> bool:
    # Unlike Path's, os.path's tests take any string, however long.
    return all(isinstance(item, str) for item in items) and (
        all(map(os.path.exists, items))
        or all(map(looks_like_path, items))
        or any(looks_like_path(item) and os.path.isfile(item) for item in items[:1000])  # noqa: PTH113
    )


def _source_name(path: Path) -> str:
    return display_name(path) if path == STDIN else str(path.resolve())
