"""Works of known authorship. A work may be several documents, such as chapters, which are held out together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Unpack

import numpy as np

from ngramlab.authorship.reading import read_collection
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array
from ngramlab.runtime.progress import log
from ngramlab.text.documents import Collection, Documents
from ngramlab.text.reading import ColumnName, Reading
from ngramlab.text.records import Record
from ngramlab.text.tables.cells import merge_labels

MAX_AUTHORS = 1000
MIN_TOKENS = 20


@dataclass(frozen=True)
class Works:
    """Documents with their authors. Every field but `files` has an item for each document."""

    sources: list[str]
    authors: list[str]
    texts: list[str]
    #: The name of the document's work, with no folder in it.
    titles: list[str]
    #: The number of the document's work.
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
        """Read labelled documents. Each is a work, unless `works`, `work_column` or a subfolder joins several.

        With `shared`, `reading` serves other inputs too, so a setting that fits none of these is not refused.
        """
        documents = read_collection(inputs, labels, reading, work_column=work_column, shared=shared)
        if work_column is not None:
            return cls.of(documents, documents.labels, _names_in_column(documents))
        if works is None:
            return cls.of(documents, documents.labels)
        names = [str(name) for name in works]
        if len(names) != len(documents):
            raise InputError(
                f"There are {len(names):,} names of works for {len(documents):,} texts. Give one for each."
            )
        return cls.of(documents, documents.labels, names)

    @classmethod
    def of(cls, documents: Documents, authors: list[str], work_names: list[str] | None = None) -> "Works":
        """Join the documents that share an author and a work's name, which is by default their subfolder.

        A document whose work has an empty name is a work by itself.
        """
        if work_names is None:
            work_names = list(map(_work_folder, documents.sources, documents.labels))
        numbers: dict[tuple[str, str | int], int] = {}
        work, titles = [], []
        for row, (source, author, name) in enumerate(zip(documents.sources, authors, work_names, strict=True)):
            identity = (author, name or row)
            work.append(numbers.setdefault(identity, len(numbers)))
            titles.append(PurePath(name or source).name)
        return cls(
            sources=documents.sources,
            authors=authors,
            texts=documents.texts,
            titles=titles,
            work=np.array(work),
            files=documents.files,
        )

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
        return Works(
            sources=[self.sources[row] for row in rows],
            authors=[self.authors[row] for row in rows],
            texts=[self.texts[row] for row in rows],
            titles=[self.titles[row] for row in rows],
            work=self.work[rows],
            files=self.files,
        )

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


def require_enough(authors: list[str], tokens: Array | None = None) -> None:
    """Raise unless there are from 2 to `MAX_AUTHORS` authors and, if `tokens` is given, each has `MIN_TOKENS`."""
    if len(authors) < 2:
        raise InputError(f"All the texts are by {authors[0]}. Give texts by another author too, or a --background.")
    if len(authors) > MAX_AUTHORS:
        raise InputError(
            f"There are {len(authors):,} authors, over {MAX_AUTHORS:,}. Check --label-column, or give fewer."
        )
    if tokens is not None and tokens.min() < MIN_TOKENS:
        name, size = authors[int(tokens.argmin())], int(tokens.min())
        raise InputError(
            f"{name} has only {size} of the {MIN_TOKENS} tokens that an author needs. Add more of their text."
        )


def _names_in_column(documents: Documents) -> list[str]:
    """Return the work that each row of a table names."""
    if len(documents.extras) != len(documents):
        raise UsageError("--work-column is for tables alone. Put the files of one work in a folder instead.")
    names = merge_labels(documents.extras)
    if "" in names:
        raise InputError(f"{documents.sources[names.index('')]} names no work. Fill in its cell, or remove it.")
    return names


def _work_folder(source: str, author: str | None) -> str:
    """Return the folder of a file that lies at `author/work/file`, or else an empty string."""
    folder = PurePath(source).parent
    is_below_author = folder.parent.name == author and folder.name != author
    return str(folder) if is_below_author else ""
