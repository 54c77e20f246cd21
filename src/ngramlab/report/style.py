"""The one look of every picture: Okabe and Ito's colour-blind-safe palette, and labels that stay plain text."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

from ngramlab.errors import UsageError
from ngramlab.report.colours import COLOURS
from ngramlab.store.files import created

MARKERS = ("o", "s", "^", "D", "v", "P", "X")
SEQUENTIAL = "viridis"

#: Each format, and what the start of such a file holds.
_FORMATS = {"png": b"\x89PNG", "svg": b"<svg", "pdf": b"%PDF"}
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


class Picture(Figure):
    """A figure that keeps the look whenever it is saved, and shows in a notebook without pyplot."""

    def savefig(self, *arguments: Any, **settings: Any) -> None:
        with _look():
            super().savefig(*arguments, **settings)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


@contextmanager
def picture(path: Path | str | None, width: float = 8, height: float = 4.5) -> Iterator[Figure]:
    """Yield an empty figure of that many inches to draw on, then save it to `path`, if there is one.

    The file is written whole or not at all. It takes the place of an earlier picture, and of nothing else.
    """
    format = Path(path or "").suffix[1:].lower()
    if path is not None and format not in _FORMATS:
        raise UsageError(f"{path} is no name for a picture. End it in .png, .svg or .pdf.")
    if path is not None and not _is_replaceable(Path(path), format):
        raise UsageError(f"{path} exists and is no picture, so it will not be overwritten. Name another file.")
    with _look():
        figure = Picture(figsize=(width, height), layout="constrained")
        yield figure
    if path is not None:
        with created(Path(path), replace=True) as file:
            figure.savefig(file, format=format)


def label(text: object) -> str:
    """Return users' text as a plot label: no maths between dollar signs, and nothing unprintable."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text)).replace("$", r"\$")


def _is_replaceable(path: Path, format: str) -> bool:
    if not path.is_file():
        return True
    with path.open("rb") as file:
        start = file.read(1000)
    return not start or _FORMATS[format] in start


@contextmanager
def _look() -> Iterator[None]:
    with matplotlib.rc_context(_LOOK), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield
