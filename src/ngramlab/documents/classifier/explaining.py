"""The words behind one verdict, found for any method by hiding each word in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ngramlab.display import Displayed
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.words import Weighted
from ngramlab.estimators.checks import Array
from ngramlab.text.documents import Document

_HIDDEN = "\N{OBJECT REPLACEMENT CHARACTER}"
#: The copies of a text hold about this many tokens in all. In a long text, only the likeliest words are tried.
_TOKENS = 3_000_000
_LEAST_TRIED = 30


@dataclass(frozen=True)
class Explanation(Displayed):
    """Why `label` and not `rival`. A word's weight is how far the log odds between the two fall when it is hidden."""

    source: str
    label: str
    probability: float
    rival: str
    rival_probability: float
    supporting: list[Weighted]
    opposing: list[Weighted]


def explain(
    document: Document, probabilities: Callable[[Sequence[str]], Array], labels: list[str], code: int | None, top: int
) -> Explanation:
    """Set the label numbered `code`, or else the likeliest, against its strongest rival."""
    p = probabilities([document.text])[0]
    code = int(p.argmax()) if code is None else code
    rival = int(np.where(np.arange(len(p)) == code, -1, p).argmax())

    def log_odds(texts: Sequence[str]) -> Array:
        P = probabilities(texts) + 1e-300
        return np.log(P[:, code]) - np.log(P[:, rival])

    effects = _word_effects(document.text, log_odds)
    supporting = [effect for effect in effects if effect.weight > 1e-4][: top or None]
    opposing = [effect for effect in reversed(effects) if effect.weight < -1e-4][: top or None]
    both = labels[code], float(p[code]), labels[rival], float(p[rival])
    return Explanation(document.source, *both, supporting, opposing)


def _word_effects(text: str, lead: Callable[[Sequence[str]], Array]) -> list[Weighted]:
    """Return the words with how much `lead`, a number for each text, falls without them. The largest come first."""
    encoded = Encoded.of([text])
    ids, names = encoded.ids[1:-1], encoded.vocabulary.names
    words, counts = np.unique(ids, return_counts=True)
    if len(words) > (most := max(_TOKENS // max(len(ids), 1), _LEAST_TRIED)):
        alone = lead(names[words].tolist())
        words = words[np.argsort(-np.abs(alone - np.median(alone)) * np.log1p(counts), kind="stable")[:most]]
    tokens, step = names[ids], max(_TOKENS // 4 // max(len(ids), 1), 1)
    leads = [lead([" ".join(tokens)])]
    for first in range(0, len(words), step):
        leads.append(lead([" ".join(np.where(ids == word, _HIDDEN, tokens)) for word in words[first : first + step]]))
    falls = leads[0] - np.concatenate(leads)[1:]
    return [Weighted(names[words[k]], float(falls[k])) for k in np.argsort(-falls, kind="stable")]
