"""Many two-class problems on one matrix: each class against the rest, for one or more choices of training rows.

They go to `dual_descent` in blocks, which share each pass over the rows. No part of the matrix is copied.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ngramlab.estimators.checks import Array, Matrix
from ngramlab.estimators.linear.dual_descent import Descent
from ngramlab.estimators.numerics.lanes import NARROW, WIDE, aligned_zeros
from ngramlab.estimators.numerics.newton import Solution
from ngramlab.estimators.numerics.products import column_of, csr_arrays, product
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.progress import task
from ngramlab.runtime.threads import thread_map

#: A shortlist starts from this many evenly spaced rows, and a rough solution of this many sweeps.
_SAMPLED_ROWS, _ROUGH_SWEEPS = 400, 2
#: Each output then adds its best-scoring wrong rows: `_HARD_ROWS`, plus `_HARD_ROWS_A_MEMBER` for each member.
_HARD_ROWS, _HARD_ROWS_A_MEMBER = 50, 3


class Fit(NamedTuple):
    """A choice of training rows. For output k a row costs its weight times `own_costs[k]`, or `rest_costs[k]`."""

    row_weights: Array
    own_costs: Array
    rest_costs: Array
    tol: float

    def signed_costs(self, output: int, members: Array) -> Array:
        """Return each row's cost, which is negative unless the row is among the output's `members`."""
        costs = -self.rest_costs[output] * self.row_weights
        costs[members] = self.own_costs[output] * self.row_weights[members]
        return costs


class Solved(NamedTuple):
    """The solution for some neighbouring outputs of one fit."""

    fit: int
    outputs: slice
    solution: Solution


@dataclass(frozen=True)
class OneAgainstRest:
    """Output k tells the rows `members[k]` from the others. A row may be a member of any number of outputs.

    Features may be scaled for each output, in one of two ways. `scales` has a row an output, or one for all. With
    `smoothing`, feature j is scaled by √|ln(p_j / q_j)|. There p and q are the feature's share of the non-zero entries
    among the members and in the rest, each count raised by `smoothing`. The scales are folded into the weights.

    Among very many outputs, nearly all rows are easy for each. With `shortlist`, a block is solved only on its members,
    a sample of the rest, and the rows that are hard for it (hard negative mining).
    """

    X: Matrix
    members: Sequence[Array]
    fits: Sequence[Fit]
    descent: Descent
    scales: Array | None = None
    smoothing: float | None = None
    shortlist: bool = False

    def solve(self) -> Iterator[Solved]:
        """Yield the solutions, in order of fit and output."""
        blocks = self._blocks()
        with task("Training", len(blocks)) as advance:
            for block, solution in zip(blocks, thread_map(self._solve_block, blocks), strict=True):
                yield from _by_fit(block, solution)
                advance(1)

    def _blocks(self) -> list[Array]:
        """Return the problems that are solved together, as rows of (fit, output).

        The first fit has blocks of its own, so that it does not depend on the others.
        The blocks are the same for any number of threads.
        """
        outputs = len(self.members)
        problems = np.array([(fit, output) for fit in range(len(self.fits)) for output in range(outputs)])
        blocks = []
        for group in filter(len, (problems[:outputs], problems[outputs:])):
            count = 1 if len(group) <= len(NARROW) else max(2, math.ceil(len(group) / len(WIDE)))
            blocks += np.array_split(group, count)
        return blocks

    def _solve_block(self, block: Array) -> Solution:
        """Solve each problem in a lane. Spare lanes have no rows, and so stay at zero."""
        lanes = len(NARROW if len(block) <= len(NARROW) else WIDE)
        signed_costs = np.zeros((self.X.shape[0], lanes))
        for lane, (fit, output) in enumerate(block):
            signed_costs[:, lane] = self.fits[fit].signed_costs(output, self.members[output])
        tol = min(self.fits[fit].tol for fit, _ in block)
        scales = self._squared_scales(block, lanes)
        used = np.flatnonzero(sum(self.fits[fit].row_weights for fit in set(block[:, 0])))
        if self.shortlist:
            used = self._shortlisted(block, used, signed_costs, scales, tol)
        return self.descent.solve(self.X, signed_costs, scales, tol, used)

    def _shortlisted(self, block: Array, used: Array, signed_costs: Array, scales: Array | None, tol: float) -> Array:
        """Return the `used` rows that matter to a block: members, a sample, and the top scorers of a rough fit."""
        members = [self.members[output] for _, output in block]
        is_listed = np.zeros(self.X.shape[0], bool)
        is_listed[np.concatenate([*members, used[:: len(used) // _SAMPLED_ROWS + 1]])] = True
        rough = replace(self.descent, max_iter=_ROUGH_SWEEPS)
        weights = rough.solve(self.X, signed_costs, scales, tol, used[is_listed[used]]).weights
        for own, scores in zip(members, product(self.X, weights)[used].T, strict=False):
            count = min(len(own) + _HARD_ROWS + _HARD_ROWS_A_MEMBER * len(own), len(used))
            is_listed[used[np.argpartition(scores, -count)[-count:]]] = True
        return used[is_listed[used]]

    def _squared_scales(self, block: Array, lanes: int) -> Array | None:
        """Return the square of each feature's scale in each lane, or None if features are not scaled."""
        if self.smoothing is not None:
            return self._log_ratios(block, lanes, float(self.smoothing))
        if self.scales is None:
            return None
        squared = aligned_zeros((self.X.shape[1], lanes), self.X.dtype)
        own = self.scales if len(self.scales) == 1 else self.scales[block[:, 1]]
        squared[:, : len(block)] = own.T**2
        return squared

    def _log_ratios(self, block: Array, lanes: int, smoothing: float) -> Array:
        """Return the squared naive-Bayes scale |ln(p / q)| for each feature and lane.

        To save memory, the same array first holds the members' counts.
        """
        ratios = aligned_zeros((self.X.shape[1], lanes), self.X.dtype)
        fit_of_lane, totals = np.ascontiguousarray(block[:, 0]), self._totals
        among_members = np.empty(len(block))
        for lane, (fit, output) in enumerate(block):
            weights = self.fits[fit].row_weights
            among_members[lane] = _count_features(*self._arrays, self.members[output], weights, ratios, lane)
        added = smoothing * self.X.shape[1]
        log_sum_ratios = np.log((among_members + added) / (totals.sums[fit_of_lane] - among_members + added))
        _to_log_ratios(ratios, totals, fit_of_lane, smoothing, log_sum_ratios)
        return ratios

    @cached_property
    def _arrays(self) -> tuple[Array, Any, Array]:
        return csr_arrays(self.X)

    @cached_property
    def _totals(self) -> "_Totals":
        counts, sums = np.zeros((self.X.shape[1], len(self.fits)), self.X.dtype), np.empty(len(self.fits))
        for k, fit in enumerate(self.fits):
            sums[k] = _count_features(*self._arrays, np.flatnonzero(fit.row_weights), fit.row_weights, counts, k)
        return _Totals(counts, sums, -np.log1p(counts / self.smoothing))


class _Totals(NamedTuple):
    """For each feature and fit, the weight of the rows that have the feature, and for each fit the sum of those."""

    counts: Array
    sums: Array
    #: ln(smoothing / (count + smoothing)), which serves for the many features that no member has.
    absent_log_ratios: Array


@kernel
def _count_features(
    starts: Array, indices: Any, values: Array, rows: Array, weights: Array, counts: Array, column: int
) -> float:
    """Add each row's weight to a `column` of `counts`, for each feature that it has. Return all that was added."""
    total = 0.0
    for i in rows:
        for p in range(starts[i], starts[i + 1]):
            weight = weights[i] if values[np.uint64(p)] != 0 else 0.0
            counts[np.uint64(column_of(indices, p, starts[i])), column] += weight
            total += weight
    return total


@kernel
def _to_log_ratios(counts: Array, totals: _Totals, fit_of_lane: Array, smoothing: float, log_sum_ratios: Array) -> None:
    """Replace the members' counts by |ln(p / q)|: the log ratio of two smoothed counts, less that of their sums."""
    all_counts, _, absent_log_ratios = totals
    for j in range(len(counts)):
        for lane in range(len(fit_of_lane)):
            own, fit = counts[j, lane], np.uint64(fit_of_lane[lane])
            if own == 0:
                log_ratio = absent_log_ratios[j, fit]
            else:
                log_ratio = math.log((own + smoothing) / (max(all_counts[j, fit] - own, 0) + smoothing))
            counts[j, lane] = abs(log_ratio - log_sum_ratios[lane])


def _by_fit(block: Array, solution: Solution) -> Iterator[Solved]:
    """Cut a block's solution where its lanes pass from one fit to the next."""
    for fit in np.unique(block[:, 0]).tolist():
        first, last = np.flatnonzero(block[:, 0] == fit)[[0, -1]]
        lanes, outputs = slice(first, last + 1), slice(block[first, 1], block[last, 1] + 1)
        own = solution._replace(weights=solution.weights[:, lanes], intercepts=solution.intercepts[lanes])
        yield Solved(fit, outputs, own)
