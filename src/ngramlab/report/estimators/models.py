"""The picture of any fitted estimator: what it does to its inputs, beside what it has learnt."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ngramlab import estimators as est
from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Matrix, dense
from ngramlab.estimators.trees.decision import Tree
from ngramlab.report.estimators import parameters, predictions, structure
from ngramlab.report.estimators.examples import Examples, kind_of, steps_of
from ngramlab.report.estimators.trees import draw_tree
from ngramlab.report.panels import Panel, draw_bars, draw_shares, panel_row, some_rows


def plot_estimator(
    model: est.Estimator,
    path: Path | str | None = None,
    *,
    X: Matrix | None = None,
    y: ArrayLike | None = None,
    names: Sequence[str] | None = None,
) -> Figure:
    """Draw a fitted estimator, with the examples `X` and their labels or values `y` if they are given."""
    panels = model_panels(model, X, y, names)
    if not panels:
        raise UsageError(f"There is no picture of this {type(model).__name__}. Give it examples, as X and y.")
    return panel_row(path, panels, height=4.6)


def model_panels(
    model: Any, X: Matrix | None = None, y: ArrayLike | None = None, names: Sequence[str] | None = None
) -> list[Panel]:
    """Return the panels that suit a model and the examples at hand."""
    model._check_fitted()
    if isinstance(model, est.Imputer):
        model = model.mixture_
    examples = Examples.of(model, X, y, names)
    *transformers, last = steps_of(model)
    panels = _behaviour(model, examples)
    inner_names = _names_after(transformers, examples.names)
    # A picture of the whole line or plane says all that the parameters would.
    shows_whole_space = bool(panels) and len(examples.ranges) > 0
    if not shows_whole_space or isinstance(last, Tree | est.PCA | est.KernelPCA):
        panels += _parameters(last, inner_names)
    if len(losses := getattr(last, "loss_curve_", np.empty(0))):
        panels.append(Panel(partial(parameters.draw_loss_curve, losses=losses), 5.8))
    if isinstance(model, est.GridSearch):
        panels.append(Panel(partial(parameters.draw_search, search=model)))
    return panels


def _behaviour(model: Any, examples: Examples) -> list[Panel]:
    """Return the panel, if there can be one, of what the model does to the line, the plane or the examples."""
    last, drawn_columns = steps_of(model)[-1], len(examples.ranges)
    draw: Any = None
    if isinstance(last, est.Calibrator):
        return []
    if model.role == "classifier" and drawn_columns:
        draw = predictions.draw_regions if drawn_columns == 2 else predictions.draw_class_curves
    elif model.role == "regressor" and drawn_columns:
        draw = predictions.draw_surface if drawn_columns == 2 else predictions.draw_curve
    elif model.role in ("classifier", "regressor"):
        draw = None if examples.y is None else predictions.draw_errors
    elif isinstance(model, est.GaussianMixture) and drawn_columns == 1:
        draw = structure.draw_mixture_curve
    elif isinstance(last, est.KMeans | est.GaussianMixture):
        draw = structure.draw_clusters if drawn_columns == 2 or examples.X is not None else None
    elif isinstance(model, est.PCA) and drawn_columns == 2:
        draw = structure.draw_principal_axes
    else:
        return _coordinates(model, examples)
    return [Panel(partial(draw, model=model, examples=examples), 5.6)] if draw else []


def _coordinates(model: Any, examples: Examples) -> list[Panel]:
    """Return the panel of where a transformer puts the examples or, without any, its training rows."""
    last, values = steps_of(model)[-1], None
    if examples.X is not None:
        shown = some_rows(examples.X.shape[0])
        rows, values = examples.X[shown], None if examples.y is None else examples.y[shown]
        points = dense(model.transform(rows)[:, :2]) if hasattr(model, "transform") else structure.principal_plane(rows)
    elif hasattr(last, "embedding_"):
        points = last.embedding_
    else:
        return []
    draw = partial(
        structure.draw_coordinates, coordinates=points, values=values, meaning=examples.y_name, title=kind_of(model)
    )
    return [Panel(draw, 5.6)]


def _parameters(model: Any, names: Sequence[str]) -> list[Panel]:
    """Return the panels of what the last step of a model has learnt. `names` are those of its own inputs."""
    names = names or [f"x{j}" for j in range(getattr(model, "n_features_in_", 0))]

    def profiles(vectors: Any, rows: Any, title: str) -> Panel:
        return Panel(partial(parameters.draw_profiles, profiles=np.array(vectors), rows=rows, names=names, title=title))

    match model:
        case Tree():
            return [Panel(partial(draw_tree, tree=model, names=names), 8)]
        case est.KernelSVM():
            return [Panel(partial(parameters.draw_support, model=model))]
        case est.PCA() | est.KernelPCA():
            return [Panel(partial(draw_shares, shares=model.explained_variance_ratio_), 4)]
        case est.KMeans():
            return [profiles(model.centres_, range(len(model.centres_)), "The clusters' centres")]
        case est.GaussianMixture():
            return [profiles(model.means_, [f"weight {w:.2f}" for w in model.weights_], "The components' means")]
        case est.MixtureClassifier():
            return [profiles([one.weights_ @ one.means_ for one in model.mixtures_], model.classes_, "Class means")]
        case est.BaggingClassifier() | est.BaggingRegressor():
            return _members(model.estimators_, names)
        case est.Standardiser():
            return [Panel(partial(parameters.draw_scales, model=model, names=names))]
        case est.PolynomialFeatures():
            return [Panel(partial(parameters.draw_powers, model=model))]
        case est.Calibrator():
            return [Panel(partial(parameters.draw_calibration, model=model))]
        case est.Imputer():
            return _parameters(model.mixture_, names)
        case _ if hasattr(model, "coef_"):
            return [Panel(partial(parameters.draw_coefficients, model=model, names=names))]
    return []


def _members(members: list[Any], names: Sequence[str]) -> list[Panel]:
    """Return a panel of the columns' importances if the members are trees, or else the first member's panels."""
    if not isinstance(members[0], Tree):
        return model_panels(members[0])
    importances = np.mean([tree.feature_importances_ for tree in members], axis=0)

    def draw(axes: Axes) -> None:
        draw_bars(axes, names, importances)
        axes.set(title=f"Importance in {len(members)} trees", xlabel="share of the fall in error")

    return [Panel(draw)]


def _names_after(transformers: list[Any], names: Sequence[str]) -> Sequence[str]:
    """Return the columns' names once they have passed through these transformers."""
    for step in transformers:
        names = step.get_feature_names_out(list(names) or None).tolist()
    return names
