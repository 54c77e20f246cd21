"""Bar charts of what `verify` and `compare` find."""

from collections.abc import Sequence
from pathlib import Path, PurePath

from matplotlib.figure import Figure

from ngramlab.authorship.questions.compare import Comparison
from ngramlab.authorship.questions.verify import Verification
from ngramlab.authorship.settings import STRENGTHS
from ngramlab.report.style import COLOURS, label, picture

_MOST_BARS = 40


def plot_verifications(answers: Sequence[Verification], path: Path | str | None = None) -> Figure:
    """Draw the strength of the evidence for and against, for up to 40 answers: those with the highest ratios."""
    shown = sorted(answers, key=lambda answer: -answer.log10_ratio)[:_MOST_BARS]
    ratios, reach = [answer.log10_ratio for answer in shown], max(STRENGTHS.values()) + 0.5
    with picture(path, 8, 1.3 + 0.28 * len(shown)) as figure:
        axis = figure.subplots()
        axis.axvspan(-STRENGTHS["weak"], STRENGTHS["weak"], color="#eeeeee")
        axis.barh(range(len(shown)), ratios, 0.6, color=[COLOURS[0 if ratio > 0 else 1] for ratio in ratios])
        axis.set_yticks(range(len(shown)), [label(f"{PurePath(a.source).name}: {a.author}", 44) for a in shown])
        axis.set(xlim=(-reach, reach), ylim=(len(shown) - 0.4, -0.6))
        axis.set_xlabel("← against      log10 likelihood ratio (grey: cannot tell)      for →")
    return figure


def plot_comparisons(results: Sequence[Comparison], path: Path | str | None = None) -> Figure:
    """Draw by how much each of the first 40 texts is closer to one candidate than to the next, with its interval."""
    shown = [result for result in results if result.label][:_MOST_BARS]
    with picture(path, 8, 1.3 + 0.28 * len(shown)) as figure:
        axis = figure.subplots()
        for row, result in enumerate(shown):
            axis.plot(result.bits_per_char_saved, row, "o", color=COLOURS[0])
            if bounds := result.bits_interval:
                axis.plot(bounds, [row, row], color=COLOURS[0])
        axis.axvline(0, color="#999999", linewidth=0.8)
        names = [label(f"{PurePath(result.source).name}: {result.label} over {result.rival}", 56) for result in shown]
        axis.set_yticks(range(len(shown)), names)
        axis.set(ylim=(len(shown) - 0.4, -0.6), xlabel="bits a character saved, with the 95% interval")
    return figure
