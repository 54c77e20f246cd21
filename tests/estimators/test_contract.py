"""One suite over every estimator that takes a matrix."""

import subprocess
import sys
from importlib import import_module
from pkgutil import walk_packages

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.base
import sklearn.linear_model
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import ngramlab.estimators
from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.estimators.chain import Chain
from ngramlab.estimators.checks import column_names
from ngramlab.estimators.clusters.incomplete import Imputer, MixtureClassifier
from ngramlab.estimators.clusters.kmeans import KMeans
from ngramlab.estimators.clusters.mixtures import GaussianMixture
from ngramlab.estimators.contract import Classifier, Regressor, Transformer, Wrapper, clone
from ngramlab.estimators.decomposition.isomap import Isomap
from ngramlab.estimators.decomposition.kernel_pca import KernelPCA
from ngramlab.estimators.decomposition.pca import PCA
from ngramlab.estimators.features import PolynomialFeatures, Standardiser
from ngramlab.estimators.kernel.neighbours import NearestNeighbours, NeighboursClassifier, NeighboursRegressor
from ngramlab.estimators.kernel.svm import KernelSVM
from ngramlab.estimators.linear.bayesian import BayesianRegression
from ngramlab.estimators.linear.lasso import Lasso
from ngramlab.estimators.linear.logistic import LogisticRegression
from ngramlab.estimators.linear.regression import LeastSquares, Ridge
from ngramlab.estimators.linear.robust import RobustRegression
from ngramlab.estimators.linear.sgd import SGD
from ngramlab.estimators.linear.svm import LinearSVM
from ngramlab.estimators.selection.calibration import Calibrated, Calibrator
from ngramlab.estimators.selection.splits import KFold
from ngramlab.estimators.selection.validation import GridSearch
from ngramlab.estimators.trees.bagging import BaggingClassifier, BaggingRegressor
from ngramlab.estimators.trees.decision import TreeClassifier, TreeRegressor

PLAIN = [
    LeastSquares(),
    Ridge(),
    Ridge(solver=SGD(epochs=60)),
    Lasso(0.01),
    BayesianRegression(),
    RobustRegression(steps=0),
    PolynomialFeatures(),
    Standardiser(),
    LogisticRegression(tol=1e-6),
    LinearSVM(tol=1e-5, max_iter=5000),
    LinearSVM(class_scaling="naive_bayes"),
    KernelSVM(),
    Calibrator(),
    NearestNeighbours(),
    NeighboursClassifier(),
    NeighboursRegressor(weights="distance"),
    TreeClassifier(),
    TreeRegressor(),
    PCA(2),
    KernelPCA(),
    KernelPCA(kernel="cosine"),
    KernelPCA(kernel="jaccard", landmarks=20),
    Isomap(n_neighbours=25),
    KMeans(3),
    GaussianMixture(3),
]
COMPOSITE = [
    Imputer(),
    MixtureClassifier(),
    BaggingClassifier(n_estimators=3),
    BaggingRegressor(n_estimators=3),
    Calibrated(LinearSVM()),
    Chain([PCA(2), LogisticRegression()]),
    Chain([PolynomialFeatures(), Ridge()]),
    GridSearch(Ridge(), {"alpha": [0.1, 1]}),
]
ALL = PLAIN + COMPOSITE
CODES = np.arange(60) % 3
NOISE = np.random.default_rng(0).random((60, 3))
X = (np.eye(3)[CODES] + NOISE) * (NOISE > 0.1)


def each(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda estimator: type(estimator).__name__)


def target(estimator):
    return np.array(["a", "b b", "é"])[CODES] if estimator.role == "classifier" else X @ [1, 2, 3] + np.sin(range(60))


def fitted(estimator, rows=X):
    return clone(estimator).fit(rows, target(estimator))


def output(model, rows=X):
    method = next(
        m for m in ("decision_function", "predict_proba", "transform", "predict", "neighbours") if hasattr(model, m)
    )
    return model.neighbours(rows)[0] if method == "neighbours" else getattr(model, method)(rows)


def test_the_suite_covers_every_kind_of_model():
    for module in walk_packages(ngramlab.estimators.__path__, "ngramlab.estimators."):
        import_module(module.name)

    def leaves(base):
        return {leaf for child in base.__subclasses__() for leaf in leaves(child) or {child}}

    models = set().union(*map(leaves, (Classifier, Regressor, Transformer, Wrapper)))
    ours = {model for model in models if model.__module__.startswith("ngramlab.estimators")}
    assert ours <= {type(model) for model in ALL}


@each(ALL)
def test_fit_returns_self_and_changes_neither_settings_nor_data(estimator):
    model, rows, y = clone(estimator), X.copy(), target(estimator)
    assert model.fit(rows, y) is model
    before = output(model)
    assert repr(model) == repr(estimator) and np.isfinite(before).all() and model.n_features_in_ == 3
    assert np.array_equal(rows, X) and np.array_equal(y, target(estimator))
    rows[:], y[:] = 0, y[0]
    assert np.array_equal(output(model), before)


@each(ALL)
def test_a_second_fit_forgets_the_first_and_threads_change_nothing(estimator, monkeypatch):
    monkeypatch.setenv("NGRAM_THREADS", "1")
    expected = output(fitted(estimator))
    monkeypatch.setenv("NGRAM_THREADS", "3")
    assert np.array_equal(output(fitted(estimator, X[::-1] * 2).fit(X, target(estimator))), expected)


@each(ALL)
def test_a_row_gets_the_same_result_alone_as_in_a_batch(estimator):
    model = fitted(estimator)
    assert np.allclose(output(model, X[7:8].tolist()), output(model)[7:8], atol=1e-7)


@each(PLAIN)
def test_the_fitted_state_is_plain_arrays_that_restore_the_model(estimator):
    model = fitted(estimator)
    assert all(np.asarray(value).dtype != object for value in model.get_state().values())
    assert np.array_equal(output(clone(estimator).set_state(model.get_state())), output(model))


@each(ALL)
def test_bad_input_is_refused_with_its_cause(estimator):
    with pytest.raises(ModelError, match="Call fit first"):
        output(clone(estimator))
    model = fitted(estimator)
    for cell, message in [
        (np.nan, "a missing value"),
        (None, "a missing value"),
        (np.inf, "an infinite"),
        ("x", "'x'"),
    ]:
        if estimator.accepts_missing and "missing" in message:
            continue
        rows = X.astype(object)
        rows[4, 1] = cell
        for use in (fitted, lambda _, rows: output(model, rows)):
            with pytest.raises(InputError, match=f"Column 'b' .*{message}.* row 4"), column_names("abc"):
                use(estimator, rows)
    with pytest.raises(InputError, match="2 columns"):
        output(model, X[:, :2])
    with pytest.raises(InputError):
        fitted(estimator, X[:0])
    with pytest.raises(UsageError, match="no setting 'colour'"):
        model.set_params(colour=1)


ODD = {
    "constant column": X * [1, 0, 1] + [0, 0.1, 0],
    "collinear columns": X[:, [0, 0, 1]],
    "all the same": X * 0 + 0.1,
    "all zero": X * 0,
    "no entries": sp.csr_array(X * 0),
    "empty rows": sp.csr_array(X * (np.arange(60) % 2)[:, None]),
    "one column": X[:, :1],
    "one row": X[:1],
    "two rows": X[:2],
    "repeated rows": X[np.arange(60) % 2],
    "tiny": X * 1e-100,
    "large": X * 1e12,
    "huge": X * 1e100,
    "too large": X * 1e200,
    "strided": np.asfortranarray(X)[::-1],
    "whole numbers": (X * 5).astype(np.int8),
}


@pytest.mark.filterwarnings("error")
@each(ALL)
def test_odd_data_gives_finite_results_or_our_own_error(estimator):
    refused = set()
    for name, rows in ODD.items():
        try:
            model = clone(estimator).fit(rows, target(estimator)[: rows.shape[0]])
            assert np.isfinite(output(model, rows)).all(), name
        except InputError:
            refused.add(name)
    assert "too large" in refused and not refused & {"strided", "whole numbers", "large"}


@each(PLAIN)
def test_a_setting_out_of_range_is_refused_by_name(estimator):
    unused = {(KernelPCA, "seed"), (LinearSVM, "smoothing"), (RobustRegression, "seed")}
    for name, value in estimator.get_params().items():
        if type(value) in (int, float, str) and (type(estimator), name) not in unused:
            with pytest.raises(UsageError, match=name.split("__")[-1]):
                fitted(clone(estimator).set_params(**{name: "odd" if type(value) is str else -1}))


@each([model for model in ALL if model.role in ("classifier", "regressor")])
def test_a_predictor_learns_and_checks_its_targets(estimator):
    y = target(estimator)
    assert fitted(estimator).score(X, y) > 0.6
    for wrong, message in [(y[:-1], "shape"), (None, "missing"), ([None, *y[1:]], "row 0")]:
        with pytest.raises(InputError, match=message):
            clone(estimator).fit(X, wrong)


@each([model for model in ALL if model.role == "classifier"])
def test_a_classifier_predicts_its_most_probable_class_and_needs_two(estimator):
    model = fitted(estimator)
    assert np.array_equal(model.predict(X), model.classes_[output(model).argmax(axis=1)])
    if hasattr(model, "predict_proba"):
        assert np.allclose(model.predict_proba(X).sum(axis=1), 1)
        assert np.array_equal(model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)])
    with pytest.raises(InputError, match="one class only, 'a'"):
        clone(estimator).fit(X, ["a"] * 60)


@each([model for model in ALL if hasattr(model, "transform")])
def test_fit_transform_equals_transform(estimator):
    assert np.allclose(clone(estimator).fit_transform(X), fitted(estimator).transform(X), atol=1e-7)


@each(PLAIN)
def test_sparse_input_gives_the_dense_result_or_is_refused(estimator):
    if not estimator.accepts_sparse:
        with pytest.raises(InputError, match="dense"):
            fitted(estimator, sp.csr_array(X))
        return
    expected = output(fitted(estimator))
    model = fitted(estimator, sp.csr_array(X))
    assert np.allclose(output(model, sp.csc_matrix(X)), expected, atol=2e-3)
    assert np.allclose(output(model, X), expected, atol=2e-3)


@each(ALL)
def test_scikit_learn_can_clone_chain_and_search(estimator):
    assert repr(sklearn.base.clone(estimator)) == repr(estimator)
    assert sklearn.base.is_classifier(estimator) == (estimator.role == "classifier")
    steps = [("scale", StandardScaler(with_mean=False)), ("ours", estimator)]
    if type(estimator) is NearestNeighbours:
        assert Pipeline(steps).fit(X)["ours"].rows_.shape == X.shape
        return
    steps += [] if hasattr(estimator, "score") else [("last", Ridge())]
    grid = {f"ours__{name}": [value] for name, value in estimator.get_params().items() if np.isscalar(value)}
    search = GridSearchCV(
        Pipeline(steps), grid, cv=KFold(2, stratify=estimator.role == "classifier"), error_score="raise"
    )
    assert np.isfinite(search.fit(X, target(estimator)).best_score_)


#: The checks of scikit-learn that our estimators fail by design.
OWN_WORDS = "The input is refused as it should be, but the check looks for scikit-learn's own wording."
ACCEPTED = {
    "check_complex_data": OWN_WORDS,
    "check_estimators_empty_data_messages": OWN_WORDS,
    "check_estimators_nan_inf": OWN_WORDS,
    "check_fit2d_1sample": OWN_WORDS,
    "check_fit2d_predict1d": OWN_WORDS,
    "check_n_features_in_after_fitting": OWN_WORDS,
    "check_requires_y_none": OWN_WORDS,
    "check_dtype_object": "A cell that is no number raises our InputError, a ValueError, and not a TypeError.",
    "check_estimators_unfitted": "Our NotFittedError cannot derive from scikit-learn's, which we do not import.",
    "check_supervised_y_2d": "A column of targets is taken as a vector without scikit-learn's warning.",
}
#: And those that one estimator fails.
WEIGHTS = ("check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data")
ACCEPTED_OF = {
    Calibrated: dict.fromkeys(WEIGHTS, "The folds depend on how the rows are listed."),
    Chain: dict.fromkeys(WEIGHTS, "Only the last step is given the weights."),
    LinearSVM: dict.fromkeys(WEIGHTS, "Rows are visited in random order, so fits agree only to `tol`."),
    KernelSVM: dict.fromkeys(WEIGHTS, "Fits agree only to `tol`, and the default gamma ignores the weights."),
    BayesianRegression: dict.fromkeys(WEIGHTS, "The evidence is maximised only to `tol`."),
    KMeans: dict.fromkeys(WEIGHTS, "The starting centres are random rows, so they depend on how the rows are listed."),
}
#: One of each kind. The checks have no class scores for a `Calibrator`, and `Isomap` refuses their separate blobs.
CHECKED = {type(model): model for model in reversed(ALL) if type(model) not in (Calibrator, Isomap)}
CHECKED[LogisticRegression] = LogisticRegression()


@pytest.mark.filterwarnings("ignore")
@each(CHECKED.values())
def test_scikit_learns_own_checks_pass(estimator):
    accepted = ACCEPTED | ACCEPTED_OF.get(type(estimator), {})
    results = check_estimator(estimator, expected_failed_checks=accepted, on_fail=None, on_skip=None)
    assert {found["check_name"]: found["exception"] for found in results if found["status"] == "failed"} == {}
    assert sum(found["status"] == "passed" for found in results) > 20


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss", "f1"])
@each(
    [
        Calibrated(LinearSVM()),
        Chain([Standardiser(), LogisticRegression()]),
        GridSearch(LogisticRegression(), {"C": [1, 10]}, 2),
        Chain([Standardiser(), sklearn.linear_model.LogisticRegression()]),
    ]
)
def test_wrappers_work_with_scikit_learns_scorers(estimator, scoring):
    y = (CODES == 0).astype(int)
    least = -0.5 if scoring.startswith("neg") else 0.75  # Chance gives -0.64, and 0.5 at most.
    assert cross_val_score(estimator, X, y, cv=2, scoring=scoring, error_score="raise").min() > least
    assert GridSearch(estimator, {}, 2, get_scorer(scoring)).fit(X, y).best_score_ > least


@each([LinearSVM(), LogisticRegression()])
def test_calibration_follows_the_weights(estimator):
    rows, labels = np.vstack([X, X]), np.concatenate([CODES, (CODES + 1) % 3])
    for heavy in (0, 1):
        weights = np.where(np.arange(120) // 60 == heavy, 1, 0.01)
        P = Calibrated(estimator).fit(rows, labels, sample_weight=weights).predict_proba(X)
        assert P[np.arange(60), (CODES + heavy) % 3].mean() > 0.75


def test_a_frames_column_names_pass_through_and_another_order_is_refused():
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"])
    chain = Chain([Standardiser(), PolynomialFeatures()]).fit(frame)
    assert chain.get_feature_names_out().tolist() == ["a", "b", "a^2", "a b", "b^2"]
    with pytest.raises(InputError, match="'b' where it had 'a'"):
        chain.transform(frame[["b", "a"]])


@pytest.mark.parametrize("missing", [pd.NA, pd.NaT, None, float("nan")])
@pytest.mark.parametrize("container", [list, lambda labels: pd.Series(labels, dtype=object)])
def test_a_missing_label_is_refused_however_it_is_written(missing, container):
    with pytest.raises(InputError, match="no label at row 2"):
        LogisticRegression().fit(X[:4], container(["a", "b", missing, "a"]))


def test_a_stored_entry_given_twice_counts_as_its_sum():
    half = sp.csr_array(X / 2)
    twice = sp.csr_array((np.repeat(half.data, 2), np.repeat(half.indices, 2), 2 * half.indptr), X.shape)
    assert np.allclose(KernelPCA(kernel="jaccard").fit_transform(twice), KernelPCA(kernel="jaccard").fit_transform(X))
    assert twice.nnz == 2 * half.nnz


def test_a_sparse_entry_outside_the_matrix_is_refused():
    rows = sp.csr_array(X)
    rows.indices[5] = 3
    with pytest.raises(InputError, match="outside"):
        LinearSVM().fit(rows, CODES)


def test_the_estimators_run_without_scikit_learn_and_regression_without_scipy_or_numba():
    code = """
import sys
from ngramlab.estimators.linear.regression import Ridge
Ridge().fit([[0], [1]], [0, 1])
assert not {"scipy", "numba"} & set(sys.modules)
import ngramlab.estimators.linear.svm, ngramlab.estimators.trees.bagging, ngramlab.estimators.decomposition.isomap
assert "sklearn" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
