"""Inputs that have been opened. Whatever its format, each gives its text in chunks, in batches or as records."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ngramlab.errors import InputError
from ngramlab.text.batches import Batch, NamedBatch, Record, in_batches
from ngramlab.text.decoding import decode_whole, decoded, not_utf8, text_chunks
from ngramlab.text.folders import File
from ngramlab.text.formats import fasttext
from ngramlab.text.formats.gutenberg import without_boilerplate
from ngramlab.text.labels import is_absent
from ngramlab.text.streams import check_size, joined, stored_bytes, whole_lines

if TYPE_CHECKING:
    from ngramlab.text.tables.table import Table

#: The name under which a model remembers texts that came from no file.
PYTHON_TEXTS = "texts given in Python"
_TEXTS_AT_ONCE = 1024
#: A block over this size has a very long line. It is decoded a line at a time, to keep one copy fewer in memory.
_LONG_BLOCK_BYTES = 4 << 20


class Input(ABC):
    """A file, a pipe or some Python texts. Its text can be taken once, by any one of the methods."""

    #: Whether it is many separate texts, as a table is, and not one document.
    has_rows = False
    #: Whether those rows are only the numbered lines of one work, and so make one record.
    is_one_work = False
    #: Where it came from, unless that was Python.
    file: File | None = None
    #: The table, if it is one.
    table: "Table | None" = None
    #: Where its sentences end, if its format says so.
    split: str | None = None
    #: How many line feeds `chunks` has added so far, as blank lines that end sentences.
    added_chars = 0

    def __init__(self, name: str, format: str) -> None:
        self.name, self.format = name, format

    @property
    def path(self) -> Path | None:
        return Path(self.file.path) if self.file else None

    @property
    def is_pipe(self) -> bool:
        """Whether it is standard input or a named pipe, which cannot be read again."""
        return self.file is not None and self.file.is_pipe

    @abstractmethod
    def batches(self, labels: bool = False) -> Iterator[Batch]:
        """Yield its rows, its paragraphs, or its lines with the empty ones. `labels` are looked for only if asked."""

    def chunks(self, split: str = "sentence") -> Iterator[str]:
        """Yield it as one text, in chunks that may be cut anywhere, with line feeds for line ends.

        Each row or paragraph starts a line. Under the `split` "sentence" a blank line follows it, to end its sentence.
        """
        end = "\n\n" if split == "sentence" else "\n"
        for batch in self.batches():
            if texts := [text.removesuffix("\n") for text in filled(batch.texts)]:
                self.added_chars += (len(end) - 1) * len(texts)
                yield from text_chunks(end.join(texts) + end)

    def text(self) -> str:
        """Return it as one text."""
        parts, size = [], 0
        for chunk in self.chunks():
            size += len(chunk)
            check_size(size, self.name)
            parts.append(chunk)
        return "".join(parts).rstrip("\n")

    def record(self) -> Record:
        """Return it as one record."""
        return Record(self.name, self.text())


class PlainInput(Input):
    """Plain text, as blocks of UTF-8. If `tolerant`, a line with a bad byte is marked as unreadable."""

    def __init__(self, name: str, blocks: Iterator[bytes], tolerant: bool = False, first_line: int = 1) -> None:
        super().__init__(name, "text")
        self._blocks, self._tolerant, self._first_line = blocks, tolerant, first_line

    def batches(self, labels: bool = False) -> Iterator[Batch]:
        line = self._first_line
        for block in whole_lines(self._blocks, self.name):
            texts, unreadable = self._lines_in(block)
            batch = Batch(self.name, range(line, line + len(texts)), texts)
            batch.block, batch.unreadable = block, unreadable
            line += len(texts)
            yield batch

    def chunks(self, split: str = "sentence") -> Iterator[str]:
        return decoded(self._blocks, self.name)

    def text(self) -> str:
        start = list(islice(self._blocks, 2))
        if len(start) > 1 and self.path:  # Its size on disk may settle the matter before it is read.
            check_size(stored_bytes([self.path]) or 0, self.name)
        return decode_whole(joined(chain(start, self._blocks), self.name), self.name).removesuffix("\n")

    def _lines_in(self, block: bytes) -> tuple[list[str], list[int]]:
        """Return the texts of whole lines, and the indices of those that are not UTF-8."""
        if len(block) <= _LONG_BLOCK_BYTES:
            with suppress(InputError):
                return decode_whole(block, self.name).split("\n")[:-1], []
        texts, unreadable = [], []
        for index, line in enumerate(block.splitlines()):
            try:
                texts.append(line.decode())
            except UnicodeDecodeError as error:
                if not self._tolerant:
                    raise not_utf8(self.name, error) from None
                texts.append("")
                unreadable.append(index)
        return texts, unreadable


class FastTextInput(Input):
    """fastText's lines: a text a line, with its labels marked by `__label__`."""

    has_rows = True

    def __init__(self, lines: PlainInput, start: str) -> None:
        super().__init__(lines.name, "fasttext")
        self._lines, self._has_commas = lines, fasttext.has_commas(start)

    def batches(self, labels: bool = False) -> Iterator[Batch]:
        for batch in self._lines.batches():
            parsed = [fasttext.parse(line, self._has_commas) for line in batch.texts]
            batch.texts = [text for text, _ in parsed]
            if labels:
                batch.labels = [own for _, own in parsed]
                fasttext.check_labels(batch)
            yield batch


class DocumentInput(Input):
    """The paragraphs of a web page, a word processor's file or the like."""

    def __init__(self, name: str, format: str, paragraphs: list[str]) -> None:
        super().__init__(name, format)
        self._paragraphs = paragraphs

    def batches(self, labels: bool = False) -> Iterator[Batch]:
        for start in range(0, len(self._paragraphs), _TEXTS_AT_ONCE):
            texts = self._paragraphs[start : start + _TEXTS_AT_ONCE]
            yield Batch(self.name, range(start + 1, start + 1 + len(texts)), texts)


class LiteralInput(Input):
    """One text that has a name of its own, such as a command's argument."""

    def __init__(self, record: Record) -> None:
        super().__init__(record.name, "text")
        self._record = record

    def batches(self, labels: bool = False) -> Iterator[Batch]:
        return PlainInput(self.name, (chunk.encode(errors="replace") for chunk in self.chunks())).batches()

    def chunks(self, split: str = "sentence") -> Iterator[str]:
        return text_chunks(self._record.text)

    def text(self) -> str:
        return self._record.text

    def record(self) -> Record:
        return self._record


class TextsInput(Input):
    """Strings or records given in Python. A missing value is an empty text, so that the others keep their places."""

    has_rows = True

    def __init__(self, values: Iterable[Any], strip_gutenberg: bool = False) -> None:
        super().__init__(PYTHON_TEXTS, "texts")
        self._values, self._strip_gutenberg = values, strip_gutenberg

    def batches(self, labels: bool = False) -> Iterator[Batch]:
        row = 1
        for values in self._portions():
            rows = range(row, row + len(values))
            row += len(values)
            if set(map(type, values)) == {str}:
                batch = NamedBatch(self.name, rows, values)
            else:
                records = list(map(_as_record, values, rows))
                batch = NamedBatch(self.name, rows, [r.text for r in records], [r.name for r in records])
                batch.labels = [record.labels for record in records]
            if self._strip_gutenberg:
                batch.texts = list(map(without_boilerplate, batch.texts))
            yield batch

    def _portions(self) -> Iterator[list[Any]]:
        """Return the values in lists: cut by count if they are in memory already, or else by size, to save memory."""
        if isinstance(self._values, list):
            values = self._values
            return (values[start : start + _TEXTS_AT_ONCE] for start in range(0, len(values), _TEXTS_AT_ONCE))
        return in_batches(self._values, length=_length_of)


def filled(texts: Iterable[str]) -> list[str]:
    """Return the texts that hold more than white space."""
    return [text for text in texts if text and not text.isspace()]


def _length_of(value: object) -> int:
    return len(value if isinstance(value, str) else getattr(value, "text", ""))


def _as_record(value: Any, number: int) -> Record:
    if isinstance(value, Record):
        return value
    if hasattr(value, "as_py"):  # An element of an Arrow array.
        value = value.as_py()
    if isinstance(value, str):
        return Record(f"text {number}", str(value))
    if not isinstance(value, Iterable) and is_absent(value):
        return Record(f"text {number}", "")
    raise InputError(f"Text {number:,} is a {type(value).__name__}, not a str. Give strings, or give only Paths.")
