"""The interface of KenLM's Python module, over any of our models or an ARPA file: `from ngramlab import kenlm`.

As there, a sentence is split at ASCII white space and nothing else is changed, and scores are log10 probabilities.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ngramlab.compiled import kernel
from ngramlab.errors import ModelError
from ngramlab.lm import model as own
from ngramlab.lm.exchange.formats import BLANKS
from ngramlab.lm.lookup import NONE, locate, probabilities
from ngramlab.lm.scoring import Scorer
from ngramlab.lm.trie import Trie
from ngramlab.store.reader import format_version
from ngramlab.text.spans import Ids
from ngramlab.text.tokenizer import Tokenizer
from ngramlab.text.vocabulary import END, START, UNKNOWN

__all__ = ["FullScoreReturn", "LanguageModel", "Model", "State"]

_REMEMBERED_STEPS = 1 << 16


@dataclass(order=True, unsafe_hash=True, slots=True)
class State:
    """The words that can still affect a score. Two states are equal if they hold the same ones."""

    context: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class FullScoreReturn:
    log_prob: float
    #: The length of the longest n-gram that the model has for this word and its context.
    ngram_length: int
    oov: bool


class Model:
    """A model file, an ARPA file or a `ngramlab.LanguageModel`. KenLM's `config` is accepted and has no effect."""

    def __init__(self, path: "str | bytes | os.PathLike[str] | own.LanguageModel", config: object = None) -> None:
        if isinstance(path, own.LanguageModel):
            model, self.path = path, os.fsencode(path.path.resolve()) if path.path else b""
        else:
            file = Path(os.fsdecode(path))
            is_own = format_version(file) is not None
            model = own.LanguageModel.open(file) if is_own else own.LanguageModel.import_file(file, format="arpa")
            self.path = os.fsencode(file.resolve())
        if not isinstance(model.predictor, Trie):
            raise ModelError(f"{model.stored.store.name} is a mixture. Export it as ARPA, and open that.")
        self.order, self._model, self._trie = model.order, model, model.predictor
        self._ids = {token: index for index, token in enumerate(model.vocabulary.encoded())}
        if model.tokenizer.unit == "char":
            self._ids |= {name.encode(): self._ids.get(blank.encode(), UNKNOWN) for blank, name in BLANKS.items()}
        #: The quick way for a plain sentence. It reads line ends and a literal `<s>` otherwise than KenLM does.
        self._scorer = Scorer(self._trie, Tokenizer(pretokenized=True)) if model.tokenizer.unit == "word" else None
        self._step = lru_cache(_REMEMBERED_STEPS)(self._take_step)

    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float:
        """Return a sentence's log10 probability, after `<s>` if `bos`, and with `</s>` if `eos`."""
        if self._scorer and bos and eos and type(sentence) is str and sentence.isprintable() and "s>" not in sentence:
            return self._scorer.score(sentence).log10_prob
        ids = self._encode(sentence, bos, eos)
        return float(self._log10_probs(ids, bos).sum())

    def perplexity(self, sentence: str | bytes) -> float:
        """Return the perplexity of a sentence's words and its end."""
        return 10.0 ** (-self.score(sentence) / (len(_bytes(sentence).split()) + 1))

    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        """Yield (log10 probability, matched length, is unknown) for each word, and for `</s>` if `eos`."""
        ids = self._encode(sentence, bos, eos)
        lengths = self._matched(self._trie.locate(ids))[int(bos) :]
        unknown = ids[int(bos) :] == UNKNOWN
        return zip(self._log10_probs(ids, bos).tolist(), lengths.tolist(), unknown.tolist(), strict=True)

    def BeginSentenceWrite(self, state: State) -> None:
        """Make `state` the start of a sentence."""
        state.context = (START,)[: self.order - 1]

    def NullContextWrite(self, state: State) -> None:
        """Make `state` the empty context."""
        state.context = ()

    def BaseScore(self, in_state: State, word: str | bytes, out_state: State) -> float:
        """Return a word's log10 probability after `in_state`, and put the state that follows in `out_state`."""
        log10_prob, _, out_state.context = self._step(in_state.context, self._ids.get(_bytes(word), UNKNOWN))
        return log10_prob

    def BaseFullScore(self, in_state: State, word: str | bytes, out_state: State) -> FullScoreReturn:
        """Like `BaseScore`, with the matched length and whether the word is unknown."""
        token = self._ids.get(_bytes(word), UNKNOWN)
        log10_prob, length, out_state.context = self._step(in_state.context, token)
        return FullScoreReturn(log10_prob, length, token == UNKNOWN)

    def __contains__(self, word: str | bytes) -> bool:
        return self._ids.get(_bytes(word), UNKNOWN) != UNKNOWN

    def __repr__(self) -> str:
        return f"<Model from {os.fsdecode(self.path) or 'memory'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model if self._model.path or not self.path else self.path,)

    def _encode(self, sentence: str | bytes, bos: bool, eos: bool) -> Ids:
        words = [self._ids.get(word, UNKNOWN) for word in _bytes(sentence).split()]
        return np.array([START] * bool(bos) + words + [END] * bool(eos), np.int32)

    def _log10_probs(self, ids: Ids, bos: bool) -> np.ndarray:
        return self._trie.log10_probs(ids)[int(bos) :]

    def _matched(self, nodes: np.ndarray) -> np.ndarray:
        return len(nodes) - np.argmax(nodes[::-1] != NONE, axis=0)

    def _take_step(self, context: tuple[int, ...], token: int) -> tuple[float, int, tuple[int, ...]]:
        trie, ids = self._trie, np.array((*context, token), np.int32)
        log10_prob, length = _last_step(*trie.arrays, self.order, trie.uniform, ids) if trie.direct else (0.0, 0)
        if not length:
            log10_prob, length = float(trie.log10_probs(ids)[-1]), int(self._matched(trie.locate(ids))[-1])
        # Stupid back-off pays for contexts that are not stored, so it must remember them too.
        kept = min(length if trie.normalised else len(ids), self.order - 1)
        return log10_prob, length, (*context, token)[len(ids) - kept :]


LanguageModel = Model


@kernel
def _last_step(
    token: Ids, children: Any, weight: Any, backoff: Any, state: Any, order: int, uniform: float, ids: Ids
) -> tuple[float, int]:
    """Return the last id's log10 probability and matched length. The length is 0 if a block was not ready."""
    p, nodes = np.empty(len(ids)), np.zeros((order, len(ids) + 1), np.int64)
    if not probabilities(token, children, weight, backoff, state, order, uniform, ids, p):
        return 0.0, 0
    locate(token, children, state, ids, nodes)
    length = order
    while nodes[length - 1, len(ids)] == NONE:
        length -= 1
    return np.log10(p[-1]) if uniform >= 0 else p[-1], length


def _bytes(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="replace")
