"""The methods of `regress`. Each fits its estimator, and reports on it in the table's own units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ngramlab import estimators
from ngramlab.analysis.penalties import PenaltySearch
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.moments import normal_interval, tails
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


class _Figures(NamedTuple):
    """The fields of `Coefficient`, with a value for each term. The intercept comes first, if there is one."""

    estimate: Array
    standard_error: Array | None = None
    low: Array | None = None
    high: Array | None = None
    p_value: Array | None = None


class Fit:
    """A fitted `model`, and the `fold_model` that cross-validation copies for each fold."""

    model: Any
    fold_model: Any

    def held_out(self, X: Array, y: Array, folds: int, seed: int) -> Array:
        """Return each row's prediction by a model that did not see it."""
        return estimators.cross_predict(self.fold_model, X, y, folds, seed=seed)

    def coefficients(self, names: list[str], level: float) -> list[Coefficient]:
        """Return each term's coefficient, given the terms' names."""
        known = {figure: values for figure, values in self._figures(level)._asdict().items() if values is not None}
        return [
            Coefficient(name, **{figure: float(values[term]) for figure, values in known.items()})
            for term, name in enumerate(names)
        ]

    def prediction_intervals(self, X: Array, level: float) -> Array | None:
        """Return a (low, high) row for a new observation at each row, if the method has intervals."""
        return None

    def details(self, lines: Array) -> dict[str, Any]:
        """Return the figures that only this method has."""
        raise NotImplementedError

    def _figures(self, level: float) -> _Figures:
        raise NotImplementedError


class LeastSquaresFit(Fit):
    def __init__(self, X: Array, y: Array, settings: Settings) -> None:
        self.model = estimators.LeastSquares(settings.intercept).fit(X, y)
        # The same fit, but it survives a fold that lacks a rare category.
        self.fold_model = estimators.Ridge(0, settings.intercept)
        if not self.model.degrees_of_freedom_:
            log.warning(
                "%d rows cannot settle %d coefficients and their errors. These are the smallest that fit best.",
                len(X),
                X.shape[1] + settings.intercept,
            )

    def held_out(self, X: Array, y: Array, folds: int, seed: int) -> Array:
        if not self.model.degrees_of_freedom_:  # The minimum-norm fit depends on the columns' units, so keep them.
            return estimators.cross_predict(self.model, X, y, folds, seed=seed)
        # Scaling keeps a small column from being taken for rounding error. It changes no prediction, so nothing leaks.
        X = estimators.Standardiser().fit_transform(X) if self.model.fit_intercept else X / np.abs(X).max(axis=0)
        return super().held_out(X, y, folds, seed)

    def prediction_intervals(self, X: Array, level: float) -> Array | None:
        return self.model.predict_interval(X, level) if self.model.degrees_of_freedom_ else None

    def details(self, lines: Array) -> dict[str, Any]:
        freedom = self.model.degrees_of_freedom_
        return {"residual_std": self.model.residual_std_ if freedom else None, "degrees_of_freedom": freedom}

    def _figures(self, level: float) -> _Figures:
        from scipy.special import stdtr

        model = self.model
        estimates, errors = model.coef_, model.standard_errors_
        if model.fit_intercept:
            estimates, errors = np.r_[model.intercept_, estimates], np.r_[model.intercept_standard_error_, errors]
        if not model.degrees_of_freedom_:
            return _Figures(estimates)
        low, high = model.confidence_intervals(level).T
        t = np.divide(np.abs(estimates), errors, out=np.where(estimates, np.inf, 0), where=errors > 0)
        return _Figures(estimates, errors, low, high, p_value=2 * stdtr(model.degrees_of_freedom_, -t))


class StandardisedFit(Fit):
    """A model of z-scores, so that its penalty or prior treats the columns alike whatever their units."""

    def _fit(self, last: Any, X: Array, y: Array) -> None:
        """Fit `last` to the standardised columns. Keep the standardiser as `scaling` and the fit as `linear`."""
        self.fold_model = estimators.Chain([estimators.Standardiser(), last])
        self.model = estimators.clone(self.fold_model).fit(X, y)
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

    def _figures(self, level: float) -> _Figures:
        intercept = self.model.predict(self.origin)
        return _Figures(np.r_[intercept, self.linear.coef_ / self.scaling.scale_])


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
        return normal_interval(means, deviations, level).T

    def details(self, lines: Array) -> dict[str, Any]:
        noise = self.linear.noise_precision_
        return {"residual_std": noise**-0.5, "penalty": self.linear.prior_precision_ / noise}

    def _figures(self, level: float) -> _Figures:
        estimates = super()._figures(level).estimate
        _, intercept_error = self.linear.predictive(self.scaling.transform(self.origin), noise=False)
        errors = np.r_[intercept_error, self.linear.standard_errors_ / self.scaling.scale_]
        return _Figures(estimates, errors, *normal_interval(estimates, errors, level))


class RobustFit(Fit):
    def __init__(self, X: Array, y: Array, settings: Settings) -> None:
        self.model = estimators.RobustRegression(settings.intercept, settings.steps, seed=settings.seed).fit(X, y)
        self.fold_model = replace(self.model, steps=0)
        self.chains, self.seed = self.model.chains(), settings.seed
        self.is_outlier = np.abs(y - self.model.predict(X)) > _OUTLIER_SCALES * self.model.scale_

    def prediction_intervals(self, X: Array, level: float) -> Array:
        from scipy.special import stdtrit

        random = np.random.default_rng(self.seed)
        draws = random.choice(np.concatenate(self.model.draws_), _PREDICTIVE_DRAWS)
        intercepts, slopes, scales, freedoms = draws[:, 0], draws[:, 1:-2], draws[:, -2], draws[:, -1]
        # Stratified sampling: evenly spaced quantiles of the noise are steadier than random draws.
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

    def _figures(self, level: float) -> _Figures:
        found = self.chains.summary(level)
        terms = slice(0 if self.model.fit_intercept else 1, -2)  # The last two are the errors' scale and freedom.
        return _Figures(found.estimate[terms], found.standard_error[terms], found.low[terms], found.high[terms])


FITS: dict[str, Callable[[Array, Array, Settings], Fit]] = {
    "least-squares": LeastSquaresFit,
    "ridge": RidgeFit,
    "lasso": LassoFit,
    "bayes": BayesFit,
    "robust": RobustFit,
}
