"""The one input check of the estimators: matrices, targets, labels, weights and settings.

A fault in one column raises `ColumnError`, which numbers the column. Inside `column_names` it names it instead.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ngramlab.errors import InputError, UsageError
from ngramlab.runtime.compiled import kernel

Array: TypeAlias = NDArray[Any]
#: A row an example: an array, a list of lists, a data frame or a scipy sparse matrix.
Matrix: TypeAlias = Any


class ColumnError(InputError):
    """A fault in one column. `problem` follows the column's name, and `{others}` in it lists the other columns."""

    def __init__(self, column: int, problem: str, others: Sequence[int] = (), names: Sequence[object] | None = None):
        self.column, self.problem, self.others, self.names = int(column), problem, tuple(others), names

        def name(j: int) -> str:
            return repr(str(names[j])) if names is not None and j < len(names) else str(j)

        super().__init__(f"Column {name(column)} {problem.replace('{others}', ', '.join(map(name, others)))}")

    def __reduce__(self) -> tuple[Any, ...]:
        return ColumnError, (self.column, self.problem, self.others, self.names)


@contextmanager
def column_names(names: Sequence[object] | None) -> Iterator[None]:
    """Make every `ColumnError` inside the block use these names, unless it has names already."""
    try:
        yield
    except ColumnError as error:
        if names is None or error.names is not None:
            raise
        raise ColumnError(error.column, error.problem, error.others, list(names)) from None


def check_matrix(
    X: Matrix,
    *,
    sparse: bool = False,
    float32: bool = False,
    min_rows: int = 1,
    bounded: bool = False,
    missing: bool = False,
) -> Matrix:
    """Return `X` as finite floats in a row-major array or, if `sparse` allows it, a CSR matrix.

    The result is float64, unless `float32` allows single precision to stay. Input that is already in such a form is
    not copied, so the caller must not write to the result. `bounded` also refuses values whose squares overflow, and
    `missing` lets NaN through.
    """
    names = getattr(X, "columns", None)
    if is_sparse(X) and not sparse:
        raise InputError("This estimator needs a dense array, not a sparse matrix. Pass X.toarray().")
    with column_names(names):
        X = X if is_sparse(X) else _as_numbers(X)
        if X.ndim != 2:
            raise InputError(f"X has shape {X.shape}, but needs a row an example. For one feature, pass X[:, None].")
        if X.shape[0] < min_rows or X.shape[1] == 0:
            raise InputError(f"X has {X.shape[0]} rows and {X.shape[1]} columns. Give at least {min_rows} and 1.")
        dtype = np.float32 if float32 and X.dtype == np.float32 else np.float64
        X = _as_csr(X, dtype) if is_sparse(X) else np.ascontiguousarray(X, dtype)
        _check_values(X, bounded, missing)
    return X


def check_examples(X: Matrix | Iterable[object]) -> Matrix:
    """Return `X` in a form that row numbers can index: a matrix, or else a vector of objects such as texts or sets."""
    if is_sparse(X) or getattr(X, "ndim", None) == 2 or not isinstance(X, Iterable):
        return check_matrix(X, sparse=True, float32=True, missing=True)
    examples = list(X)
    if _are_rows_of_numbers(examples):
        return check_matrix(examples, missing=True)
    return np.fromiter(examples, object, len(examples))


def check_vector(y: ArrayLike | None, rows: int | None = None, name: str = "y", *, bounded: bool = False) -> Array:
    """Return `y` as a finite float64 vector, with one value for each of `rows` if that is given."""
    try:
        return check_matrix(_one_a_row(y, rows, name)[:, None], bounded=bounded)[:, 0]
    except ColumnError as error:
        raise InputError(f"{name} {error.problem}") from None


def check_labels(y: ArrayLike | None, rows: int | None = None, name: str = "y") -> Array:
    """Return `y` as a vector of labels of one kind (numbers or strings), none of them missing."""
    labels = _one_a_row(y, rows, name)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):  # Beside strings, numpy writes a NaN as "nan".
        labels = np.array(y, object).reshape(-1)
    missing = np.array(list(map(is_missing, labels))) if labels.dtype == object else labels != labels
    if missing.any():
        raise InputError(f"{name} has no label at row {missing.argmax()}. Label that row or drop it.")
    if labels.dtype != object:
        return labels
    if any(isinstance(label, list | tuple | set | np.ndarray) for label in labels):
        raise InputError(f"{name} holds lists of labels. Give one label for each row.")
    return np.array(labels.tolist())


def is_missing(value: object) -> bool:
    """Tell whether a value is None, NaN, or pandas's NaT or NA."""
    if isinstance(value, Real):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def encode_labels(y: ArrayLike | None, rows: int | None = None) -> tuple[Array, Array]:
    """Return the sorted classes, of which there must be two or more, and each row's index among them."""
    classes, codes = encode(check_labels(y, rows))
    if len(classes) < 2:
        raise InputError(f"There is one class only, {classes[0].item()!r}. Give examples of two classes or more.")
    if classes.dtype.kind == "f" and len(classes) > max(len(codes) / 2, 10) and (classes % 1).any():
        raise InputError(f"y looks continuous, with {len(classes):,} values. Use a regressor, or bin it into classes.")
    return classes, codes


def encode(labels: Array) -> tuple[Array, Array]:
    """Return the distinct labels, sorted, and each row's index among them. Small whole numbers need no sorting."""
    if labels.dtype.kind != "i" or labels.min() < 0 or labels.max() > len(labels):
        return np.unique(labels, return_inverse=True)
    is_seen = np.bincount(labels) > 0
    return np.flatnonzero(is_seen).astype(labels.dtype), (np.cumsum(is_seen) - 1)[labels]


def check_weights(weights: ArrayLike | None, rows: int) -> Array:
    """Return a weight for each row: all ones for None, and otherwise none negative and some positive."""
    if weights is None:
        return np.ones(rows)
    weights = check_vector(weights, rows, "sample_weight")
    if weights.min() < 0 or weights.max() == 0:
        raise InputError("sample_weight has a negative weight or only zeros. Give weights from 0 up, some positive.")
    return weights


def check_square(K: Matrix) -> Array:
    """Return a checked matrix that is to be the Gram matrix of the training rows, as an array."""
    if K.shape[0] != K.shape[1]:
        raise InputError(f"A precomputed kernel must be square to fit, not {K.shape}. Pass the rows' Gram matrix.")
    K = dense(K)
    sample = np.arange(0, len(K), 1 + len(K) // 16)
    if np.abs(K[sample] - K[:, sample].T).max() > 1e-4 * np.abs(K[sample]).max():
        raise InputError("A precomputed kernel must be symmetric to fit. Pass the training rows' Gram matrix.")
    return K


def check_folds(folds: Iterable[tuple[ArrayLike, ArrayLike]], rows: int) -> list[tuple[Array, Array]]:
    """Return pairs of training and held-out row numbers, each a vector that lies within `rows`."""
    pairs = [(np.asarray(train), np.asarray(test)) for train, test in folds]
    for part in (part for pair in pairs for part in pair):
        if part.ndim != 1 or part.dtype.kind not in "iu" or len(part) == 0 or part.min() < 0 or part.max() >= rows:
            raise InputError(f"A fold is empty or holds other than row numbers below {rows}. Make them with k_fold.")
    return [(train.astype(np.int64), test.astype(np.int64)) for train, test in pairs]


def check_number(name: str, value: object, low: float = 0, high: float = math.inf, *, above: bool = False) -> float:
    """Return a setting that is a finite number from `low` (or `above` it) to `high`."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
        limit = f" and at most {high:g}" if high < math.inf else ""
        raise UsageError(f"{name} is {value!r}. Give a number {'above' if above else 'of at least'} {low:g}{limit}.")
    return number


def check_count(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """Return a setting that is a whole number from `low` to `high`."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        limit = f" to {high}" if high < math.inf else ""
        raise UsageError(f"{name} is {value!r}. Give a whole number from {low}{limit}.")
    return int(value)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a setting that is not among `choices`."""
    if value not in list(choices):
        raise UsageError(f"{name} is {value!r}. Choose from {', '.join(map(repr, choices))}.")


def is_sparse(X: object) -> bool:
    """Tell whether `X` is a scipy sparse matrix, without importing scipy."""
    return hasattr(X, "tocsr")


def dense(X: Matrix) -> Array:
    """Return `X` as an array, whether it is one or a sparse matrix."""
    return X.toarray() if is_sparse(X) else X


def _are_rows_of_numbers(examples: list[Any]) -> bool:
    """Tell whether a list was meant as a matrix, which `check_matrix` may yet refuse."""
    if not examples or isinstance(examples[0], Real):
        return True
    if not all(isinstance(row, list | tuple | np.ndarray) for row in examples):
        return False
    return len(set(map(len, examples))) == 1 and all(isinstance(cell, Real | None) for cell in examples[0])


def _as_numbers(X: Any) -> Array:
    """Return `X` as an array. A table of strings or objects is converted to floats, with NaN for a missing cell."""
    try:
        X = np.asarray(X)
    except ValueError:
        raise InputError("The rows of X differ in length. Give every row a value in every column.") from None
    if X.dtype.kind == "c":
        raise InputError("X holds complex numbers. Give their real and imaginary parts as separate columns.")
    if X.dtype.kind in "fiub" or X.ndim != 2:
        return X
    numbers = np.empty(X.shape)
    for (i, j), cell in np.ndenumerate(X):
        try:
            numbers[i, j] = math.nan if is_missing(cell) else float(cell)
        except (TypeError, ValueError):
            raise ColumnError(j, f"holds {str(cell)!r} at row {i}, not a number. Correct it or drop it.") from None
    return numbers


def _as_csr(X: Matrix, dtype: Any) -> Matrix:
    """Return a sparse matrix as CSR with repeated entries summed. Refuse one with a column out of range."""
    X = X.tocsr().astype(dtype, copy=False)
    # Compiled loops trust the indices. Seen as unsigned, a negative one is too large as well.
    if X.nnz and X.indices.view(f"u{X.indices.itemsize}").max() >= X.shape[1]:
        raise InputError(f"The sparse matrix has an entry outside its {X.shape[1]} columns. Build it again.")
    if not X.has_canonical_format and _has_repeats(X.indptr, X.indices, X.shape[1]):
        X = X.copy()
        X.sum_duplicates()
    return X


@kernel
def _has_repeats(starts: Any, indices: Any, columns: int) -> bool:
    """Return whether some row names a column more than once. scipy could tell only by sorting or copying it."""
    last_row, found = np.full(columns, -1, np.int32), False
    for i in range(len(starts) - 1):
        for j in indices[starts[i] : starts[i + 1]]:
            found |= last_row[np.uint64(j)] == i
            last_row[np.uint64(j)] = i
    return found


def _check_values(X: Matrix, bounded: bool, missing: bool) -> None:
    """Refuse the first value that is infinite, NaN (unless `missing`) or, if `bounded`, too large to square and sum."""
    values = X.data if is_sparse(X) else X.ravel()
    # One quick pass that no NaN, infinity or huge value gets through. The limit leaves room for sums of squares.
    limit = float(np.finfo(X.dtype).max) ** 0.4 if bounded else float(np.finfo(X.dtype).max)
    if float(np.einsum("i,i->", values, values)) < limit * limit:
        return
    fine = (np.abs(values) <= limit) | (missing & np.isnan(values))
    if fine.all():
        return
    first = int(fine.argmin())
    if is_sparse(X):
        row, column = int(np.searchsorted(X.indptr, first, side="right")) - 1, X.indices[first]
    else:
        row, column = divmod(first, X.shape[1])
    if np.isfinite(values[first]):
        raise ColumnError(column, f"holds {values[first]:g} at row {row}, too large to compute with. Rescale it.")
    what = "a missing" if np.isnan(values[first]) else "an infinite"
    raise ColumnError(column, f"has {what} value at row {row}. Fill it in or drop the row.")


def _one_a_row(y: Any, rows: int | None, name: str) -> Array:
    """Return `y` as a vector that is not empty, of length `rows` if that is given. A single column is flattened."""
    if y is None:
        raise InputError(f"{name} is missing. Give one value for each row.")
    try:
        y = np.asarray(y)
    except ValueError:
        raise InputError(f"{name} holds lists of different lengths. Give one value for each row.") from None
    y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
    if y.ndim != 1 or len(y) == 0 or rows not in (None, len(y)):
        raise InputError(f"{name} has shape {y.shape}. Give a vector of {rows or 'one or more'} values, one a row.")
    return y
