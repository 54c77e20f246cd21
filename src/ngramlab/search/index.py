"""`CorpusIndex`: the public interface of a suffix index. It checks arguments, and other modules do the work."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from ngramlab.display import Displayed
from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.runtime.threads import thread_map
from ngramlab.search import (
    DEFAULT_PATH,
    MEASURES,
    MIN_TOKENS,
    SIDES,
    SORTS,
    WIDTH,
    WINDOW,
    Measure,
    Side,
    Sort,
    neighbours,
)
from ngramlab.search.concordance import Concordance, concordance
from ngramlab.search.folding import Folding
from ngramlab.search.matching import ranks_of
from ngramlab.search.neighbours import Collocates, NextTokens
from ngramlab.search.overlap import Overlap, Overlaps, OverlapSummary, find_overlaps
from ngramlab.search.phrases import Phrases, SingleCounter, positions_of
from ngramlab.search.rows import require_positive
from ngramlab.search.stored import KIND, Numbers, Ranks, StoredIndex
from ngramlab.store.reader import Store
from ngramlab.text.reading import Reading
from ngramlab.text.tokens.encoder import batched
from ngramlab.text.tokens.tokenizer import Tokenizer

if TYPE_CHECKING:
    from ngramlab.text.records import Batch, Inputs

PathLike = str | os.PathLike[str]

#: Mutual information is highest for a word that occurs once, so with that measure `min_count` defaults to this.
_MUTUAL_INFORMATION_MIN_COUNT = 3
_PHRASE_CHARS_A_TASK = 1 << 18


@dataclass(frozen=True)
class IndexInfo(Displayed):
    """What an index holds."""

    kind: str
    path: str | None
    bytes: int
    sources: list[str]
    #: What a token is, and whether its case matters.
    reads: str
    documents: int
    tokens: int
    distinct_tokens: int
    shards: int


class CorpusIndex:
    """A corpus with its text, indexed so that a phrase of any length is found at once. Threads may share one.

    Matching ignores spacing, the kind of quotation mark and, unless the index keeps it, case. A match may cross the end
    of a sentence, but never that of a document.
    """

    def __init__(self, store: Store) -> None:
        self._stored = StoredIndex(store)
        self._phrases = Phrases(self._stored)
        self._count_one = SingleCounter(self._stored, self._phrases)

    @classmethod
    def build(
        cls,
        inputs: "Inputs",
        path: PathLike | None = None,
        *,
        keep_case: bool = False,
        pretokenized: bool = False,
        tokenizer: PathLike | None = None,
        replace: bool = False,
        memory: int | str | None = None,
        temp_dir: PathLike | None = None,
        scheduler: str | None = None,
        **reading: Unpack[Reading],
    ) -> Self:
        """Index files, folders, texts or a data frame. Each row of a table is a document, as is each other file.

        The index is stored at `path`, or else kept in memory. Without `replace`, an index that is there already is
        replaced only if all its files are among these. `tokenizer` is a tokenizer.json or a SentencePiece model.
        What does not fit in `memory` is sorted in shards, by the workers of a Dask `scheduler` if there is one.
        """
        from ngramlab.runtime.memory import Budget
        from ngramlab.search.building import build
        from ngramlab.store.writer import destination
        from ngramlab.text.records import RecordStream

        folding = Folding(Tokenizer.of(pretokenized=pretokenized, split="none", tokenizer=tokenizer), keep_case)
        budget = Budget.of(memory, temp_dir)
        stream = RecordStream(inputs, pretokenized=pretokenized, exclude=[Path(path)] if path else [], **reading)
        with destination(path) as target:
            if not replace:
                target.refuse_to_discard(KIND, [file.real_path for file in stream.files])
            return cls(build(target, stream, folding, budget, scheduler))

    @classmethod
    def open(cls, path: PathLike = DEFAULT_PATH) -> Self:
        """Open a stored index. It is queried where it lies, so this takes no time."""
        if not Path(path).exists():
            raise ModelError(
                f"There is no index at {path}. Build one with `ngram corpus index`, or name another with -m."
            )
        return cls(Store.open(Path(path), KIND))

    def save(self, path: PathLike, *, replace: bool = False) -> None:
        """Write a copy of the index."""
        from ngramlab.store.writer import destination

        with destination(path, overwrite=replace) as target:
            target.copy(self._stored.store)

    @property
    def pretokenized(self) -> bool:
        """Whether tokens are just what white space separates."""
        return self._stored.folding.tokenizer.pretokenized

    def info(self) -> IndexInfo:
        """Return what the index holds."""
        stored, store = self._stored, self._stored.store
        with store.verifying():
            sources = [str(source["name"]) for source in store.meta("sources")]
        return IndexInfo(
            kind=KIND,
            path=store.name if store.path else None,
            bytes=store.size,
            sources=sources,
            reads=str(stored.folding),
            documents=stored.documents,
            tokens=len(stored.tokens) - stored.documents,
            distinct_tokens=int(np.count_nonzero(stored.frequency)),
            shards=stored.shard_count,
        )

    def check(self) -> None:
        """Verify the whole file. A query verifies only what it reads."""
        self._stored.check()

    def count(self, phrase: str) -> int:
        """Return how often a phrase occurs. It is taken as it is written, with no wildcards."""
        return self._count_one(phrase)

    def count_many(self, phrases: Iterable[str]) -> Numbers:
        """Return how often each phrase occurs."""
        counts = [np.empty(0, np.int64)]
        counts += [ranks.counts() for ranks in thread_map(self._ranks, _batches_of(phrases))]
        return np.concatenate(counts)

    def count_documents(self, phrases: Iterable[str]) -> Numbers:
        """Return how many documents hold each phrase. Unlike `count`, this takes longer the commoner it is."""
        counts = [np.empty(0, np.int64)]
        for batch in _batches_of(phrases):
            distinct = list(dict.fromkeys(batch))
            with self._stored.store.verifying():
                held, _ = self._stored.holders(self._ranks(distinct))
            found = dict(zip(distinct, np.bincount(held, minlength=len(distinct)).tolist(), strict=True))
            counts.append(np.array([found[phrase] for phrase in batch], np.int64))
        return np.concatenate(counts)

    def find(self, phrase: str, *, width: int = WIDTH, sort: Sort = "text", top: int | None = None) -> Concordance:
        r"""Return the first `top` occurrences of a phrase, or all, each with `width` characters on either side.

        In the phrase, `*` is any one token, `word*` is a token that starts so, and `\*` is an asterisk. The hits are in
        the order of the "text", or sorted by the tokens on their "left" or "right".
        """
        _require_choice("sort", sort, SORTS)
        require_positive(top=top, width=width or None)  # A width may be 0.
        pattern = self._phrases.pattern(phrase)
        with self._stored.store.verifying():
            positions = positions_of(self._stored, pattern)
            return concordance(self._stored, phrase, positions, len(pattern), width=width, sort=sort, top=top)

    def next(self, context: str, *, top: int | None = 10) -> NextTokens:
        """Return the `top` likeliest next tokens, or all, after the longest suffix of the context that occurs."""
        require_positive(top=top)
        ids, _ = self._phrases.encode([context])
        with self._stored.store.verifying():
            return neighbours.next_tokens(self._stored, ids, top)

    def collocates(
        self,
        phrase: str,
        *,
        window: int = WINDOW,
        side: Side = "both",
        measure: Measure = "log-likelihood",
        min_count: int | None = None,
        top: int | None = 20,
    ) -> Collocates:
        """Return the `top` words, or all, that are commoner within `window` tokens of a phrase than elsewhere.

        The phrase may have the wildcards of `find`. A word must occur there `min_count` times: by default once, and
        three times for "mutual-information".
        """
        _require_choice("side", side, SIDES)
        _require_choice("measure", measure, MEASURES)
        require_positive(window=window, min_count=min_count, top=top)
        min_count = min_count or (_MUTUAL_INFORMATION_MIN_COUNT if measure == "mutual-information" else 1)
        pattern = self._phrases.pattern(phrase)
        with self._stored.store.verifying():
            positions = positions_of(self._stored, pattern)
            return neighbours.collocates(
                self._stored,
                positions,
                len(pattern),
                window=window,
                side=side,
                measure=measure,
                min_count=min_count,
                top=top,
            )

    def overlap(self, text: str | Path, *, min_tokens: int = MIN_TOKENS) -> Overlap:
        """Return what one text, or the file at a `Path`, shares with the corpus, and where its `matches` are."""
        from ngramlab.text.inputs import one_text

        found = self.overlap_many([one_text(text)], min_tokens=min_tokens, matches=True)
        if len(found) != 1:
            raise InputError(f"{text} holds {len(found):,} texts. Use overlap_many.")
        return found[0]

    def overlap_many(
        self, inputs: "Inputs", *, min_tokens: int = MIN_TOKENS, matches: bool = False, **reading: Unpack[Reading]
    ) -> Overlaps:
        """Return the overlap of each text, file or row, and their `summary`.

        With `matches`, each result also holds its text and the stretches of it that are covered.
        """
        from ngramlab.text.records import RecordStream

        stream = RecordStream(inputs, passages=True, pretokenized=self.pretokenized, **reading)
        batches = self.overlap_batches(stream.batches(), min_tokens=min_tokens, matches=matches)
        rows = [overlap for _, overlaps in batches for overlap in overlaps]
        summary = OverlapSummary(min_tokens)
        summary.add(rows)
        return Overlaps(rows, summary)

    def overlap_batches(
        self, batches: "Iterable[Batch]", *, min_tokens: int = MIN_TOKENS, matches: bool = False
    ) -> "Iterator[tuple[Batch, list[Overlap]]]":
        """Like `overlap_many`, for more than memory holds: yield each batch of a `RecordStream` with its overlaps."""
        require_positive(min_tokens=min_tokens)

        def measured(batch: "Batch") -> "tuple[Batch, list[Overlap]]":
            with self._stored.store.verifying():
                found = find_overlaps(self._stored, self._phrases, batch.names(), batch.texts, min_tokens, matches)
            return batch, found

        return thread_map(measured, batches)

    def __repr__(self) -> str:
        stored = self._stored
        return f"<CorpusIndex {stored.store.path or 'in memory'}: {stored.documents:,} documents, {stored.folding}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the file itself, and makes sure that it still holds this index."""
        store = self._stored.store
        if store.path is None:
            raise ModelError("An index in memory cannot go to another process. Save it, and open the file.")
        return _Unpickled, (store.path, store.digest)

    def _ranks(self, phrases: list[str]) -> Ranks:
        ids, offsets = self._phrases.encode(phrases)
        return ranks_of(self._stored, ids, offsets[:-1], offsets[1:])


class _Unpickled(CorpusIndex):
    """Opens its file when it is first used. An error while it is being unpickled would hang a pool of processes."""

    def __init__(self, path: Path, digest: str) -> None:
        self._path, self._digest = path, digest

    def __getattr__(self, name: str) -> Any:
        if "_stored" not in vars(self):
            index = CorpusIndex.open(self._path)
            if index._stored.store.digest != self._digest:
                raise ModelError(f"{self._path} no longer holds the index that was pickled. Open it again.")
            vars(self).update(vars(index))
        return object.__getattribute__(self, name)


def _batches_of(phrases: Iterable[str]) -> Iterator[list[str]]:
    """Yield the phrases in batches, one for each thread's task. Refuse a lone string, which is no list of phrases."""
    if isinstance(phrases, str):
        raise InputError(f"Give a list of phrases, such as [{phrases!r:.40}].")
    return batched(phrases, _PHRASE_CHARS_A_TASK)


def _require_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"The {name} cannot be {value!r}. Choose from {', '.join(choices)}.")
