"""The one look of every picture: Okabe and Ito's colour-blind-safe palette, and labels that stay plain text."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
SEQUENTIAL = "viridis"

_LOOK: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "font.size": 10,
    "image.cmap": SEQUENTIAL,
    "legend.frameon": False,
    "savefig.dpi": 130,
    "svg.hashsalt": "ngramlab",
}


@contextmanager
def picture(path: Path | str | None, width: float = 8, height: float = 4.5) -> Iterator[Figure]:
    """Yield an empty figure of that many inches to draw on, then save it to `path`, if there is one."""
    with matplotlib.rc_context(_LOOK), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        if path is not None:
            figure.savefig(path)


def label(text: object) -> str:
    """Return users' text as a plot label: no maths between dollar signs, and nothing unprintable."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text)).replace("$", r"\$")
