import math

import numpy as np
import pytest
from nltk.metrics import BigramAssocMeasures
from scipy.stats import chi2_contingency

from ngramlab.errors import InputError
from ngramlab.estimators import craig_zeta, g_squared, log_dice, log_ratio

ONE, OTHER = np.array([30, 0, 7, 963, 1]), np.array([10, 12, 14, 1964, 0])


def test_g_squared_is_that_of_scipy_and_of_nltk():
    for a, b, ours in zip(ONE, OTHER, g_squared(ONE, OTHER), strict=True):
        table = [[a, ONE.sum() - a], [b, OTHER.sum() - b]]
        assert ours == pytest.approx(chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic)
        nltk = BigramAssocMeasures.likelihood_ratio(a, (ONE.sum(), a + b), ONE.sum() + OTHER.sum())
        assert ours == pytest.approx(nltk, abs=1e-9)


def test_equal_rates_and_absent_items_score_nothing():
    assert g_squared([2, 6, 0], [1, 3, 0]) == pytest.approx([0, 0, 0], abs=1e-12)
    assert g_squared([5], [7]) == pytest.approx([0], abs=1e-12)


def test_log_ratio_counts_doublings_and_takes_half_for_none():
    assert log_ratio([8, 0, 2], [2, 8, 10]) == pytest.approx([3, -3, math.log2(0.4)])


def test_log_dice_is_fourteen_plus_the_log_of_nltks_dice():
    assert log_dice([10, 3], [10, 50], 10) == pytest.approx(
        [14, 14 + math.log2(BigramAssocMeasures.dice(3, (10, 50), 1))]
    )


def test_zeta_is_a_difference_of_shares():
    assert craig_zeta([4, 0, 2], 4, [0, 10, 1], 10) == pytest.approx([1, -1, 0.4])
    with pytest.raises(InputError, match="more segments"):
        craig_zeta([5], 4, [1], 10)


@pytest.mark.parametrize("counts", [[1, 2, 3], [-1, 2], [0, 0], [[1, 2]]])
def test_counts_that_make_no_table_are_refused(counts):
    with pytest.raises(InputError):
        g_squared(counts, [1, 2])
