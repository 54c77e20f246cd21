"""Keywords: the words that set one collection of documents apart from another. This needs no index."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal, Unpack

import numpy as np

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators import craig_zeta, g_squared, log_ratio
from ngramlab.estimators.checks import check_choice
from ngramlab.runtime.progress import log, some_of
from ngramlab.search import METHODS, Method
from ngramlab.search.folding import Folding
from ngramlab.search.neighbours import is_word
from ngramlab.search.rows import Rows, require_positive
from ngramlab.search.sections import read_sections
from ngramlab.search.stored import Numbers
from ngramlab.text.records import Inputs, Reading, RecordStream
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer

#: Zeta's segments have this many tokens, or fewer if a collection would then have under `_FEWEST_SEGMENTS`.
SEGMENT_TOKENS = 2000
_FEWEST_SEGMENTS = 10


@dataclass(frozen=True)
class Keyword:
    token: str
    #: The collection that favours it.
    key_in: Literal["target", "reference"]
    #: G², which is never negative, or Zeta, which is negative for the reference's words.
    score: float
    #: log2 of its rate in the target over its rate in the reference.
    log_ratio: float
    count: int
    reference_count: int


@dataclass(frozen=True)
class Keywords(Rows[Keyword]):
    """A sequence of the target's keywords and then the reference's, each strongest first."""

    ROW = Keyword
    method: Method
    #: What each collection is called, and its size in tokens.
    target: str
    reference: str
    target_tokens: int
    reference_tokens: int
    #: The length of Zeta's segments.
    segment_tokens: int | None


def find_keywords(
    target: Inputs,
    against: Inputs,
    *,
    method: Method = "log-likelihood",
    top: int | None = 20,
    segment_tokens: int | None = None,
    keep_case: bool = False,
    pretokenized: bool = False,
    **reading: Unpack[Reading],
) -> Keywords:
    """Return the `top` words that each of two collections uses more than the other does. None gives them all.

    "log-likelihood" compares how often a word is used. "zeta" compares the shares of segments that use it at all, so
    a word that is frequent in one document alone does not win.
    """
    check_choice("method", method, METHODS)
    require_positive(top=top, segment_tokens=segment_tokens)
    if segment_tokens and method != "zeta":
        raise UsageError("Only Zeta has segments. Add --method zeta, or leave out --segment-tokens.")
    folding = Folding(Tokenizer(pretokenized=pretokenized, split="none"), keep_case)
    encoder = Encoder(folding.tokenizer)
    streams = (
        RecordStream(target, pretokenized=pretokenized, **reading),
        RecordStream(against, pretokenized=pretokenized, shared=True, **reading),
    )
    own, other = (_Collection(stream, folding, encoder, keep_tokens=method == "zeta") for stream in streams)
    counts, other_counts = (collection.counts(len(encoder.vocabulary)) for collection in (own, other))

    ratios = log_ratio(counts, other_counts)
    if method == "zeta":
        segment_tokens = segment_tokens or _segment_tokens(min(own.tokens, other.tokens))
        holding, segments = own.segments_holding(segment_tokens, len(counts))
        other_holding, other_segments = other.segments_holding(segment_tokens, len(counts))
        scores = craig_zeta(holding, segments, other_holding, other_segments)
        leaning = np.sign(scores)
    else:
        scores = g_squared(counts, other_counts)
        leaning = np.sign(counts / own.tokens - other_counts / other.tokens)
    # Threads number the tokens in no fixed order, so ties go by the tokens themselves.
    _, byte_order = encoder.vocabulary.sorted()
    ranked = np.lexsort((byte_order, -np.abs(scores)))

    def keywords_of(key_in: Literal["target", "reference"], sign: int) -> Iterator[Keyword]:
        for k in ranked[leaning[ranked] == sign].tolist():
            if is_word(token := encoder.vocabulary[k]):
                yield Keyword(token, key_in, float(scores[k]), float(ratios[k]), int(counts[k]), int(other_counts[k]))

    return Keywords(
        rows=[*islice(keywords_of("target", 1), top), *islice(keywords_of("reference", -1), top)],
        method=method,
        target=own.name or "the target",
        reference=other.name or "the reference",
        target_tokens=own.tokens,
        reference_tokens=other.tokens,
        segment_tokens=segment_tokens,
    )


def _segment_tokens(fewest_tokens: int) -> int:
    """Return the default length of Zeta's segments, given the smaller collection's size. Log it if it is reduced."""
    size = min(max(fewest_tokens // _FEWEST_SEGMENTS, 1), SEGMENT_TOKENS)
    if size < SEGMENT_TOKENS:
        log.info("Used segments of %s tokens, since a collection is small.", f"{size:,}")
    return size


class _Collection:
    """The counts of some documents' tokens and, with `keep_tokens`, the tokens in their order."""

    def __init__(self, stream: RecordStream, folding: Folding, encoder: Encoder, keep_tokens: bool) -> None:
        self.name, self.tokens = some_of(stream.names, 1), 0
        self._counts = np.zeros(0, np.int64)
        self._parts: list[Ids] = []
        self._document_starts: list[Numbers] = []
        for sections in read_sections(stream, folding, encoder):
            counts = np.bincount(sections.ids, minlength=len(self._counts))
            self._counts = self.counts(len(counts)) + counts
            if keep_tokens:
                self._parts.append(sections.ids)
                self._document_starts.append(self.tokens + sections.offsets[sections.firsts])
            self.tokens += len(sections.ids)
        if not self.tokens:
            raise InputError(f"There is no text in {self.name or 'a collection'}. Give at least one sentence.")

    def counts(self, vocabulary_size: int) -> Numbers:
        """Return each token's count, with zeros for the tokens that the shared vocabulary gained later."""
        return np.pad(self._counts, (0, vocabulary_size - len(self._counts)))

    def segments_holding(self, size: int, vocabulary_size: int) -> tuple[Numbers, int]:
        """Return how many segments of `size` tokens hold each token, and the number of segments.

        Tokens that are left over after a text's last whole segment are not counted.
        """
        counts, segments = np.zeros(vocabulary_size, np.int64), 0
        for tokens in self._texts(size):
            rows = np.sort(tokens[: len(tokens) // size * size].reshape(-1, size))
            is_first_in_row = np.diff(rows, prepend=-1) != 0
            np.add.at(counts, rows[is_first_in_row], 1)
            segments += len(rows)
        if not segments:
            raise InputError(
                f"{self.name or 'A collection'} has only {self.tokens:,} tokens. Give a smaller --segment-tokens."
            )
        return counts, segments

    def _texts(self, size: int) -> Iterator[Ids]:
        """Yield each document that fills a segment, and then all the shorter ones end to end."""
        tokens = np.concatenate(self._parts)
        edges = np.concatenate((*self._document_starts, [self.tokens]))
        lengths = np.diff(edges)
        for document in np.flatnonzero(lengths >= size):
            yield tokens[edges[document] : edges[document + 1]]
        yield tokens[np.repeat(lengths < size, lengths)]
