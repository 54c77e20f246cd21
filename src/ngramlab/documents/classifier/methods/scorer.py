"""What every method of classifying provides. To add one, write a `ClassScorer` and name it in `training`."""

from abc import ABC, abstractmethod
from typing import Self

from ngramlab.documents.classifier.recipes import Recipe
from ngramlab.documents.classifier.trials import Task, Trial
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.features.matrix import Features
from ngramlab.estimators.checks import Array
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer


class ClassScorer(ABC):
    """Gives texts a score for each label. Higher is likelier, and `calibration` makes them probabilities."""

    #: The features that it reads, if it has any.
    features: Features | None = None

    @classmethod
    @abstractmethod
    def fit(cls, recipe: Recipe, texts: Encoded, task: Task) -> tuple[Self, Trial | None]:
        """Return a scorer fitted on all the texts, and its best form's held-out trial (None if there are no folds)."""

    @classmethod
    @abstractmethod
    def load(cls, store: Store, recipe: Recipe, labels: int) -> Self:
        """Read what `save` wrote."""

    @abstractmethod
    def save(self, writer: Writer) -> None: ...

    @abstractmethod
    def scores(self, texts: Encoded) -> tuple[Array, Array]:
        """Return a row of scores for each text, and whether the text holds anything that the scorer knows."""
