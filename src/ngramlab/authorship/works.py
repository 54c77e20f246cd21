"""Reading works of known authorship, a background of other writers, and questioned texts.

Project Gutenberg's header and licence are nobody's style, so here they are left out unless `strip_gutenberg=False`.
"""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Unpack

import numpy as np

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array
from ngramlab.runtime.progress import log, some_of
from ngramlab.text.documents import Collection, Documents, read_documents
from ngramlab.text.formats.gutenberg import has_boilerplate, without_boilerplate
from ngramlab.text.inputs import one_text
from ngramlab.text.reading import ColumnName, Reading
from ngramlab.text.records import Inputs, Record, RecordStream
from ngramlab.text.tables.cells import key, merge_labels

MAX_AUTHORS = 1000
MIN_TOKENS = 20
#: A table's column of authors is looked for under these names first.
AUTHOR_COLUMNS = ("author", "writer", "speaker", "sender")
#: Background texts with no author, or too little by theirs, are joined into at most so many writers of this size.
_MOST_NAMELESS_WRITERS, _LEAST_BACKGROUND_CHARS = 40, 1000


@dataclass(frozen=True)
class Works:
    """Documents with their authors. Those with the same number in `work` are parts of one work, and stay together."""

    sources: list[str]
    authors: list[str]
    texts: list[str]
    #: Each document's work, as a title with no folder in it, and as a number.
    titles: list[str]
    work: Array
    #: The files that were read.
    files: list[str]

    @classmethod
    def read(
        cls,
        inputs: Collection,
        labels: Iterable[object] | None = None,
        works: Iterable[object] | None = None,
        work_column: ColumnName | None = None,
        *,
        shared: bool = False,
        **reading: Unpack[Reading],
    ) -> "Works":
        """Read as `read_documents` does. Each document is a work, unless a name or a subfolder joins several."""
        documents = read_collection(inputs, labels, reading, work_column=work_column, shared=shared)
        if work_column is not None:
            names = _names_in_column(documents)
        elif works is not None:
            names = [str(name) for name in works]
        else:
            names = list(map(_work_folder, documents.sources, documents.labels))
        if len(names) != len(documents):
            raise InputError(
                f"There are {len(names):,} names of works for {len(documents):,} texts. Give one for each."
            )
        return cls._of(documents, documents.labels, names)

    @classmethod
    def read_background(cls, inputs: Collection, candidates: "Works", **reading: Unpack[Reading]) -> "Works":
        """Read other writers' works, which need no labels. Whoever is among the candidates is left out."""
        documents = _without(candidates, read_collection(inputs, None, reading, labelled=False, shared=True))
        if sum(map(len, documents.texts)) < _LEAST_BACKGROUND_CHARS:
            raise InputError("The background holds next to no text by other writers. Give some pages by several.")
        names = list(map(_work_folder, documents.sources, documents.labels))
        return cls._of(documents, _background_writers(documents), names)

    @classmethod
    def _of(cls, documents: Documents, authors: list[str], names: list[str]) -> "Works":
        """Give one number to the documents that share an author and a work's name. One with none stands alone."""
        numbers: dict[tuple[str, str | int], int] = {}
        keys = [(author, name or row) for row, (author, name) in enumerate(zip(authors, names, strict=True))]
        work = np.array([numbers.setdefault(own, len(numbers)) for own in keys])
        titles = [PurePath(name or source).name for name, source in zip(names, documents.sources, strict=True)]
        return cls(documents.sources, authors, documents.texts, titles, work, documents.files)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Works") -> "Works":
        return Works(
            sources=self.sources + other.sources,
            authors=self.authors + other.authors,
            texts=self.texts + other.texts,
            titles=self.titles + other.titles,
            work=np.append(self.work, other.work + self.work.max() + 1),
            files=self.files + other.files,
        )

    def take(self, rows: Sequence[int] | Array) -> "Works":
        """Return the documents with these numbers."""
        columns = (self.sources, self.authors, self.texts, self.titles)
        sources, authors, texts, titles = ([column[row] for row in rows] for column in columns)
        return Works(sources, authors, texts, titles, self.work[rows], self.files)

    def distinct(self) -> "Works":
        """Return the documents in order of author and work, without an author's repeats."""
        first: dict[tuple[str, str], int] = {}
        for row, author_and_text in enumerate(zip(self.authors, self.texts, strict=True)):
            first.setdefault(author_and_text, row)
        if repeats := len(self) - len(first):
            log.info("Counted %s repeated texts once.", f"{repeats:,}")
        return self.take(sorted(first.values(), key=lambda row: (self.authors[row], self.work[row])))

    def records(self) -> Iterator[Record]:
        return map(Record, self.sources, self.texts)


def read_collection(
    inputs: Collection,
    labels: Iterable[object] | None,
    reading: Reading,
    *,
    labelled: bool = True,
    work_column: ColumnName | None = None,
    shared: bool = False,
) -> Documents:
    """Read documents, preferring a table's column of authors to its other labels."""
    strip, reading = _gutenberg_apart(reading)
    documents = read_documents(
        inputs,
        labels,
        labelled=labelled,
        label_names=AUTHOR_COLUMNS,
        extra_column=work_column,
        shared=shared,
        **reading,
    )
    return replace(documents, texts=list(map(_book_alone, documents.texts))) if strip else documents


def questioned_records(
    inputs: Inputs, reading: Reading, *, fields: bool = False, shared: bool = False
) -> Iterator[Record]:
    """Yield each text to answer: a file, a row, or all of standard input. There must be one at least."""
    strip, reading = _gutenberg_apart(reading)
    stream = RecordStream(inputs, passages=True, shared=shared, all_columns=fields, **reading)
    is_empty = True
    for record in stream.records(fields=fields):
        is_empty = False
        yield record._replace(text=_book_alone(record.text)) if strip else record
    if is_empty and stream.names:
        raise InputError(f"There are no texts in {some_of(stream.names)}. Name a folder of text files, or a file.")


def one_or_many(inputs: Inputs) -> Inputs:
    """Take a lone string as one text to judge. One that is only a file's name is refused."""
    return one_text(inputs) if isinstance(inputs, str) else inputs


def name_of(path: str | os.PathLike[str]) -> str:
    """Return what to call the author of a file or a folder."""
    return Path(path).resolve().name if Path(path).is_dir() else Path(path).stem


def require_enough(authors: list[str], tokens: Array | None = None) -> None:
    """Raise unless these authors, with that many tokens each, can be told apart."""
    if len(authors) < 2:
        raise InputError(f"All the texts are by {authors[0]}. Give texts by another author too, or a --background.")
    if len(authors) > MAX_AUTHORS:
        raise InputError(
            f"There are {len(authors):,} authors, over {MAX_AUTHORS:,}. Check --label-column, or give fewer."
        )
    if tokens is not None and tokens.min() < MIN_TOKENS:
        name, size = authors[int(tokens.argmin())], int(tokens.min())
        raise InputError(f"{name} has {size} words, and {MIN_TOKENS} is the least. Add text, or leave that author out.")


def _gutenberg_apart(reading: Reading) -> tuple[bool, Reading]:
    """Return whether to strip the licence, and the other settings. A stream refuses a setting that it cannot use."""
    others = reading.copy()
    return others.pop("strip_gutenberg", True), others


def _book_alone(text: str) -> str:
    return without_boilerplate(text) if has_boilerplate(text) else text


def _names_in_column(documents: Documents) -> list[str]:
    """Return the work that each row of a table names."""
    if len(documents.extras) != len(documents):
        raise UsageError("--work-column is for tables alone. Put the files of one work in a folder instead.")
    names = merge_labels(documents.extras)
    if "" in names:
        raise InputError(f"{documents.sources[names.index('')]} names no work. Fill in its cell, or remove it.")
    return names


def _work_folder(source: str, author: str | None) -> str:
    """Return the folder of a file that lies at `author/work/file`, or else nothing."""
    folder = os.path.dirname(source)  # noqa: PTH120 - A Path for each of many rows would be slow.
    return folder if folder and PurePath(folder).parent.name == author != PurePath(folder).name else ""


def _without(candidates: Works, background: Documents) -> Documents:
    """Leave out the candidates' own texts, and all by a writer who has a candidate's name or one of their texts."""
    texts, names = set(candidates.texts), set(map(key, candidates.authors))
    pairs = list(zip(background.labels, background.texts, strict=True))
    names |= {key(label) for label, text in pairs if label and text in texts}
    kept = [row for row, (label, text) in enumerate(pairs) if text not in texts and key(label or "") not in names]
    if left_out := len(background) - len(kept):
        log.warning("Left %s texts out of the background, since they are by a candidate.", f"{left_out:,}")
    return background.take(kept)


def _background_writers(documents: Documents) -> list[str]:
    """Return each document's writer. Neighbouring documents that have none, or too small a one, share a made-up one."""
    chars: Counter[str | None] = Counter()
    for label, text in zip(documents.labels, documents.texts, strict=True):
        chars[label] += len(text)
    nameless = [
        row for row, label in enumerate(documents.labels) if not label or chars[label] < _LEAST_BACKGROUND_CHARS
    ]
    total = sum(len(documents.texts[row]) for row in nameless)
    least = max(total // _MOST_NAMELESS_WRITERS, _LEAST_BACKGROUND_CHARS)

    writers = list(documents.labels)
    # A remainder that is too small joins the writer before it.
    writer = max((label for label in chars if label), key=chars.__getitem__, default="")
    number, size = 0, least
    for row in nameless:
        if size >= least and total >= _LEAST_BACKGROUND_CHARS:
            number, size = number + 1, 0
            writer = f"unnamed writer {number}"
        writers[row] = writer
        size += len(documents.texts[row])
        total -= len(documents.texts[row])
    return writers
