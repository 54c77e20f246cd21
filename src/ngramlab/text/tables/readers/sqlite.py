"""One table or view of a SQLite database, through sqlite-utils. The database is never changed."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ngramlab.errors import InputError
from ngramlab.runtime.progress import log
from ngramlab.text.decoding import NotTextError
from ngramlab.text.formats.sniffing import signature_of
from ngramlab.text.streams import display_name, is_stored_plainly, read_blocks, read_bytes
from ngramlab.text.tables.batch import SAMPLE_ROWS, RowBatch, TableBatch, TableReader, no_rows
from ngramlab.text.tables.cells import key

if TYPE_CHECKING:
    from sqlite_utils import Database

#: The application id, in a file's header, that marks our own models.
_MODEL_ID, _MODEL_ID_AT = b"NGRM", slice(68, 72)
#: The tables in which SQLite keeps a full-text index are named after it, with these endings.
_INDEX_PARTS = ("config", "content", "data", "docsize", "idx", "segdir", "segments", "stat")


class SqliteReader(TableReader):
    """The table named `wanted`, or else the one with most rows."""

    def __init__(self, path: Path, content: bytes | None, wanted: str | None) -> None:
        self._path, self._source = path, display_name(path)
        if content is None and not is_stored_plainly(path):
            content = read_bytes(path)
        header = next(read_blocks(path), b"") if content is None else content
        self._content = content
        _check_header(header, self._source, any_database=wanted is not None)
        with self._opened() as database:
            self._table = _choose_table(database, wanted, self._source)
            self.names = [column[0] for column in self._select(database).description]
        self.sample = next(self.batches(None), RowBatch(self.names, [], []))

    def batches(self, only: Sequence[int] | None) -> Iterator[TableBatch]:
        with self._opened() as database:
            cursor, first = self._select(database), 1
            while rows := cursor.fetchmany(SAMPLE_ROWS):
                yield RowBatch(self.names, range(first, first + len(rows)), rows)
                first += len(rows)

    def _select(self, database: "Database") -> sqlite3.Cursor:
        quoted = self._table.replace('"', '""')
        return database.execute(f'select * from "{quoted}"')

    @contextmanager
    def _opened(self) -> Iterator["Database"]:
        from sqlite_utils import Database

        try:
            target = self._path if self._content is None else ":memory:"
            with closing(sqlite3.connect(target, check_same_thread=False)) as connection:
                if self._content is not None:
                    connection.deserialize(self._content)
                connection.execute("pragma query_only = on")
                yield Database(connection, execute_plugins=False)
        except sqlite3.Error as error:
            raise InputError(f"{self._source} cannot be read as a database ({error}). Export it again.") from None


def _check_header(header: bytes, source: str, any_database: bool) -> None:
    """Refuse what is no database. A model of ours is no corpus either, unless one of its tables is asked for."""
    if signature_of(header) != "sqlite":
        raise NotTextError(f"{source} is no SQLite database. If it is text, give --format text.")
    if header[_MODEL_ID_AT] == _MODEL_ID and not any_database:
        raise NotTextError(f"{source} is a model, not text. Give a model with -m.")


def _choose_table(database: "Database", wanted: str | None, source: str) -> str:
    indexes = {*database.table_names(fts4=True), *database.table_names(fts5=True)}
    parts = {f"{index}_{part}" for index in indexes for part in _INDEX_PARTS}
    tables = [name for name in database.table_names() if name not in parts and not name.startswith("sqlite_")]
    if wanted is not None:
        choices = tables + database.view_names()
        for name in choices:
            if key(name) == key(wanted):
                return name
        raise InputError(f"{source} has no table {wanted!r}. Give --sheet one of: {', '.join(choices)}.")
    tables = [name for name in tables if name not in indexes] or tables
    if not tables:
        raise no_rows(source)
    if len(tables) == 1:
        return tables[0]
    largest = max(tables, key=lambda name: database[name].count)
    log.warning("Read the largest table of %s, %r. Choose another with --sheet.", source, largest)
    return largest
