import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import datasets, decomposition, manifold

from ngramlab.errors import InputError
from ngramlab.estimators.decomposition.isomap import Isomap
from ngramlab.estimators.decomposition.kernel_pca import KernelPCA
from ngramlab.estimators.decomposition.pca import PCA
from ngramlab.estimators.kernel.kernels import gram_matrix
from ngramlab.estimators.numerics.eigen import leading_eigenvectors


def data(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    return random.random((rows, columns)) * (random.random((rows, columns)) < 0.9 / np.arange(1, columns + 1) ** 0.4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "spectrum",
    [
        np.linspace(1, 0, 400),
        np.r_[[2] * 9, np.linspace(1, -5, 391)],
        np.r_[3, 2, 1, [0] * 397],
        0.5 ** np.arange(400),
        np.ones(400),
    ],
    ids=["crowded", "repeated", "low rank", "steep", "identity"],
)
def test_lanczos_finds_a_known_spectrum(spectrum, dtype, caplog):
    Q = np.linalg.qr(np.random.default_rng(1).normal(size=(400, 400)))[0]
    A, tolerance = ((Q * spectrum) @ Q.T).astype(dtype), 2e-4 if dtype == np.float32 else 1e-9
    for count in (3, 12, 50):
        values, vectors = leading_eigenvectors(lambda V: A @ V, 400, count, dtype)
        assert np.allclose(values, spectrum[:count], atol=tolerance) and not caplog.text
        assert np.allclose(A @ vectors, vectors * values, atol=tolerance)
        assert np.allclose(vectors.T @ vectors, np.eye(count), atol=tolerance)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("shape", [(60, 8), (20, 50), (700, 600), (600, 700)])
def test_pca_agrees_with_scikit_learn(form, shape):
    X, new = data(*shape), data(5, shape[1], seed=1)
    ours, theirs = PCA(4, whiten=True).fit(form(X)), decomposition.PCA(4, whiten=True, svd_solver="full").fit(X)
    assert np.allclose(ours.transform(form(new)), theirs.transform(new), atol=1e-6)
    assert np.allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    assert np.allclose(ours.inverse_transform(np.eye(4)), theirs.inverse_transform(np.eye(4)), atol=1e-6)


def test_pca_keeps_a_share_of_the_variance_or_all_there_is(caplog):
    X = data(60, 8)
    assert len(PCA(0.8).fit(X).components_) == decomposition.PCA(0.8).fit(X).n_components_
    X[:, 3], X[:, 4] = 0.1, X[:, 0] + X[:, 1]
    model = PCA(8, whiten=True).fit(X)
    assert len(model.components_) == 6 and "Only 6 of the 8" in caplog.text
    assert np.allclose(model.inverse_transform(model.transform(X)), X)


@pytest.mark.parametrize(
    "model", [PCA(1), KernelPCA(), KernelPCA(kernel="cosine"), KernelPCA(kernel="jaccard", landmarks=5)]
)
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_identical_rows_are_refused(model, form):
    with pytest.raises(InputError, match="All rows are the same"):
        model.fit(form(np.full((30, 3), 0.1)))


@pytest.mark.parametrize("rows", [50, 400])
@pytest.mark.parametrize("kernel", ["linear", "cosine", "rbf", "polynomial", "intersection", "jaccard"])
def test_kernel_pca_agrees_with_scikit_learn(kernel, rows):
    X, new = sp.csr_array(data(rows, 300)), sp.csr_array(data(5, 300, seed=1))
    K, theirs = gram_matrix(X, kernel=kernel), decomposition.KernelPCA(3, kernel="precomputed", eigen_solver="dense")
    ours = KernelPCA(3, kernel)
    assert np.allclose(ours.fit_transform(X), theirs.fit_transform(K), atol=1e-6)
    assert np.allclose(ours.transform(new), theirs.transform(gram_matrix(new, X, kernel)), atol=1e-6)
    assert np.allclose(ours.explained_variance_ratio_, theirs.eigenvalues_ / (K.trace() - K.sum() / rows))


def test_zero_and_negative_eigenvalues_are_dropped():
    A = data(30, 3)
    K = (A * [1, 1, -1]) @ A.T
    model = KernelPCA(10, "precomputed")
    assert model.fit_transform(K).shape == (30, 2) and np.allclose(model.embedding_, model.transform(K))


def test_nystrom_is_exact_when_the_landmarks_span_the_space_and_else_improves_with_more():
    X = data(400, 3)
    exact, rough = (KernelPCA(3, "polynomial", degree=2, landmarks=m).fit(X) for m in (None, 40))
    assert (exact.method_, rough.method_) == ("gram", "nystrom") and rough.approximation_error_ < 1e-9
    assert np.allclose(rough.embedding_, exact.embedding_)
    assert np.allclose(rough.explained_variance_ratio_, exact.explained_variance_ratio_)
    exact, *models = (KernelPCA(2, "intersection", landmarks=m).fit(X) for m in (None, 20, 200))
    errors = [np.abs(np.abs(model.embedding_) - np.abs(exact.embedding_)).mean() for model in models]
    assert errors[1] < min(errors[0], 0.01) and 0 < models[1].approximation_error_ < models[0].approximation_error_


@pytest.mark.parametrize("kernel", ["cosine", "jaccard"])
def test_kernel_pca_of_50_000_rows_needs_little_memory(kernel, monkeypatch):
    monkeypatch.setattr("ngramlab.estimators.decomposition.kernel_pca.LANDMARKS", 200)
    X = sp.vstack([sp.csr_array(data(1000, 300).astype(np.float32))] * 50)
    KernelPCA(kernel=kernel, landmarks=10).fit(X[:50])
    tracemalloc.start()
    coordinates = KernelPCA(kernel=kernel).fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert coordinates.shape == (50_000, 2) and peak < 200e6


def test_isomap_agrees_with_scikit_learn_and_unrolls_a_spiral():
    X = datasets.make_s_curve(320, random_state=0)[0]
    ours, theirs = Isomap().fit(X[:300]), manifold.Isomap(n_neighbors=10).fit(X[:300])
    assert np.allclose(ours.transform(X), theirs.transform(X), atol=1e-6)
    t = np.linspace(3, 12, 200)
    steps = np.diff(Isomap(1, 2).fit_transform(np.c_[t * np.cos(t), t * np.sin(t)])[:, 0])
    assert (steps > 0).all() or (steps < 0).all()
    with pytest.raises(InputError, match="2 unconnected pieces"):
        Isomap().fit(np.r_[X, X + 100])
