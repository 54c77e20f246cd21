"""The picture of questioned texts among the known works: who is closer across, and how well a text fits upwards."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ngramlab.authorship.judging.fit import LEAST_FITTING_RATIO
from ngramlab.authorship.learnt import HeldOut, Learnt
from ngramlab.authorship.model import AuthorModel
from ngramlab.authorship.questions.attribute import Attribution
from ngramlab.errors import InputError, ModelError
from ngramlab.estimators.checks import Array
from ngramlab.report.point_names import name_points
from ngramlab.report.style import COLOURS, MARKERS, label, picture

_MOST_PANELS, _MOST_NAMES = 6, 24
_GREY, _FAINT = "#999999", 0.35
_LN10 = math.log(10)


def plot_attributions(answers: Sequence[Attribution], model: AuthorModel, path: Path | str | None = None) -> Figure:
    """Draw a panel for each pair of likeliest authors, up to the six pairs that have the most texts."""
    learnt = model.learnt
    if learnt.held_out is None:
        raise ModelError("This model was made by version 0.1, and does not hold its known works. Train it again.")
    by_pair: dict[tuple[str, ...], list[Attribution]] = defaultdict(list)
    for answer in answers:
        if answer.tokens:
            by_pair[tuple(sorted(answer.between))].append(answer)
    if not by_pair:
        raise InputError("The texts have no words, so there is nothing to draw. Give a text.")
    pairs = sorted(by_pair, key=lambda pair: -len(by_pair[pair]))[:_MOST_PANELS]
    with picture(path, 8, 5.2 * len(pairs)) as figure:
        for axis, pair in zip(figure.subplots(len(pairs), squeeze=False).ravel(), pairs, strict=True):
            _draw_panel(axis, learnt, learnt.held_out, pair, by_pair[pair])
    return figure


def _draw_panel(axis: Axes, learnt: Learnt, held: HeldOut, pair: tuple[str, ...], answers: list[Attribution]) -> None:
    writers = [writer.name for writer in learnt.authors + learnt.background]
    left, right = map(writers.index, pair)
    points = np.column_stack((held.logits[:, right] - held.logits[:, left], held.listed)) / _LN10
    authors = np.array([work.author for work in learnt.works])[held.work]

    def draw(places: Array, size: float, colour: str, marker: str, alpha: float = 1) -> Artist:
        edge = 0.6 if alpha == 1 else 0
        x, y = places.T
        return axis.scatter(x, y, size, colour, marker=marker, alpha=alpha, edgecolors="white", linewidths=edge)

    handles, legend = [], []
    others = ~np.isin(authors, pair)
    if others.any():
        handles.append(draw(points[others], 6, _GREY, "o", _FAINT))
        legend.append("other writers")
    named: list[tuple[str, Array]] = []
    for name, colour, marker in zip(pair, COLOURS, MARKERS, strict=False):
        draw(points[authors == name], 9, colour, marker, _FAINT)
        works = np.unique(held.work[authors == name])
        means = np.array([points[held.work == work].mean(axis=0) for work in works])
        handles.append(draw(means, 42, colour, marker))
        legend.append(label(name, 30))
        named += [(learnt.works[work].title, mean) for work, mean in zip(works, means, strict=True)]

    questioned = np.array([(a.log10_lead if a.closest == pair[1] else -a.log10_lead, a.log10_ratio) for a in answers])
    stars = draw(questioned, 150, "black", "*")
    limit = axis.axhline(LEAST_FITTING_RATIO / _LN10, color=_GREY, linestyle="--", linewidth=1, zorder=0)
    axis.axvline(0, color=_GREY, linewidth=0.6, zorder=0)
    axis.margins(0.08)
    axis.set_title("Known works (large marks), and their passages when held out (small)")
    axis.set_xlabel(f"← {label(pair[0], 24)}      log10 odds between the two      {label(pair[1], 24)} →")
    axis.set_ylabel("fit: log10 ratio of a candidate to someone else")
    legend += ["questioned", "limit of fit"]
    axis.legend([*handles, stars, limit], legend, loc="upper left", bbox_to_anchor=(1, 1))

    names = [(PurePath(answer.source).name, point) for answer, point in zip(answers, questioned, strict=True)]
    if len(names) + len(named) <= _MOST_NAMES:
        names += named
    if len(names) <= _MOST_NAMES:
        titles, places = zip(*names, strict=True)
        works_places = np.array([point for _, point in named])
        name_points(axis, np.array(places), [title.removesuffix(".txt") for title in titles], works_places)
