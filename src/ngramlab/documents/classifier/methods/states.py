"""Fitted estimators in the model file, as named arrays whose shapes are checked before compiled code sees them."""

import numpy as np
from scipy.sparse import csr_array

from ngramlab.estimators.checks import Matrix, is_sparse
from ngramlab.estimators.contract import Estimator
from ngramlab.store.reader import Store
from ngramlab.store.writer import Writer

#: The arrays that prediction needs, with what each of their axes counts. `rows` are the training rows that were kept.
_SHAPES = {
    "coef_": ("outputs", "inputs"),
    "intercept_": ("outputs",),
    "dual_coef_": ("outputs", "rows"),
    "support_vectors_": ("rows", "inputs"),
    "rows_": ("rows", "inputs"),
    "codes_": ("rows",),
    "mean_": ("projected",),
    "projection_": ("projected", "outputs"),
}
#: The fitted attributes that are single values and not arrays.
_VALUES = ("gamma_", "method_")
_SPARSE_PARTS = ("data", "indices", "indptr")


def save_state(writer: Writer, prefix: str, estimator: Estimator) -> None:
    """Store what an estimator needs in order to predict."""
    state = estimator.get_state()
    shapes = {name: state[name].shape for name in sorted(_SHAPES) if name in state}
    for name in shapes:
        write_matrix(writer, prefix + name, _as_stored(name, state[name]))
    values = {name: state[name] for name in _VALUES if name in state}
    writer.meta(f"{prefix}state", {"values": values, "shapes": shapes})


def load_state(store: Store, prefix: str, estimator: Estimator, inputs: int, classes: int | None = None) -> int:
    """Restore what `save_state` wrote into `estimator`, check its shapes, and return its number of outputs.

    `inputs` is the number of columns that it takes. `classes` is the number of classes, for a classifier.
    """
    with store.verifying():
        record = store.meta(f"{prefix}state")
        state = {name: record["values"][name] for name in _VALUES if name in record["values"]}
        sizes = {"inputs": inputs}
        if classes:
            sizes["outputs"] = 1 if classes == 2 else classes
        for name, shape in record["shapes"].items():
            state[name] = _as_stored(name, read_matrix(store, prefix + name, tuple(shape)))
            for axis, size in zip(_SHAPES[name], state[name].shape, strict=True):
                if sizes.setdefault(axis, size) != size:
                    raise ValueError(f"its {name} has the wrong shape")
        if "projected" in sizes and sizes["projected"] != sizes["inputs" if state["method_"] == "features" else "rows"]:
            raise ValueError("its components have the wrong shape")
        if "codes_" in state and not 0 <= state["codes_"].min() <= state["codes_"].max() < classes:
            raise ValueError("a neighbour has no class")
        if getattr(estimator, "n_neighbours", 0) > sizes.get("rows", 0):
            raise ValueError("it has too few neighbours")
        estimator.set_state(state | {"n_features_in_": inputs, "classes_": np.arange(classes or 0)})
        return sizes["outputs"]


def write_matrix(writer: Writer, name: str, matrix: Matrix) -> None:
    """Store an array, or a CSR matrix as its three arrays."""
    if is_sparse(matrix):
        for part in _SPARSE_PARTS:
            writer.append(f"{name}.{part}", getattr(matrix, part))
    else:
        writer.append(name, matrix)


def read_matrix(store: Store, name: str, sparse_shape: tuple[int, ...]) -> Matrix:
    """Read what `write_matrix` wrote. An array has its own shape, and a sparse matrix is checked against this one."""
    if name in store:
        return store.array(name)
    matrix = csr_array(tuple(store.array(f"{name}.{part}") for part in _SPARSE_PARTS), sparse_shape)
    matrix.check_format(full_check=True)
    return matrix


def _as_stored(name: str, matrix: Matrix) -> Matrix:
    """`coef_` lies in memory column by column, so it is transposed on its way to the file and back."""
    return matrix.T if name == "coef_" else matrix
