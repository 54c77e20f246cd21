"""An index as it lies in its file.

`tokens` holds the id of every token of the corpus, with one more id, `document_end`, after each document. A position
is an index into it. A shard is a range of positions, and the same range of `suffixes` holds those positions, sorted by
the tokens that start there. An index into `suffixes` is a rank, so a phrase's occurrences have neighbouring ranks.

`signposts` holds the first few tokens of the suffix at every 32nd rank, packed into one number that sorts as they do.
It is small enough to stay in the processor's cache, and narrows a search to a few ranks.

`text` holds the documents as they are written, and `names` their names, end to end in UTF-8. The arrays `section.*` and
`document.*` say where each section and document starts in those and among the tokens, and end with the totals.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ngramlab.runtime.threads import thread_map
from ngramlab.search.folding import Folding
from ngramlab.store.mapped import MappedArray
from ngramlab.store.packed import MAX_WIDTH, PackedArray
from ngramlab.store.reader import Store
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import Vocabulary

KIND = "corpus index"
Numbers = NDArray[np.int64]

SIGNPOST_STEP = 32
#: How many occurrences are in memory at once.
_PORTION = 1 << 17


class Ranks(NamedTuple):
    """Where some phrases occur: in shard s, phrase i has the ranks from `lows[i, s]` up to `highs[i, s]`."""

    lows: Numbers
    highs: Numbers

    def counts(self) -> Numbers:
        """Return how often each phrase occurs."""
        return (self.highs - self.lows).sum(axis=1)


class StoredIndex:
    """The arrays of an index, each read when it is first needed and checked so that any use of it is safe."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.tokens, self.suffixes = PackedArray(store, "tokens"), PackedArray(store, "suffixes")
        self.signposts = PackedArray(store, "signposts")
        self._text, self._names = _remembering(store.mapped("text")), _remembering(store.mapped("names"))
        with store.verifying():
            settings = store.meta("index")
            self.folding = Folding(Tokenizer.restored(settings["tokenizer"]), bool(settings["keep_case"]))
            #: Where each shard starts, and then the length of `tokens`.
            self.shards = _checked_starts(np.array(settings["shards"], np.int64), len(self.tokens))
            self.shard_count = len(self.shards) - 1
            #: The id that follows each document. It is also the size of the vocabulary.
            self.document_end = store.length("frequency")
            self.documents = store.length("document.token") - 1
            if self.folding.tokenizer.unit != "word" or self.folding.tokenizer.alphabet:
                raise ValueError("its tokens are no words")
            widths = (self.tokens.width, self.suffixes.width, self.signposts.width)
            if widths != widths_for(self.document_end, len(self.tokens)):
                raise ValueError("an array has the wrong width")
            lengths = (len(self.suffixes), len(self.signposts))
            if lengths != (len(self.tokens), -(-len(self.tokens) // SIGNPOST_STEP)) or self.documents < 1:
                raise ValueError("an array has the wrong length")

    @cached_property
    def vocabulary(self) -> Vocabulary:
        with self.store.verifying():
            text = self.store.read("vocabulary.text", dtype=np.uint8)
            offsets = self.store.read("vocabulary.offsets", dtype=np.int64)
            if len(offsets) != self.document_end + 1:
                raise ValueError("the vocabulary has the wrong length")
            return Vocabulary.from_arrays(text, offsets, in_byte_order=True)

    @cached_property
    def frequency(self) -> Numbers:
        """How often each token occurs."""
        with self.store.verifying():
            counts = self.store.read("frequency", dtype=np.int64)
            if counts.min() < 0 or counts.sum(dtype=float) != len(self.tokens) - self.documents:
                raise ValueError("the tokens' counts do not add up")
        return counts

    @cached_property
    def document_starts(self) -> Numbers:
        """The position at which each document starts, and then the length of `tokens`."""
        return self._starts("document.token", len(self.tokens))

    @cached_property
    def document_sections(self) -> Numbers:
        """The first section of each document, and then the number of sections."""
        return self._starts("document.section", len(self.section_starts) - 1)

    @cached_property
    def section_starts(self) -> Numbers:
        """The position at which each section starts, and then the length of `tokens`."""
        return self._starts("section.token", len(self.tokens))

    @cached_property
    def section_lines(self) -> Numbers:
        """How many line ends of the whole text come before each section."""
        return self.store.read("section.line", dtype=np.int64)

    @cached_property
    def _section_bytes(self) -> Numbers:
        return self._starts("section.byte", self._text.size)

    @cached_property
    def _name_bytes(self) -> Numbers:
        return self._starts("document.name", self._names.size)

    def document_at(self, positions: Numbers) -> Numbers:
        """Return the number of the document that holds each position."""
        return np.searchsorted(self.document_starts, positions, side="right") - 1

    def document_bounds(self, positions: Numbers) -> tuple[Numbers, Numbers]:
        """Return where the tokens of each position's document start, and where they stop."""
        documents = self.document_at(positions)
        return self.document_starts[documents], self.document_starts[documents + 1] - 1

    def document_name(self, document: int) -> str:
        start, stop = self._name_bytes[document : document + 2].tolist()
        return self._names.read(start, stop).tobytes().decode()

    def section_text(self, section: int) -> str:
        start, stop = self._section_bytes[section : section + 2].tolist()
        return self._text.read(start, stop).tobytes().decode()

    def occurrences(self, ranks: Ranks) -> Iterator[tuple[Numbers, Numbers]]:
        """Yield, in portions, two arrays: the number of each occurrence's phrase, and its position."""
        for ranges, each_rank in expand_ranges(ranks.lows.ravel(), ranks.highs.ravel()):
            positions = self.suffixes.take(each_rank)
            if positions.max() >= len(self.tokens):
                raise ValueError("a suffix starts beyond the corpus's end")
            yield ranges // self.shard_count, positions

    def holders(self, ranks: Ranks) -> tuple[Numbers, Numbers]:
        """Return each pair of a phrase and a document that holds it, once, sorted by phrase and then by document."""

        def pairs_in(portion: tuple[Numbers, Numbers]) -> Numbers:
            phrases, positions = portion
            return _distinct(phrases * self.documents + self.document_at(positions))

        found = [np.empty(0, np.int64), *thread_map(pairs_in, self.occurrences(ranks))]
        return np.divmod(_distinct(np.concatenate(found)), self.documents)

    def check(self) -> None:
        """Verify every checksum, and that the arrays agree with each other."""
        self.store.check()
        with self.store.verifying():
            sizes = (
                {len(self.vocabulary), len(self.frequency)},
                {len(self.document_starts), len(self.document_sections), len(self._name_bytes)},
                {len(self.section_starts), len(self.section_lines), len(self._section_bytes)},
            )
            if any(len(same) > 1 for same in sizes):
                raise ValueError("an array has the wrong length")

    def _starts(self, name: str, total: int) -> Numbers:
        with self.store.verifying():
            return _checked_starts(self.store.read(name, dtype=np.int64), total)


def widths_for(document_end: int, positions: int) -> tuple[int, int, int]:
    """Return the bits of a token, of a position and of a signpost, which holds as many tokens as fit, up to four."""
    token_width = document_end.bit_length()
    return token_width, positions.bit_length(), min(MAX_WIDTH // token_width, 4) * token_width


def expand_ranges(starts: Numbers, stops: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
    """List every number in the ranges `starts[i]` up to `stops[i]`, at most `_PORTION` of them at a time.

    Yield pairs of arrays: the index i of each number's range, and the number itself.
    """
    ends = np.cumsum(stops - starts)
    total = int(ends[-1]) if len(ends) else 0
    for first in range(0, total, _PORTION):
        last = min(first + _PORTION, total)
        low, high = np.searchsorted(ends, [first, last - 1], side="right")
        sizes = np.diff(np.minimum(ends[low : high + 1], last), prepend=first)
        ranges = np.repeat(np.arange(low, high + 1), sizes)
        yield ranges, np.arange(first, last) - ends[ranges] + stops[ranges]


def _distinct(numbers: Numbers) -> Numbers:
    """Return the distinct numbers in order. Asked for counts, numpy sorts, which is far quicker than its hash table."""
    return np.unique(numbers, return_counts=True)[0]


def _remembering(array: MappedArray) -> MappedArray:
    """Return the array with a cache of 256 pages, since verifying a page takes far longer than reading a name."""
    return MappedArray(array.size, lru_cache(256)(array.fetch))


def _checked_starts(starts: Numbers, total: int) -> Numbers:
    """Return offsets, after checking that they run from 0 to `total` and never fall."""
    if starts.ndim != 1 or len(starts) < 2 or starts[0] != 0 or starts[-1] != total or (starts[1:] < starts[:-1]).any():
        raise ValueError("offsets are out of order")
    return starts
