"""The pictures of `ngram stats` are read back, and compared with a closed form or with scipy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import cluster, decomposition, manifold, neighbors

from ngramlab import analysis, plot_result

random = np.random.default_rng(0)
TABLE = pd.DataFrame(random.normal(size=(60, 2)) * [1, 30] + np.tile([[0, 0], [8, 200]], (30, 1)), columns=["a", "b"])


def titled(figure, start):
    return next(axes for axes in figure.axes if axes.get_title("left").startswith(start))


def labelled(axes, start):
    return next(artist for artist in axes.get_children() if str(artist.get_label()).startswith(start))


def test_a_regressions_line_and_band_follow_the_textbook_formulas():
    a, b = TABLE.a.to_numpy(), TABLE.b.to_numpy()
    line = stats.linregress(a, b)
    axes = plot_result(analysis.regress(TABLE, "b")).axes[0]
    x, y = labelled(axes, "fit").get_data()
    assert np.allclose(y, line.intercept + line.slope * x)
    x, y = labelled(axes, "95%").get_paths()[0].vertices.T
    error = line.stderr * np.sqrt((1 + 1 / 60) * 60 * a.var() + (x - a.mean()) ** 2)
    assert np.allclose(np.abs(y - line.intercept - line.slope * x), stats.t(58).ppf(0.975) * error)


@pytest.mark.parametrize(
    ("settings", "peer"),
    [
        ({"kernel": "rbf", "gamma": 0.3}, decomposition.KernelPCA(2, kernel="rbf", gamma=0.3)),
        ({"kernel": "isomap", "neighbours": 35}, manifold.Isomap(n_neighbors=35)),
    ],
)
def test_a_kernels_coordinates_stand_beside_plain_ones(settings, peer):
    figure = plot_result(analysis.principal_components(TABLE, **settings))
    for axes, theirs in zip(figure.axes, (decomposition.PCA(2), peer), strict=True):
        places = theirs.fit_transform(stats.zscore(TABLE.to_numpy(), ddof=1))
        assert np.allclose(np.abs(axes.collections[0].get_offsets()), np.abs(places), atol=1e-5)


@pytest.mark.parametrize("method", ["k-means", "mixture"])
def test_clusters_centres_are_drawn_in_the_tables_own_units(method):
    centres = plot_result(analysis.cluster(TABLE, method=method, clusters=2)).axes[0].collections[-1].get_offsets()
    theirs = cluster.KMeans(2, random_state=0).fit(TABLE / TABLE.std()).cluster_centers_ * TABLE.std().to_numpy()
    assert np.allclose(np.sort(centres, axis=0), np.sort(theirs, axis=0), atol=1e-4)


def test_many_long_class_names_leave_room_for_the_panels():
    table = TABLE.assign(kind=[f"a long name for class {row % 15}" for row in range(60)])
    figure = plot_result(analysis.classify(table, "kind", folds=2))
    figure.draw_without_rendering()
    assert all(axes.get_position().width > 0.2 for axes in figure.axes[:2])


def test_the_fit_of_degree_nine_passes_through_the_ten_points_that_are_drawn():
    axes = titled(plot_result(analysis.capacity_experiment(9, 10, trials=4)), "Degree 9")
    *_, fit, points, truth = axes.lines
    through = np.polynomial.Polynomial.fit(*points.get_data(), 9)
    assert len(points.get_xdata()) == 10 and np.allclose(fit.get_ydata(), through(fit.get_xdata()), atol=1e-5)
    assert np.allclose(truth.get_ydata(), np.sin(np.pi * truth.get_xdata()))


def test_the_bayes_error_is_drawn_at_the_normals_tail():
    axes = titled(plot_result(analysis.bayes_error_experiment((10, 30), separation=3, trials=2)), "Error")
    assert labelled(axes, "Bayes error").get_ydata()[0] == pytest.approx(stats.norm.sf(1.5))
    assert all(min(curve.lines[0].get_ydata()) >= stats.norm.sf(1.5) for curve in axes.containers)


def test_every_learners_scores_over_all_targets_are_binomial():
    axes = titled(plot_result(analysis.free_lunch_experiment(bits=3)), "Over all targets")
    heights = [[bar.get_height() for bar in learner] for learner in axes.containers]
    assert np.allclose(heights, [256 * stats.binom(4, 0.5).pmf(range(5))] * 5)


def test_only_the_two_exclusive_ors_of_four_points_have_no_line():
    figure = plot_result(analysis.shattering_experiment(4))
    unseparated = [axes for axes in figure.axes if axes.texts]
    assert len(figure.axes) == 8 + 16 and len(unseparated) == 2
    for axes in unseparated:  # Each class lies on a diagonal.
        assert all(np.allclose(dots.get_offsets().sum(axis=0), 0) for dots in axes.collections)


def test_the_checkerboard_is_drawn_as_it_is_and_as_scikit_learns_nearest_neighbour_sees_it():
    result = analysis.checkerboard_experiment([4], rows=30, trials=1)
    truth, nearest = (np.asarray(axes.images[0].get_array()) for axes in plot_result(result).axes[:2])
    y, x = (np.indices(truth.shape).reshape(2, -1) + 0.5) / len(truth)
    assert np.array_equal(truth.ravel(), np.sin(4 * np.pi * x) * np.sin(4 * np.pi * y) < 0)
    theirs = neighbors.KNeighborsClassifier(1).fit(result.X, result.y).predict(np.c_[x, y])
    assert np.array_equal(nearest.ravel(), theirs)


def test_a_balls_volume_and_its_projection_follow_their_formulas():
    figure = plot_result(analysis.dimensions_experiment([2, 10], points=10))
    d, volume = labelled(titled(figure, "The volume"), "formula").get_data()
    assert np.allclose(volume, np.pi ** (d / 2) / special.gamma(d / 2 + 1))
    for axes, d in zip(figure.axes[3:], (2, 10), strict=True):
        squared_radii = (np.asarray(axes.collections[0].get_offsets()) ** 2).sum(axis=1)
        assert stats.kstest(squared_radii, stats.beta(1, d / 2).cdf).pvalue > 0.01
