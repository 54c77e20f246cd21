import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import cluster, datasets, metrics, mixture

from ngramlab.errors import InputError
from ngramlab.estimators.clusters.kmeans import KMeans
from ngramlab.estimators.clusters.mixtures import GaussianMixture

X, BLOBS = datasets.make_blobs([300, 200, 100], 4, cluster_std=[1, 2, 1.5], random_state=3)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("k", [1, 3, 11, 20])
def test_k_means_takes_lloyd_s_steps_exactly(form, k):
    ours, theirs = KMeans(k, init=X[:k], tol=0).fit(form(X)), cluster.KMeans(k, init=X[:k], tol=0).fit(X)
    assert metrics.adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert np.isclose(ours.inertia_, theirs.inertia_) and np.isclose(ours.score(X), -theirs.inertia_)
    assert np.array_equal(ours.predict(X), ours.labels_)


def test_k_means_finds_blobs_largest_first_even_far_from_the_origin():
    for rows in (X, X + 1e9, (X + 1e4).astype(np.float32)):
        assert np.mean(KMeans(3).fit(rows).labels_ == BLOBS) > 0.99


def test_k_means_is_the_same_whether_runs_or_rows_share_the_threads(monkeypatch):
    rows, found = np.random.default_rng(0).normal(size=(9000, 4)), []
    for threads in "127":
        monkeypatch.setenv("NGRAM_THREADS", threads)
        found.append(KMeans(20, n_init=2, tol=0.01).fit(rows).centres_.tobytes())
    assert len(set(found)) == 1


def test_no_cluster_stays_empty_and_too_few_different_rows_are_refused():
    assert set(KMeans(3, init=[X[0], X[0] + 1e3, X[0] + 2e3]).fit(X).labels_) == {0, 1, 2}
    with pytest.raises(InputError, match="only 2 different rows"):
        KMeans(3).fit(np.tile(X[:2], (10, 1)))


@pytest.mark.parametrize(("ours", "theirs"), [("full", "full"), ("diagonal", "diag"), ("spherical", "spherical")])
def test_a_mixture_agrees_with_scikit_learn(ours, theirs):
    ours = GaussianMixture(3, ours, floor=0, tol=1e-10).fit(X)
    theirs = mixture.GaussianMixture(3, covariance_type=theirs, reg_covar=0, tol=1e-10, random_state=0).fit(X)
    order = np.argsort(-theirs.weights_)
    assert np.allclose(ours.covariances_, theirs.covariances_[order], atol=1e-4)
    assert np.allclose(ours.predict_proba(X), theirs.predict_proba(X)[:, order], atol=1e-4)
    assert np.allclose(ours.log_density(X), theirs.score_samples(X), atol=1e-4) and np.isclose(
        ours.bic(X), theirs.bic(X)
    )
    rows, labels = ours.sample(20_000)
    again = GaussianMixture(1, ours.covariance).fit(rows[labels == 1])
    assert np.allclose(again.means_[0], ours.means_[1], atol=0.1)
    assert np.allclose(again.covariances_[0], ours.covariances_[1], atol=0.3)


def test_the_floor_follows_the_units_and_stops_a_collapse():
    assert np.array_equal(GaussianMixture(3).fit(X * 1e-6).predict(X * 1e-6), GaussianMixture(3).fit(X).predict(X))
    flat = np.c_[X, np.zeros(600)]
    assert np.isfinite(GaussianMixture(3).fit(flat).score(flat))
    with pytest.raises(InputError, match="collapsed"):
        GaussianMixture(3, floor=0).fit(flat)


def test_weighted_k_means_agrees_with_scikit_learn():
    weights = np.arange(600) % 4
    ours, theirs = KMeans(5, init=X[:5], tol=0), cluster.KMeans(5, init=X[:5], tol=0)
    labels = [model.fit_predict(X, sample_weight=weights) for model in (ours, theirs)]
    assert metrics.adjusted_rand_score(*labels) == 1 and np.isclose(ours.inertia_, theirs.inertia_)
    assert ours.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()
