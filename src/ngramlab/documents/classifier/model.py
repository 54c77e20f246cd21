"""`DocumentClassifier`: training, prediction, evaluation and explanation in Python. The commands call the same."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ngramlab.documents.classifier.evaluation import Evaluation
from ngramlab.documents.classifier.explaining import Explanation, explain
from ngramlab.documents.classifier.folds import fingerprints
from ngramlab.documents.classifier.recipes import LINEAR, Recipe
from ngramlab.documents.classifier.scorers import Scorer, scorer_for
from ngramlab.documents.classifier.training import KIND, Summary, classes_of, is_blank, learn, load_calibrator
from ngramlab.documents.labels import Spellings, refuse_labels_as_path
from ngramlab.documents.words import Weighted, heaviest
from ngramlab.errors import InputError, ModelError
from ngramlab.estimators.checks import Array, check_count
from ngramlab.estimators.selection.splits import k_fold
from ngramlab.runtime.progress import log, some_of, task
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination, destination
from ngramlab.text.documents import Document, in_batches, read_documents, stream_documents
from ngramlab.text.inputs import PathLike

#: Inputs are answered in batches of at most about this many characters, and this many probabilities.
_BATCH_CHARS, _BATCH_CELLS = 16 << 20, 1 << 20


@dataclass(frozen=True)
class Verdict:
    """`scores` maps labels to their probabilities, largest first."""

    source: str
    label: str
    probability: float
    scores: dict[str, float]


class DocumentClassifier:
    """A calibrated classifier of texts, in a file or in memory. Get one from `train` or `open`. Threads may share it.

    Labelled documents are what `read_documents` takes: paths, texts with `labels`, or a mapping from labels to texts.
    `reading` stands for its options, such as `encoding`, `text_column` and `label_column`.
    """

    def __init__(self, store: Store, scorer: Scorer | None = None) -> None:
        self.store = store
        with store.verifying():
            self.recipe, self.summary = Recipe(**store.meta("recipe")), Summary(**store.meta("summary"))
            self.labels = [str(label) for label in self.summary.labels]
            self._sizes = np.array(self.summary.sizes, float).reshape(len(self.labels))
            if len(self.labels) < 2 or not (self._sizes > 0).all():
                raise ValueError("its labels are out of range")
        self._calibrator, self._spellings = load_calibrator(store, len(self.labels)), Spellings(self.labels, "label")
        if scorer:
            self._scorer = scorer

    @classmethod
    def train(
        cls,
        inputs: Any,
        path: PathLike | None = None,
        *,
        labels: Iterable[Any] | None = None,
        replace: bool = False,
        **settings: Any,
    ) -> "DocumentClassifier":
        """Learn from labelled documents, and store the model at `path` or else in memory.

        `settings` are those of `Recipe`, such as `method`, and of reading. A model at `path` that learnt from other
        files is kept unless `replace`.
        """
        refuse_labels_as_path(path)
        recipe, reading = _recipe_and_rest(settings)
        found = read_documents(inputs, labels, **reading)
        with destination(path) as target:
            if not replace:
                target.refuse_to_discard(KIND, found.files)
            empty = [source for source, text in zip(found.sources, found.texts, strict=True) if is_blank(text)]
            if empty:
                log.warning("Left out as empty: %s.", some_of(empty))
            return cls(*learn(found, recipe, target))

    @classmethod
    def open(cls, path: PathLike = "classifier.db") -> "DocumentClassifier":
        """Open a model that `train` stored."""
        return cls(Store.open(Path(path), KIND))

    @classmethod
    def cross_validate(
        cls, inputs: Any, folds: int = 5, *, labels: Iterable[Any] | None = None, **settings: Any
    ) -> Evaluation:
        """Evaluate `train` on each document by a model that saw neither it nor a copy of it."""
        recipe, reading = _recipe_and_rest(settings)
        found = read_documents(inputs, labels, **reading)
        names, prints = classes_of(found)[0], fingerprints(found.texts)
        if (distinct := len(np.unique(prints))) < check_count("folds", folds, 2):
            raise InputError(f"{distinct} different documents cannot fill {folds} folds. Give more, or fewer --folds.")
        probabilities = np.zeros((len(found), len(names)))
        with task("Cross-validating", folds) as advance:
            for train, test in k_fold(len(found), folds, labels=found.labels, groups=prints, seed=recipe.seed):
                known = found.take(train.tolist())
                if len(left := {*known.labels}) == 1:
                    probabilities[test, names.index(*left)] = 1
                else:
                    model = cls(*learn(known, recipe, Destination(None)))
                    columns = np.array([names.index(label) for label in model.labels])
                    probabilities[np.ix_(test, columns)] = model.probabilities(found.take(test.tolist()))
                advance(1)
        return Evaluation.of(found.labels, names, probabilities, duplicates=len(found) - distinct, folds=folds)

    def predict(self, text: str) -> Verdict:
        """Classify one text."""
        if not isinstance(text, str):
            raise InputError(f"predict takes one str, not a {type(text).__name__}. Use predict_many.")
        return next(self.predict_many(iter([text])))

    def predict_many(self, inputs: Any, *, top: int = 0, **reading: Any) -> Iterator[Verdict]:
        """Yield a verdict for each text, file or row, in order and in bounded memory. `top` cuts `scores` short."""
        check_count("top", top, 0)
        for batch in self._batches(stream_documents(inputs, **reading)):
            if empty := [document.source for document in batch if is_blank(document.text)]:
                log.warning("Empty, so given each label's share of the training documents: %s.", some_of(empty))
            P = self._probabilities([document.text for document in batch])
            ranked = np.argsort(-P, axis=1, kind="stable")[:, : top or None]
            names, P = np.array(self.labels, object)[ranked].tolist(), np.take_along_axis(P, ranked, axis=1).tolist()
            for document, labels, p in zip(batch, names, P, strict=True):
                yield Verdict(document.source, labels[0], p[0], dict(zip(labels, p, strict=True)))

    def probabilities(self, inputs: Any, **reading: Any) -> Array:
        """Return a row for each input, with a column for each of `labels`."""
        batches = self._batches(stream_documents(inputs, **reading))
        rows = [self._probabilities([document.text for document in batch]) for batch in batches]
        return np.concatenate([np.empty((0, len(self.labels))), *rows])

    def evaluate(self, inputs: Any, *, labels: Iterable[Any] | None = None, **reading: Any) -> Evaluation:
        """Compare verdicts with the labels of other documents. A label that the model lacks counts as an error."""
        found = read_documents(inputs, labels, **reading)
        truth = list(map(self._spellings.own, found.labels))
        if unknown := sorted({*truth} - {*self.labels}):
            log.warning("The model never saw %s, so those count as errors.", some_of(list(map(repr, unknown)), 10))
        if seen := int(np.isin(fingerprints(found.texts), self.store.array("fingerprints")).sum()):
            log.warning("%s of these documents were in the training data, which flatters the figures.", f"{seen:,}")
        return Evaluation.of(truth, self.labels, self.probabilities(found), duplicates=seen)

    def class_words(self, label: str, top: int = 10) -> list[Weighted]:
        """Return the words that speak most for a class.

        A linear method gives its largest weights. Others give the words most correlated with the class in training.
        """
        code, top = self._spellings.code(label), check_count("top", top, 0)
        if self.recipe.method not in LINEAR:
            with self.store.verifying():
                return [Weighted(*pair) for pair in self.store.meta("class_words")[code][: top or None]]
        scorer: Any = self._scorer
        coef = scorer.classifier.coef_
        weights = coef[code] if len(coef) > 1 else coef[0] * (2 * code - 1)
        return heaviest(scorer.features, weights[: scorer.features.offsets[1]], top)

    def explain(self, text: str, label: str | None = None, top: int = 10, source: str = "text") -> Explanation:
        """Return the words for and against the likeliest label, or against `label`, beside its strongest rival."""
        code = None if label is None else self._spellings.code(label)
        return explain(Document(source, None, text), self._probabilities, self.labels, code, check_count("top", top, 0))

    def save(self, path: PathLike, *, replace: bool = False) -> None:
        """Write a copy of the model."""
        with destination(path, overwrite=replace) as target:
            target.copy(self.store)

    @property
    def path(self) -> Path | None:
        return self.store.path

    def __repr__(self) -> str:
        return f"<DocumentClassifier {self.path or 'in memory'}: {self.recipe.method}, {len(self.labels)} labels>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Other processes get the path, and open the file themselves."""
        if self.path is None:
            raise ModelError("A model in memory cannot go to another process. Save it, and open the file.")
        return type(self).open, (self.path.resolve(),)

    @cached_property
    def _scorer(self) -> Scorer:
        with self.store.verifying():
            scorer = scorer_for(self.recipe).load(self.store, self.recipe, len(self.labels))
            scorer.scores([""])  # Shows whether a part is missing.
        return scorer

    def _probabilities(self, texts: Sequence[str]) -> Array:
        """A text with nothing that the model knows gets the classes' shares of the training documents."""
        scores, known = self._scorer.scores(texts)
        return np.where(known[:, None], self._calibrator.predict_proba(scores), self._sizes / self._sizes.sum())

    def _batches(self, documents: Iterator[Document]) -> Iterator[list[Document]]:
        return in_batches(documents, _BATCH_CHARS, min(_BATCH_CELLS // len(self.labels), 50_000))


def _recipe_and_rest(settings: dict[str, Any]) -> tuple[Recipe, dict[str, Any]]:
    own = {field.name: settings.pop(field.name) for field in fields(Recipe) if field.name in settings}
    return Recipe(**own), settings
