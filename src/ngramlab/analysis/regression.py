"""One numeric column as a linear function of the others: coefficients, their uncertainty, and held-out error."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ngramlab import estimators
from ngramlab.analysis.choices import FOLDS, LEVEL, REGRESSIONS
from ngramlab.analysis.linear_fits import FITS, Coefficient, Fit, Settings
from ngramlab.analysis.variables import Choice, Design, LoadedTable, TableSource, UsedRows, numbers
from ngramlab.display import Displayed
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, check_choice, check_count, column_names
from ngramlab.runtime.progress import log
from ngramlab.text.tables.columns import Column
from ngramlab.text.tables.results import as_columns
from ngramlab.text.tables.writing import Columns

#: The most numbers that `degree` may put in the matrix of terms, or in its square matrix of products.
MAX_CELLS = 100_000_000
_CURVE_POINTS = 200
#: From rows of the table's columns to their predictions and, if the method has them, their intervals.
_Forecast = Callable[[Array], tuple[Array, Array | None]]


@dataclass(frozen=True)
class Prediction:
    line: int
    prediction: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class FittedCurve:
    """The fit along the only column, for a picture."""

    column: str
    observed_x: Array
    x: Array
    prediction: Array
    #: A (low, high) row for each of `x`, if the method has intervals.
    interval: Array | None


@dataclass(frozen=True)
class Regression(Displayed):
    target: str
    method: str
    rows: int
    level: float
    coefficients: list[Coefficient]
    #: Without an intercept, the total variation is measured from zero, not from the mean.
    r_squared: float
    #: The root mean squared error on the fitted rows. The cross-validated figures are on held-out rows.
    rmse: float
    folds: int | None
    cross_validated_rmse: float | None
    cross_validated_r_squared: float | None
    #: What only this method has: the noise, the penalty, the chains' diagnostics.
    details: dict[str, Any]
    predictions: list[Prediction]
    observed: Array = field(repr=False)
    fitted: Array = field(repr=False)
    curve: FittedCurve | None = field(repr=False)
    predicted_rows: UsedRows | None = field(repr=False)

    def as_columns(self) -> Columns:
        """Return the new rows with their predictions, if there are any, or else the coefficients."""
        if self.predicted_rows is None:
            return as_columns(self.coefficients)
        answers = as_columns(self.predictions)
        known = [name for name in ("prediction", "low", "high") if answers[name][0] is not None]
        return self.predicted_rows.beside_table({name: answers[name] for name in known})


def regress(
    source: TableSource,
    target: Choice | None = None,
    columns: Sequence[Choice] = (),
    *,
    method: str = "least-squares",
    degree: int = 1,
    intercept: bool = True,
    penalty: float | None = None,
    steps: int | None = None,
    folds: int | None = FOLDS,
    level: float = LEVEL,
    predict: TableSource | None = None,
    seed: int = 0,
) -> Regression:
    """Fit `target` (by default the column `y` or `target`, or the last numeric one) to `columns` (the usable rest).

    Numeric columns enter with all their products up to `degree`. Penalties act on standardised columns, and the
    coefficients are given in the table's own units. `predict` is a table of new rows. `folds=None` skips the
    cross-validation.
    """
    check_choice("method", method, REGRESSIONS)
    if penalty is not None and method not in ("ridge", "lasso"):
        raise UsageError(f"{method} takes no penalty. Leave out --penalty, or give --method ridge or lasso.")
    if steps is not None and method != "robust":
        raise UsageError(f"{method} takes no steps. Leave out --steps, or give --method robust.")
    if folds is not None:
        check_count("folds", folds, 2)
    if not intercept and method not in ("least-squares", "robust"):
        raise UsageError(f"{method} centres the columns, so it needs its intercept. Leave out --no-intercept.")
    loaded = LoadedTable(source)
    outcome = _target(loaded, target)
    y = numbers(outcome)
    design = loaded.design(columns, outcome, ~np.isnan(y), constants=not intercept)
    y = y[design.rows.indices]
    if y.min() == y.max():
        raise InputError(f"Column {outcome.name!r} is constant, so there is nothing to explain. Give another --target.")
    X, names = _expand(design, design.X, degree)
    with column_names(names):
        fit = FITS[method](X, y, Settings(intercept, penalty, steps, seed))
    fitted = fit.model.predict(X)
    folds = None if folds is None else min(folds, len(y))
    held_out = _held_out(fit, X, y, folds, seed) if folds else None
    error = estimators.mean_squared_error(y, fitted)
    total = float(y.var() if intercept else np.mean(y**2))
    new = None if predict is None else design.encode(predict)
    held_out_error = None if held_out is None else estimators.mean_squared_error(y, held_out)

    def forecast(rows: Array) -> tuple[Array, Array | None]:
        terms, _ = _expand(design, rows, degree)
        return fit.model.predict(terms), fit.prediction_intervals(terms, level)

    return Regression(
        target=outcome.name,
        method=method,
        rows=len(y),
        level=level,
        coefficients=fit.coefficients(["intercept", *names] if intercept else names, level),
        r_squared=1 - error / total,
        rmse=error**0.5,
        folds=None if held_out is None else folds,
        cross_validated_rmse=None if held_out_error is None else held_out_error**0.5,
        cross_validated_r_squared=None if held_out_error is None else 1 - held_out_error / total,
        details=fit.details(design.rows.lines),
        predictions=[] if new is None else _predictions(new, forecast),
        observed=y,
        fitted=fitted,
        curve=_curve(design, forecast),
        predicted_rows=None if new is None else new.rows,
    )


def _target(loaded: LoadedTable, choice: Choice | None) -> Column:
    """Return the column chosen or else a numeric one, which is logged: `y`, `target` or the last."""
    if choice is not None:
        return loaded[choice]
    numeric = [column for column in loaded.named(("y", "target")) + loaded.columns[::-1] if column.is_numeric]
    if not numeric:
        raise InputError(f"{loaded.table.source} has no column of numbers. For labels, use `ngram stats classify`.")
    log.info("The target is column %r. Choose another with --target.", numeric[0].name)
    return numeric[0]


def _expand(design: Design, rows: Array, degree: int) -> tuple[Array, list[str]]:
    """Return the powers and products of the numeric columns, then the indicators, and the name of each."""
    numeric = sum(not variable.categories for variable in design.variables)
    if check_count("degree", degree) == 1:
        return rows, design.terms
    if not numeric:
        raise UsageError("There is no column of numbers to raise to a power. Leave out --degree.")
    powers = estimators.PolynomialFeatures(degree).fit(rows[:, :numeric])
    names = powers.names(design.terms[:numeric]) + design.terms[numeric:]
    if len(names) * max(len(rows), len(names)) > MAX_CELLS:
        raise UsageError(f"Degree {degree} makes {len(names):,} terms, too many to fit. Lower it, or give --columns.")
    return np.hstack([powers.transform(rows[:, :numeric]), rows[:, numeric:]]), names


def _held_out(fit: Fit, X: Array, y: Array, folds: int, seed: int) -> Array | None:
    """Return each row's cross-validated prediction, or warn and return None if a fold cannot be fitted."""
    try:
        return fit.held_out(X, y, folds, seed)
    except InputError:
        log.warning("Did not cross-validate: without one fold, the rows are too few or a column is collinear.")
        return None


def _predictions(new: Design, forecast: _Forecast) -> list[Prediction]:
    predictions, intervals = forecast(new.X)
    ends = [] if intervals is None else intervals.T.tolist()
    return list(map(Prediction, new.rows.lines.tolist(), predictions.tolist(), *ends))


def _curve(design: Design, forecast: _Forecast) -> FittedCurve | None:
    """Return the fit along the range of the one numeric column, or None if the model has other inputs."""
    if design.X.shape[1] > 1 or design.variables[0].categories:
        return None
    x = np.linspace(design.X.min(), design.X.max(), _CURVE_POINTS)
    return FittedCurve(design.terms[0], design.X[:, 0], x, *forecast(x[:, None]))
