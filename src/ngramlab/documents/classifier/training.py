"""Training a classifier: fit a method's scorer, calibrate it on held-out documents, and say how well it did."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.display import Displayed
from ngramlab.documents.choices import LINEAR_METHODS
from ngramlab.documents.classifier.calibration import Calibration, OneLabel, SeveralLabels, micro_and_macro_f1
from ngramlab.documents.classifier.folds import calibration_folds, fold_groups
from ngramlab.documents.classifier.methods.kernels import KernelScorer
from ngramlab.documents.classifier.methods.likelihood import LikelihoodScorer
from ngramlab.documents.classifier.methods.linear import LinearScorer
from ngramlab.documents.classifier.methods.scorer import ClassScorer
from ngramlab.documents.classifier.recipes import Recipe
from ngramlab.documents.classifier.targets import Targets
from ngramlab.documents.classifier.trials import Task, Trial
from ngramlab.documents.copies import fingerprints
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.words import Weighted, WordTable
from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Array, check_weights
from ngramlab.runtime.progress import log
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer
from ngramlab.text.documents import Documents

_SCORERS: dict[str, type[ClassScorer]] = {
    "svm": LinearScorer,
    "logistic": LinearScorer,
    "kernel-svm": KernelScorer,
    "kernel-pca": KernelScorer,
    "neighbours": KernelScorer,
    "likelihood": LikelihoodScorer,
}
#: A method that is not linear stores this many typical words for each label.
_STORED_WORDS = 100


@dataclass(frozen=True)
class Summary(Displayed):
    """`sizes` counts each label's training documents. The held-out figures are those of the fits that calibrated it."""

    method: str
    labels: list[str]
    documents: int
    sizes: list[int]
    features: int | None
    #: The share of held-out documents whose label, or whole set of labels, was right.
    held_out_accuracy: float | None = None
    held_out_documents: int | None = None
    #: The accuracy, or with several labels the micro F1, of always giving the commonest label.
    held_out_baseline: float | None = None
    several_labels: bool = False
    held_out_micro_f1: float | None = None
    held_out_macro_f1: float | None = None
    #: With several labels, the probability from which each is given.
    thresholds: list[float] | None = None

    @property
    def beats_baseline(self) -> bool:
        """Whether it did better than the commonest label by a standard error or more, or was never compared."""
        reached = self.held_out_micro_f1 if self.several_labels else self.held_out_accuracy
        baseline = self.held_out_baseline
        if reached is None or baseline is None or not self.held_out_documents or reached == 1:
            return True
        return reached > baseline + math.sqrt(baseline * (1 - baseline) / self.held_out_documents)

    def as_columns(self) -> dict[str, Any]:
        columns = {"label": self.labels, "documents": self.sizes}
        return {**columns, "threshold": self.thresholds} if self.thresholds else columns


@dataclass(frozen=True)
class Learnt:
    """What a classifier needs in order to answer."""

    scorer: ClassScorer
    calibration: Calibration
    #: Hashes of the training texts, by which `copies.seen` knows them. None for a model of format 1.
    fingerprints: Array | None
    #: Each label's typical words, for a method that has no weights to show.
    class_words: list[list[Weighted]]

    def save(self, writer: Writer) -> None:
        writer.meta("calibration", self.calibration.record())
        writer.meta("class_words", self.class_words)
        if self.fingerprints is not None:
            writer.append("copies", self.fingerprints)
        self.scorer.save(writer)

    @classmethod
    def load(cls, store: Store, recipe: Recipe, summary: Summary) -> Self:
        with store.verifying():
            kind = SeveralLabels if summary.several_labels else OneLabel
            calibration = kind.from_record(store.meta("calibration"), np.array(summary.sizes))
            scorer = _SCORERS[recipe.method].load(store, recipe, len(summary.labels))
            scorer.scores(Encoded.of([""]))  # Shows whether a part is missing.
            stored_words = [] if recipe.method in LINEAR_METHODS else store.meta("class_words")
            class_words = [[Weighted(*pair) for pair in words] for words in stored_words]
            known = store.read("copies", dtype=np.int64) if "copies" in store else None
        return cls(scorer, calibration, known, class_words)


def learn(found: Documents, recipe: Recipe, sample_weight: ArrayLike | None = None) -> tuple[Learnt, Summary]:
    """Fit and calibrate a scorer. Blank documents, and those of weight 0, are left out."""
    if sample_weight is not None and recipe.method not in LINEAR_METHODS:
        raise UsageError(f"The method {recipe.method} takes no sample_weight. Leave it out, or use svm or logistic.")
    weights = check_weights(sample_weight, len(found))
    kept = [i for i in np.flatnonzero(weights).tolist() if not is_blank(found.texts[i])]
    found = found.take(kept)
    targets = Targets.of(found.labels)
    if targets.several and recipe.method not in LINEAR_METHODS:
        raise UsageError(f"The method {recipe.method} gives one label a document. For several, use svm or logistic.")
    texts = Encoded.of(found.texts, recipe.tokenizer)
    folds = calibration_folds(targets.codes, fold_groups(texts, targets.codes), found.sources)
    task = Task(targets, folds, weights[kept])
    scorer, trial = _SCORERS[recipe.method].fit(recipe, texts, task)

    summary = Summary(
        method=recipe.method,
        labels=targets.labels,
        documents=len(found),
        sizes=targets.sizes,
        features=len(scorer.features) if scorer.features else None,
        several_labels=targets.several,
    )
    if trial is None:
        log.warning("No label has two different documents to calibrate on, so probabilities are cautious guesses.")
        calibration = task.calibration_kind.guess(scorer.scores(texts)[0], np.array(targets.sizes))
    else:
        calibration = trial.calibration
    if isinstance(calibration, SeveralLabels):
        calibration = replace(calibration, at_least_one=all(found.labels))
        if trial:
            calibration = calibration.with_best_thresholds(trial.scores, trial.has_label)
        summary = replace(summary, thresholds=calibration.thresholds.tolist())
    if trial:
        summary = _with_held_out_figures(summary, trial._replace(calibration=calibration))
    class_words = [] if recipe.method in LINEAR_METHODS else _typical_words(texts, targets)
    return Learnt(scorer, calibration, fingerprints(texts), class_words), summary


def is_blank(text: str) -> bool:
    return not text or text.isspace()


def _with_held_out_figures(summary: Summary, trial: Trial) -> Summary:
    """Add how well the held-out documents were labelled, and how well the commonest label alone would have done."""
    scores, has_label, calibration, _ = trial
    is_commonest = np.zeros_like(has_label)
    is_commonest[:, np.argmax(summary.sizes)] = True
    # With one label a document, the micro F1 is the accuracy.
    baseline, _ = micro_and_macro_f1(has_label, is_commonest)
    summary = replace(summary, held_out_documents=len(scores), held_out_baseline=baseline)
    if isinstance(calibration, OneLabel):
        return replace(summary, held_out_accuracy=float(np.mean(scores.argmax(axis=1) == has_label.argmax(axis=1))))
    is_given = calibration.given(calibration.probabilities(scores))
    micro, macro = micro_and_macro_f1(has_label, is_given)
    accuracy = float((is_given == has_label).all(axis=1).mean())
    return replace(summary, held_out_accuracy=accuracy, held_out_micro_f1=micro, held_out_macro_f1=macro)


def _typical_words(texts: Encoded, targets: Targets) -> list[list[Weighted]]:
    return WordTable.by_subject(texts).correlated_words(targets.has_label(np.arange(len(texts))), _STORED_WORDS)
