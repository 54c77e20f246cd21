"""Who wrote a text: which candidate is closest, and is that close enough?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ngramlab.authorship.judging.error_rates import NAMED, NAMED_SURELY, REJECTED, ErrorRate, look_up
from ngramlab.authorship.learnt import Learnt
from ngramlab.authorship.methods.method import Evidence
from ngramlab.authorship.settings import NOBODY, SURE, UNLISTED
from ngramlab.display import Displayed
from ngramlab.documents.copies import seen
from ngramlab.text.records import Record

_LN10 = math.log(10)


@dataclass(frozen=True)
class Candidate:
    """How one author fits a text. `z` is, by method, how many deviations above other people's texts it scores."""

    author: str
    probability: float
    log10_likelihood: float
    bits_per_token: float
    z: dict[str, float]


@dataclass(frozen=True)
class Attribution(Displayed):
    """Who wrote a text. `label` is None if "none of these" is likelier than not, and for a text with no words."""

    source: str
    label: str | None
    #: The probability of that answer, whether it is a name or none.
    probability: float
    #: The likeliest candidate, whether or not the text fits, and their probability if a candidate did write it.
    closest: str
    closest_probability: float
    #: Whether the text is as like `closest` as their own held-out works are. None if the model cannot test that.
    fits: bool | None
    #: The log10 likelihood ratios of a candidate to someone else, and of `closest` to the runner-up.
    log10_ratio: float
    log10_lead: float
    #: Each listed candidate's probability, likeliest first.
    scores: dict[str, float]
    none_probability: float
    #: The prior probability that was given to "none of these".
    unlisted: float
    error_rate: ErrorRate | None
    tokens: int
    #: Whom each method would name.
    methods: dict[str, str]
    methods_agree: bool
    #: Whether the text was trained on, in which case the answer proves nothing.
    seen: bool
    candidates: list[Candidate]
    #: The two likeliest authors, between whom `evidence` decides. With one candidate, the second is of the background.
    between: list[str]
    evidence: list[Evidence]
    text: str = field(repr=False, compare=False)

    def as_dict(self) -> dict[str, Any]:
        """Return the answer as a row of a table. Beside an empty label, `closest` would be read as the answer."""
        names = ("source", "label", "probability", "closest", "fits", "none_probability", "tokens", "seen")
        return {name: getattr(self, name) for name in names} | {"label": self.label or NOBODY}


def attribute(
    learnt: Learnt, records: Sequence[Record], top: int, unlisted: float, explain: bool
) -> Iterator[Attribution]:
    """Yield an answer for each text, with its `top` candidates: all if 0."""
    texts = learnt.views([record.text for record in records])
    scores = learnt.score(texts)
    judgement = learnt.judge.weigh(scores, texts.sizes)
    none = judgement.none_probabilities(unlisted)
    probabilities = judgement.closed * (1 - none[:, None])
    fits = judgement.fits.tolist() if learnt.judge.fit_tests else [None] * len(records)
    are_seen = seen(texts.unmasked, learnt.fingerprints).tolist()

    names = [writer.name for writer in learnt.authors + learnt.background]
    methods, votes = learnt.judge.scorers, judgement.z.argmax(axis=2).tolist()
    pairs = judgement.pairs()
    evidence = learnt.explainer.explain(*learnt.passages(texts), pairs) if explain else ([] for _ in records)
    ranked = np.argsort(-judgement.candidate_logits, axis=1, kind="stable")[:, : top or None].tolist()

    def candidate(row: int, code: int, tokens: int) -> Candidate:
        log_prob = float(scores.word_log_probs[row, code])
        return Candidate(
            author=names[code],
            probability=float(probabilities[row, code]),
            log10_likelihood=log_prob * tokens / _LN10,
            bits_per_token=-log_prob / math.log(2),
            z=dict(zip(methods, judgement.z[row, :, code].tolist(), strict=True)),
        )

    for row, (record, tokens, (closest, rival)) in enumerate(zip(records, texts.sizes.tolist(), pairs, strict=True)):
        candidates = [candidate(row, code, tokens) for code in ranked[row]]
        is_named = tokens > 0 and none[row] <= 0.5
        yield Attribution(
            source=record.name,
            label=names[closest] if is_named else None,
            probability=candidates[0].probability if is_named else float(none[row]),
            closest=names[closest],
            closest_probability=float(judgement.closed[row, closest]),
            fits=fits[row] if tokens else False,
            log10_ratio=float(judgement.listed[row]) / _LN10,
            log10_lead=float(judgement.logits[row, closest] - judgement.logits[row, rival]) / _LN10,
            scores={own.author: own.probability for own in candidates},
            none_probability=float(none[row]),
            unlisted=unlisted,
            error_rate=look_up(learnt.error_rates, _verdict(fits[row], candidates[0].probability, unlisted), tokens),
            tokens=tokens,
            methods={method: names[code] for method, code in zip(methods, votes[row], strict=True)} if tokens else {},
            methods_agree=tokens > 0 and len(set(votes[row])) == 1,
            seen=are_seen[row],
            candidates=candidates,
            between=[names[closest], names[rival]],
            evidence=next(evidence),
            text=record.text,
        )


def _verdict(fits: bool | None, probability: float, unlisted: float) -> str:
    """Return the kind of verdict whose error rate applies. `NAMED_SURELY` was measured only at the default prior."""
    if not fits:
        return REJECTED
    return NAMED_SURELY if probability > SURE and unlisted == UNLISTED else NAMED
