"""Parts that many pictures are made of: a row of panels, points by group, named bars and a table of colours."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from ngramlab.estimators.checks import Array
from ngramlab.report.style import COLOURS, MARKERS, label, picture

BLUE, RED, GREEN, PINK, ORANGE, SKY, BLACK, GREY = COLOURS
#: The most points, names and characters of a name that a panel shows.
MOST_POINTS, MOST_NAMES, LONGEST_NAME = 5000, 32, 24
_MOST_BARS, _MOST_IN_LEGEND = 20, 12
#: The greatest ratio of width to height for a row of panels. A wider one would have text too small to read on a slide.
_WIDEST_ROW = 2.4
#: The characters that fit under a panel, and those that a legend's marker and gaps take from each entry.
_LEGEND_WIDTH, _MARKER_WIDTH = 66, 6


class Panel(NamedTuple):
    draw: Callable[[Axes], object]
    #: In inches.
    width: float = 5.0


def panel_row(path: Path | str | None, panels: Sequence[Panel], height: float = 4.2) -> Figure:
    """Draw the panels side by side. Three would be too small on a slide, so then the two narrowest share a column."""
    if len(panels) == 3:
        *stacked, widest = sorted(panels, key=lambda panel: panel.width)
        stacked.sort(key=panels.index)
        with picture(path, stacked[0].width + widest.width, 1.5 * height) as figure:
            axes = figure.subplot_mosaic("AC;BC", width_ratios=[stacked[0].width, widest.width])
            for name, panel in zip("ABC", [*stacked, widest], strict=True):
                panel.draw(axes[name])
        return figure
    widths = [panel.width for panel in panels]
    with picture(path, float(np.clip(sum(widths), 6.5, _WIDEST_ROW * height)), height) as figure:
        row = figure.subplots(1, len(panels), squeeze=False, width_ratios=widths)[0]
        for own_axes, panel in zip(row, panels, strict=True):
            panel.draw(own_axes)
    return figure


def short(name: object) -> str:
    """Return a user's name for something as a label of at most `LONGEST_NAME` characters. A lone space shows as ␣."""
    return label("␣" if name == " " else name, LONGEST_NAME)


def some_rows(rows: int) -> Array:
    """Return the indices of the rows to draw: all, or a fixed random sample of `MOST_POINTS`."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:MOST_POINTS])


def group_colour(group: int) -> str:
    return COLOURS[group % len(MARKERS)]


def pale(colour: str, strength: float = 0.2) -> tuple[float, ...]:
    """Return a colour mixed with white, for a background."""
    return tuple(1 - strength * (1 - part) for part in to_rgb(colour))


def in_plane(points: Array) -> Array:
    """Return the first two columns. If there is only one, the second is zeros."""
    return np.column_stack([points[:, :2], np.zeros(len(points))])[:, :2]


def draw_points(
    axes: Axes, points: Array, values: ArrayLike | None = None, groups: ArrayLike | None = None, meaning: str = ""
) -> None:
    """Draw up to `MOST_POINTS` points in the plane, coloured by their `values`.

    Over ten distinct numbers are shaded, with a colour bar titled `meaning`, unless `groups` is given. Other values are
    labels. `groups` lists them in the order of their colours: by default the commonest, sorted. The rest are grey.
    """
    shown = some_rows(len(points))
    x, y = in_plane(points[shown]).T
    size = float(np.clip(450 / np.sqrt(len(shown)), 6, 45))
    if values is None:
        axes.scatter(x, y, s=size, color=BLUE, alpha=0.6, linewidths=0)
        return
    values = np.asarray(values)[shown]
    if groups is None and values.dtype.kind in "fi" and len(np.unique(values)) > 10:
        dots = axes.scatter(x, y, s=size, c=values, linewidths=0)
        axes.figure.colorbar(dots, ax=axes, shrink=0.8, label=short(meaning))
        return
    if groups is None:
        groups = sorted(name for name, _ in Counter(values.tolist()).most_common(len(MARKERS)))
    names = np.asarray(groups).tolist()
    outline = 0.4 if size > 15 else 0
    for code, name in enumerate(names):
        own = values == name
        marker = MARKERS[(code + code // len(MARKERS)) % len(MARKERS)]  # A colour comes round again with a new shape.
        dots = axes.scatter(x[own], y[own], size, group_colour(code), marker=marker, edgecolors="white", lw=outline)
        if code < _MOST_IN_LEGEND:
            dots.set_label(legend_entry(name))
    if (rest := ~np.isin(values, names)).any():
        axes.scatter(x[rest], y[rest], s=size / 2, color=GREY, linewidths=0, zorder=0.9, label="others")
    legend_below(axes)


def legend_entry(name: object) -> str:
    """Return a user's name for a legend. The space keeps matplotlib from hiding one that starts with an underscore."""
    return f" {short(name)}"


def legend_below(axes: Axes, columns: int = 4) -> None:
    """Put the legend under the axis's title, where it hides no data. Long names get fewer columns."""
    widths = [len(name) + _MARKER_WIDTH for name in axes.get_legend_handles_labels()[1]]
    if sum(widths) > _LEGEND_WIDTH:
        columns = min(columns, _LEGEND_WIDTH // max(widths))
    below = axes.transAxes + ScaledTranslation(0, -0.45, axes.figure.dpi_scale_trans)  # In inches.
    axes.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=columns,
        handletextpad=0.3,
        columnspacing=1.0,
    )


def draw_bars(axes: Axes, names: Sequence[object], heights: Array, errors: Array | None = None) -> BarContainer:
    """Draw a horizontal bar for each name. Of more than `_MOST_BARS`, draw only the longest."""
    shown = np.sort(np.argsort(-np.abs(heights), kind="stable")[:_MOST_BARS])
    if len(shown) < len(names) and heights.any():
        shown = shown[heights[shown] != 0]
    bars = axes.barh(
        range(len(shown)), heights[shown], xerr=None if errors is None else errors[shown], color=SKY, ecolor=BLACK
    )
    axes.set_yticks(range(len(shown)), [short(names[i]) for i in shown])
    axes.axvline(0, color=BLACK, linewidth=0.8)
    axes.invert_yaxis()
    if len(shown) < len(names):
        axes.set_ylabel(f"the largest {len(shown)} of {len(names):,}")
    return bars


def draw_table(
    axes: Axes, values: Array, rows: Sequence[object], columns: Sequence[object], texts: Array | None = None
) -> AxesImage:
    """Draw a matrix as a heat map whose scale includes zero, with `texts` in the cells if they fit."""
    image = axes.imshow(values, vmin=min(values.min(), 0), aspect="auto", interpolation="nearest")
    if len(rows) <= MOST_NAMES:
        axes.set_yticks(range(len(rows)), list(map(short, rows)))
    if len(columns) <= MOST_NAMES:
        _name_columns(axes, list(map(short, columns)))
    if texts is not None and max(values.shape) <= 12:
        for (i, j), text in np.ndenumerate(texts):
            colour = "black" if values[i, j] > 0.6 * values.max() else "white"
            axes.text(j, i, str(text), ha="center", va="center", color=colour, fontsize=10 if len(columns) < 7 else 8)
    return image


def _name_columns(axes: Axes, names: list[str]) -> None:
    """Write the columns' names horizontally if they fit, slanted if they are few, and otherwise vertically."""
    axes.set_xticks(range(len(names)), names)
    if max(map(len, names)) * len(names) <= 40:
        return
    for name in axes.get_xticklabels():
        if len(names) <= 12:
            name.set(rotation=40, ha="right")
        elif len(name.get_text()) > 1:
            name.set(rotation=90)


def draw_confusion(axes: Axes, counts: Array, classes: Sequence[object], title: str) -> None:
    """Draw how the rows of each true class were classified. Colour shows the share of the class, and text the count."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    texts = np.array([[f"{count:,}" for count in row] for row in counts.tolist()])
    image = draw_table(axes, shares, classes, classes, texts)
    image.set_clim(0, 1)
    axes.figure.colorbar(image, ax=axes, label="share of the true class", shrink=0.8)
    axes.set(xlabel="predicted", ylabel="true", title=title)


def draw_shares(axes: Axes, shares: Array) -> None:
    """Draw the share of the variance in each component, and their running total."""
    numbers = np.arange(1, min(len(shares), _MOST_BARS) + 1)
    axes.bar(numbers, shares[: len(numbers)], color=SKY, label="each")
    axes.plot(numbers, shares.cumsum()[: len(numbers)], "o-", color=RED, markersize=4, label="cumulative")
    axes.set(title="Share of the variance", xlabel="component", ylim=(0, 1.04))
    whole_ticks(axes)
    legend_below(axes)


def whole_ticks(axes: Axes) -> None:
    """Put the ticks of the x axis at whole numbers only."""
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
