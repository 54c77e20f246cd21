"""A training corpus: the record stream as token ids, with a fingerprint of each source."""

import copy
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ngramlab.errors import InputError
from ngramlab.runtime import progress
from ngramlab.runtime.threads import thread_map
from ngramlab.text import pieces
from ngramlab.text.batches import in_batches
from ngramlab.text.fingerprints import Fingerprint, Source, as_text, origin, possible_starts, without_path
from ngramlab.text.folders import File
from ngramlab.text.opened import PYTHON_TEXTS, DocumentInput, Input, filled
from ngramlab.text.records import Inputs, Reading, RecordStream, stored_size
from ngramlab.text.streams import is_compressed, peek
from ngramlab.text.tables.rows import TableInput
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, START

#: A file below this size is read whole, unless its name says that it is compressed.
_SMALL_BYTES = 1 << 20


class Corpus:
    """The inputs of one training run. `sources` describes those that `read` has been through.

    A file or a pipe that starts with one of the sources already `counted`, as a log that has grown does, gives only
    its new text. `shared` and `reading` are those of `RecordStream`.
    """

    def __init__(
        self, inputs: Inputs, *, counted: Sequence[Source] = (), shared: bool = False, **reading: Unpack[Reading]
    ) -> None:
        self.stream = RecordStream(inputs, shared=shared, **reading)
        #: The files to read, by their absolute paths.
        self.files = {file.real_path: Path(file.path) for file in self.stream.files}
        self._counted = [Source(**without_path(asdict(source))) for source in counted if source.name != PYTHON_TEXTS]
        #: Each source read so far, by its absolute path, or by a serial number if it is no file.
        self._sources: dict[str | int, Source] = {}
        self._has_words, self._misplaced_markers = False, 0
        #: Whether this part only fingerprints a large file. Other parts count that file's pieces.
        self._fingerprint_only = False

    @property
    def sources(self) -> list[Source]:
        return [source for source in self._sources.values() if source.tokens or source.continues]

    def read(self, encoder: Encoder) -> Iterator[Ids]:
        """Yield the ids of all the text, in chunks, and then `finish`."""
        yield from self.read_part(encoder)
        self.finish()

    def read_part(self, encoder: Encoder) -> Iterator[Ids]:
        """Like `read`, but without `finish`. A worker calls this on one of the `parts` of a corpus."""
        self.stream.opener.pretokenized = encoder.tokenizer.pretokenized
        with progress.task("Reading", self.stream.stored_bytes) as advance:
            readers = (
                _SourceReader(opened, encoder.tokenizer, self._counted) for opened in self.stream.open_each(advance)
            )
            if self._fingerprint_only:
                for reader in readers:
                    reader.skip()
                    self._remember(reader)
                return
            for group, ids in thread_map(lambda group: (group, _encoded(group, encoder)), _grouped(readers)):
                yield from ids
                for reader in group:
                    self._remember(reader)
        self._misplaced_markers += encoder.misplaced_markers

    def finish(self) -> None:
        """Say what was skipped or read in a special way, and raise if nothing was read."""
        self.stream.notes.report()
        if not (self._has_words or any(source.continues for source in self.sources)):
            where = progress.some_of(sorted(self.stream.names)) or "the corpus"
            raise InputError(f"There is no text in {where}. Give at least one sentence.")
        if count := self._misplaced_markers:
            progress.log.warning("Counted %s literal <s> or </s> inside sentences as <unk>.", f"{count:,}")

    def parts(self, size: int, tokenizer: Tokenizer) -> Iterator["Corpus"]:
        """Yield corpora of about `size` stored bytes each, for other processes to read.

        A large file is cut into pieces, and gets one extra part that takes the fingerprint of the whole file.
        """

        def split_of(opened: Input) -> str | None:
            """Return where a file's sentences end, or None to keep it whole, as its start may be counted already."""
            reader = _SourceReader(opened, tokenizer, self._counted)
            return None if reader.candidates else reader.split

        self.stream.opener.pretokenized = tokenizer.pretokenized
        for stream in pieces.parts(self.stream, size, split_of):
            yield self._part(stream.files)
            last = stream.files[-1]
            if last.piece and last.piece.start == 0:
                yield self._part([last._replace(piece=None)], fingerprint_only=True)

    def absorb(self, part: "Corpus") -> None:
        """Add the sources, counts and notes of one of the `parts`, once that part has been read."""
        for key, source in part._sources.items():
            if earlier := self._sources.get(key):  # The pieces give the tokens, and one more part the fingerprint.
                source = replace(source if part._fingerprint_only else earlier, tokens=earlier.tokens + source.tokens)
            self._sources[key] = source
        self._has_words |= part._has_words
        self._misplaced_markers += part._misplaced_markers
        self.stream.notes.absorb(part.stream.notes)

    def _part(self, files: list[File], fingerprint_only: bool = False) -> "Corpus":
        part = copy.copy(self)
        part.stream, part.files, part._sources = self.stream.of_files(files), {}, {}
        part._misplaced_markers, part._fingerprint_only = 0, fingerprint_only
        return part

    def _remember(self, reader: "_SourceReader") -> None:
        """Record a source that has been read, and note it if it was empty or partly counted before."""
        file, source = reader.opened.file, reader.source()
        self._sources[file.real_path if file else len(self._sources)] = source
        self._has_words |= reader.has_words
        if reader.fingerprint.divides_a_line:
            self.stream.notes.warn("Counted the rest of a half-written line of {names} apart.", reader.opened.name)
        if source.continues:
            self.stream.notes.warn("Left out the start of {names}, which is counted already.", reader.opened.name)
        elif file and not (source.tokens or file.piece or self._fingerprint_only) and self.stream.names != [file.path]:
            self.stream.notes.skipped(reader.opened.name, "empty")


class _SourceReader:
    """Reads one source, counting its tokens and taking its fingerprint.

    The constructor reads the text's start, to choose the `split` and the `candidates`: the sources already counted that
    this text may begin with.
    """

    def __init__(self, opened: Input, tokenizer: Tokenizer, counted: Sequence[Source]) -> None:
        self.opened, self.fingerprint = opened, Fingerprint()
        self.tokens, self.has_words = 0, False
        file = opened.file
        self._origin = origin(file.real_path) if file else {"name": PYTHON_TEXTS, "place": ""}
        start, portions = self._look_at_start(tokenizer)
        self.split = _split(opened, tokenizer, start)
        self.candidates = possible_starts(counted, self._origin["name"], start) if file and not file.piece else []
        self._new_text = self.fingerprint.new_text(portions, self.candidates)
        #: A small file's new text, as its rows or as one document. It is read at once, so that the file is closed.
        self.whole: list[str] | None = None
        if file and self._origin["place"] and stored_size(file) < _SMALL_BYTES and not is_compressed(file.path):
            new = list(self._new_text)
            self.whole = list(chain.from_iterable(new)) if opened.has_rows else list(filter(None, ["".join(new)]))

    def streamed(self, encoder: Encoder) -> Iterator[Ids]:
        """Yield the ids of the text that is new, with its chunks shared among the threads."""
        if self.opened.has_rows:
            chunks = thread_map(lambda texts: encoder.documents(texts, self.split)[0], self._new_text)
        else:
            chunks = encoder.document(self._new_text, self.split, thread_map)
        for ids in chunks:
            self.tally(ids)
            yield ids

    def skip(self) -> None:
        """Read the text only for its fingerprint."""
        deque(self._new_text, maxlen=0)

    def tally(self, ids: Ids) -> None:
        """Update `tokens` and `has_words` with a chunk of this source's ids. `START` is not counted as a token."""
        self.tokens += int(np.count_nonzero(ids != START))
        self.has_words = self.has_words or bool(((ids != START) & (ids != END)).any())

    def source(self) -> Source:
        """Return what a model remembers of it, once it has been read."""
        taken = self.fingerprint
        return Source(
            digest=taken.digest,
            split=self.split,
            tokens=self.tokens,
            chars=taken.chars,
            head=taken.head,
            continues=taken.continues.digest if taken.continues else "",
            **self._origin,
        )

    def _look_at_start(self, tokenizer: Tokenizer) -> tuple[str, Iterator[Any]]:
        """Return the text's start, with each row or paragraph as a line, and all of it in chunks or lists of rows."""
        opened = self.opened
        if isinstance(opened, DocumentInput):
            start = next(opened.chunks("line"), "")
            return start, opened.chunks(_split(opened, tokenizer, start))
        portions: Iterator[Any]
        if isinstance(opened, TableInput):
            opened.texts_only = True
        if not opened.has_rows:
            portions = opened.chunks()
        elif opened.format == "texts":  # Pretokenized, an empty one is a sentence, as an empty line is.
            portions = (batch.texts for batch in opened.batches())
        else:
            portions = filter(None, (filled(batch.texts) for batch in opened.batches()))
        first, portions = peek(portions, "")
        return as_text(first), portions


def _grouped(readers: Iterable[_SourceReader]) -> Iterator[list[_SourceReader]]:
    """Yield neighbouring small files together, since encoding has a cost for each call. Any other source is alone."""
    for is_small, neighbours in groupby(readers, key=lambda reader: reader.whole is not None):
        if is_small:
            yield from in_batches(neighbours, length=lambda reader: reader.fingerprint.chars)
        else:
            yield from ([reader] for reader in neighbours)


def _encoded(group: list[_SourceReader], encoder: Encoder) -> Iterable[Ids]:
    """Return the ids of one group from `_grouped`. Small files are encoded now; any other source, lazily."""
    if group[0].whole is None:
        return group[0].streamed(encoder)
    chunks = []
    for split, same_split in groupby(group, key=lambda reader: reader.split):
        texts_of = {reader: reader.whole or [] for reader in same_split}
        ids, offsets = encoder.documents(list(chain.from_iterable(texts_of.values())), split)
        first = 0
        for reader, texts in texts_of.items():
            reader.tally(ids[offsets[first] : offsets[first + len(texts)]])
            first += len(texts)
        chunks.append(ids)
    return [ids for ids in chunks if len(ids)]


def _split(opened: Input, tokenizer: Tokenizer, start: str) -> str:
    """Return where a source's sentences end: as the user says, or else its format, or else as `start` suggests."""
    if tokenizer.split == "auto" and opened.split:
        return opened.split
    return tokenizer.for_text(start).split
