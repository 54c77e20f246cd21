"""Pictures of documents: the map, the confusion matrix, and each label's precision and recall."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from ngramlab.documents.classifier.evaluation import Evaluation, MultiEvaluation
from ngramlab.estimators.checks import Array
from ngramlab.report.documents.groups import Groups, axis_titles, groups_of, plane, point_names, title
from ngramlab.report.panels import draw_confusion
from ngramlab.report.point_names import name_points
from ngramlab.report.style import COLOURS, MARKERS, label, picture

if TYPE_CHECKING:
    from ngramlab.documents.clustering import Clustering
    from ngramlab.documents.mapping import DocumentMap

#: A crowded map is drawn in this many passes, each with a part of every group.
_LAYERS = 8
_LEGEND_ROWS = 25
#: An area in square points, as matplotlib takes it.
_LARGEST_MARKER = 45
_LISTED_LABELS = 40


def draw_map(chart: "DocumentMap", path: Path | str | None = None, clustering: "Clustering | None" = None) -> Figure:
    """Draw the first two axes, with a colour and shape for each label or cluster. A small map names its points."""
    groups, points, names = groups_of(chart, clustering), plane(chart), point_names(chart)
    legend_columns = math.ceil(len(groups.names) / _LEGEND_ROWS) if len(groups.names) > 1 else 0
    width, height = (9, 8) if len(names) > 30 else (7, 6)
    marker_size = float(np.clip(900 / len(points) ** 0.55, 1.5, _LARGEST_MARKER))
    with picture(path, width + 2.3 * legend_columns, height) as figure:
        axes = figure.subplots()
        handles = _scatter(axes, points, groups, marker_size)
        across, up = map(label, axis_titles(chart))
        axes.set_xlabel(across, fontsize=9)
        axes.set_ylabel(up, fontsize=9)
        axes.margins(0.1 if names else 0.03)
        axes.set_title(f"{title(chart)}, {chart.kernel} kernel" + ("" if chart.method == "exact" else " (approximate)"))
        if legend_columns:
            shown, scale = [label(name, 32) for name in groups.names], (_LARGEST_MARKER / marker_size) ** 0.5
            figure.legend(
                handles, shown, loc="outside right upper", ncols=legend_columns, markerscale=scale, fontsize=9
            )
        if names:
            name_points(axes, points, names)
    return figure


def draw_clustering(result: "Clustering", path: Path | str | None = None) -> Figure:
    """Draw the map, coloured by cluster."""
    return draw_map(result.map, path, result)


def _scatter(axes: Axes, points: Array, groups: Groups, size: float) -> list[PathCollection]:
    """Draw the points, and return a handle for each group. Many go in layers, so that no group hides the others."""
    layers = _LAYERS if len(points) > 500 else 1
    for layer in range(layers):
        handles = []
        for code in range(len(groups.names)):
            x, y = points[groups.codes == code][layer::layers].T
            colour, marker = COLOURS[code % 7], MARKERS[(code + code // 7) % 7]
            is_dense = len(points) > 5000
            handles.append(
                axes.scatter(x, y, size, colour, marker=marker, alpha=0.8, linewidths=0, rasterized=is_dense)
            )
    return handles


def draw_evaluation(result: Evaluation | MultiEvaluation, path: Path | str | None = None) -> Figure:
    """Draw the confusion matrix or, with several labels a document, how well each label is found."""
    return _draw_labels(result, path) if isinstance(result, MultiEvaluation) else _draw_confusion(result, path)


def _draw_labels(result: MultiEvaluation, path: Path | str | None) -> Figure:
    """Draw the precision and recall of the commonest labels, `_LISTED_LABELS` at most."""
    shown = sorted(result.classes, key=lambda figures: -figures.documents)[:_LISTED_LABELS]
    rows, precision, recall = range(len(shown)), [c.precision for c in shown], [c.recall for c in shown]
    with picture(path, 7, 1.8 + 0.22 * len(shown)) as figure:
        axes = figure.subplots()
        axes.hlines(rows, precision, recall, color="0.8", zorder=1)
        axes.scatter(precision, rows, color=COLOURS[0], marker=MARKERS[0], label="precision")
        axes.scatter(recall, rows, color=COLOURS[1], marker=MARKERS[3], s=18, label="recall")
        axes.set_yticks(rows, [f"{label(c.label, 28)} ({c.documents:,})" for c in shown], fontsize=9)
        cut = f", the commonest {len(shown)} of {len(result.classes):,}" if len(shown) < len(result.classes) else ""
        axes.set(xlim=(-0.03, 1.03), ylim=(len(shown) - 0.5, -0.5), ylabel=f"label (documents){cut}")
        axes.set_title(
            f"F1 {result.micro_f1:.3f} micro, {result.macro_f1:.3f} macro, on {result.documents:,} documents"
        )
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def _draw_confusion(result: Evaluation, path: Path | str | None) -> Figure:
    side = float(np.clip(3.5 + 0.3 * len(result.classes), 4.5, 12))
    with picture(path, side + 1, side) as figure:
        headline = f"Accuracy {result.accuracy:.1%} on {result.documents:,} documents"
        draw_confusion(figure.subplots(), np.array(result.confusion), [c.label for c in result.classes], headline)
    return figure
