"""Models inside models. A component lives in its mixture's file, under a prefix to all its names."""

from typing import Any

import numpy as np

from ngramlab.errors import ModelError
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.store.reader import Store
from ngramlab.store.schema import BLOCK
from ngramlab.store.writer import Writer

#: The ending of an array's name that shows a record to be there, and the ending of that record's name.
_RECORDS = {"vocabulary.offsets": "header", "tuning.hidden": "tuning.record", "mixture.weights": "mixture.record"}
MAX_NESTING = 20


def is_tuned(stored: StoredModel) -> bool:
    return f"{stored.prefix}tuning.hidden" in stored.store


def is_mixture(stored: StoredModel) -> bool:
    return f"{stored.prefix}mixture.weights" in stored.store


def require_plain(stored: StoredModel, purpose: str) -> None:
    """Raise if the model is tuned or a mixture."""
    if is_tuned(stored):
        raise ModelError(f"{stored.store.name} is tuned, which rules out {purpose}. Use the model that it came from.")
    if is_mixture(stored):
        raise ModelError(f"{stored.store.name} is a mixture, which rules out {purpose}. Use the models that it mixes.")


def read_matrix(store: Store, name: str, shape: tuple[int, ...], dtype: Any = np.float64) -> Any:
    """Return stored parameters, checked to have that shape and a moderate size."""
    with store.verifying(), np.errstate(over="ignore", invalid="ignore"):
        values = store.read(name, dtype=dtype).reshape(shape)
        if not (np.abs(values) < 1e6).all():
            raise ValueError(f"{name} is out of range")
    return values


def nesting(store: Store) -> int:
    """Return how many mixtures lie one inside another."""
    return max(name.count("mixture.") for name in store.meta("arrays"))


def include(writer: Writer, stored: StoredModel, prefix: str, without: tuple[str, ...] = ()) -> None:
    """Copy a model under another prefix, but for the names that begin with any of `without`. Arrays become flat."""
    store = stored.store
    for old in store.meta("arrays"):
        name = old.removeprefix(stored.prefix)
        if not old.startswith(stored.prefix) or name.startswith(without):
            continue
        length, step = store.length(old), 256 * BLOCK
        for start in range(0, max(length, 1), step):
            writer.append(prefix + name, store.read(old, start, min(start + step, length)))
        for ending, record in _RECORDS.items():
            if name.endswith(ending):
                record = name.removesuffix(ending) + record
                writer.meta(prefix + record, store.meta(stored.prefix + record))
