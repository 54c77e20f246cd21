"""Rows with missing values (NaN) under a normal distribution: what the seen values say about the others.

With the precision Λ = Σ⁻¹, and δ a row less the mean, the missing part m given the seen part o is normal, with the
mean -Λ_mm⁻¹ Λ_mo δ_o and the covariance Λ_mm⁻¹. Rows that lack equally many values are solved together.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ngramlab.estimators.checks import Array

#: The small matrices Λ_mm of one batch of rows have about this many cells in all.
_BATCH_CELLS = 1 << 20


class Completion(NamedTuple):
    #: The rows, with each missing value replaced by its conditional mean.
    rows: Array
    #: The log density of each row's seen values alone.
    log_densities: Array
    #: The weighted sum of the rows' conditional covariances: the scatter that filling in with means leaves out.
    uncertainty: Array


def complete(X: Array, mean: Array, covariance: Array, weights: Array | None = None) -> Completion:
    """Condition N(`mean`, `covariance`) on the seen values of each row."""
    n, d = X.shape
    is_missing = np.isnan(X)
    inverse_root = np.linalg.inv(np.linalg.cholesky(covariance))
    precision = inverse_root.T @ inverse_root
    deviations = np.where(is_missing, 0, X - mean)
    pulls = deviations @ precision  # Its missing columns hold Λ_mo δ_o.
    log_determinants = np.full(n, -2 * np.log(inverse_root.diagonal()).sum())
    uncertainty = np.zeros((d, d))
    for rows, missing in _batches(is_missing):
        cells = missing[:, :, None], missing[:, None, :]
        covariances = np.linalg.inv(precision[cells])
        places = rows[:, None], missing
        deviations[places] = -np.einsum("rij,rj->ri", covariances, pulls[places])
        log_determinants[rows] -= np.linalg.slogdet(covariances)[1]  # |Σ_oo| = |Σ| |Λ_mm|
        np.add.at(uncertainty, cells, covariances if weights is None else covariances * weights[rows, None, None])
    # A completed row lies as far from the mean, in the distribution's units, as its seen part does.
    squared_distances = ((deviations @ inverse_root.T) ** 2).sum(axis=1)
    seen = d - is_missing.sum(axis=1)
    log_densities = -(squared_distances + log_determinants + seen * np.log(2 * np.pi)) / 2
    return Completion(np.where(is_missing, mean + deviations, X), log_densities, uncertainty)


def _batches(is_missing: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the numbers of rows that lack equally many values, and for each of those rows the columns that it lacks."""
    counts = is_missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]).tolist():
        alike = np.flatnonzero(counts == count)
        size = max(1, _BATCH_CELLS // count**2)
        for low in range(0, len(alike), size):
            rows = alike[low : low + size]
            yield rows, np.nonzero(is_missing[rows])[1].reshape(len(rows), count)
