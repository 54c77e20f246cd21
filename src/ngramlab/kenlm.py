"""The interface of KenLM's Python module, over any of our models or an ARPA file: `from ngramlab import kenlm`.

As there, a sentence is split at ASCII white space and nothing else is changed, and scores are log10 probabilities.
"""

import math
import os
import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, partial, total_ordering
from pathlib import Path
from typing import Any

import numpy as np

from ngramlab.errors import InputError, ModelError, NgramError
from ngramlab.lm import model as own
from ngramlab.lm.exchange.formats import BLANKS
from ngramlab.lm.query.scoring import Scorer
from ngramlab.lm.trie.branches import MAX_ORDER
from ngramlab.lm.trie.search import NONE, View, advance
from ngramlab.runtime.compiled import borrowing_kernel, bound_to_types
from ngramlab.store.reader import format_version
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, START, UNKNOWN

__all__ = ["ARPALoadComplain", "Config", "FullScoreReturn", "LanguageModel", "LoadMethod", "Model", "State"]

_WORD = re.compile(r"[^ \t-\r]+")
#: After a state's places come a number that names its model, and for stupid back-off the length of its context.
_OWNER, _LENGTH = MAX_ORDER - 1, MAX_ORDER
_NULL_CONTEXT = array("q", [NONE] * (MAX_ORDER + 1))


class LoadMethod(IntEnum):
    """Every model is mapped. `LAZY` reads nothing until it is needed, and the others verify the whole file at once."""

    LAZY = 0
    POPULATE_OR_LAZY = 1
    POPULATE_OR_READ = 2
    READ = 3
    PARALLEL_READ = 4


class ARPALoadComplain(IntEnum):
    ALL = 0
    EXPENSIVE = 1
    NONE = 2


@dataclass(slots=True)
class Config:
    """KenLM's settings for loading. Only `load_method` has an effect here; the rest are accepted and ignored."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL
    probing_multiplier: float = 1.5
    building_memory: int = 1 << 30


class LoadError(ModelError, InputError, OSError):
    """A model that cannot be read. It is an `OSError`, as in KenLM."""


@total_ordering
class State:
    """The places of the n-grams that can still affect a score, shortest first. Equal states score all words alike."""

    __slots__ = ("nodes",)

    def __init__(self) -> None:
        self.nodes = _NULL_CONTEXT[:]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self.nodes == other.nodes

    def __lt__(self, other: "State") -> bool:
        return self.nodes < other.nodes

    def __hash__(self) -> int:
        return hash(self.nodes.tobytes())

    def __copy__(self) -> "State":
        copy = State()
        copy.nodes[:] = self.nodes
        return copy


@dataclass(frozen=True, slots=True)
class FullScoreReturn:
    log_prob: float
    #: The length of the longest n-gram that the model has for this word and its context.
    ngram_length: int
    oov: bool


class Model:
    """A model file, an ARPA file or a `ngramlab.LanguageModel`."""

    def __init__(
        self, path: "str | bytes | os.PathLike[str] | own.LanguageModel", config: Config | None = None
    ) -> None:
        try:
            model = path if isinstance(path, own.LanguageModel) else _open(Path(os.fsdecode(path)))
            self._trie = model.kind.plain("KenLM's interface").predictor
            if getattr(config, "load_method", None) != LoadMethod.LAZY:
                self._trie.verify()
        except (NgramError, OSError) as error:
            raise LoadError(f"Cannot read model: {error}") from None
        self.path = os.fsencode(model.source_path or "")
        self.order, self._model = model.order, model
        #: The fast path. Unlike KenLM it treats line ends, `<s>` and `</s>` specially, so `score` checks for them.
        self._scorer = None
        if model.tokenizer.unit == "word" and not model.smoother.scores_stretches(model.stored.header):
            self._scorer = Scorer(model.kind, Tokenizer(pretokenized=True))

    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float:
        """Return a sentence's log10 probability, after `<s>` if `bos`, and with `</s>` if `eos`."""
        is_plain = type(sentence) is str and "\n" not in sentence and "\r" not in sentence and "s>" not in sentence
        if is_plain and bos and eos and self._scorer:
            try:
                return self._scorer.score(sentence)[0]  # type: ignore[arg-type]
            except InputError:  # It holds a lone surrogate, which makes an unknown word.
                pass
        return float(self._trie.log10_probs(self._encode(sentence, bos, eos)).sum())

    def perplexity(self, sentence: str | bytes) -> float:
        """Return the perplexity of a sentence's words and its end."""
        return 10.0 ** (-self.score(sentence) / (len(_WORD.findall(_text(sentence))) + 1))

    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        """Yield (log10 probability, matched length, is unknown) for each word, and for `</s>` if `eos`."""
        ids = self._encode(sentence, bos, eos)
        columns = self._trie.log10_probs(ids), self._matched(ids), ids == UNKNOWN
        return zip(*(column[bool(bos) :].tolist() for column in columns), strict=True)

    def BeginSentenceWrite(self, state: State) -> None:
        """Make `state` the start of a sentence."""
        self._trie.stored.store.require_unchanged()
        self._step(_NULL_CONTEXT, START, state.nodes)

    def NullContextWrite(self, state: State) -> None:
        """Make `state` the empty context."""
        self._trie.stored.store.require_unchanged()
        state.nodes[:] = _NULL_CONTEXT

    def BaseScore(self, in_state: State, word: str | bytes, out_state: State) -> float:
        """Return a word's log10 probability after `in_state`, and put the state that follows in `out_state`."""
        log10_prob, length = self._step(in_state.nodes, self._ids.get(word) or self._id(word), out_state.nodes)
        if not length:
            raise _foreign_state()
        return log10_prob

    def BaseFullScore(self, in_state: State, word: str | bytes, out_state: State) -> FullScoreReturn:
        """Like `BaseScore`, with the matched length and whether the word is unknown."""
        token = self._id(word)
        log10_prob, length = self._step(in_state.nodes, token, out_state.nodes)
        if not length:
            raise _foreign_state()
        return FullScoreReturn(log10_prob, length, token == UNKNOWN)

    def __contains__(self, word: str | bytes) -> bool:
        return self._id(word) != UNKNOWN

    def __repr__(self) -> str:
        return f"<Model from {os.fsdecode(self.path) or 'memory'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model,)

    @cached_property
    def _ids(self) -> dict[Any, int]:
        """Each word's id. For a single word, a dictionary is faster than the vocabulary's own table."""
        ids = {word: k for k, word in enumerate(self._model.vocabulary.names.tolist())}
        if self._model.tokenizer.unit == "char":
            ids |= {name: ids.get(blank, UNKNOWN) for blank, name in BLANKS.items()}
        return ids

    def _id(self, word: str | bytes) -> int:
        return self._ids.get(_text(word), UNKNOWN)

    def _encode(self, sentence: str | bytes, bos: bool, eos: bool) -> Ids:
        words = [self._ids.get(word, UNKNOWN) for word in _WORD.findall(_text(sentence))]
        return np.array([START] * bool(bos) + words + [END] * bool(eos), np.int32)

    def _matched(self, ids: Ids) -> np.ndarray:
        """Return the length of the longest stored n-gram that ends at each id."""
        return self.order - np.argmax(self._trie.locate(ids)["place"][::-1] != NONE, axis=0)

    @cached_property
    def _step(self) -> Callable[[Any, int, Any], tuple[float, int]]:
        """A function of (state's nodes, token, next state's nodes). It gives (log10 probability, matched length)."""
        # The number that names the model is its digest, with the order in place of the lowest byte.
        model = self._trie.view(), int(self._model.stored.store.digest, 16) >> 8 << 8 | self.order
        step = partial(bound_to_types(_step, *model, _NULL_CONTEXT, START, _NULL_CONTEXT), *model)
        return step if self._trie.direct else partial(self._corrected_step, step)

    def _corrected_step(self, step: Any, before: Any, token: int, after: Any) -> tuple[float, int]:
        """Take a step with Katz's or stupid back-off, whose back-offs are not all in the kernel's table."""
        places, context_length = before[: self.order - 1], max(before[_LENGTH], 0)
        log10_prob, length = step(before, token, after)
        if not self._trie.normalised:
            after[_LENGTH] = min(1 if token == START else context_length + 1, self.order - 1)
        if length and token != START:
            log10_prob += self._trie.missing_backoffs(places, context_length, length)
        return log10_prob, length


LanguageModel = Model


@borrowing_kernel
def _step(view: View, owner: int, before: Any, token: int, after: Any) -> tuple[float, int]:
    """Return a token's log10 probability and matched length, which is 0 if the state belongs to another model."""
    if before[_OWNER] != owner and before[_OWNER] != NONE:
        return 0.0, 0
    p, length = advance(view, before, token, after)
    is_null = True
    for k in range(len(view.levels) - 2):
        is_null &= after[k] == NONE
    after[_OWNER] = NONE if is_null else owner
    if token == START:
        return 0.0, length
    return math.log10(p) if view.interpolates else p, length


def _open(path: Path) -> own.LanguageModel:
    """Open a file of ours, or else an ARPA file, whatever its name."""
    if not path.exists() or format_version(path) is not None:
        return own.LanguageModel.open(path)
    return own.LanguageModel.open_arpa(path)


def _foreign_state() -> InputError:
    return InputError("The state comes from another model. Begin again with BeginSentenceWrite.")


def _text(text: str | bytes) -> str:
    return text.decode(errors="surrogateescape") if isinstance(text, bytes) else text
