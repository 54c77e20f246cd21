"""The words behind one verdict, found for any method by hiding each word in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ngramlab.display import Displayed
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.words import Weighted
from ngramlab.estimators.checks import Array
from ngramlab.text.batches import Record
from ngramlab.text.tokens.tokenizer import Tokenizer

#: What replaces a hidden word, so that its neighbours do not join into a new n-gram.
_HIDDEN = "\N{OBJECT REPLACEMENT CHARACTER}"
#: About this many tokens are scored to explain one text, though `_LEAST_TRIED` words are tried however long it is.
_TOKENS = 3_000_000
_LEAST_TRIED = 30
#: A word that moves the log odds by less than this is not shown.
_LEAST_EFFECT = 1e-4
EXPLANATION_COLUMNS = ("source", "label", "probability", "rival", "word", "weight")


@dataclass(frozen=True)
class Explanation(Displayed):
    """Why `label` and not `rival`. A word's weight is how far the log odds between the two fall when it is hidden.

    Where a document may have several labels, the rival of "grain" is "not grain".
    """

    source: str
    label: str
    probability: float
    rival: str
    rival_probability: float
    supporting: list[Weighted]
    opposing: list[Weighted]

    def as_columns(self) -> dict[str, list[Any]]:
        """Return a row for each word."""
        verdict = (self.source, self.label, self.probability, self.rival)
        rows = [(*verdict, word, weight) for word, weight in self.supporting + self.opposing]
        return {name: [row[k] for row in rows] for k, name in enumerate(EXPLANATION_COLUMNS)}


@dataclass(frozen=True)
class Explainer:
    """Explains the `probabilities` that a model gives to texts, in a column for each of `labels`."""

    probabilities: Callable[[Sequence[str]], Array]
    labels: list[str]
    several_labels: bool
    tokenizer: Tokenizer

    def explain(self, record: Record, code: int | None, top: int) -> Explanation:
        """Set the label numbered `code`, or else the likeliest, against its strongest rival.

        Each side keeps its `top` words, or all of them for 0.
        """
        p = self.probabilities([record.text])
        own = int(p.argmax()) if code is None else code
        rival = int(np.where(np.arange(len(self.labels)) == own, -1, p[0]).argmax())

        def of_rival(P: Array) -> Array:
            return 1 - P[:, own] if self.several_labels else P[:, rival]

        def log_odds(texts: Sequence[str]) -> Array:
            P = self.probabilities(texts)
            return np.log(P[:, own] + 1e-300) - np.log(of_rival(P) + 1e-300)

        effects = _word_effects(Encoded.of([record.text], self.tokenizer), log_odds)
        return Explanation(
            source=record.name,
            label=self.labels[own],
            probability=float(p[0, own]),
            rival=f"not {self.labels[own]}" if self.several_labels else self.labels[rival],
            rival_probability=float(of_rival(p)[0]),
            supporting=[effect for effect in effects if effect.weight > _LEAST_EFFECT][: top or None],
            opposing=[effect for effect in reversed(effects) if effect.weight < -_LEAST_EFFECT][: top or None],
        )


def _word_effects(text: Encoded, log_odds: Callable[[Sequence[str]], Array]) -> list[Weighted]:
    """Return words of one text, each with how far the text's log odds fall when it is hidden. The largest come first.

    Each word needs its own version of the text to be scored, so of a long text only the most promising are tried.
    """
    ids, names = text.ids[1:-1], text.vocabulary.names
    affordable_versions = _TOKENS // max(len(ids), 1)
    words = _promising_words(ids, names, log_odds, max(affordable_versions, _LEAST_TRIED))
    tokens = names[ids]
    (whole,) = log_odds([" ".join(tokens)])
    falls, step = np.empty(len(words)), max(affordable_versions // 4, 1)
    for first in range(0, len(words), step):
        versions = [" ".join(np.where(ids == word, _HIDDEN, tokens)) for word in words[first : first + step]]
        falls[first : first + step] = whole - log_odds(versions)
    return [Weighted(names[words[k]], float(falls[k])) for k in np.argsort(-falls, kind="stable")]


def _promising_words(ids: Array, names: Array, log_odds: Callable[[Sequence[str]], Array], most: int) -> Array:
    """Return up to `most` of a text's distinct ids: those that occur often and have extreme log odds alone."""
    words, counts = np.unique(ids, return_counts=True)
    if len(words) <= most:
        return words
    alone = log_odds(names[words].tolist())
    likely_effects = np.abs(alone - np.median(alone)) * np.log1p(counts)
    return words[np.argsort(-likely_effects, kind="stable")[:most]]
