"""The two questions about a whole text: which of the candidates wrote it, and did this one?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from ngramlab.authorship.methods.likelihood import Grammar, token_means
from ngramlab.authorship.methods.method import Evidence, Explainer
from ngramlab.authorship.training import Learnt
from ngramlab.authorship.views import Views
from ngramlab.display import Displayed
from ngramlab.documents.copies import seen
from ngramlab.text.documents import Document

#: The prior probability that none of the candidates wrote a text.
UNLISTED = 0.1
_LN10 = math.log(10)
#: The usual forensic words for a likelihood ratio, by its lowest power of ten.
_STRENGTHS = ((3, "very strong"), (2, "strong"), (1, "moderate"), (0.3, "weak"), (0, "no"))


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
    probability: float
    #: Each listed candidate's probability, likeliest first.
    scores: dict[str, float]
    none_probability: float
    tokens: int
    #: Whom each method would name.
    methods: dict[str, str]
    methods_agree: bool
    #: Whether the text was trained on, in which case the answer proves nothing.
    seen: bool
    candidates: list[Candidate]
    #: The two likeliest authors, between whom `evidence` decides.
    between: list[str]
    evidence: list[Evidence]


@dataclass(frozen=True)
class Verification(Displayed):
    """How much likelier a text is if `author` wrote it than if someone like the model's other authors did."""

    source: str
    author: str
    log10_ratio: float
    likelihood_ratio: float
    #: The probability that the author wrote it, from even odds.
    probability: float
    verdict: str
    tokens: int
    #: What the author's model of masked text saves over the references' mean. All have `reference_tokens` tokens.
    bits_per_token_saved: float
    references: int
    reference_tokens: int
    seen: bool


def attribute(
    learnt: Learnt, documents: Sequence[Document], top: int, unlisted: float, explain: bool = True
) -> Iterator[Attribution]:
    """Yield an answer for each document, with its `top` candidates: all if 0."""
    texts, names = Views.of([d.text for d in documents], learnt.mask), [author.name for author in learnt.authors]
    scores, sizes = learnt.score(texts), texts.sizes.tolist()
    judgement = learnt.calibration.judge(scores, texts.sizes)
    P, ranked = learnt.calibration.probabilities(judgement, unlisted), np.argsort(-judgement.logits, 1, kind="stable")
    methods, z = list(learnt.scorers), judgement.z
    votes, known = z.argmax(axis=2).T.tolist(), seen(texts.unmasked, learnt.fingerprints).tolist()
    lead, logs = cast(Explainer, learnt.scorers[methods[0]]), token_means(scores["likelihood"])
    evidence = lead.explain(*learnt.passages(texts), ranked[:, :2]) if explain else ([] for _ in documents)
    for i, (document, weighed) in enumerate(zip(documents, evidence, strict=True)):
        shown, none = ranked[i, : top or None], float(P[i, -1])
        columns = (shown, P[i, shown], logs[i, shown], z[:, i, shown].T)
        candidates = [
            Candidate(names[a], p, log * sizes[i] / _LN10, -log / math.log(2), dict(zip(methods, own, strict=True)))
            for a, p, log, own in zip(*(column.tolist() for column in columns), strict=True)
        ]
        named = sizes[i] > 0 and none <= 0.5
        yield Attribution(
            source=document.source,
            label=candidates[0].author if named else None,
            probability=candidates[0].probability if named else none,
            scores={candidate.author: candidate.probability for candidate in candidates},
            none_probability=none,
            tokens=sizes[i],
            methods={method: names[a] for method, a in zip(methods, votes[i], strict=True) if sizes[i]},
            methods_agree=sizes[i] > 0 and len(set(votes[i])) == 1,
            seen=known[i],
            candidates=candidates,
            between=[names[a] for a in ranked[i, :2]],
            evidence=weighed,
        )


def verify(learnt: Learnt, documents: Sequence[Document], authors: Sequence[int]) -> Iterator[Verification]:
    """Yield an answer for each document and, within it, for each of these authors."""
    texts, others = Views.of([d.text for d in documents], learnt.mask), len(learnt.authors) - 1
    scores = learnt.score(texts)
    ratios = learnt.calibration.judge(scores, texts.sizes).verification / _LN10
    matched = token_means(scores["grammar"]) / math.log(2)
    saved = matched - (matched.sum(axis=1, keepdims=True) - matched) / others
    size = int(np.median(cast(Grammar, learnt.scorers["grammar"]).models.tokens[:-1]))
    known = seen(texts.unmasked, learnt.fingerprints).tolist()
    for i, tokens in enumerate(texts.sizes.tolist()):
        for a in authors:
            log10, name = float(ratios[i, a]) if tokens else 0.0, learnt.authors[a].name
            figures = (log10, 10**log10, 1 / (1 + 10**-log10), _in_words(log10), tokens, float(saved[i, a]))
            yield Verification(documents[i].source, name, *figures, others, size, known[i])


def _in_words(log10_ratio: float) -> str:
    strength = next(word for least, word in _STRENGTHS if abs(log10_ratio) >= least)
    return f"{strength} evidence {'either way' if strength == 'no' else 'for' if log10_ratio > 0 else 'against'}"
