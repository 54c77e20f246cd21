"""Expectations by sampling: directly, by importance weights, or along Metropolis chains."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_count, check_matrix, check_vector
from ngramlab.estimators.inference.diagnostics import MIN_EFFECTIVE_SIZE, Chains
from ngramlab.estimators.inference.moments import Estimate, critical_z
from ngramlab.estimators.inference.probability import check_logs, log_posterior
from ngramlab.estimators.inference.simulation import Population, sampler
from ngramlab.runtime.progress import log, task

#: Shares of the warm-up. After each but the last, the proposal takes the shape of that stage's draws.
_WARMUP_STAGES = (0.1, 0.15, 0.25, 0.35, 0.15)


def expectation(
    function: Callable[[Array], ArrayLike],
    source: Population,
    draws: int = 100_000,
    log_weight: Callable[[Array], ArrayLike] | None = None,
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
    effective_draws = 1 / (w @ w)
    if log_weight is not None and effective_draws < MIN_EFFECTIVE_SIZE:
        log.warning("The weights leave %.0f effective draws. Draw from nearer the target.", effective_draws)
    mean = float(w @ f)
    error = float(np.linalg.norm(w * (f - mean)))
    return Estimate(mean, error, mean - error * critical_z(level), mean + error * critical_z(level))


def metropolis(
    log_density: Callable[[Array], ArrayLike],
    start: ArrayLike,
    steps: int = 5000,
    *,
    chains: int = 4,
    warmup: int = 2000,
    scale: ArrayLike = 1.0,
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
        values = log_density(points) if batched else np.array([log_density(point) for point in points])
        return check_logs(values, "log_density").ravel()

    random = np.random.default_rng(seed)
    offsets = random.standard_normal((check_count("chains", chains), d)) @ root.T
    points = _starting_points(density, start, offsets)
    size = best_size = 2.38 / math.sqrt(d)  # The best step on a normal target, in units of its own spread.
    with task("Sampling", warmup + steps) as advance:
        for stage, share in enumerate(_WARMUP_STAGES if warmup >= 20 else ()):
            draws, _, size = _walk(density, points, root, size, int(share * warmup), random, advance, tune=True)
            points = draws[:, -1]
            if stage < len(_WARMUP_STAGES) - 1:
                root = _adapted_root(root * size / best_size, draws)
                size = best_size
        draws, acceptance, _ = _walk(density, points, root, size, steps, random, advance, tune=False)
    result = Chains.of(draws, acceptance)
    if not result.converged:
        log.warning(
            "The chains did not converge (R-hat %.2f, %.0f effective draws). Take more steps.",
            result.r_hat.max(),
            result.effective_size.min(),
        )
    return result


def independent_metropolis(
    log_density: Callable[[Array], Array], peak: Array, root: Array, steps: int, seed: int, chains: int = 4
) -> Chains:
    """Sample from a density that is close to the normal at `peak` with the covariance `root @ root.T`.

    Every proposal is a fresh draw from a Student's t of that shape, so `log_density` gets them all in one call, and
    each one accepted is an independent draw. Where few are accepted, the guess was poor: use `metropolis`.
    """
    random, d = np.random.default_rng(seed), len(peak)
    freedom = 10 + 4 * d
    z = random.standard_normal((chains * steps, d))
    z /= np.sqrt(random.gamma(freedom / 2, 2 / freedom, (chains * steps, 1)))
    points = peak + z @ root.T
    log_weights = (log_density(points) + (freedom + d) / 2 * np.log1p((z * z).sum(axis=1) / freedom)).tolist()
    held = list(range(len(points)))  # The proposal at which the chain stands after each step.
    # An exponential draw is -ln(uniform), so this is the Metropolis-Hastings test in logarithms.
    for i, allowance in enumerate(random.standard_exponential(len(points)).tolist()):
        is_first_of_chain = i % steps == 0
        if not (is_first_of_chain or log_weights[i] + allowance > log_weights[held[i - 1]]):
            held[i] = held[i - 1]
    return Chains.of(points[held].reshape(chains, steps, d), len(set(held)) / len(held))


def _starting_points(density: Callable[[Array], Array], start: Array, offsets: Array) -> Array:
    """Return `start` plus an offset for each chain. Offsets that land where the density is zero are shrunk in place."""
    if not np.isfinite(density(np.tile(start, (len(offsets), 1)))).all():
        raise InputError("The density is zero at the start. Start from a possible point.")
    for _ in range(30):
        outside = np.isinf(density(start + offsets))
        offsets[outside] /= -2  # Try the other side, at half the distance.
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
    """Run the chains from `points`, with normal proposals of the covariance size² `root @ root.T`.

    Return the draws, the share accepted and the last `size`, which `tune` steers towards the best acceptance rate.
    """
    chains, d = points.shape
    moves = random.standard_normal((steps, chains, d)) @ root.T
    thresholds = -random.standard_exponential((steps, chains))  # Distributed as the logarithm of a uniform.
    best_acceptance = 0.234 + 0.2 / d  # The optimum is about 0.44 in one dimension, and 0.234 in many.
    draws, current, accepted = np.empty((chains, steps, d)), density(points), 0
    for step in range(steps):
        proposals = points + size * moves[step]
        proposed = density(proposals)
        accept = proposed - current > thresholds[step]
        points = np.where(accept[:, None], proposals, points)
        current = np.where(accept, proposed, current)
        draws[:, step] = points
        taken = int(np.count_nonzero(accept))
        accepted += taken
        if tune:
            size *= math.exp(3 * (taken / chains - best_acceptance) / math.sqrt(step + 1))
        if step % 100 == 99:
            advance(100)
    return draws, accepted / (chains * steps), size


def _adapted_root(root: Array, draws: Array) -> Array:
    """Return a square root of the covariance of the draws' last three quarters, for the next proposal.

    It is shrunk towards the last proposal's `root`, the more so the fewer the draws are.
    """
    d = len(root)
    recent = draws[:, draws.shape[1] // 4 :].reshape(-1, d)
    whitened = np.linalg.solve(root, (recent - recent.mean(axis=0)).T)
    prior = 10 * d * d  # The last proposal counts for this many draws.
    return root @ np.linalg.cholesky((whitened @ whitened.T + prior * np.eye(d)) / (len(recent) + prior))
