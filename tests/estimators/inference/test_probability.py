import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, special

from ngramlab import estimators as est
from ngramlab.errors import InputError, UsageError

Table = est.ProbabilityTable


def test_a_positive_test_for_a_rare_illness_on_paper():
    illness = Table.from_counts([1, 99], {"ill": [True, False]})
    test = Table.from_counts([[9, 1], [1, 19]], {"test": ["+", "-"], "ill": [True, False]}, given=["ill"])
    joint = illness * test
    assert joint.probability(test="+") == pytest.approx(0.009 + 0.0495)
    assert joint.observe(test="+").probability(ill=True) == pytest.approx(0.009 / 0.0585)
    assert joint.conditional("test").probability(test="+", ill=True) == pytest.approx(0.009 / 0.0585)
    np.testing.assert_allclose(joint.marginal("test", "ill").p, joint.p.T)
    with pytest.raises(UsageError, match="conditional on 'ill'"):
        test.probability(test="+")
    with pytest.raises(UsageError, match="Both tables"):
        joint * illness


def test_a_table_from_data_counts_rows():
    table = Table.from_data({"a": ["x", "x", "y"], "b": [0, 1, 1]})
    np.testing.assert_allclose(table.p * 3, [[1, 1], [0, 1]])
    with pytest.raises(InputError, match="probability zero"):
        table.observe(a="y", b=0)


def test_bayes_rule_survives_tiny_likelihoods():
    found = est.log_posterior([-1e5, -1e5 + np.log(3), -np.inf], np.log([0.5, 0.25, 0.25]))
    np.testing.assert_allclose(np.exp(found), [0.4, 0.6, 0])


def test_expectations_lie_within_their_error():
    plain = est.expectation(np.square, est.Normal.known())
    assert plain.low < 1 < plain.high and plain.standard_error == pytest.approx((2 / 1e5) ** 0.5, rel=0.03)
    wide, target = est.Normal.known(0, 9), est.Normal.known(2, 1)
    weighted = est.expectation(np.square, wide, log_weight=lambda x: target.log_density(x) - wide.log_density(x) + 900)
    assert abs(weighted.estimate - 5) < 3 * weighted.standard_error < 0.1


def test_metropolis_learns_a_badly_scaled_normal():
    target = est.MultivariateNormal.known([3, -100], [[0.01, 4.5], [4.5, 2500]])
    chains = est.metropolis(target.log_density, [0, 0], batched=True)
    assert chains.converged and 0.2 < chains.acceptance < 0.5
    assert np.all(np.abs(chains.summary().estimate - target.mean_) < 4 * chains.monte_carlo_error)
    np.testing.assert_allclose(np.cov(chains.pooled.T), target.covariance_, rtol=0.1)


def test_metropolis_respects_a_boundary():
    chains = est.metropolis(lambda x: -x[0] if x[0] > 0 else -np.inf, 0.1)
    assert chains.pooled.min() > 0 and chains.pooled.mean() == pytest.approx(1, abs=0.1)
    with pytest.raises(InputError, match="zero at the start"):
        est.metropolis(lambda x: -np.inf, 0)


def test_chains_stuck_in_separate_modes_are_reported(caplog):
    chains = est.metropolis(lambda x: -(((abs(x) - 1) / 0.001) ** 2), 0, 200, chains=8, warmup=0, scale=0.01)
    assert not chains.converged and "did not converge" in caplog.text


def test_diagnostics_of_an_autoregression():
    draws = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(4, 20_000)))
    assert est.effective_size(draws)[0] == pytest.approx(80_000 * 0.2 / 1.8, rel=0.1)
    assert est.r_hat(draws)[0] < 1.01 < 1.2 < est.r_hat(draws + np.arange(4)[:, None] * 2)[0]


@given(seed=st.integers(0, 10_000), n=st.integers(1, 6), spread=st.sampled_from([1, 2000]), shared=st.booleans())
def test_beliefs_equal_enumeration_on_any_forest(seed, n, spread, shared):
    random, k = np.random.default_rng(seed), 3
    name = random.permutation(n)
    edges = [random.permutation(name[[i, random.integers(i)]]) for i in range(1, n) if random.random() < 0.85]
    nodes, tables = spread * random.normal(size=(n, k)), spread * random.normal(size=(len(edges) + 1, k, k))
    nodes[:, 1:][random.random((n, k - 1)) < 0.2] = -np.inf
    tables[:, 1:][random.random((len(tables), k - 1, k)) < 0.4] = -np.inf
    states = np.array(list(itertools.product(range(k), repeat=n)))
    scores = nodes[np.arange(n), states].sum(axis=1)
    for e, (a, b) in enumerate(edges):
        scores += tables[0 if shared else e, states[:, a], states[:, b]]
    found = est.propagate_beliefs(nodes, tables[0] if shared else tables[:-1], edges)
    assert found.log_partition == pytest.approx(special.logsumexp(scores))
    assert found.best.tolist() == states[scores.argmax()].tolist()
    expected = [np.bincount(column, special.softmax(scores), k) for column in states.T]
    np.testing.assert_allclose(found.marginals, expected, atol=1e-9)


def test_a_long_chain_without_evidence_settles_to_its_stationary_distribution():
    nodes = np.zeros((100_000, 2))
    nodes[0, 1] = -np.inf
    found = est.propagate_beliefs(nodes, np.log([[0.9, 0.1], [0.3, 0.7]]))
    np.testing.assert_allclose(found.marginals[[0, 1, -1]], [[1, 0], [0.9, 0.1], [0.75, 0.25]])
    assert found.log_partition == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize(
    ("edges", "table", "cause"),
    [
        ([(0, 1), (1, 2), (2, 0)], 0, "loop"),
        ([(0, 0)], 0, "loop"),
        ([(0, 3)], 0, "0 to 2"),
        (None, -np.inf, "probability zero"),
        (None, np.nan, "NaN"),
    ],
)
def test_impossible_graphs_are_refused(edges, table, cause):
    with pytest.raises(InputError, match=cause):
        est.propagate_beliefs(np.zeros((3, 2)), np.full((2, 2), table), edges)
