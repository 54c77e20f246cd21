"""Reading known works, in which several documents may be parts of one work, and questioned texts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array
from ngramlab.runtime.progress import log
from ngramlab.text.decoding import STDIN, display_name, read_text
from ngramlab.text.documents import Document, Documents, read_documents, stream_documents
from ngramlab.text.gutenberg import has_boilerplate, strip_boilerplate
from ngramlab.text.tables.cells import merge_labels

MAX_AUTHORS = 1000
MIN_TOKENS = 20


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
            titles = _titles_in_column(documents)
        elif works is not None:
            titles = [str(title) for title in works]
        else:
            titles = list(map(_work_folder, documents.sources, documents.labels))
        if len(titles) != len(documents):
            raise InputError(
                f"There are {len(titles):,} names of works for {len(documents):,} texts. Give one for each."
            )
        return cls(documents, _number_works(documents.labels, titles))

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


def _titles_in_column(documents: Documents) -> list[str]:
    """Return the work that each row of a table names."""
    if len(documents.extras) != len(documents):
        raise UsageError("--work-column is for tables alone. Put the files of one work in a folder instead.")
    titles = merge_labels(documents.extras)
    if "" in titles:
        raise InputError(f"{documents.sources[titles.index('')]} names no work. Fill in its cell, or remove it.")
    return titles


def _work_folder(source: str, author: str) -> str:
    """Return the folder of a file that lies at `author/work/file`, or else nothing."""
    folder = PurePath(source).parent
    return str(folder) if folder.parent.name == author and folder.name != author else ""


def _number_works(authors: list[str], titles: list[str]) -> Array:
    """Give one number to the documents that share an author and a title. One with no title is a work by itself."""
    numbers: dict[tuple[str, str | int], int] = {}
    keys = [(author, title or row) for row, (author, title) in enumerate(zip(authors, titles, strict=True))]
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
