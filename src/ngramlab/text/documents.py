"""A whole collection of documents with their labels, gathered from the record stream to be learnt from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Unpack

from ngramlab.errors import InputError, UsageError
from ngramlab.runtime import progress
from ngramlab.text.batches import Labels, Record
from ngramlab.text.labels import find_separator, label_by_place, labels_of
from ngramlab.text.opened import PYTHON_TEXTS, Input
from ngramlab.text.reading import ColumnName, Reading, checked, refuse_unused
from ngramlab.text.records import Inputs, RecordStream
from ngramlab.text.tables.cells import LABEL_NAMES, key, merge_labels
from ngramlab.text.tables.rows import TableInput


@dataclass(frozen=True)
class Documents:
    """A collection, as three lists of one length."""

    #: Each document's `Record.name`.
    sources: list[str]
    #: Each document's label, or None. If any document has several, every entry is a tuple of labels.
    labels: list[Any]
    texts: list[str]
    #: The absolute paths of the files that were read. A model keeps `fingerprints.origin` of each, never the path.
    files: list[str] = field(default_factory=list)
    #: The cells of the `extra_column` of the tables that were read. `take` drops them.
    extras: list[str] = field(default_factory=list)
    #: The tables' rows with all their columns, a batch at a time, if `all_columns` was asked for. `take` drops them.
    own_columns: list[dict[str, Any]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Record]:
        for source, label, text in zip(self.sources, self.labels, self.texts, strict=True):
            yield Record(source, text, labels=label if isinstance(label, tuple) else labels_of(label))

    def take(self, rows: Iterable[int]) -> "Documents":
        """Return the documents with these numbers."""
        rows = list(rows)
        sources, labels, texts = ([column[i] for i in rows] for column in (self.sources, self.labels, self.texts))
        return Documents(sources, labels, texts, self.files)


#: Inputs that hold their own labels, or a mapping from each label to its inputs.
Collection = Inputs | Mapping[Any, Inputs] | Documents


def read_documents(
    inputs: Collection,
    labels: Iterable[Any] | None = None,
    *,
    labelled: bool = True,
    several_labels: bool = False,
    label_names: Sequence[str] = (),
    usual_columns: Mapping[str, list[str]] | None = None,
    extra_column: ColumnName | None = None,
    all_columns: bool = False,
    shared: bool = False,
    **reading: Unpack[Reading],
) -> Documents:
    """Read a collection. With `labelled`, every document must have a label; otherwise they are taken where found.

    `labels` has one entry for each document, in place of the labels found. Labels become strings. A document may have
    several only with `several_labels`. `label_names` are the names to prefer for a table's column of labels.
    A folder's empty files are skipped, and a lone plain file holds a document a line.
    """
    if reading.get("label_separator") and not several_labels:
        raise UsageError("Here each document has one label. Leave out label_separator.")
    if isinstance(inputs, Documents) and labels is None:
        refuse_unused(set() if shared else set(checked(reading)), "documents that have been read")
        return inputs
    finds_labels = labels is None and not isinstance(inputs, Mapping)
    gathered = _Gathered(finds_labels, labelled and finds_labels, extra_column)
    if isinstance(inputs, Mapping):
        for label, own in inputs.items():
            start = len(gathered.texts)
            gathered.read(RecordStream(own, shared=True, **reading), may_be_lone=False)
            gathered.labels[start:] = [(str(label),)] * (len(gathered.texts) - start)
    else:
        stream = RecordStream(inputs, all_columns=all_columns, shared=shared, **reading)
        stream.opener.label_names = tuple(label_names)
        stream.opener.usual_columns = usual_columns or {}
        gathered.read(stream, may_be_lone=True)
    if not gathered.texts:
        where = progress.some_of(gathered.names) or "the input"
        raise InputError(f"There are no documents in {where}. Give text files, a table or a list of texts.")

    found = gathered.labels if labels is None else _given_labels(labels, len(gathered.texts))
    if several_labels:
        found = _separated(found, reading.get("label_separator"))
    settled = _settled(found, gathered.sources, labelled, several_labels)
    return Documents(gathered.sources, settled, gathered.texts, gathered.files, gathered.extras, gathered.own_columns)


class _Gathered:
    """The documents read so far.

    With `finds_labels`, labels are read from the inputs' rows. With `needs_labels`, an input that has none is an error.
    """

    def __init__(self, finds_labels: bool, needs_labels: bool, extra_column: ColumnName | None) -> None:
        self._finds_labels, self._needs_labels, self._extra_column = finds_labels, needs_labels, extra_column
        self.sources: list[str] = []
        self.texts: list[str] = []
        self.labels: list[Labels] = []
        self.extras: list[str] = []
        self.own_columns: list[dict[str, Any]] = []
        self.files: list[str] = []
        self.names: list[str] = []

    def read(self, stream: RecordStream, may_be_lone: bool) -> None:
        """Add a stream's documents. With `may_be_lone`, a file that is the only input is split into lines or rows."""
        files = stream.files
        self.names += stream.names
        is_lone = may_be_lone and len(stream.items) == len(files) == 1 and files[0].folder is None
        stream.opener.expects_table |= is_lone and self._needs_labels
        if len(files) == len(stream.items):
            stream.items = [*label_by_place(files, self._needs_labels, stream.notes)]
        with progress.task("Reading", len(stream.items)) as advance:
            for opened in stream.inputs():
                advance(1)
                count = len(self.texts)
                if is_lone or stream.is_split(opened):
                    self._add_rows(opened, stream)
                else:
                    self._add_whole(opened, stream)
                if len(self.texts) > count:
                    self.files.append(opened.file.real_path if opened.file else PYTHON_TEXTS)

    def _add_whole(self, opened: Input, stream: RecordStream) -> None:
        """Add an input as one document. An empty file in a folder is skipped."""
        record, file = opened.record(), opened.file
        if file and file.folder and (not record.text or record.text.isspace()):
            stream.notes.skipped(opened.name, "empty")
            return
        if file and file.folder and self._needs_labels and not file.label:
            raise InputError(
                f"{_odd_one(stream, file.path)} has no label. "
                "Put files in a subfolder a label, or name them Label_Title.txt."
            )
        self.sources.append(record.name)
        self.texts.append(record.text)
        self.labels.append((file.label,) if file and file.label else record.labels)

    def _add_rows(self, opened: Input, stream: RecordStream) -> None:
        """Add each row, line or paragraph as a document. Empty ones are kept only from tables and Python texts."""
        place = (opened.file.label,) if opened.file and opened.file.label else ()
        extra = opened.table.find(self._extra_column) if opened.table and self._extra_column is not None else None
        for batch in opened.batches(labels=self._finds_labels and self._has_own_labels(opened, place, stream)):
            keeps_empty = opened.table is not None or opened.format == "texts"
            kept = [keeps_empty or bool(text.strip()) for text in batch.texts]
            self.sources += _where(kept, batch.names())
            self.texts += _where(kept, batch.texts)
            self.labels += _where(kept, batch.labels or [place] * len(batch))
            if extra is not None and batch.table_rows is not None:
                self.extras += batch.table_rows.cells(extra)
            if stream.opener.all_columns and batch.table_rows is not None:
                self.own_columns.append(batch.own_columns())

    def _has_own_labels(self, opened: Input, place: Labels, stream: RecordStream) -> bool:
        """Whether to take labels from an input's rows, rather than `place`, the label from its folder or file name.

        Unless the user named a column, `place` wins over a mail's sender and over a column without a usual name for
        labels. Raise if labels are needed and neither gives any.
        """
        if not isinstance(opened, TableInput):
            return True
        is_named = "label_column" in stream.reading
        if place and not is_named and opened.format in ("eml", "mbox"):
            return False
        try:
            names = [opened.table.names[column] for column in opened.label_columns]
        except InputError as error:
            if is_named or (self._needs_labels and not place):
                raise
            if not place:
                progress.log.warning("%s", error)
            return False
        if not names and self._needs_labels and not place:
            raise InputError(f"Found no column of labels in {opened.name}. Name one with --label-column.")
        if not names or (place and not is_named and key(names[0]).removesuffix(".name") not in LABEL_NAMES):
            return False
        stream.notes.inform(
            f"Took labels from {progress.some_of(list(map(repr, names)), 10)} of {{names}}.", opened.name
        )
        return True


def _where(kept: list[bool], values: Iterable[Any]) -> list[Any]:
    return [value for value, is_kept in zip(values, kept, strict=True) if is_kept]


def _odd_one(stream: RecordStream, default: str) -> str:
    """Return the first file with no underscore in its name, since one such file stops all names from giving labels."""
    return next((str(path) for path in stream.paths if "_" not in path.name), default)


def _given_labels(labels: Iterable[Any], count: int) -> list[Labels]:
    if isinstance(labels, str):
        raise UsageError(f"labels= takes a label for each text. To name a column, give label_column={labels!r}.")
    given = list(map(labels_of, labels.to_pylist() if hasattr(labels, "to_pylist") else labels))
    if len(given) != count:
        raise InputError(f"There are {len(given):,} labels for {count:,} documents. Give one for each.")
    return given


def _separated(found: list[Labels], separator: str | None) -> list[Labels]:
    """Split cells such as "billing;refund" at the separator, which is looked for if none is given."""
    distinct = set(found)
    if separator is None and all(len(labels) <= 1 for labels in distinct):
        separator = find_separator(chain.from_iterable(distinct))
        if separator:
            progress.log.warning("Took %r to separate labels. If it does not, give --label-separator none.", separator)
    if separator in (None, "none"):
        return found
    parts = {labels: labels_of(labels, separator) for labels in distinct}
    return [parts[labels] for labels in found]


def _settled(found: list[Labels], sources: list[str], labelled: bool, several_labels: bool) -> list[Any]:
    """Return the labels as `Documents` holds them, with spellings that differ only by case merged.

    With `labelled`, refuse a document with no label, or with several unless `several_labels` allows them.
    """
    every = list(chain.from_iterable(found))
    spelling = dict(zip(every, merge_labels(every), strict=True))
    merged = {labels: tuple(dict.fromkeys(map(spelling.__getitem__, labels))) for labels in set(found)}
    found = [merged[labels] for labels in found]
    if any(len(labels) > 1 for labels in merged.values()):
        if several_labels:
            return list(found)
        if labelled:
            row = next(row for row, labels in enumerate(found) if len(labels) > 1)
            raise InputError(f"{sources[row]} has {len(found[row])} labels. Give each document one.")
    if labelled and () in merged.values():
        remedy = "Label it or remove it." if every else "Give a folder for each label, a table, or labels."
        raise InputError(f"{sources[found.index(())]} has no label. {remedy}")
    return [", ".join(labels) or None for labels in found]
