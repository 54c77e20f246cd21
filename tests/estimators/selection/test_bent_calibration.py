import numpy as np
import pytest
from scipy.special import softmax

from ngramlab.estimators import Calibrator


@pytest.mark.parametrize("slopes", [(6, 3, 1), (2, 2, 2), (3, 0, 3)])
def test_a_bend_is_recovered_and_keeps_the_order_of_the_scores(slopes):
    random = np.random.default_rng(0)
    S = random.normal(size=(10_000, 10))
    low, high = np.quantile(np.sort(S)[:, -2], (0.25, 0.9))
    truth = softmax(slopes[0] * S.clip(None, low) + slopes[1] * S.clip(low, high) + slopes[2] * S.clip(high), axis=1)
    y = (truth.cumsum(axis=1) < random.random((len(S), 1))).sum(axis=1)
    model = Calibrator(bend=True).fit(S, y)
    assert model.slopes_ / model.temperature_ == pytest.approx(slopes, rel=0.1, abs=0.15)
    assert np.array_equal(model.predict_proba(S).argsort(axis=1), S.argsort(axis=1))
