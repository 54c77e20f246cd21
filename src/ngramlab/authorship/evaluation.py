"""How often the answers are right, and whether their probabilities mean what they say, on works not trained on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np

from ngramlab.authorship.questions.attribute import Attribution
from ngramlab.authorship.settings import NOBODY, SURE
from ngramlab.documents.classifier.evaluation import Evaluation
from ngramlab.errors import InputError
from ngramlab.runtime.progress import log


class Outcome(NamedTuple):
    """An answer, the true author as the model spells them, and whether they are a candidate."""

    answer: Attribution
    author: str
    is_member: bool

    @property
    def truth(self) -> str:
        return self.author if self.is_member else NOBODY

    @property
    def given(self) -> tuple[str, float]:
        """The answer that counts for accuracy, and its probability.

        For a candidate's text that is the closest author. For a stranger's it is the label, or `NOBODY`.
        """
        if self.is_member and self.answer.tokens:
            return self.answer.closest, self.answer.closest_probability
        return self.answer.label or NOBODY, self.answer.probability

    @property
    def is_sure(self) -> bool:
        return self.answer.label is not None and self.answer.probability > SURE


@dataclass(frozen=True)
class Mistake:
    source: str
    author: str
    label: str | None
    probability: float


@dataclass(frozen=True)
class AuthorEvaluation(Evaluation):
    """A candidate's text is right if its author is the closest, and a stranger's if it gets "none of these".

    `duplicates` counts the documents that were left out because their text had been trained on.
    """

    #: The shares of documents that are given to the right author, and to a wrong one, with a probability above 0.9.
    sure_and_right: float = 0.0
    sure_and_wrong: float = 0.0
    #: The shares that get "none of these": of all documents, and of the candidates' and strangers', if any.
    none_of_these: float = 0.0
    members_rejected: float | None = None
    strangers_rejected: float | None = None
    #: Each method's accuracy alone, on the documents by candidates.
    methods: dict[str, float] = field(default_factory=dict)
    #: The authors who were no candidates, with their numbers of documents.
    unknown_authors: dict[str, int] = field(default_factory=dict)
    mistakes: list[Mistake] = field(default_factory=list)


def summarise(outcomes: Sequence[Outcome], folds: int | None = None) -> AuthorEvaluation:
    """Judge the answers, leaving out those on texts that were trained on."""
    seen = [outcome.answer.source for outcome in outcomes if outcome.answer.seen]
    outcomes = [outcome for outcome in outcomes if not outcome.answer.seen]
    if not outcomes:
        raise InputError("The model was trained on all these texts. Give other works, or --folds to hold some out.")
    if seen:
        log.warning(
            "Left out %s of the texts, such as %s, since their words were trained on.", f"{len(seen):,}", seen[0]
        )
    members = [outcome for outcome in outcomes if outcome.is_member]
    strangers = [outcome for outcome in outcomes if not outcome.is_member]

    given, probabilities = map(np.array, zip(*(outcome.given for outcome in outcomes), strict=True))
    labels = np.unique(given)
    # A row a text and a column a label, in which only the given answer has a probability.
    table = (given[:, None] == labels) * probabilities.clip(1e-9)[:, None]
    common = AuthorEvaluation.of([outcome.truth for outcome in outcomes], labels.tolist(), table)
    methods = dict.fromkeys(method for outcome in members for method in outcome.answer.methods)
    return replace(
        cast(AuthorEvaluation, common),
        macro_f1=float(np.mean([figures.f1 for figures in common.classes if figures.documents])),
        duplicates=len(seen),
        folds=folds,
        sure_and_right=_share(o.is_sure and o.answer.label == o.truth for o in outcomes),
        sure_and_wrong=_share(o.is_sure and o.answer.label != o.truth for o in outcomes),
        none_of_these=_rejected(outcomes),
        members_rejected=_rejected(members) if members else None,
        strangers_rejected=_rejected(strangers) if strangers else None,
        methods={method: _share(o.answer.methods.get(method) == o.author for o in members) for method in methods},
        unknown_authors=dict(Counter(outcome.author for outcome in strangers)),
        mistakes=[_mistake(outcome) for outcome in outcomes if outcome.given[0] != outcome.truth],
    )


def _mistake(outcome: Outcome) -> Mistake:
    label, probability = outcome.given
    return Mistake(outcome.answer.source, outcome.author, None if label == NOBODY else label, probability)


def _rejected(outcomes: Sequence[Outcome]) -> float:
    """Return the share of the texts that got "none of these"."""
    return _share(outcome.answer.label is None for outcome in outcomes)


def _share(flags: Iterable[bool]) -> float:
    return float(np.mean(list(flags)))
