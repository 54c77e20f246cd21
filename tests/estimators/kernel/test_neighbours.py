import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import datasets, neighbors

from ngramlab.estimators.kernel.neighbours import NearestNeighbours, NeighboursClassifier, NeighboursRegressor

X, VALUES = datasets.make_friedman1(2700, 12, noise=1, random_state=0)
X = X.astype(np.float32).astype(float)  # scikit-learn's trees round to single precision.
LABELS = np.digitize(VALUES, [12, 17])
TRAIN, TEST = slice(2500), slice(2500, None)


@pytest.mark.parametrize("settings", [{}, {"weights": "distance"}, {"metric": "cosine", "weights": "distance"}])
@pytest.mark.parametrize(("form", "columns"), [(np.array, 3), (np.array, 12), (sp.csr_array, 12)])
def test_neighbours_agree_with_scikit_learn(form, columns, settings):
    old, new = X[TRAIN, :columns], X[TEST, :columns]
    ours = NeighboursClassifier(7, **settings).fit(form(old), LABELS[TRAIN])
    theirs = neighbors.KNeighborsClassifier(7, **settings).fit(old, LABELS[TRAIN])
    assert np.allclose(ours.neighbours(form(new)), theirs.kneighbors(new))
    assert np.allclose(ours.predict_proba(form(new)), theirs.predict_proba(new))
    values = NeighboursRegressor(7, **settings).fit(form(old), VALUES[TRAIN]).predict(form(new))
    assert np.allclose(values, neighbors.KNeighborsRegressor(7, **settings).fit(old, VALUES[TRAIN]).predict(new))


@pytest.mark.parametrize("queries", [5, 200])
def test_the_earliest_of_equally_near_rows_wins_even_far_from_the_origin(queries):
    grid = np.round(X[:500, :2] * 9) + 1e9
    expected = np.argsort(((grid[:queries, None] - grid) ** 2).sum(axis=2), axis=1, kind="stable")[:, :6]
    assert np.array_equal(NearestNeighbours(6).fit(grid).neighbours(grid[:queries])[1], expected)


def test_an_exact_match_takes_the_whole_vote_by_distance():
    assert np.allclose(NeighboursRegressor(weights="distance").fit(X, VALUES).predict(X[:9]), VALUES[:9])
