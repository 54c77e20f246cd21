"""Scoring text: one short text, many texts, or a stream of any length."""

import math
import sys
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice, repeat
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from ngramlab.lm.kinds import Model
from ngramlab.lm.query.scores import Score, Scores, TokenScores
from ngramlab.lm.query.summing import line_scorer, sum_texts
from ngramlab.lm.trie.predictor import Floats
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime.compiled import is_short, sized
from ngramlab.runtime.memory import Budget
from ngramlab.runtime.threads import thread_map
from ngramlab.text.decoding import text_chunks
from ngramlab.text.tokens.encoder import Encoder, batched
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, GAP, START, UNKNOWN, Vocabulary

if TYPE_CHECKING:
    from ngramlab.text.opened import Input

Offsets = NDArray[np.int64]

#: In characters: a text that is not worth starting threads for, and one that is streamed to keep its memory small.
_SHORT_TEXT, _LONG_TEXT = 1 << 14, 1 << 20
#: The batch size for mixtures, tuned models and adapting. They are slower, so small batches are worth a thread.
_SLOW_BATCH_CHARS = 1 << 16
#: The baseline of every budget has this much room for the record at hand.
_BASELINE_RECORD_BYTES = 120 * 10**6


class Caches(Protocol):
    """What adapting has learnt from one text so far."""

    def read(self, ids: Ids, log10_probs: Floats, /) -> Floats:
        """Return the ids' adapted log10 probabilities, and learn from them."""


class Scorer:
    """Scores text with a model, reading it as the model does or as `tokenizer` says. Threads may share it.

    Given `new_caches`, it adapts to each text.
    """

    def __init__(
        self, model: Model, tokenizer: Tokenizer | None = None, new_caches: Callable[[], Caches] | None = None
    ) -> None:
        self.predictor, self.tokenizer, self._new_caches = model.predictor, tokenizer or model.tokenizer, new_caches
        header, vocabulary = model.stored.header, model.vocabulary
        self.budget = model.budget
        #: Whether texts are scored without their start and end tokens. See `Smoother.scores_stretches`.
        self._omits_boundaries = model.stored.counted and model.smoother.scores_stretches(header)
        #: If many words were counted as <unk>, each unknown word gets only this share of its probability.
        self._log10_unknown_share = 0.0 if self.tokenizer.pretokenized else -math.log10(header.unknown_types + 1)
        #: The id that a literal <unk> has until it is scored. It gets the whole probability of <unk>.
        self._literal_unknown = len(vocabulary)
        self._encoder = Encoder(
            self.tokenizer, _LiteralUnknownVocabulary(vocabulary) if self._log10_unknown_share else vocabulary
        )
        self._is_trie = isinstance(self.predictor, Trie) and not new_caches
        #: How many characters to score at once if the model is over its memory budget. Otherwise 0.
        self.sweep_chars = self.predictor.sweep_chars if isinstance(self.predictor, Trie) else 0
        #: The quick way for a short line, which is worth compiling once the calls add up to a long job.
        self._score_line: Callable[[str], Score | None] | None = None

    def score(self, text: str) -> Score:
        """Score one text. One with no tokens is an empty sentence."""
        if self._score_line and (score := self._score_line(text)):
            return score
        if not self._score_line and not is_short(0):
            self._score_line = self._quickest_line_scorer()
        (text,) = next(batched([text]))  # Raises unless it is a str.
        score = self.score_stream(text_chunks(text))
        return score if score.tokens else score._replace(log10_prob=self._empty_sentence, tokens=1)

    def score_batches(self, texts: Iterable[str]) -> Iterator[Scores]:
        """Score each text alone, yielding the results in batches."""
        if self.sweep_chars:
            return map(self.score_batch, batched(texts, self.sweep_chars))
        return thread_map(self.score_batch, batched(texts) if self._is_trie else batched(texts, _SLOW_BATCH_CHARS))

    def lines_scorer(self) -> Callable[[list[str]], Scores]:
        """Return a function that scores one input's lines, a batch at a time. Adapting carries on from line to line."""
        caches = self._new_caches() if self._new_caches else None
        return lambda lines: self.score_batch(lines, caches)

    @property
    def adapts(self) -> bool:
        return self._new_caches is not None

    def score_batch(self, texts: list[str], caches: Caches | None = None) -> Scores:
        """Score each text alone. One with no tokens is an empty sentence, so that it is not certain."""
        scores = self.score_and_encode(texts, caches)[0]
        if not scores.tokens.all():
            empty = scores.tokens == 0
            scores.log10_prob[empty], scores.tokens[empty] = self._empty_sentence, 1
        return scores

    def score_and_encode(self, texts: list[str], caches: Caches | None = None) -> tuple[Scores, Ids, Offsets]:
        """Return the texts' scores, and their ids with the offsets that divide them.

        A text with no tokens scores 0 here. Ids are returned for only the first `_LONG_TEXT` characters of each.
        """
        long = np.flatnonzero(np.fromiter(map(len, texts), np.int64, len(texts)) > _LONG_TEXT).tolist()
        heads = [text[:_LONG_TEXT] for text in texts] if long else texts
        ids, offsets = self._encoder.documents(heads)
        ids, shares = self._for_the_model(ids)
        probs = self.predictor.log10_probs(ids)
        streamed = {}
        if caches and not long:
            probs = caches.read(ids, probs)
        else:
            for k in range(len(texts)) if self._new_caches else long:  # In order, since the caches may be shared.
                if k in long:
                    streamed[k] = self.score_stream(text_chunks(texts[k]), caches=caches)
                elif self._new_caches:
                    own = slice(offsets[k], offsets[k + 1])
                    probs[own] = (caches or self._new_caches()).read(ids[own], probs[own])
        scores = self._sum(ids, probs if shares is None else probs + shares, offsets, self._chars_of(heads))
        for k, score in streamed.items():
            scores.put(k, score)
        return scores, ids, offsets

    def score_input(self, opened: "Input") -> Score:
        """Score a file, a pipe or a table as one text."""
        from ngramlab.text.opened import filled

        if not opened.has_rows or self._new_caches:
            score = self.score_stream(opened.chunks(self.tokenizer.split), opened.name)
            return score if self.tokenizer.unit == "char" else score._replace(chars=score.chars - opened.added_chars)
        rows = chain.from_iterable(filled(batch.texts) for batch in opened.batches())
        if self.sweep_chars:
            parts = (self.score_and_encode(texts)[0] for texts in batched(rows, self.sweep_chars))
        else:
            parts = (scored[0] for scored in thread_map(self.score_and_encode, batched(rows)))
        return Score.added((part.total() for part in parts), self.predictor.normalised)._replace(source=opened.name)

    def score_stream(self, chunks: Iterable[str], source: str = "text", caches: Caches | None = None) -> Score:
        """Score one text that comes in chunks, with line feeds for line ends."""
        rest = filter(None, chunks)
        first = list(islice(rest, 2))
        if len(first) == 1 and len(first[0]) <= min(_SHORT_TEXT, _LONG_TEXT) and not caches:
            short = self.score_and_encode(first)[0][0]
            if short.log10_prob > -math.inf:  # Otherwise its impossible n-gram must be named.
                return short._replace(source=source)
        chars, ends_line = 0, True

        def counted() -> Iterator[str]:
            nonlocal chars, ends_line
            for chunk in map("".join, batched(chain(first, rest), self.sweep_chars)):
                chars, ends_line = chars + self._length(chunk), chunk.endswith("\n")
                yield chunk

        def parts() -> Iterator[Score]:
            mapper = map if self.sweep_chars else thread_map
            for ids, probs, start in self._predict(self._encoder.document(counted(), mapper=mapper), caches):
                part = self._sum(ids, probs, np.array([start, len(ids)]), np.zeros(1, np.int64))[0]
                if part.log10_prob == -math.inf:
                    part = part._replace(impossible=self._gram_at(ids, start + int(np.argmin(probs[start:]))))
                yield part

        total = Score.added(parts(), self.predictor.normalised)
        return total._replace(chars=total.chars or chars + (not ends_line), source=source)

    def score_tokens(self, chunks: Iterable[str]) -> Iterator[TokenScores]:
        """Score each token of one text, yielding the results in blocks. An unknown token keeps its spelling."""
        # Encode with a fresh vocabulary, which keeps every spelling. `renumber` maps its ids to the model's, and
        # `as_spelt` holds each block of them until its scores arrive.
        speller = Encoder(self.tokenizer)
        as_spelt: deque[Ids] = deque()

        def as_known() -> Iterator[Ids]:
            renumber = np.empty(0, np.int32)
            for own in speller.document(chunks):
                new = map(bytes.decode, speller.vocabulary.encoded(len(renumber)))
                renumber = np.append(renumber, self._encoder.vocabulary.ids(new))
                as_spelt.append(own)
                yield renumber.take(own)

        for ids, probs, start in self._predict(as_known(), None):
            own, ids = as_spelt.popleft(), ids[start:]
            predicted = (ids != START) & (ids != GAP)
            oov = ids[predicted] == UNKNOWN
            yield TokenScores(speller.vocabulary, own[predicted], probs[start:][predicted], oov)

    def _quickest_line_scorer(self) -> Callable[[str], Score | None]:
        """Return `line_scorer` if it suits this model and tokenizer, or else a function that always gives None."""
        trie = self.predictor
        is_plain = self._is_trie and self.tokenizer == Tokenizer(pretokenized=True, rules=self.tokenizer.rules)
        if isinstance(trie, Trie) and is_plain and trie.direct and not trie.sweep_chars and not self._omits_boundaries:
            return line_scorer(trie)
        return lambda text: None

    @cached_property
    def _empty_sentence(self) -> float:
        """The log10 probability that a sentence ends at once."""
        return float(self.predictor.log10_probs(np.array([START, END], np.int32))[1])

    def _for_the_model(self, ids: Ids) -> tuple[Ids, Floats | None]:
        """Return the encoder's ids as the predictor takes them, and what to add to each one's log10 probability."""
        if self._omits_boundaries:
            ids = np.where((ids == START) | (ids == END), np.int32(GAP), ids)
        if not self._log10_unknown_share:
            return ids, None
        shares = self._log10_unknown_share * (ids == UNKNOWN)
        return np.where(ids == self._literal_unknown, np.int32(UNKNOWN), ids), shares

    def _predict(self, chunks: Iterable[Ids], caches: Caches | None) -> Iterator[tuple[Ids, Floats, int]]:
        """Yield for each chunk: its context and ids, their log10 probabilities, and where the chunk starts."""

        def with_context() -> Iterator[tuple[Ids, int]]:
            context = np.empty(0, np.int32)
            for chunk in chunks:
                ids = np.append(context, chunk)
                yield ids, len(context)
                context = ids[max(len(ids) - self.predictor.order + 1, 0) :]

        def predict(item: tuple[Ids, int]) -> tuple[Ids, Floats | None, Floats, int]:
            ids, shares = self._for_the_model(item[0])
            return ids, shares, self.predictor.log10_probs(ids), item[1]

        caches = caches or (self._new_caches() if self._new_caches else None)
        for ids, shares, probs, start in (map if self.sweep_chars else thread_map)(predict, with_context()):
            if caches:
                probs[start:] = caches.read(ids[start:], probs[start:])
            yield ids, probs if shares is None else probs + shares, start

    def _chars_of(self, texts: list[str]) -> NDArray[np.int64]:
        """Return each text's `Score.chars`."""
        lengths = np.fromiter(map(len if self.tokenizer.pretokenized else self._length, texts), np.int64, len(texts))
        return lengths + ~np.fromiter(map(str.endswith, texts, repeat("\n")), bool, len(texts))

    def _length(self, text: str) -> int:
        """Count a text's characters, after NFC normalisation unless it is pretokenized."""
        return len(text if self.tokenizer.pretokenized or text.isascii() else unicodedata.normalize("NFC", text))

    def _sum(self, ids: Ids, probs: Floats, offsets: Offsets, chars: NDArray[np.int64]) -> Scores:
        """Add up the log10 probabilities of each text. Text k runs from `offsets[k]` up to `offsets[k + 1]`."""
        (total, oov_total), (tokens, oov) = np.empty((2, len(chars))), np.empty((2, len(chars)), np.int64)
        sized(sum_texts, len(ids) + 3 * len(chars))(ids, probs, offsets, total, tokens, oov, oov_total)
        chars = tokens if self.tokenizer.unit == "char" else chars
        return Scores(total, tokens, oov, oov_total, chars, self.predictor.normalised)

    def _gram_at(self, ids: Ids, place: int) -> str:
        """Spell the n-gram that ends at an index of `ids`, going back no further than a sentence's start or a gap."""
        gram = ids[max(place - self.predictor.order + 1, 0) : place + 1].tolist()
        gram = gram[max((k + (token == GAP) for k, token in enumerate(gram) if token in (START, GAP)), default=0) :]
        return self.tokenizer.separator.join(self.predictor.vocabulary[token] for token in gram)


def require_room(budget: Budget, texts: list[str], copies: int = 1) -> None:
    """Raise unless the longest of some records fits the budget.

    A record is scored in pieces, but stays in memory until it is written: once as bytes, and `copies` times as a str.
    """
    text = max(texts, key=len, default="")
    needed = len(text) + copies * sys.getsizeof(text) - _BASELINE_RECORD_BYTES
    if needed > 0:
        budget.require(needed, f"A record of {len(text):,} characters")


class _LiteralUnknownVocabulary(Vocabulary):
    """A vocabulary in which a literal <unk> has the id past the last, and so differs from a word that is unknown."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        vars(self).update(vars(vocabulary))

    def span_ids(self, padded: bytes, spans: Ids, grow: bool = False) -> Ids:
        ids = super().span_ids(padded, spans, grow)
        if b"<unk>" in padded:
            for k in np.flatnonzero(ids == UNKNOWN).tolist():
                if padded[spans[k, 0] : spans[k, 1]] == b"<unk>":
                    ids[k] = len(self)
        return ids
