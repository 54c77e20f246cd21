import numpy as np
import pytest
from scipy import optimize, stats

from ngramlab import estimators as est


def test_the_posterior_agrees_with_integration_on_a_grid():
    random = np.random.default_rng(0)
    x = random.normal(size=15)
    y = 2 * x + random.standard_t(2, 15)
    w, log_s, u = np.meshgrid(np.linspace(-1, 5, 61), np.linspace(-2, 2, 31), np.linspace(-7, 5, 37), sparse=True)
    v = 1 + np.exp(u)
    log_p = sum(stats.t.logpdf(b, v, w * a, np.exp(log_s)) for a, b in zip(x, y, strict=True))
    p = np.exp(log_p + stats.gamma.logpdf(v, 2, scale=10) + u)
    expected = np.array([(p * value).sum() / p.sum() for value in (w, np.exp(log_s), v)])
    chains = est.RobustRegression(fit_intercept=False).fit(x[:, None], y).chains()
    assert chains.converged
    assert np.all(np.abs(chains.summary().estimate - expected) < 4 * chains.monte_carlo_error)


@pytest.mark.parametrize("steps", [0, None])
def test_an_exact_line_with_an_outlier_is_found_exactly(steps):
    x = np.arange(20.0)
    model = est.RobustRegression(steps=steps).fit(x[:, None], np.where(x == 15, 500, 1 + 2 * x))
    assert (model.intercept_, *model.coef_) == pytest.approx((1, 2))
    assert model.converged_ and model.weights_.argmin() == 15


def long_table(errors):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 2))
    noise = {"t": random.standard_t(3, 3000), "normal": random.normal(size=3000), "skewed": random.lognormal(size=3000)}
    return X, 1 + X @ [2, -1] + noise[errors]


@pytest.mark.parametrize("errors", ["t", "normal", "skewed"])
def test_the_mode_is_the_one_that_scipy_finds(errors):
    X, y = long_table(errors)

    def loss(point):
        v = 1 + np.exp(point[4])
        fit = stats.t.logpdf(y, v, point[0] + X @ point[1:3], np.exp(point[3])).sum()
        return -fit - stats.gamma.logpdf(v, 2, scale=10) - point[4]

    model = est.RobustRegression(steps=0).fit(X, y)
    found = [model.intercept_, *model.coef_, np.log(model.scale_), np.log(model.freedom_ - 1)]
    assert model.converged_ and loss(found) < optimize.minimize(loss, [1, 2, -1, 0, 1]).fun + 1e-3


@pytest.mark.parametrize("errors", ["t", "normal"])
def test_fresh_proposals_give_the_posterior_of_the_random_walk(errors, monkeypatch):
    fresh = est.RobustRegression().fit(*long_table(errors)).chains()
    monkeypatch.setattr("ngramlab.estimators.linear.robust._SMALL_LEVERAGE", 0)
    walked = est.RobustRegression().fit(*long_table(errors)).chains()
    assert fresh.converged and walked.converged and fresh.acceptance > 0.5 > walked.acceptance
    ours, theirs = fresh.summary(), walked.summary()
    error = np.hypot(fresh.monte_carlo_error, walked.monte_carlo_error)
    assert np.all(np.abs(ours.estimate - theirs.estimate) < 4 * error)
    assert ours.standard_error == pytest.approx(theirs.standard_error, rel=0.15)


@pytest.mark.parametrize(("noise", "share"), [(1, 0.15), (0, 0), (0, 0.4)])
def test_a_long_table_with_huge_outliers_or_no_noise_converges(noise, share):
    X, _ = long_table("normal")
    random = np.random.default_rng(1)
    y = 1 + X @ [2, -1] + random.normal(0, noise, 3000) + random.normal(0, 1e9, 3000) * (random.random(3000) < share)
    model = est.RobustRegression(steps=0).fit(X, y)
    assert model.converged_ and model.coef_ == pytest.approx([2, -1], abs=0.1 * noise + 1e-4)
