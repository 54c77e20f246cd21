import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression

from ngramlab.estimators.linear.dual_descent import Descent
from ngramlab.estimators.linear.one_against_rest import Fit, OneAgainstRest


def weights_of(X, members, descent, cost=3.0, tol=1e-7, **options):
    costs = np.full(len(members), cost)
    solved = OneAgainstRest(X, members, [Fit(np.ones(X.shape[0]), costs, costs, tol)], descent, **options).solve()
    solutions = [part.solution for part in solved]
    return np.hstack([s.weights for s in solutions]), np.concatenate([s.intercepts for s in solutions])


def test_the_logistic_loss_reaches_the_minimum_that_liblinear_finds():
    random = np.random.default_rng(0)
    X, has_label = random.random((40, 30)) * (random.random((40, 30)) < 0.2), random.random((40, 3)) < 0.4
    W, b = weights_of(sp.csr_array(X), list(map(np.flatnonzero, has_label.T)), Descent(logistic=True))
    for k, y in enumerate(has_label.T):
        peer = LogisticRegression(C=3, solver="liblinear", tol=1e-10).fit(X, y)  # It penalises the intercept too.
        assert np.append(W[:, k], b[k]) == pytest.approx(np.append(peer.coef_, peer.intercept_), abs=1e-4)


def test_naive_bayes_scaling_is_that_of_its_formula():
    random = np.random.default_rng(0)
    X, has_label = random.random((40, 30)) * (random.random((40, 30)) < 0.2), random.random((40, 6)) < 0.2
    p, q = (rows.T.astype(float) @ (X != 0) + 0.25 for rows in (has_label, ~has_label))
    scales = np.sqrt(np.abs(np.log((p / p.sum(axis=1, keepdims=True)) / (q / q.sum(axis=1, keepdims=True)))))
    problem = sp.csr_array(X), list(map(np.flatnonzero, has_label.T)), Descent()
    assert weights_of(*problem, smoothing=0.25)[0] == pytest.approx(weights_of(*problem, scales=scales)[0], abs=1e-5)


def test_a_shortlist_ranks_the_outputs_as_all_the_rows_do():
    random = np.random.default_rng(0)
    topics = sp.random_array((300, 2000), density=0.005, rng=random, format="csr", dtype=np.float32)
    X, new = (
        sp.csr_array(topics[rows] + sp.random_array((len(rows), 2000), density=0.02, rng=random, dtype=np.float32))
        for rows in (np.arange(1500) // 5, np.arange(300))
    )
    members, descent = np.arange(1500).reshape(300, 5)[:32], Descent(intercept_prior=-1)
    full, short = (weights_of(X, members, descent, tol=0.05, shortlist=flag) for flag in (False, True))
    assert not np.array_equal(full[0], short[0])
    for W, b in (full, short):
        assert ((new[:32] @ W + b).argmax(axis=1) == np.arange(32)).mean() > 0.95
    assert np.abs(new @ (full[0] - short[0])).mean() < 0.1
