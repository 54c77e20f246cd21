"""Tables of probabilities over named discrete variables, and Bayes' rule. Both work in logarithms, so that a product
of thousands of small probabilities does not underflow.
"""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.display import Displayed
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, Matrix, check_choice, check_labels, check_number, is_sparse

MAX_CELLS = 100_000_000


@dataclass(frozen=True, eq=False)
class ProbabilityTable(Displayed):
    """P(variables | `given`), with an axis of `log_p` for each entry of `states`, in that order."""

    states: Mapping[str, Sequence[Any]]
    log_p: Array
    given: tuple[str, ...] = ()
    #: The values that `observe` has fixed. Those variables have no axis any more.
    observed: Mapping[str, object] = field(default_factory=dict)

    @classmethod
    def from_counts(
        cls, counts: Matrix, states: Mapping[str, Sequence[Any]], given: Sequence[str] = ()
    ) -> "ProbabilityTable":
        """Normalise counts or probabilities: over all the axes, or for each state of the `given` variables."""
        counts, shape = check_counts(counts), tuple(map(len, states.values()))
        if counts.shape != shape:
            raise InputError(f"The counts have shape {counts.shape}, but the states {shape}. Give an axis a variable.")
        with np.errstate(divide="ignore"):
            return cls({name: list(values) for name, values in states.items()}, np.log(counts)).conditional(*given)

    @classmethod
    def from_data(cls, columns: Mapping[str, ArrayLike], smoothing: float = 0.0) -> "ProbabilityTable":
        """Count the rows of named columns, and add `smoothing` to every cell."""
        rows = np.size(next(iter(columns.values()), ()))
        coded = {name: np.unique(check_labels(x, rows, name), return_inverse=True) for name, x in columns.items()}
        states = {name: values.tolist() for name, (values, _) in coded.items()}
        shape = _shape(states)
        cells = np.ravel_multi_index([codes for _, codes in coded.values()], shape)
        counts = np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape)
        return cls.from_counts(counts + check_number("smoothing", smoothing), states)

    @property
    def p(self) -> Array:
        """The probabilities themselves."""
        return np.exp(self.log_p)

    def probability(self, /, **values: object) -> float:
        """Return the probability that these variables take these values. Name every `given` variable too."""
        table = self.marginal(*values)
        missing = [name for name in table.states if name not in values]
        if missing:
            raise UsageError(f"This table is conditional on {missing[0]!r}. Give its value too.")
        return float(np.exp(table.log_p[table._index(values)]))

    def marginal(self, *names: str) -> "ProbabilityTable":
        """Sum out every variable but these and the `given` ones: the sum rule."""
        kept = {name: self.states[name] for name in dict.fromkeys(self._known(names) + self.given)}
        summed = _log_sum(self.log_p, self._other_axes(kept))
        order = [list(self.states).index(name) for name in kept] + list(self._other_axes(kept))
        return replace(self, states=kept, log_p=summed.transpose(order).reshape(_shape(kept)))

    def conditional(self, *given: str) -> "ProbabilityTable":
        """Return P(the others | these). An impossible condition gives each outcome the probability zero."""
        given = tuple(dict.fromkeys(self.given + self._known(given)))
        totals = _log_sum(self.log_p, self._other_axes(given))
        return replace(self, log_p=self.log_p - np.where(np.isfinite(totals), totals, 0), given=given)

    def observe(self, /, **values: object) -> "ProbabilityTable":
        """Return the distribution of the other variables once these values are seen: Bayes' rule."""
        log_p = self.log_p[self._index(values)]
        if np.max(log_p) == -np.inf:
            raise InputError(f"{values} has the probability zero, so nothing follows from it. Smooth the table.")
        rest = {name: states for name, states in self.states.items() if name not in values}
        given = tuple(name for name in self.given if name in rest)
        return ProbabilityTable(rest, log_p, given, {**self.observed, **values}).conditional()

    def __mul__(self, other: "ProbabilityTable") -> "ProbabilityTable":
        """Return the joint table: the product rule, P(a) P(b | a) = P(a, b)."""
        mine, theirs = (table.states.keys() - set(table.given) for table in (self, other))
        is_circular = mine & set(other.given) and theirs & set(self.given)
        if mine & theirs or is_circular:
            raise UsageError("Both tables give one variable, or each is conditional on the other. Use P(a) P(b | a).")
        states = {**self.states, **other.states}
        for name in self.states:
            if list(self.states[name]) != list(states[name]):
                raise InputError(f"The two tables list the states of {name!r} differently. Give the same list.")
        _shape(states)  # Refuses a table that would be too large.
        given = tuple(name for name in states if name not in mine | theirs)
        return ProbabilityTable(
            states, self._spread(states) + other._spread(states), given, {**self.observed, **other.observed}
        )

    def _spread(self, names: Mapping[str, Any]) -> Array:
        """Return `log_p` with an axis for each of `names`, of length 1 where this table lacks the variable."""
        order = [list(self.states).index(name) for name in names if name in self.states]
        return self.log_p.transpose(order).reshape([len(self.states.get(name, [0])) for name in names])

    def _index(self, values: Mapping[str, Any]) -> tuple[Any, ...]:
        """Return the index into `log_p` that fixes these variables' values and keeps the other axes whole."""
        for name in self._known(list(values)):
            check_choice(name, values[name], self.states[name])
        return tuple(list(s).index(values[name]) if name in values else slice(None) for name, s in self.states.items())

    def _known(self, names: Sequence[str]) -> tuple[str, ...]:
        """Return the names as a tuple. Refuse any that is not a variable of this table."""
        for name in names:
            check_choice("The variable", name, self.states)
        return tuple(names)

    def _other_axes(self, names: Container[str]) -> tuple[int, ...]:
        return tuple(axis for axis, name in enumerate(self.states) if name not in names)


def log_posterior(log_likelihood: ArrayLike, log_prior: ArrayLike = 0.0) -> Array:
    """Return ln P(hypothesis | data), with the hypotheses along the last axis. The prior is flat by default."""
    joint = check_logs(log_likelihood, "log_likelihood") + check_logs(log_prior, "log_prior")
    evidence = _log_sum(joint, (-1,))
    if np.isinf(evidence).any():
        raise InputError("Every hypothesis gives the data the probability zero. Smooth the likelihoods, or add one.")
    return joint - evidence


def log_softmax(scores: Array) -> Array:
    """Return ln(exp(s) / Σ exp(s)) for each row s, without overflow."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return shifted


def check_counts(counts: Matrix, *, sparse: bool = False, empty: bool = False) -> Matrix:
    """Return counts or probabilities as floats: finite, none negative and, unless `empty` is allowed, not all zero.

    With `sparse`, a sparse matrix is accepted too, and returned in CSR form.
    """
    if is_sparse(counts) and sparse:
        counts = counts.tocsr().astype(float)
        counts.sum_duplicates()
        values = counts.data
    else:
        counts = values = _floats(counts, "The counts")
    total = float(values.sum())
    if not math.isfinite(total) or values.min(initial=0) < 0 or not (total > 0 or empty):
        raise InputError("The counts are negative, missing or all zero. Give counts from 0 up, some of them positive.")
    return counts


def check_logs(values: ArrayLike, name: str) -> Array:
    """Return logarithms of probabilities or weights as floats. Minus infinity is the logarithm of zero."""
    values = _floats(values, name)
    if not values.max(initial=0) < np.inf:
        raise InputError(f"{name} holds NaN or +inf. Give logarithms, with -inf for what is impossible.")
    return values


def _floats(values: ArrayLike, name: str) -> Array:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} cannot be read as an array of numbers. Give a dense, rectangular one.") from None


def _log_sum(log_p: Array, axes: tuple[int, ...]) -> Array:
    from scipy.special import logsumexp

    return logsumexp(log_p, axis=axes, keepdims=True) if axes else log_p


def _shape(states: Mapping[str, Sequence[Any]]) -> tuple[int, ...]:
    """Return the shape of a table of these variables. Refuse one of over `MAX_CELLS` cells."""
    shape = tuple(map(len, states.values()))
    if np.prod(shape, dtype=float) > MAX_CELLS:
        raise InputError(f"A table of shape {shape} has over {MAX_CELLS:,} cells. Use fewer variables or states.")
    return shape
