"""The linear methods, svm and logistic: a weight for each feature and label."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ngramlab.documents.classifier.methods.linear_training import Weights, for_each_label, train_weights
from ngramlab.documents.classifier.methods.scorer import ClassScorer
from ngramlab.documents.classifier.methods.states import read_matrix, write_matrix
from ngramlab.documents.classifier.recipes import Recipe
from ngramlab.documents.classifier.trials import Task, Trial
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.features.matrix import Features
from ngramlab.estimators.checks import Array, Matrix, dense
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer

_MATRIX, _INTERCEPTS = "classifier.coef_", "classifier.intercept_"


@dataclass
class LinearScorer(ClassScorer):
    features: Features = field()
    weights: Weights

    @classmethod
    def fit(cls, recipe: Recipe, texts: Encoded, task: Task) -> tuple[Self, Trial | None]:
        features, X = recipe.fit_features(texts, len(task.targets.labels))
        weights, trial = train_weights(recipe, features, X, task)
        return cls(features, weights), trial

    @classmethod
    def load(cls, store: Store, recipe: Recipe, labels: int) -> Self:
        features, intercepts = Features.load(store), store.read(_INTERCEPTS, dtype=float)
        shape = (len(features), len(intercepts))
        matrix = read_matrix(store, _MATRIX, shape).astype(np.float32, copy=False)
        if matrix.shape != shape or labels != (2 if len(intercepts) == 1 else len(intercepts)):
            raise ValueError("its weights do not match its features and labels")
        return cls(features, Weights(matrix, intercepts))

    def save(self, writer: Writer) -> None:
        self.features.save(writer)
        write_matrix(writer, _MATRIX, self.weights.matrix)
        writer.append(_INTERCEPTS, self.weights.intercepts)

    def scores(self, texts: Encoded) -> tuple[Array, Array]:
        def of_part(X: Matrix) -> tuple[Array, Array]:
            return dense(X @ self.weights.matrix) + self.weights.intercepts, np.diff(X.indptr) > 0

        scores, is_known = zip(*self.features.map_parts(of_part, texts), strict=True)
        return for_each_label(np.concatenate(scores)), np.concatenate(is_known)

    def word_weights(self, label: int) -> Array:
        """Return a label's weights for the first block of features."""
        rows = self.weights.matrix[: self.features.offsets[1]]
        if rows.shape[1] == 1:
            return for_each_label(rows)[:, label]
        return dense(rows[:, [label]])[:, 0]
