"""Adapting to a text as it is written, for autocompletion."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import regex

from ngramlab.errors import ModelError
from ngramlab.lm.adapt.caches import Caches, initial_network
from ngramlab.lm.kinds import Model
from ngramlab.lm.query.completion import Completer, Prediction
from ngramlab.text.tokens.encoder import Encoder, not_a_text
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import UNKNOWN

#: The last run of characters that white space has closed. Nothing that comes later can change its tokens.
_LAST_WHOLE_RUN = regex.compile(r"(?r)[^ \t-\r]+(?=[ \t-\r])")


def cache_maker(model: Model) -> Callable[[], Caches]:
    """Return a function that makes empty caches for a document. A tuned model supplies their trained network."""
    if not model.predictor.normalised:
        raise ModelError("Stupid back-off gives no probabilities to adapt. Choose another with --smoothing.")
    unit, parameters = model.tokenizer.unit, model.cache_parameters
    return Caches(unit, initial_network(unit) if parameters is None else parameters, model.budget).fork


class Adapter:
    """Predicts one document as it grows. Get one from `LanguageModel.adapter`, and use it from one thread."""

    def __init__(self, model: Model) -> None:
        self._predictor, self._tokenizer = model.predictor, model.tokenizer
        self._new_caches, self._completer = cache_maker(model), Completer(model)
        self.reset()

    def reset(self) -> None:
        """Forget the document, and begin another."""
        self._caches = self._new_caches()
        #: Has a vocabulary of its own, so that it can spell the words which the model lacks.
        self._speller = Encoder(self._tokenizer)
        self._context: Ids = np.empty(0, np.int32)
        self._seen = np.zeros(len(self._predictor.vocabulary), bool)
        self._new_words: Counter[str] = Counter()
        #: The end of the text, which is read again with what follows, and how many of its ids have been counted.
        self._tail, self._counted = "", 0

    def add(self, text: str) -> "Adapter":
        """Append text to the document. It may be cut anywhere, even within a word. Return self."""
        tail = self._tail + _checked(text)
        if run := _LAST_WHOLE_RUN.search(tail):
            tokens = self._speller.vocabulary.spell(self._open(tail[: run.end()])[self._counted :])
            ids = self._predictor.vocabulary.ids(tokens)
            self._context = self._read(self._caches, ids)
            self._seen[ids] = True
            self._new_words.update(tokens[k] for k in np.flatnonzero(ids == UNKNOWN) if tokens[k] != "<unk>")
            if counted := len(self._open(run[0])):
                tail, self._counted = tail[run.start() :], counted
            else:  # The alphabet drops all of this run, so it cannot stand for the text before it.
                self._counted += len(ids)
        self._tail = tail
        return self

    def next(
        self, typed: str = "", top: int = 10, *, complete: bool = False, followed_by: str | None = None
    ) -> list[Prediction]:
        """Return the `top` likeliest tokens after the document and then `typed`, which is not kept. With 0, all.

        With `complete`, a word that the text ends in is unfinished, and the results are the ways to finish it. They
        include the document's own words that the model lacks, which share the unknown token's probability. With
        `followed_by`, the tokens are ranked for a gap before that text.
        """
        text = self._tail + _checked(typed)
        text, start = self._completer.split_partial(text) if complete else (text, "")
        speller, vocabulary = Encoder(self._tokenizer), self._predictor.vocabulary
        ids = vocabulary.ids(speller.vocabulary.spell(speller.prompt(text)[self._counted :]))
        caches = self._caches.fork()
        context = self._read(caches, ids)
        seen = np.union1d(np.flatnonzero(self._seen), ids).astype(np.int32)
        p = caches.distribution(self._predictor.distribution(context), seen)
        occurrences = self._new_words.total() + 1  # The one is for words that are yet to come.
        shares = {word: count / occurrences for word, count in self._new_words.items()} if start else None
        return self._completer.ranked(p, context, top, start, followed_by, shares)

    def _open(self, text: str) -> Ids:
        """Return a text's ids in the speller's vocabulary, not the model's, without the end of its last sentence."""
        return self._speller.documents([text])[0][:-1]

    def _read(self, caches: Caches, ids: Ids) -> Ids:
        """Count ids that follow the context, and return the context after them."""
        both = np.append(self._context, ids)
        caches.read(ids, self._predictor.log10_probs(both)[len(self._context) :])
        return both[-self._predictor.order :]


def _checked(text: str) -> str:
    if not isinstance(text, str):
        raise not_a_text(text)
    return text
