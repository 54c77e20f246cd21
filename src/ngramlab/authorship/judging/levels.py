"""Parameters that are learnt at several lengths of text, a level for each: how they are blended, and stored."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from ngramlab.authorship.methods.method import read_floats
from ngramlab.estimators.checks import Array
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer


def level_shares(lengths: Sequence[int], sizes: Array) -> Array:
    """Return each level's share in each text, a row a level, by interpolating in the logarithm of the length.

    Below the shortest length the shares shrink with the text, so that no words give no evidence.
    """
    position = np.log(np.maximum(sizes, 1))
    shares = np.array([np.interp(position, np.log(lengths), corner) for corner in np.eye(len(lengths))])
    return shares * np.minimum(sizes / lengths[0], 1)


def as_stored(values: Any) -> Array:
    """Round as the file will, so that a model answers the same before and after it is saved."""
    return np.array(values, np.float32).astype(float)


def save_levels(writer: Writer, prefix: str, levels: Sequence[Any]) -> None:
    """Write an array for each field of these dataclasses, with a row a level."""
    for field in fields(levels[0]):
        writer.append(prefix + field.name, np.array([getattr(level, field.name) for level in levels], np.float32))


def load_levels(store: Store, prefix: str, count: int, shapes: Mapping[str, tuple[int, ...]]) -> list[dict[str, Any]]:
    """Return each level's fields, which must have these shapes."""
    arrays = {name: read_floats(store, prefix + name, count, *shape).astype(float) for name, shape in shapes.items()}
    return [{name: values[level] for name, values in arrays.items()} for level in range(count)]
