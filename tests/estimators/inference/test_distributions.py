import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from ngramlab import estimators as est
from ngramlab.errors import InputError, ModelError

KNOWN = [
    (est.Bernoulli.known(0.3), stats.bernoulli(0.3).logpmf),
    (est.Categorical.known([2, 5, 3]), stats.rv_discrete(values=([0, 1, 2], [0.2, 0.5, 0.3])).logpmf),
    (est.Normal.known(3, 4), stats.norm(3, 2).logpdf),
    (est.StudentT.known(4, 1, 2), stats.t(4, 1, 2).logpdf),
    (
        est.MultivariateNormal.known([1, 2], [[2, 1], [1, 3]]),
        stats.multivariate_normal([1, 2], [[2, 1], [1, 3]]).logpdf,
    ),
]


@pytest.mark.parametrize(("truth", "reference"), KNOWN)
def test_densities_agree_with_scipy(truth, reference):
    x = truth.sample(50, seed=1)
    np.testing.assert_allclose(truth.log_density(x), reference(x))
    np.testing.assert_array_equal(x, truth.sample(50, seed=1))
    with pytest.raises(ModelError):
        clone(truth).sample()


@pytest.mark.parametrize("truth", [truth for truth, _ in KNOWN])
def test_fits_scatter_about_the_truth_by_their_standard_errors(truth):
    fits = [type(truth)().fit(truth.sample(3000, seed)) for seed in range(100)]
    for name, error in fits[0].standard_errors().items():
        values = np.array([getattr(fit, f"{name}_") for fit in fits])
        assert np.all(np.abs(values.mean(axis=0) - getattr(truth, f"{name}_")) < error / 2)
        np.testing.assert_allclose(values.std(axis=0), error, rtol=0.3)


@pytest.mark.parametrize("freedom", [0.7, 3, 30])
def test_the_t_fit_is_at_least_as_likely_as_scipys(freedom):
    x = est.StudentT.known(freedom, 1e4, 50).sample(500)
    assert est.StudentT().fit(x).score(x) >= stats.t(*stats.t.fit(x)).logpdf(x).mean() - 1e-9
    fixed = est.StudentT(freedom=4).fit(x)
    np.testing.assert_allclose([4, fixed.location_, fixed.scale_], stats.t.fit(x, fix_df=4), rtol=1e-4)


def test_grid_search_finds_the_degrees_of_freedom():
    x = est.StudentT.known(3).sample(1000)[:, None]
    assert GridSearchCV(est.StudentT(), {"freedom": [1, 3, 30]}).fit(x).best_params_ == {"freedom": 3}


def test_variance_on_paper():
    assert (est.variance([1, 2, 6]), est.variance([1, 2, 6], unbiased=False)) == (7, pytest.approx(14 / 3))
    assert est.Normal(unbiased=True).fit([1, 2, 6]).variance_ == 7
    assert est.Categorical().fit(["b", "a", "b"]).log_density(["a", "z"]).tolist() == [np.log(1 / 3), -np.inf]


@pytest.mark.parametrize(
    ("model", "data", "cause"),
    [
        (est.Normal(), [2, 2], "no spread"),
        (est.Normal(), [2, np.nan], "missing"),
        (est.Bernoulli(), [0, 2], "only 0 and 1"),
        (est.StudentT(), [0] * 50 + [1, -2], "are equal"),
        (est.MultivariateNormal(), [[1, 2], [2, 4], [4, 8]], "Column 1 is constant or collinear"),
        (est.MultivariateNormal(), [[0.1, 2], [0.1, 4], [0.1, 7]], "Column 0 is constant"),
    ],
)
def test_degenerate_data_is_refused_with_its_cause(model, data, cause):
    with pytest.raises(InputError, match=cause):
        model.fit(data)


def test_intervals_agree_with_scipy():
    x = np.random.default_rng(0).normal(size=31)
    pairs = [
        (est.estimate_mean(x), stats.ttest_1samp(x, 0).confidence_interval()),
        (est.estimate_median(x), stats.quantile_test(x).confidence_interval()),
        (est.estimate_proportion(3, 20), stats.binomtest(3, 20).proportion_ci(method="wilson")),
    ]
    for ours, theirs in pairs:
        assert (ours.low, ours.high) == pytest.approx(tuple(theirs))
    assert est.estimate_median(x[:5]).low is None


@pytest.mark.parametrize(("draw", "deviation"), [("normal", 1), ("laplace", 2**0.5)])
def test_the_deviations_interval_covers_with_light_or_heavy_tails(draw, deviation):
    found = map(est.estimate_deviation, getattr(np.random.default_rng(0), draw)(size=(1000, 50)))
    assert 0.9 < np.mean([one.low < deviation < one.high for one in found]) < 0.98


def test_beta_and_dirichlet_on_paper():
    posterior = est.Beta(2, 2).update([1, 1, 1, 0])
    assert (posterior, posterior.mean, posterior.mode) == (est.Beta(5, 3), 5 / 8, 4 / 6)
    np.testing.assert_allclose(posterior.interval(0.9), stats.beta(5, 3).interval(0.9))
    assert est.Beta().log_evidence([1, 1, 0]) == pytest.approx(np.log(1 / 2 * 2 / 3 * 1 / 4))
    counted = est.Dirichlet([1, 1, 1]).update([3, 1, 0])
    assert counted.mode.tolist() == [0.75, 0.25, 0]
    np.testing.assert_allclose(counted.sample(20_000).mean(axis=0), [4 / 7, 2 / 7, 1 / 7], atol=0.01)
    with pytest.raises(InputError, match="no single peak"):
        _ = est.Beta().mode


def test_normal_posteriors_are_prior_times_likelihood():
    x = np.array([1.0, 2.5, 4.0, 0.5])
    assert est.NormalMean(0, 1, 4).update(x) == est.NormalMean(1, 0.5, 4)

    def log_density(belief, mean, variance):
        of_mean = stats.norm(belief.mean, np.sqrt(variance / belief.weight)).logpdf(mean)
        return of_mean + stats.invgamma(belief.shape, scale=belief.scale).logpdf(variance)

    prior = est.NormalInverseGamma(1, 2, 3, 4)
    posterior = prior.update(x[:1])
    for mean, variance in [(0, 1), (2, 3)]:
        joint = log_density(prior, mean, variance) + stats.norm(mean, variance**0.5).logpdf(x[0])
        assert joint - log_density(posterior, mean, variance) == pytest.approx(prior.predictive().score(x[:1]))
    assert posterior.update(x[1:]).mode == pytest.approx(prior.update(x).mode)
    quantiles = np.quantile(posterior.sample(100_000), [0.1, 0.9], axis=0).T
    np.testing.assert_allclose(quantiles, posterior.interval(0.8), atol=0.03)


def test_the_priors_densities_agree_with_scipy():
    p = np.array([-0.5, 0, 0.2, 0.9, 1.5])
    assert np.allclose(est.Beta(1, 5).log_density(p), stats.beta(1, 5).logpdf(p))
    assert np.allclose(
        est.Dirichlet([2, 3, 4]).log_density([[0.2, 0.3, 0.5]]), stats.dirichlet([2, 3, 4]).logpdf([0.2, 0.3])
    )
    assert np.allclose(est.NormalMean(1, 4).log_density(p), stats.norm(1, 2).logpdf(p))
    expected = stats.norm(1, (0.7 / 2) ** 0.5).logpdf(0.3) + stats.invgamma(3, scale=4).logpdf(0.7)
    assert np.allclose(est.NormalInverseGamma(1, 2, 3, 4).log_density([[0.3, 0.7], [0, 0]]), [expected, -np.inf])


def test_a_posterior_keeps_the_belief_from_before_any_data():
    posterior = est.Beta(2, 3).update([1, 1]).update([0])
    assert posterior == est.Beta(4, 4) and posterior.prior == est.Beta(2, 3)
    assert est.Dirichlet([1, 2, 3]).update([4, 0, 1]).marginal(0).prior == est.Beta(1, 5)
