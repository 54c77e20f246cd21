"""The picture of questioned texts among the known works. x shows which author is closer, and y how well a text fits."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ngramlab.authorship.judging.fit import LEAST_FITTING_RATIO
from ngramlab.authorship.learnt import KnownWork
from ngramlab.authorship.model import AuthorModel
from ngramlab.authorship.questions.attribute import Attribution
from ngramlab.errors import InputError, ModelError
from ngramlab.estimators.checks import Array
from ngramlab.report.point_names import name_points
from ngramlab.report.style import COLOURS, MARKERS, label, picture

NamedPoint = tuple[str, Array]

_MOST_PANELS, _MOST_NAMES = 6, 24
_GREY, _FAINT = "#999999", 0.35
_LN10 = math.log(10)


def plot_attributions(answers: Sequence[Attribution], model: AuthorModel, path: Path | str | None = None) -> Figure:
    """Draw a panel for each pair of likeliest authors, up to the six pairs that have the most texts.

    A panel shows every text that is closest to either of its two authors.
    """
    learnt = model.learnt
    if learnt.held_out is None:
        raise ModelError("This model was made by version 0.1, and does not hold its known works. Train it again.")
    answers = [answer for answer in answers if answer.tokens]
    if not answers:
        raise InputError("The texts have no words, so there is nothing to draw. Give a text.")
    # An answer lists only its likeliest candidates, and a panel may need any writer.
    texts = learnt.views([answer.text for answer in answers])
    judged = learnt.judge.weigh(learnt.score(texts), texts.sizes)
    writers = [writer.name for writer in learnt.authors + learnt.background]
    pairs = [pair for pair, _ in Counter(tuple(sorted(a.between)) for a in answers).most_common(_MOST_PANELS)]

    with picture(path, 8, 5.2 * len(pairs)) as figure:
        for axis, pair in zip(figure.subplots(len(pairs), squeeze=False).ravel(), sorted(pairs), strict=True):
            columns = [writers.index(name) for name in pair]
            shown = [row for row, answer in enumerate(answers) if answer.closest in pair]
            places = _coordinates(judged.logits[shown], judged.listed[shown], columns)
            questioned = list(zip([PurePath(answers[row].source).name for row in shown], places, strict=True))
            held_out = _coordinates(learnt.held_out.logits, learnt.held_out.listed, columns)
            _draw_panel(axis, pair, learnt.works, learnt.held_out.work, held_out, questioned)
    return figure


def _coordinates(logits: Array, listed: Array, columns: list[int]) -> Array:
    """Return a row a text: the log10 odds of the second writer to the first, and the log10 ratio of its fit."""
    left, right = columns
    return np.column_stack((logits[:, right] - logits[:, left], listed)) / _LN10


def _draw_panel(
    axis: Axes,
    pair: tuple[str, ...],
    works: list[KnownWork],
    passage_works: Array,
    passages: Array,
    questioned: list[NamedPoint],
) -> None:
    """Draw the held-out `passages`, the mean of each work by the two authors, and the questioned texts."""
    passage_authors = np.array([work.author for work in works])[passage_works]
    legend: list[tuple[Artist, str]] = []
    is_other = ~np.isin(passage_authors, pair)
    if is_other.any():
        legend.append((_scatter(axis, passages[is_other], 6, _GREY, "o", faint=True), "the other known writers"))

    known: list[NamedPoint] = []
    for name, colour, marker in zip(pair, COLOURS, MARKERS, strict=False):
        _scatter(axis, passages[passage_authors == name], 9, colour, marker, faint=True)
        numbers = np.unique(passage_works[passage_authors == name])
        means = np.array([passages[passage_works == number].mean(axis=0) for number in numbers])
        legend.append((_scatter(axis, means, 42, colour, marker), label(name, 30)))
        known += [(works[number].title, mean) for number, mean in zip(numbers, means, strict=True)]
    legend.append((_scatter(axis, _points(questioned), 150, "black", "*"), "questioned"))

    limit = axis.axhline(LEAST_FITTING_RATIO / _LN10, color=_GREY, linestyle="--", linewidth=1, zorder=0)
    legend.append((limit, "limit of fit"))
    axis.axvline(0, color=_GREY, linewidth=0.6, zorder=0)
    axis.margins(0.08)
    axis.set_title("Known works (large marks), and their passages when held out (small)")
    axis.set_xlabel(f"← {label(pair[0], 24)}      log10 odds between the two      {label(pair[1], 24)} →")
    axis.set_ylabel("fit: log10 ratio of a candidate to someone else")
    axis.legend(*zip(*legend, strict=True), loc="upper left", bbox_to_anchor=(1, 1))

    named = questioned + known if len(questioned + known) <= _MOST_NAMES else questioned
    if len(named) <= _MOST_NAMES:
        name_points(axis, _points(named), [name.removesuffix(".txt") for name, _ in named], _points(known))


def _scatter(axis: Axes, points: Array, size: float, colour: str, marker: str, faint: bool = False) -> Artist:
    x, y = points.T
    alpha, edge = (_FAINT, 0.0) if faint else (1.0, 0.6)
    return axis.scatter(x, y, size, colour, marker=marker, alpha=alpha, edgecolors="white", linewidths=edge)


def _points(named: list[NamedPoint]) -> Array:
    return np.array([point for _, point in named])
