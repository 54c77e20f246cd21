"""The commands of `ngram stats` that need no input. Each runs one experiment."""

from typing import Any

import click

from ngramlab import analysis
from ngramlab.analysis.choices import BOARD_SIDES, DIMENSIONS, SAMPLE_SIZES, TRAINING_SIZES
from ngramlab.cli import options
from ngramlab.cli.stats import experiment_printing as printing
from ngramlab.cli.stats.options import answers, count, counts, number


@click.command()
@counts("--sizes", SAMPLE_SIZES, "The sample sizes.")
@count("--trials", 5000, "Samples of each size.", low=10)
@options.seed()
@answers("bias", printing.print_bias)
def bias(**settings: Any) -> object:
    """Show bias, consistency and the central limit.

    Simulates Bessel's correction, five estimators as their samples grow, and means of skewed draws.

    \b
    Example:
      ngram stats bias --plot bias.png
    """
    return analysis.bias_experiment(**settings)


@click.command()
@count("--degree", 12, "The highest degree, which is also the one that is penalised.")
@count("--rows", 15, "Points in each data set.", low=3)
@number("--noise", 0.3, "The noise's standard deviation.", click.FloatRange(min=0))
@count("--trials", 200, "Data sets for each model.", low=4)
@options.seed()
@answers("capacity", printing.print_capacity)
def capacity(**settings: Any) -> object:
    """Show underfitting and overfitting.

    Fits polynomials to a noisy sine wave, and splits their error into bias, variance and noise.

    \b
    Example:
      ngram stats capacity --rows 10 --degree 9 --plot capacity.png
    """
    return analysis.capacity_experiment(**settings)


@click.command("bayes-error")
@counts("--sizes", TRAINING_SIZES, "The sizes of the training sets.")
@number("--separation", 2.0, "How many standard deviations part the classes.", click.FloatRange(0, min_open=True))
@count("--trials", 20, "Training sets of each size.", low=2)
@options.seed()
@answers("bayes_error", printing.print_bayes_error)
def bayes_error(**settings: Any) -> object:
    """Show error nearing the Bayes error as data grows.

    Trains four learners on two overlapping classes. Two of them reach the least possible error, and two cannot.

    \b
    Example:
      ngram stats bayes-error --plot bayes.png
    """
    return analysis.bayes_error_experiment(**settings)


@click.command("free-lunch")
@count("--bits", 4, "The bits of an input, up to 4.", low=2)
@count("--seen", None, "The inputs whose labels a learner is shown.  [default: half]")
@options.seed()
@answers("free_lunch", printing.print_free_lunch)
def free_lunch(**settings: Any) -> object:
    """Show that there is no free lunch.

    Tests five learners on every possible target over a few bits, and then on the simple ones alone.

    \b
    Example:
      ngram stats free-lunch --plot lunch.png
    """
    return analysis.free_lunch_experiment(**settings)


@click.command()
@count("--points", 7, "The most points to label.", low=4)
@answers("shatter", printing.print_shattering)
def shatter(**settings: Any) -> object:
    """Show what a line can shatter: its VC dimension.

    Looks for a separating line for every labelling of a few points in the plane.

    \b
    Example:
      ngram stats shatter --plot shatter.png
    """
    return analysis.shattering_experiment(**settings)


@click.command()
@counts("--sides", BOARD_SIDES, "The squares along a side of each board.")
@count("--rows", 100, "Examples in each training set.", low=10)
@count("--trials", 10, "Training sets for each board.")
@options.seed()
@answers("checkerboard", printing.print_checkerboard)
def checkerboard(**settings: Any) -> object:
    """Show a checkerboard defeating local methods.

    Nearest neighbours and an RBF kernel need examples in every square. A learner that expects a pattern does not.

    \b
    Example:
      ngram stats checkerboard --plot board.png
    """
    return analysis.checkerboard_experiment(**settings)


@click.command()
@counts("--dimensions", DIMENSIONS, "The numbers of dimensions.")
@count("--points", 500, "Random points whose distances are measured.", low=3)
@number("--shell", 0.05, "The shell's thickness.", click.FloatRange(0, 1, min_open=True))
@options.seed()
@answers("dimensions", printing.print_dimensions)
def dimensions(**settings: Any) -> object:
    """Show the curse of dimensionality.

    Gives the unit ball's volume, the share of it in a thin shell, how its points look in two dimensions, and how alike
    random distances become.

    \b
    Example:
      ngram stats dimensions --plot dimensions.png
    """
    return analysis.dimensions_experiment(**settings)


EXPERIMENTS = (bias, capacity, bayes_error, free_lunch, shatter, checkerboard, dimensions)
