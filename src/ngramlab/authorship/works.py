"""Known works: reading them, cutting them into passages, and holding whole ones out."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ngramlab.authorship.views import Views, divide, passage_counts
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.selection.splits import k_fold
from ngramlab.runtime.progress import log
from ngramlab.text.decoding import STDIN, display_name, read_text
from ngramlab.text.documents import Document, Documents, read_documents, stream_documents
from ngramlab.text.gutenberg import has_boilerplate, strip_boilerplate
from ngramlab.text.tables.cells import merge_labels

MAX_AUTHORS = 1000
MIN_TOKENS = 20
#: A passage has about a thousand words, or fewer if the usual author would then have under a dozen passages.
PASSAGE_TOKENS, _SHORTEST_PASSAGE, _PASSAGES_AN_AUTHOR = 1200, 60, 12
_MOST_FOLDS = 3


@dataclass(frozen=True)
class Works:
    """Labelled documents. Those with the same number in `work` are parts of one work, and never separated."""

    documents: Documents
    work: Array

    @classmethod
    def read(
        cls, inputs: Any, labels: Any = None, works: Any = None, work_column: Any = None, **options: Any
    ) -> "Works":
        """Read as `read_documents` does. Each document is a work, unless a name or a subfolder joins several."""
        if isinstance(inputs, Works):
            return inputs
        strip = options.pop("strip_gutenberg", False)
        documents = read_documents(inputs, labels, extra_column=work_column, **options)
        own = _less_boilerplate(map(Document, documents.sources, documents.labels, documents.texts), strip)
        documents = replace(documents, texts=[document.text for document in own])
        if work_column is not None:
            if len(documents.extras) != len(documents):
                raise UsageError("--work-column is for tables alone. Put the files of one work in a folder instead.")
            works = merge_labels(documents.extras)
            if "" in works:
                raise InputError(f"{documents.sources[works.index('')]} names no work. Fill in its cell, or remove it.")
        names = list(map(_work_folder, documents.sources, documents.labels) if works is None else map(str, works))
        if len(names) != len(documents):
            raise InputError(
                f"There are {len(names):,} names of works for {len(documents):,} texts. Give one for each."
            )
        numbers: dict[Any, int] = {}
        keys = zip(documents.labels, names, range(len(names)), strict=True)
        return cls(documents, np.array([numbers.setdefault((a, name or i), len(numbers)) for a, name, i in keys]))

    def take(self, rows: Any) -> "Works":
        return Works(self.documents.take(rows), self.work[rows])

    def distinct(self) -> "Works":
        """Return the documents in order of author and work, without an author's repeats."""
        labels, texts, work = self.documents.labels, self.documents.texts, self.work.tolist()
        first: dict[tuple[str, str], int] = {}
        for row, key in enumerate(zip(labels, texts, strict=True)):
            first.setdefault(key, row)
        if repeats := len(texts) - len(first):
            log.info("Counted %s repeated texts once.", f"{repeats:,}")
        return self.take(sorted(first.values(), key=lambda row: (labels[row], work[row])))


@dataclass(frozen=True)
class Passages:
    """Passage i runs from `bounds[i]` to `bounds[i + 1]`, is by author `codes[i]`, and is held out in `fold[i]`."""

    length: int
    bounds: Array
    codes: Array
    fold: Array

    @classmethod
    def of(cls, views: Views, codes: Array, work: Array) -> "Passages":
        """Cut documents that are in order of author and work.

        Neighbouring works often share a subject, so each fold holds out a consecutive run of each author's.
        """
        sizes, totals = views.sizes, np.bincount(codes, views.sizes)
        length = int(np.clip(np.median(totals) / _PASSAGES_AN_AUTHOR, _SHORTEST_PASSAGE, PASSAGE_TOKENS))
        works = np.bincount(codes[np.unique(work, return_index=True)[1]])
        folds = 2 if np.median(works) == 2 else _MOST_FOLDS
        parts = np.maximum(passage_counts(sizes, length), folds * (np.bincount(codes)[codes] == 1))
        bounds, owner = divide(views.written.offsets, parts)
        codes = codes[owner]
        unit = np.cumsum((np.diff(work[owner], prepend=-1) != 0) | (works[codes] == 1))
        first, last = (unit[np.searchsorted(codes, codes, side) - (side == "right")] for side in ("left", "right"))
        runs = codes * folds + (unit - first) * folds // (last - first + 1)
        fold = np.empty(len(codes), np.int64)
        for number, (_, held_out) in enumerate(k_fold(len(codes), folds, labels=codes, groups=runs)):
            fold[held_out] = number
        return cls(length, bounds, codes, fold)

    def merged(self, most: int) -> "Passages":
        """Return about `most` passages or fewer, by joining neighbours of one author and fold."""
        begins = (np.diff(self.codes, prepend=-1) != 0) | (np.diff(self.fold, prepend=-1) != 0)
        edges = np.append(np.flatnonzero(begins), len(begins))
        kept = divide(edges, passage_counts(np.diff(edges), -(-len(begins) // most)))[0]
        return Passages(self.length, self.bounds[kept], self.codes[kept[:-1]], self.fold[kept[:-1]])

    def sample(self, most: int) -> Array:
        """Return the numbers of evenly spaced passages, as many of each author as there is room for."""
        edges = np.searchsorted(self.codes, np.arange(self.codes[-1] + 2))
        return divide(edges, np.minimum(np.diff(edges), max(most // (len(edges) - 1), 6)))[0][:-1]


def questioned_documents(inputs: Any, strip_gutenberg: bool = False, **options: Any) -> Iterator[Document]:
    """Yield what `stream_questioned` does, minding Project Gutenberg's words. A lone `Document` is left as it is."""
    if isinstance(inputs, Document):
        return iter([inputs])
    return _less_boilerplate(stream_questioned(inputs, **options), strip_gutenberg)


def stream_questioned(inputs: Any, **options: Any) -> Iterator[Document]:
    """Yield texts to answer, as `stream_documents` does, except that standard input is one text."""
    if isinstance(inputs, Document):
        yield inputs
    elif isinstance(inputs, Path) and inputs == STDIN and not (options.get("lines") or options.get("text_column")):
        yield Document(display_name(STDIN), None, read_text(STDIN, options.get("encoding")))
    elif isinstance(inputs, list) and inputs and all(isinstance(item, Path | Document) for item in inputs):
        for item in inputs:
            yield from stream_questioned(item, **options)
    else:
        document = None
        for document in stream_documents(inputs, **options):
            yield document
        if document is None and isinstance(inputs, str | Path) and Path(inputs).is_dir():
            raise InputError(f"There are no texts in {inputs}. Name a folder of text files, or a file.")


def require_enough(authors: list[str], tokens: Array | None = None) -> None:
    """Raise unless these authors, with that many tokens each, can be told apart."""
    if len(authors) < 2:
        raise InputError(f"All the texts are by {authors[0]}. Give texts by another author too, to compare with.")
    if len(authors) > MAX_AUTHORS:
        raise InputError(
            f"There are {len(authors):,} authors, over {MAX_AUTHORS:,}. Check --label-column, or give fewer."
        )
    if tokens is not None and tokens.min() < MIN_TOKENS:
        name, size = authors[int(tokens.argmin())], int(tokens.min())
        raise InputError(f"{name} has {size} words, and {MIN_TOKENS} is the least. Add text, or leave that author out.")


def _less_boilerplate(documents: Iterable[Document], strip: bool) -> Iterator[Document]:
    """Yield the documents without Project Gutenberg's header and licence, or else point out the first that has them."""
    noted = False
    for document in documents:
        if strip:
            document = document._replace(text="".join(strip_boilerplate([document.text])))
        elif not noted and "GUTENBERG" in document.text and (noted := has_boilerplate(document.text)):
            log.warning("%s holds Project Gutenberg's own words. --strip-gutenberg leaves them out.", document.source)
        yield document


def _work_folder(source: str, author: str) -> str:
    """Return the folder of a file that lies at `author/work/file`, or else nothing."""
    folders = source.split(os.sep)[:-1]  # noqa: PTH206
    return "/".join(folders) if len(folders) > 1 and folders[-2] == author != folders[-1] else ""
