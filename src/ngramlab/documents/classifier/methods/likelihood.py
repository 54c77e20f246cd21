"""Classifying by one language model a class."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ngramlab.documents.classifier.methods.scorer import ClassScorer
from ngramlab.documents.classifier.recipes import Recipe
from ngramlab.documents.classifier.trials import Task, Trial
from ngramlab.documents.features.class_training import class_models
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.features.likelihood import ClassModels
from ngramlab.estimators.checks import Array
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.vocabulary import SPECIAL

#: Each class's model is mixed with this much of the pooled one, which stops the largest class from winning by size.
CLASS_POOLED_SHARE = 0.5


@dataclass
class LikelihoodScorer(ClassScorer):
    """Scores (ln p(text | class) + ln p(class)) / √tokens. Tokens are not independent, so evidence grows slowly."""

    models: ClassModels
    log_priors: Array

    @classmethod
    def fit(cls, recipe: Recipe, texts: Encoded, task: Task) -> tuple["LikelihoodScorer", Trial | None]:
        """Use the highest order of `recipe.words`, or else choose between bigrams and unigrams on the folds."""
        codes = task.targets.codes

        def fitted(order: int, rows: Array) -> "LikelihoodScorer":
            return cls(class_models(texts.take(rows), codes[rows], order), np.log(np.bincount(codes[rows]) / len(rows)))

        def held_out_scores(order: int) -> list[Array]:
            return [fitted(order, train).scores(texts.take(test))[0] for train, test in task.folds]

        orders = [recipe.blocks()[0].high] if recipe.words else [2, 1]
        order, trial = task.choose(orders, held_out_scores, default=orders[-1])
        return fitted(order, np.arange(len(codes))), trial

    @classmethod
    def load(cls, store: Store, recipe: Recipe, labels: int) -> Self:
        scorer = cls(ClassModels.load(store), store.array("log_priors"))
        if not scorer.log_priors.shape == (scorer.models.classes,) == (labels,):
            raise ValueError("its models do not match its labels")
        return scorer

    def save(self, writer: Writer) -> None:
        self.models.save(writer)
        writer.append("log_priors", self.log_priors)

    def scores(self, texts: Encoded) -> tuple[Array, Array]:
        totals = self.models.log_likelihoods(texts, CLASS_POOLED_SHARE, known_only=True)
        log_ratios = totals[:, :-1] - totals[:, -1:]
        is_known = self.models.has_seen(texts.vocabulary)
        is_known[: len(SPECIAL)] = False
        known_before = np.concatenate(([0], np.cumsum(is_known[texts.ids])))
        known_tokens = np.diff(known_before[texts.offsets])
        return (log_ratios + self.log_priors) / np.sqrt(known_tokens + 1)[:, None], known_tokens > 0
