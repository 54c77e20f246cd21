"""What `ngram stats` finds in a table, laid out to be read."""

from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from ngramlab.cli.output import cell
from ngramlab.cli.stats.layout import Layout, rounded, significant
from ngramlab.runtime.progress import some_of

if TYPE_CHECKING:
    from ngramlab.analysis.classification import Classification
    from ngramlab.analysis.clusters import RowClusters
    from ngramlab.analysis.components import Components
    from ngramlab.analysis.description import Description, NumberSummary, TextSummary
    from ngramlab.analysis.regression import Regression

_MOST_LISTED = 10


def print_description(layout: Layout, summaries: "Description") -> None:
    from ngramlab.analysis.description import NumberSummary, TextSummary

    numeric = [summary for summary in summaries if isinstance(summary, NumberSummary)]
    text = [summary for summary in summaries if isinstance(summary, TextSummary)]
    ends = _interval_headers(summaries[0].level)
    layout.main_table(
        ["column", "count", "missing", "minimum", "quartile 1", "quartile 3", "maximum", "skewness"],
        [[s.name, s.count, s.missing, s.minimum, *s.quartiles, s.maximum, rounded(s.skewness)] for s in numeric],
    )
    layout.main_table(["column", "figure", "estimate", *ends], [row for s in numeric for row in _estimate_rows(s)])
    layout.table(["column", "value", "count", "share", *ends], [row for s in text for row in _category_rows(s)])


def print_regression(layout: Layout, result: "Regression") -> None:
    layout.line(f"{result.target}, by {result.method} regression on {result.rows:,} rows")
    ends = _interval_headers(result.level)
    rows: list[list[Any]] = [
        [c.name, c.estimate, c.standard_error, c.low, c.high, None if c.p_value is None else significant(c.p_value)]
        for c in result.coefficients
    ]
    print_coefficients = layout.table if result.predictions else layout.main_table
    print_coefficients(["term", "estimate", "standard error", *ends, "p"], rows)
    rows = [["fitted rows", result.rmse, rounded(result.r_squared, 4)]]
    if result.cross_validated_rmse is not None:
        held_out = result.cross_validated_rmse, rounded(result.cross_validated_r_squared, 4)
        rows.append([f"held out, {result.folds} folds", *held_out])
    layout.table(["", "RMS error", "R²"], rows)
    layout.table([], [[name.replace("_", " "), _detail(value)] for name, value in result.details.items()])
    layout.main_table(["line", "prediction", *ends], list(map(astuple, result.predictions)))


def print_classification(layout: Layout, result: "Classification") -> None:
    layout.line(
        f"{result.target}, by {result.method} on {result.rows:,} rows, each held out of one of {result.folds} folds"
    )
    low, high = result.accuracy_interval
    figures = [
        ["accuracy", f"{result.accuracy:.1%} ({100 * result.level:g}% interval {low:.1%} to {high:.1%})"],
        ["majority baseline", f"{result.majority_baseline:.1%}"],
        ["macro F1", f"{result.macro_f1:.3f}"],
        ["log loss", f"{result.log_loss:.3f}"],
        ["calibration error", f"{result.calibration_error:.3f}"],
    ]
    layout.table([], figures)
    confused = [f"as {c.label}" for c in result.classes] if len(result.classes) <= _MOST_LISTED else []
    rows = [
        [c.label, c.rows, *map(rounded, (c.precision, c.recall, c.f1)), *counts[: len(confused)]]
        for c, counts in zip(result.classes, result.confusion, strict=True)
    ]
    print_classes = layout.table if result.predictions else layout.main_table
    print_classes(["class", "rows", "precision", "recall", "F1", *confused], rows)
    predictions = [[one.line, one.label, rounded(one.probability)] for one in result.predictions]
    layout.main_table(["line", "label", "probability"], predictions)


def print_components(layout: Layout, result: "Components") -> None:
    kind = {None: "Principal components", "isomap": "Isomap"}.get(result.kernel, f"Kernel PCA ({result.kernel})")
    layout.line(f"{kind} of {_columns_and_rows(result)}")
    numbered = list(enumerate(result.components, 1))
    rows: list[list[Any]] = [[i, c.variance, rounded(c.share), rounded(c.cumulative_share)] for i, c in numbered]
    layout.main_table(["component", "variance", "share", "cumulative"], rows)
    loadings = {f"PC{i}": c.loadings for i, c in numbered[:_MOST_LISTED] if c.loadings is not None}
    if loadings:
        rows = [[name, *(rounded(own[j]) for own in loadings.values())] for j, name in enumerate(result.columns)]
        layout.main_table(["loadings", *loadings], rows)


def print_clusters(layout: Layout, result: "RowClusters") -> None:
    layout.line(f"Clusters by {result.method}, of {_columns_and_rows(result)}")
    rows = [[c.cluster, c.rows, rounded(c.share), *c.centre[:_MOST_LISTED]] for c in result.clusters]
    layout.table(["cluster", "rows", "share", *result.columns[:_MOST_LISTED]], rows)
    figures = {"silhouette": result.silhouette, "agreement with the labels": result.agreement}
    layout.table([], [[name, rounded(value)] for name, value in figures.items() if value is not None])
    score = "silhouette" if result.method == "k-means" else "BIC"
    layout.table(["clusters tried", score], [[one.clusters, rounded(one.score)] for one in result.candidates])


def _estimate_rows(summary: "NumberSummary") -> list[list[Any]]:
    return [
        [summary.name, "mean", summary.mean, *summary.mean_interval],
        ["", "median", summary.median, *summary.median_interval],
        ["", "standard deviation", summary.standard_deviation, *summary.deviation_interval],
    ]


def _category_rows(summary: "TextSummary") -> list[list[Any]]:
    """Return a row for each value or, if there are over `_MOST_LISTED`, for the commonest three and the rest."""
    shown = summary.categories[: _MOST_LISTED if summary.distinct <= _MOST_LISTED else 3]
    rows: list[list[Any]] = [[c.label[:40], c.count, *map(rounded, (c.share, *c.interval))] for c in shown]
    rest = {
        f"({summary.distinct - len(shown):,} others)": summary.count - sum(c.count for c in shown),
        "(missing)": summary.missing,
    }
    rows += [[name, count, "", "", ""] for name, count in rest.items() if count]
    return [["" if i else summary.name, *row] for i, row in enumerate(rows)]


def _columns_and_rows(result: "Components | RowClusters") -> str:
    kind = "standardised columns" if result.standardised else "columns"
    return f"{len(result.columns):,} {kind} on {result.rows:,} rows"


def _interval_headers(level: float) -> list[str]:
    return [f"{100 * level:g}% from", "to"]


def _detail(value: object) -> str:
    return (some_of(value, _MOST_LISTED) or "none") if isinstance(value, list) else cell(value)
