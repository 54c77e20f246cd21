"""Each column of a table by itself: estimates with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import partial

import numpy as np

from ngramlab.analysis.choices import LEVEL
from ngramlab.analysis.variables import MAX_CATEGORIES, Choice, LoadedTable, TableSource, numbers
from ngramlab.display import Displayed
from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference import moments
from ngramlab.estimators.inference.resampling import bootstrap
from ngramlab.runtime.progress import log
from ngramlab.text.tables.columns import Column
from ngramlab.text.tables.results import as_columns
from ngramlab.text.tables.writing import Columns

Interval = tuple[float | None, float | None]


@dataclass(frozen=True)
class NumberSummary(Displayed):
    """A numeric column. A figure is None if the values are too few, or too alike, to estimate it."""

    name: str
    count: int
    missing: int
    mean: float
    standard_error: float | None
    mean_interval: Interval
    standard_deviation: float | None
    deviation_interval: Interval
    #: The sum of squared deviations divided by n - 1, and divided by n.
    variance: float | None
    biased_variance: float
    median: float
    median_interval: Interval
    minimum: float
    quartiles: tuple[float, float]
    maximum: float
    skewness: float | None
    #: The correlation of each value with the next. The intervals assume that it is near zero.
    autocorrelation: float | None
    level: float
    values: Array = field(repr=False)

    def as_dict(self) -> dict[str, object]:
        """Return the figures as one row of a table, with a column for each end of an interval."""
        row: dict[str, object] = {}
        for name in (own.name for own in fields(self) if own.repr and own.name != "level"):
            if name == "quartiles":
                row["quartile_1"], row["quartile_3"] = self.quartiles
            elif name.endswith("_interval"):
                row[name.replace("interval", "low")], row[name.replace("interval", "high")] = getattr(self, name)
            else:
                row[name] = getattr(self, name)
        return row


@dataclass(frozen=True)
class Category:
    label: str
    count: int
    share: float
    interval: Interval


@dataclass(frozen=True)
class TextSummary(Displayed):
    """A column of text, with its commonest values."""

    name: str
    count: int
    missing: int
    distinct: int
    categories: list[Category]
    level: float

    def as_dict(self) -> dict[str, object]:
        """Return the figures as one row of a table."""
        row = {"name": self.name, "count": self.count, "missing": self.missing, "distinct": self.distinct}
        if self.categories:
            row |= {"commonest": self.categories[0].label, "commonest_share": self.categories[0].share}
        return row


class Description(Displayed, list[NumberSummary | TextSummary]):
    """A summary for each column."""

    def as_columns(self) -> Columns:
        return as_columns(list(self))


def describe(
    source: TableSource,
    columns: Sequence[Choice] = (),
    *,
    level: float = LEVEL,
    resamples: int | None = None,
    seed: int = 0,
) -> Description:
    """Summarise the chosen columns, or all. With `resamples`, numeric columns get bootstrap intervals."""
    loaded = LoadedTable(source)
    chosen = loaded.chosen(columns) or loaded.columns
    if resamples is not None and not any(column.is_numeric for column in chosen):
        raise UsageError("There is no column of numbers to resample. Leave out --bootstrap.")
    return Description(
        _describe_numbers(column, level, resamples, seed) if column.is_numeric else _describe_text(column, level)
        for column in chosen
    )


def _describe_numbers(column: Column, level: float, resamples: int | None, seed: int) -> NumberSummary:
    """Summarise the values that are present. Warn if any are missing, or if all are equal."""
    x = numbers(column)
    x = x[~np.isnan(x)]
    if missing := len(column.lines) - len(x):
        log.warning("Column %r lacks %s of %s values.", column.name, f"{missing:,}", f"{len(column.lines):,}")
    ordered = np.sort(x)
    varies = ordered[0] < ordered[-1]
    if not varies:
        log.warning("Column %r is constant.", column.name)
        mean = median = _exact(float(x[0]), len(x))
        deviation = _exact(0.0 if len(x) > 1 else None, len(x))
    elif resamples is not None and len(x) > 2:
        statistics = np.mean, partial(np.std, ddof=1), np.median
        mean, deviation, median = (bootstrap(x, statistic, resamples, level, seed=seed) for statistic in statistics)
    else:
        mean, deviation = moments.estimate_mean(x, level), moments.estimate_deviation(x, level)
        median = moments.estimate_median(ordered, level)
    biased = moments.variance(x, unbiased=False) if varies else 0.0
    z = (x - mean.estimate) / (biased**0.5 or 1)
    # np.quantile would partition the values again.
    lower, upper = np.interp(np.array([0.25, 0.75]) * (len(x) - 1), np.arange(len(x), dtype=float), ordered).tolist()
    return NumberSummary(
        name=column.name,
        count=len(x),
        missing=missing,
        mean=mean.estimate,
        standard_error=mean.standard_error,
        mean_interval=(mean.low, mean.high),
        standard_deviation=deviation.estimate,
        deviation_interval=(deviation.low, deviation.high),
        variance=moments.variance(x) if varies else deviation.estimate,
        biased_variance=biased,
        median=median.estimate,
        median_interval=(median.low, median.high),
        minimum=float(ordered[0]),
        quartiles=(lower, upper),
        maximum=float(ordered[-1]),
        skewness=float(np.einsum("i,i,i->", z, z, z) / len(x)) if varies else None,
        autocorrelation=float((z[1:] * z[:-1]).sum() / len(x)) if varies else None,
        level=level,
        values=x,
    )


def _exact(value: float | None, count: int) -> moments.Estimate:
    """Return an estimate for a constant column: its error is zero or, if there is only one value, unknown."""
    if count == 1:
        return moments.Estimate(value, standard_error=None, low=None, high=None)
    return moments.Estimate(value, standard_error=0.0, low=value, high=value)


def _describe_text(column: Column, level: float) -> TextSummary:
    """Count a column's values, and give the shares of the commonest `MAX_CATEGORIES`. An empty cell is missing."""
    counts = column.labels.counts()
    missing = counts.pop("", 0)
    total, categories = len(column.lines) - missing, []
    for label, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:MAX_CATEGORIES]:
        share = moments.estimate_proportion(count, total, level)
        categories.append(Category(label, count, share.estimate, (share.low, share.high)))
    return TextSummary(column.name, total, missing, len(counts), categories, level)
