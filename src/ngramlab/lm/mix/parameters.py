"""Reading the fitted numbers of a mixture or a tuned model from its file."""

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ngramlab.store.reader import Store

#: No fit gives a larger number, and arithmetic on smaller ones cannot overflow.
_LARGEST = 1e6


def read_parameters(
    store: Store, name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float64
) -> NDArray[np.floating]:
    """Return a stored array, checked to have that shape and values of a moderate size."""
    with store.verifying(), np.errstate(over="ignore", invalid="ignore"):
        values = store.read(name, dtype=dtype).reshape(shape)
        if not (np.abs(values) < _LARGEST).all():
            raise ValueError(f"{name} is out of range")
    return values
