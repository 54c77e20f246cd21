import numpy as np
import pytest
from scipy import integrate, stats

from ngramlab.analysis import (
    bayes_error_experiment,
    bias_experiment,
    capacity_experiment,
    checkerboard_experiment,
    dimensions_experiment,
    free_lunch_experiment,
    shattering_experiment,
)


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
    for one in (disc, ball, many):
        assert one.projected_mean_square == pytest.approx(2 / (one.dimensions + 2), rel=0.06)
        assert np.hypot(*one.projection.T).max() <= 1


@pytest.mark.parametrize(
    ("rows", "noise", "seed"), [(15, 0.3, 0), (15, 0.3, 1), (10, 0.05, 2), (300, 0.3, 3), (3, 1, 4)]
)
def test_training_error_lies_below_the_error_on_new_data(rows, noise, seed):
    found = capacity_experiment(3, rows, noise, 40, seed)
    assert all(model.training_error < model.expected_error for model in found.by_degree + found.by_penalty)


def test_capacity_meets_the_expected_training_error_and_passes_through_ten_points():
    found = capacity_experiment(9, rows=10, trials=100)
    assert found.by_degree[5].training_error == pytest.approx(0.3**2 * (1 - 7 / 10), rel=0.25)
    assert found.by_degree[8].training_error < 1e-12
    assert np.allclose(found.by_degree[8].example_curve, np.polyval(np.polyfit(*found.example.T, 9), found.x))


def test_each_learners_error_tends_to_its_own_limit():
    found = bayes_error_experiment((10, 3000), trials=4)
    left, right = stats.norm(-1).pdf, stats.norm(1).pdf
    of_one_neighbour = integrate.quad(lambda x: left(x) * right(x) / (left(x) + right(x)), -9, 9)[0]
    limits = [stats.norm.cdf(-1), stats.norm.cdf(-1), of_one_neighbour, stats.norm.cdf(-(0.5**0.5))]
    assert [learner.error[-1] for learner in found.learners] == pytest.approx(limits, abs=0.012)
    assert found.bayes_error == pytest.approx(limits[0]) and found.learners[0].error[0] > limits[0] + 0.01


def test_over_all_targets_every_learner_scores_as_a_coin_does():
    found = free_lunch_experiment(bits=3, seen=5)
    assert found.simple_targets == 3 * 2 + 8  # One bit, or a vote of all three, each with either sign.
    for one in found.learners:
        assert one.on_all_targets == 0.5 and one.targets_by_score.tolist() == [32, 96, 96, 32]
    assert found.learners[0].on_simple_targets > 0.55 > 0.5 == found.learners[3].on_simple_targets


def test_a_line_separates_as_many_labellings_as_cover_counts():
    found = shattering_experiment(5)
    assert [one.separable for one in found.by_points] == [one.in_theory for one in found.by_points] == [2, 4, 8, 14, 22]
    four = found.by_points[3]
    for signs, line in zip(four.labels, four.lines, strict=True):
        is_exclusive_or = signs[0] == signs[2] != signs[1] == signs[3]
        assert line is None if is_exclusive_or else (np.sign(four.places @ line[:2] + line[2]) == signs).all()
    assert found.vc_dimension == 3


def test_local_learners_fall_to_chance_on_a_fine_board():
    coarse, fine = checkerboard_experiment((2, 20), trials=3).boards
    assert fine.squares_seen == pytest.approx(1 - (1 - 1 / 400) ** 100, abs=0.015)
    assert min(coarse.nearest_neighbour, coarse.rbf_svm) > 0.9 and fine.periodic == 1
    assert [fine.nearest_neighbour, fine.rbf_svm] == pytest.approx([0.5, 0.5], abs=0.04)
