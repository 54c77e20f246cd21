"""Reading texts for authorship: collections of known works, and questioned texts.

Project Gutenberg's header and licence are nobody's style, so here they are left out unless `strip_gutenberg=False`.
"""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from ngramlab.errors import InputError
from ngramlab.runtime.progress import some_of
from ngramlab.text.documents import Collection, Documents, read_documents
from ngramlab.text.inputs import one_text
from ngramlab.text.reading import ColumnName, Reading, refuse_unused, settings_used_by
from ngramlab.text.records import Inputs, Record, RecordStream

#: A table's column of authors is looked for under these names first.
AUTHOR_COLUMNS = ("author", "writer", "speaker", "sender")


def read_collection(
    inputs: Collection,
    labels: Iterable[object] | None,
    reading: Reading,
    *,
    labelled: bool = True,
    work_column: ColumnName | None = None,
    shared: bool = False,
) -> Documents:
    """Read as `read_documents` does, but prefer a table's column of authors to its other labels."""
    return read_documents(
        inputs,
        labels,
        labelled=labelled,
        label_names=AUTHOR_COLUMNS,
        extra_column=work_column,
        shared=shared,
        **(reading if isinstance(inputs, Documents) else _with_defaults(reading)),
    )


def questioned_records(
    inputs: Inputs, reading: Reading, *, fields: bool = False, shared: bool = False
) -> Iterator[Record]:
    """Yield each text to answer: a file, a row, or all of standard input. Raise if the named files hold none.

    With `fields`, a row keeps its other cells. With `shared`, `reading` serves other inputs too.
    """
    stream = RecordStream(inputs, passages=True, shared=shared, all_columns=fields, **_with_defaults(reading))
    is_empty = True
    for record in stream.records(fields=fields):
        is_empty = False
        yield record
    if is_empty and stream.names:
        raise InputError(f"There are no texts in {some_of(stream.names)}. Name a folder of text files, or a file.")


def only_record(text: Inputs, reading: Reading) -> Record:
    """Return the one questioned text. A table of several rows is refused."""
    return _only(questioned_records(one_or_many(text), reading))


def whole_work(text: Inputs, reading: Reading) -> Record:
    """Return one questioned text or file. The rows of a file are taken as its paragraphs, in order."""
    stream = RecordStream(one_or_many(text), passages=True, **_with_defaults(reading))
    return _only((opened.record() for opened in stream.inputs()) if stream.files else stream.records())


def refuse_unused_settings(paths: list[Path], reading: Reading) -> None:
    """Refuse a setting that bears on none of these files and folders, which are read in separate groups.

    A pipe cannot be looked at beforehand, so with one among them nothing is refused.
    """
    stream = RecordStream(paths, shared=True, **_with_defaults(reading))
    given = stream.reading.keys() - {"strip_gutenberg"}
    if given and stream.can_reread:
        used = [settings_used_by(opened.format, from_file=True) for opened in stream.open_each()]
        refuse_unused(given.difference(*used), some_of(stream.names))


def one_or_many(inputs: Inputs) -> Inputs:
    """Take a lone string as one text to judge. One that is only a file's name is refused."""
    return one_text(inputs) if isinstance(inputs, str) else inputs


def name_of(path: str | os.PathLike[str]) -> str:
    """Return what to call the author of a file or a folder."""
    return Path(path).resolve().name if Path(path).is_dir() else Path(path).stem


def _only(records: Iterator[Record]) -> Record:
    found = list(islice(records, 2))
    if len(found) != 1:
        raise InputError(f"The input holds {'several texts' if found else 'no text'}. Give one file or one text.")
    return found[0]


def _with_defaults(reading: Reading) -> Reading:
    defaults: Reading = {"strip_gutenberg": True}
    return defaults | reading
