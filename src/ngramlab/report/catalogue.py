"""Which function draws each kind of result, for `plot_result` and for notebooks.

To give a result its picture, write `draw(result, path=None) -> Figure` and add a line here. Both are named by
strings, so that drawing one result loads no other's code. A subclass is drawn as its base class is.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The result's class, and the "module:function" under `ngramlab.report` that draws it.
PICTURES = {
    # Language models
    "FilterReport": "filter_plot:plot_filter",
    # Documents
    "DocumentMap": "documents:draw_map",
    "Clustering": "stats_plots:plot_clustering",
    "Evaluation": "documents:draw_confusion",
    # Authors
    "Segmentation": "segment_plot:plot_segments",
    # Corpus search
    # Entropy
    "EntropyReport": "entropy_plots:plot_entropy",
    # Tables and experiments
    "Description": "stats_plots:plot_description",
    "Regression": "stats_plots:plot_regression",
    "Classification": "stats_plots:plot_classification",
    "Components": "stats_plots:plot_components",
    "BiasExperiment": "experiment_plots:plot_bias",
    "CapacityExperiment": "experiment_plots:plot_capacity",
    "DimensionsExperiment": "experiment_plots:plot_dimensions",
}

#: Results that a notebook shows in words of their own, and not as tables of their fields. The function returns a
#: list of `Html`, with any picture in it.
SECTIONS = {
    "Attribution": "author_page:section",
    "Verification": "author_page:section",
    "Comparison": "author_page:section",
    "Segmentation": "author_page:section",
}


def drawer_of(result: object) -> "Callable[..., Figure] | None":
    """Return the function that draws a result, if it has one."""
    return _look_up(result, PICTURES)


def section_of(result: object) -> Callable[..., list] | None:
    """Return the function that words a result for a notebook, if it has one."""
    return _look_up(result, SECTIONS)


def _look_up(result: object, functions: dict[str, str]) -> Callable | None:
    for kind in type(result).__mro__:
        if kind.__module__.startswith("ngramlab.") and kind.__name__ in functions:
            return resolve_name(f"ngramlab.report.{functions[kind.__name__]}")
    return None
