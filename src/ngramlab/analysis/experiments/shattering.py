"""What a line can shatter. It can give three points every labelling, and no four, so its VC dimension is 3.

The points lie on a circle, so no three are in line. For any such points, Cover (1965) counts the labellings that a
line separates: 2 Σ C(n - 1, k), for k from 0 to 2.
"""

import math
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from ngramlab.display import Displayed
from ngramlab.estimators.checks import Array, check_count
from ngramlab.text.tables.results import as_columns
from ngramlab.text.tables.writing import Columns


@dataclass(frozen=True)
class Labellings:
    """All the ways to label some points, and how many of them a line separates: as found, and by Cover's formula."""

    points: int
    labellings: int
    separable: int
    in_theory: int
    places: Array = field(repr=False)
    #: A row of -1 and 1 for each labelling, and the (w₀, w₁, b) of a line that separates it, or None.
    labels: Array = field(repr=False)
    lines: list[Array | None] = field(repr=False)

    def as_dict(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("points", "labellings", "separable", "in_theory")}


@dataclass(frozen=True)
class ShatteringExperiment(Displayed):
    #: The most points that were given every labelling.
    vc_dimension: int
    by_points: list[Labellings]

    def as_columns(self) -> Columns:
        return as_columns(self.by_points)


def shattering_experiment(points: int = 7) -> ShatteringExperiment:
    """Look for a separating line for every labelling of 1 to `points` points in the plane."""
    found = [_label_every_way(n) for n in range(1, check_count("points", points, 4, 12) + 1)]
    return ShatteringExperiment(max(one.points for one in found if one.separable == one.labellings), found)


def _label_every_way(n: int) -> Labellings:
    angles = 2 * np.pi * (np.arange(n) + 0.5) / n
    places = np.column_stack([np.sin(angles), -np.cos(angles)])
    labels = np.array(list(product((-1, 1), repeat=n)))
    lines = [_separating_line(places, signs) for signs in labels]
    return Labellings(
        points=n,
        labellings=len(labels),
        separable=sum(line is not None for line in lines),
        in_theory=2 * sum(math.comb(n - 1, k) for k in range(3)),
        places=places,
        labels=labels,
        lines=lines,
    )


def _separating_line(places: Array, signs: Array) -> Array | None:
    """Maximise the margin m, where sign (w·x + b) ≥ m for every point and w and b are bounded: a linear programme.

    Return (w₀, w₁, b), or None if no line has a positive margin.
    """
    from scipy.optimize import linprog

    shortfalls = np.column_stack([-signs[:, None] * places, -signs, np.ones(len(signs))])
    bounds = [(-1, 1), (-1, 1), (-3, 3), (None, None)]
    *line, margin = linprog([0, 0, 0, -1], shortfalls, np.zeros(len(signs)), bounds=bounds).x
    return np.array(line) if margin > 1e-9 else None
