"""A result as a notebook shows it: its figures, a table for each list of records, and its picture if it has one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from ngramlab.errors import UsageError
from ngramlab.report.catalogue import drawer_of, section_of
from ngramlab.report.page import Html, image, table, tag

_MOST_ROWS, _MOST_ITEMS = 15, 8
_STYLE = """
.ngramlab { overflow-x: auto; }
.ngramlab img { max-width: 100%; height: auto; } .ngramlab table { margin: .4em 0 1em; border-collapse: collapse; }
.ngramlab th, .ngramlab td { text-align: left; padding: .15em .6em; } .ngramlab .number { text-align: right; }
"""
#: The last two keep MathJax 2 and 3 from reading users' dollar signs as formulas.
_CLASSES = "ngramlab tex2jax_ignore mathjax_ignore"


def html(result: Any) -> Html:
    """Return the markup for a dataclass, or for a sequence of records."""
    name = type(result).__name__
    if section := section_of(result):
        parts = section(result)
    else:
        parts = [tag("strong", name), *(_records(result) if isinstance(result, Sequence) else _fields(result))]
        parts += _picture(result)
    return tag("div", tag("style", Html(_STYLE)), *parts, class_=_CLASSES)


def estimator_section(model: Any) -> list[Html]:
    """Return an estimator's settings and, once it is fitted, its picture."""
    settings = tag("div", tag("code", repr(model)))
    return [settings, *_picture(model)] if model.__sklearn_is_fitted__() else [settings]


def _picture(result: object) -> list[Html]:
    if draw := drawer_of(result):
        with suppress(UsageError):  # Some results cannot be drawn without data, and a notebook then shows the rest.
            return [image(draw(result, None), type(result).__name__)]
    return []


def _fields(result: Any) -> list[Html]:
    """Return a table of a result's simple fields, and then a table for each field that is a list of records."""
    values = _values(result)
    figures = (tag("tr", tag("th", key), tag("td", text)) for key, value in values.items() if (text := _text(value)))
    parts = [tag("table", *figures)]
    for key, value in values.items():
        if isinstance(value, list | tuple) and value and _values(value[0]):
            parts += [tag("em", key), *_records(value)]
    return parts


def _records(records: Sequence[Any]) -> list[Html]:
    """Return a table of the first `_MOST_ROWS` records, or one table for each class among them."""
    kinds: dict[type, list[dict[str, Any]]] = {}
    for record in islice(records, _MOST_ROWS):
        kinds.setdefault(type(record), []).append(_values(record))
    parts = []
    for rows in kinds.values():
        names = [key for key in rows[0] if any(_text(row.get(key)) for row in rows)]
        numeric = [i for i, key in enumerate(names) if any(isinstance(row.get(key), Real) for row in rows)]
        parts.append(table(names, [[_text(row.get(key)) for key in names] for row in rows], numeric))
    if len(records) > _MOST_ROWS:
        parts.append(tag("p", f"and {len(records) - _MOST_ROWS:,} more"))
    return parts


def _values(record: Any) -> dict[str, Any]:
    """Return a record's fields by name, or an empty dict if it is no record."""
    if is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in fields(record) if field.repr}
    for method in ("as_dict", "_asdict"):
        if hasattr(record, method):
            return getattr(record, method)()
    return {}


def _text(value: Any, nested: bool = False) -> str:
    """Return a value as a cell's text, or "" if it has none. A collection shows its first few simple items."""
    if isinstance(value, str | bool | np.bool_):
        return str(value)
    if isinstance(value, Real):
        return f"{value:,}" if isinstance(value, Integral) else f"{value:.5g}"
    if nested:
        return ""
    inner = value if isinstance(value, dict) else _values(value)
    if inner:
        items = [f"{key} {text}" for key, item in inner.items() if (text := _text(item, True))]
    elif isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        items = [text for item in value[: _MOST_ITEMS + 1] if (text := _text(item, True))]
    else:
        return ""
    return ", ".join(items[:_MOST_ITEMS]) + (", ..." if len(items) > _MOST_ITEMS else "")
