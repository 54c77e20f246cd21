"""Pictures of discrete probabilities: a joint table with its marginals and conditionals, and beliefs along a chain."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.belief import Beliefs
from ngramlab.estimators.inference.probability import ProbabilityTable
from ngramlab.report.panels import RED, SKY, draw_bars, draw_table, legend_below, short, whole_ticks
from ngramlab.report.style import picture


def plot_table(table: ProbabilityTable, path: Path | str | None = None) -> Figure:
    """Draw one variable as bars, and two as a joint table. Of more, the first two are drawn."""
    free = [name for name in table.states if name not in table.given]
    if not free:
        raise UsageError("Every variable of this table is given or observed, so there is nothing to draw.")
    if table.given:
        return _plot_conditional(table.marginal(free[0]), path)
    if len(free) > 1:
        return _plot_joint(table.marginal(*free[:2]), path)
    with picture(path, 6.5, float(np.clip(1.5 + 0.3 * table.p.size, 2.6, 5))) as figure:
        axes = figure.subplots()
        axes.bar_label(draw_bars(axes, table.states[free[0]], table.p), fmt=" %.3g")
        axes.set(title=_formula(table, free), xlabel="probability")
        axes.margins(x=0.12)
    return figure


def plot_beliefs(beliefs: Beliefs, path: Path | str | None = None) -> Figure:
    """Draw each node's marginal probabilities, and the most probable joint assignment."""
    nodes, states = beliefs.marginals.shape
    with picture(path, 8, 3.6) as figure:
        axes = figure.subplots()
        image = draw_table(axes, beliefs.marginals.T, range(states), range(nodes))
        image.set_clim(0, 1)
        figure.colorbar(image, label="marginal probability")
        axes.plot(beliefs.best, "o", color=RED, markeredgecolor="white", label="most probable assignment")
        axes.set(title="Beliefs", xlabel="node", ylabel="state")
        whole_ticks(axes)
        legend_below(axes)
    return figure


def _plot_joint(table: ProbabilityTable, path: Path | str | None) -> Figure:
    """Draw a table of two variables with its marginals along two sides, beside the second given the first."""
    first, second = table.states
    a, b = short(first), short(second)
    with picture(path, 11, 5.6) as figure:
        axes = figure.subplot_mosaic(
            [["top", ".", "."], ["joint", "side", "conditional"]], width_ratios=[4, 1, 4.4], height_ratios=[1, 4]
        )
        _draw_probabilities(axes["joint"], table.p, table, first, second)
        if max(table.p.shape) > 12:  # A few large cells would leave the many small ones all dark.
            axes["joint"].images[0].set_norm(PowerNorm(0.5, 0, table.p.max()))
        axes["top"].bar(range(table.p.shape[1]), table.p.sum(axis=0), color=SKY)
        axes["top"].set(
            title=f"Joint {_formula(table, [first, second])}, and its marginals", ylabel=f"P({b})", xticks=[]
        )
        axes["top"].set_xlim(axes["joint"].get_xlim())
        axes["side"].barh(range(len(table.p)), table.p.sum(axis=1), color=SKY)
        axes["side"].set(xlabel=f"P({a})", yticks=[], ylim=axes["joint"].get_ylim())
        _draw_probabilities(axes["conditional"], table.conditional(first).p, table, first, second)
        axes["conditional"].set_title(f"Conditional {_formula(table, [second], [first])}: each row sums to 1")
        figure.colorbar(axes["conditional"].images[0], ax=axes["conditional"], shrink=0.8)
    return figure


def _plot_conditional(table: ProbabilityTable, path: Path | str | None) -> Figure:
    """Draw a row for each combination of the given variables. The free variable is the table's first."""
    free, *given = table.states
    p = table.p.reshape(len(table.states[free]), -1).T
    places = np.ndindex(table.p.shape[1:])
    rows = [", ".join(str(table.states[name][i]) for name, i in zip(given, place, strict=True)) for place in places]
    with picture(path, 6.5, 5.2) as figure:
        axes = figure.subplots()
        figure.colorbar(draw_table(axes, p, rows, table.states[free], np.char.mod("%.3g", p)), shrink=0.8)
        condition = ", ".join(map(short, given))
        axes.set(title=_formula(table, [free], given), xlabel=short(free), ylabel=condition)
    return figure


def _draw_probabilities(axes: Axes, p: Array, table: ProbabilityTable, first: str, second: str) -> None:
    draw_table(axes, p, table.states[first], table.states[second], np.char.mod("%.3g", p))
    axes.set(xlabel=short(second), ylabel=short(first))
    if max(p.shape) > 20:
        axes.tick_params(labelsize=9, length=0)


def _formula(table: ProbabilityTable, free: Sequence[str], given: Sequence[str] = ()) -> str:
    """Write a table's name, such as "P(a | b, c = 1)"."""
    conditions = [*map(short, given), *(f"{short(name)} = {short(value)}" for name, value in table.observed.items())]
    return f"P({', '.join(map(short, free))}" + (f" | {', '.join(conditions)})" if conditions else ")")
