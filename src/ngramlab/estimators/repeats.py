"""Finds entries that a CSR matrix stores twice. scipy can tell only by sorting, which would change or copy it."""

from typing import Any

import numpy as np

from ngramlab.compiled import kernel


@kernel
def has_repeats(starts: Any, indices: Any, columns: int) -> bool:
    """Return whether some row names a column more than once."""
    last_row, found = np.full(columns, -1, np.int32), False
    for i in range(len(starts) - 1):
        for j in indices[starts[i] : starts[i + 1]]:
            found |= last_row[np.uint64(j)] == i
            last_row[np.uint64(j)] = i
    return found
