"""Evaluating a recipe on every document, each by a model that saw neither it nor a near-copy of it."""

from collections.abc import Callable

import numpy as np

from ngramlab.documents.classifier.evaluation import Evaluation, MultiEvaluation, judge_one_label
from ngramlab.documents.classifier.folds import fold_groups
from ngramlab.documents.classifier.recipes import Recipe
from ngramlab.documents.classifier.targets import Targets, as_tuples
from ngramlab.documents.classifier.training import is_blank
from ngramlab.documents.classifier.verdicts import Answers
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.trained import hold_out
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array
from ngramlab.text.documents import Documents


def cross_validate(
    found: Documents,
    recipe: Recipe,
    folds: int,
    threshold: float | None,
    answer: Callable[[Documents, list[str]], Answers],
) -> Evaluation | MultiEvaluation:
    """Judge `answer(known, texts)`, which trains on the known documents of a fold and answers its held-out texts."""
    targets = Targets.of(found.labels)
    groups = fold_groups(Encoded.of(found.texts, recipe.tokenizer), targets.codes)
    distinct = len(np.unique(groups))
    if distinct < folds:
        raise InputError(f"{distinct} different documents cannot fill {folds} folds. Give more, or fewer --folds.")
    column_of = {label: column for column, label in enumerate(targets.labels)}
    P = np.zeros((len(found), len(targets.labels)))
    is_given = np.zeros(P.shape, bool)

    def answer_fold(train: Array, test: Array) -> None:
        known = found.take(i for i in train.tolist() if not is_blank(found.texts[i]))
        labels = sorted({label for own in as_tuples(known.labels) for label in own})
        cells = np.ix_(test, np.array([column_of[label] for label in labels], int))
        if len(labels) < 2:  # There is nothing to tell apart.
            P[cells], is_given[cells] = 1, True
            return
        answers = answer(known, found.take(test.tolist()).texts)
        P[cells] = answers.probabilities
        if answers.is_given is not None:
            is_given[cells] = answers.is_given

    hold_out(targets.codes.tolist(), groups, folds, recipe.seed, answer_fold)
    copies = len(found) - distinct
    if targets.several:
        return MultiEvaluation.of(found.labels, targets.labels, P, is_given, copies, folds)
    return judge_one_label(found.labels, targets.labels, P, threshold, copies, folds)
