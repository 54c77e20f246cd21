"""How often the answers are right, and whether their probabilities mean what they say, on works not trained on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from ngramlab.authorship.questions.attribute import Attribution
from ngramlab.documents.classifier.evaluation import Evaluation
from ngramlab.errors import InputError
from ngramlab.runtime.progress import log

NOBODY = "(none of these)"
SURE = 0.9


@dataclass(frozen=True)
class Mistake:
    source: str
    author: str
    label: str | None
    probability: float


@dataclass(frozen=True)
class AuthorEvaluation(Evaluation):
    """For a text by someone who was no candidate, the right answer is "none of these".

    `duplicates` counts the documents that were left out because their text had been trained on.
    """

    #: The shares of documents that are given to the right author, and to a wrong one, with a probability above 0.9.
    sure_and_right: float = 0.0
    sure_and_wrong: float = 0.0
    none_of_these: float = 0.0
    #: Each method's accuracy alone, on the documents by candidates.
    methods: dict[str, float] = field(default_factory=dict)
    #: The authors who were no candidates, with their numbers of documents.
    unknown_authors: dict[str, int] = field(default_factory=dict)
    mistakes: list[Mistake] = field(default_factory=list)


def summarise(results: Sequence[tuple[Attribution, str, bool]], folds: int | None = None) -> AuthorEvaluation:
    """Judge the answers, given each text's true author and whether the model that answered knew them."""
    kept, left_out = [row for row in results if not row[0].seen], [row[0].source for row in results if row[0].seen]
    if not kept:
        raise InputError("The model was trained on all these texts. Give other works, or --folds to hold some out.")
    if seen := len(left_out):
        log.warning(
            "Left out %s of the texts, such as %s, since their words were trained on.", f"{seen:,}", left_out[0]
        )
    answers, names, known = [row[0] for row in kept], np.array([r[1] for r in kept]), np.array([r[2] for r in kept])
    truth, given = np.where(known, names, NOBODY), np.array([answer.label or NOBODY for answer in answers])
    right, p = truth == given, np.array([answer.probability for answer in answers])
    labels, sure = np.unique(given), (p > SURE) & (given != NOBODY)
    common = AuthorEvaluation.of(truth.tolist(), labels.tolist(), (given[:, None] == labels) * p.clip(1e-9)[:, None])
    votes = Counter(
        m for answer, name in zip(answers, truth, strict=True) for m, a in answer.methods.items() if a == name
    )
    methods = dict.fromkeys(method for answer in answers for method in answer.methods) if known.any() else ()
    return replace(
        cast(AuthorEvaluation, common),
        macro_f1=float(np.mean([figures.f1 for figures in common.classes if figures.documents])),
        duplicates=seen,
        folds=folds,
        sure_and_right=float((sure & right).mean()),
        sure_and_wrong=float((sure & ~right).mean()),
        none_of_these=float((given == NOBODY).mean()),
        methods={method: votes[method] / int(known.sum()) for method in methods},
        unknown_authors=dict(Counter(names[~known].tolist())),
        mistakes=[
            Mistake(answers[i].source, str(names[i]), answers[i].label, float(p[i])) for i in np.flatnonzero(~right)
        ],
    )
