"""The one look of every picture: Okabe and Ito's colour-blind-safe palette, and labels that stay plain text.

The look starts from matplotlib's defaults, so the user's own settings, such as `text.usetex`, do not reach it.
"""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.text import Text

from ngramlab.report.colours import COLOURS
from ngramlab.report.fonts import Fonts, fonts_for
from ngramlab.report.overwriting import MAKER, check_picture, picture_format
from ngramlab.store.files import created

MARKERS = ("o", "s", "^", "D", "v", "P", "X")
SEQUENTIAL = "viridis"
#: Dots an inch: for a file, which may be printed, and for a notebook or a page.
PRINT_DPI, SCREEN_DPI = 300, 130

#: A picture of very many panels gets fewer dots an inch, so that it stays within this.
_MOST_PIXELS = 60_000_000
_LOOK: dict[str, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "font.size": 10,
    "image.cmap": SEQUENTIAL,
    "legend.frameon": False,
    "savefig.dpi": PRINT_DPI,
    "svg.hashsalt": MAKER,
}
#: Our mark, and no date, so that the same result gives the same file.
_METADATA: dict[str, dict[str, str | None]] = {
    "png": {"Software": MAKER},
    "svg": {"Creator": MAKER, "Date": None},
    "pdf": {"Creator": MAKER, "CreationDate": None},
}


class Picture(Figure):
    """A figure that keeps the look whenever it is saved, and shows in a notebook without pyplot."""

    fonts = Fonts()

    def savefig(self, *arguments: Any, **settings: Any) -> None:
        with _look(self.fonts):
            super().savefig(*arguments, **settings)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=SCREEN_DPI)
        return buffer.getvalue()


@contextmanager
def picture(path: Path | str | None, width: float = 8, height: float = 4.5) -> Iterator[Figure]:
    """Yield an empty figure of that many inches to draw on, then save it to `path`, if there is one.

    The file is PNG, SVG or PDF, as its name says. It is written whole or not at all, and takes the place of an
    earlier picture of ours and of nothing else.
    """
    if path is not None:
        check_picture(Path(path))
    with _look(Fonts()):
        figure = Picture(figsize=(width, height), layout="constrained")
        yield figure
        _choose_fonts(figure)
    if path is not None:
        _save(figure, Path(path))


def label(text: object, longest: int | None = None) -> str:
    """Return users' text as a plot label: no maths between dollar signs, nothing unprintable, and cut if too long."""
    shown = str(text)
    if longest is not None and len(shown) > longest:
        shown = shown[: longest - 1] + "…"
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown).replace("$", r"\$")


def _choose_fonts(figure: Picture) -> None:
    """Give the figure's texts fallback fonts for any characters that the main font lacks."""
    texts = figure.findobj(Text)
    figure.fonts = fonts_for(text.get_text() for text in texts)
    if len(figure.fonts.families) > 1:
        for text in texts:
            text.set_fontfamily(figure.fonts.families)


def _save(figure: Picture, path: Path) -> None:
    format = picture_format(path)
    dpi = min(PRINT_DPI, (_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5)
    with created(path, replace=True) as file:
        figure.savefig(file, format=format, dpi=dpi, metadata=_METADATA[format])


@contextmanager
def _look(fonts: Fonts) -> Iterator[None]:
    """Apply our matplotlib settings, with these fonts, inside the block."""
    # Publishers ask for TrueType (42) in a PDF. Other scripts' fonts are often OpenType, which only Type 3 can hold.
    type_settings = {"font.family": list(fonts.families), "pdf.fonttype": 42 if len(fonts.families) == 1 else 3}
    with matplotlib.style.context(["default", _LOOK, type_settings]), warnings.catch_warnings():
        if fonts.missing:  # `fonts_for` has already warned of these characters.
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield
