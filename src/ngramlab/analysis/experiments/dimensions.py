"""The curse of dimensionality: a ball's volume vanishes and moves to its surface, and distances become alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ngramlab import estimators
from ngramlab.analysis.choices import DIMENSIONS
from ngramlab.display import Displayed
from ngramlab.estimators.checks import Array, check_count, check_number
from ngramlab.text.tables.results import as_columns
from ngramlab.text.tables.writing import Columns

_BALL_POINTS = 2000


@dataclass(frozen=True)
class Dimension:
    dimensions: int
    #: Of the ball of radius 1, and its share of the cube round it. Logarithms, since both soon underflow.
    log10_volume: float
    log10_share_of_cube: float
    #: The volume by Monte Carlo sampling of the cube, with its standard error. None where hits would be too rare.
    sampled_volume: float | None
    sampled_volume_error: float | None
    #: The share of the ball's volume within `shell` of its surface.
    share_in_shell: float
    #: For random points in a cube: the deviation of the distances over their mean, which tends to √(0.35 / d).
    distance_spread: float
    nearest_over_farthest: float
    #: For random points in the ball, seen along two of its axes: the mean squared radius, 2 / (d + 2) in theory.
    projected_mean_square: float
    #: The distances, over their mean.
    distances: Array = field(repr=False)
    #: The first two coordinates of the points in the ball.
    projection: Array = field(repr=False)

    def as_dict(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not isinstance(value, np.ndarray)}


@dataclass(frozen=True)
class DimensionsExperiment(Displayed):
    points: int
    shell: float
    by_dimension: list[Dimension]

    def as_columns(self) -> Columns:
        return as_columns(self.by_dimension)


def dimensions_experiment(
    dimensions: Sequence[int] = DIMENSIONS, points: int = 500, shell: float = 0.05, seed: int = 0
) -> DimensionsExperiment:
    """Show that a ball's volume vanishes and moves to its surface, and that all distances become alike."""
    points, shell = check_count("points", points, 3, 5000), check_number("shell", shell, 0, 1, above=True)
    wanted = sorted({check_count("A dimension", d, 1, 10_000) for d in dimensions})
    return DimensionsExperiment(points, shell, [_dimension(d, points, shell, seed) for d in wanted])


def log10_ball_volume(d: float) -> float:
    """Return the logarithm of π^(d/2) / Γ(d/2 + 1)."""
    return (d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)) / math.log(10)


def _dimension(d: int, points: int, shell: float, seed: int) -> Dimension:
    log10_volume = log10_ball_volume(d)
    log10_share = log10_volume - d * math.log10(2)
    can_sample = log10_share > -3.5  # At least one point in about 3,000 falls inside the ball.
    sampled = _sampled_volume(d, seed) if can_sample else None
    random = np.random.default_rng([seed, d])
    distances = _distances_to_the_others(random.uniform(-0.5, 0.5, (points, d)))
    relative = (distances / distances.mean())[np.triu_indices(points - 1)]  # Each pair once.
    projection = _projected_ball(d, random)
    return Dimension(
        dimensions=d,
        log10_volume=log10_volume,
        log10_share_of_cube=log10_share,
        sampled_volume=None if sampled is None else sampled.estimate,
        sampled_volume_error=None if sampled is None else sampled.standard_error,
        share_in_shell=1 - (1 - shell) ** d,
        distance_spread=float(relative.std()),
        nearest_over_farthest=float(np.mean(distances.min(axis=1) / distances.max(axis=1))),
        projected_mean_square=float((projection**2).sum(axis=1).mean()),
        distances=relative,
        projection=projection,
    )


def _sampled_volume(d: int, seed: int) -> estimators.Estimate:
    """Estimate the ball's volume from uniform points in the cube round it, whose volume is 2^d."""
    return estimators.expectation(
        lambda x: 2.0**d * ((x * x).sum(axis=1) <= 1), lambda random, n: random.uniform(-1, 1, (n, d)), seed=seed
    )


def _distances_to_the_others(X: Array) -> Array:
    """Return each point's distances to all the other points, as an n × (n - 1) matrix."""
    squares = (X * X).sum(axis=1)
    distances = np.sqrt((squares[:, None] + squares - 2 * X @ X.T).clip(min=0))
    return distances[~np.eye(len(X), dtype=bool)].reshape(len(X), -1)


def _projected_ball(d: int, random: np.random.Generator) -> Array:
    """Return the first two coordinates of uniform points in the ball. In one dimension the second is zero.

    A normal vector has a uniform direction, and the radius of a uniform point is u^(1/d), for a uniform u. The
    coordinates that are not seen matter only through the sum of their squares.
    """
    seen = random.standard_normal((_BALL_POINTS, 2)) * [1, d > 1]
    unseen_squares = random.chisquare(d - 2, _BALL_POINTS) if d > 2 else 0
    lengths = np.sqrt((seen**2).sum(axis=1) + unseen_squares)
    return seen * (random.random(_BALL_POINTS) ** (1 / d) / lengths)[:, None]
