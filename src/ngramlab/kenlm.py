"""The interface of KenLM's Python module, over any of our models or an ARPA file: `from ngramlab import kenlm`.

As there, a sentence is split at ASCII white space and nothing else is changed, and scores are log10 probabilities.
"""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from ngramlab.errors import InputError, ModelError
from ngramlab.lm import model as own
from ngramlab.lm.exchange.formats import BLANKS
from ngramlab.lm.mix.files import is_mixture, require_plain
from ngramlab.lm.query.scoring import Scorer
from ngramlab.lm.trie.lookup import FIRST_UNIGRAM, NONE, READY, ROOT, Nodes, find_child, interpolate
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime.compiled import borrowing_kernel, bound_to_types, inline_kernel
from ngramlab.store.reader import format_version
from ngramlab.store.schema import BLOCK_BITS
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, START, UNKNOWN

__all__ = ["FullScoreReturn", "LanguageModel", "Model", "State"]

#: Ids travel as bytes, which are the quickest thing to join, cut and hand to a kernel.
_ID_BYTES = 4
_UNKNOWN, _START, _END = (np.int32(token).tobytes() for token in (UNKNOWN, START, END))
_WORD = re.compile(r"[^ \t-\r]+")


@dataclass(order=True, unsafe_hash=True, slots=True)
class State:
    """The words that can still affect a score. Two states are equal if they hold the same ones."""

    context: bytes = b""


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
        if is_mixture(model.stored):
            raise ModelError(f"{model.stored.store.name} is a mixture. Export it as ARPA, and open that.")
        require_plain(model.stored, "KenLM's interface")
        self.order, self._model = model.order, model
        self._trie = trie = cast(Trie, model.predictor)
        packed = np.arange(len(model.vocabulary), dtype=np.int32).view(f"V{_ID_BYTES}").tolist()
        self._ids: dict[Any, bytes] = dict(zip(model.vocabulary.names.tolist(), packed, strict=True))
        if model.tokenizer.unit == "char":
            self._ids |= {name: self._ids.get(blank, _UNKNOWN) for blank, name in BLANKS.items()}
        #: The quick way for a plain sentence. It reads line ends and a literal `<s>` otherwise than KenLM does.
        self._scorer = Scorer(trie, Tokenizer(pretokenized=True)) if model.tokenizer.unit == "word" else None
        arrays = *trie.arrays, trie.uniform
        self._step: Any = partial(bound_to_types(_step, *arrays, b""), *arrays) if trie.direct else lambda _: (0.0, 0)
        #: For each matched length, the part of the ids that the next state keeps. Stupid back-off pays for contexts
        #: that are not stored, so it must remember them too.
        kept = (min(n if trie.normalised else self.order, self.order - 1) for n in range(self.order + 1))
        self._kept = [slice(-_ID_BYTES * n, None) if n else slice(0) for n in kept]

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
        state.context = _START[self._kept[1]]

    def NullContextWrite(self, state: State) -> None:
        """Make `state` the empty context."""
        state.context = b""

    def BaseScore(self, in_state: State, word: str | bytes, out_state: State) -> float:
        """Return a word's log10 probability after `in_state`, and put the state that follows in `out_state`."""
        ids = in_state.context + (self._ids.get(word) or self._id(word))
        log10_prob, length = self._step(ids)
        if not length:
            log10_prob, length = self._slow_step(ids)
        out_state.context = ids[self._kept[length]]
        return log10_prob

    def BaseFullScore(self, in_state: State, word: str | bytes, out_state: State) -> FullScoreReturn:
        """Like `BaseScore`, with the matched length and whether the word is unknown."""
        ids = in_state.context + self._id(word)
        log10_prob, length = self._step(ids)
        if not length:
            log10_prob, length = self._slow_step(ids)
        out_state.context = ids[self._kept[length]]
        return FullScoreReturn(log10_prob, length, ids.endswith(_UNKNOWN))

    def __contains__(self, word: str | bytes) -> bool:
        return self._id(word) != _UNKNOWN

    def __repr__(self) -> str:
        return f"<Model from {os.fsdecode(self.path) or 'memory'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model if self._model.path or not self.path else self.path,)

    def _id(self, word: str | bytes) -> bytes:
        return self._ids.get(_text(word), _UNKNOWN)

    def _encode(self, sentence: str | bytes, bos: bool, eos: bool) -> Ids:
        words = [self._ids.get(word, _UNKNOWN) for word in _WORD.findall(_text(sentence))]
        return np.frombuffer(bytearray().join([_START * bool(bos), *words, _END * bool(eos)]), np.int32)

    def _matched(self, ids: Ids) -> np.ndarray:
        return self.order - np.argmax(self._trie.locate(ids)[::-1] != NONE, axis=0)

    def _slow_step(self, packed: bytes) -> tuple[float, int]:
        """Do what `_step` could not: read the blocks that it lacked, or apply a smoothing that it does not know."""
        ids = np.frombuffer(bytearray(packed), np.int32)
        if len(ids) > self.order or ids.view(np.uint32).max() >= len(self._trie.vocabulary):
            raise InputError("The state comes from another model. Begin again with BeginSentenceWrite.")
        length = int(self._matched(ids)[-1])
        log10_prob, succeeded = self._step(packed)  # If it now can, it rounds as it will next time.
        return log10_prob if succeeded else float(self._trie.log10_probs(ids)[-1]), length


LanguageModel = Model


@borrowing_kernel
def _step(
    token: Ids, children: Nodes, weight: Any, backoff: Any, state: Any, uniform: float, packed: bytes
) -> tuple[float, int]:
    """Return the last id's log10 probability and matched length.

    The length is 0 if a block was not ready, or if the ids do not fit the trie.
    """
    count, linear = len(packed) // _ID_BYTES, uniform >= 0
    for k in range(count):
        if _unpacked(packed, k) >= children[ROOT + 1] - children[ROOT]:
            return 0.0, 0
    last = _unpacked(packed, count - 1)
    p, length = weight[FIRST_UNIGRAM + last] + (backoff[ROOT] * uniform if linear else 0.0), 1
    for start in range(count - 2, -1, -1):
        context = gram = FIRST_UNIGRAM + _unpacked(packed, start)
        for k in range(start + 1, count):
            context, block = gram, gram >> BLOCK_BITS
            if block >= len(state) or (context != NONE and state[block] != READY):
                return 0.0, 0
            gram = find_child(token, children, context, _unpacked(packed, k))
        p = interpolate(weight[gram], backoff[context], p, linear)
        length = length if gram == NONE else count - start
    return 0.0 if last == START else math.log10(p) if linear else p, length


@inline_kernel
def _unpacked(packed: bytes, k: int) -> int:
    at = _ID_BYTES * k
    return packed[at] | packed[at + 1] << 8 | packed[at + 2] << 16 | packed[at + 3] << 24


def _text(text: str | bytes) -> str:
    return text.decode(errors="surrogateescape") if isinstance(text, bytes) else text
