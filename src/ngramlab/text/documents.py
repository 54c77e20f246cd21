"""Reading documents: label folders, `Author_Title.txt` names, tables, JSON Lines, fastText's lines or Python texts.

`read_documents` gives a whole collection to learn from. `stream_documents` gives inputs to answer, one at a time.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

from ngramlab.errors import InputError, UsageError
from ngramlab.runtime import progress
from ngramlab.text.decoding import STDIN, display_name, read_chunks, split_lines
from ngramlab.text.inputs import PYTHON_TEXTS, paths_or_texts
from ngramlab.text.label_folders import labels_in_names, prefix_length, read_folder
from ngramlab.text.tables.cells import TEXT_NAMES, key, merge_labels
from ngramlab.text.tables.table import Table, is_table

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_SNIFFED_LINES = 20


class Document(NamedTuple):
    #: A file's path, `path:line` for a row or a line, or `text 1` and so on.
    source: str
    label: str | None
    text: str


@dataclass(frozen=True)
class Documents:
    """A collection, as three lists of one length. A document with no label has None."""

    sources: list[str]
    labels: list[Any]
    texts: list[str]
    #: The absolute paths of the files that were read, for a model's "sources" record.
    files: list[str] = field(default_factory=list)
    #: The cells of the `extra_column` of the tables that were read. `take` drops them.
    extras: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Iterable[int]) -> "Documents":
        """Return the documents with these numbers."""
        rows = list(rows)
        sources, labels, texts = ([column[i] for i in rows] for column in (self.sources, self.labels, self.texts))
        return Documents(sources, labels, texts, self.files)


def read_documents(
    inputs: Any, labels: Iterable[Any] | None = None, *, labelled: bool = True, **options: Any
) -> Documents:
    """Read a collection. With `labelled`, every document must have a label; otherwise they are taken where found.

    `inputs` is paths or texts (see `paths_or_texts`), a mapping from each label to its paths or texts, or `Documents`.
    `labels` gives one label for each document, in place of those found. Labels become strings. A folder's empty files
    are skipped, and a lone plain file holds a document a line. `options` are those of `Reader`.
    """
    by_label = isinstance(inputs, Mapping)
    reader = Reader(_Purpose(True, labelled and labels is None and not by_label, not by_label), **options)
    if isinstance(inputs, Documents) and labels is None:
        return inputs
    if by_label:
        found = [d._replace(label=str(label)) for label, own in inputs.items() for d in reader.read(own)]
    else:
        found = list(reader.read(inputs))
    if not found:
        where = inputs if isinstance(inputs, str | Path) else ", ".join(reader.names) or "the input"
        raise InputError(f"There are no documents in {where}. Give text files, a table or a list of texts.")
    sources, given, texts = (list(column) for column in zip(*found, strict=True))
    if labels is not None:
        given = [None if label is None or label != label else str(label) for label in labels]
        if len(given) != len(texts):
            raise InputError(f"There are {len(given):,} labels for {len(texts):,} documents. Give one for each.")
    merged = [label or None for label in merge_labels([label or "" for label in given])]
    if labelled and None in merged:
        remedy = "Label it or remove it." if any(merged) else "Give a folder for each label, a table, or labels."
        raise InputError(f"{sources[merged.index(None)]} has no label. {remedy}")
    return Documents(sources, merged, texts, reader.files, reader.extras)


def stream_documents(inputs: Any, **options: Any) -> Iterator[Document]:
    """Yield every input in order, empty ones too: each file, each row of a table, each line of standard input.

    Labels are not looked for. `options` are those of `Reader`.
    """
    return Reader(_Purpose(), **options).read(inputs)


def in_batches(documents: Iterable[Document], chars: int, most: int) -> Iterator[list[Document]]:
    """Yield lists of about `chars` characters, and of `most` documents at most."""
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += len(document.text)
        if size >= chars or len(batch) >= most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _Purpose(NamedTuple):
    #: Whether a collection is read, which has labels and leaves out what is not part of it.
    whole: bool = False
    labels_needed: bool = False
    lone_file_by_lines: bool = False


class Reader:
    """Turns paths and texts into documents.

    With `lines`, each line of a plain file is a document. Columns are names or numbers from 1.
    `layout` holds the settings of `Table`.
    """

    def __init__(
        self,
        purpose: _Purpose,
        /,
        encoding: str | None = None,
        text_column: str | int | None = None,
        label_column: str | int | None = None,
        lines: bool = False,
        extra_column: str | int | None = None,
        **layout: Any,
    ) -> None:
        if unknown := layout.keys() - {"delimiter", "decimal", "header", "sheet"}:
            raise UsageError(f"There is no setting {min(unknown)!r}. Check its spelling.")
        self.encoding, self.lines, self.layout = encoding, lines, layout
        self.text_column, self.label_column, self.extra_column = text_column, label_column, extra_column
        self.whole, self.labels_needed, self.lone_file_by_lines = purpose
        self.files: list[str] = []
        self.names: list[str] = []
        self.extras: list[str] = []

    def read(self, inputs: Any) -> Iterator[Document]:
        if isinstance(inputs, Documents):
            yield from map(Document, inputs.sources, inputs.labels, inputs.texts)
            return
        paths, texts = paths_or_texts(inputs)
        paths = list(dict.fromkeys(paths)) if self.whole else paths
        self.names += map(display_name, paths)
        by_name = labels_in_names([path.name for path in paths])
        for path, label in zip(paths, by_name or repeat(None), strict=False):
            if path.is_dir():
                yield from self._folder(path, several=len(paths) > 1)
            else:
                self.files.append(display_name(path) if path == STDIN else str(path.resolve()))
                yield from self._file(path, label, alone=len(paths) == 1)
        for number, text in enumerate(texts, 1):
            if isinstance(text, Document):
                yield text
                continue
            if not isinstance(text, str):
                raise InputError(f"Text {number:,} is a {type(text).__name__}, not a str. Give strings, or paths.")
            if number == 1:
                self.files.append(PYTHON_TEXTS)
            yield Document(f"text {number}", None, text)

    def _folder(self, folder: Path, several: bool) -> Iterator[Document]:
        root, start = str(folder.resolve()), prefix_length(folder)
        for name, label, text in read_folder(folder, self.encoding, self.whole, self.labels_needed, several):
            if self.whole:
                self.files.append(f"{root}{os.sep}{name[start:]}")
            if self.lines:
                yield from (document._replace(label=label) for document in self._lines(name, split_lines([text])))
            else:
                yield Document(name, label, text)

    def _file(self, path: Path, label: str | None, alone: bool) -> Iterator[Document]:
        name = display_name(path)
        if is_table(path):
            yield from self._table(Table(path, self.encoding, **self.layout))
            return
        rest = read_chunks(path, self.encoding)
        start = list(islice(rest, 1))
        chunks = chain(start, rest)
        lines = split_lines(chunks)
        filled = [line for line in "".join(start).split("\n", _SNIFFED_LINES)[:_SNIFFED_LINES] if line.strip()]
        if 2 * sum(bool(_FASTTEXT_LABEL.search(line)) for line in filled) >= max(len(filled), 1):
            yield from self._fasttext(name, lines)
        elif self.text_column is not None or (self.labels_needed and alone) or (not self.lines and _is_table(filled)):
            yield from self._table(Table(path, chunks=chunks, **self.layout))
        elif self.lines or path == STDIN or (alone and self.lone_file_by_lines):
            yield from (document._replace(label=label) for document in self._lines(name, lines))
        else:
            yield Document(name, label, "\n".join(lines))

    def _lines(self, name: str, lines: Iterable[str]) -> Iterator[Document]:
        for number, line in enumerate(lines, 1):
            if line.strip() or not self.whole:
                yield Document(f"{name}:{number}", None, line)

    def _fasttext(self, name: str, lines: Iterable[str]) -> Iterator[Document]:
        for source, _, line in self._lines(name, lines):
            labels = set(_FASTTEXT_LABEL.findall(line))
            if self.labels_needed and len(labels) != 1:
                number = source.rpartition(":")[2]
                raise InputError(f"Line {number} of {name} has {len(labels)} labels. Give each line one __label__NAME.")
            yield Document(source, min(labels, default=None), _FASTTEXT_LABEL.sub("", line))

    def _table(self, table: Table) -> Iterator[Document]:
        name = table.source
        text, label = table.text_column(self.text_column), None
        try:
            label = table.label_column(self.label_column, text) if self.whole else None
        except InputError as error:
            if self.labels_needed or self.label_column is not None:
                raise
            progress.log.warning("%s", error)
        if label == text:
            raise InputError(f"Column {table.names[text]!r} cannot be both text and label. Give --text-column.")
        if label is None and self.labels_needed:
            raise InputError(f"Found no column of labels in {name}. Name one with --label-column.")
        with_labels = "" if label is None else f", and labels from {table.names[label]!r}"
        progress.log.info("Reading text from %r of %s%s.", table.names[text], name, with_labels)
        extra = None if self.extra_column is None else table.find(self.extra_column)
        for line, cells in table.rows():
            if extra is not None:
                self.extras.append(cells[extra])
            if label is not None and self.labels_needed and not cells[label].strip():
                raise InputError(f"Line {line:,} of {name} has no label. Label it or remove it.")
            yield Document(f"{name}:{line}", None if label is None else cells[label], cells[text])


def _is_table(lines: list[str]) -> bool:
    """Tell a table by its first lines: JSON objects, a header that names the text, or a short cell before each tab."""
    if not lines:
        return False
    names = [key(cell.strip('"')) for cell in re.split("[,;\t]", lines[0])]
    header = len(names) > 1 and all(" " not in name for name in names) and bool({*names} & {*TEXT_NAMES})
    header = header and all(re.search('[,;\t"]', line) for line in lines[1:2])
    tabbed = len(lines) > 2 and all(re.match(r"[^\t]{0,40}[^\s:]\t", line) for line in lines)
    return header or tabbed or bool(re.match(r'\s*\{\s*"', lines[0]))
