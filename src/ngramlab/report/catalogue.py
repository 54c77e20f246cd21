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
    "DocumentMap": "documents.pictures:draw_map",
    "Clustering": "documents.pictures:draw_clustering",
    "Evaluation": "documents.pictures:draw_evaluation",
    "MultiEvaluation": "documents.pictures:draw_evaluation",
    # Authors
    "Segmentation": "authors.segment_plot:plot_segments",
    "StyleTree": "authors.tree_plot:plot_tree",
    # Corpus search
    "Keywords": "corpus.keywords:plot_keywords",
    # Entropy
    "EntropyReport": "entropy_plots:plot_entropy",
    # Tables
    "Description": "analysis.tables:plot_description",
    "NumberSummary": "analysis.tables:plot_summary",
    "TextSummary": "analysis.tables:plot_summary",
    "Regression": "analysis.tables:plot_regression",
    "Classification": "analysis.tables:plot_classification",
    "Components": "analysis.tables:plot_components",
    "RowClusters": "analysis.tables:plot_clusters",
    # Experiments
    "BiasExperiment": "analysis.experiments:plot_bias",
    "CapacityExperiment": "analysis.experiments:plot_capacity",
    "DimensionsExperiment": "analysis.experiments:plot_dimensions",
    "BayesErrorExperiment": "analysis.learning:plot_bayes_error",
    "FreeLunchExperiment": "analysis.learning:plot_free_lunch",
    "ShatteringExperiment": "analysis.learning:plot_shattering",
    "CheckerboardExperiment": "analysis.learning:plot_checkerboard",
    # Estimators
    "Estimator": "estimators.models:plot_estimator",
    "Curve": "estimators.curves:plot_curve",
    "PenaltyPath": "estimators.curves:plot_path",
    "Confusion": "estimators.curves:plot_confusion",
    "Decomposition": "estimators.curves:plot_decomposition",
    "Distribution": "estimators.densities:plot_distribution",
    "Beta": "estimators.densities:plot_belief",
    "NormalMean": "estimators.densities:plot_belief",
    "Dirichlet": "estimators.densities:plot_dirichlet",
    "NormalInverseGamma": "estimators.densities:plot_mean_and_variance",
    "ProbabilityTable": "estimators.tables:plot_table",
    "Beliefs": "estimators.tables:plot_beliefs",
    "Chains": "estimators.sampling:plot_chains",
    "Bootstrap": "estimators.sampling:plot_bootstrap",
    "Estimate": "estimators.sampling:plot_estimate",
    "Simulation": "estimators.sampling:plot_simulation",
}

#: The same for a plain list of results of one class.
PICTURES_OF_LISTS = {
    "EntropyReport": "entropy_plots:plot_entropy",
    "NumberSummary": "analysis.tables:plot_description",
    "TextSummary": "analysis.tables:plot_description",
}

#: Results that a notebook shows in words of their own, and not as tables of their fields. The function returns a
#: list of `Html`, with any picture in it.
SECTIONS = {
    "Estimator": "notebook:estimator_section",
    "Attribution": "author_page:section",
    "Verification": "author_page:section",
    "Comparison": "author_page:section",
    "Segmentation": "author_page:section",
}


def drawer_of(result: object) -> "Callable[..., Figure] | None":
    """Return the function that draws a result, if it has one."""
    if type(result) is list and result:
        return _look_up(result[0], PICTURES_OF_LISTS)
    return _look_up(result, PICTURES)


def section_of(result: object) -> Callable[..., list] | None:
    """Return the function that words a result for a notebook, if it has one."""
    return _look_up(result, SECTIONS)


def _look_up(result: object, functions: dict[str, str]) -> Callable | None:
    for kind in type(result).__mro__:
        if kind.__module__.startswith("ngramlab.") and kind.__name__ in functions:
            return resolve_name(f"ngramlab.report.{functions[kind.__name__]}")
    return None
