"""Pictures of what `ngram stats` finds in a table."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ngramlab.analysis.classification import Classification
from ngramlab.analysis.components import Components
from ngramlab.analysis.description import Description, NumberSummary, TextSummary
from ngramlab.analysis.regression import Regression
from ngramlab.errors import UsageError
from ngramlab.report.catalogue import drawer_of
from ngramlab.report.style import COLOURS, MARKERS, label, picture

_MAX_PANELS, _MAX_POINTS, _MAX_NAMES = 24, 5000, 20


def plot_result(result: object, path: Path | str | None = None) -> Figure:
    """Draw any result, and save it to `path` if there is one."""
    if type(result) is list and result and isinstance(result[0], NumberSummary | TextSummary):
        result = Description(result)  # A slice of a description.
    draw = drawer_of(result)
    if draw is None:
        raise UsageError(f"There is no picture of a {type(result).__name__}. Give a result or a fitted estimator.")
    return draw(result, path)


def plot_clustering(result: Any, path: Path | str | None = None) -> Figure:
    from ngramlab.report.documents import draw_map

    return draw_map(result.map, path, result)


def plot_description(summaries: list[NumberSummary | TextSummary], path: Path | str | None) -> Figure:
    shown = summaries[:_MAX_PANELS]
    across = min(len(shown), 3 if len(shown) <= 9 else 4)
    down = -(-len(shown) // across)
    with picture(path, max(3.6 * across, 5), 2.8 * down + 0.3) as figure:
        first = f"The first {len(shown)} columns. " if len(summaries) > len(shown) else ""
        figure.suptitle(f"{first}Means and shares, with {100 * shown[0].level:g}% intervals", fontsize=11)
        for number, summary in enumerate(shown, 1):
            axes = figure.add_subplot(down, across, number, title=_name(summary.name))
            if isinstance(summary, NumberSummary):
                _draw_histogram(axes, summary)
            elif top := summary.categories[:8]:
                shares, ends = np.array([c.share for c in top]), np.array([c.interval for c in top])
                axes.barh(range(len(top)), shares, xerr=np.abs(ends.T - shares), color=COLOURS[5], ecolor=COLOURS[1])
                axes.set_yticks(range(len(top)), [_name(c.label) for c in top])
                axes.invert_yaxis()
    return figure


def _draw_histogram(axes: Axes, summary: NumberSummary) -> None:
    margin = 0 if summary.maximum > summary.minimum else max(abs(summary.mean), 1) / 2
    edges = np.linspace(summary.minimum - margin, summary.maximum + margin, int(np.clip(summary.count**0.5, 5, 50)) + 1)
    axes.hist(summary.values, np.unique(edges).tolist(), color=COLOURS[5])
    axes.axvline(summary.mean, color=COLOURS[1])
    axes.xaxis.set_major_locator(MaxNLocator(5))
    low, high = summary.mean_interval
    if low is not None and high is not None:
        axes.axvspan(low, high, color=COLOURS[1], alpha=0.25, linewidth=0)


def plot_regression(result: Regression, path: Path | str | None) -> Figure:
    some, target = _some(result.rows), _name(result.target)
    dots: dict[str, Any] = {"s": 14, "alpha": 0.6, "linewidths": 0}
    with picture(path, 10, 4.2) as figure:
        fit, residuals = figure.subplots(1, 2)
        if result.curve:
            name, x, line = result.curve
            fit.scatter(x[some], result.observed[some], **dots)
            fit.plot(line[:, 0], line[:, 1], color=COLOURS[1], label="fit")
            if line.shape[1] > 2:
                band = f"{100 * result.level:g}% prediction interval"
                fit.fill_between(line[:, 0], line[:, 2], line[:, 3], color=COLOURS[1], alpha=0.15, lw=0, label=band)
            fit.set(xlabel=_name(name), ylabel=target)
            fit.legend()
        else:
            fit.scatter(result.fitted[some], result.observed[some], **dots)
            ends = [result.fitted.min(), result.fitted.max()]
            fit.plot(ends, ends, color=COLOURS[1])
            fit.set(xlabel=f"fitted {target}", ylabel=f"observed {target}")
        fit.set_title(f"{result.method.capitalize()} regression, R² = {result.r_squared:.3f}")
        residuals.scatter(result.fitted[some], (result.observed - result.fitted)[some], **dots)
        residuals.axhline(0, color=COLOURS[1])
        residuals.set(title="Residuals", xlabel=f"fitted {target}", ylabel="observed − fitted")
    return figure


def plot_classification(result: Classification, path: Path | str | None) -> Figure:
    counts, k = result.confusion, len(result.classes)
    shares = counts / counts.sum(axis=1, keepdims=True)
    side = 4.5 + 0.2 * min(k, _MAX_NAMES)
    with picture(path, side + 1.2, side) as figure:
        axes = figure.subplots()
        figure.colorbar(axes.imshow(shares, vmin=0, vmax=1), label="share of the true class", shrink=0.8)
        axes.set(xlabel="predicted", ylabel="true", title=f"Held-out accuracy {result.accuracy:.1%} ({result.method})")
        if k <= _MAX_NAMES:
            names = [_name(c.label) for c in result.classes]
            axes.set_xticks(range(k), names, rotation=40, ha="right")
            axes.set_yticks(range(k), names)
            for i, j in zip(*counts.nonzero(), strict=True):
                colour = "black" if shares[i, j] > 0.6 else "white"
                axes.text(j, i, f"{counts[i, j]:,}", ha="center", va="center", color=colour)
    return figure


def plot_components(result: Components, path: Path | str | None) -> Figure:
    shown, some = result.components[:_MAX_NAMES], _some(result.rows)
    places = np.column_stack([result.coordinates[some, :2], np.zeros(len(some))])
    labels = np.array(result.labels or [""] * result.rows, dtype="T")[some]
    with picture(path, 10, 4.4) as figure:
        scree, plane = figure.subplots(1, 2, width_ratios=[2, 3])
        numbers = range(1, len(shown) + 1)
        scree.bar(numbers, [c.share for c in shown], color=COLOURS[5], label="each")
        scree.plot(numbers, [c.cumulative_share for c in shown], "o-", color=COLOURS[1], label="cumulative")
        scree.set(title="Share of the variance", xlabel="component", ylim=(0, 1.04))
        scree.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        scree.legend(loc="center right")
        common = sorted(name for name, _ in Counter(labels.tolist()).most_common(len(MARKERS)))
        groups = [labels == name for name in common]
        if (rest := ~np.any(groups, axis=0)).any():
            common, groups = [*common, "others"], [*groups, rest]
        dots = [
            plane.scatter(places[rows, 0], places[rows, 1], s=16, alpha=0.7, linewidths=0, marker=marker)
            for rows, marker in zip(groups, (*MARKERS, "."), strict=False)
        ]
        if result.labels:
            plane.legend(dots, map(_name, common), loc="upper left", bbox_to_anchor=(1, 1))
        names = [f"PC{i} ({c.share:.0%})" for i, c in enumerate(shown[:2], 1)] + [""]
        plane.set(title="The rows", xlabel=names[0], ylabel=names[1])
    return figure


def _some(rows: int) -> np.ndarray:
    """Return the rows to draw: all, or as many as a picture can show."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:_MAX_POINTS])


def _name(text: str) -> str:
    return label(text if len(text) <= 24 else text[:23] + "…")
