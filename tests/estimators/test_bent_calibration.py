import numpy as np
import pytest
from scipy.special import softmax

from ngramlab.estimators import Calibrator


def test_a_heavy_tail_is_recovered_and_keeps_the_order_of_the_scores():
    random = np.random.default_rng(0)
    S = random.normal(size=(20_000, 10))
    truth = 0.8 * softmax(S / 0.2, axis=1) + 0.2 * softmax(S / 0.8, axis=1)
    y = (truth.cumsum(axis=1) < random.random((len(S), 1))).sum(axis=1)
    model = Calibrator(heavy_tail=True).fit(S, y)
    assert (model.temperature_, model.tail_) == pytest.approx((0.2, 0.2), rel=0.15)
    assert np.array_equal(model.predict_proba(S).argsort(axis=1), S.argsort(axis=1))
    assert Calibrator(heavy_tail=True).fit(S[:30], y[:30], np.arange(10)).tail_ == 0
