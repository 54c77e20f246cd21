"""The picture of `ngram entropy`: a row of panels for each text, and below them the curves that texts share."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ngramlab.estimators.checks import Array
from ngramlab.information.pairs import TIE_MIN_COUNT, Pairs
from ngramlab.information.results import EntropyReport
from ngramlab.report.panels import BLACK, GREEN, GREY
from ngramlab.report.style import COLOURS, MARKERS, SEQUENTIAL, label, picture

SHOWN_SYMBOLS = 30


def plot_entropy(reports: EntropyReport | Sequence[EntropyReport], path: Path | str | None = None) -> Figure:
    """Draw each text's bigram tables and bars, and every text's curve by order and word laws."""
    if isinstance(reports, EntropyReport):
        reports = [reports]
    laws = [law for law in ("zipf", "heaps") if any(getattr(report, law) for report in reports)]
    with picture(path, 12.5, 4.4 * len(reports) + 2.6) as figure:
        heights = [4.4] * len(reports) + [2.6]
        *rows, last = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        panels = []
        for row, report in zip(rows, reports, strict=True):
            row.suptitle(label(report.source), x=0.005, ha="left", fontweight="bold")
            axes = row.subplot_mosaic([["joint", "conditional", "after"], ["joint", "conditional", "share"]])
            _bigram_tables(axes["joint"], axes["conditional"], report.pairs)
            _bars(axes["after"], axes["share"], report)
            panels.append(axes)
        _share_scales(panels)
        curve, *others = last.subplots(1, 1 + len(laws), squeeze=False)[0]
        _curves(curve, reports)
        for axis, law in zip(others, laws, strict=True):
            _law(axis, reports, law)
    return figure


def _share_scales(panels: list[dict[str, Axes]]) -> None:
    """Make a colour, and a bar's height, mean the same for every text."""
    images = [axes["joint"].images[0] for axes in panels]
    limits = np.array([image.get_clim() for image in images])
    for image in images:
        image.set_clim(limits.min(), limits.max())
    for name in ("after", "share"):
        limits = np.array([axes[name].get_ylim() for axes in panels])
        for axes in panels:
            axes[name].set_ylim(limits.min(), limits.max())


def _bigram_tables(joint: Axes, conditional: Axes, pairs: Pairs) -> None:
    """Draw the joint and the conditional probabilities of neighbours as two heat maps."""
    shown = _shown_symbols(pairs)
    counts = pairs.joint[shown][:, shown].toarray()
    colours = matplotlib.colormaps[SEQUENTIAL].with_extremes(bad="white")
    image = joint.imshow(np.ma.log10(counts / pairs.joint.sum()), cmap=colours, aspect="auto")
    never_first, never_second = np.nonzero(counts == 0)
    joint.scatter(never_second, never_first, s=8, marker="x", color=GREY, linewidths=0.6)
    joint.figure.colorbar(image, ax=joint, shrink=0.8, pad=0.02)
    joint.set_title("Joint: log₁₀ P(first, second) (×: never seen)")
    followed = np.maximum(pairs.joint.sum(axis=1)[shown], 1)
    image = conditional.imshow(counts / followed[:, None], vmin=0, vmax=1, aspect="auto")
    conditional.figure.colorbar(image, ax=conditional, shrink=0.8, pad=0.02)
    conditional.set_title("Conditional: P(second | first)")
    names = [_name(name) for name in pairs.names[shown]]
    for axis in (joint, conditional):
        _ticks(axis, names)
        axis.set_yticks(range(len(names)), names, fontsize=8)
        axis.set(xlabel="second", ylabel="first")


def _shown_symbols(pairs: Pairs) -> Array:
    """Return the commonest symbols, and the two of the most predictable pair, such as "qu", even if they are rare."""
    cells = pairs.joint.tocoo()
    # Adding to each total keeps a symbol that was seen only a few times from looking certain.
    surest = np.argmax(cells.data / (pairs.joint.sum(axis=1)[cells.row] + TIE_MIN_COUNT))
    return np.union1d(pairs.commonest(SHOWN_SYMBOLS - 2), [cells.row[surest], cells.col[surest]])


def _bars(after: Axes, share: Axes, report: EntropyReport) -> None:
    """Draw, for each of the commonest symbols, the entropy after it and its share of the mutual information."""
    rows = sorted(report.symbols[:SHOWN_SYMBOLS], key=lambda row: -row.entropy_after_bits)
    after.bar(range(len(rows)), [row.entropy_after_bits for row in rows])
    after.axhline(report.conditional_entropy.plug_in, color=BLACK, linewidth=0.8)
    after.set(title="Entropy after each (line: mean)", ylabel="bits")
    share.bar(range(len(rows)), [row.information_bits for row in rows], color=GREEN)
    share.set(title=f"Mutual information, {report.mutual_information_bits:.3f} bits in all", ylabel="bits")
    for axis in (after, share):
        _ticks(axis, [_name(row.symbol) for row in rows])


def _curves(axis: Axes, reports: Sequence[EntropyReport]) -> None:
    """Draw each text's entropy by order: the plug-in figure dotted, and the held-out one with its interval."""
    for k, report in enumerate(reports):
        colour, rows = COLOURS[k % len(COLOURS)], report.by_order
        orders, plug_in, held_out, low, high = np.array(
            [[row.order, row.plug_in_bits, row.held_out_bits, row.low, row.high] for row in rows], float
        ).T
        axis.plot(orders, plug_in, ":", color=colour)
        axis.plot(
            orders, held_out, marker=MARKERS[k % len(MARKERS)], color=colour, label=f" {label(report.source, 60)}"
        )
        axis.fill_between(orders, low, high, color=colour, alpha=0.15, linewidth=0)
    axis.set(title="By order (dotted: plug-in; solid: held out)", xlabel="order", ylabel="bits a symbol")
    axis.set_xticks(range(1, max(len(report.by_order) for report in reports) + 1))
    axis.set_ylim(bottom=0)
    axis.legend(fontsize=9)


def _law(axis: Axes, reports: Sequence[EntropyReport], name: str) -> None:
    """Draw each text's points and fitted line for the law `name`, which is "zipf" or "heaps"."""
    title, x, y, sign = ("Zipf", "rank", "count", -1) if name == "zipf" else ("Heaps", "words", "distinct words", 1)
    for k, report in enumerate(reports):
        if law := getattr(report, name):
            colour, ends = COLOURS[k % len(COLOURS)], np.array([law.x[0], law.x[-1]], float)
            axis.loglog(law.x, law.y, ".", color=colour, markersize=4)
            fitted = law.coefficient * ends ** (sign * law.exponent)
            axis.loglog(ends, fitted, color=colour, linewidth=1, label=f"exponent {law.exponent:.2f}")
    axis.set(title=title, xlabel=x, ylabel=y)
    axis.legend(fontsize=8)


def _ticks(axis: Axes, names: list[str]) -> None:
    axis.set_xticks(range(len(names)), names, fontsize=8, rotation=90 if max(map(len, names)) > 2 else 0)


def _name(symbol: str) -> str:
    return label("␣" if symbol == " " else symbol[:14])
