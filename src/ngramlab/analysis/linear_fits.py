"""The methods of `regress`. Each fits its estimator, and reports on it in the table's own units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ngramlab import estimators
from ngramlab.analysis.penalties import PenaltySearch
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.moments import normal_reach, tails
from ngramlab.runtime.progress import log

#: The robust fit names a row as an outlier when it lies this many of the errors' scales from the fit.
_OUTLIER_SCALES = 5
_PREDICTIVE_DRAWS = 4000


class Settings(NamedTuple):
    intercept: bool
    penalty: float | None
    steps: int | None
    seed: int


@dataclass(frozen=True)
class Coefficient:
    """Ridge and lasso give no error or interval, since the penalty biases them. Only least squares gives a p-value."""

    name: str
    estimate: float
    standard_error: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None


class Fit:
    """A fitted `model`, and the unfitted one that is `judged` by cross-validation."""

    model: Any
    judged: Any

    def held_out(self, X: Array, y: Array, folds: int, seed: int) -> Array:
        """Return each row's prediction by a model that did not see it."""
        return estimators.cross_predict(self.judged, X, y, folds, seed=seed)

    def coefficients(self, names: list[str], level: float) -> list[Coefficient]:
        """Return the coefficients of these names: the slopes, after the intercept if that is named too."""
        figures = self._figures(level).T[-len(names) :].tolist()
        return [Coefficient(name, *row) for name, row in zip(names, figures, strict=True)]

    def prediction_intervals(self, X: Array, level: float) -> Array:
        """Return a (low, high) row for a new observation at each row, or empty rows if the method has none."""
        return np.empty((len(X), 0))

    def details(self, lines: Array) -> dict[str, Any]:
        """Return the figures that only this method has."""
        raise NotImplementedError

    def _figures(self, level: float) -> Array:
        """Return a row for each field of `Coefficient` that is known, from `estimate` on."""
        raise NotImplementedError


class LeastSquaresFit(Fit):
    def __init__(self, X: Array, y: Array, settings: Settings) -> None:
        self.model = estimators.LeastSquares(settings.intercept).fit(X, y)
        # The same fit, but it survives a fold that lacks a rare category.
        self.judged = estimators.Ridge(0, settings.intercept)
        if not self.model.degrees_of_freedom_:
            log.warning(
                "%d rows cannot settle %d coefficients and their errors. These are the smallest that fit best.",
                len(X),
                X.shape[1] + settings.intercept,
            )

    def held_out(self, X: Array, y: Array, folds: int, seed: int) -> Array:
        if not self.model.degrees_of_freedom_:  # Which fit is the shortest depends on the columns' own units.
            return estimators.cross_predict(self.model, X, y, folds, seed=seed)
        # Scaling only keeps small columns from passing for rounding. It changes no prediction, so it can see all rows.
        X = estimators.Standardiser().fit_transform(X) if self.model.fit_intercept else X / np.abs(X).max(axis=0)
        return super().held_out(X, y, folds, seed)

    def prediction_intervals(self, X: Array, level: float) -> Array:
        if not self.model.degrees_of_freedom_:
            return super().prediction_intervals(X, level)
        return self.model.predict_interval(X, level)

    def details(self, lines: Array) -> dict[str, Any]:
        freedom = self.model.degrees_of_freedom_
        return {"residual_std": self.model.residual_std_ if freedom else None, "degrees_of_freedom": freedom}

    def _figures(self, level: float) -> Array:
        from scipy.special import stdtr

        model = self.model
        if not model.degrees_of_freedom_:
            return np.r_[model.intercept_, model.coef_][None]
        intervals = model.confidence_intervals(level)
        estimates = np.r_[model.intercept_, model.coef_][-len(intervals) :]
        errors = np.r_[model.intercept_standard_error_, model.standard_errors_][-len(intervals) :]
        t = np.divide(np.abs(estimates), errors, out=np.where(estimates, np.inf, 0), where=errors > 0)
        return np.vstack([estimates, errors, intervals.T, 2 * stdtr(model.degrees_of_freedom_, -t)])


class StandardisedFit(Fit):
    """A model of z-scores, so that its penalty or prior treats the columns alike whatever their units."""

    def _fit(self, last: Any, X: Array, y: Array) -> None:
        self.judged = estimators.Chain([estimators.Standardiser(), last])
        self.model = estimators.clone(self.judged).fit(X, y)
        self.scaling, last = self.model.steps_
        self.linear = getattr(last, "estimator_", last)
        self.origin = np.zeros((1, X.shape[1]))

    def _fit_penalised(self, model: Any, penalties: Array, X: Array, y: Array, settings: Settings) -> None:
        """Use the penalty given, or else the best of `penalties`, chosen afresh inside each fold."""
        if settings.penalty is None:
            self._fit(PenaltySearch(model, penalties.tolist(), settings.seed), X, y)
        else:
            self._fit(replace(model, alpha=settings.penalty), X, y)

    def details(self, lines: Array) -> dict[str, Any]:
        return {"penalty": self.linear.alpha}

    def _figures(self, level: float) -> Array:
        return np.r_[self.model.predict(self.origin), self.linear.coef_ / self.scaling.scale_][None]


class RidgeFit(StandardisedFit):
    def __init__(self, X: Array, y: Array, settings: Settings) -> None:
        self._fit_penalised(estimators.Ridge(), len(y) * np.logspace(2, -6, 13), X, y, settings)


class LassoFit(StandardisedFit):
    def __init__(self, X: Array, y: Array, settings: Settings) -> None:
        # A penalty of y's deviation sets every slope to zero.
        self._fit_penalised(estimators.Lasso(), y.std() * np.logspace(0, -3, 13), X, y, settings)


class BayesFit(StandardisedFit):
    def __init__(self, X: Array, y: Array, settings: Settings) -> None:
        self._fit(estimators.BayesianRegression(), X, y)

    def prediction_intervals(self, X: Array, level: float) -> Array:
        means, deviations = self.linear.predictive(self.scaling.transform(X))
        return _normal_intervals(means, deviations, level).T

    def details(self, lines: Array) -> dict[str, Any]:
        noise = self.linear.noise_precision_
        return {"residual_std": noise**-0.5, "penalty": self.linear.prior_precision_ / noise}

    def _figures(self, level: float) -> Array:
        estimates = super()._figures(level)[0]
        at_origin = self.linear.predictive(self.scaling.transform(self.origin), noise=False)[1]
        errors = np.r_[at_origin, self.linear.standard_errors_ / self.scaling.scale_]
        return np.vstack([estimates, errors, _normal_intervals(estimates, errors, level)])


class RobustFit(Fit):
    def __init__(self, X: Array, y: Array, settings: Settings) -> None:
        self.model = estimators.RobustRegression(settings.intercept, settings.steps, seed=settings.seed).fit(X, y)
        self.judged = replace(self.model, steps=0)
        self.chains, self.seed = self.model.chains(), settings.seed
        self.is_outlier = np.abs(y - self.model.predict(X)) > _OUTLIER_SCALES * self.model.scale_

    def prediction_intervals(self, X: Array, level: float) -> Array:
        from scipy.special import stdtrit

        random = np.random.default_rng(self.seed)
        draws = random.choice(np.concatenate(self.model.draws_), _PREDICTIVE_DRAWS)
        intercepts, slopes, scales, freedoms = draws[:, 0], draws[:, 1:-2], draws[:, -2], draws[:, -1]
        # One draw of the noise from each of as many equal slices of probability is steadier than free draws.
        noise = scales * stdtrit(freedoms, (np.arange(len(draws)) + 0.5) / len(draws))
        outcomes = (block @ slopes.T + (intercepts + noise) for block in np.array_split(X, len(X) // 1000 + 1))
        return np.vstack([np.quantile(outcome, tails(level), axis=1).T for outcome in outcomes])

    def details(self, lines: Array) -> dict[str, Any]:
        return {
            "error_scale": self.model.scale_,
            "error_freedom": self.model.freedom_,
            "outlier_lines": lines[self.is_outlier].tolist(),
            "converged": self.model.converged_,
            "r_hat": float(self.chains.r_hat.max()),
            "effective_draws": int(self.chains.effective_size.min()),
            "acceptance": self.chains.acceptance,
        }

    def _figures(self, level: float) -> Array:
        found = self.chains.summary(level)
        return np.vstack([found.estimate, found.standard_error, found.low, found.high])[:, :-2]


FITS: dict[str, Callable[[Array, Array, Settings], Fit]] = {
    "least-squares": LeastSquaresFit,
    "ridge": RidgeFit,
    "lasso": LassoFit,
    "bayes": BayesFit,
    "robust": RobustFit,
}


def _normal_intervals(means: Array, deviations: Array, level: float) -> Array:
    return means + np.outer([-1, 1], normal_reach(level) * deviations)
