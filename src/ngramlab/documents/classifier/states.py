"""Fitted estimators in the model file, as named arrays whose shapes are checked before compiled code sees them."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ngramlab.estimators.checks import is_sparse
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer

#: The arrays that prediction needs. Letters name their sizes: i inputs, o outputs, r kept rows, p what is projected.
_SHAPES = {
    "coef_": "oi",
    "intercept_": "o",
    "dual_coef_": "or",
    "support_vectors_": "ri",
    "rows_": "ri",
    "codes_": "r",
    "mean_": "p",
    "projection_": "po",
}
_SPARSE = ("data", "indices", "indptr")


def save_state(writer: Writer, prefix: str, estimator: Any) -> None:
    """Store what an estimator needs in order to predict."""
    state, shapes = estimator.get_state(), {}
    for name in _SHAPES.keys() & state.keys():
        shapes[name] = state[name].shape
    for name in sorted(shapes):
        if is_sparse(state[name]):
            for part in _SPARSE:
                writer.append(f"{prefix}{name}.{part}", getattr(state[name], part))
        else:  # `coef_` lies in memory column by column.
            writer.append(prefix + name, state[name].T if name == "coef_" else state[name])
    values = {name: state[name] for name in ("gamma_", "method_") if name in state}
    writer.meta(f"{prefix}state", {"values": values, "shapes": dict(sorted(shapes.items()))})


def load_state(store: Store, prefix: str, estimator: Any, inputs: int, classes: int | None = None) -> int:
    """Fill in an estimator of that many inputs, which is a classifier if it has `classes`. Return its outputs."""
    with store.verifying():
        record = store.meta(f"{prefix}state")
        state = {name: record["values"][name] for name in ("gamma_", "method_") if name in record["values"]}
        sizes = {"i": inputs} | ({"o": 1 if classes == 2 else classes} if classes else {})
        for name, shape in record["shapes"].items():
            if prefix + name in store:
                state[name] = store.array(prefix + name).T if name == "coef_" else store.array(prefix + name)
            else:
                state[name] = csr_array(tuple(store.array(f"{prefix}{name}.{p}") for p in _SPARSE), tuple(shape))
                state[name].check_format(full_check=True)
            for letter, size in zip(_SHAPES[name], state[name].shape, strict=True):
                if sizes.setdefault(letter, size) != size:
                    raise ValueError(f"its {name} has the wrong shape")
        if "p" in sizes and sizes["p"] != sizes["i" if state["method_"] == "features" else "r"]:
            raise ValueError("its components have the wrong shape")
        if "codes_" in state and not 0 <= state["codes_"].min() <= state["codes_"].max() < classes:
            raise ValueError("a neighbour has no class")
        if getattr(estimator, "n_neighbours", 0) > sizes.get("r", 0):
            raise ValueError("it has too few neighbours")
        estimator.set_state(state | {"n_features_in_": inputs, "classes_": np.arange(classes or 0)})
        return sizes["o"]
