"""Making a model from an ARPA file or a count file."""

import os
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

import numpy as np
import xxhash

from ngramlab.errors import InputError
from ngramlab.lm.count.building import write_counts
from ngramlab.lm.exchange.arpa import ArpaReader
from ngramlab.lm.exchange.counts import CountReader
from ngramlab.lm.exchange.formats import BLANKS, named_format
from ngramlab.lm.exchange.google_books import as_count_file, is_google_books
from ngramlab.lm.exchange.parsing import renumber
from ngramlab.lm.trie.probabilities import LOG10_MISSING, Entries, RepeatedGramError, write_probabilities
from ngramlab.lm.trie.smoothing import DEFAULT
from ngramlab.lm.trie.stored import KIND, Header
from ngramlab.runtime import progress
from ngramlab.runtime.memory import Budget
from ngramlab.store.reader import Store, format_version
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.corpus import Source
from ngramlab.text.decoding import STDIN, display_name
from ngramlab.text.lines import line_blocks
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, SPECIAL, UNKNOWN, Vocabulary

_KENLM_MAGIC = b"mmap lm http"


def import_file(
    source: Path,
    target: Destination,
    budget: Budget,
    format: str | None,
    unit: str | None,
    pretokenized: bool | None,
    lowercase: bool,
    replace: bool,
    encoding: str | None,
) -> Store:
    """Read a file and write its model. A file whose name shows no format is ARPA if it has a `\\data\\` line."""
    job = _Import(source, budget, unit, pretokenized, lowercase, encoding)
    format = named_format(source, format)
    _refuse_binary(source)
    if not replace:
        target.refuse_to_discard(KIND, [job.source_name])
    with progress.task("Reading", source.stat().st_size if source.is_file() else None) as advance:
        lines = job.read(advance)
        first = next(lines, b"")
        format = format or ("arpa" if b"\\data\\" in first.lower() else "counts")
        blocks: Iterator[bytes] = chain([first], lines)
        if format == "counts" and is_google_books(first):
            blocks = as_count_file(blocks, display_name(source))
        fill = job.from_arpa if format == "arpa" else job.from_counts
        return target.write(KIND, lambda writer: fill(blocks, writer))


class _Import:
    def __init__(
        self,
        path: Path,
        budget: Budget,
        unit: str | None,
        pretokenized: bool | None,
        lowercase: bool,
        encoding: str | None,
    ) -> None:
        Tokenizer(unit or "word", bool(pretokenized))  # Refuses bad settings before anything is read.
        self._path, self._budget, self._encoding = path, budget, encoding
        self._unit, self._pretokenized, self._lowercase = unit, pretokenized, lowercase
        self._name = display_name(path)
        self.source_name = self._name if path == STDIN else str(path.resolve())
        self._digest = xxhash.xxh3_128()

    def read(self, advance: progress.Advance | None = None) -> Iterator[bytes]:
        for block in line_blocks(self._path, self._encoding, advance):
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            self._digest.update(block)
            yield block

    def from_arpa(self, lines: Iterator[bytes], writer: Writer) -> None:
        reader = ArpaReader(lines, self._name)
        listed = reader.unigrams.grams[:, 0]
        header, vocabulary, ids = self._interpret(reader.vocabulary, listed, reader.order)
        if len(clashes := np.flatnonzero(np.bincount(ids[listed]) > 1)):
            token = vocabulary[int(clashes[0])]
            raise InputError(f"{self._name} has '{token}' in several letter cases. Leave out --lowercase.")
        for special in {UNKNOWN, END} - set(ids[listed].tolist()):
            note = "%s has no %s, so that gets the log10 probability %g."
            progress.log.warning(note, self._name, SPECIAL[special], LOG10_MISSING)
        try:
            write_probabilities(writer, header, vocabulary, self._renumbered(reader.entries(), ids), self._budget)
        except RepeatedGramError as error:
            if self._path == STDIN or not self._path.is_file():
                raise InputError(f"{self._name}: {error} Import it from a file to learn which.") from None
            raise ArpaReader(self.read(), self._name).find_repeat() from None
        for _ in lines:  # A compressed file's checksum comes last.
            pass
        self._write_source(writer, header)

    def from_counts(self, lines: Iterator[bytes], writer: Writer) -> None:
        reader = CountReader(lines, self._name, self._budget)
        header, vocabulary, ids = self._interpret(reader.vocabulary, reader.used, reader.order)
        vocabulary, ranks = vocabulary.sorted()
        branches = reader.count(ranks[ids], len(vocabulary))
        _note_left_out(reader.left_out)
        if reader.cut:
            header = header.after_pruning("pruned before it was imported")
        write_counts(writer, header, vocabulary, branches)
        self._write_source(writer, header)

    def _renumbered(self, entries: Iterator[Entries], ids: Ids) -> Iterator[Entries]:
        left_out = 0
        for some in entries:
            if not (within := renumber(some.grams, ids)).all():
                some = Entries._make(np.asarray(column)[within] for column in some)
                left_out += len(within) - len(some.grams)
            yield some
        _note_left_out(left_out)

    def _interpret(self, spelled: Vocabulary, used: np.ndarray, order: int) -> tuple[Header, Vocabulary, Ids]:
        """Return the model's header and vocabulary, and the id there of each token that the file spells."""
        tokens = spelled.names.tolist()
        present = {tokens[i] for i in used.tolist()}
        meanings = {token.upper(): token for token in SPECIAL if token not in present}
        ordinary = present - {*SPECIAL, *meanings, *BLANKS.values()}
        word = min((token for token in ordinary if len(token) > 1), default=None)
        unit = self._unit or ("char" if word is None and BLANKS[" "] in present and not self._pretokenized else "word")
        if unit == "char":
            if word is not None:
                raise InputError(f"{self._name} has the token '{word[:40]}', which is no character. Leave out --unit.")
            meanings |= {name: blank for blank, name in BLANKS.items()}
        tokens = [meanings.get(token, token.lower() if self._lowercase else token) for token in tokens]
        vocabulary = Vocabulary()
        ids = vocabulary.ids(tokens, grow=True)
        pretokenized = unit == "word" if self._pretokenized is None else self._pretokenized
        tokenizer = Tokenizer(unit, pretokenized, lowercase=self._lowercase)
        split = "sentence" if unit == "word" and not pretokenized else "line"
        return Header(tokenizer, order, DEFAULT, split), vocabulary, ids

    def _write_source(self, writer: Writer, header: Header) -> None:
        writer.meta("sources", [asdict(Source(self.source_name, self._digest.hexdigest(), header.usual_split, 0))])


def _refuse_binary(source: Path) -> None:
    if format_version(source) is not None:
        raise InputError(f"{source} is already a model. Name it with -m.")
    if source.is_file() and os.access(source, os.R_OK):
        with source.open("rb") as file:
            if file.read(len(_KENLM_MAGIC)) == _KENLM_MAGIC:
                raise InputError(f"{source} is in KenLM's binary format. Give the ARPA file that it was built from.")


def _note_left_out(count: int) -> None:
    if count:
        progress.log.warning("Left out %s n-grams with <s> or </s> inside, which no sentence can use.", f"{count:,}")
