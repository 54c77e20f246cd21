import numpy as np
import pytest
from scipy import stats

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
