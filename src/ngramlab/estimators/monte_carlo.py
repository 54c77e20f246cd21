"""Expectations by sampling: directly, by importance weights, or along Metropolis chains with their diagnostics."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_count, check_matrix, check_vector
from ngramlab.estimators.moments import Estimate, tails
from ngramlab.estimators.probability import check_logs, log_posterior
from ngramlab.estimators.simulation import sampler
from ngramlab.progress import log, task

#: Chains count as converged when every R-hat is below the first, and every effective size above the second.
MAX_R_HAT, MIN_EFFECTIVE_SIZE = 1.05, 100
_WARMUP_STAGES = (0.1, 0.15, 0.25, 0.35, 0.15)


@dataclass(frozen=True)
class Chains:
    """Draws with shape (chains, steps, parameters), and for each parameter the evidence that they can be trusted."""

    draws: Array
    acceptance: float
    r_hat: Array
    effective_size: Array

    @property
    def converged(self) -> bool:
        return bool(self.r_hat.max() < MAX_R_HAT and self.effective_size.min() > MIN_EFFECTIVE_SIZE)

    @property
    def pooled(self) -> Array:
        """All the draws, with a row each."""
        return self.draws.reshape(-1, self.draws.shape[2])

    @property
    def monte_carlo_error(self) -> Array:
        """How far each mean may be from the one that endless chains would give."""
        return self.pooled.std(axis=0) / np.sqrt(self.effective_size)

    def summary(self, level: float = 0.95) -> Estimate:
        """Return each parameter's mean, standard deviation and central credible interval."""
        low, high = np.quantile(self.pooled, tails(level), axis=0)
        return Estimate(self.pooled.mean(axis=0), self.pooled.std(axis=0, ddof=1), low, high)


def expectation(
    function: Callable[[Array], Any],
    source: Any,
    draws: int = 100_000,
    log_weight: Callable[[Array], Any] | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Estimate:
    """Return the mean of `function` over draws from `source`, a distribution or `(generator, count) -> draws`.

    The functions take all the draws at once. With `log_weight`, ln(target / source density) up to a constant, the
    mean is under the target: Σ w f with the error √Σ w² (f - mean)², for weights that sum to 1.
    """
    x = sampler(source)(np.random.default_rng(seed), check_count("draws", draws, 2))
    f = check_vector(function(x), draws, "The function")
    w = np.full(draws, 1 / draws) if log_weight is None else np.exp(log_posterior(log_weight(x)))
    if log_weight is not None and 1 / (w @ w) < MIN_EFFECTIVE_SIZE:
        log.warning("The weights leave %.0f effective draws. Draw from nearer the target.", 1 / (w @ w))
    mean = float(w @ f)
    error = float(np.linalg.norm(w * (f - mean)))
    return Estimate(mean, error, *(mean + error * special.ndtri(tails(level))).tolist())


def metropolis(
    log_density: Callable[[Array], Any],
    start: Any,
    steps: int = 5000,
    *,
    chains: int = 4,
    warmup: int = 2000,
    scale: Any = 1.0,
    batched: bool = False,
    seed: int = 0,
) -> Chains:
    """Sample from a density known up to a constant, by a random walk with normal proposals.

    `log_density` takes one point or, if `batched`, a matrix with a point for each chain. `scale` is a first guess at
    the spread: a number, one for each parameter, or a matrix L with the covariance LL'. The chains start that far
    apart. The warm-up tunes the proposal's shape and size and is thrown away; the proposal is then fixed, so the
    draws have exactly the target as their limit.
    """
    start = check_vector(np.atleast_1d(start), name="start")
    steps, warmup, d = check_count("steps", steps, 4), check_count("warmup", warmup, 0), len(start)
    root = check_matrix(scale) if np.ndim(scale) == 2 else np.diag(check_vector(np.resize(scale, d), name="scale"))
    if root.shape != (d, d) or np.linalg.slogdet(root)[0] == 0:
        raise InputError(f"scale does not span the {d} parameters. Give each of them a positive spread.")

    def density(points: Array) -> Array:
        return check_logs(log_density(points) if batched else list(map(log_density, points)), "log_density").ravel()

    random = np.random.default_rng(seed)
    points = _scatter(density, start, random.standard_normal((check_count("chains", chains), d)) @ root.T)
    size = 2.38 / math.sqrt(d)
    with task("Sampling", warmup + steps) as advance:
        for stage, share in enumerate(_WARMUP_STAGES if warmup >= 20 else ()):
            draws, _, size = _walk(density, points, root, size, int(share * warmup), random, advance, tune=True)
            points = draws[:, -1]
            if stage < len(_WARMUP_STAGES) - 1:
                root, size = _reshaped(root * size * math.sqrt(d) / 2.38, draws), 2.38 / math.sqrt(d)
        draws, acceptance, _ = _walk(density, points, root, size, steps, random, advance, tune=False)
    result = Chains(draws, acceptance, r_hat(draws), effective_size(draws))
    if not result.converged:
        log.warning(
            "The chains did not converge (R-hat %.2f, %.0f effective draws). Take more steps.",
            *(result.r_hat.max(), result.effective_size.min()),
        )
    return result


def r_hat(draws: Any) -> Array:
    """Return √(variance of all draws / variance within half-chains) for each parameter: near 1 once chains agree."""
    _, within, overall = _split_variances(draws)
    return np.sqrt(np.divide(overall, within, out=np.full_like(within, np.inf), where=within > 0))


def effective_size(draws: Any) -> Array:
    """Return how many independent draws the chains are worth: N / (1 + 2 Σ autocorrelations).

    The sum runs over Geyer's initial monotone sequence of pairs of lags.
    """
    halves, within, overall = _split_variances(draws)
    m, n, d = halves.shape
    spectrum = np.abs(np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * n, axis=1)) ** 2
    autocovariance = np.fft.irfft(spectrum.mean(axis=0), axis=0)[: n - n % 2] / n
    correlation = 1 - (within - autocovariance) / np.where(overall > 0, overall, 1)
    pairs = np.minimum.accumulate(correlation.reshape(-1, 2, d).sum(axis=1)).clip(min=0)
    return m * n / np.maximum(2 * pairs.sum(axis=0) - 1, 1 / math.log10(m * n))


def _split_variances(draws: Any) -> tuple[Array, Array, Array]:
    draws = np.atleast_3d(draws)
    n = draws.shape[1] // 2
    if n < 2 or not np.isfinite(draws).all():
        raise InputError("Give finite draws with shape (chains, steps, parameters), and four steps or more.")
    halves = np.concatenate([draws[:, :n], draws[:, -n:]])
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    return halves, within, within * (n - 1) / n + halves.mean(axis=1).var(axis=0, ddof=1)


def _scatter(density: Callable[[Array], Array], start: Array, offsets: Array) -> Array:
    """Return a point near `start` for each chain, drawing in those that fall where the density is zero."""
    if not np.isfinite(density(start + 0 * offsets)).all():
        raise InputError("The density is zero at the start. Start from a possible point.")
    for _ in range(30):
        outside = np.isinf(density(start + offsets))
        offsets[outside] /= -2
        if not outside.any():
            break
    return start + offsets * ~outside[:, None]


def _walk(
    density: Callable[[Array], Array],
    points: Array,
    root: Array,
    size: float,
    steps: int,
    random: np.random.Generator,
    advance: Callable[[float], None],
    tune: bool,
) -> tuple[Array, float, float]:
    """Return the draws, the share accepted and the step size, which `tune` steers towards the best acceptance."""
    chains, d = points.shape
    moves = random.standard_normal((steps, chains, d)) @ root.T
    thresholds = -random.standard_exponential((steps, chains))
    draws, current, accepted, best = np.empty((chains, steps, d)), density(points), 0, 0.234 + 0.2 / d
    for step in range(steps):
        proposals = points + size * moves[step]
        proposed = density(proposals)
        accept = proposed - current > thresholds[step]
        draws[:, step] = points = np.where(accept[:, None], proposals, points)
        current, taken = np.where(accept, proposed, current), np.count_nonzero(accept)
        accepted += int(taken)
        if tune:
            size *= math.exp(3 * (taken / chains - best) / math.sqrt(step + 1))
        if step % 100 == 99:
            advance(100)
    return draws, accepted / (chains * steps), size


def _reshaped(root: Array, draws: Array) -> Array:
    """Return a root of the draws' covariance, shrunk towards the last proposal while the draws are few."""
    d = len(root)
    recent = draws[:, draws.shape[1] // 4 :].reshape(-1, d)
    white = np.linalg.solve(root, (recent - recent.mean(axis=0)).T)
    prior = 10 * d * d
    return root @ np.linalg.cholesky((white @ white.T + prior * np.eye(d)) / (len(recent) + prior))
