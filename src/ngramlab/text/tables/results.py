"""Any result as columns, and as a data frame."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from importlib.util import find_spec
from typing import Any, Literal

from ngramlab.errors import UsageError
from ngramlab.text.tables.writing import Columns


def to_frame(result: object, library: Literal["pandas", "polars", "pyarrow"] = "pandas") -> Any:
    """Return a result, or a list of results, as a data frame with the columns that its command writes."""
    import narwhals

    if library not in ("pandas", "polars", "pyarrow") or not find_spec(library):
        raise UsageError(f"{library!r} is not installed, or makes no data frames. Use pandas, polars or pyarrow.")
    return narwhals.from_dict(dict(as_columns(result)), backend=library).to_native()


def as_columns(result: object) -> Columns:
    """Return a result's own `as_columns()` if it has that. Otherwise each record is a row, and each field a column."""
    if hasattr(result, "as_columns"):
        return result.as_columns()
    is_one_record = is_dataclass(result) or isinstance(result, Mapping) or hasattr(result, "_asdict")
    records = result if isinstance(result, Iterable) and not is_one_record else [result]
    rows = [_as_row(record) for record in records]
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _as_row(record: Any) -> Mapping[str, Any]:
    """Return a record's fields. One that has `as_dict` chooses its own."""
    if isinstance(record, Mapping):
        return record
    if hasattr(record, "as_dict"):
        return record.as_dict()
    if hasattr(record, "_asdict"):
        return record._asdict()
    if is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in fields(record)}
    raise UsageError(f"A {type(record).__name__} has no rows and columns. Give a result, or a list of results.")
