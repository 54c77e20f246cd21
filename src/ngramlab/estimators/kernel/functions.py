"""Kernels that the user writes, over objects of any kind: sets of words, strings, trees.

A kernel method sees its examples only through the kernel, so they need not be vectors. They are kept in a
one-dimensional array of objects, which can be sliced and indexed as the rows of a matrix can.
"""

from collections.abc import Callable, Collection, Mapping, Set
from typing import Any

import numpy as np

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, Matrix, dense, is_sparse

#: A function of two examples that returns a number, or of two collections of them that returns their Gram matrix.
KernelFunction = Callable[[Any, Any], Any]


def is_matrix(examples: object) -> bool:
    """Tell rows of numbers from a collection of other objects."""
    if is_sparse(examples):
        return True
    first = _first_of(examples)
    if isinstance(first, str | bytes | Set | Mapping) and not hasattr(examples, "columns"):
        return False  # This spares numpy from copying long texts only to show that they are no numbers.
    try:
        array = np.asarray(examples)
    except ValueError:  # Sequences of different lengths.
        return False
    return array.ndim == 2 and array.dtype.kind in "fiub"


def as_objects(examples: Collection[object], least: int = 1) -> Array:
    """Return the examples, unchanged, in a one-dimensional array."""
    if isinstance(examples, str | bytes | Set | Mapping) or not isinstance(examples, Collection):
        raise InputError(f"X is one {type(examples).__name__}. Give a list of examples, such as [X].")
    if hasattr(examples, "columns"):  # Iterating over a data frame would give its names or its columns.
        examples = np.asarray(examples)
    if len(examples) < least:
        raise InputError(f"X has {len(examples)} examples. Give at least {least}.")
    return np.fromiter(examples, object, len(examples))


def function_gram(function: KernelFunction, X: Matrix, Y: Matrix) -> Array:
    """Return a new matrix of the function's value for each example of X with each of Y."""
    values: Array | list[list[object]]
    if _takes_collections(function, X, Y):
        values = dense(function(X, Y))
    elif X is Y:
        values = _symmetric_values(function, list(dense(X)))
    else:
        others = list(dense(Y))
        values = [[function(x, y) for y in others] for x in dense(X)]
    try:
        K = np.array(values, np.float32 if getattr(values, "dtype", None) == np.float32 else float)
    except (TypeError, ValueError):
        raise UsageError("The kernel returned something other than a number. Return one for each pair.") from None
    if K.shape != (X.shape[0], Y.shape[0]):
        raise UsageError(f"The kernel's values have shape {K.shape}. Return one number for each pair of examples.")
    if not np.isfinite(K).all():
        raise InputError("The kernel returned None, NaN or infinity for a pair of examples. Return a finite number.")
    return K


def _symmetric_values(function: KernelFunction, examples: list[object]) -> list[list[object]]:
    """Call the function once for each pair, since a kernel has k(x, y) = k(y, x)."""
    rows: list[list[object]] = []
    for i, x in enumerate(examples):
        rows.append([row[i] for row in rows] + [function(x, y) for y in examples[i:]])
    return rows


def _takes_collections(function: KernelFunction, X: Matrix, Y: Matrix) -> bool:
    """Tell whether the function takes two collections of examples, by calling it on a few.

    One that was written for a single pair fails or gives another shape.
    """
    # With three columns, x @ y on matrices of two and three rows would have the right shape by chance.
    shape = (2, 4) if X.shape[1:] == (3,) else (2, 3)
    try:
        with np.errstate(all="ignore"):
            return np.shape(function(X[[0] * shape[0]], Y[[0] * shape[1]])) == shape
    except Exception:  # A fault in the function itself shows when it is then called on a pair.
        return False


def _first_of(examples: object) -> object:
    return next(iter(examples), None) if isinstance(examples, Collection) else None
