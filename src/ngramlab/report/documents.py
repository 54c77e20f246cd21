"""Pictures of documents: the map and the confusion matrix."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from ngramlab.report.groups import axis_titles, groups_of, plane
from ngramlab.report.style import COLOURS, MARKERS, label, picture

if TYPE_CHECKING:
    from ngramlab.documents.classifier.evaluation import Evaluation
    from ngramlab.documents.clustering import Clustering
    from ngramlab.documents.mapping import DocumentMap

_LAYERS = 8
_NAMED_POINTS = 20
_NAMED_CLASSES = 60
_NUMBERED_CLASSES = 25


def draw_map(chart: "DocumentMap", path: Path | str | None = None, clustering: "Clustering | None" = None) -> Figure:
    """Draw the first two axes, with a colour and shape for each label or cluster."""
    (names, codes), points = groups_of(chart, clustering), plane(chart)
    n, columns = len(codes), -(-len(names) // 25)
    with picture(path, 7 + 2.3 * columns * (len(names) > 1), 6) as figure:
        axes, handles = figure.subplots(), {}
        look = {"s": np.clip(900 / n**0.55, 1.5, 45), "alpha": 0.8, "linewidths": 0, "rasterized": n > 5000}
        layers = _LAYERS if n > 500 else 1  # Taking turns keeps the last group from hiding the others.
        for layer in range(layers):
            for code in range(len(names)):
                own = points[codes == code][layer::layers]
                colour, marker = COLOURS[code % 7], MARKERS[(code + code // 7) % 7]
                handles[code] = axes.scatter(*own.T, color=colour, marker=marker, **look)
        if n <= _NAMED_POINTS:
            _name_points(axes, points, chart.documents.sources)
        across, up = map(label, axis_titles(chart))
        axes.set_xlabel(across, fontsize=9)
        axes.set_ylabel(up, fontsize=9)
        axes.margins(0.08 if n <= _NAMED_POINTS else 0.03)
        axes.set_title(f"{n:,} documents, {chart.kernel} kernel" + " (approximate)" * (chart.method != "exact"))
        if len(names) > 1:
            shown, scale = [label(name[:32]) for name in names], (45 / look["s"]) ** 0.5
            figure.legend(
                handles.values(), shown, loc="outside right upper", ncols=columns, markerscale=scale, fontsize=9
            )
    return figure


def draw_confusion(result: "Evaluation", path: Path | str | None = None) -> Figure:
    """Draw how each label's documents were classified. Colour shows the share of the row, and figures the count."""
    counts, names = np.array(result.confusion), [label(c.label[:28]) for c in result.classes]
    shares, k = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), len(names)
    side = float(np.clip(3.5 + 0.3 * k, 4.5, 12))
    with picture(path, side + 1, side) as figure:
        axes = figure.subplots()
        shown = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1))
        figure.colorbar(shown, shrink=0.6, label="share of the true label", ticks=[0, 0.1, 0.25, 0.5, 1], format="%g")
        if k <= _NAMED_CLASSES:
            size = 9 if k <= _NUMBERED_CLASSES else 7
            axes.set_xticks(range(k), names, rotation=45, ha="right", rotation_mode="anchor", fontsize=size)
            axes.set_yticks(range(k), names, fontsize=size)
        for i, j in np.argwhere(counts) if k <= _NUMBERED_CLASSES else ():
            colour = "white" if shares[i, j] > 0.3 else "black"
            axes.text(j, i, str(counts[i, j]), ha="center", va="center", color=colour, fontsize=9 if k < 10 else 7)
        title = f"Accuracy {result.accuracy:.1%} on {result.documents:,} documents"
        axes.set(xlabel="predicted", ylabel="true", title=title)
    return figure


def _name_points(axes: Any, points: Any, sources: list[str]) -> None:
    """Write each name to the right of its point, or to the left if another point is in the way."""
    scaled = points / np.maximum(np.ptp(points, axis=0), 1e-12)
    for source, point, (dx, dy) in zip(sources, points, (scaled[None] - scaled[:, None]).swapaxes(1, 2), strict=True):
        side, align = (-6, "right") if ((dx > 0) & (dx < 0.12) & (np.abs(dy) < 0.025)).any() else (6, "left")
        name = label(Path(source).name[:24])
        axes.annotate(name, tuple(point), (side, 0), textcoords="offset points", ha=align, va="center", fontsize=8)
