import numpy as np
import pytest

from ngramlab.analysis.experiments import bias_experiment, capacity_experiment, dimensions_experiment


def test_the_bias_experiment_matches_theory():
    found = bias_experiment(sizes=(2, 10, 100))
    biased, unbiased = found.estimators[:2]
    assert np.all(np.abs(biased.bias + 1 / found.sizes) < 3 * biased.bias_error)
    assert np.all(np.abs(unbiased.bias) < 3 * unbiased.bias_error)
    assert [study.name for study in found.estimators if not study.consistent] == ["first value"]
    for means in found.central_limit:
        assert means.skewness == pytest.approx(2 / means.size**0.5, abs=0.15)


def test_capacity_trades_bias_for_variance():
    found = capacity_experiment(trials=60)
    for models in (found.by_degree, found.by_penalty):
        assert np.all(np.diff([model.training_error for model in models]) < 0)
        assert models[0].bias_squared > 10 * models[0].variance
        assert models[-1].variance > 10 * models[-1].bias_squared
    assert 3 <= found.best_degree <= 5 and 1e-4 <= found.best_penalty <= 0.1


def test_dimensions_match_their_formulas():
    disc, ball, many = dimensions_experiment((2, 3, 400), points=200).by_dimension
    assert [10**disc.log10_volume, 10**ball.log10_volume] == pytest.approx([np.pi, 4 / 3 * np.pi])
    assert abs(ball.sampled_volume - 4 / 3 * np.pi) < 3 * ball.sampled_volume_error
    assert disc.share_in_shell == pytest.approx(1 - 0.95**2)
    assert many.distance_spread == pytest.approx((0.35 / 400) ** 0.5, rel=0.05)
