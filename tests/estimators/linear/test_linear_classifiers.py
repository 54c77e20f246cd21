import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import linear_model, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from ngramlab.estimators.checks import check_matrix
from ngramlab.estimators.inference.probability import log_softmax
from ngramlab.estimators.kernel.neighbours import NeighboursClassifier
from ngramlab.estimators.linear.logistic import LogisticRegression
from ngramlab.estimators.linear.sgd import SGD
from ngramlab.estimators.linear.svm import LinearSVM
from ngramlab.estimators.metrics import calibration_error
from ngramlab.estimators.numerics.products import product, transposed_product
from ngramlab.estimators.selection.calibration import Calibrated, Calibrator
from ngramlab.estimators.selection.splits import k_fold

TIGHT = {"tol": 1e-7, "max_iter": 100_000}


def data(rows=150, columns=40, classes=3, seed=0):
    """Return rows that are mostly zeros, in classes of unequal size that overlap."""
    random = np.random.default_rng(seed)
    y = np.sort(
        np.r_[np.arange(classes), np.arange(classes), random.integers(classes**2, size=rows - 2 * classes) ** 0.5]
    )
    y = y.astype(int)
    X = random.random((rows, columns)) * (random.random((rows, columns)) < 0.5 * random.random((classes, columns))[y])
    return X * 4 / np.sqrt(columns), y


@pytest.mark.parametrize("k", [1, 4, 7, 10, 16, 21])
def test_products_equal_numpy_s_for_any_number_of_columns(k):
    X, random = data(3000, 300)[0], np.random.default_rng(0)
    W, V, rows = random.normal(size=(300, k)), random.normal(size=(3000, k)), np.array([5, 0, 5])
    for form in (X, sp.csr_array(X)):
        assert np.allclose(product(form, W), X @ W) and np.allclose(product(form, W, rows), X[rows] @ W)
        assert np.allclose(transposed_product(form, V), X.T @ V)


@pytest.mark.parametrize("settings", [{}, {"class_weight": "balanced", "C": 3}, {"fit_intercept": False}])
@pytest.mark.parametrize(
    ("form", "rows", "columns", "classes"),
    [
        (sp.csr_array, 150, 40, 2),
        (sp.csr_array, 150, 40, 19),
        (np.array, 150, 40, 3),
        (np.array, 60, 90, 3),
        (np.array, 230, 210, 2),
    ],
)
def test_the_svm_agrees_with_liblinear_by_every_route(form, rows, columns, classes, settings):
    X, y = data(rows, columns, classes)
    ours, theirs = (
        LinearSVM(**TIGHT, **settings).fit(form(X), y),
        svm.LinearSVC(dual=True, **TIGHT, **settings).fit(X, y),
    )
    assert ours.converged_ and np.allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert np.allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_long_rows_that_would_stall_the_dual_still_converge():
    X, y = data(400)
    ours, theirs = LinearSVM().fit(sp.csr_array(X * 100), y), svm.LinearSVC(dual=False, **TIGHT).fit(X * 100, y)
    assert ours.converged_ and np.allclose(
        ours.decision_function(X * 100), theirs.decision_function(X * 100), atol=0.02
    )


def test_the_svm_of_two_points_is_as_on_paper():
    # w² / 2 + 2 (1 - w)² is least at w = 4/5.
    assert np.allclose(LinearSVM(**TIGHT).fit(sp.csr_array([[-1.0], [1.0]]), [0, 1]).coef_, 0.8)


def test_a_gram_matrix_gives_the_scores_of_its_rows():
    (X, y), new = data(), data(seed=1)[0]
    scores = LinearSVM(kernel="precomputed", **TIGHT).fit(X @ X.T, y).decision_function(new @ X.T)
    assert np.allclose(scores, LinearSVM(**TIGHT).fit(X, y).decision_function(new), atol=1e-4)


def test_class_scaling_equals_scaling_the_matrix_for_each_class():
    X, y = data(classes=5)
    model, scales = LinearSVM(class_scaling="naive_bayes", **TIGHT).fit(sp.csr_array(X), y), []
    for c in range(5):
        p, q = (X[y == c] > 0).sum(axis=0) + 1, (X[y != c] > 0).sum(axis=0) + 1
        scales.append(np.sqrt(np.abs(np.log(p / p.sum() / (q / q.sum())))))
        theirs = svm.LinearSVC(**TIGHT).fit(X * scales[c], y == c)
        assert np.allclose(model.coef_[c], theirs.coef_[0] * scales[c], atol=1e-4)
    assert np.allclose(LinearSVM(class_scaling=scales, **TIGHT).fit(X, y).coef_, model.coef_, atol=1e-5)


@pytest.mark.parametrize(
    ("form", "scaling", "columns"), [(sp.csr_array, "naive_bayes", 40), (np.array, None, 40), (np.array, None, 300)]
)
def test_held_out_scores_are_those_of_models_fitted_without_the_rows(form, scaling, columns, monkeypatch):
    monkeypatch.setattr("ngramlab.estimators.linear.svm.HELD_OUT_TOL", 0)
    X, y = data(columns=columns, classes=5)
    X, folds = form(X), k_fold(150, 3, labels=y)
    model = LinearSVM(class_weight="balanced", class_scaling=scaling, **TIGHT)
    scores, coef = model.fit_held_out(X, y, folds), model.coef_
    expected = [model.fit(X[train], y[train]).decision_function(X[test]) for train, test in folds]
    assert np.allclose(scores, np.concatenate(expected), atol=1e-4)
    assert np.allclose(coef, model.fit(X, y).coef_)


@pytest.mark.parametrize("model", [LinearSVM(tol=1e-4), LogisticRegression(tol=1e-5)])
def test_single_precision_is_neither_copied_nor_widened_and_threads_change_nothing(model, monkeypatch):
    X, y = data(3000, 400, 6)
    single, found = sp.csr_array(X.astype(np.float32)), []
    assert check_matrix(single, sparse=True, float32=True) is single
    for threads in "13":
        monkeypatch.setenv("NGRAM_THREADS", threads)
        found.append(model.fit(single, y).coef_)
    assert model.converged_ and found[0].dtype == np.float32 and np.array_equal(*found)
    assert np.allclose(found[0], model.fit(sp.csr_array(X), y).coef_, atol=5e-3)


@pytest.mark.parametrize("settings", [{}, {"class_weight": "balanced", "C": 30}, {"fit_intercept": False}])
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_logistic_regression_agrees_with_scikit_learn(form, classes, settings):
    X, y = data(classes=classes)
    weights = 1 + np.arange(150) % 3
    ours = LogisticRegression(tol=1e-8, **settings).fit(form(X), y, weights)
    theirs = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10, **settings).fit(X, y, weights)
    assert ours.converged_ and np.allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert np.allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("settings", [{"C": 30}, {"fit_intercept": False}])
@pytest.mark.parametrize(("form", "gram_rows"), [(np.array, 5000), (sp.csr_array, 5000), (sp.csr_array, 0)])
@pytest.mark.parametrize("classes", [2, 6])
def test_wide_logistic_regression_agrees_too_even_with_repeated_rows(form, gram_rows, classes, settings, monkeypatch):
    monkeypatch.setattr("ngramlab.estimators.numerics.spaces.GRAM_ROWS", gram_rows)
    X, y = data(80, 300, classes)
    X[-3:] = X[:3]
    theirs = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10, **settings).fit(X, y)
    for dtype, tolerance in ((float, 1e-5), (np.float32, 2e-3)):
        ours = LogisticRegression(tol=1e-8, **settings).fit(form(X.astype(dtype)), y)
        assert ours.converged_ and np.allclose(ours.coef_, theirs.coef_, atol=10 * tolerance)
        assert np.allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=tolerance)


def test_columns_in_wild_units_do_not_stop_the_default_solvers():
    X, y = data(400, 6)
    X = X * [1e-2, 1, 1e5, 1e3, 1, 1] + [0, 2000, 0, 0, 0, 0]
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X - X.mean(axis=0), y)
    assert np.allclose(
        LogisticRegression().fit(X, y).predict_proba(X), theirs.predict_proba(X - X.mean(axis=0)), atol=1e-3
    )
    assert np.allclose(
        LinearSVM().fit(X, y).decision_function(X), LinearSVM(**TIGHT).fit(X, y).decision_function(X), atol=0.01
    )


def test_a_sparse_matrix_far_from_the_origin_gives_the_same_probabilities():
    X, y = data(120, 6)
    y[0] = 7
    far = sp.csr_array(X + 1e5)
    exact = LogisticRegression(**TIGHT).fit(X, y).predict_proba(X)
    assert np.allclose(LogisticRegression().fit(far, y).predict_proba(far), exact, atol=1e-3)


@pytest.mark.parametrize("model", [LinearSVM, LogisticRegression])
def test_sgd_comes_close_to_the_exact_classifier_and_failure_is_told(model, caplog):
    X, y = data(600)
    exact = model().fit(X, y).decision_function(X)
    assert np.abs(model(solver=SGD()).fit(X, y).decision_function(X) - exact).mean() < 0.05 * np.abs(exact).mean()
    assert not caplog.text and not model(max_iter=1).fit(X, y).converged_ and "did not converge" in caplog.text


def test_calibration_recovers_a_known_temperature():
    random = np.random.default_rng(0)
    scores = random.normal(size=(20_000, 4))
    y = (scores / 0.4 + random.gumbel(size=scores.shape)).argmax(axis=1)
    model = Calibrator().fit(scores, y)
    assert model.temperature_ == pytest.approx(0.4, rel=0.03)
    assert calibration_error(y, model.predict_proba(scores)) < 0.015 < calibration_error(y, np.exp(log_softmax(scores)))


def test_calibration_agrees_with_scikit_learn_s_temperature_scaling():
    X, y = data(4000, 10)
    model = svm.LinearSVC().fit(X[::2], y[::2])
    theirs = CalibratedClassifierCV(FrozenEstimator(model), method="temperature").fit(X[1::2], y[1::2])
    ours = Calibrator().fit(model.decision_function(X[1::2]), y[1::2])
    assert np.allclose(ours.predict_proba(model.decision_function(X)), theirs.predict_proba(X), atol=0.005)


def test_calibration_keeps_the_ranking_and_few_rows_give_no_certainty():
    assert Calibrator().fit([-1, -1, 1, 1], list("aabb")).predict_proba([1])[0] == pytest.approx([1 / 6, 5 / 6])
    useless = Calibrator().fit([1, 1, -1, -1], list("aabb"))
    assert useless.predict([1e-14, -1e-14, 3]).tolist() == ["b", "a", "b"]
    assert np.allclose(useless.predict_proba([3]), 0.5, atol=1e-3)


@pytest.mark.parametrize("base", [LinearSVM(), LogisticRegression(), NeighboursClassifier()])
@pytest.mark.parametrize("lone", [False, True])
def test_a_calibrated_model_predicts_as_before_even_with_a_class_of_one_row(base, lone):
    X, y = data(classes=2)
    y[0] = 2 if lone else y[0]
    model = Calibrated(base).fit(X, y)
    assert np.array_equal(model.predict_proba(X).argmax(axis=1), base.fit(X, y).predict(X))
