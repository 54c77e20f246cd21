"""Training a classifier: fit a scorer, calibrate it on held-out documents, and store both."""

from dataclasses import asdict, dataclass

import numpy as np

from ngramlab.display import Displayed
from ngramlab.documents.classifier.folds import calibration_folds, fingerprints
from ngramlab.documents.classifier.recipes import LINEAR, Recipe
from ngramlab.documents.classifier.scorers import FeatureScorer, Scorer, scorer_for
from ngramlab.documents.labels import numbered
from ngramlab.documents.words import correlated_words, describing_features
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.selection.calibration import Calibrator
from ngramlab.runtime.progress import log
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.documents import Documents

KIND = "classifier"
MAX_CLASSES = 5000
_STORED_WORDS = 100
_CALIBRATION = ("temperature_", "knots_", "slopes_")


@dataclass(frozen=True)
class Summary(Displayed):
    """`sizes` counts each label's training documents. `held_out_accuracy` is that of the fits that calibrated it."""

    method: str
    labels: list[str]
    documents: int
    sizes: list[int]
    features: int | None
    held_out_accuracy: float | None


def learn(found: Documents, recipe: Recipe, target: Destination) -> tuple[Store, Scorer]:
    """Write the model of the documents that hold text. Return it, and its scorer, which then need not be read again."""
    found = found.take(i for i, text in enumerate(found.texts) if not is_blank(text))
    (labels, codes), prints = classes_of(found), fingerprints(found.texts)
    folds = calibration_folds(codes, prints, found.sources)
    scorer, held_out = scorer_for(recipe).fit(recipe, found.texts, codes, folds)
    if folds:
        truth = np.concatenate([codes[test] for _, test in folds])
        calibration = Calibrator(bend=True).fit(held_out, truth, np.arange(len(labels))).get_state()
        accuracy = float(np.mean(held_out.argmax(axis=1) == truth))
    else:
        log.warning("No label has two different documents to calibrate on, so probabilities are cautious guesses.")
        spread = np.ptp(scorer.scores(found.texts)[0], axis=1).mean()
        calibration, accuracy = {"temperature_": max(spread / 2, 0.2), "knots_": [], "slopes_": [1.0]}, None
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

    return target.write(KIND, fill), scorer


def load_calibrator(store: Store, classes: int) -> Calibrator:
    """Read the calibration that `learn` wrote."""
    with store.verifying():
        temperature, knots, slopes = state = [np.array(store.meta("calibration")[name], float) for name in _CALIBRATION]
        if temperature.ndim or knots.ndim != 1 or slopes.shape != (len(knots) + 1,):
            raise ValueError("its calibration has the wrong shape")
        if not (temperature > 0 and (slopes > 0).all()):
            raise ValueError("its calibration is out of range")
    return Calibrator().set_state(dict(zip(_CALIBRATION, state, strict=True), n_features_in_=classes))


def classes_of(found: Documents) -> tuple[list[str], Array]:
    """Return the sorted labels, of which there must be neither too few nor too many, and each document's number."""
    labels, codes = numbered(found.labels)
    if len(labels) < 2:
        cause = f"Every document with text has the label {labels[0]!r}" if labels else "Every document is empty"
        raise InputError(f"{cause}. Give texts of two labels or more.")
    if len(labels) > MAX_CLASSES:
        raise InputError(f"There are {len(labels):,} labels, over the limit of {MAX_CLASSES:,}. Check --label-column.")
    return labels, codes


def is_blank(text: str) -> bool:
    return not text or text.isspace()
