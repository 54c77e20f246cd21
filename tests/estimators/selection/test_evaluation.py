import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets, linear_model, model_selection, pipeline
from sklearn import metrics as their_metrics
from sklearn.decomposition import PCA as TheirPCA

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators import metrics
from ngramlab.estimators.chain import Chain
from ngramlab.estimators.decomposition.pca import PCA
from ngramlab.estimators.features import PolynomialFeatures
from ngramlab.estimators.linear.logistic import LogisticRegression
from ngramlab.estimators.linear.regression import Ridge
from ngramlab.estimators.selection.splits import k_fold, split
from ngramlab.estimators.selection.validation import (
    GridSearch,
    capacity_curve,
    cross_predict,
    cross_validate,
    learning_curve,
)

X, VALUES = datasets.make_regression(90, 6, noise=60, random_state=0)
LABELS = np.digitize(VALUES, [-50, 50])
FOLDS = k_fold(90, 3)


@given(st.lists(st.integers(0, 3), min_size=5, max_size=60), st.integers(2, 5))
def test_folds_hold_each_row_out_once_and_share_every_class_evenly(labels, count):
    folds, labels = k_fold(len(labels), count, labels=labels), np.array(labels)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(labels)))
    assert all(sorted([*train, *test]) == list(range(len(labels))) for train, test in folds)
    counts = np.array([np.bincount(labels[test], minlength=4) for _, test in folds])
    assert np.ptp(counts, axis=0).max() <= 1 and np.ptp(counts.sum(axis=1)) <= 1


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2)), max_size=60), st.sampled_from([(1, 1, 1), (98, 1, 1)]))
def test_a_group_stays_whole_and_no_part_is_empty(rows, shares):
    groups, labels = np.array([*rows, (0, 0), (1, 1), (2, 2)]).T
    parts = split(len(groups), shares, labels=labels, groups=groups)
    assert all(map(len, parts)) and sum(map(len, parts)) == len(groups)
    assert sum(len(set(groups[part])) for part in parts) == len(set(groups))


def test_the_groups_of_a_class_go_to_different_folds():
    works = np.repeat(np.arange(12), np.arange(12) * 7 % 10 + 1)
    assert all(
        set(works[test] // 2) == set(range(6)) for _, test in k_fold(len(works), 2, labels=works // 2, groups=works)
    )


def test_a_split_has_its_shares_in_every_class_and_follows_its_seed():
    labels = np.repeat(["a", "b"], [80, 20])
    parts = split(100, (0.6, 0.2, 0.2), labels=labels)
    assert [(len(part), np.sum(labels[part] == "b")) for part in parts] == [(60, 12), (20, 4), (20, 4)]
    assert np.array_equal(split(100)[1], split(100)[1]) and not np.array_equal(split(100)[1], split(100, seed=1)[1])
    assert [len(part) for part in split(3, (0.98, 0.01, 0.01))] == [1, 1, 1]
    with pytest.raises(InputError, match="2 groups cannot fill 5"):
        k_fold(100, groups=labels)


def test_metrics_agree_with_scikit_learn():
    P = np.random.default_rng(0).dirichlet(np.ones(3), 90)
    guess = np.minimum(P.argmax(axis=1), 1)
    table = metrics.confusion(LABELS, guess)
    assert np.array_equal(table.counts, their_metrics.confusion_matrix(LABELS, guess))
    expected = their_metrics.precision_recall_fscore_support(LABELS, guess, zero_division=0)
    assert np.allclose([table.precision, table.recall, table.f1, table.support], expected)
    for average in ("macro", "weighted"):
        assert np.isclose(
            metrics.f1_score(LABELS, guess, average), their_metrics.f1_score(LABELS, guess, average=average)
        )
    for ours, theirs, arguments in [
        (metrics.accuracy, their_metrics.accuracy_score, (LABELS, guess)),
        (metrics.log_loss, their_metrics.log_loss, (LABELS, P)),
        (metrics.roc_auc, their_metrics.roc_auc_score, (LABELS == 0, P[:, 0].round(1))),
        (metrics.r_squared, their_metrics.r2_score, (VALUES, 50 * X[:, 0])),
        (metrics.mean_squared_error, their_metrics.mean_squared_error, (VALUES, X[:, 0])),
    ]:
        assert np.isclose(ours(*arguments), theirs(*arguments))


def test_calibration_error_is_as_on_paper():
    # Two rows at 0.95, one of them right, and two at 0.65, both right: (0.45 + 0.35) / 2.
    P = [[0.95, 0.05], [0.95, 0.05], [0.35, 0.65], [0.35, 0.65]]
    assert metrics.calibration_error(list("abbb"), P) == pytest.approx(0.4)
    assert metrics.calibration_error(list("azbb"), P, ["a", "b"]) == pytest.approx(0.4)
    with pytest.raises(InputError, match="text and the other numbers"):
        metrics.accuracy(["1"], [1])


def test_cross_validation_and_search_agree_with_scikit_learn():
    theirs, grid = linear_model.Ridge(), {"alpha": [0.1, 10, 1000], "fit_intercept": [True, False]}
    assert np.allclose(
        cross_validate(Ridge(), X, VALUES, FOLDS), model_selection.cross_val_score(theirs, X, VALUES, cv=FOLDS)
    )
    assert np.allclose(
        cross_predict(Ridge(), X, VALUES, FOLDS), model_selection.cross_val_predict(theirs, X, VALUES, cv=FOLDS)
    )
    ours, peer = (
        GridSearch(Ridge(), grid, FOLDS).fit(X, VALUES),
        model_selection.GridSearchCV(theirs, grid, cv=FOLDS).fit(X, VALUES),
    )
    assert ours.best_params_ == peer.best_params_ and np.allclose(ours.predict(X), peer.predict(X))
    curve = capacity_curve(Ridge(), X, VALUES, "alpha", grid["alpha"], FOLDS)
    expected = model_selection.validation_curve(
        theirs, X, VALUES, param_name="alpha", param_range=grid["alpha"], cv=FOLDS
    )
    assert np.allclose([curve.train, curve.held_out], expected)


def test_a_learning_curve_closes_its_gap_and_ends_at_the_cross_validated_score():
    curve = learning_curve(Ridge(), X, VALUES, (0.15, 1), FOLDS)
    gaps = (curve.train - curve.held_out).mean(axis=1)
    assert curve.values == (9, 60) and gaps[0] > gaps[1] > 0
    assert np.allclose(curve.held_out[1], cross_validate(Ridge(), X, VALUES, FOLDS))


def test_a_chain_equals_a_pipeline_and_its_steps_can_be_searched():
    ours = Chain([PCA(3), LogisticRegression(tol=1e-8)]).fit(X, LABELS)
    theirs = pipeline.make_pipeline(TheirPCA(3), linear_model.LogisticRegression(tol=1e-10)).fit(X, LABELS)
    assert np.allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    x = np.linspace(-1, 1, 40)[:, None]
    y = 4 * x[:, 0] ** 3 - 3 * x[:, 0] + np.random.default_rng(0).normal(0, 0.2, 40)
    chain = Chain([PolynomialFeatures(), Ridge(1e-9)])
    assert capacity_curve(chain, x, y, "polynomialfeatures__degree", [1, 2, 3, 20]).best == 3
    assert chain.steps[0].degree == 2
    with pytest.raises(UsageError, match="last step"):
        Chain([Ridge(), Ridge()]).fit(x, y)


def test_a_class_that_a_fold_never_saw_gets_no_probability():
    labels = np.r_[-1, LABELS[1:]]
    P = cross_predict(LogisticRegression(), X, labels, method="predict_proba")
    assert P.shape == (90, 4) and P[0, 0] == 0 and np.allclose(P.sum(axis=1), 1)
