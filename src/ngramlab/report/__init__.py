"""Plots and HTML pages, drawn from result objects."""

import os
import sys
from contextlib import suppress


def _load_matplotlib_with_any_backend() -> None:
    """Load matplotlib, which by itself refuses to if MPLBACKEND names a backend that is not installed.

    Jupyter sets that variable for every program that it starts. Our pictures need no backend, but the user's own
    may, so one that exists is still applied.
    """
    backend = os.environ.pop("MPLBACKEND")
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = backend


if os.environ.get("MPLBACKEND") and "matplotlib" not in sys.modules:
    _load_matplotlib_with_any_backend()
