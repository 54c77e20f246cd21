"""`ngram stats`: the estimators on a table, and three experiments."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ngramlab.cli import options
from ngramlab.cli.stats import printing as stats_output
from ngramlab.cli.table_options import table_layout

_TABLE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
table = click.argument("path", metavar="TABLE", type=_TABLE)
columns = click.option(
    "--columns", multiple=True, metavar="A,B,...", help="The columns to use, by name or number.  [default: all]"
)
level = click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    metavar="P",
    help="The intervals' coverage.",
)
predict = click.option("--predict", type=_TABLE, metavar="TABLE", help="Predict the target for these new rows.")


def target(meaning: str) -> options.Decorator:
    return click.option("--target", metavar="COLUMN", help=meaning)


def count(name: str, default: int | None, meaning: str, low: int = 1) -> options.Decorator:
    return click.option(
        name, type=click.IntRange(min=low), default=default, show_default=True, metavar="N", help=meaning
    )


def counts(name: str, default: str, meaning: str) -> options.Decorator:
    def parse(context: click.Context, parameter: click.Parameter, text: str) -> list[int]:
        return [click.INT(part, parameter, context) for part in text.split(",")]

    return click.option(name, default=default, show_default=True, callback=parse, metavar="N,N,...", help=meaning)


folds = count("--folds", 5, "Cross-validate in N folds.", low=2)


def views(command: Callable[..., Any]) -> Callable[..., Any]:
    return options.plot(options.as_json(command))


@click.group()
def stats_command() -> None:
    """Estimate, regress and classify on a table; run experiments.

    TABLE is CSV, TSV, Markdown, JSON Lines or a workbook, or - for standard input.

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
@views
@table_layout
def describe(path: Path, layout: dict[str, Any], plot: Path | None, as_json: bool, **settings: Any) -> None:
    """Summarise each column, with intervals.

    \b
    Example:
      ngram stats describe houses.csv --columns price,area --plot houses.png
    """
    from ngramlab.analysis import description

    result = description.describe(_open(path, layout), resamples=settings.pop("bootstrap"), **settings)
    _show(result, stats_output.print_description, plot, as_json)


@stats_command.command()
@table
@target("The column to explain.  [default: y, target, or the last of numbers]")
@columns
@click.option(
    "--method",
    type=click.Choice(["least-squares", "ridge", "lasso", "bayes", "robust"]),
    default="least-squares",
    show_default=True,
    help="robust has Student's t errors, sampled by MCMC.",
)
@count("--degree", 1, "Add powers and products up to this degree.")
@click.option("--intercept/--no-intercept", default=True, help="Fit a constant term.  [default: yes]")
@click.option(
    "--penalty", type=click.FloatRange(min=0), metavar="X", help="For ridge and lasso.  [default: cross-validated]"
)
@count("--steps", None, "For robust, the length of each chain.  [default: chosen]", low=4)
@folds
@click.option("--no-cross-validation", is_flag=True, help="Leave out the error on held-out rows, which saves time.")
@level
@predict
@options.seed()
@views
@table_layout
def regress(path: Path, layout: dict[str, Any], plot: Path | None, as_json: bool, **settings: Any) -> None:
    """Explain a column of numbers by the others.

    \b
    Example:
      ngram stats regress houses.csv --target price
      ngram stats regress houses.csv --columns area --method robust --plot fit.png
    """
    from ngramlab.analysis import regression

    if settings.pop("no_cross_validation"):
        settings["folds"] = None
    settings["predict"] = _open(settings["predict"], layout | {"sheet": None})
    _show(regression.regress(_open(path, layout), **settings), stats_output.print_regression, plot, as_json)


@stats_command.command()
@table
@target("The column of labels.  [default: found by name or shape]")
@columns
@click.option(
    "--method",
    type=click.Choice(["logistic", "svm", "kernel-svm", "neighbours", "tree", "bagging"]),
    default="logistic",
    show_default=True,
    help="The classifier.",
)
@count("--components", None, "Reduce the columns to this many principal components first.")
@folds
@level
@predict
@options.seed()
@views
@table_layout
def classify(path: Path, layout: dict[str, Any], plot: Path | None, as_json: bool, **settings: Any) -> None:
    """Cross-validate a classifier of one column.

    \b
    Example:
      ngram stats classify seeds.csv --target variety --method kernel-svm
    """
    from ngramlab.analysis import classification

    settings["predict"] = _open(settings["predict"], layout | {"sheet": None})
    _show(classification.classify(_open(path, layout), **settings), stats_output.print_classification, plot, as_json)


@stats_command.command()
@table
@target("A column of labels, to leave out and to colour the plot by.")
@columns
@count("--components", None, "How many to keep.  [default: all]")
@click.option("--standardise/--no-standardise", default=True, help="Give all columns one variance.  [default: yes]")
@click.option("--coordinates", is_flag=True, help="Print each row's coordinates instead of the components.")
@views
@table_layout
def pca(path: Path, layout: dict[str, Any], plot: Path | None, as_json: bool, coordinates: bool, **rest: Any) -> None:
    """Find the principal components.

    \b
    Example:
      ngram stats pca seeds.csv --target variety --plot seeds.png
    """
    from ngramlab.analysis import components

    result = components.principal_components(_open(path, layout), **rest)
    if coordinates:
        _draw(result, plot)
        stats_output.print_coordinates(result, as_json)
    else:
        _show(result, stats_output.print_components, plot, as_json)


@stats_command.command()
@counts("--sizes", "2,5,10,30,100,1000", "The sample sizes.")
@count("--trials", 5000, "Samples of each size.", low=10)
@options.seed()
@views
def bias(plot: Path | None, as_json: bool, **settings: Any) -> None:
    """Show bias, consistency and the central limit.

    Simulates Bessel's correction, five estimators as their samples grow, and means of skewed draws.

    \b
    Example:
      ngram stats bias --plot bias.png
    """
    from ngramlab.analysis import experiments

    _show(experiments.bias_experiment(**settings), stats_output.print_bias, plot, as_json)


@stats_command.command()
@count("--degree", 12, "The highest degree, which is also the one that is penalised.")
@count("--rows", 15, "Points in each data set.", low=3)
@click.option(
    "--noise",
    type=click.FloatRange(min=0),
    default=0.3,
    show_default=True,
    metavar="X",
    help="The noise's standard deviation.",
)
@count("--trials", 200, "Data sets for each model.", low=4)
@options.seed()
@views
def capacity(plot: Path | None, as_json: bool, **settings: Any) -> None:
    """Show underfitting and overfitting.

    Fits polynomials to a noisy sine wave, and splits their error into bias, variance and noise.

    \b
    Example:
      ngram stats capacity --rows 30 --plot capacity.png
    """
    from ngramlab.analysis import experiments

    _show(experiments.capacity_experiment(**settings), stats_output.print_capacity, plot, as_json)


@stats_command.command()
@counts("--dimensions", "1,2,3,5,10,20,50,100,1000", "The numbers of dimensions.")
@count("--points", 500, "Random points whose distances are measured.", low=3)
@click.option(
    "--shell",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.05,
    show_default=True,
    metavar="X",
    help="The shell's thickness.",
)
@options.seed()
@views
def dimensions(plot: Path | None, as_json: bool, **settings: Any) -> None:
    """Show the curse of dimensionality.

    Gives the unit ball's volume, the share of it in a thin shell, and how alike random distances become.

    \b
    Example:
      ngram stats dimensions --plot dimensions.png
    """
    from ngramlab.analysis import experiments

    _show(experiments.dimensions_experiment(**settings), stats_output.print_dimensions, plot, as_json)


def _open(path: Path | None, layout: dict[str, Any]) -> Any:
    from ngramlab.text.tables.table import Table

    return path and Table(path, **layout)


def _show(result: Any, print_text: Callable[[Any], None], plot: Path | None, as_json: bool) -> None:
    _draw(result, plot)  # First, since a closed pipe ends the command.
    (stats_output.print_records if as_json else print_text)(result)


def _draw(result: Any, plot: Path | None) -> None:
    if plot:
        from ngramlab.report.stats_plots import plot_result

        plot_result(result, plot)
