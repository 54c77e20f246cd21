"""Ranking the next tokens, the ways to finish a word that is partly typed, or the tokens that fit a gap."""

import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ngramlab.errors import UsageError
from ngramlab.lm.kinds import Model
from ngramlab.lm.trie.predictor import Floats
from ngramlab.runtime.threads import thread_map
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, GAP, SPECIAL, START, UNKNOWN

_CANDIDATES_AT_ONCE = 1 << 13


class Prediction(NamedTuple):
    token: str
    probability: float


class Completer:
    """Ranks a model's tokens after some text. Threads may share it.

    The unknown token is nothing that a user could write, so it is never offered. It appears only in the whole
    distribution of a model whose vocabulary is not limited, which then sums to one.
    """

    def __init__(self, model: Model) -> None:
        self.predictor, self.tokenizer = model.predictor, model.tokenizer
        self._limited = model.stored.header.limited_vocabulary

    def next(self, text: str, top: int, complete: bool, followed_by: str | None) -> list[Prediction]:
        """Do as `LanguageModel.next` says."""
        text, start = self.split_partial(text) if complete else (text, "")
        context = Encoder(self.tokenizer, self.predictor.vocabulary).prompt(text)
        return self.ranked(self.predictor.distribution(context), context, top, start, followed_by)

    def split_partial(self, text: str) -> tuple[str, str]:
        """Return the text before the word being typed at its end, and that word's start as the model spells it."""
        import regex

        tokenizer = self.tokenizer
        if tokenizer.unit == "char" or tokenizer.subwords:
            kind = "subword" if tokenizer.subwords else "character"
            raise UsageError(f"A {kind} model predicts {kind}s, not the ends of words. Leave out --complete.")
        if not tokenizer.pretokenized:
            text = unicodedata.normalize("NFC", text)
        last_word = regex.search(r"(?r)[^ \t-\r]+\Z" if tokenizer.pretokenized else r"(?r)\w[\w'’-]*\Z", text)
        if not last_word:
            return text, ""
        tokens = Encoder(tokenizer).gram(last_word[0])
        # A hyphen or an apostrophe joins the word only once a letter follows it.
        ends_in_joiner = last_word[0][-1] in "'’-"
        start = "".join(tokens) if tokenizer.pretokenized or ends_in_joiner else "".join(tokens[-1:])
        return text[: max(len(text) - len(start), last_word.start())], start

    def ranked(
        self,
        p: Floats,
        context: Ids,
        top: int,
        start: str = "",
        followed_by: str | None = None,
        unknown_words: Mapping[str, float] | None = None,
    ) -> list[Prediction]:
        """Return the `top` likeliest tokens, or all for 0, given their probabilities after `context`.

        Given a word's `start` or what it is `followed_by`, the results are shares among the tokens that can stand
        there. With `start` they include `unknown_words`, each with its share of the unknown token's probability.
        Ties go to the lower id.
        """
        if top < 0:
            raise UsageError(f"top is {top}. Give a number from 1, or 0 for all.")
        vocabulary, following = self.predictor.vocabulary, self._following(followed_by or "")
        ids = self._candidates(start, is_gap=len(following) > 0, whole=top == 0)
        others = {word: share for word, share in (unknown_words or {}).items() if start and word.startswith(start)}
        ids = np.append(ids, np.full(len(others), UNKNOWN, np.int32))
        known, p = len(ids) - len(others), p[ids]
        p[known:] *= list(others.values())
        if len(following) and len(ids):
            p *= self._likelihoods(context, ids, following)
        if start or len(following):
            p /= p.sum() or 1.0
        best = np.flatnonzero(p >= np.partition(p, -top)[-top]) if 0 < top < len(p) else np.arange(len(p))
        best = best[np.argsort(-p[best], kind="stable")][: top or None]
        tokens, words = self.tokenizer.shown(vocabulary.spell(ids[best])), list(others)
        for rank in np.flatnonzero(best >= known).tolist():
            tokens[rank] = words[best[rank] - known]
        return list(map(Prediction, tokens, p[best].tolist()))

    def _candidates(self, start: str, is_gap: bool, whole: bool) -> Ids:
        """Return the ids that may be offered: those that begin with `start`, or else all the ordinary tokens.

        Those come with `END` unless they are to fill a gap, and with `UNKNOWN` if the `whole` distribution is wanted.
        """
        if start:
            found = self.predictor.vocabulary.starting_with(start)
            return np.arange(found.start, found.stop, dtype=np.int32)
        offers_unknown = whole and not self._limited
        special_outside_gap = [UNKNOWN, END] if offers_unknown else [END]
        special = [] if is_gap else special_outside_gap
        ordinary = np.arange(len(SPECIAL), len(self.predictor.vocabulary))
        return np.append(special, ordinary).astype(np.int32)

    def _following(self, text: str) -> Ids:
        """Return the ids after a gap that depend on what fills it: order - 1 of them, or up to the sentence's end."""
        if not text:
            return np.empty(0, np.int32)
        speller, vocabulary = Encoder(self.tokenizer), self.predictor.vocabulary
        tokens = speller.gram(text)
        if self.tokenizer.unit == "char" and text[0].isspace() and tokens[:1] != [" "]:
            tokens.insert(0, " ")
        sentence_ends = np.flatnonzero(speller.prompt(text.removesuffix("</s>")) == END)
        if len(sentence_ends):
            before_end = sentence_ends[0] - 1 + (tokens[:1] == [" "])  # A prompt has `START`, and no leading space.
            tokens = [*tokens[:before_end], "</s>"]
        return vocabulary.ids(tokens[: max(self.predictor.order - 1, 1)])

    def _likelihoods(self, context: Ids, candidates: Ids, following: Ids) -> Floats:
        """Return, for each candidate, a number proportional to the probability of the ids that follow it."""
        context = context[max(len(context) - self.predictor.order + 2, 0) :]
        template = np.concatenate(([GAP], context, [START], following)).astype(np.int32)
        gap = 1 + len(context)

        def log10_likelihoods(first: int) -> Floats:
            some = candidates[first : first + _CANDIDATES_AT_ONCE]
            rows = np.tile(template, (len(some), 1))
            rows[:, gap] = some
            return self.predictor.log10_probs(rows.ravel()).reshape(rows.shape)[:, gap + 1 :].sum(axis=1)

        log10 = np.concatenate(list(thread_map(log10_likelihoods, range(0, len(candidates), _CANDIDATES_AT_ONCE))))
        return 10 ** (log10 - max(log10.max(), -1e4))
