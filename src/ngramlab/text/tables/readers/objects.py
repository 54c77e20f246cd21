"""Records with named fields, from JSON or from Python dictionaries.

A field is a column from the first record that has it. The fields of an inner object are columns of their own, such
as `author.name`.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from ngramlab.errors import InputError
from ngramlab.text.tables.batch import SAMPLE_BATCHES, SAMPLE_ROWS, TableBatch, TableReader

#: A field's name, after those of the objects that it lies in.
FieldPath = tuple[Any, ...]

#: An inner object with more fields than this, or deeper, is a mapping such as word counts. It stays one column.
_MOST_INNER_FIELDS, _DEEPEST = 60, 4


class Parsed(NamedTuple):
    """Some records, each with its line or its number."""

    lines: Sequence[int]
    objects: list[dict[Any, Any]]
    stored: list[bytes] | None = None
    unreadable: Sequence[int] = ()

    @classmethod
    def joined(cls, parts: Iterable["Parsed"]) -> "Parsed":
        lines: list[int] = []
        objects, stored, unreadable = [], [], []
        for part in parts:
            unreadable += [len(lines) + row for row in part.unreadable]
            lines += part.lines
            objects += part.objects
            stored += part.stored or []
        return cls(lines, objects, stored or None, unreadable)

    def take(self, rows: Sequence[int]) -> "Parsed":
        stored = None if self.stored is None else [self.stored[i] for i in rows]
        lost = set(self.unreadable)
        unreadable = [new for new, old in enumerate(rows) if old in lost]
        return Parsed([self.lines[i] for i in rows], [self.objects[i] for i in rows], stored, unreadable)


class ObjectBatch(TableBatch):
    """Records as dictionaries. One that lacks a field has None there."""

    def __init__(self, names: Sequence[str], paths: Sequence[FieldPath], parsed: Parsed) -> None:
        super().__init__(names, parsed.lines)
        self._paths, self._parsed = paths, parsed
        self.stored, self.unreadable = parsed.stored, parsed.unreadable

    def values(self, column: int) -> list[Any]:
        name, *inner = self._paths[column]
        values = [record.get(name) for record in self._parsed.objects]
        for field in inner:
            values = [value.get(field) if isinstance(value, dict) else None for value in values]
        return values

    def take(self, rows: Sequence[int]) -> "ObjectBatch":
        return ObjectBatch(self.names, self._paths, self._parsed.take(rows))

    def records(self) -> list[dict[str, Any]]:
        return self._parsed.objects


class ObjectReader(TableReader):
    """A table of records.

    `look_ahead` yields the records still to come, and leaves them to be read again. `expected` names fields that
    are columns even if no record has them. A pipe's writer may be waiting for an answer, so there the sample is only
    the first part.
    """

    def __init__(
        self,
        parts: Iterator[Parsed],
        look_ahead: Callable[[], Iterator[Parsed]] | None = None,
        expected: Sequence[str] = (),
        is_pipe: bool = False,
    ) -> None:
        self.names = list(expected)
        self._paths: list[FieldPath] = [(name,) for name in expected]
        self._unseen = set(expected)
        #: For each field so far, whether it holds objects, whose own fields are the columns.
        self._is_object: dict[FieldPath, bool] = {}
        self._parts, self._look_ahead = parts, look_ahead
        self._start: deque[Parsed] = deque()
        for parsed in islice(parts, 1 if is_pipe else SAMPLE_BATCHES):
            self._start.append(parsed)
            if sum(len(part.lines) for part in self._start) >= SAMPLE_ROWS:
                break
        start = Parsed.joined(self._start)
        self._add_fields(start.objects)
        self.sample = self._batch(start.take(range(min(len(start.lines), SAMPLE_ROWS))))

    def batches(self, only: Sequence[int] | None) -> Iterator[TableBatch]:
        while self._start:
            yield self._batch(self._start.popleft())
        while parsed := next(self._parts, None):
            if only is None or self._unseen:
                self._add_fields(parsed.objects)
            yield self._batch(parsed)

    def complete_names(self) -> None:
        if self._look_ahead is None:  # The records are in memory already.
            rest = list(self._parts)
            self._parts, coming = iter(rest), iter(rest)
        else:
            coming, self._look_ahead = self._look_ahead(), lambda: iter(())
        for parsed in coming:
            self._add_fields(parsed.objects)

    def _batch(self, parsed: Parsed) -> ObjectBatch:
        return ObjectBatch(self.names, self._paths, parsed)

    def _add_fields(self, objects: list[dict[Any, Any]], outer: FieldPath = ()) -> None:
        """Make a column of each field that is new."""
        for field in dict.fromkeys(chain.from_iterable(objects)):
            path = (*outer, field)
            if self._is_object.get(path) is False:
                continue
            values = [value for record in objects if (value := record.get(field)) is not None]
            inner = [value for value in values if isinstance(value, dict)]
            is_small = 0 < len(set().union(*inner)) <= _MOST_INNER_FIELDS and len(path) < _DEEPEST
            was_object = path in self._is_object
            self._is_object[path] = len(inner) == len(values) and (was_object or is_small)
            if self._is_object[path]:
                self._add_fields(inner, path)
            else:
                self._add_column(path)

    def _add_column(self, path: FieldPath) -> None:
        """Add a field as a column, or give its path to the `expected` column of that name."""
        name = ".".join(map(str, path))
        if name in self._unseen:
            self._unseen.remove(name)
            self._paths[self.names.index(name)] = path
        else:
            self._paths.append(path)
            self.names.append(name)


def read_objects(objects: Iterable[Any], source: str) -> ObjectReader:
    """Open an iterable of dictionaries. A string among them is a record's `text`."""

    def parts() -> Iterator[Parsed]:
        numbered = enumerate(objects, 1)
        while part := list(islice(numbered, SAMPLE_ROWS)):
            records = [as_record(value, "Record", number, source) for number, value in part]
            yield Parsed(range(part[0][0], part[-1][0] + 1), records)

    return ObjectReader(parts())


def as_record(value: Any, unit: str, number: int, source: str) -> dict[Any, Any]:
    """Return a value as a record. The `unit` is what a message calls it: a line or a record."""
    if isinstance(value, dict):
        return value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str) or value is None:
        return {"text": value}
    raise InputError(f'{unit} {number:,} of {source} is no object with fields. Write it as {{"text": "..."}}.')
