"""More data brings a learner's error down towards the Bayes error, which not even the true model can beat.

The two classes are equally likely normals of variance 1 in the plane, with their means `separation` apart along the
diagonal. The best rule cuts midway between them, and is wrong with the probability Φ(-separation / 2).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np

from ngramlab import estimators
from ngramlab.analysis.choices import TRAINING_SIZES
from ngramlab.display import Displayed
from ngramlab.estimators.checks import Array, check_count, check_number
from ngramlab.runtime.progress import task
from ngramlab.text.tables.writing import Columns

#: Each learner, given the number of training rows.
_LEARNERS: dict[str, Callable[[int], Any]] = {
    "logistic regression": lambda n: estimators.LogisticRegression(),
    "√n neighbours": lambda n: estimators.NeighboursClassifier(math.isqrt(n) | 1),  # An odd number cannot tie.
    "one neighbour": lambda n: estimators.NeighboursClassifier(1),
    "one split": lambda n: estimators.TreeClassifier(max_depth=1),
}
_TEST_ROWS, _EXAMPLE_ROWS = 1000, 400


@dataclass(frozen=True)
class LearnerErrors:
    """A learner's mean error on new data, and the standard error of that mean, for each size of training set."""

    name: str
    error: Array
    standard_error: Array


@dataclass(frozen=True)
class BayesErrorExperiment(Displayed):
    separation: float
    trials: int
    bayes_error: float
    sizes: Array
    learners: list[LearnerErrors]
    #: One data set.
    X: Array = field(repr=False)
    y: Array = field(repr=False)

    def as_columns(self) -> Columns:
        """Return a row for each learner and size."""
        return {
            "learner": [learner.name for learner in self.learners for _ in self.sizes],
            "rows": np.tile(self.sizes, len(self.learners)),
            "error": np.concatenate([learner.error for learner in self.learners]),
            "standard_error": np.concatenate([learner.standard_error for learner in self.learners]),
            "bayes_error": [self.bayes_error] * (len(self.sizes) * len(self.learners)),
        }


def bayes_error_experiment(
    sizes: Sequence[int] = TRAINING_SIZES, separation: float = 2.0, trials: int = 20, seed: int = 0
) -> BayesErrorExperiment:
    """Train four learners on `trials` data sets of each size, and measure their error on new data."""
    sizes = sorted({check_count("A size", size, 4, 100_000) for size in sizes})
    check_count("The number of sizes", len(sizes))
    check_count("trials", trials, 2, 10_000)
    separation = check_number("separation", separation, 0, 20, above=True)
    bayes_error = NormalDist().cdf(-separation / 2)
    random = np.random.default_rng(seed)
    errors = np.empty((len(_LEARNERS), len(sizes), trials))
    with task("Training", len(sizes) * trials) as advance:
        for place, trial in np.ndindex(len(sizes), trials):
            X, y = _draw(sizes[place], separation, random)
            test, _ = _draw(_TEST_ROWS, separation, random)
            for number, learner in enumerate(_LEARNERS.values()):
                predicted = learner(len(X)).fit(X, y).predict(test)
                errors[number, place, trial] = bayes_error + _excess_error(predicted, test, separation)
            advance(1)
    means, spreads = errors.mean(axis=2), errors.std(axis=2, ddof=1) / math.sqrt(trials)
    learners = list(map(LearnerErrors, _LEARNERS, means, spreads))
    X, y = _draw(_EXAMPLE_ROWS, separation, random)
    return BayesErrorExperiment(separation, trials, bayes_error, np.array(sizes), learners, X, y)


def _draw(rows: int, separation: float, random: np.random.Generator) -> tuple[Array, Array]:
    """Return points and their classes, which alternate between 0 and 1."""
    y = np.arange(rows) % 2
    return random.standard_normal((rows, 2)) + (y[:, None] - 0.5) * separation / math.sqrt(2), y


def _excess_error(predicted: Array, X: Array, separation: float) -> float:
    """Return how much more often these predictions are wrong than the best rule's.

    Each disagreement with that rule costs |2 p(1 | x) - 1|. Using the known probabilities is far steadier than counting
    errors against sampled labels.
    """
    log_odds = separation * X.sum(axis=1) / math.sqrt(2)
    return float(np.mean((predicted != (log_odds > 0)) * np.abs(np.tanh(log_odds / 2))))
