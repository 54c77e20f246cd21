"""From texts to a score for each class, by features and estimators or by a language model a class.

Fitting gives a scorer and its scores for held-out documents. Scoring also tells which texts hold anything known.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ngramlab.documents.encoded import Encoded, translation
from ngramlab.documents.features import Features
from ngramlab.documents.folds import Fold
from ngramlab.documents.recipes import Recipe
from ngramlab.documents.states import load_state, save_state
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.contract import clone, score_columns
from ngramlab.estimators.calibration import Calibrator
from ngramlab.estimators.linear_svm import LinearSVM
from ngramlab.estimators.metrics import log_loss
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.vocabulary import SPECIAL

#: Each class's model is mixed with this much of the pooled one, which stops the largest class from winning by size.
POOLED_SHARE = 0.5


class FeatureScorer:
    def __init__(self, features: Features, reducer: Any, classifier: Any) -> None:
        self.features, self.reducer, self.classifier = features, reducer, classifier

    @classmethod
    def fit(cls, recipe: Recipe, texts: list[str], codes: Array, folds: list[Fold]) -> tuple["FeatureScorer", Array]:
        features = Features(recipe.blocks(len(texts), int(codes.max()) + 1))
        X = features.fit_transform(texts)
        if 2 * np.count_nonzero(np.diff(X.indptr)) < len(texts) and not (recipe.words or recipe.chars):
            features = Features(Recipe(chars=(2, 4)).blocks(len(texts), int(codes.max()) + 1))  # No word recurs.
            X = features.fit_transform(texts)
        if not X.nnz:
            raise InputError("The documents share none of these n-grams. Give lower --words or --chars, or more text.")
        reducer = recipe.reducer(len(texts))
        unseen = [features.as_unseen(X, *fold) for fold in folds]
        if reducer is not None:
            X = reducer.fit_transform(X)
            unseen = list(map(reducer.transform, unseen))
        candidates = recipe.classifiers(min([len(texts), *(len(train) for train, _ in folds)]))
        if not folds:
            return cls(features, reducer, candidates[-1].fit(X, codes)), np.empty(0)
        truth = np.concatenate([codes[test] for _, test in folds])
        held_out = [
            np.concatenate(
                [_scores(_fitted(each, X, codes, train), rows) for (train, _), rows in zip(folds, unseen, strict=True)]
            )
            for each in candidates
        ]
        best = int(np.argmin([_loss(scores, truth) for scores in held_out]))
        return cls(features, reducer, candidates[best].fit(X, codes)), held_out[best]

    @classmethod
    def load(cls, store: Store, recipe: Recipe, classes: int) -> "FeatureScorer":
        features = Features.load(store)
        reducer, classifier, inputs = recipe.reducer(2), recipe.classifiers(1)[0], len(features)
        if recipe.method == "neighbours":
            classifier.n_neighbours = max(int(store.meta("neighbours")), 1)
        if reducer is not None:
            inputs = load_state(store, "reducer.", reducer, inputs)
        load_state(store, "classifier.", classifier, inputs, classes)
        return cls(features, reducer, classifier)

    def save(self, writer: Writer) -> None:
        self.features.save(writer)
        if self.reducer is not None:
            save_state(writer, "reducer.", self.reducer)
        if hasattr(self.classifier, "n_neighbours"):
            writer.meta("neighbours", self.classifier.n_neighbours)
        save_state(writer, "classifier.", self.classifier)

    def scores(self, texts: Sequence[str]) -> tuple[Array, Array]:
        X = self.features.transform(texts)
        return _scores(self.classifier, X if self.reducer is None else self.reducer.transform(X)), np.diff(X.indptr) > 0


class LikelihoodScorer:
    """Scores (ln p(text | class) + ln p(class)) / √tokens. Tokens are not independent, so evidence grows slowly."""

    def __init__(self, models: Any, log_priors: Array) -> None:
        self.models, self.log_priors = models, log_priors

    @classmethod
    def fit(cls, recipe: Recipe, texts: list[str], codes: Array, folds: list[Fold]) -> tuple["LikelihoodScorer", Array]:
        from ngramlab.documents.likelihood import ClassModels

        encoded, order = Encoded.of(texts), recipe.blocks(1, 1)[0].high if recipe.words else 2

        def fitted(rows: Any) -> "LikelihoodScorer":
            models = ClassModels.fit(encoded.take(rows), codes[rows], order=order)
            return cls(models, np.log(np.bincount(codes[rows]) / len(rows)))

        held_out = [fitted(train)._scores(encoded.take(test))[0] for train, test in folds]
        return fitted(np.arange(len(codes))), np.concatenate(held_out) if held_out else np.empty(0)

    @classmethod
    def load(cls, store: Store, recipe: Recipe, classes: int) -> "LikelihoodScorer":
        from ngramlab.documents.likelihood import ClassModels

        scorer = cls(ClassModels.load(store), store.array("log_priors"))
        if not scorer.log_priors.shape == (scorer.models.classes,) == (classes,):
            raise ValueError("its models do not match its labels")
        return scorer

    def save(self, writer: Writer) -> None:
        self.models.save(writer)
        writer.append("log_priors", self.log_priors)

    def scores(self, texts: Sequence[str]) -> tuple[Array, Array]:
        return self._scores(Encoded.of(texts))

    def _scores(self, encoded: Encoded) -> tuple[Array, Array]:
        totals = self.models.log_likelihoods(encoded, POOLED_SHARE, known_only=True)
        is_known = translation(encoded.vocabulary, self.models.vocabulary) >= len(SPECIAL)
        known = np.diff(np.concatenate(([0], np.cumsum(is_known[encoded.ids])))[encoded.offsets])
        return (totals[:, :-1] - totals[:, -1:] + self.log_priors) / np.sqrt(known + 1)[:, None], known > 0


def scorer_for(recipe: Recipe) -> type[FeatureScorer] | type[LikelihoodScorer]:
    return LikelihoodScorer if recipe.method == "likelihood" else FeatureScorer


def _fitted(classifier: Any, X: Any, codes: Array, train: Array) -> Any:
    if isinstance(classifier, LinearSVM):  # It passes over rows of weight 0, which saves copying the others.
        return clone(classifier).fit(X, codes, np.bincount(train, minlength=len(codes)))
    return clone(classifier).fit(X[train], codes[train])


def _loss(scores: Array, truth: Array) -> float:
    classes = np.arange(scores.shape[1])
    return log_loss(truth, Calibrator().fit(scores, truth, classes).predict_proba(scores), classes)


def _scores(classifier: Any, X: Any) -> Array:
    """Return decision values, or shares of a vote on a like scale."""
    if hasattr(classifier, "decision_function"):
        return score_columns(classifier.decision_function(X))
    return np.log(classifier.predict_proba(X) + 0.01)
