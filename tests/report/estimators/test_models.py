"""Each picture is read back, and what it shows is compared with a closed form or with scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.contour import ContourSet
from scipy import stats
from sklearn import linear_model, svm

from ngramlab import InputError, ModelError, UsageError, analysis
from ngramlab import estimators as est
from ngramlab.report.stats_plots import plot_result

random = np.random.default_rng(0)
LABELS = np.arange(40) % 2
X = random.normal(size=(40, 3)) + 2 * LABELS[:, None]
VALUES = X[:, 0] + random.normal(size=40)
MODELS = [
    kind(n_neighbours=25) if kind is est.Isomap else kind()
    for kind in map(est.__getattr__, est.__all__)
    if isinstance(kind, type)
    and issubclass(kind, est.Estimator)
    and (kind.role or kind is est.NearestNeighbours)
    and hasattr(kind, "fit")
    and kind not in (est.Chain, est.GridSearch, est.Calibrated, est.Calibrator)
] + [
    est.Calibrated(est.LinearSVM(solver=est.SGD(epochs=50))),
    est.GridSearch(est.Chain([est.Standardiser(), est.KernelSVM()]), {"kernelsvm__C": [1, 5]}, 2),
    est.Chain([est.Standardiser(), est.KMeans(2)]),
    est.Chain([est.PolynomialFeatures(), est.LeastSquares()]),
    est.BaggingRegressor(est.NeighboursRegressor(), 2),
]


def labelled(axes, name):
    return next(artist for artist in axes.get_children() if artist.get_label() == name)


def contours(axes):
    return [np.concatenate(lines.allsegs[0]) for lines in axes.collections if isinstance(lines, ContourSet)]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_every_estimator_is_drawn_with_and_without_examples(model):
    y = LABELS if model.role == "classifier" else VALUES
    if isinstance(model, est.RobustRegression):
        model.steps = 0
    for width, examples in ((1, False), (1, True), (2, False), (2, True), (3, False), (3, True)):
        model.fit(X[:, :width], y)
        figure = plot_result(model, **({"X": X[:, :width], "y": y} if examples else {}))
        assert figure.axes[0].has_data() and figure.axes[0].get_title("left")


def test_an_svms_boundary_margin_and_support_vectors_are_libsvms():
    theirs = svm.SVC(kernel="linear", tol=1e-6).fit(X[:, :2], LABELS)
    axes = plot_result(est.KernelSVM(kernel="linear", tol=1e-6).fit(X[:, :2], LABELS)).axes[0]
    for line, score in zip(contours(axes), (0, -1, 1), strict=True):
        assert np.allclose(theirs.decision_function(line), score, atol=1e-3)
    assert np.array_equal(labelled(axes, "support vector").get_offsets(), X[np.sort(theirs.support_), :2])


def test_a_chains_regions_and_support_vectors_lie_in_the_tables_own_units():
    frame = pd.DataFrame({"cm": 100 * X[:, 0], "kg": X[:, 1], "kind": np.array(["a", "b"])[LABELS]})
    axes = plot_result(analysis.classify(frame, method="kernel-svm", folds=2)).axes[0]
    mean, scale = frame.iloc[:, :2].mean().to_numpy(), frame.iloc[:, :2].std(ddof=0).to_numpy()
    theirs = svm.SVC().fit((frame.iloc[:, :2].to_numpy() - mean) / scale, LABELS)
    assert np.allclose(theirs.decision_function((contours(axes)[0] - mean) / scale), 0, atol=0.01)
    assert np.allclose(labelled(axes, "support vector").get_offsets(), frame.iloc[np.sort(theirs.support_), :2])
    image, (left, right, bottom, top) = axes.images[0].get_array(), axes.images[0].get_extent()
    assert [image[0, 0], image[-1, -1]] == theirs.predict(
        (np.array([[left, bottom], [right, top]]) - mean) / scale
    ).tolist()
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("cm", "kg")


def test_a_trees_diagram_on_paper():
    tree = est.TreeClassifier().fit([[0, 0, 1], [0, 0, 2], [0, 0, 4], [0, 5, 4]], ["a", "a", "b", "b"])
    boxes = {text.get_text(): text.get_position() for text in plot_result(tree, names="pq$").axes[0].texts}
    assert boxes.keys() == {"\\$ ≤ 3\n4 rows", "yes", "no", "a\n100% of\n2 rows", "b\n100% of\n2 rows"}
    assert boxes["a\n100% of\n2 rows"][0] < boxes["yes"][0] < boxes["no"][0] < boxes["b\n100% of\n2 rows"][0]


def test_a_bayesian_band_is_scikit_learns_predictive_interval():
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    theirs = linear_model.BayesianRidge(fit_intercept=False, tol=1e-10, **flat).fit(X[:, :1], VALUES)
    axes = plot_result(est.BayesianRegression(fit_intercept=False).fit(X[:, :1], VALUES)).axes[0]
    x, y = labelled(axes, "a new value (95%)").get_paths()[0].vertices.T
    mean, deviation = theirs.predict(x[:, None], return_std=True)
    assert np.allclose(np.abs(y - mean), 1.959964 * deviation, atol=1e-4)


def test_a_mixtures_ellipses_lie_at_one_and_two_standard_deviations():
    model = est.GaussianMixture().fit(X[:, :2])
    for line, deviations in zip(plot_result(model).axes[0].lines, (1, 2), strict=True):
        d = line.get_xydata() - X[:, :2].mean(axis=0)
        assert np.allclose((d @ np.linalg.inv(np.cov(X[:, :2].T, ddof=0)) * d).sum(axis=1), deviations**2, rtol=1e-4)


def test_a_mixtures_components_on_a_line_are_weighted_normals_that_sum_to_its_density():
    model = est.GaussianMixture(2).fit(X[:, :1])
    *components, whole = plot_result(model).axes[0].lines
    normals = stats.norm(model.means_, np.sqrt(model.covariances_[:, 0]))
    expected = model.weights_[:, None] * normals.pdf(whole.get_xdata())
    assert np.allclose([line.get_ydata() for line in components], expected)
    assert np.allclose(whole.get_ydata(), expected.sum(axis=0))


def test_a_missing_value_is_a_line_and_is_filled_in_by_regression_on_the_other():
    axes = plot_result(est.GaussianMixture(floor=0).fit(X[:, :2]), X=[[1.5, np.nan], [0, 0]]).axes[0]
    line = stats.linregress(X[:, 0], X[:, 1])
    assert list(labelled(axes, "one value is missing").get_xdata()) == [1.5, 1.5]
    assert np.allclose(labelled(axes, "filled in").get_offsets(), [[1.5, line.intercept + 1.5 * line.slope]])


def test_principal_axes_are_the_covariances_eigenvectors_at_two_standard_deviations():
    arrows = plot_result(est.PCA().fit(X[:, :2])).axes[0].texts[::2]
    variances, directions = np.linalg.eigh(np.cov(X[:, :2].T))
    drawn = np.array([arrow.xy for arrow in arrows]) - X[:, :2].mean(axis=0)
    assert np.allclose(np.abs(drawn), np.abs(2 * np.sqrt(variances) * directions).T[::-1])


def test_y_is_named_by_a_last_name_or_by_its_series():
    model = est.Ridge().fit(X[:, :1], VALUES)
    assert plot_result(model, X=X[:, :1], y=VALUES, names=["hours", "marks"]).axes[0].get_ylabel() == "marks"
    assert plot_result(model, X=X[:, :1], y=pd.Series(VALUES, name="price")).axes[0].get_ylabel() == "price"


def test_curves_show_their_numbers():
    curve = est.capacity_curve(est.TreeClassifier(), X, LABELS, "max_depth", [1, None], 2)
    axes = plot_result(curve).axes[0]
    assert np.allclose(labelled(axes, "held out").get_ydata(), curve.held_out.mean(axis=1))
    assert labelled(axes, "training").get_ydata()[1] == 1 and axes.get_xlabel() == "max_depth"
    for j, line in enumerate(plot_result(est.penalty_path(est.Lasso(), X, VALUES)).axes[0].lines[:3]):
        assert line.get_ydata()[30] == pytest.approx(
            linear_model.Lasso(line.get_xdata()[30]).fit(X, VALUES).coef_[j], abs=0.01
        )
    model = est.LogisticRegression(solver=est.SGD()).fit(X, LABELS)
    assert labelled(plot_result(model).axes[1], "one minibatch").get_ydata()[0] == pytest.approx(np.log(2))


def test_objects_gram_matrices_sparse_rows_and_gaps_are_drawn():
    sets, gappy = [set(np.flatnonzero(row > 1)) for row in X], np.where(X > 3, np.nan, X)
    for model, rows in [
        (est.KernelSVM(kernel=lambda a, b: len(a & b)), sets),
        (est.KernelPCA(kernel=lambda a, b: len(a & b)), sets),
        (est.KernelSVM(kernel="precomputed"), X @ X.T),
        (est.KernelSVM(), sp.csr_array(X[:, :2])),
        (est.KMeans(2), sp.csr_array(X)),
        (est.GaussianMixture(2), gappy),
        (est.MixtureClassifier(), gappy[:, :2]),
    ]:
        model.fit(rows, LABELS)
        assert plot_result(model).axes[0].has_data() and plot_result(model, X=rows, y=LABELS).axes[0].has_data()


def test_a_notebook_shows_settings_and_then_a_picture_once_there_is_one():
    model = est.LogisticRegression()
    assert "C=1.0" in model._repr_html_() and "<img" not in model._repr_html_()
    assert "<img" in model.fit(X[:, :2], LABELS)._repr_html_()


def test_what_cannot_be_drawn_says_why():
    model = est.Ridge().fit(X[:, :2], VALUES)
    with pytest.raises(ModelError, match="Call fit first"):
        plot_result(est.Ridge())
    with pytest.raises(InputError, match="takes 2"):
        plot_result(model, X=X)
    with pytest.raises(UsageError, match="X=X"):
        plot_result(model, X)
    with pytest.raises(UsageError, match="takes no X"):
        plot_result(est.Beta(), X=X)
    with pytest.raises(UsageError, match="no picture of a dict"):
        plot_result({})
