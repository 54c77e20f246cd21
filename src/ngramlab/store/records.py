"""Settings from a file's JSON, checked against the annotations of the dataclass that they were written from."""

from dataclasses import is_dataclass
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

Record = TypeVar("Record")


def restore(kind: type[Record], value: Any) -> Record:
    """Undo `asdict` for dataclasses of numbers, strings, lists and None. Raise TypeError at a value of a wrong type."""
    if is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: restore(hints[name], item) for name, item in value.items()})
    if get_origin(kind) is list and type(value) is list:
        return [restore(get_args(kind)[0], item) for item in value]  # type: ignore[return-value]
    allowed = get_args(kind) if isinstance(kind, UnionType) else (kind,)
    if type(value) in allowed or (isinstance(value, int) and (float in allowed or bool in allowed)):
        return value
    raise TypeError(f"{value!r:.40} is no {kind}")
