"""Opening one file or pipe: finding its format, and making the `Input` that reads it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ngramlab.runtime.progress import Advance
from ngramlab.text.decoding import NotTextError, as_utf8, decoded
from ngramlab.text.folders import File
from ngramlab.text.formats import fasttext, sniffing
from ngramlab.text.formats.catalogue import (
    BINARY_FORMATS,
    DOCUMENT_FORMATS,
    FORMAT_OF_SUFFIX,
    FORMATS,
    MESSAGE_FORMATS,
    TABLE_FORMATS,
    module_of,
)
from ngramlab.text.formats.gutenberg import has_boilerplate, strip_boilerplate, without_boilerplate
from ngramlab.text.notes import Notes
from ngramlab.text.opened import DocumentInput, FastTextInput, Input, PlainInput, filled
from ngramlab.text.reading import Reading
from ngramlab.text.streams import (
    check_size,
    display_name,
    format_suffix,
    is_stored_plainly,
    joined,
    peek,
    read_blocks,
    read_range,
    stored_bytes,
    whole_lines,
)
from ngramlab.text.tables.cells import key
from ngramlab.text.tables.formats import looks_delimited, sniff_table
from ngramlab.text.tables.rows import TableInput

if TYPE_CHECKING:
    from ngramlab.text.tables.table import Table

#: The format of a file with no bytes, to which no setting can be wrongly applied.
EMPTY = "empty"
#: A text's format is judged from this much of its start.
_SNIFFED_BYTES = 1 << 16
_GUTENBERG_NOTE = "Read Project Gutenberg's header or licence in {names}. --strip-gutenberg leaves them out."


@dataclass
class Opener:
    """Opens files with one set of settings. `RecordStream` explains them."""

    reading: Reading
    pretokenized: bool = False
    passages: bool = False
    live: bool = False
    tolerant: bool = False
    all_columns: bool = False
    #: Whether a named file that shows no format is taken for a delimited table.
    expects_table: bool = False
    label_names: tuple[str, ...] = ()
    #: A `text_column` and a `label_column` for when none is given. Each serves any table that has all its columns.
    usual_columns: Mapping[str, list[str]] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)

    def open(self, file: File, advance: Advance | None = None, blocks: Iterator[bytes] | None = None) -> Input:
        """Open a file, or read its `blocks` if it is open already. Raise `NotTextError` if it holds no text."""
        opened = self._open(file, advance, blocks)
        opened.file = file if blocks is None else None
        if file.piece and file.piece.split:
            opened.split = file.piece.split
        return opened

    def rows(self, table: "Table", format: str, file: File | None = None) -> TableInput:
        """Return a table as an input. A piece of a file uses the text columns that were chosen for the whole file."""
        reading, label_names = self._usual_columns_in(table) | self.reading, self.label_names
        if file and file.piece:
            reading["text_column"] = file.piece.text_columns
        elif format in MESSAGE_FORMATS:
            reading.setdefault("text_column", "text")
            label_names = ("author",)
        opened = TableInput(table, format, reading, label_names)
        opened.tolerant = self.tolerant
        if self.all_columns:
            table.complete_names()
        if file and file.piece:
            opened.is_escaped = file.piece.is_escaped
        if self.pretokenized or format in MESSAGE_FORMATS:
            opened.is_escaped = False  # Moses writes such escapes on purpose, and so may a person in a chat.
        if format not in MESSAGE_FORMATS:
            columns = " and ".join(repr(table.names[column]) for column in opened.text_columns)
            self.notes.inform(f"Read text from {columns} of {{names}}.", opened.name)
        return opened

    def _usual_columns_in(self, table: "Table") -> Reading:
        present, found = set(map(key, table.names)), Reading()
        for setting in ("text_column", "label_column"):
            names = self.usual_columns.get(setting)
            if names and present.issuperset(map(key, names)):
                found[setting] = names
        return found

    def _open(self, file: File, advance: Advance | None, given: Iterator[bytes] | None) -> Input:
        """Find a file's format from the settings, its first bytes or its suffix, and open it as that format."""
        name = display_name(file.path)
        if file.piece and file.piece.format == "parquet":
            return self._binary_table(file, "parquet", None, advance)
        start, blocks = peek(self._stored_blocks(file, advance) if given is None else given, b"")
        if not start:
            empty = PlainInput(name, blocks)
            empty.format = EMPTY
            return empty
        format = (file.piece and file.piece.format) or self.reading.get("format")
        if format in (None, "text"):
            shown = self._format_shown(file, start, forced=format == "text")
            format = format or shown
        if format == "zip":
            from ngramlab.text.formats.documents.archive import archive_format

            content = joined(blocks, name)
            format, blocks = archive_format(content, name), iter([content])
        if format in BINARY_FORMATS and format in TABLE_FORMATS:
            is_on_disk = given is None and is_stored_plainly(Path(file.path))
            return self._binary_table(file, format, None if is_on_disk else joined(blocks, name), advance)
        if format in BINARY_FORMATS:
            return self._formatted(file, format, blocks)
        return self._text(file, format, start, blocks)

    def _stored_blocks(self, file: File, advance: Advance | None) -> Iterator[bytes]:
        if file.piece:
            return read_range(file.path, file.piece.start, file.piece.end, advance)
        return read_blocks(file.path, advance, self.live)

    def _format_shown(self, file: File, start: bytes, forced: bool) -> str | None:
        """Return the format that a file's first bytes show, or else its suffix, or None. Refuse a picture or the like.

        A database in a folder is refused too, unless `--sheet` is given or the format is `forced` to be text.
        """
        name, by_suffix = display_name(file.path), FORMAT_OF_SUFFIX.get(format_suffix(file.path))
        signature = sniffing.signature_of(start)
        if signature == "ole" and by_suffix == "excel":
            return "excel"
        if signature == "sqlite" and file.folder and not forced and "sheet" not in self.reading:
            raise NotTextError(f"{name} is a database.")  # It may well be a model that lies among its own corpus.
        if signature in FORMATS or signature == "zip":
            return signature
        if signature:
            raise sniffing.unreadable(signature, name)
        # Many a `.db` is text, and many an `.xls` a web page or a delimited file.
        if by_suffix not in (None, "sqlite", "excel"):
            return by_suffix
        return "mbox" if not self.pretokenized and sniffing.is_mailbox(start) else None

    def _text(self, file: File, format: str | None, stored_start: bytes, stored: Iterator[bytes]) -> Input:
        """Open a file that is text of some kind. Its first lines settle what its suffix has left open."""
        name, encoding = display_name(file.path), self.reading.get("encoding")
        if self.tolerant and stored_start.startswith(b'{"'):
            encoding = encoding or "utf-8"  # In JSON Lines, one bad record must not change the detected encoding.
        declared = sniffing.declared_encoding(stored_start) if stored_start[:1] in b"<\r\n " else None
        first, blocks = peek(as_utf8(stored, name, encoding, self.notes, declared), b"")
        if file.folder and first.count(b"\0", 0, 1000) > 3:  # A named encoding may decode any bytes.
            raise NotTextError(f"{name} is not text.")
        start = first[:_SNIFFED_BYTES].decode(errors="ignore")
        if "\n" not in start:
            start = start.replace("\r", "\n")
        if not (file.piece or "format" in self.reading):
            format = self._sniffed(file, format, start)
        if format in DOCUMENT_FORMATS or format in MESSAGE_FORMATS:
            return self._formatted(file, format, blocks)
        if format not in (None, "text", "fasttext"):
            return self._text_table(file, format, blocks)
        if self.reading.get("strip_gutenberg"):
            blocks = (chunk.encode() for chunk in strip_boilerplate(decoded(blocks, name)))
        elif b"Gutenberg" in first and has_boilerplate(first.decode(errors="ignore")):
            self.notes.warn(_GUTENBERG_NOTE, name)
        lines = PlainInput(name, blocks, self.tolerant, file.piece.first_line if file.piece else 1)
        return FastTextInput(lines, start) if format == "fasttext" else lines

    def _sniffed(self, file: File, by_suffix: str | None, start: str) -> str | None:
        """Return a text file's format from its suffix and first lines, or None for plain text.

        Besides the names in `FORMATS`, this may be "numbered" or "tabbed": see `sniff_table`.
        """
        if by_suffix in ("csv", "tsv"):
            return "fasttext" if fasttext.is_fasttext(start) and not self._names_columns else by_suffix
        if by_suffix == "markdown" and self.expects_table and not file.folder:
            return "csv"  # The reader of delimited tables knows Markdown's.
        if by_suffix not in (None, "jsonl"):
            return by_suffix
        if start.startswith(f'"{fasttext.PREFIX}') and not self.pretokenized:
            return "csv"
        if sniffing.is_chat_export(start):
            return "chat"
        table = by_suffix or sniff_table(start)
        if table in ("jsonl", "csv", "tsv"):
            return table
        if not self.pretokenized:
            if format := sniffing.sniff(start):
                return format
            # A short cell before each tab may be a label, or the speaker in a play.
            is_rows = not (file.folder or file.label or self.passages or self.reading.get("lines"))
            if table == "numbered" or (table == "tabbed" and is_rows):
                return table
            if file.is_pipe and looks_delimited(start):  # A file would have had a suffix to say so.
                return "csv"
        return "csv" if self.expects_table and not file.folder else None

    @property
    def _names_columns(self) -> bool:
        return "text_column" in self.reading or "label_column" in self.reading

    def _formatted(self, file: File, format: str, blocks: Iterator[bytes]) -> Input:
        """Open a document or a file of messages."""
        name, module = display_name(file.path), module_of(format)
        if format == "chat" or format in DOCUMENT_FORMATS:  # These are held whole.
            check_size(stored_bytes([Path(file.path)]) or 0, name)
        if format in MESSAGE_FORMATS:
            from ngramlab.text.tables.table import Table

            first, messages = peek(module.messages(blocks, name), dict[str, object]())
            if not first:
                raise NotTextError(f"{name} holds no messages with text. Name another file.", "empty")
            return self.rows(Table.of_objects(messages, name), format)
        paragraphs = filled(module.paragraphs(joined(blocks, name), name))
        if self.reading.get("strip_gutenberg"):
            book = without_boilerplate("\n\n".join(paragraphs) + "\n")
            paragraphs = filled(paragraph.strip("\n") for paragraph in book.split("\n\n"))
        elif has_boilerplate("\n".join([*paragraphs, ""])):
            self.notes.warn(_GUTENBERG_NOTE, name)
        self.notes.inform(f"Read {{names}} as {format}.", name)
        opened = DocumentInput(name, format, paragraphs)
        opened.split = FORMATS[format].split
        return opened

    def _text_table(self, file: File, format: str, blocks: Iterator[bytes]) -> Input:
        from ngramlab.text.tables.table import Table

        table = Table(
            file.path,
            format="tsv" if format in ("tabbed", "numbered") else format,
            delimiter=self.reading.get("delimiter"),
            header=self.reading.get("header"),
            blocks=whole_lines(blocks, display_name(file.path)),
            tolerant=self.tolerant,
            first_line=file.piece.first_line if file.piece else 1,
            names=file.piece.text_columns if file.piece else (),
        )
        opened = self.rows(table, table.format, file)
        opened.is_one_work = format == "numbered" and bool(file.label or self.passages)
        return opened

    def _binary_table(self, file: File, format: str, content: bytes | None, advance: Advance | None) -> Input:
        from ngramlab.text.tables.table import Table

        table = Table(
            file.path,
            format=format,
            header=self.reading.get("header"),
            sheet=self.reading.get("sheet"),
            advance=advance,
            content=content,
            row_groups=range(file.piece.start, file.piece.end) if file.piece else None,
        )
        return self.rows(table, format, file)
