"""No free lunch: averaged over all possible targets, every learner is right on exactly half of the unseen inputs.

The inputs are the strings of a few bits, so every target function can be tried. A learner gains only where the world
is of the kind that it assumes, here that the target is a vote among some of the bits.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from ngramlab import estimators
from ngramlab.display import Displayed
from ngramlab.estimators.checks import Array, check_count
from ngramlab.runtime.progress import task
from ngramlab.text.tables.results import as_columns
from ngramlab.text.tables.writing import Columns

#: From the seen inputs, their labels and the unseen inputs to labels for those.
Learner = Callable[[Array, Array, Array], Array]


@dataclass(frozen=True)
class LearnerAccuracy:
    """A learner's mean accuracy on the inputs that it was not shown."""

    learner: str
    on_all_targets: float
    on_simple_targets: float
    #: Entry k counts the targets for which the learner gets exactly k unseen inputs right.
    targets_by_score: Array = field(repr=False)

    def as_dict(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "targets_by_score"}


@dataclass(frozen=True)
class FreeLunchExperiment(Displayed):
    bits: int
    seen: int
    targets: int
    simple_targets: int
    learners: list[LearnerAccuracy]

    def as_columns(self) -> Columns:
        return as_columns(self.learners)


def free_lunch_experiment(bits: int = 4, seen: int | None = None, seed: int = 0) -> FreeLunchExperiment:
    """Show each learner `seen` of the inputs (by default half) under every target, and test it on the others."""
    inputs = _bit_strings(check_count("bits", bits, 2, 4))
    seen = len(inputs) // 2 if seen is None else check_count("seen", seen, 1, min(len(inputs) - 1, 12))
    inputs = np.random.default_rng(seed).permutation(inputs)
    targets = _bit_strings(len(inputs))  # A target is a label for each input.
    is_simple = np.isin(_as_numbers(targets), _as_numbers(_votes(inputs)))
    # A learner sees only the first labels, so it is trained once for each way that those can be.
    labellings, labelling_of_target = _bit_strings(seen), _as_numbers(targets[:, :seen])
    found = []
    with task("Training", len(_LEARNERS)) as advance:
        for name, learn in _LEARNERS.items():
            guesses = np.array([learn(inputs[:seen], labels, inputs[seen:]) for labels in labellings])
            is_right = guesses[labelling_of_target] == targets[:, seen:]
            scores = np.bincount(is_right.sum(axis=1), minlength=is_right.shape[1] + 1)
            found.append(LearnerAccuracy(name, float(is_right.mean()), float(is_right[is_simple].mean()), scores))
            advance(1)
    return FreeLunchExperiment(bits, seen, len(targets), int(is_simple.sum()), found)


def _trained(model: Any) -> Learner:
    """Return a learner that fits a fresh copy of `model` each time that it is called."""

    def learn(X: Array, y: Array, unseen: Array) -> Array:
        if y.min() == y.max():  # A classifier needs two classes.
            return np.full(len(unseen), y[0])
        return estimators.clone(model).fit(X, y).predict(unseen)

    return learn


_nearest = _trained(estimators.NeighboursClassifier(1))
_LEARNERS: dict[str, Learner] = {
    "logistic regression": _trained(estimators.LogisticRegression(C=10)),
    "decision tree": _trained(estimators.TreeClassifier()),
    "nearest neighbour": _nearest,
    "always 0": lambda X, y, unseen: np.zeros(len(unseen), int),
    "opposite of the nearest": lambda X, y, unseen: 1 - _nearest(X, y, unseen),
}


def _bit_strings(length: int) -> Array:
    """Return all strings of `length` bits. Row i spells the number i, lowest bit first."""
    return (np.arange(2**length)[:, None] >> np.arange(length)) & 1


def _as_numbers(strings: Array) -> Array:
    return strings @ 2 ** np.arange(strings.shape[1])


def _votes(inputs: Array) -> Array:
    """Return the targets that are a vote among an odd number of the bits, each taken as it is or inverted."""
    weights = np.array(list(product((-1, 0, 1), repeat=inputs.shape[1])))
    weights = weights[np.count_nonzero(weights, axis=1) % 2 == 1]
    return (weights @ (2 * inputs.T - 1) > 0).astype(int)
