"""The picture of `ngram entropy`: a row of panels for each text, and below them the curves that texts share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ngramlab.information.measure import EntropyReport
from ngramlab.report.style import COLOURS, MARKERS, SEQUENTIAL, label, picture

SHOWN_SYMBOLS = 30


def plot_entropy(reports: EntropyReport | Sequence[EntropyReport], path: Path | str | None = None) -> Figure:
    """Draw each text's bigram heat map and bars, and every text's curve by order and word laws."""
    if isinstance(reports, EntropyReport):
        reports = [reports]
    laws = [law for law in ("zipf", "heaps") if any(getattr(report, law) for report in reports)]
    with picture(path, 12, 5 * len(reports) + 3.4) as figure:
        *rows, last = np.ravel(np.array(figure.subfigures(len(reports) + 1, height_ratios=[5] * len(reports) + [3.4])))
        panels = []
        for row, report in zip(rows, reports, strict=True):
            row.suptitle(label(report.source), x=0.005, ha="left", fontweight="bold")
            axes = row.subplot_mosaic([["map", "after"], ["map", "share"]], width_ratios=[1, 1.15])
            _heat_map(axes["map"], report)
            _bars(axes["after"], axes["share"], report)
            panels.append(axes)
        _share_scales(panels)
        curve, *others = last.subplots(1, 1 + len(laws), squeeze=False)[0]
        _curves(curve, reports)
        for axis, law in zip(others, laws, strict=True):
            _law(axis, reports, law)
    return figure


def _share_scales(panels: list[dict[str, Any]]) -> None:
    """Make a colour, and a bar's height, mean the same for every text."""
    images = [axes["map"].images[0] for axes in panels]
    limits = np.array([image.get_clim() for image in images])
    for image in images:
        image.set_clim(limits.min(), limits.max())
    for name in ("after", "share"):
        limits = np.array([axes[name].get_ylim() for axes in panels])
        for axes in panels:
            axes[name].set_ylim(limits.min(), limits.max())


def _heat_map(axis: Any, report: EntropyReport) -> None:
    pairs = report.pairs
    shown = np.sort(np.argsort(-pairs.counts, kind="stable")[: min(SHOWN_SYMBOLS, len(report.symbols))])
    p = pairs.joint[shown][:, shown].toarray() / pairs.joint.sum()
    image = axis.imshow(np.ma.log10(p), cmap=matplotlib.colormaps[SEQUENTIAL].with_extremes(bad="white"))
    second, first = np.nonzero(p.T == 0)
    axis.scatter(second, first, s=8, marker="x", color=COLOURS[-1], linewidths=0.6)
    names = [_name(name) for name in pairs.names[shown]]
    _ticks(axis, names)
    axis.set_yticks(range(len(names)), names, fontsize=8)
    axis.set(title="Neighbours (×: never seen)", xlabel="second", ylabel="first")
    axis.figure.colorbar(image, ax=axis, label="log₁₀ probability of the pair", shrink=0.8)


def _bars(after: Any, share: Any, report: EntropyReport) -> None:
    rows = sorted(report.symbols[:SHOWN_SYMBOLS], key=lambda row: -row.entropy_after_bits)
    after.bar(range(len(rows)), [row.entropy_after_bits for row in rows])
    after.axhline(report.conditional_entropy.plug_in, color=COLOURS[-2], linewidth=0.8)
    after.set(title="Entropy after each symbol (line: mean)", ylabel="bits")
    share.bar(range(len(rows)), [row.information_bits for row in rows], color=COLOURS[2])
    share.set(title=f"Share of the mutual information, {report.mutual_information_bits:.3f} bits", ylabel="bits")
    for axis in (after, share):
        _ticks(axis, [_name(row.symbol) for row in rows])


def _curves(axis: Any, reports: Sequence[EntropyReport]) -> None:
    for k, report in enumerate(reports):
        colour, rows = COLOURS[k % len(COLOURS)], report.by_order
        orders, plug_in, held_out, low, high = np.array(
            [[row.order, row.plug_in_bits, row.held_out_bits, row.low, row.high] for row in rows], float
        ).T
        axis.plot(orders, plug_in, ":", color=colour)
        axis.plot(orders, held_out, marker=MARKERS[k % len(MARKERS)], color=colour, label=label(report.source))
        axis.fill_between(orders, low, high, color=colour, alpha=0.15, linewidth=0)
    axis.set(title="By order (dotted: plug-in; solid: held out)", xlabel="order", ylabel="bits a symbol")
    axis.set_xticks(range(1, max(len(report.by_order) for report in reports) + 1))
    axis.set_ylim(bottom=0)
    axis.legend(axis.lines[1::2], [line.get_label() for line in axis.lines[1::2]], fontsize=8)


def _law(axis: Any, reports: Sequence[EntropyReport], name: str) -> None:
    title, x, y, sign = ("Zipf", "rank", "count", -1) if name == "zipf" else ("Heaps", "words", "distinct words", 1)
    for k, report in enumerate(reports):
        if law := getattr(report, name):
            colour, ends = COLOURS[k % len(COLOURS)], np.array([law.x[0], law.x[-1]], float)
            axis.loglog(law.x, law.y, ".", color=colour, markersize=4)
            fitted = law.coefficient * ends ** (sign * law.exponent)
            axis.loglog(ends, fitted, color=colour, linewidth=1, label=f"exponent {law.exponent:.2f}")
    axis.set(title=title, xlabel=x, ylabel=y)
    axis.legend(fontsize=8)


def _ticks(axis: Any, names: list[str]) -> None:
    axis.set_xticks(range(len(names)), names, fontsize=8, rotation=90 if max(map(len, names)) > 2 else 0)


def _name(symbol: str) -> str:
    return label("␣" if symbol == " " else symbol[:14])
