"""Did this one author write a text? The other writers of the model stand for everyone else."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ngramlab.authorship.judging.error_rates import ErrorRate, look_up
from ngramlab.authorship.learnt import Learnt
from ngramlab.authorship.methods.likelihood import Grammar
from ngramlab.authorship.settings import STRENGTHS
from ngramlab.authorship.views import Views
from ngramlab.display import Displayed
from ngramlab.documents.copies import fingerprints, seen
from ngramlab.text.records import Record

CANNOT_TELL = "cannot tell"


@dataclass(frozen=True)
class Verification(Displayed):
    """How much likelier a text is if `author` wrote it than if someone else did."""

    source: str
    author: str
    log10_ratio: float
    likelihood_ratio: float
    #: The probability that the author wrote it, from even odds.
    probability: float
    #: Such as "moderate evidence for", or "cannot tell".
    verdict: str
    error_rate: ErrorRate | None
    tokens: int
    #: What the author's model of masked text saves over the mean of the other writers' models, the `references`.
    #: Each of those models is built from about `reference_tokens` tokens.
    bits_per_token_saved: float
    references: int
    reference_tokens: int
    #: Whether "someone else" includes strangers. A model of format 1 weighs only its other authors.
    allows_for_strangers: bool
    seen: bool

    def as_dict(self) -> dict[str, Any]:
        """Return the answer as a row of a table."""
        names = ("source", "author", "verdict", "log10_ratio", "probability", "tokens", "seen")
        return {name: getattr(self, name) for name in names}


def verify(learnt: Learnt, records: Sequence[Record], authors: Sequence[int]) -> Iterator[Verification]:
    """Yield an answer for each text and, within it, for each of these authors."""
    texts = learnt.views([record.text for record in records])
    scores = learnt.score(texts)
    ratios = learnt.judge.weigh(scores, texts.sizes).verification / math.log(10)
    log2_probs = scores.masked_log_probs / math.log(2)
    references = log2_probs.shape[1] - 1
    saved = log2_probs - (log2_probs.sum(axis=1, keepdims=True) - log2_probs) / references
    reference_tokens = int(np.median(cast(Grammar, learnt.scorers["grammar"]).models.tokens[:-1]))
    are_seen = seen(texts.unmasked, learnt.fingerprints).tolist()
    for row, (record, tokens) in enumerate(zip(records, texts.sizes.tolist(), strict=True)):
        for code in authors:
            log10_ratio = float(ratios[row, code]) if tokens else 0.0
            verdict = in_words(log10_ratio)
            yield Verification(
                source=record.name,
                author=learnt.authors[code].name,
                log10_ratio=log10_ratio,
                likelihood_ratio=10**log10_ratio,
                probability=1 / (1 + 10**-log10_ratio),
                verdict=verdict,
                error_rate=look_up(learnt.error_rates, verdict, tokens),
                tokens=tokens,
                bits_per_token_saved=float(saved[row, code]),
                references=references,
                reference_tokens=reference_tokens,
                allows_for_strangers=bool(learnt.judge.fit_tests),
                seen=are_seen[row],
            )


def verify_alone(known: Sequence[str], records: Sequence[Record], author: str) -> Iterator[Verification]:
    """Answer where there is no other writer to compare with.

    A likelihood ratio needs to know how much writers differ, which one writer's texts cannot show. So it is 1.
    """
    texts = Views.of([record.text for record in records])
    are_seen = seen(texts.unmasked, fingerprints(Views.of(known).unmasked)).tolist()
    for record, tokens, is_seen in zip(records, texts.sizes.tolist(), are_seen, strict=True):
        yield Verification(
            source=record.name,
            author=author,
            log10_ratio=0.0,
            likelihood_ratio=1.0,
            probability=0.5,
            verdict=CANNOT_TELL,
            error_rate=None,
            tokens=tokens,
            bits_per_token_saved=0.0,
            references=0,
            reference_tokens=0,
            allows_for_strangers=True,
            seen=is_seen,
        )


def in_words(log10_ratio: float) -> str:
    """Return the verdict for a ratio, such as "moderate evidence for" or "cannot tell"."""
    for strength, least in STRENGTHS.items():
        if abs(log10_ratio) >= least:
            return f"{strength} evidence {'for' if log10_ratio > 0 else 'against'}"
    return CANNOT_TELL
