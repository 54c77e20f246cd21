import numpy as np
import pytest

from ngramlab import estimators as est
from ngramlab.analysis.penalties import PenaltySearch


@pytest.mark.parametrize(("model", "penalties"), [(est.Ridge(), (4, -1)), (est.Lasso(), (0.3, -2))])
@pytest.mark.parametrize("shape", [(60, 12), (25, 40), (9000, 30)])
def test_the_penalty_is_the_one_that_a_grid_search_chooses(model, penalties, shape):
    random, penalties = np.random.default_rng(0), np.logspace(*penalties, 25).tolist()
    X = random.normal(3, 1, shape)
    y = X[:, :3] @ [3, -2, 1] + random.normal(0, 2, len(X))
    plain = est.GridSearch(model, {"alpha": penalties}, 5, lambda fit, X, y: -est.mean_squared_error(y, fit.predict(X)))
    chosen = PenaltySearch(model, penalties).fit(X, y).estimator_.alpha
    assert penalties[-1] < chosen == plain.fit(X, y).best_params_["alpha"] < penalties[0]
