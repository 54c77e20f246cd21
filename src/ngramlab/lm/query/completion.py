"""Ranking the next tokens, or the ways to finish a word that is partly typed."""

import unicodedata
from bisect import bisect_left
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import regex

from ngramlab.errors import UsageError
from ngramlab.lm.trie.predictor import Floats
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import SPECIAL, START, Vocabulary


class Prediction(NamedTuple):
    token: str
    probability: float


def split_partial(text: str, tokenizer: Tokenizer) -> tuple[str, str]:
    """Return the text before the word that is being typed at its end, and that word's start as the model spells it."""
    if tokenizer.unit == "char":
        raise UsageError("A character model predicts characters, not the ends of words. Leave out --complete.")
    if not tokenizer.pretokenized:
        text = unicodedata.normalize("NFC", text)
    pattern = r"(?r)[^ \t-\r]+\Z" if tokenizer.pretokenized else r"(?r)\w[\w'’-]*\Z"
    if not (found := regex.search(pattern, text)):
        return text, ""
    tokens = Encoder(tokenizer).gram(found[0])
    # A hyphen or an apostrophe joins the word only once a letter follows it.
    start = "".join(tokens) if tokenizer.pretokenized or found[0][-1] in "'’-" else "".join(tokens[-1:])
    return text[: max(len(text) - len(start), found.start())], start


def ranked(
    p: Floats, vocabulary: Vocabulary, top: int, start: str = "", more: Mapping[str, float] | None = None
) -> list[Prediction]:
    """Return the `top` likeliest tokens, or all for 0. Ties go to the lower id.

    Given a word's `start`, return only tokens that have it, each with its share of their probability. They include
    `more`, which are tokens from outside the vocabulary with their probabilities.
    """
    if top < 0:
        raise UsageError(f"top is {top}. Give a number from 1, or 0 for all.")
    ids = _starting_with(start, vocabulary) if start else np.delete(np.arange(len(p)), START)
    others = [(token, share) for token, share in (more or {}).items() if start and token.startswith(start)]
    p = p[ids]
    total = (p.sum() + sum(share for _, share in others) or 1.0) if start else 1.0
    best = np.flatnonzero(p >= np.partition(p, -top)[-top]) if 0 < top < len(p) else np.arange(len(p))
    best = best[np.argsort(-p[best], kind="stable")][: top or None]
    found = list(map(Prediction, vocabulary.spell(ids[best].astype(np.int32)), (p[best] / total).tolist()))
    if others:
        found += [Prediction(token, float(share / total)) for token, share in others]
        found.sort(key=lambda prediction: -prediction.probability)
    return found[: top or None]


def _starting_with(start: str, vocabulary: Vocabulary) -> np.ndarray:
    """Return the ids of the tokens that begin so. A model's vocabulary is in byte order, and no token holds 0xFF."""
    ids, key = range(len(vocabulary)), start.encode(errors="replace")
    first, stop = (
        bisect_left(ids, bound, len(SPECIAL), key=lambda k: vocabulary.encoded(k, k + 1)[0])
        for bound in (key, key + b"\xff")
    )
    return np.arange(first, stop)
