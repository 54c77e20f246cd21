"""The methods that compare a text with the training documents: kernel-svm, kernel-pca and neighbours."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np

from ngramlab import estimators
from ngramlab.documents.classifier.methods.scorer import ClassScorer
from ngramlab.documents.classifier.methods.states import load_state, save_state
from ngramlab.documents.classifier.recipes import DEFAULT_COMPONENTS, Recipe
from ngramlab.documents.classifier.trials import Task, Trial
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.features.matrix import Features
from ngramlab.estimators.checks import Array
from ngramlab.estimators.contract import clone
from ngramlab.estimators.selection.calibration import class_logits
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer

if TYPE_CHECKING:
    _Classifier = estimators.KernelSVM | estimators.LinearSVM | estimators.NeighboursClassifier

#: By default √documents neighbours vote, up to this many.
_MOST_NEIGHBOURS = 15


@dataclass
class KernelScorer(ClassScorer):
    """Features, perhaps a `reducer` that turns them into coordinates, and one of the estimators' classifiers."""

    features: Features = field()
    reducer: "estimators.KernelPCA | None"
    classifier: "_Classifier"

    @classmethod
    def fit(cls, recipe: Recipe, texts: Encoded, task: Task) -> tuple[Self, Trial | None]:
        """The reducer is fitted once, on all the texts. Only the classifier is fitted again for each fold."""
        codes, reducer = task.targets.codes, _reducer(recipe, len(texts))
        features, X = recipe.fit_features(texts, reducer.n_components if reducer else len(task.targets.labels))
        unseen = [features.as_unseen(X, *fold) for fold in task.folds]
        if reducer:
            X = reducer.fit_transform(X)
            unseen = list(map(reducer.transform, unseen))

        def held_out_scores(classifier: "_Classifier") -> list[Array]:
            fits = (clone(classifier).fit(X[train], codes[train]) for train, _ in task.folds)
            return list(map(class_logits, fits, unseen))

        classifier = _classifier(recipe, min((len(train) for train, _ in task.folds), default=len(texts)))
        _, trial = task.choose([classifier], held_out_scores, default=classifier)
        return cls(features, reducer, classifier.fit(X, codes)), trial

    @classmethod
    def load(cls, store: Store, recipe: Recipe, labels: int) -> Self:
        # 2 and 1 are placeholder numbers of documents. The stored state replaces whatever depends on them.
        features, reducer, classifier = Features.load(store), _reducer(recipe, 2), _classifier(recipe, 1)
        if hasattr(classifier, "n_neighbours"):
            classifier.n_neighbours = max(int(store.meta("neighbours")), 1)
        inputs = load_state(store, "reducer.", reducer, len(features)) if reducer else len(features)
        load_state(store, "classifier.", classifier, inputs, labels)
        return cls(features, reducer, classifier)

    def save(self, writer: Writer) -> None:
        self.features.save(writer)
        if self.reducer:
            save_state(writer, "reducer.", self.reducer)
        if hasattr(self.classifier, "n_neighbours"):
            writer.meta("neighbours", self.classifier.n_neighbours)
        save_state(writer, "classifier.", self.classifier)

    def scores(self, texts: Encoded) -> tuple[Array, Array]:
        X = self.features.transform(texts)
        rows = self.reducer.transform(X) if self.reducer else X
        return class_logits(self.classifier, rows), np.diff(X.indptr) > 0


def _reducer(recipe: Recipe, documents: int) -> "estimators.KernelPCA | None":
    if recipe.method != "kernel-pca":
        return None
    components = min(recipe.components or DEFAULT_COMPONENTS, documents - 1)
    return estimators.KernelPCA(components, recipe.kernel or "cosine", seed=recipe.seed)


def _classifier(recipe: Recipe, documents: int) -> "_Classifier":
    """Return the method's unfitted classifier. `documents` is the size of the smallest set that it will train on."""
    if recipe.method == "kernel-svm":
        kernel = recipe.kernel or "intersection"
        return estimators.KernelSVM(recipe.cost or 10.0, kernel, class_weight="balanced", tol=0.01)
    if recipe.method == "kernel-pca":
        return estimators.LinearSVM(recipe.cost or 2.0, "balanced", seed=recipe.seed)
    neighbours = recipe.neighbours or min(round(documents**0.5), _MOST_NEIGHBOURS)
    return estimators.NeighboursClassifier(min(neighbours, documents), "cosine", "distance")
