"""The experiments of `ngram stats`, laid out to be read."""

from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from ngramlab.cli.stats.layout import Layout, rounded, significant

if TYPE_CHECKING:
    from ngramlab.analysis.experiments.bayes_error import BayesErrorExperiment
    from ngramlab.analysis.experiments.bias import BiasExperiment
    from ngramlab.analysis.experiments.capacity import Capacity, CapacityExperiment
    from ngramlab.analysis.experiments.checkerboard import CheckerboardExperiment
    from ngramlab.analysis.experiments.dimensions import DimensionsExperiment
    from ngramlab.analysis.experiments.free_lunch import FreeLunchExperiment
    from ngramlab.analysis.experiments.shattering import ShatteringExperiment


def print_bias(layout: Layout, result: "BiasExperiment") -> None:
    layout.line(f"{result.trials:,} samples of each size n from a normal with mean 0 and variance 1")
    sizes, studies = [f"n={n}" for n in result.sizes], result.estimators
    rows = [[s.name, *map(rounded, s.bias)] for s in studies]
    rows.append(["(-1 / n)", *(rounded(-1 / n) for n in result.sizes)])
    layout.main_table(["estimator", *sizes], rows, "Bias. Dividing the variance by n makes it too small by 1 / n.")
    rows = [
        [s.name, *map(significant, s.mean_squared_error), s.consistent, rounded(s.efficiency[-1], 2)] for s in studies
    ]
    title = f"Mean squared error, and efficiency against the Cramér-Rao bound at {sizes[-1]}."
    layout.main_table(["estimator", *sizes, "consistent", "efficiency"], rows, title)
    rows = [
        [m.size, *map(rounded, (m.skewness, 2 / m.size**0.5, m.distance_from_normal))] for m in result.central_limit
    ]
    title = "Means of n exponential draws turn normal."
    layout.table(["n", "skewness", "in theory", "distance from normal"], rows, title)


def print_capacity(layout: Layout, result: "CapacityExperiment") -> None:
    def errors(model: "Capacity") -> list[Any]:
        parts = model.training_error, model.bias_squared, model.variance, model.noise, model.expected_error
        return [rounded(part, 4) for part in parts]

    layout.line(f"{result.trials:,} data sets of {result.rows:,} noisy points of sin(πx), fitted with polynomials")
    headers = ["training error", "bias²", "variance", "noise", "error on new data"]
    title = f"With no penalty, the best degree is {result.best_degree}."
    layout.main_table(["degree", *headers], [[m.degree, *errors(m)] for m in result.by_degree], title)
    title = f"At degree {result.by_penalty[0].degree}, the best ridge penalty is {result.best_penalty:g}."
    layout.main_table(["penalty", *headers], [[m.penalty, *errors(m)] for m in result.by_penalty], title)


def print_dimensions(layout: Layout, result: "DimensionsExperiment") -> None:
    rows: list[list[Any]] = []
    for d in result.by_dimension:
        darts = "" if d.sampled_volume is None else f"{d.sampled_volume:.2f} ± {d.sampled_volume_error:.2f}"
        volumes = _power_of_ten(d.log10_volume), darts, _power_of_ten(d.log10_share_of_cube)
        rows.append([d.dimensions, *volumes, rounded(d.share_in_shell), rounded(d.projected_mean_square**0.5)])
    shell = f"share in outer {100 * result.shell:g}%"
    title = "The ball of radius 1 vanishes inside its cube. What is left lies at its surface, yet looks central in 2-D."
    layout.main_table(["dimensions", "volume", "by sampling", "share of cube", shell, "RMS radius in 2-D"], rows, title)
    rows = [[d.dimensions, rounded(d.distance_spread), rounded(d.nearest_over_farthest)] for d in result.by_dimension]
    title = f"Distances between {result.points:,} random points in a cube become alike."
    layout.main_table(["dimensions", "deviation / mean", "nearest / farthest"], rows, title)


def print_bayes_error(layout: Layout, result: "BayesErrorExperiment") -> None:
    layout.line(
        f"Two normal classes lie {result.separation:g} deviations apart: the Bayes error is {result.bayes_error:.4f}."
    )
    rows = [[learner.name, *(rounded(error, 4) for error in learner.error)] for learner in result.learners]
    title = f"Error on new data, as the mean of {result.trials:,} training sets of n rows."
    layout.main_table(["learner", *(f"n={n}" for n in result.sizes)], rows, title)


def print_free_lunch(layout: Layout, result: "FreeLunchExperiment") -> None:
    layout.line(f"Each learner sees {result.seen} of the {2**result.bits} strings of {result.bits} bits.")
    rows = [[one.learner, rounded(one.on_all_targets), rounded(one.on_simple_targets)] for one in result.learners]
    headers = ["learner", f"all {result.targets:,} targets", f"the {result.simple_targets} votes among bits"]
    layout.main_table(headers, rows, "Mean accuracy on the other strings.")


def print_shattering(layout: Layout, result: "ShatteringExperiment") -> None:
    layout.line(f"A line gives every labelling to at most {result.vc_dimension} points: that is its VC dimension.")
    rows = [[one.points, one.labellings, one.separable, one.in_theory] for one in result.by_points]
    layout.main_table(["points", "labellings", "separable", "in theory"], rows)


def print_checkerboard(layout: Layout, result: "CheckerboardExperiment") -> None:
    layout.line(
        f"Accuracy on new points of a checkerboard, as the mean of {result.trials:,} sets of {result.rows:,} examples"
    )
    rows = [[board.side, board.squares, *map(rounded, astuple(board)[2:])] for board in result.boards]
    layout.main_table(["side", "squares", "share seen", "nearest neighbour", "RBF SVM", "periodic"], rows)


def _power_of_ten(exponent: float) -> str:
    """Format 10^exponent, even where it is too small for a float."""
    return f"{10**exponent:.3g}" if exponent > -300 else f"{10 ** (exponent % 1):.2f}e{exponent // 1:.0f}"
