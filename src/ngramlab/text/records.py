"""The one way in: files, folders, pipes and Python objects as a stream of records.

stream = RecordStream([Path("tickets.csv"), Path("letters")], judged=True, text_column="Body")
for record in stream.records():
    print(record.name, record.text)
"""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, Unpack

from ngramlab.errors import InputError
from ngramlab.runtime.progress import Advance, some_of
from ngramlab.text.batches import Batch as Batch
from ngramlab.text.batches import NamedBatch, in_batches
from ngramlab.text.batches import Record as Record
from ngramlab.text.decoding import NotTextError
from ngramlab.text.folders import File, find_files
from ngramlab.text.formats.catalogue import NOT_TEXT_SUFFIXES
from ngramlab.text.formats.gutenberg import without_boilerplate
from ngramlab.text.inputs import Inputs as Inputs
from ngramlab.text.inputs import named_items
from ngramlab.text.notes import Notes
from ngramlab.text.opened import Input as Input
from ngramlab.text.opened import LiteralInput, PlainInput, TextsInput
from ngramlab.text.opening import EMPTY, Opener
from ngramlab.text.reading import Reading as Reading
from ngramlab.text.reading import checked, refuse_unused, settings_used_by
from ngramlab.text.streams import BLOCK_BYTES, blocks_of, display_name, peek
from ngramlab.text.tables.formats import is_frame

_TABLE_SETTINGS = {"text_column", "label_column", "where", "delimiter", "header"}


class RecordStream:
    """Some inputs and the settings to read them with. Nothing is opened until records are asked for.

    - `judged`: the inputs are to be scored or classified, not learnt from. A lone string is then refused, since it
      could be a text or a path, and a file that is named twice is read twice.
    - `passages`: inputs are judged, and each is a long text. Standard input, or a play with a tab after each
      speaker, is then one record.
    - `pretokenized`: plain text stays as KenLM reads it, unless it is JSON Lines or has a header.
    - `live`: a pipe's lines are given as they arrive.
    - `tolerant`: a line that cannot be read is marked in its batch, and is no error.
    - `all_columns`: JSON is read ahead, so that every batch has every field. Writing the rows as a table needs that.
    - `shared`: the settings serve other inputs of the same call too. Otherwise one that applies to none is refused.
    - `exclude`: files and folders to leave out of the named folders, such as a command's own output.
    """

    def __init__(
        self,
        inputs: Inputs,
        *,
        judged: bool = False,
        passages: bool = False,
        pretokenized: bool = False,
        live: bool = False,
        tolerant: bool = False,
        all_columns: bool = False,
        shared: bool = False,
        exclude: Iterable[Path] = (),
        **reading: Unpack[Reading],
    ) -> None:
        self.reading, self._shared = checked(reading), shared
        names_layout = not shared and bool(self.reading.keys() & _TABLE_SETTINGS)
        self.opener = Opener(
            self.reading,
            pretokenized=pretokenized,
            passages=passages,
            live=live,
            tolerant=tolerant,
            all_columns=all_columns,
            expects_table=names_layout,
        )
        #: The files and named texts to read, in order.
        self.items: list[File | Record] = []
        #: What the caller named, as messages call it.
        self.names: list[str] = []
        self._objects: Any = None
        judged = judged or passages
        named = named_items(inputs, judged, passages)
        if named is None:
            named = self._keep_objects(inputs)
        excluded = list(exclude)
        for item in named:
            self._add(item, excluded)
        if not judged:
            self.items = _without_repeats(self.items)

    @property
    def notes(self) -> Notes:
        return self.opener.notes

    @property
    def files(self) -> list[File]:
        """The files and pipes among the inputs, with each folder replaced by the files in it."""
        return [item for item in self.items if isinstance(item, File)]

    @property
    def paths(self) -> list[Path]:
        return [Path(file.path) for file in self.files]

    @property
    def can_reread(self) -> bool:
        """Whether it can be read more than once, as files can and pipes and iterators cannot."""
        is_kept = self._objects is None or isinstance(self._objects, list | tuple) or is_frame(self._objects)
        return is_kept and not any(file.is_pipe for file in self.files)

    @property
    def stored_bytes(self) -> int | None:
        """The files' total size on disk, which `advance` will reach, or None if there is none to measure."""
        return sum(map(stored_size, self.files)) or None

    def inputs(self, advance: Advance | None = None) -> Iterator[Input]:
        """Yield each input as it is opened, and then log the notes. `advance` is told of the bytes that are read."""
        yield from self.open_each(advance)
        self.notes.report()

    def open_each(self, advance: Advance | None = None) -> Iterator[Input]:
        """Like `inputs`, but leave the notes to the caller."""
        if self._objects is not None:
            opened = self._open_objects()
            self._refuse_unused({(opened.format, _is_open_file(self._objects))}, opened.name)
            yield opened
            return
        kinds = set()
        for number, item in enumerate(self.items, 1):
            found = self._open(item, advance)
            if found and found.format != EMPTY:
                kinds.add((found.format, isinstance(item, File)))
            if number == len(self.items):
                self._refuse_unused(kinds, some_of(self.names))
            if found and not self._lacks_the_column(found):
                yield found

    def records(self, *, fields: bool = False, advance: Advance | None = None) -> Iterator[Record]:
        """Yield every record in order, empty ones too: each row, each whole document, each line of a plain pipe."""
        for opened in self.inputs(advance):
            if self.is_split(opened):
                for batch in opened.batches():
                    yield from batch.records(fields)
            else:
                yield opened.record()

    def batches(self, advance: Advance | None = None) -> Iterator[Batch]:
        """Yield the same records as `records`, in batches. Neighbouring whole documents share one."""
        inputs = self.inputs(advance)
        while True:
            following: list[Input] = []
            for records in in_batches(self._whole_records(inputs, following)):
                names, texts = [record.name for record in records], [record.text for record in records]
                yield NamedBatch(names[0], range(1, len(texts) + 1), texts, names)
            if not following:
                return
            yield from following[0].batches()

    def is_split(self, opened: Input) -> bool:
        """Whether an input is many records, and not one."""
        if (opened.has_rows and not opened.is_one_work) or self.reading.get("lines"):
            return True
        is_standard_input = opened.file is not None and opened.file.path == "-"
        return is_standard_input and isinstance(opened, PlainInput) and not self.opener.passages

    def of_files(self, files: Iterable[File]) -> Self:
        """Return a stream of only these files or pieces, with the same settings. It can go to another process."""
        part = copy.copy(self)
        part.items, part._objects, part._shared = list(files), None, True
        part.opener = copy.copy(self.opener)
        part.opener.notes = Notes()
        return part

    def _add(self, item: Path | Record, exclude: list[Path]) -> None:
        if isinstance(item, Record):
            self.names.append(item.name)
            self.items.append(item)
            return
        self.names.append(display_name(item))
        for file in find_files(item, self.notes, exclude):
            if file.folder and file.path.lower().endswith(NOT_TEXT_SUFFIXES):
                self.notes.skipped(file.path, "not text")
            else:
                self.items.append(file)

    def _keep_objects(self, inputs: Any) -> list[Path | Record]:
        """Keep texts, dictionaries, a frame or an open file for later. If an iterator yields paths, return those."""
        if isinstance(inputs, bytes | Mapping) or not (isinstance(inputs, Iterable) or is_frame(inputs)):
            raise InputError(f"Cannot read a {type(inputs).__name__}. Give paths, texts or a data frame.")
        if not (isinstance(inputs, list | tuple) or is_frame(inputs) or _is_open_file(inputs)):
            first, inputs = peek(inputs, None)
            if isinstance(first, os.PathLike):
                return named_items(list(inputs)) or []
        self._objects = inputs
        return []

    def _open(self, item: File | Record, advance: Advance | None) -> Input | None:
        """Open one item. A file in a folder that holds no text is noted as skipped, and gives None."""
        if isinstance(item, Record):
            is_stripped = "strip_gutenberg" in self.reading
            return LiteralInput(item._replace(text=without_boilerplate(item.text)) if is_stripped else item)
        try:
            return self.opener.open(item, advance)
        except NotTextError as error:
            if item.folder is None:
                raise
            self.notes.skipped(item.path, error.reason)
            return None

    def _open_objects(self) -> Input:
        objects = self._objects
        if is_frame(objects):
            from ngramlab.text.tables.table import Table

            return self.opener.rows(Table.of_frame(objects), "frame")
        if _is_open_file(objects):
            return self._open_file_object(objects)
        first, values = peek(objects, objects)
        if isinstance(first, Mapping):
            from ngramlab.text.tables.table import Table

            return self.opener.rows(Table.of_objects(values), "objects")
        return TextsInput(objects if isinstance(objects, list) else values, "strip_gutenberg" in self.reading)

    def _open_file_object(self, file: Any) -> Input:
        name = str(getattr(file, "name", "the open file"))
        if isinstance(file.read(0), bytes):
            blocks = blocks_of(file, name)
        else:
            blocks = (text.encode(errors="replace") for text in iter(lambda: file.read(BLOCK_BYTES), ""))
        return self.opener.open(File(name, "-"), blocks=blocks)

    def _refuse_unused(self, kinds: set[tuple[str, bool]], where: str) -> None:
        """Refuse a setting that bears on none of the inputs. `kinds` has their formats, and whether each is a file."""
        if kinds and self.reading and not self._shared:
            used = [settings_used_by(format, from_file) for format, from_file in kinds]
            refuse_unused(set(self.reading).difference(*used), where)

    def _lacks_the_column(self, opened: Input) -> bool:
        """Whether a column was named and this file in a folder is no table, like a README. If so, note the skip."""
        names_column = "text_column" in self.reading or "where" in self.reading
        if not names_column or opened.table or not (opened.file and opened.file.folder):
            return False
        if self._shared and not self.opener.expects_table:
            return False
        self.notes.skipped(opened.name, "no table")
        return True

    def _whole_records(self, inputs: Iterator[Input], following: list[Input]) -> Iterator[Record]:
        """Yield inputs as records, up to the first that is many records. That one is put in `following`."""
        for opened in inputs:
            if self.is_split(opened):
                following.append(opened)
                return
            yield opened.record()


def stored_size(file: File) -> int:
    """Return how many bytes a file, or a byte range of one, takes on disk: 0 for a pipe or a missing file."""
    if file.piece and file.piece.format != "parquet":
        return file.piece.end - file.piece.start
    with suppress(OSError):
        return 0 if file.path == "-" else os.stat(file.path).st_size  # noqa: PTH116
    return 0


def _is_open_file(value: object) -> bool:
    return callable(getattr(value, "read", None))


def _without_repeats(items: list[File | Record]) -> list[File | Record]:
    """Return the items with each file once, however many names or links lead to it."""
    firsts: dict[str | int, File | Record] = {}
    for number, item in enumerate(items):
        firsts.setdefault(item.real_path if isinstance(item, File) else number, item)
    return list(firsts.values())
