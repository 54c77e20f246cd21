"""`ngram stats`, and those of its commands that take a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ngramlab import analysis
from ngramlab.analysis.choices import CLASSIFIERS, CLUSTERINGS, FOLDS, KERNELS, LEVEL, REGRESSIONS
from ngramlab.cli import options
from ngramlab.cli.output import print_json, print_table
from ngramlab.cli.reading import layout_options
from ngramlab.cli.results import Results, table_options
from ngramlab.cli.stats import printing
from ngramlab.cli.stats.experiments import EXPERIMENTS
from ngramlab.cli.stats.options import answers, count, draw, number, refuse_if_given, report
from ngramlab.text.reading import refuse_unused, settings_used_by

if TYPE_CHECKING:
    from ngramlab.analysis.components import Components
    from ngramlab.text.tables.table import Table

_TABLE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
table = click.argument("path", metavar="TABLE", type=_TABLE)
columns = click.option(
    "--columns", multiple=True, metavar="A,B,...", help="The columns to use, by name or number.  [default: all]"
)
level = number("--level", LEVEL, "The intervals' coverage.", click.FloatRange(0, 1, min_open=True, max_open=True))
folds = count("--folds", FOLDS, "Cross-validate in N folds.", low=2)
predict = click.option("--predict", type=_TABLE, metavar="TABLE", help="Predict the target for these new rows.")
standardise = click.option(
    "--standardise/--no-standardise", default=True, help="Give all columns one variance.  [default: yes]"
)


def target(meaning: str) -> options.Decorator:
    return click.option("--target", metavar="COLUMN", help=meaning)


def method(choices: Sequence[str], meaning: str) -> options.Decorator:
    return click.option("--method", type=click.Choice(choices), default=choices[0], show_default=True, help=meaning)


@click.group(commands=EXPERIMENTS)
def stats_command() -> None:
    """Estimate, regress, classify and cluster on a table; run experiments.

    TABLE is CSV, TSV, Markdown, JSON, Parquet, a workbook or a SQLite database, or - for standard input.

    \b
    Example:
      ngram stats describe houses.csv
      ngram stats regress houses.csv --target price
      ngram stats capacity --plot capacity.png
    """


@stats_command.command()
@table
@columns
@level
@count("--bootstrap", None, "Take intervals from this many resamples instead of formulas.", low=2)
@options.seed()
@answers("columns", printing.print_description)
@layout_options
def describe(path: Path, layout: dict[str, Any], bootstrap: int | None, **settings: Any) -> object:
    """Summarise each column, with intervals.

    \b
    Example:
      ngram stats describe houses.csv --columns price,area --plot houses.png
    """
    if bootstrap is None:
        refuse_if_given("seed", "Nothing is random without --bootstrap.")
    return analysis.describe(_open(path, layout), resamples=bootstrap, **settings)


@stats_command.command()
@table
@target("The column to explain.  [default: y, target, or the last of numbers]")
@columns
@method(REGRESSIONS, "robust has Student's t errors, sampled by MCMC.")
@count("--degree", 1, "Add powers and products up to this degree.")
@click.option("--intercept/--no-intercept", default=True, help="Fit a constant term.  [default: yes]")
@number("--penalty", None, "For ridge and lasso.  [default: cross-validated]", click.FloatRange(min=0))
@count("--steps", None, "For robust, the length of each chain.  [default: chosen]", low=4)
@folds
@click.option("--no-cross-validation", is_flag=True, help="Leave out the error on held-out rows, which saves time.")
@level
@predict
@options.seed()
@answers("regression", printing.print_regression)
@layout_options
def regress(
    path: Path, layout: dict[str, Any], predict: Path | None, no_cross_validation: bool, **settings: Any
) -> object:
    """Explain a column of numbers by the others.

    The table that -o writes holds the coefficients or, with --predict, the new rows and their predictions.

    \b
    Example:
      ngram stats regress houses.csv --target price
      ngram stats regress houses.csv --columns area --method robust --plot fit.png
    """
    is_penalised = settings["method"] in ("ridge", "lasso")
    if is_penalised:
        refuse_if_given("level", f"{settings['method']} gives no intervals; --method bayes does.")
    if no_cross_validation:
        refuse_if_given("folds", "There are no folds with --no-cross-validation.")
        settings["folds"] = None
        if settings["method"] != "robust" and not (is_penalised and settings["penalty"] is None):
            refuse_if_given("seed", "Nothing in this fit is random with --no-cross-validation.")
    return analysis.regress(_open(path, layout), predict=_open_new_rows(predict, layout), **settings)


@stats_command.command()
@table
@target("The column of labels.  [default: found by name or shape]")
@columns
@method(CLASSIFIERS, "The classifier.")
@count("--components", None, "Reduce the columns to this many principal components first.")
@folds
@level
@predict
@options.seed()
@answers("classification", printing.print_classification)
@layout_options
def classify(path: Path, layout: dict[str, Any], predict: Path | None, **settings: Any) -> object:
    """Cross-validate a classifier of one column.

    With two columns or components, --plot shows the decision regions too. The table that -o writes holds each class's
    figures or, with --predict, the new rows and their labels.

    \b
    Example:
      ngram stats classify seeds.csv --columns length,width --method kernel-svm --plot regions.png
    """
    return analysis.classify(_open(path, layout), predict=_open_new_rows(predict, layout), **settings)


@stats_command.command()
@table
@target("A column of labels, to leave out and to colour the plot by.")
@columns
@count("--components", None, "How many to keep.  [default: all, or 2 with a kernel]")
@click.option("--kernel", type=click.Choice(KERNELS), help="Use kernel PCA, or Isomap.  [default: plain PCA]")
@number(
    "--gamma", None, "For rbf and polynomial.  [default: 1 / the total variance]", click.FloatRange(0, min_open=True)
)
@count("--neighbours", None, "For isomap.  [default: 10, or more if that joins all rows]")
@standardise
@click.option("--coordinates", is_flag=True, help="Give each row's coordinates instead of the components.")
@options.plot
@table_options("components")
@layout_options
def pca(
    path: Path, layout: dict[str, Any], coordinates: bool, plot: Path | None, results: Results, **settings: Any
) -> None:
    """Find the principal components.

    With --kernel, use kernel PCA or Isomap, and draw plain PCA beside it.

    \b
    Example:
      ngram stats pca seeds.csv --target variety --plot seeds.png
      ngram stats pca seeds.csv --kernel isomap --coordinates -o places.csv
    """
    result = analysis.principal_components(_open(path, layout), **settings)
    draw(result, plot)
    if coordinates:
        _report_coordinates(result, results)
    else:
        report(result, results, printing.print_components)


@stats_command.command()
@table
@target("A column of labels, to leave out and to compare the clusters with.")
@columns
@method(CLUSTERINGS, "mixture is a Gaussian mixture, whose clusters may differ in size and shape.")
@count("--clusters", None, "How many to find.  [default: the best by silhouette, or for a mixture by BIC]")
@standardise
@options.seed()
@answers("clusters", printing.print_clusters)
@layout_options
def cluster(path: Path, layout: dict[str, Any], **settings: Any) -> object:
    """Group similar rows.

    The table that -o writes holds every row, with its cluster.

    \b
    Example:
      ngram stats cluster seeds.csv --method mixture --clusters 3 --plot clusters.png -o clustered.csv
    """
    return analysis.cluster(_open(path, layout), **settings)


def _open(path: Path, layout: dict[str, Any]) -> "Table":
    """Open the table, and refuse an option that does not bear on its format."""
    from ngramlab.text.tables.table import Table

    opened = Table(path, **layout)
    given = {name for name, value in layout.items() if value is not None}
    # Any format can hold numbers that are written as text, so the decimal mark always bears on it.
    refuse_unused(given - {"decimal"} - settings_used_by(opened.format, from_file=True), opened.source)
    return opened


def _open_new_rows(path: Path | None, layout: dict[str, Any]) -> "Table | None":
    """Open the table of --predict with the main table's reading options, except for --format and --sheet."""
    from ngramlab.text.tables.table import Table

    in_common = {name: value for name, value in layout.items() if name not in ("format", "sheet")}
    return None if path is None else Table(path, **in_common)


def _report_coordinates(result: "Components", results: Results) -> None:
    """Give each row's coordinates: beside the table's own columns in a file or pipe, or else with its line number."""
    if not (results.as_json or results.for_reading):
        results.write(result.coordinate_columns())
        return
    labels: list[Any] = result.labels or [None] * result.rows
    rows = zip(result.lines.tolist(), labels, result.coordinates.tolist(), strict=True)
    if results.as_json:
        for line, label, place in rows:
            print_json({"line": line, "label": label, "coordinates": place})
        return
    names = [f"PC{number}" for number in range(1, len(result.components) + 1)]
    if result.labels:
        print_table(["line", "label", *names], [[line, label, *place] for line, label, place in rows])
    else:
        print_table(["line", *names], [[line, *place] for line, _, place in rows])
