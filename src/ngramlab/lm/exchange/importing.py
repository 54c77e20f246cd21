"""Making a model from an ARPA file or a count file."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from ngramlab.errors import InputError
from ngramlab.lm.count.building import write_counts
from ngramlab.lm.count.probabilities import LOG10_MISSING, Entries, RepeatedGramError, write_probabilities
from ngramlab.lm.exchange.arpa import ArpaReader
from ngramlab.lm.exchange.counts import CountReader
from ngramlab.lm.exchange.formats import BLANKS, named_format
from ngramlab.lm.exchange.google_books import as_count_file, is_google_books
from ngramlab.lm.exchange.parsing import renumber
from ngramlab.lm.trie.smoothing import DEFAULT
from ngramlab.lm.trie.stored import KIND, Header
from ngramlab.runtime import progress
from ngramlab.runtime.memory import Budget
from ngramlab.store.reader import Store, format_version
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.decoding import line_blocks
from ngramlab.text.fingerprints import Source, origin
from ngramlab.text.streams import STDIN, display_name, stored_bytes
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, SPECIAL, UNKNOWN, Vocabulary

_KENLM_MAGIC = b"mmap lm http"


class _Spelling(NamedTuple):
    """What the caller says of a file's tokens. None leaves it to the file to suggest."""

    unit: str | None
    pretokenized: bool | None
    lowercase: bool
    subwords: str | None


def import_file(
    source: Path,
    target: Destination,
    budget: Budget,
    *,
    format: str | None = None,
    unit: str | None = None,
    pretokenized: bool | None = None,
    lowercase: bool = False,
    tokenizer: str | os.PathLike[str] | None = None,
    replace: bool = False,
    encoding: str | None = None,
) -> Store:
    """Read a file and write its model. A file whose name shows no format is ARPA if it has a `\\data\\` line."""
    given = Tokenizer.of(unit=unit, pretokenized=bool(pretokenized), tokenizer=tokenizer)  # Refuses bad settings.
    job = _Import(source, budget, _Spelling(unit, pretokenized, lowercase, given.subwords), encoding)
    format = named_format(source, format)
    _refuse_binary(source)
    if not replace:
        target.refuse_to_discard(KIND, [job.real_path])
    with progress.task("Reading", stored_bytes([source])) as advance:
        lines = job.read(advance)
        first = next(lines, b"")
        format = format or ("arpa" if b"\\data\\" in first.lower() else "counts")
        blocks: Iterator[bytes] = chain([first], lines)
        if format == "counts" and is_google_books(first):
            blocks = as_count_file(blocks, display_name(source))
        fill = job.from_arpa if format == "arpa" else job.from_counts
        return target.write(KIND, lambda writer: fill(blocks, writer))


class _Import:
    """The import of one file: how to read it, and the digest of what has been read."""

    def __init__(self, path: Path, budget: Budget, spelling: _Spelling, encoding: str | None) -> None:
        self._path, self._budget, self._spelling, self._encoding = path, budget, spelling, encoding
        self._name = display_name(path)
        self.real_path = str(path) if path == STDIN else os.path.realpath(path)
        self._digest = xxhash.xxh3_128()

    def read(self, advance: progress.Advance | None = None) -> Iterator[bytes]:
        """Yield the file in blocks of whole lines that end in line feeds, and add them to its digest."""
        for block in line_blocks(self._path, self._encoding, advance):
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            self._digest.update(block)
            yield block

    def from_arpa(self, lines: Iterator[bytes], writer: Writer) -> None:
        """Store the probabilities of an ARPA file. To name a repeated n-gram's lines, the file is read again."""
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
        """Store the counts of a count file."""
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
        """Yield the entries with the model's ids, but for those that cross a sentence's edge."""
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
        # Some toolkits write <S> and <UNK>.
        meanings = {token.upper(): token for token in SPECIAL if token not in present}
        tokenizer = self._tokenizer(present - {*SPECIAL, *meanings})
        if tokenizer.unit == "char":
            meanings |= {name: blank for blank, name in BLANKS.items()}
        lowers = tokenizer.lowercase and not tokenizer.subwords  # A piece's capitals may be marks, as in <0x0A>.
        vocabulary = Vocabulary()
        ids = vocabulary.ids([meanings.get(token, token.lower() if lowers else token) for token in tokens], grow=True)
        is_prose = tokenizer.unit == "word" and tokenizer.split == "auto"
        return Header(tokenizer, order, DEFAULT, "sentence" if is_prose else "line"), vocabulary, ids

    def _tokenizer(self, tokens: set[str]) -> Tokenizer:
        """Return how to read text for a model of these tokens, guessing what the caller left open.

        The unit is the character if all tokens are single characters and `<space>` is listed. Words are pretokenized.
        """
        unit, pretokenized, lowercase, subwords = self._spelling
        if subwords:
            return Tokenizer(lowercase=lowercase, subwords=subwords)
        word = min((token for token in tokens - {*BLANKS.values()} if len(token) > 1), default=None)
        if unit is None:
            unit = "char" if word is None and BLANKS[" "] in tokens and not pretokenized else "word"
        if unit == "char" and word is not None:
            raise InputError(f"{self._name} has the token '{word[:40]}', which is no character. Leave out --unit.")
        return Tokenizer(unit, unit == "word" if pretokenized is None else pretokenized, lowercase=lowercase)

    def _write_source(self, writer: Writer, header: Header) -> None:
        kept = origin(self.real_path)
        source = Source(kept["name"], self._digest.hexdigest(), header.usual_split, tokens=0, place=kept["place"])
        writer.meta("sources", [asdict(source)])


def _refuse_binary(source: Path) -> None:
    """Raise if the file is one of our models, or one of KenLM's."""
    if format_version(source) is not None:
        raise InputError(f"{source} is already a model. Name it with -m.")
    if source.is_file() and os.access(source, os.R_OK):
        with source.open("rb") as file:
            if file.read(len(_KENLM_MAGIC)) == _KENLM_MAGIC:
                raise InputError(f"{source} is in KenLM's binary format. Give the ARPA file that it was built from.")


def _note_left_out(count: int) -> None:
    if count:
        progress.log.warning("Left out %s n-grams with <s> or </s> inside, which no sentence can use.", f"{count:,}")
