"""A result as a notebook shows it: its figures, a table for each list of records, and its picture if it has one."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from importlib import import_module
from itertools import islice
from numbers import Integral, Real
from typing import Any

from ngramlab.report.page import Html, image, table, tag

_MOST_ROWS = 15
_STATS = ("Regression", "Classification", "Components", "BiasExperiment", "CapacityExperiment", "DimensionsExperiment")
#: A result's class, and the module here and function that draw it.
_PICTURES = dict.fromkeys(_STATS, ("stats_plots", "plot_result")) | {
    "EntropyReport": ("entropy_plots", "plot_entropy"),
    "DocumentMap": ("documents", "draw_map"),
    "Evaluation": ("documents", "draw_confusion"),
    "AuthorEvaluation": ("documents", "draw_confusion"),
    "Segmentation": ("author_page", "plot_segments"),
    "FilterReport": ("filter_plot", "plot_filter"),
}


def html(result: Any) -> Html:
    """Return the markup for a dataclass, or for a sequence of records."""
    name = type(result).__name__
    parts = [tag("strong", name)]
    if isinstance(result, Sequence):
        return tag("div", *parts, *_records(result))
    values = _values(result)
    parts.append(table(("", ""), [(key, text) for key, value in values.items() if (text := _text(value))]))
    for key, value in values.items():
        if isinstance(value, list | tuple) and value and _values(value[0]):
            parts += [tag("em", key), *_records(value)]
    if name in _PICTURES:
        module, function = _PICTURES[name]
        draw = getattr(import_module(f"ngramlab.report.{module}"), function)
        parts.append(image(draw([result] if name == "EntropyReport" else result, None), name))
    return tag("div", *parts)


def _records(records: Sequence[Any]) -> list[Html]:
    rows = [{key: _text(value) for key, value in _values(record).items()} for record in islice(records, _MOST_ROWS)]
    names = [key for key in (rows[0] if rows else ()) if any(row.get(key) for row in rows)]
    rest = [tag("p", f"and {len(records) - len(rows):,} more")] * (len(records) > len(rows))
    return [table(names, [[row.get(key, "") for key in names] for row in rows]), *rest]


def _values(record: Any) -> dict[str, Any]:
    if is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in fields(record) if field.repr}
    for method in ("as_dict", "_asdict"):
        if hasattr(record, method):
            return getattr(record, method)()
    return {}


def _text(value: Any, nested: bool = False) -> str:
    """Return a value that fits in a cell, or nothing."""
    if isinstance(value, str | bool):
        return str(value)
    if isinstance(value, Real):
        return f"{value:,}" if isinstance(value, Integral) else f"{value:.5g}"
    if nested:
        return ""
    if inner := _values(value):
        return ", ".join(f"{key} {text}" for key, item in inner.items() if (text := _text(item, True)))
    if isinstance(value, list | tuple):
        shown = [text for item in value[:8] if (text := _text(item, True))]
        return ", ".join(shown + ["..."] * bool(shown and len(value) > 8))
    return ""
