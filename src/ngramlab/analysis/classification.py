"""How well the other columns predict one column's labels, judged only on rows that the model did not see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ngramlab import estimators
from ngramlab.analysis.choices import CLASSIFIERS, FOLDS, LEVEL
from ngramlab.analysis.variables import Choice, Design, LoadedTable, TableSource, UsedRows
from ngramlab.display import Displayed
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_choice, check_count, column_names, encode
from ngramlab.runtime.progress import log, some_of, task
from ngramlab.text.tables.cells import LABEL_NAMES, is_missing
from ngramlab.text.tables.columns import Column
from ngramlab.text.tables.results import as_columns
from ngramlab.text.tables.writing import Columns

MAX_CLASSES = 1000
METHODS: dict[str, Callable[[int], Any]] = {
    "logistic": lambda seed: estimators.LogisticRegression(),
    "svm": lambda seed: estimators.Calibrated(estimators.LinearSVM(seed=seed), seed=seed),
    "kernel-svm": lambda seed: estimators.Calibrated(estimators.KernelSVM(), seed=seed),
    "neighbours": lambda seed: estimators.NeighboursClassifier(),
    "tree": lambda seed: estimators.TreeClassifier(),
    "bagging": lambda seed: estimators.BaggingClassifier(seed=seed),
}


@dataclass(frozen=True)
class ClassScores:
    label: str
    rows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class PredictedLabel:
    line: int
    label: str
    probability: float


@dataclass(frozen=True)
class Classification(Displayed):
    target: str
    method: str
    columns: list[str]
    rows: int
    folds: int
    level: float
    accuracy: float
    accuracy_interval: tuple[float, float]
    #: The accuracy of always giving the commonest label.
    majority_baseline: float
    macro_f1: float
    log_loss: float
    calibration_error: float
    classes: list[ClassScores]
    #: A row for each true class and a column for each predicted one.
    confusion: Array
    predictions: list[PredictedLabel]
    predicted_rows: UsedRows | None = field(repr=False)
    #: The model before any fit, and the rows and labels that it was judged on.
    estimator: estimators.Chain = field(repr=False)
    X: Array = field(repr=False)
    y: Array = field(repr=False)

    def as_columns(self) -> Columns:
        """Return the new rows with their labels, if there are any, or else each class's figures."""
        if self.predicted_rows is None:
            return as_columns(self.classes)
        answers = as_columns(self.predictions)
        return self.predicted_rows.beside_table({name: answers[name] for name in ("label", "probability")})


def classify(
    source: TableSource,
    target: Choice | None = None,
    columns: Sequence[Choice] = (),
    *,
    method: str = "logistic",
    components: int | None = None,
    folds: int = FOLDS,
    level: float = LEVEL,
    predict: TableSource | None = None,
    seed: int = 0,
) -> Classification:
    """Cross-validate a classifier of `target` on the standardised `columns`, or on that many principal `components`.

    `predict` is a table of new rows, labelled by a model of all the old ones.
    """
    check_choice("method", method, CLASSIFIERS)
    loaded = LoadedTable(source)
    outcome = _target(loaded, target)
    design = loaded.design(columns, outcome, _is_labelled(outcome))
    seen, y = encode(outcome.labels.codes[design.rows.indices])
    classes, sizes = np.array(outcome.labels.texts, "T")[seen], np.bincount(y)
    _check_classes(outcome, classes, sizes, least=4 if "svm" in method else 2)  # An SVM's calibration splits again.
    model = _model(method, components, seed)
    new = None if predict is None else design.encode(predict)
    folds = min(check_count("folds", folds, 2), len(y))
    P = np.empty((len(y), len(classes)))
    with task("Cross-validating", folds) as advance, column_names(design.terms):
        for train, test in estimators.k_fold(len(y), folds, labels=y, seed=seed):
            P[test] = estimators.cross_predict(model, design.X, y, [(train, test)], method="predict_proba")
            advance(1)
    table = estimators.confusion(y, P.argmax(axis=1))
    accuracy = estimators.estimate_proportion(int(table.counts.trace()), len(y), level)
    by_class = (part.tolist() for part in (classes, sizes, table.precision, table.recall, table.f1))
    return Classification(
        target=outcome.name,
        method=method,
        columns=design.terms,
        rows=len(y),
        folds=folds,
        level=level,
        accuracy=accuracy.estimate,
        accuracy_interval=(accuracy.low, accuracy.high),
        majority_baseline=float(sizes.max() / len(y)),
        macro_f1=float(table.f1.mean()),
        log_loss=estimators.log_loss(y, P),
        calibration_error=estimators.calibration_error(y, P),
        classes=[ClassScores(*row) for row in zip(*by_class, strict=True)],
        confusion=table.counts,
        predictions=[] if new is None else _predictions(estimators.clone(model).fit(design.X, y), classes, new),
        predicted_rows=None if new is None else new.rows,
        estimator=model,
        X=design.X,
        y=classes[y],
    )


def _model(method: str, components: int | None, seed: int) -> estimators.Chain:
    """Return the unfitted classifier, behind any standardising and PCA that it needs."""
    classifier = METHODS[method](seed)
    if components is not None:
        return estimators.Chain([estimators.Standardiser(), estimators.PCA(components), classifier])
    if method in ("tree", "bagging"):  # Scale makes no difference to a tree, and its tests read better without it.
        return estimators.Chain([classifier])
    return estimators.Chain([estimators.Standardiser(), classifier])


def _target(loaded: LoadedTable, choice: Choice | None) -> Column:
    """Return the column of labels: the one chosen, or else a guess, which is logged.

    The guess is a column with a usual name, or the last text column whose values repeat, or the last column.
    """
    if choice is not None:
        return loaded[choice]
    first_rows = np.arange(min(len(loaded.columns[0].lines), 5000))

    def repeats(column: Column) -> bool:
        cells = column.text(first_rows)
        return any(cells) and 2 * len(set(cells)) <= len(cells)

    repeating = [column for column in reversed(loaded.columns) if not column.is_numeric and repeats(column)]
    candidates = loaded.named((*LABEL_NAMES, "y")) + repeating
    found = candidates[0] if candidates else loaded.columns[-1]
    log.info("The labels are in column %r. Choose another with --target.", found.name)
    return found


def _is_labelled(column: Column) -> Array:
    """Return whether each row has a label. Among numbers, NA is no label; among words, it is one."""
    labels, codes = column.labels
    return np.array([not is_missing(label) if column.is_numeric else label != "" for label in labels])[codes]


def _check_classes(column: Column, classes: Array, sizes: Array, least: int) -> None:
    """Refuse one class, too many classes, or fewer than two with `least` rows. Warn of classes with one row."""
    name, lone = column.name, classes[sizes == 1].tolist()
    if len(classes) == 1:
        raise InputError(f"Column {name!r} has one class only, {classes[0]!r}. Give rows of two classes or more.")
    if len(classes) > MAX_CLASSES or 2 * len(classes) > sizes.sum():
        advice = "For a number, use `ngram stats regress`" if column.is_numeric else "Give another --target"
        raise InputError(f"Column {name!r} has {len(classes):,} labels in {sizes.sum():,} rows: too many. {advice}.")
    second = sizes.argsort(kind="stable")[-2]  # At least two classes must be large enough.
    if sizes[second] < least:
        raise InputError(f"Class {classes[second]!r} of column {name!r} has too few rows to test on. Give it {least}.")
    if lone:
        log.warning("A class with one row cannot be learnt and tested at once: %s.", some_of(list(map(repr, lone)), 5))


def _predictions(model: estimators.Chain, classes: Array, new: Design) -> list[PredictedLabel]:
    P = model.predict_proba(new.X)
    labels, probabilities = classes[P.argmax(axis=1)].tolist(), P.max(axis=1).tolist()
    return list(map(PredictedLabel, new.rows.lines.tolist(), labels, probabilities))
