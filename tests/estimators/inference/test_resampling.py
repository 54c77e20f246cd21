from functools import partial

import numpy as np
import pytest
from scipy import stats

from ngramlab import estimators as est
from ngramlab.errors import InputError

SKEWED = np.random.default_rng(0).lognormal(size=40)


@pytest.mark.parametrize("method", ["bca", "percentile", "basic"])
def test_the_bootstrap_agrees_with_scipy(method):
    ours = est.bootstrap(SKEWED, np.mean, 40_000, method=method)
    theirs = stats.bootstrap((SKEWED,), np.mean, n_resamples=40_000, method=method, rng=0)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), rel=0.01)
    assert ours.standard_error == pytest.approx(SKEWED.std() / 40**0.5, rel=0.02)


def test_pairs_stay_together_and_statistics_may_be_vectors():
    found = est.bootstrap((SKEWED, 2 * SKEWED), lambda a, b: [b.sum() / a.sum(), a.mean()], 200)
    assert (found.low[0], found.high[0], found.standard_error[0]) == (2, 2, 0)
    assert found.low[1] < SKEWED.mean() < found.high[1]


def test_the_bootstrap_does_not_depend_on_threads_or_vectorising(monkeypatch):
    x = np.tile(SKEWED, 50)
    monkeypatch.setenv("NGRAM_THREADS", "3")
    threaded = est.bootstrap(x, np.mean, 300)
    np.testing.assert_allclose(threaded.replicates, est.bootstrap(x, lambda x: x.mean(), 300).replicates, rtol=1e-14)


def test_the_bootstrap_refuses_what_would_give_nan():
    with pytest.raises(InputError, match="not finite"):
        est.bootstrap([1, np.nan, 3])
    with pytest.raises(InputError, match="two or more"):
        est.bootstrap([1])


def test_simulation_finds_bessels_bias():
    normal = est.Normal.known(0, 4)
    biased = est.simulate(np.var, normal, "variance", (2, 10), 20_000)
    assert np.all(np.abs(biased.bias - [-2, -0.4]) < 3 * biased.bias_error)
    unbiased = est.simulate(partial(np.var, ddof=1), normal, "variance", (2, 10), 20_000)
    np.testing.assert_allclose(unbiased.efficiency, [0.5, 0.9], rtol=0.06)


def test_simulation_finds_the_medians_efficiency_and_who_is_inconsistent():
    median = est.simulate(np.median, est.Normal.known(), "mean", (30, 301), 4000)
    assert median.efficiency[-1] == pytest.approx(2 / np.pi, rel=0.06)
    assert median.is_consistent and median.rate == pytest.approx(-1, abs=0.05)
    assert not est.simulate(lambda x: x[0], est.Normal.known(), 0).is_consistent
    assert not est.simulate(np.mean, lambda random, count: random.standard_cauchy(count), 0).is_consistent


def test_a_straight_line_has_the_textbook_bias_and_variance():
    X = np.linspace(-1, 1, 20)[:, None]
    found = est.bias_variance(est.LeastSquares(), lambda X: X[:, 0] ** 2, X, X, noise_std=0.5, trials=1000)
    assert found.bias_squared == pytest.approx((X**2).var(), rel=0.02)
    assert found.variance == pytest.approx(0.25 * 2 / 20, rel=0.1)
    assert found.expected_error - found.training_error == pytest.approx(2 * 0.25 * 2 / 20, abs=0.01)
