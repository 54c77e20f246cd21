"""The evidence in context: where a questioned text uses each n-gram that weighed in its attribution."""

from typing import NamedTuple

import numpy as np

from ngramlab.authorship.questions.attribute import Attribution
from ngramlab.authorship.views import Views
from ngramlab.documents.features.encoded import Encoded
from ngramlab.estimators.checks import Array
from ngramlab.text.tokens.tokenizer import Tokenizer

_CONTEXT_TOKENS = 7
_MOST_USES = 2


class Context(NamedTuple):
    left: str
    match: str
    right: str


def contexts(answer: Attribution, text: Views) -> list[list[Context]]:
    """Return the first uses of each n-gram of the evidence. `text` is the answer's text, as its model reads it."""
    tokens = text.written.vocabulary.names[text.written.ids]
    found = []
    for item in answer.evidence:
        gram = item.ngram.split(" ")
        # Each method reads words in one of these views, and evidence does not say which. Take the one whose count fits.
        views = [text.masked] if item.kind == "pattern" else [text.cased, text.lower]
        starts = max((_starts(view, gram) for view in views), key=lambda starts: len(starts) == item.count)
        found.append([_context(tokens, start, start + len(gram)) for start in starts[:_MOST_USES].tolist()])
    return found


def _starts(text: Encoded, gram: list[str]) -> Array:
    """Return the index of every token at which the n-gram begins."""
    starts = np.arange(len(text.ids) - len(gram) + 1)
    for offset, token in enumerate(gram):
        starts = starts[(text.vocabulary.names == token)[text.ids[starts + offset]]]
    return starts


def _context(tokens: Array, start: int, stop: int) -> Context:
    left, right = tokens[max(start - _CONTEXT_TOKENS, 0) : start], tokens[stop : stop + _CONTEXT_TOKENS]
    return Context(_joined(left), _joined(tokens[start:stop]), _joined(right))


def _joined(tokens: Array) -> str:
    return Tokenizer().join(tokens.tolist())[0]
