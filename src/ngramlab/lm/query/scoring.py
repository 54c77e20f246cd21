"""Scoring text: one short text, many texts, or a stream of any length."""

import math
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import uint64

from ngramlab.lm.query.scores import Score, Scores, TokenScores
from ngramlab.lm.trie.lookup import probabilities
from ngramlab.lm.trie.predictor import Floats, Predictor
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime.compiled import borrowing_kernel, bound_to_types, inline_kernel, kernel
from ngramlab.runtime.threads import thread_map
from ngramlab.text.decoding import text_chunks
from ngramlab.text.tokens.encoder import BY_EVERY_LINE, STATE_SIZE, Encoder, batched, mark_sentences
from ngramlab.text.tokens.spans import LINE_END, PADDING, Ids, find_spans
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import START, UNKNOWN, find_ids

if TYPE_CHECKING:
    from ngramlab.lm.adapt.caches import Caches

_END_OF_TEXT = b"\xff" + PADDING
_LOG10_OF_2 = math.log10(2)
_IMPOSSIBLE = -math.inf
# A loop over sentences feels every tenth of a microsecond, so their scores are made without running Python code.
_new_score, _PLAIN_SCORE = partial(tuple.__new__, Score), tuple(Score._field_defaults.values())
_SHORT_TEXT = 1 << 14
#: Where a token takes longer, smaller batches are worth sharing among threads.
_SLOW_BATCH_CHARS = 1 << 16
_PRETOKENIZED = Tokenizer(pretokenized=True)


class Scorer:
    """Scores text with a predictor, reading it as `tokenizer` says. Given `new_caches`, it adapts to each text."""

    def __init__(
        self, predictor: Predictor, tokenizer: Tokenizer, new_caches: "Callable[[], Caches] | None" = None
    ) -> None:
        self.predictor, self.tokenizer, self._new_caches = predictor, tokenizer, new_caches
        self.encoder = Encoder(tokenizer, predictor.vocabulary)
        #: A model over the memory budget wants this much text at once, and threads each batch itself. Otherwise 0.
        self.sweep_chars = predictor.sweep_chars if isinstance(predictor, Trie) else 0
        self._score_line: Any = None
        if isinstance(predictor, Trie) and predictor.direct and tokenizer == _PRETOKENIZED and not new_caches:
            self._score_line = partial(self._bind_line_kernel, predictor)
        elif tokenizer == _PRETOKENIZED and not new_caches:
            self._score_line = getattr(predictor, "score_line", None)  # A tuned model has a kernel of its own.

    def score(self, text: str) -> Score:
        """Score one text."""
        if self._score_line and type(text) is str and len(text) < _SHORT_TEXT and "\r" not in text:
            try:
                figures = self._score_line(text.encode() + _END_OF_TEXT, len(text))
            except UnicodeEncodeError:
                figures = (math.nan,)
            if figures[0] > _IMPOSSIBLE:
                return _new_score(figures + _PLAIN_SCORE)
        (text,) = next(batched([text]))
        return self.score_stream(text_chunks(text))

    def score_batches(self, texts: Iterable[str]) -> Iterator[Scores]:
        """Score each text alone, yielding the results in batches."""
        if self.sweep_chars:
            return map(self.score_batch, batched(texts, self.sweep_chars))
        is_quick = isinstance(self.predictor, Trie) and not self._new_caches
        return thread_map(self.score_batch, batched(texts) if is_quick else batched(texts, _SLOW_BATCH_CHARS))

    def score_lines(self, lines: Iterable[str]) -> Iterator[Scores]:
        """Like `score_batches`, for the lines of one text: what adapting learns from a line serves the next."""
        if not self._new_caches:
            return self.score_batches(lines)
        caches = self._new_caches()
        return (self.score_batch(batch, caches) for batch in batched(lines))

    def score_batch(self, texts: list[str], caches: "Caches | None" = None) -> Scores:
        ids, offsets = self.encoder.documents(texts)
        probs = self.predictor.log10_probs(ids)
        if caches:
            probs = caches.read(ids, probs)
        elif self._new_caches:
            for text in map(slice, offsets[:-1], offsets[1:]):
                probs[text] = self._new_caches().read(ids[text], probs[text])
        if self.tokenizer.pretokenized:
            chars = np.fromiter(map(len, texts), np.int64, len(texts))
            chars += ~np.fromiter(map(str.endswith, texts, ["\n"] * len(texts)), bool, len(texts))
        else:
            chars = np.array([self._length(text) + (not text.endswith("\n")) for text in texts], np.int64)
        return self._sum(ids, probs, offsets, chars)

    def score_stream(self, chunks: Iterable[str], source: str = "text") -> Score:
        """Score one text that comes in chunks, with line feeds for line ends."""
        rest = filter(None, chunks)
        first = list(islice(rest, 2))
        # A short text is not worth starting threads for, unless its impossible n-gram must be named.
        short = self.score_batch(first)[0] if len(first) == 1 and len(first[0]) < _SHORT_TEXT else None
        if short and short.log10_prob > -math.inf:
            return short._replace(source=source)
        chars, ends_line = 0, True

        def counted() -> Iterator[str]:
            nonlocal chars, ends_line
            for chunk in map("".join, batched(chain(first, rest), self.sweep_chars)):
                chars, ends_line = chars + self._length(chunk), chunk.endswith("\n")
                yield chunk

        parts, impossible = [], None
        for ids, probs, start in self._predict(self.encoder.document(counted())):
            parts.append(self._sum(ids, probs, np.array([start, len(ids)]), np.zeros(1, np.int64)))
            if impossible is None and parts[-1].log10_prob[0] == -math.inf:
                impossible = self._gram_at(ids, start + int(np.argmin(probs[start:])))
        total = Scores.joined(parts, self.predictor.normalised).total()
        return total._replace(chars=total.chars or chars + (not ends_line), source=source, impossible=impossible)

    def score_tokens(self, chunks: Iterable[str]) -> Iterator[TokenScores]:
        """Score each token of one text, yielding the results in blocks. An unknown token keeps its spelling."""
        speller = Encoder(self.tokenizer)
        as_spelt: deque[Ids] = deque()

        def as_known() -> Iterator[Ids]:
            renumber = np.empty(0, np.int32)
            for own in speller.document(chunks):
                new = map(bytes.decode, speller.vocabulary.encoded(len(renumber)))
                renumber = np.append(renumber, self.predictor.vocabulary.ids(new))
                as_spelt.append(own)
                yield renumber.take(own)

        for ids, probs, start in self._predict(as_known()):
            own = as_spelt.popleft()
            predicted = own != START
            oov = ids[start:] == UNKNOWN
            yield TokenScores(speller.vocabulary, own[predicted], probs[start:][predicted], oov[predicted])

    def _bind_line_kernel(self, trie: Trie, *line: Any) -> Any:
        """Skip numba's choice among signatures from now on: the types never change, and choosing is slow."""
        model = (*trie.vocabulary.table(), *trie.arrays, trie.order, trie.uniform)
        self._score_line = partial(bound_to_types(_enter, model, *line), model)
        return self._score_line(*line)

    def _predict(self, chunks: Iterable[Ids]) -> Iterator[tuple[Ids, Floats, int]]:
        """Yield each chunk behind the context that it needs, the log10 probabilities, and where the chunk starts."""

        def with_context() -> Iterator[tuple[Ids, int]]:
            context = np.empty(0, np.int32)
            for chunk in chunks:
                ids = np.append(context, chunk)
                yield ids, len(context)
                context = self._context(ids)

        def predict(item: tuple[Ids, int]) -> tuple[Ids, Floats, int]:
            return item[0], self.predictor.log10_probs(item[0]), item[1]

        caches = self._new_caches() if self._new_caches else None
        for ids, probs, start in (map if self.sweep_chars else thread_map)(predict, with_context()):
            if caches:
                probs[start:] = caches.read(ids[start:], probs[start:])
            yield ids, probs, start

    def _context(self, ids: Ids) -> Ids:
        return ids[max(len(ids) - self.predictor.order + 1, 0) :]

    def _length(self, text: str) -> int:
        return len(text if self.tokenizer.pretokenized else unicodedata.normalize("NFC", text))

    def _sum(self, ids: Ids, probs: Floats, offsets: Any, chars: Any) -> Scores:
        (total, oov_total), (tokens, oov) = np.empty((2, len(chars))), np.empty((2, len(chars)), np.int64)
        _sum_documents(ids, probs, offsets, total, tokens, oov, oov_total)
        chars = tokens if self.tokenizer.unit == "char" else chars
        return Scores(total, tokens, oov, oov_total, chars, self.predictor.normalised)

    def _gram_at(self, ids: Ids, place: int) -> str:
        gram = ids[max(place - self.predictor.order + 1, 0) : place + 1].tolist()
        gram = gram[max((k for k, token in enumerate(gram) if token == START), default=0) :]
        return self.tokenizer.separator.join(self.predictor.vocabulary[token] for token in gram)


@kernel
def _sum_documents(ids: Ids, probs: Floats, offsets: Any, total: Any, tokens: Any, oov: Any, oov_total: Any) -> None:
    for d in range(len(total)):
        total[d], tokens[d], oov[d], oov_total[d] = _sum(ids, probs, offsets[d], offsets[d + 1])


@kernel
def _sum(ids: Ids, probs: Floats, start: int, stop: int) -> tuple[float, int, int, float]:
    total, tokens, oov, oov_total = 0.0, 0, 0, 0.0
    for i in range(uint64(start), uint64(stop)):
        total += probs[i]
        tokens += ids[i] != START
        if ids[i] == UNKNOWN:
            oov += 1
            oov_total += probs[i]
    return total, tokens, oov, oov_total


@borrowing_kernel
def _enter(model: Any, padded: bytes, chars: int) -> Any:
    return _score_line(padded, chars, *model)


@kernel
def _score_line(
    padded: bytes,
    chars: int,
    slots: Any,
    text: Any,
    offsets: Any,
    token: Any,
    children: Any,
    weight: Any,
    backoff: Any,
    state: Any,
    order: int,
    uniform: float,
) -> tuple[float, int, int, float, int]:
    """Run the stages for one pretokenized line in a single call. The total is NaN if a block was not ready."""
    ids = line_ids(padded, slots, text, offsets)
    probs = np.empty(len(ids))
    if not (len(ids) and probabilities(token, children, weight, backoff, state, order, uniform, ids, probs)):
        return math.nan, 0, 0, 0.0, 0
    return line_figures(padded, chars, ids, probs, uniform >= 0)


@inline_kernel
def line_ids(padded: bytes, slots: Any, text: Any, offsets: Any) -> Ids:
    """Return the ids of one pretokenized line, given a vocabulary's table."""
    no, zero = len(padded) < 0, len(padded) * 0  # Literals would each compile the callees again.
    spans = find_spans(padded, no)
    items = np.empty(len(spans), np.int32)
    find_ids(slots, text, offsets, zero, padded, spans, items, no)
    return mark_sentences(items, zero + BY_EVERY_LINE, items[:0], np.zeros(STATE_SIZE, np.int64))[0]


@inline_kernel
def line_figures(
    padded: bytes, chars: int, ids: Ids, probs: Floats, linear: bool
) -> tuple[float, int, int, float, int]:
    """Return the first fields of a line's `Score`, from probabilities that are `linear` or log10."""
    for i in range(len(probs) if linear else 0):
        probs[i] = math.log2(probs[i]) * _LOG10_OF_2
    total, tokens, oov, oov_total = _sum(ids, probs, len(padded) * 0, len(ids))
    return total, tokens, oov, oov_total, chars + (padded[len(padded) - len(_END_OF_TEXT) - 1] != -LINE_END)
