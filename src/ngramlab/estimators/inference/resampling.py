"""The bootstrap: the uncertainty of any statistic, from its values on resamples of the rows."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_choice, check_count
from ngramlab.estimators.inference.moments import Estimate, tails
from ngramlab.runtime.threads import thread_map

#: A function of a sample, such as `np.median`.
Statistic = Callable[..., Array | float | np.number]

#: Resamples are drawn this many values at a time, which bounds memory.
BATCH_VALUES = 1 << 17
#: Above this many rows, the jackknife leaves out random groups of rows instead of single ones.
JACKKNIFE_GROUPS = 500


@dataclass(frozen=True)
class Bootstrap(Estimate):
    """An estimate, its `bias` (the resamples' mean less the estimate), and its value on each resample."""

    bias: Any
    replicates: Array


def bootstrap(
    data: ArrayLike | tuple[ArrayLike, ...],
    statistic: Statistic = np.mean,
    resamples: int = 2000,
    level: float = 0.95,
    method: str = "bca",
    seed: int = 0,
) -> Bootstrap:
    """Resample the rows of `data` with replacement. A tuple of arrays keeps its rows paired: `statistic(*data)`.

    The statistic may be a number or an array. `method` is "percentile", "basic", or "bca", which corrects the
    percentiles for bias and skew. For dependent data, such as text, make each row the totals of one long block.
    """
    check_choice("method", method, ("bca", "percentile", "basic"))
    arrays = [np.asarray(part) for part in (data if isinstance(data, tuple) else (data,))]
    sizes = [len(part) if part.ndim else 0 for part in arrays]
    if len(set(sizes)) != 1 or sizes[0] < 2:
        raise InputError(f"The data has {sizes} rows. Give two or more, and as many in each array.")
    n, resamples = sizes[0], check_count("resamples", resamples, 2)
    quantiles = np.array(tails(level))
    estimate = _finite(statistic(*arrays))
    at_once = len(arrays) == 1 and arrays[0].ndim == 1 and estimate.ndim == 0 and takes_axis(statistic)
    batch = max(1, BATCH_VALUES // n)

    def replicate(first: int) -> Any:
        rows = np.random.default_rng([seed, first]).integers(n, size=(min(batch, resamples - first), n))
        if at_once:
            return statistic(arrays[0].take(rows), axis=-1)
        return [statistic(*(part.take(row, axis=0) for part in arrays)) for row in rows]

    # Only numpy's own functions are known to be safe in threads.
    run: Any = thread_map if at_once and getattr(statistic, "__module__", "") == "numpy" else map
    replicates = _finite(np.concatenate(list(run(replicate, range(0, resamples, batch)))))
    flat = replicates.reshape(resamples, -1)
    if method == "bca":
        levels = _bca_levels(flat, estimate.ravel(), _jackknife(arrays, statistic, seed), quantiles)
        ends = np.array([np.quantile(values, at) for values, at in zip(flat.T, levels.T, strict=True)]).T
    else:
        ends = np.quantile(flat, quantiles, axis=0)
    ends = ends.reshape(2, *estimate.shape)
    low, high = 2 * estimate - ends[::-1] if method == "basic" else ends
    error, bias = replicates.std(axis=0, ddof=1), replicates.mean(axis=0) - estimate
    estimate = estimate[()]  # An array without axes becomes a number.
    return Bootstrap(estimate=estimate, standard_error=error, low=low, high=high, bias=bias, replicates=replicates)


def takes_axis(statistic: Statistic) -> bool:
    """Whether a statistic can work on many samples in one call, as numpy's do."""
    try:
        return "axis" in inspect.signature(statistic).parameters
    except ValueError:  # Some built-in functions have no signature.
        return False


def _jackknife(arrays: list[Array], statistic: Statistic, seed: int) -> Array:
    """Return the statistic with each row, or each of `JACKKNIFE_GROUPS` groups of rows, left out in turn."""
    n = len(arrays[0])
    groups = min(n, JACKKNIFE_GROUPS)
    group = np.random.default_rng(seed).permutation(n) % groups
    values = np.array([statistic(*(part[group != g] for part in arrays)) for g in range(groups)])
    return _finite(values).reshape(groups, -1)


def _bca_levels(replicates: Array, estimate: Array, jackknife: Array, quantiles: Array) -> Array:
    """Return Efron's Φ(z0 + (z0 + z) / (1 - a (z0 + z))), for the median bias z0 and the acceleration a."""
    from scipy.special import ndtr, ndtri

    below = ((replicates < estimate).mean(axis=0) + (replicates <= estimate).mean(axis=0)) / 2
    z0 = ndtri(below.clip(0.5 / len(replicates), 1 - 0.5 / len(replicates)))
    influence = jackknife.mean(axis=0) - jackknife
    length = np.linalg.norm(influence, axis=0)
    varies = (np.ptp(jackknife, axis=0) > 0) & (length > 0)  # Equal values differ from their rounded mean.
    a = (np.divide(influence, length, out=np.zeros_like(influence), where=varies) ** 3).sum(axis=0) / 6
    z = z0 + ndtri(quantiles)[:, None]
    return ndtr(z0 + z / np.maximum(1 - a * z, 1e-9))


def _finite(values: ArrayLike) -> Array:
    values = np.asarray(values, dtype=float)
    if not np.isfinite(values).all():
        raise InputError("The statistic is not finite on the data or a resample. Drop missing values, or add rows.")
    return values
