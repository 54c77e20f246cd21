"""A training corpus: files, folders, standard input or Python texts, read into one stream of token ids."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import xxhash

from ngramlab.errors import InputError, UsageError
from ngramlab.runtime import progress
from ngramlab.runtime.threads import thread_map
from ngramlab.text.decoding import (
    STDIN,
    EncodingNotes,
    NotTextError,
    display_name,
    is_compressed,
    read_chunks,
    stored_bytes,
)
from ngramlab.text.folders import list_files, note_skipped
from ngramlab.text.gutenberg import has_boilerplate, strip_boilerplate
from ngramlab.text.inputs import PYTHON_TEXTS, Inputs, paths_or_texts
from ngramlab.text.tables.table import Table, is_table
from ngramlab.text.tokens.encoder import Encoder, batched
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, START

_SMALL_FILE_BYTES = 4 << 20


@dataclass(frozen=True)
class Source:
    """What a model remembers of one input. A file's name is its absolute path."""

    name: str
    digest: str
    split: str
    tokens: int


class Corpus:
    """The inputs of one training run. `sources` describes those that `read` has been through.

    A table or JSON Lines file gives one text a row, from `text_column` or else the column that looks like text.
    """

    def __init__(
        self, inputs: Inputs, encoding: str | None = None, text_column: str | None = None, strip_gutenberg: bool = False
    ) -> None:
        paths, self._texts = paths_or_texts(inputs)
        self._named = set(paths)
        self._encoding, self._text_column, self._strip_gutenberg = encoding, text_column, strip_gutenberg
        #: The files to read, by the name that their `Source` will have. A file named twice counts once.
        self.files = {_source_name(path): path for path in list_files(paths)}
        self.sources: list[Source] = []
        self._encodings = EncodingNotes()
        self._noted: dict[str, list[Path]] = {}
        self._words, self._misplaced_markers = False, 0

    def read(self, encoder: Encoder) -> Iterator[Ids]:
        """Yield the ids of all the text, in chunks, and then `finish`."""
        yield from self.read_part(encoder)
        self.finish()

    def read_part(self, encoder: Encoder) -> Iterator[Ids]:
        """Like `read`, for one of the `parts` of a corpus."""

        def prepare(item: tuple[str, Path]) -> tuple[_Reading, Iterable[Ids]]:
            """Small files are read here, a thread each. Others are streamed, and their chunks shared out."""
            reading = _Reading(*item)
            chunks = reading.counted(self._read_file(encoder, advance, reading))
            return reading, list(chunks) if reading.is_small else chunks

        with progress.task("Reading", stored_bytes(self.files.values())) as advance:
            for reading, chunks in thread_map(prepare, self.files.items()):
                yield from chunks
                self._record(reading)
            if self._texts:
                reading = _Reading(PYTHON_TEXTS, Path(PYTHON_TEXTS))
                yield from reading.counted(reading.texts(self._texts, encoder))
                self._record(reading)
        self._misplaced_markers += encoder.misplaced_markers

    def finish(self) -> None:
        """Raise if nothing was read. Otherwise say what was skipped or read in a special way."""
        if not self._words:
            where = progress.some_of(sorted(map(display_name, self._named))) or "the corpus"
            raise InputError(f"There is no text in {where}. Give at least one sentence.")
        self._encodings.report()
        for note, paths in self._noted.items():
            if note == "gutenberg":
                advice = "Counted Project Gutenberg's header or licence in %s. --strip-gutenberg leaves them out."
                progress.log.warning(advice, progress.some_of(paths))
            elif note in ("not text", "empty"):
                note_skipped(paths, note)
            else:
                progress.log.info("Read %s of %s.", note, progress.some_of(paths))
        if count := self._misplaced_markers:
            progress.log.warning("Counted %s literal <s> or </s> inside sentences as <unk>.", f"{count:,}")

    def parts(self, size: int) -> Iterator["Corpus"]:
        """Yield corpora of whole files, of about `size` bytes each, for other processes to read."""
        if self._texts or STDIN in self._named:
            raise UsageError("Workers can read only files. Save the text where they can see it.")
        names, total = [], 0
        for number, (name, path) in enumerate(self.files.items(), 1):
            names.append(Path(name))
            total += stored_bytes([path]) or 0
            if total >= size or number == len(self.files):
                part = Corpus(names, self._encoding, self._text_column, self._strip_gutenberg)
                part._named = {name for name in names if self.files[str(name)] in self._named}
                yield part
                names, total = [], 0

    def absorb(self, part: "Corpus") -> None:
        """Take over what one of the `parts` found as it was read."""
        self.sources += part.sources
        self._words |= part._words
        self._misplaced_markers += part._misplaced_markers
        for reason, paths in part._noted.items():
            self._noted.setdefault(reason, []).extend(paths)
        for encoding, names in part._encodings.files.items():
            self._encodings.files.setdefault(encoding, []).extend(names)

    def _record(self, reading: "_Reading") -> None:
        if reading.tokens:
            self.sources.append(Source(reading.name, reading.digest.hexdigest(), reading.split, reading.tokens))
        self._words |= reading.has_words
        if note := reading.note or ("" if reading.tokens else "empty"):
            self._noted.setdefault(note, []).append(reading.path)

    def _read_file(self, encoder: Encoder, advance: progress.Advance, reading: "_Reading") -> Iterator[Ids]:
        path = reading.path
        try:
            if is_table(path) or self._text_column:
                table = Table(path, self._encoding, advance=advance)
                column = table.text_column(self._text_column)
                reading.note = f"the column {table.names[column]!r}"
                yield from reading.texts((cells[column] for _, cells in table.rows() if cells[column].strip()), encoder)
                return
            chunks: Iterator[str] = read_chunks(path, self._encoding, advance, self._encodings)
            chunks = map(reading.digested, filter(None, strip_boilerplate(chunks)) if self._strip_gutenberg else chunks)
            first = next(chunks, "")
        except NotTextError:
            if path in self._named:
                raise
            reading.note = "not text"
            return
        reading.note = "gutenberg" if has_boilerplate(first) else ""
        reading.split = encoder.tokenizer.for_text(first).split
        yield from encoder.document(chain([first], chunks), reading.split, map if reading.is_small else thread_map)


class _Reading:
    """What is learnt of one source as it is read."""

    def __init__(self, name: str, path: Path) -> None:
        self.name, self.path = name, path
        self.digest, self.split, self.note = xxhash.xxh3_128(), "", ""
        self.tokens, self.has_words = 0, False
        self.is_small = path.is_file() and path.stat().st_size < _SMALL_FILE_BYTES and not is_compressed(name)

    def counted(self, chunks: Iterable[Ids]) -> Iterator[Ids]:
        for ids in chunks:
            self.tokens += int(np.count_nonzero(ids != START))
            self.has_words = self.has_words or bool(((ids != START) & (ids != END)).any())
            yield ids

    def texts(self, texts: Iterable[str], encoder: Encoder) -> Iterator[Ids]:
        for batch in batched(texts):
            lines = self.digested("".join(text if text.endswith("\n") else text + "\n" for text in batch))
            self.split = self.split or encoder.tokenizer.for_text(lines).split
            yield encoder.documents(batch, self.split)[0]

    def digested(self, text: str) -> str:
        self.digest.update(text.encode(errors="replace"))
        return text


def _source_name(path: Path) -> str:
    return display_name(path) if path == STDIN else str(path.resolve())
