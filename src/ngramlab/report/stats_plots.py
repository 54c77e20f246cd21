"""`plot_result`: the picture of any result or fitted estimator."""

import inspect
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Matrix
from ngramlab.report.catalogue import drawer_of


def plot_result(
    result: object,
    path: Path | str | None = None,
    *,
    X: Matrix | None = None,
    y: ArrayLike | None = None,
    names: Sequence[str] | None = None,
) -> Figure:
    """Draw a result or a fitted estimator, and save it to `path` (.png, .svg or .pdf) if there is one.

    An estimator can be drawn with examples `X`, their labels or values `y`, and the `names` of their columns
    and then, if wished, of `y`. Markov chains take the `names` of their parameters.
    """
    if path is not None and not isinstance(path, str | Path):
        raise UsageError("The second argument is the file to save. Name the examples: plot_result(model, X=X, y=y).")
    draw, kind = drawer_of(result), type(result).__name__
    if draw is None:
        raise UsageError(f"There is no picture of a {kind}. Give a result or a fitted estimator.")
    data = {name: value for name, value in {"X": X, "y": y, "names": names}.items() if value is not None}
    if unused := data.keys() - inspect.signature(draw).parameters.keys():
        raise UsageError(f"The picture of a {kind} takes no {min(unused)}. Leave it out.")
    return draw(result, path, **data)
