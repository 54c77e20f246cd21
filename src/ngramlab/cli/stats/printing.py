"""The results of `ngram stats` as text and as JSON."""

from collections.abc import Sequence
from dataclasses import astuple, fields, is_dataclass
from typing import TYPE_CHECKING, Any

from ngramlab.cli.output import cell, print_json, print_line, print_table

if TYPE_CHECKING:
    from ngramlab.analysis.classification import Classification
    from ngramlab.analysis.components import Components
    from ngramlab.analysis.experiments import BiasExperiment, Capacity, CapacityExperiment, DimensionsExperiment
    from ngramlab.analysis.regression import Regression

_MAX_LISTED = 10


def print_records(result: Any) -> None:
    """Print a result, or each of a list, as JSON, without the long arrays that only pictures need."""
    for record in result if isinstance(result, list) else [result]:
        print_json(_figures(record))


def print_description(summaries: list[Any]) -> None:
    numeric = [s for s in summaries if hasattr(s, "mean")]
    text = [s for s in summaries if not hasattr(s, "mean")]
    ends = _ends(summaries[0].level)
    if numeric:
        print_table(
            ["column", "count", "missing", "minimum", "quartile 1", "quartile 3", "maximum", "skewness"],
            [[s.name, s.count, s.missing, s.minimum, *s.quartiles, s.maximum, _rounded(s.skewness)] for s in numeric],
        )
        rows = []
        for s in numeric:
            rows.append([s.name, "mean", s.mean, *s.mean_interval])
            rows.append(["", "median", s.median, *s.median_interval])
            rows.append(["", "standard deviation", s.standard_deviation, *s.deviation_interval])
        _section("", ["column", "figure", "estimate", *ends], rows)
    if text:
        rows = []
        for s in text:
            shown = s.categories[: _MAX_LISTED if s.distinct <= _MAX_LISTED else 3]
            block: list[list[Any]] = [[c.label[:40], c.count, *map(_rounded, (c.share, *c.interval))] for c in shown]
            rest = {
                f"({s.distinct - len(shown):,} others)": s.count - sum(c.count for c in shown),
                "(missing)": s.missing,
            }
            block += [[name, count, "", "", ""] for name, count in rest.items() if count]
            rows += [["" if i else s.name, *row] for i, row in enumerate(block)]
        _section("" if numeric else None, ["column", "value", "count", "share", *ends], rows)


def print_regression(result: "Regression") -> None:
    print_line(f"{result.target}, by {result.method} regression on {result.rows:,} rows")
    rows = [[*astuple(c)[:-1], None if c.p_value is None else _significant(c.p_value)] for c in result.coefficients]
    _section("", ["term", "estimate", "standard error", *_ends(result.level), "p"], rows)
    errors: list[list[Any]] = [["fitted rows", result.rmse, _rounded(result.r_squared, 4)]]
    if result.cross_validated_rmse is not None:
        held_out = result.cross_validated_rmse, _rounded(result.cross_validated_r_squared, 4)
        errors.append([f"held out, {result.folds} folds", *held_out])
    _section("", ["", "RMS error", "R²"], errors)
    _section("", [], [[name.replace("_", " "), _listed(value)] for name, value in result.details.items()])
    if result.predictions:
        _section("", ["line", "prediction", *_ends(result.level)], list(map(astuple, result.predictions)))


def print_classification(result: "Classification") -> None:
    print_line(
        f"{result.target}, by {result.method} on {result.rows:,} rows, each held out of one of {result.folds} folds"
    )
    low, high = result.accuracy_interval
    figures = [
        ["accuracy", f"{result.accuracy:.1%} ({100 * result.level:g}% interval {low:.1%} to {high:.1%})"],
        ["majority baseline", f"{result.majority_baseline:.1%}"],
        ["macro F1", f"{result.macro_f1:.3f}"],
        ["log loss", f"{result.log_loss:.3f}"],
        ["calibration error", f"{result.calibration_error:.3f}"],
    ]
    _section("", [], figures)
    given = [f"as {c.label}" for c in result.classes] if len(result.classes) <= _MAX_LISTED else []
    rows = [
        [c.label, c.rows, *map(_rounded, (c.precision, c.recall, c.f1)), *counts[: len(given)]]
        for c, counts in zip(result.classes, result.confusion, strict=True)
    ]
    _section("", ["class", "rows", "precision", "recall", "F1", *given], rows)
    if result.predictions:
        _section(
            "",
            ["line", "label", "probability"],
            [[v.line, v.label, _rounded(v.probability)] for v in result.predictions],
        )


def print_components(result: "Components") -> None:
    kind = "standardised columns" if result.standardised else "columns"
    print_line(f"Principal components of {len(result.columns):,} {kind} on {result.rows:,} rows")
    numbered = list(enumerate(result.components, 1))
    rows: list[list[Any]] = [[i, c.variance, _rounded(c.share), _rounded(c.cumulative_share)] for i, c in numbered]
    _section("", ["component", "variance", "share", "cumulative"], rows)
    shown = numbered[:_MAX_LISTED]
    rows = [[name, *(_rounded(c.loadings[j]) for _, c in shown)] for j, name in enumerate(result.columns)]
    _section("", ["loadings", *(f"PC{i}" for i, _ in shown)], rows)


def print_coordinates(result: "Components", as_json: bool) -> None:
    labels: list[Any] = result.labels or [None] * result.rows
    rows = zip(result.lines.tolist(), labels, result.coordinates.tolist(), strict=True)
    if as_json:
        for line, label, place in rows:
            print_json({"line": line, "label": label, "coordinates": place})
    else:
        names = [f"PC{i + 1}" for i in range(len(result.components))]
        _section(None, ["line", "label", *names], [[line, label, *place] for line, label, place in rows])


def print_bias(result: "BiasExperiment") -> None:
    print_line(f"{result.trials:,} samples of each size n from a normal with mean 0 and variance 1")
    sizes, studies = [f"n={n}" for n in result.sizes], result.estimators
    rows = [[s.name, *map(_rounded, s.bias)] for s in studies]
    rows.append(["(-1 / n)", *(_rounded(-1 / n) for n in result.sizes)])
    _section("Bias. Dividing the variance by n makes it too small by 1 / n.", ["estimator", *sizes], rows)
    rows = [
        [s.name, *map(_significant, s.mean_squared_error), s.consistent, _rounded(s.efficiency[-1], 2)]  # type: ignore[index]
        for s in studies
    ]
    title = f"Mean squared error, and efficiency against the Cramér-Rao bound at {sizes[-1]}."
    _section(title, ["estimator", *sizes, "consistent", "efficiency"], rows)
    rows = [
        [m.size, *map(_rounded, (m.skewness, 2 / m.size**0.5, m.distance_from_normal))] for m in result.central_limit
    ]
    _section("Means of n exponential draws turn normal.", ["n", "skewness", "in theory", "distance from normal"], rows)


def print_capacity(result: "CapacityExperiment") -> None:
    def errors(model: "Capacity") -> list[Any]:
        parts = model.training_error, model.bias_squared, model.variance, model.noise, model.expected_error
        return [_rounded(part, 4) for part in parts]

    print_line(f"{result.trials:,} data sets of {result.rows:,} noisy points of sin(πx), fitted with polynomials")
    headers = ["training error", "bias²", "variance", "noise", "error on new data"]
    rows = [[m.degree, *errors(m)] for m in result.by_degree]
    _section(f"With no penalty, the best degree is {result.best_degree}.", ["degree", *headers], rows)
    rows = [[m.penalty, *errors(m)] for m in result.by_penalty]
    title = f"At degree {result.by_penalty[0].degree}, the best ridge penalty is {result.best_penalty:g}."
    _section(title, ["penalty", *headers], rows)


def print_dimensions(result: "DimensionsExperiment") -> None:
    rows: list[list[Any]] = []
    for d in result.by_dimension:
        darts = "" if d.sampled_volume is None else f"{d.sampled_volume:.2f} ± {d.sampled_volume_error:.2f}"
        volumes = _power_of_ten(d.log10_volume), darts, _power_of_ten(d.log10_share_of_cube)
        rows.append([d.dimensions, *volumes, _rounded(d.share_in_shell)])
    print_line("The ball of radius 1 vanishes inside its cube, and what is left lies at its surface.")
    print_table(
        ["dimensions", "volume", "by sampling", "share of cube", f"share in outer {100 * result.shell:g}%"], rows
    )
    rows = [[d.dimensions, _rounded(d.distance_spread), _rounded(d.nearest_over_farthest)] for d in result.by_dimension]
    title = f"Distances between {result.points:,} random points in a cube become alike."
    _section(title, ["dimensions", "deviation / mean", "nearest / farthest"], rows)


def _section(title: str | None, headers: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Print a table without its empty columns, after a gap unless `title` is None."""
    if title is not None:
        print_line()
    if title:
        print_line(title)
    kept = [j for j in range(len(rows[0])) if any(row[j] is not None for row in rows)]
    print_table([headers[j] for j in kept] if headers else [], [[row[j] for j in kept] for row in rows])


def _figures(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _figures(getattr(value, field.name)) for field in fields(value) if field.repr}
    return list(map(_figures, value)) if isinstance(value, list) else value


def _ends(level: float) -> list[str]:
    return [f"{100 * level:g}% from", "to"]


def _rounded(value: float | None, places: int = 3) -> float | None:
    return None if value is None else round(float(value), places) + 0.0


def _significant(value: float) -> float:
    return float(f"{value:.2g}")


def _power_of_ten(exponent: float) -> str:
    return f"{10**exponent:.3g}" if exponent > -300 else f"{10 ** (exponent % 1):.2f}e{exponent // 1:.0f}"


def _listed(value: Any) -> str:
    if not isinstance(value, list):
        return cell(value)
    more = f" and {len(value) - _MAX_LISTED:,} more" if len(value) > _MAX_LISTED else ""
    return (", ".join(map(str, value[:_MAX_LISTED])) or "none") + more
