import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import datasets, ensemble, neighbors, tree

from ngramlab.estimators.kernel.neighbours import NearestNeighbours, NeighboursClassifier, NeighboursRegressor
from ngramlab.estimators.linear.svm import LinearSVM
from ngramlab.estimators.trees.bagging import BaggingClassifier, BaggingRegressor
from ngramlab.estimators.trees.decision import TreeClassifier, TreeRegressor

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


@pytest.mark.parametrize(("depth", "leaf"), [(3, 1), (None, 40)])
def test_trees_agree_with_scikit_learn(depth, leaf):
    ours = TreeRegressor(depth, leaf).fit(X[TRAIN], VALUES[TRAIN])
    theirs = tree.DecisionTreeRegressor(max_depth=depth, min_samples_leaf=leaf).fit(X[TRAIN], VALUES[TRAIN])
    assert np.allclose(ours.predict(X), theirs.predict(X))
    assert np.allclose(ours.feature_importances_, theirs.feature_importances_)
    ours = TreeClassifier(depth or 4, leaf).fit(X[TRAIN], LABELS[TRAIN])
    theirs = tree.DecisionTreeClassifier(max_depth=depth or 4, min_samples_leaf=leaf, random_state=0)
    assert np.allclose(ours.predict_proba(X), theirs.fit(X[TRAIN], LABELS[TRAIN]).predict_proba(X))


def test_a_full_tree_learns_exclusive_or_and_neighbouring_floats():
    square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert TreeClassifier().fit(square, [0, 1, 1, 0]).predict(square).tolist() == [0, 1, 1, 0]
    close = [[np.nextafter(1, 0)], [1], [1]]
    assert TreeRegressor().fit(close, [0, 1, 3]).predict(close) == pytest.approx([0, 2, 2])


@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [
        (BaggingRegressor(), ensemble.BaggingRegressor, VALUES),
        (BaggingClassifier(), ensemble.BaggingClassifier, LABELS),
    ],
)
def test_bagging_beats_its_member_and_matches_scikit_learn(ours, theirs, y):
    models = ours, ours.estimator, theirs(n_estimators=25, random_state=0)
    bagged, single, peer = (model.fit(X[:400], y[:400]).score(X[400:], y[400:]) for model in models)
    assert bagged > single + 0.05 and bagged == pytest.approx(peer, abs=0.03)


def test_bagging_counts_votes_and_copes_with_a_class_that_samples_miss():
    shares = BaggingClassifier(LinearSVM(C=100), 20).fit([[0], [1], [9]], list("aab")).predict_proba([[0], [9]])
    assert shares.tolist() == [[1, 0], [0, 1]]
    assert 0.4 < BaggingClassifier().fit([[0], [1], [2], [3], [9]], list("aaccb")).predict_proba([[9]])[0, 1] < 0.9
