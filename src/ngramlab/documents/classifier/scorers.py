"""From texts to a score for each class, by features and estimators or by a language model a class.

Fitting gives a scorer and its scores for held-out documents. Scoring also tells which texts hold anything known.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ngramlab.documents.classifier.folds import Fold
from ngramlab.documents.classifier.recipes import Recipe
from ngramlab.documents.classifier.states import load_state, save_state
from ngramlab.documents.features.class_training import class_models
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.features.likelihood import ClassModels
from ngramlab.documents.features.matrix import Features
from ngramlab.documents.words import lacks_words
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.contract import clone
from ngramlab.estimators.linear.svm import LinearSVM
from ngramlab.estimators.metrics import log_loss
from ngramlab.estimators.selection.calibration import Calibrator, class_logits
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.tokens.vocabulary import SPECIAL

#: Each class's model is mixed with this much of the pooled one, which stops the largest class from winning by size.
POOLED_SHARE = 0.5


class FeatureScorer:
    """Features, perhaps an estimator that turns them into coordinates, and a classifier."""

    def __init__(self, features: Features, reducer: Any, classifier: Any) -> None:
        self.features, self.reducer, self.classifier = features, reducer, classifier

    @classmethod
    def fit(cls, recipe: Recipe, texts: list[str], codes: Array, folds: list[Fold]) -> tuple["FeatureScorer", Array]:
        features = Features(recipe.blocks(len(texts), int(codes.max()) + 1))
        X = features.fit_transform(texts)
        if not (recipe.words or recipe.chars) and lacks_words(features):
            features = Features(replace(recipe, chars=(2, 4)).blocks(len(texts), int(codes.max()) + 1))
            X = features.fit_transform(texts)
        if not X.nnz:
            raise InputError("The documents share none of these n-grams. Give lower --words or --chars, or more text.")
        reducer = recipe.reducer(len(texts))
        unseen = [features.as_unseen(X, *fold) for fold in folds]
        if reducer is not None:
            X = reducer.fit_transform(X)
            unseen = list(map(reducer.transform, unseen))
        candidates = recipe.classifiers(min([len(texts), *(len(train) for train, _ in folds)]))

        def held_out(candidate: Any) -> list[Array]:
            fits = (_fitted(candidate, X, codes, train) for train, _ in folds)
            return list(map(class_logits, fits, unseen))

        best, scores = _choose(candidates, held_out, codes, folds)
        return cls(features, reducer, best.fit(X, codes)), scores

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
        rows = X if self.reducer is None else self.reducer.transform(X)
        return class_logits(self.classifier, rows), np.diff(X.indptr) > 0


class LikelihoodScorer:
    """Scores (ln p(text | class) + ln p(class)) / √tokens. Tokens are not independent, so evidence grows slowly."""

    def __init__(self, models: ClassModels, log_priors: Array) -> None:
        self.models, self.log_priors = models, log_priors

    @classmethod
    def fit(cls, recipe: Recipe, texts: list[str], codes: Array, folds: list[Fold]) -> tuple["LikelihoodScorer", Array]:
        encoded, orders = Encoded.of(texts), [recipe.blocks(1, 1)[0].high] if recipe.words else [2, 1]

        def fitted(order: int, rows: Array) -> "LikelihoodScorer":
            models = class_models(encoded.take(rows), codes[rows], order)
            return cls(models, np.log(np.bincount(codes[rows]) / len(rows)))

        def held_out(order: int) -> list[Array]:
            return [fitted(order, train)._scores(encoded.take(test))[0] for train, test in folds]

        best, scores = _choose(orders, held_out, codes, folds)
        return fitted(best, np.arange(len(codes))), scores

    @classmethod
    def load(cls, store: Store, recipe: Recipe, classes: int) -> "LikelihoodScorer":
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
        is_known = self.models.has_seen(encoded.vocabulary)
        is_known[: len(SPECIAL)] = False
        known = np.diff(np.concatenate(([0], np.cumsum(is_known[encoded.ids])))[encoded.offsets])
        return (totals[:, :-1] - totals[:, -1:] + self.log_priors) / np.sqrt(known + 1)[:, None], known > 0


Scorer = FeatureScorer | LikelihoodScorer


def scorer_for(recipe: Recipe) -> type[Scorer]:
    return LikelihoodScorer if recipe.method == "likelihood" else FeatureScorer


def _choose(
    candidates: list[Any], held_out: Callable[[Any], list[Array]], codes: Array, folds: list[Fold]
) -> tuple[Any, Array]:
    """Return the candidate whose calibrated held-out scores have the least log loss, and those scores."""
    if not folds:
        return candidates[-1], np.empty(0)  # The plainest.
    truth, classes = np.concatenate([codes[test] for _, test in folds]), np.arange(codes.max() + 1)
    scores = [np.concatenate(held_out(candidate)) for candidate in candidates]
    losses = [log_loss(truth, Calibrator(bend=True).fit(S, truth, classes).predict_proba(S), classes) for S in scores]
    return candidates[np.argmin(losses)], scores[np.argmin(losses)]


def _fitted(classifier: Any, X: Any, codes: Array, train: Array) -> Any:
    if isinstance(classifier, LinearSVM):  # It passes over rows of weight 0, which saves copying the others.
        return clone(classifier).fit(X, codes, np.bincount(train, minlength=len(codes)))
    return clone(classifier).fit(X[train], codes[train])
