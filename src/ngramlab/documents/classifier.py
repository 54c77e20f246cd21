"""`DocumentClassifier`: training, prediction, evaluation and explanation in Python. The commands call the same."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ngramlab.display import Displayed
from ngramlab.documents.explaining import Explanation, word_effects
from ngramlab.documents.folds import calibration_folds, fingerprints
from ngramlab.documents.recipes import LINEAR, Recipe
from ngramlab.documents.scorers import FeatureScorer, LikelihoodScorer, scorer_for
from ngramlab.documents.words import Weighted, correlated_words, describing_features, heaviest
from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.estimators.calibration import Calibrator
from ngramlab.estimators.checks import Array, check_count
from ngramlab.progress import log, some_of, task
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination, Writer, destination
from ngramlab.text.cells import key
from ngramlab.text.documents import Document, Documents, in_batches, read_documents, stream_documents

if TYPE_CHECKING:
    from ngramlab.documents.evaluation import Evaluation

PathLike = str | os.PathLike[str]

KIND = "classifier"
MAX_CLASSES = 5000
#: Inputs are answered in batches of at most about this many characters, and this many probabilities.
_BATCH_CHARS, _BATCH_CELLS = 16 << 20, 1 << 20
_STORED_WORDS = 100
_CALIBRATION = ("temperature_", "knots_", "slopes_")


@dataclass(frozen=True)
class Verdict:
    """`scores` maps labels to their probabilities, largest first."""

    source: str
    label: str
    probability: float
    scores: dict[str, float]


@dataclass(frozen=True)
class Summary(Displayed):
    """`sizes` counts each label's training documents. `held_out_accuracy` is that of the fits that calibrated it."""

    method: str
    labels: list[str]
    documents: int
    sizes: list[int]
    features: int | None
    held_out_accuracy: float | None


class DocumentClassifier:
    """A calibrated classifier of texts, in a file or in memory. Get one from `train` or `open`. Threads may share it.

    Labelled documents are what `read_documents` takes: paths, texts with `labels`, or a mapping from labels to texts.
    `reading` stands for its options, such as `encoding`, `text_column` and `label_column`.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        with store.verifying():
            self.recipe, self.summary = Recipe(**store.meta("recipe")), Summary(**store.meta("summary"))
            self.labels = [str(label) for label in self.summary.labels]
            self._sizes = np.array(self.summary.sizes, float).reshape(len(self.labels))
            state = {name: np.array(store.meta("calibration")[name], float) for name in _CALIBRATION}
            positive = np.hstack((state["temperature_"], state["slopes_"], self._sizes)) > 0
            if len(self.labels) < 2 or not positive.all() or state["slopes_"].shape != (len(state["knots_"]) + 1,):
                raise ValueError("its calibration is out of range")
            if state["knots_"].ndim != 1 or state["temperature_"].ndim:
                raise ValueError("its calibration has the wrong shape")
        self._calibrator = Calibrator().set_state(state | {"n_features_in_": len(self.labels)})

    @classmethod
    def train(
        cls,
        documents: Any,
        labels: Iterable[Any] | None = None,
        path: PathLike | None = None,
        *,
        replace: bool = False,
        **settings: Any,
    ) -> "DocumentClassifier":
        """Learn from labelled documents, and store the model at `path` or else in memory.

        `settings` are those of `Recipe`, such as `method`, and of reading. A model at `path` that learnt from other
        files is kept unless `replace`.
        """
        if isinstance(labels, str | os.PathLike):
            raise UsageError(f"{labels!r} is no list of labels. Give the model's file as path=.")
        recipe, reading = _recipe_and_rest(settings)
        found = read_documents(documents, labels, **reading)
        with destination(path) as target:
            if not replace:
                target.refuse_to_discard(KIND, found.files)
            empty = [source for source, text in zip(found.sources, found.texts, strict=True) if _is_blank(text)]
            if empty:
                log.warning("Left out as empty: %s.", some_of(empty))
            return cls._fit(found, recipe, target)

    @classmethod
    def open(cls, path: PathLike = "classifier.db") -> "DocumentClassifier":
        """Open a model that `train` stored."""
        return cls(Store.open(Path(path), KIND))

    @classmethod
    def cross_validate(
        cls, documents: Any, labels: Iterable[Any] | None = None, *, folds: int = 5, **settings: Any
    ) -> "Evaluation":
        """Evaluate `train` on each document by a model that saw neither it nor a copy of it."""
        from ngramlab.documents.evaluation import Evaluation
        from ngramlab.estimators.splits import k_fold

        recipe, reading = _recipe_and_rest(settings)
        found = read_documents(documents, labels, **reading)
        names, prints = _classes(found)[0], fingerprints(found.texts)
        if (distinct := len(np.unique(prints))) < check_count("folds", folds, 2):
            raise InputError(f"{distinct} different documents cannot fill {folds} folds. Give more, or fewer --folds.")
        probabilities = np.zeros((len(found), len(names)))
        with task("Cross-validating", folds) as advance:
            for train, test in k_fold(len(found), folds, labels=found.labels, groups=prints, seed=recipe.seed):
                known = found.take(train.tolist())
                if len(left := {*known.labels}) == 1:
                    probabilities[test, names.index(*left)] = 1
                else:
                    model = cls._fit(known, recipe, Destination(None))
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
            if empty := [document.source for document in batch if _is_blank(document.text)]:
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

    def evaluate(self, documents: Any, labels: Iterable[Any] | None = None, **reading: Any) -> "Evaluation":
        """Compare verdicts with the labels of other documents. A label that the model lacks counts as an error."""
        from ngramlab.documents.evaluation import Evaluation

        found = read_documents(documents, labels, **reading)
        truth = [self._spellings.get(key(label), label) for label in found.labels]
        if unknown := sorted({*truth} - {*self.labels}):
            log.warning("The model never saw %s, so those count as errors.", ", ".join(map(repr, unknown[:10])))
        if seen := int(np.isin(fingerprints(found.texts), self.store.array("fingerprints")).sum()):
            log.warning("%s of these documents were in the training data, which flatters the figures.", f"{seen:,}")
        return Evaluation.of(truth, self.labels, self.probabilities(found), duplicates=seen)

    def class_words(self, label: str, top: int = 10) -> list[Weighted]:
        """Return the words that speak most for a class.

        A linear method gives its largest weights. Others give the words most correlated with the class in training.
        """
        code, top = self._code(label), check_count("top", top, 0)
        if self.recipe.method not in LINEAR:
            with self.store.verifying():
                return [Weighted(*pair) for pair in self.store.meta("class_words")[code][: top or None]]
        scorer: Any = self._scorer
        coef = scorer.classifier.coef_
        weights = coef[code] if len(coef) > 1 else coef[0] * (2 * code - 1)
        return heaviest(scorer.features, weights[: scorer.features.offsets[1]], top)

    def explain(self, text: str, label: str | None = None, top: int = 10, source: str = "text") -> Explanation:
        """Return the words for and against the likeliest label, or against `label`, beside its strongest rival."""
        p, top = self.probabilities(iter([text]))[0], check_count("top", top, 0)
        code = int(p.argmax()) if label is None else self._code(label)
        rival = int(np.where(np.arange(len(p)) == code, -1, p).argmax())

        def log_odds(texts: Sequence[str]) -> Array:
            P = self._probabilities(texts) + 1e-300
            return np.log(P[:, code]) - np.log(P[:, rival])

        effects = word_effects(text, log_odds)
        supporting = [effect for effect in effects if effect.weight > 1e-4][: top or None]
        opposing = [effect for effect in reversed(effects) if effect.weight < -1e-4][: top or None]
        both = self.labels[code], float(p[code]), self.labels[rival], float(p[rival])
        return Explanation(source, *both, supporting, opposing)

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

    @classmethod
    def _fit(cls, found: Documents, recipe: Recipe, target: Destination) -> "DocumentClassifier":
        found = found.take(i for i, text in enumerate(found.texts) if not _is_blank(text))
        (labels, codes), prints = _classes(found), fingerprints(found.texts)
        folds = calibration_folds(codes, prints, found.sources)
        scorer, held_out = scorer_for(recipe).fit(recipe, found.texts, codes, folds)
        if folds:
            truth = np.concatenate([codes[test] for _, test in folds])
            calibration = Calibrator(bend=True).fit(held_out, truth, np.arange(len(labels))).get_state()
        else:
            log.warning("No label has two different documents to calibrate on, so probabilities are cautious guesses.")
            spread = np.ptp(scorer.scores(found.texts)[0], axis=1).mean()
            calibration = {"temperature_": max(spread / 2, 0.2), "knots_": [], "slopes_": [1.0]}
        accuracy = float(np.mean(held_out.argmax(axis=1) == truth)) if folds else None
        features = len(scorer.features) if isinstance(scorer, FeatureScorer) else None
        summary = Summary(recipe.method, labels, len(found), np.bincount(codes).tolist(), features, accuracy)

        def fill(writer: Writer) -> None:
            writer.meta("sources", [{"name": name} for name in found.files])
            writer.meta("recipe", asdict(recipe))
            writer.meta("summary", asdict(summary))
            writer.meta("calibration", {name: np.array(calibration[name]).tolist() for name in _CALIBRATION})
            writer.append("fingerprints", np.unique(prints))
            scorer.save(writer)
            if recipe.method not in LINEAR:
                members = codes[:, None] == np.arange(len(labels))
                writer.meta("class_words", correlated_words(*describing_features(found.texts), members, _STORED_WORDS))

        model = cls(target.write(KIND, fill))
        model._scorer = scorer
        return model

    @cached_property
    def _scorer(self) -> FeatureScorer | LikelihoodScorer:
        with self.store.verifying():
            scorer = scorer_for(self.recipe).load(self.store, self.recipe, len(self.labels))
            scorer.scores([""])  # Shows whether a part is missing.
        return scorer

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {key(label): label for label in self.labels}

    def _code(self, label: str) -> int:
        if key(str(label)) not in self._spellings:
            listed = ", ".join(self.labels[:20]) + (", ..." if len(self.labels) > 20 else "")
            raise InputError(f"The model has no label {label!r}. Choose from {listed}.")
        return self.labels.index(self._spellings[key(str(label))])

    def _probabilities(self, texts: Sequence[str]) -> Array:
        """A text with nothing that the model knows gets the classes' shares of the training documents."""
        scores, known = self._scorer.scores(texts)
        return np.where(known[:, None], self._calibrator.predict_proba(scores), self._sizes / self._sizes.sum())

    def _batches(self, documents: Iterator[Document]) -> Iterator[list[Document]]:
        return in_batches(documents, _BATCH_CHARS, min(_BATCH_CELLS // len(self.labels), 50_000))


def _recipe_and_rest(settings: dict[str, Any]) -> tuple[Recipe, dict[str, Any]]:
    own = {name: value for name, value in settings.items() if name in Recipe.__dataclass_fields__}
    return Recipe(**own), {name: value for name, value in settings.items() if name not in own}


def _classes(found: Documents) -> tuple[list[str], Array]:
    """Return the sorted labels, and each document's index among them."""
    labels = sorted({*found.labels})
    if len(labels) < 2:
        cause = f"Every document with text has the label {labels[0]!r}" if labels else "Every document is empty"
        raise InputError(f"{cause}. Give texts of two labels or more.")
    if len(labels) > MAX_CLASSES:
        raise InputError(f"There are {len(labels):,} labels, over the limit of {MAX_CLASSES:,}. Check --label-column.")
    code_of = {label: code for code, label in enumerate(labels)}
    return labels, np.array([code_of[label] for label in found.labels])


def _is_blank(text: str) -> bool:
    return not text or text.isspace()
