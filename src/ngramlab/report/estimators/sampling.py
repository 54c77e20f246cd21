"""Pictures of what sampling shows: Markov chains, the bootstrap, an estimator's behaviour, and an interval."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ngramlab.errors import InputError
from ngramlab.estimators.inference.diagnostics import Chains
from ngramlab.estimators.inference.moments import Estimate
from ngramlab.estimators.inference.resampling import Bootstrap
from ngramlab.estimators.inference.simulation import Simulation
from ngramlab.report.panels import BLACK, BLUE, RED, SKY, short
from ngramlab.report.style import picture

_MOST_PARAMETERS, _MOST_STEPS = 6, 2000


def plot_chains(chains: Chains, path: Path | str | None = None, *, names: Sequence[str] | None = None) -> Figure:
    """Draw each parameter's trace in every chain, beside each chain's histogram. Good chains look alike.

    Only the first `_MOST_PARAMETERS` parameters are drawn.
    """
    _, steps, parameters = chains.draws.shape
    if names is None:
        names = [f"parameter {j}" for j in range(parameters)]
    if len(names) != parameters:
        raise InputError(f"There are {len(names)} names for {parameters} parameters. Give one for each.")
    shown = min(parameters, _MOST_PARAMETERS)
    drawn_steps = np.arange(0, steps, math.ceil(steps / _MOST_STEPS))
    with picture(path, 9.5, 2 + 1.4 * shown) as figure:
        rows = figure.subplots(shown, 2, sharex="col", sharey="row", squeeze=False, width_ratios=[4, 1])
        for j, (trace, histogram) in enumerate(rows):
            draws = chains.draws[:, :, j]
            trace.plot(drawn_steps, draws[:, drawn_steps].T, linewidth=0.6, alpha=0.8)
            edges = np.histogram_bin_edges(draws, 20)
            for chain in draws:
                histogram.plot(np.histogram(chain, edges)[0], (edges[:-1] + edges[1:]) / 2)
            title = f"R-hat {chains.r_hat[j]:.3f}, worth {chains.effective_size[j]:,.0f} independent draws"
            trace.set(title=title, ylabel=short(names[j]), xlim=(0, steps))
        trace.set_xlabel("step")
        histogram.set_xlabel("draws")
    return figure


def plot_bootstrap(result: Bootstrap, path: Path | str | None = None) -> Figure:
    """Draw the statistic's values on the resamples, with the estimate and its interval.

    Of a statistic that is an array, only the first three entries are drawn.
    """
    replicates = result.replicates.reshape(len(result.replicates), -1).T[:3]
    estimates, lows, highs = np.ravel(result.estimate), np.ravel(result.low), np.ravel(result.high)
    with picture(path, 3.5 + 3 * len(replicates), 4) as figure:
        for j, axes in enumerate(figure.subplots(1, len(replicates), squeeze=False)[0]):
            axes.hist(replicates[j], 40, color=SKY)
            axes.axvspan(lows[j], highs[j], color=RED, alpha=0.12, linewidth=0, zorder=0, label="interval")
            axes.axvline(estimates[j], color=RED, label="estimate")
            axes.set(title=f"Bootstrap: {estimates[j]:.4g} ({lows[j]:.4g} to {highs[j]:.4g})", ylabel="resamples")
            axes.set_xlabel("statistic" if len(estimates) == 1 else f"statistic {j}")
        figure.axes[0].legend()
    return figure


def plot_estimate(result: Estimate, path: Path | str | None = None) -> Figure:
    """Draw each figure as a point, with its interval if it has one."""
    estimates = np.ravel(result.estimate)
    places = np.arange(len(estimates))
    with picture(path, 6.5, min(1.4 + 0.3 * len(estimates), 6)) as figure:
        axes = figure.subplots()
        if result.low is not None:
            axes.hlines(places, np.ravel(result.low), np.ravel(result.high), color=BLUE, linewidth=2)
        axes.plot(estimates, places, "o", color=RED)
        axes.set(title="Estimate and interval", yticks=places if 1 < len(places) <= 20 else [])
        axes.invert_yaxis()
    return figure


def plot_simulation(study: Simulation, path: Path | str | None = None) -> Figure:
    """Draw how the estimates close in on the truth as samples grow, and how fast."""
    with picture(path, 9, 4.4) as figure:
        spread, errors = figure.subplots(1, 2)
        low, high = np.quantile(study.estimates, [0.025, 0.975], axis=1)
        spread.fill_between(study.sizes, low, high, color=BLUE, alpha=0.15, linewidth=0, label="95% of estimates")
        spread.plot(study.sizes, study.truth + study.bias, "o-", color=BLUE, label="their mean")
        spread.axhline(study.truth, color=BLACK, linestyle=":", label="truth")
        spread.set(title="Bias and spread", xlabel="sample size", ylabel="estimate", xscale="log")
        errors.plot(study.sizes, study.mean_squared_error, "o-", color=RED, label="mean squared error")
        if study.bound is not None:
            errors.plot(study.sizes, study.bound, ":", color=BLACK, label="Cramér-Rao bound")
        errors.set(title="Consistency", xlabel="sample size", xscale="log")
        errors.set_yscale("log" if study.mean_squared_error.all() else "linear")
        spread.legend()
        errors.legend()
    return figure
