import numpy as np
import pytest
from sklearn import datasets, ensemble, tree

from ngramlab.estimators.linear.svm import LinearSVM
from ngramlab.estimators.trees.bagging import BaggingClassifier, BaggingRegressor
from ngramlab.estimators.trees.decision import TreeClassifier, TreeRegressor

X, VALUES = datasets.make_friedman1(2700, 12, noise=1, random_state=0)
X = X.astype(np.float32).astype(float)  # scikit-learn's trees round to single precision.
LABELS = np.digitize(VALUES, [12, 17])
TRAIN, TEST = slice(2500), slice(2500, None)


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
    models = ours, TreeRegressor() if y is VALUES else TreeClassifier(), theirs(n_estimators=25, random_state=0)
    bagged, single, peer = (model.fit(X[:400], y[:400]).score(X[400:], y[400:]) for model in models)
    assert bagged > single + 0.05 and bagged == pytest.approx(peer, abs=0.03)


def test_bagging_counts_votes_and_copes_with_a_class_that_samples_miss():
    shares = BaggingClassifier(LinearSVM(C=100), 20).fit([[0], [1], [9]], list("aab")).predict_proba([[0], [9]])
    assert shares.tolist() == [[1, 0], [0, 1]]
    assert 0.4 < BaggingClassifier().fit([[0], [1], [2], [3], [9]], list("aaccb")).predict_proba([[9]])[0, 1] < 0.9


def test_weighted_trees_agree_with_scikit_learn():
    weights = np.random.default_rng(0).random(2700) * (np.arange(2700) % 5 > 0)
    ours, theirs = TreeRegressor(3), tree.DecisionTreeRegressor(max_depth=3)
    assert np.allclose(ours.fit(X, VALUES, weights).predict(X), theirs.fit(X, VALUES, weights).predict(X))
    assert sorted(ours.sizes_) == sorted(theirs.tree_.n_node_samples)
    ours, theirs = TreeClassifier(3), tree.DecisionTreeClassifier(max_depth=3)
    assert np.allclose(ours.fit(X, LABELS, weights).predict_proba(X), theirs.fit(X, LABELS, weights).predict_proba(X))
