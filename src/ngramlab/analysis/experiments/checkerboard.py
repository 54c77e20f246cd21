"""A checkerboard defeats learners that assume only that near points are alike.

They need examples in every square. A learner that assumes that the pattern repeats needs a few dozen in all, however
many squares there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ngramlab import estimators
from ngramlab.analysis.choices import BOARD_SIDES
from ngramlab.display import Displayed
from ngramlab.estimators.checks import Array, check_count
from ngramlab.runtime.progress import task
from ngramlab.text.tables.results import as_columns
from ngramlab.text.tables.writing import Columns

#: The most squares along a side. The periodic learner considers every number up to it.
MOST_SQUARES = 32
_TEST_ROWS, _PICTURE_SIDE = 2000, 192


@dataclass(frozen=True)
class Board:
    """Mean accuracies on new points of a board with `side` squares along each side."""

    side: int
    squares: int
    #: The share of the squares that hold an example: 1 - (1 - 1 / squares)^rows in theory.
    squares_seen: float
    nearest_neighbour: float
    rbf_svm: float
    periodic: float


@dataclass(frozen=True)
class CheckerboardExperiment(Displayed):
    rows: int
    trials: int
    boards: list[Board]
    #: One training set on one of the boards, and the colours over the whole board: true, and as each learner has them.
    X: Array = field(repr=False)
    y: Array = field(repr=False)
    colourings: dict[str, Array] = field(repr=False)

    def as_columns(self) -> Columns:
        return as_columns(self.boards)


def checkerboard_experiment(
    sides: Sequence[int] = BOARD_SIDES, rows: int = 100, trials: int = 10, seed: int = 0
) -> CheckerboardExperiment:
    """Train two local learners and a periodic one on `rows` random points of each board."""
    sides = sorted({check_count("A side", side, 2, MOST_SQUARES) for side in sides})
    check_count("The number of boards", len(sides))
    check_count("rows", rows, 10, 20_000)
    check_count("trials", trials, 1, 10_000)
    random = np.random.default_rng(seed)
    boards = []
    with task("Training", len(sides)) as advance:
        for side in sides:
            means = np.mean([_trial(side, rows, random) for _ in range(trials)], axis=0)
            boards.append(Board(side, side**2, *means.tolist()))
            advance(1)
    side = sides[len(sides) // 2]
    X, y = _training_set(side, rows, random)
    middles = (np.arange(_PICTURE_SIDE) + 0.5) / _PICTURE_SIDE
    grid = np.dstack(np.meshgrid(middles, middles)).reshape(-1, 2)
    colourings = {"truth": _colours(grid, side), **_predictions(X, y, side, grid)}
    images = {name: colours.reshape(_PICTURE_SIDE, -1) for name, colours in colourings.items()}
    return CheckerboardExperiment(rows, trials, boards, X, y, images)


def _trial(side: int, rows: int, random: np.random.Generator) -> list[float]:
    """Return the share of the squares seen, and then each learner's accuracy."""
    X, y = _training_set(side, rows, random)
    test = random.random((_TEST_ROWS, 2))
    squares_seen = len(np.unique(np.floor(X * side), axis=0)) / side**2
    predictions = _predictions(X, y, side, test).values()
    return [squares_seen, *(estimators.accuracy(_colours(test, side), own) for own in predictions)]


def _training_set(side: int, rows: int, random: np.random.Generator) -> tuple[Array, Array]:
    while True:
        X = random.random((rows, 2))
        if np.ptp(y := _colours(X, side)):  # A classifier needs both colours.
            return X, y


def _colours(X: Array, side: int) -> Array:
    return np.floor(X * side).astype(int).sum(axis=1) % 2


def _predictions(X: Array, y: Array, side: int, test: Array) -> dict[str, Array]:
    """Train the three learners on `X` and `y`, and return each one's colours for the `test` points."""
    svm = estimators.KernelSVM(C=100, gamma=2 * side**2)  # It is even told how wide a square is.
    periodic = estimators.TreeClassifier(max_depth=1)  # It picks the one wave that best tells the colours.
    return {
        "nearest_neighbour": estimators.NeighboursClassifier(1).fit(X, y).predict(test),
        "rbf_svm": svm.fit(X, y).predict(test),
        "periodic": periodic.fit(_waves(X), y).predict(_waves(test)),
    }


def _waves(X: Array) -> Array:
    """Return the sign of sin(πk x₀) sin(πk x₁) for each number k of squares along a side."""
    angles = np.pi * np.arange(1, MOST_SQUARES + 1)
    return np.sign(np.sin(X[:, :1] * angles) * np.sin(X[:, 1:] * angles))
