"""One block of features: which n-grams it has, learnt from training documents, and how to count them in others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ngramlab.documents.choices import WEIGHTINGS
from ngramlab.documents.features.counts import count_grams, with_gaps
from ngramlab.documents.features.encoded import Encoded, are_words, spellings, translation
from ngramlab.documents.features.index import NONE, GramIndex
from ngramlab.documents.features.tallies import (
    BINARY,
    COUNT,
    SUBLINEAR,
    Tally,
    Weighting,
    add_rows,
    blank_counts,
    multiply,
    tally,
)
from ngramlab.estimators.checks import Array, check_choice, check_count, check_number
from ngramlab.lm.trie.branches import MAX_ORDER, Counts
from ngramlab.runtime.threads import thread_map
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.rules import LATEST_RULES
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, GAP, START

UNITS = ("word", "subword", "char")
_MODES = {"binary": BINARY, "count": COUNT, "tfidf": SUBLINEAR}


@dataclass(frozen=True)
class Grams:
    """The settings of a block: the n-grams of orders `low` to `high`.

    - `unit`: "word"; "subword" for characters within words, whose edges count as one each; "char" for characters
      across words.
    - `weighting`: "binary", "count", or "tfidf", which is (1 + ln count) (`idf_floor` + idf), where
      idf = ln((1 + documents) / (1 + documents with the n-gram)).
    - `length`: the Euclidean length of the block in each row. By default 1 for "tfidf"; 0 leaves values as they are.
    - `limit`: keep only this many of the commonest n-grams. Those in fewer than `min_documents` are then dropped.
    - `first`: look only at this many tokens from each document's start.
    - `punctuation`: whether tokens that are no word or number are kept, among words.
    - `token_rules`: the version of the rules that cut text into words.
    """

    unit: str = "word"
    low: int = 1
    high: int = 1
    weighting: str = "tfidf"
    length: float | None = None
    min_documents: int = 1
    limit: int | None = None
    first: int | None = None
    lowercase: bool = True
    punctuation: bool = True
    idf_floor: float = 1.0
    token_rules: int = LATEST_RULES

    def __post_init__(self) -> None:
        check_choice("unit", self.unit, UNITS)
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_count("The highest order", self.high, check_count("The lowest order", self.low), MAX_ORDER)
        check_number("length", self.length or 0)
        check_number("idf_floor", self.idf_floor)
        for name in ("min_documents", "limit", "first"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))

    @property
    def row_length(self) -> float:
        """`length`, with its default filled in."""
        if self.length is None:
            return 1.0 if self.weighting == "tfidf" else 0.0
        return float(self.length)

    @property
    def tokenizer(self) -> Tokenizer:
        unit = "char" if self.unit == "char" else "word"
        return Tokenizer(unit, split="none", lowercase=self.lowercase, rules=self.token_rules)


class Bag:
    """A fitted block. Column j is the n-gram `grams[j]` of `index`, found in `documents[j]` of `total` documents."""

    def __init__(self, settings: Grams, index: GramIndex, is_column: NDArray[np.bool_], documents: Array, total: int):
        self.settings, self.index, self.is_column = settings, index, is_column
        self.grams, self.documents, self.total = np.flatnonzero(is_column), documents, total
        #: Each node's column. Nodes that have none get the one past the last.
        self.column_of = np.full(len(index) + 1, len(self.grams), np.int32)
        self.column_of[self.grams + 1] = np.arange(len(self.grams))

    @classmethod
    def fit(cls, settings: Grams, encoded: Encoded) -> "Bag":
        """Choose the columns from these documents."""
        index, counts = _count(settings, _opening(encoded, settings.first))
        wanted = _frequent_enough(settings, index, counts)
        index, kept = index.pruned(wanted)
        # An n-gram may owe its count to too few documents, which only a pass over them shows.
        documents = np.zeros(np.count_nonzero(wanted), np.int32)
        candidates = cls(settings, index, wanted[kept], documents, len(encoded))
        for found in thread_map(candidates.counter(encoded), encoded.parts()):
            add_rows(found.columns, documents)
        is_common = documents >= settings.min_documents
        is_column = np.zeros(len(index), bool)
        is_column[candidates.grams[is_common]] = True
        return cls(settings, index, is_column, documents[is_common], len(encoded))

    @classmethod
    def load(cls, store: Store, prefix: str, settings: Grams, total: int) -> "Bag":
        """Read what `save` wrote."""
        index = GramIndex.load(store, prefix, settings.high)
        documents = store.read(f"{prefix}documents", dtype=np.int32)
        with store.verifying():
            if len(documents) != len(index) or not 0 <= documents.min() <= documents.max() <= total:
                raise ValueError("its features do not match their n-grams")
        return cls(settings, index, documents > 0, documents[documents > 0], total)

    def save(self, writer: Writer, prefix: str) -> None:
        self.index.save(writer, prefix)
        documents = np.zeros(len(self.index), np.int32)
        documents[self.grams] = self.documents
        writer.append(f"{prefix}documents", documents)

    def __len__(self) -> int:
        return len(self.grams)

    def counter(self, encoded: Encoded) -> Callable[[slice], Tally]:
        """Return a function, for any thread, that counts the columns in a run of these documents."""
        encoded = _opening(encoded, self.settings.first)
        if self.settings.unit != "subword":
            return self._direct_counter(encoded)
        # Count the n-grams in each distinct word once. A document's counts are then the sum over its words.
        words, size = spellings(encoded.vocabulary), len(encoded.vocabulary)
        grams_of_words = _stacked(list(thread_map(self._direct_counter(words), words.parts())))
        word_of_node = np.arange(-1, size, dtype=np.int32)

        def count(rows: slice) -> Tally:
            part = encoded.part(rows)
            word_nodes = np.concatenate(([NONE], part.ids + 1), dtype=np.int32)
            words_of_documents = tally(word_nodes[None], part.offsets, word_of_node, blank_counts(size))
            return multiply(words_of_documents, grams_of_words, blank_counts(len(self)))

        return count

    def weighting(self, first_column: int) -> Weighting:
        """Return how counts become values, in a matrix where this block starts at that column."""
        scales = np.ones(len(self))
        if self.settings.weighting == "tfidf":
            scales = self.settings.idf_floor + np.log((1 + self.total) / (1 + self.documents))
        mode = _MODES[self.settings.weighting]
        return Weighting(mode, scales.astype(np.float32), self.settings.row_length, first_column)

    def names(self, columns: Array) -> list[str]:
        """Return the n-grams of these columns. Within words, an underscore marks a word's edge."""
        spelt = self.index.spell(self.grams[columns])
        if self.settings.unit == "subword":
            return ["".join("_" if token in ("<s>", "</s>") else token for token in gram) for gram in spelt]
        return [self.settings.tokenizer.separator.join(gram) for gram in spelt]

    def _direct_counter(self, encoded: Encoded) -> Callable[[slice], Tally]:
        """Like `counter`, for n-grams of the stream's own tokens and not of the characters within them."""
        own = translation(encoded.vocabulary, self.index.vocabulary, GAP)

        def count(rows: slice) -> Tally:
            part = encoded.part(rows)
            nodes = self.index.nodes(own.take(part.ids))
            return tally(nodes, part.offsets, self.column_of, blank_counts(len(self)))

        return count


def _count(settings: Grams, encoded: Encoded) -> tuple[GramIndex, Counts]:
    """Return an index of the n-grams, and how often each occurs.

    N-grams within words are found once in each distinct word, and weighted by that word's frequency.
    """
    if settings.unit != "subword":
        return _indexed(encoded, settings.high, settings.min_documents)
    words = spellings(encoded.vocabulary)
    index, _ = _indexed(words, settings.high, 1)
    frequency = np.bincount(encoded.ids, minlength=len(encoded.vocabulary))
    weights = np.repeat(frequency.astype(float), np.diff(words.offsets))
    counts = sum(np.bincount(nodes[1:], weights, len(index) + 1) for nodes in index.nodes(words.ids))
    return index, np.asarray(counts, np.int64)[1:]


def _indexed(encoded: Encoded, order: int, min_count: int) -> tuple[GramIndex, Counts]:
    """Return an index of the unigrams and of the longer n-grams seen `min_count` times or more, and their counts."""
    size = len(encoded.vocabulary)
    if order == 1:  # The unigrams are the vocabulary.
        index = GramIndex(encoded.vocabulary, np.arange(size, dtype=np.int32), np.zeros(size, np.int32), order)
        return index, np.bincount(encoded.ids, minlength=size)
    ids, _ = with_gaps(encoded.ids, encoded.offsets[1:])
    counts = count_grams(ids, size, order, min_count)
    return GramIndex(encoded.vocabulary, counts.token, counts.fanout, order), counts.frequency


def _frequent_enough(settings: Grams, index: GramIndex, counts: Counts) -> NDArray[np.bool_]:
    """Mark the n-grams of the block's orders and tokens that occur often enough to be columns."""
    wanted = counts >= settings.min_documents
    if settings.unit != "subword":
        keeps_all_tokens = settings.punctuation or settings.unit == "char"
        wanted &= _made_of(index, True if keeps_all_tokens else are_words(index.vocabulary))
    wanted[: index.starts[settings.low - 1]] = False
    wanted[[START, END]] = False
    if settings.limit is not None and np.count_nonzero(wanted) > settings.limit:
        commonest_first = np.argsort(-counts * wanted, kind="stable")
        wanted[commonest_first[settings.limit :]] = False
    return wanted


def _opening(encoded: Encoded, first: int | None) -> Encoded:
    """Return only the `first` tokens of each document, or the whole documents for None."""
    return encoded if first is None else encoded.take(slice(None), first + 1)  # One more for `START`.


def _made_of(index: GramIndex, allowed: NDArray[np.bool_] | bool) -> NDArray[np.bool_]:
    """Mark the n-grams whose tokens are all allowed, and none the start or end of a text."""
    made = np.empty(len(index), bool)
    made[index.levels[0]] = allowed
    made[START] = made[END] = False
    for level in index.levels[1:]:
        made[level] = made[index.parent[level]] & made[index.token[level]]
    return made


def _stacked(parts: list[Tally]) -> Tally:
    """Return one tally with the rows of all the parts, in order."""
    starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]))
    return Tally(starts, np.concatenate([part.columns for part in parts]), np.concatenate([p.counts for p in parts]))
