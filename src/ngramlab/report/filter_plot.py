"""The picture of what `ngram filter` kept."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ngramlab.lm.filter.report import BIN_EDGES, FilterReport
from ngramlab.report.style import COLOURS, picture


def plot_filter(report: FilterReport, path: Path | str | None = None) -> Figure:
    """Draw the records' scores, the dropped stacked on the kept."""
    kept, total = report.kept_histogram, report.kept_histogram + report.dropped_histogram
    filled = np.flatnonzero(total) if total.any() else np.array([len(total) // 2])
    # Merge the report's fine bins, `step` at a time, into about 2√records bars: from 10 to 70.
    step = max((filled[-1] - filled[0]) // int(np.clip(2 * np.sqrt(total.sum()), 10, 70)), 1)
    starts = np.arange(filled[0], filled[-1] + 1, step)
    edges = BIN_EDGES[np.minimum(np.append(starts, starts[-1] + step), len(total))]
    with picture(path) as figure:
        axes = figure.subplots()
        for counts, name, colour in ((total, "dropped", COLOURS[7]), (kept, "kept", COLOURS[0])):
            axes.stairs(
                np.add.reduceat(counts, starts),
                edges if report.contrasted else 2**edges,
                fill=True,
                label=name,
                color=colour,
            )
        if report.contrasted:
            axes.set_xlabel("bits a token, less those under the general model")
        else:
            axes.set(xlabel="perplexity", xscale="log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if edges[-1] - edges[0] > 5 else (1, 1.5, 2, 3, 5, 7)))
            axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,g}"), minor_formatter=NullFormatter())
        hidden = f" ({report.hopeless:,} empty or mostly unknown are not shown)" if report.hopeless else ""
        axes.set(ylabel="records", title=f"Kept {report.kept:,} of {report.kept + report.dropped:,} records{hidden}")
        axes.legend(reverse=True)
    return figure
