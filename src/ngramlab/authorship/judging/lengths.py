"""Parameters that are learnt at several lengths of text: how they are blended for a given text, and stored."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.authorship.methods.method import read_floats
from ngramlab.estimators.checks import Array
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer


def length_shares(lengths: Sequence[int], sizes: Array) -> Array:
    """Return a row for each of `lengths`, with its share in texts of these `sizes`, interpolated in their logarithm.

    Below the shortest length the shares shrink with the text, so that no words give no evidence.
    """
    position = np.log(np.maximum(sizes, 1))
    shares = np.array([np.interp(position, np.log(lengths), corner) for corner in np.eye(len(lengths))])
    return shares * np.minimum(sizes / lengths[0], 1)


def as_stored(values: ArrayLike) -> Array:
    """Round as the file will, so that a model answers the same before and after it is saved."""
    return np.array(values, np.float32).astype(float)


def save_by_length(writer: Writer, prefix: str, records: Sequence[Any]) -> None:
    """Write an array for each field of these dataclasses, with a row for each length."""
    for field in fields(records[0]):
        writer.append(prefix + field.name, np.array([getattr(record, field.name) for record in records], np.float32))


def load_by_length(
    store: Store, prefix: str, count: int, shapes: Mapping[str, tuple[int, ...]]
) -> list[dict[str, Any]]:
    """Return the fields for each of `count` lengths, which must have these shapes."""
    arrays = {name: read_floats(store, prefix + name, count, *shape).astype(float) for name, shape in shapes.items()}
    return [{name: values[place] for name, values in arrays.items()} for place in range(count)]
