"""Naming the points of a scatter plot, so that no name covers another name or a named point."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from ngramlab.estimators.checks import Array
from ngramlab.report.style import label

_FONT_SIZE, _LONGEST_NAME = 7.5, 24
#: The distances from its point, in typographic points, at which a name is tried. Beyond the first it gets a line.
_DISTANCES = (6, 15, 26, 40)
_DIRECTIONS = (0, 180, 45, 135, 315, 225, 90, 270)
_MARKER_RADIUS = 4


def name_points(axis: Axes, points: Array, names: Sequence[str], avoided: Array | None = None) -> None:
    """Give each name the nearest place that is clear of the points, and of any other `avoided` ones.

    Earlier names choose first. Call this when all else has been drawn.
    """
    figure = axis.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()  # Settles the layout, and so where the points lie.
    pixels = figure.dpi / 72  # In one typographic point.
    centres = axis.transData.transform(points)
    marks = centres if avoided is None else np.vstack((centres, axis.transData.transform(avoided)))
    taken = [Bbox([mark, mark]).padded(_MARKER_RADIUS * pixels) for mark in marks]
    frame = axis.get_window_extent()
    for point, centre, name in zip(points, centres, names, strict=True):
        text = axis.annotate(label(name, _LONGEST_NAME), point, (0, 0), textcoords="offset points", size=_FONT_SIZE)
        text.set(ha="center", va="center", in_layout=False)
        size = np.array(text.get_window_extent().size)

        def clashes(place: tuple[int, Bbox], taken: list[Bbox] = taken) -> int:
            """Count what a name here would cover. Leaving the frame counts as ten."""
            box = place[1]
            is_inside = frame.contains(*box.min) and frame.contains(*box.max)
            return box.count_overlaps(taken) + (0 if is_inside else 10)

        distance, box = min(_places(centre, size, pixels), key=clashes)
        taken.append(box.padded(pixels))
        text.set_position(tuple((box.get_points().mean(axis=0) - centre) / pixels))
        if distance > _DISTANCES[0]:
            end = (np.clip(centre, box.min, box.max) - centre) / pixels
            line = {"arrowstyle": "-", "color": "#777777", "linewidth": 0.4, "shrinkA": 0, "shrinkB": _MARKER_RADIUS}
            axis.annotate("", point, tuple(end), textcoords="offset points", arrowprops=line, in_layout=False)


def _places(centre: Array, size: Array, pixels: float) -> Iterator[tuple[int, Bbox]]:
    """Yield the boxes that a name of this size may take round a point, nearest first, each with its distance."""
    for distance in _DISTANCES:
        for angle in map(math.radians, _DIRECTIONS):
            direction = np.array([math.cos(angle), math.sin(angle)])
            middle = centre + distance * pixels * direction + direction.round() * size / 2
            yield distance, Bbox([middle - size / 2, middle + size / 2])
