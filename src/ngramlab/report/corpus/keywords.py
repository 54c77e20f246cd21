"""The picture of two collections' keywords."""

from pathlib import Path

from matplotlib.figure import Figure

from ngramlab.report.colours import COLOURS
from ngramlab.report.style import label, picture
from ngramlab.search.keywords import Keywords

_MOST_WORDS = 30
_NAME_CHARS = 26


def plot_keywords(keywords: Keywords, path: Path | str | None = None) -> Figure:
    """Draw a bar for each of the strongest keywords: the target's on the left, and the reference's on the right."""
    sides = {"target": keywords.target, "reference": keywords.reference}
    words = {side: [word for word in keywords if word.key_in == side][:_MOST_WORDS] for side in sides}
    rows = max(*map(len, words.values()), 1)
    if keywords.method == "zeta":
        measure = f"Zeta: lead in the share of segments\nof {keywords.segment_tokens:,} tokens that hold the word"
    else:
        measure = "log-likelihood G²\n(beside each bar, the log ratio)"
    with picture(path, height=1.5 + 0.22 * rows) as figure:
        for axes, (side, name), colour in zip(figure.subplots(1, 2, sharex=True), sides.items(), COLOURS, strict=False):
            shown = words[side]
            bars = axes.barh(range(len(shown)), [abs(word.score) for word in shown], color=colour)
            if keywords.method != "zeta":
                axes.bar_label(bars, [f"{abs(word.log_ratio):.1f}" for word in shown], padding=3, fontsize=8)
            axes.set_yticks(range(len(shown)), [label(word.token, 24) for word in shown])
            axes.set(title=f"Favoured by\n{label(_ending(name))}", xlabel=measure, ylim=(rows - 0.4, -0.6))
            axes.margins(x=0.12)
            axes.tick_params(axis="y", length=0)
    return figure


def _ending(name: str) -> str:
    """Shorten a long name from the left, since two paths differ at their ends."""
    return name if len(name) <= _NAME_CHARS else "…" + name[1 - _NAME_CHARS :]
