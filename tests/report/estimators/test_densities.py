"""Each picture of a distribution is read back, and compared with scipy or with a case worked on paper."""

import numpy as np
import pytest
from scipy import stats

from ngramlab import estimators as est
from ngramlab.display import Displayed
from ngramlab.report.catalogue import PICTURES, drawer_of
from ngramlab.report.stats_plots import plot_result

SAMPLE = np.random.default_rng(0).normal(size=(50, 2))


def follows(line, function, **tolerance):
    return np.allclose(line.get_ydata(), function(line.get_xdata()), **tolerance)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (est.Normal.known(1, 4), stats.norm(1, 2)),
        (est.MultivariateNormal.known([1], [[4]]), stats.norm(1, 2)),
        (est.StudentT.known(3, 1, 2), stats.t(3, 1, 2)),
        (est.Beta(2, 5), stats.beta(2, 5)),
        (est.Beta(0.01, 0.01), stats.beta(0.01, 0.01)),
        (est.NormalMean(1, 4), stats.norm(1, 2)),
        (est.Dirichlet([2, 3, 4]), stats.beta(2, 7)),
    ],
)
def test_a_density_is_scipys(ours, theirs):
    assert follows(plot_result(ours).axes[0].lines[0], theirs.pdf)


def test_prior_likelihood_and_posterior():
    prior, likelihood, posterior = plot_result(est.Beta(2, 3).update([1, 1, 1, 0])).axes[0].lines
    assert follows(prior, stats.beta(2, 3).pdf) and follows(posterior, stats.beta(5, 4).pdf)
    assert follows(likelihood, stats.beta(4, 2).pdf, rtol=1e-3)


def test_the_entropy_of_a_coin():
    curve, coin = plot_result(est.Bernoulli.known(0.25)).axes[1].lines
    assert follows(curve, lambda p: stats.entropy([p, 1 - p], base=2))
    assert coin.get_xydata()[0] == pytest.approx([0.25, 2 - 0.75 * np.log2(3)])


def test_a_normals_conditional_is_a_slice_of_its_joint():
    covariance = [[1, 1.2], [1.2, 4]]
    _, _, _, side = plot_result(est.MultivariateNormal.known([1, 2], covariance)).axes
    density, y = side.lines[1].get_data()  # Given x0 = 0.
    assert np.allclose(
        density, stats.multivariate_normal([1, 2], covariance).pdf(np.c_[0 * y, y]) / stats.norm(1).pdf(0)
    )


def test_a_joint_table_with_its_marginals_and_conditionals_on_paper():
    table = est.ProbabilityTable.from_counts([[1, 3, 0], [2, 2, 2]], {"a": "xy", "b": "uvw"})
    axes = {axes.get_label(): axes for axes in plot_result(table).axes}
    assert np.allclose(axes["joint"].images[0].get_array(), [[0.1, 0.3, 0], [0.2, 0.2, 0.2]])
    assert np.allclose(axes["conditional"].images[0].get_array(), [[0.25, 0.75, 0], [1 / 3] * 3])
    assert np.allclose([bar.get_height() for bar in axes["top"].patches], [0.3, 0.5, 0.2])
    assert np.allclose([bar.get_width() for bar in axes["side"].patches], [0.4, 0.6])
    assert np.allclose(
        plot_result(table.conditional("b")).axes[0].images[0].get_array(), [[1 / 3, 2 / 3], [0.6, 0.4], [0, 1]]
    )


def test_traces_are_the_chains_draws():
    chains = est.Chains.of(SAMPLE.reshape(2, 25, 2), 0.5)
    assert np.array_equal([line.get_ydata() for line in plot_result(chains).axes[2].lines], chains.draws[:, :, 1])
    assert plot_result(chains, names=["mean", "spread"]).axes[2].get_ylabel() == "spread"


def test_a_contour_of_the_belief_about_a_mean_and_a_variance_has_one_density():
    belief = est.NormalInverseGamma(mean=1, weight=4, shape=8, scale=6)
    shading = plot_result(belief).axes[0].collections[0]
    mean, variance = shading.allsegs[-1][0].T  # The edge of the highest band.
    density = stats.norm(1, np.sqrt(variance / 4)).pdf(mean) * stats.invgamma(8, scale=6).pdf(variance)
    assert np.allclose(density, shading.levels[-2], rtol=0.01)


def test_a_simulated_means_error_lies_on_the_cramer_rao_bound():
    study = est.simulate(np.mean, est.Normal.known(0, 4), "mean", (2, 20), 2000)
    error, bound = plot_result(study).axes[1].lines
    assert follows(bound, lambda n: 4 / n) and follows(error, lambda n: 4 / n, rtol=0.1)


@pytest.mark.parametrize(
    "result",
    [
        est.Categorical().fit(["$a", "b", "b"]),
        est.NormalInverseGamma().update(SAMPLE[:, 0]),
        est.propagate_beliefs(SAMPLE[:5], np.eye(2)),
        est.bootstrap(SAMPLE, lambda rows: rows.mean(axis=0), 20),
        est.estimate_median([1, 2]),
        est.simulate(np.mean, est.Normal.known(), "mean", (2, 9), 10),
        est.bias_variance(est.Ridge(), lambda X: X[:, 0], SAMPLE, SAMPLE, 1, 4),
        est.confusion([0, 1], [1, 1]),
        est.Calibrator().fit(SAMPLE[:, 0], SAMPLE[:, 0] > 0),
    ],
    ids=lambda result: type(result).__name__,
)
def test_a_result_draws_itself_in_a_notebook(result):
    assert result._repr_html_().count("<img") == 1


def test_every_public_result_has_a_picture_and_every_picture_a_function():
    for kind in map(est.__getattr__, est.__all__):
        if isinstance(kind, type) and issubclass(kind, Displayed):
            assert drawer_of(object.__new__(kind)), kind
    for name in PICTURES:
        assert callable(drawer_of(type(name, (), {"__module__": "ngramlab.any"})()))


def test_a_tables_title_names_what_was_observed():
    table = est.ProbabilityTable.from_counts([[1, 3], [2, 2]], {"a": "xy", "b": "uv"})
    assert plot_result(table.observe(b="u")).axes[0].get_title("left") == "P(a | b = u)"
