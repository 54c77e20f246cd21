"""The picture of who wrote which part."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ngramlab.authorship.questions.segment import Segmentation
from ngramlab.report.authors.findings import author_colours
from ngramlab.report.style import COLOURS, label, picture


def plot_segments(result: Segmentation, path: Path | str | None = None) -> Figure:
    """Draw each author's probability along the text, under a strip that shows the parts."""
    with picture(path, 10, 3.6) as figure:
        strip, axis = figure.subplots(2, sharex=True, height_ratios=[1, 7])
        colours, first = {name: COLOURS[k] for name, k in author_colours(result).items()}, 0
        for part in result.segments:
            strip.axvspan(first, first + part.words, color=colours[part.label], linewidth=0)
            first += part.words
        middles, lines = (result.step_words[1:] + result.step_words[:-1]) / 2, []
        for name, colour in colours.items():
            p = result.probabilities[:, result.authors.index(name)]
            lines += axis.plot(np.r_[0, middles, first], np.r_[p[0], p, p[-1]], color=colour)
        strip.set_axis_off()
        strip.set_title(label(result.source))
        axis.set(xlabel="word", ylabel="probability", ylim=(-0.02, 1.02), xlim=(0, max(first, 1)))
        figure.legend(lines, list(map(label, colours)), loc="outside right center")
    return figure
