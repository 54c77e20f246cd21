"""The document classifier as an estimator, for scikit-learn's pipelines, searches and cross-validation."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.documents.classifier.model import DocumentClassifier
from ngramlab.documents.classifier.recipes import Recipe
from ngramlab.documents.features.matrix import text_list
from ngramlab.documents.words import Orders
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_weights, dense, encode_labels, is_missing
from ngramlab.estimators.contract import Classifier
from ngramlab.text.documents import Documents


@dataclass(eq=False)
class TextClassifier(Classifier):
    """Takes a list or column of texts as X. The settings are those of `DocumentClassifier.train`.

    `y` has a label for each text, which keeps its type. For several labels a text it is a matrix of 0 and 1 with a
    column a label, and so are the predictions. The fitted `model_` is a `DocumentClassifier`, which can be saved.
    """

    takes_texts = True

    method: str = "svm"
    words: Orders | None = None
    chars: Orders | None = None
    weighting: str | None = None
    kernel: str | None = None
    components: int | None = None
    neighbours: int | None = None
    cost: float | None = None
    seed: int = 0

    def fit(self, X: Iterable[str], y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the texts. A `sample_weight` of 0 leaves a text out.

        The classes are balanced, so a weight counts only relative to those of the other texts in its class.
        """
        texts, y = _texts(X), dense(y)
        labels: list[Any]
        if len(getattr(y, "shape", ())) == 2 and np.shape(y)[1] > 1:
            has_label = _indicators(y, len(texts))
            classes = np.arange(has_label.shape[1])
            labels = [tuple(map(str, np.flatnonzero(row))) for row in has_label]
        else:
            classes, codes = encode_labels(y, len(texts))
            labels = classes.astype(str)[codes].tolist()
        sources = [f"text {number}" for number in range(1, len(texts) + 1)]
        found, recipe = Documents(sources, labels, texts), Recipe(**self.get_params())
        self.model_ = DocumentClassifier.from_documents(found, recipe, sample_weight)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Iterable[str]) -> Array:
        """Return a row for each text, with a column for each of `classes_`."""
        self._check_fitted()
        return self._by_class(self.model_.answers(_texts(X)).probabilities)

    def predict(self, X: Iterable[str]) -> Array:
        """Return each text's label, or its row of 0 and 1."""
        self._check_fitted()
        answers = self.model_.answers(_texts(X))
        if answers.is_given is not None:
            return self._by_class(answers.is_given.astype(int))
        return self.classes_[self._by_class(answers.probabilities).argmax(axis=1)]

    def score(self, X: Iterable[str], y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy. With several labels a text, all of them must be right."""
        self._check_fitted()
        if not self.model_.summary.several_labels:
            return super().score(X, y, sample_weight)
        predicted = self.predict(X)
        is_right = (predicted == _indicators(dense(y), len(predicted))).all(axis=1)
        return float(np.average(is_right, weights=check_weights(sample_weight, len(predicted))))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _by_class(self, table: Array) -> Array:
        """Put the model's columns in the order of `classes_`. A class that had no text gets zeros."""
        column_of = {name: column for column, name in enumerate(self.classes_.astype(str).tolist())}
        ordered = np.zeros((len(table), len(self.classes_)), table.dtype)
        ordered[:, [column_of[label] for label in self.model_.labels]] = table
        return ordered


def _texts(X: Iterable[str]) -> list[str]:
    """Return the texts, with an empty one for each missing value."""
    texts = [text if isinstance(text, str) or not is_missing(text) else "" for text in text_list(X)]
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"X holds a {type(text).__name__}, not a str. Give a list or a column of texts.")
    return texts


def _indicators(y: ArrayLike, rows: int) -> Array:
    """Return a matrix of 0 and 1, with a row a text and a column a label, as booleans. Refuse any other."""
    y = np.asarray(y)
    if len(y) != rows or not np.isin(y, (0, 1)).all():
        raise InputError("A matrix y must hold 0 and 1, with a row for each text. MultiLabelBinarizer makes one.")
    return y.astype(bool)
