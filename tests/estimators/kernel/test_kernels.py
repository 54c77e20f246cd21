import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.kernel.kernels import Kernel, gram_matrix
from ngramlab.estimators.kernel.smo import WORKING_SET, KernelCache
from ngramlab.estimators.kernel.svm import KernelSVM
from ngramlab.estimators.selection.validation import cross_validate

random = np.random.default_rng(0)
X, Y = (random.random((n, 12)) * (random.random((n, 12)) < 0.5) for n in (700, 37))
X[3] = 0
LABELS = np.digitize(X[:, 0] + np.sin(3 * X[:, 1]) + 0.2 * random.normal(size=700), [0.3, 0.9])


def intersection(A, B):
    return np.minimum(A[:, None], B).sum(axis=2)


def jaccard(A, B):
    union = np.maximum(A[:, None], B).sum(axis=2)
    return np.divide(intersection(A, B), union, out=np.ones_like(union), where=union > 0)


ORACLES = {
    "linear": pairwise.linear_kernel,
    "cosine": pairwise.cosine_similarity,
    "rbf": lambda A, B: pairwise.rbf_kernel(A, B, 0.3),
    "polynomial": lambda A, B: pairwise.polynomial_kernel(A, B, gamma=0.3),
    "intersection": intersection,
    "jaccard": jaccard,
}


@pytest.mark.parametrize("name", ORACLES)
def test_each_kernel_equals_its_definition_dense_or_sparse(name):
    A, oracle = X[:100], ORACLES[name]
    for first, second in [(np.array, np.array), (sp.csr_array, sp.csr_matrix), (np.array, sp.csr_array)]:
        assert np.allclose(gram_matrix(first(A), second(Y), name, gamma=0.3), oracle(A, Y))
        assert np.allclose(gram_matrix(second(A), kernel=name, gamma=0.3), oracle(A, A))
        assert np.allclose(Kernel(name, 0.3, 3, 1).diagonal(second(A)), oracle(A, A).diagonal())
    single = gram_matrix(sp.csr_array(A.astype(np.float32)), kernel=name, gamma=0.3)
    assert single.dtype == np.float32 and np.allclose(single, oracle(A, A), atol=1e-5)


def test_jaccard_on_sets_is_scipy_s():
    assert np.allclose(gram_matrix(X[:50] > 0, kernel="jaccard"), 1 - cdist(X[:50] > 0, X[:50] > 0, "jaccard"))


def test_the_default_rbf_ignores_units_and_origin():
    assert np.allclose(gram_matrix(Y * 1000 + 1e9, kernel="rbf"), gram_matrix(Y, kernel="rbf"))


def test_what_a_kernel_cannot_take_is_refused():
    with pytest.raises(InputError, match="Column 1 has a negative"):
        gram_matrix([[1, -1]], kernel="intersection")
    with pytest.raises(InputError, match="overflows"):
        gram_matrix([[1e100]], kernel="polynomial", gamma=1)
    with pytest.raises(UsageError, match="each pair"):
        gram_matrix(Y, kernel=lambda A, B: A)
    with pytest.raises(InputError, match="square"):
        KernelSVM(kernel="precomputed").fit(X, LABELS)
    with pytest.raises(InputError, match="symmetric"):
        KernelSVM(kernel="precomputed").fit(X[:12], LABELS[:12])


@pytest.mark.parametrize("rows", [100, 700])
@pytest.mark.parametrize("settings", [{}, {"C": 20}, {"kernel": "linear"}, {"class_weight": "balanced"}, {"C": 1e-3}])
def test_the_kernel_svm_agrees_with_libsvm(rows, settings):
    data = X[:rows], LABELS[:rows] == 0
    ours, theirs = (model(gamma=0.5, tol=1e-6, **settings).fit(*data) for model in (KernelSVM, SVC))
    assert ours.converged_ and np.allclose(ours.decision_function(Y), theirs.decision_function(Y), atol=1e-3)
    assert len(set(ours.support_) ^ set(theirs.support_)) <= 2


def test_several_classes_are_one_against_the_rest_however_the_kernel_is_given():
    K = intersection(X[:300], X[:300])
    expected = OneVsRestClassifier(SVC(kernel="precomputed", tol=1e-6)).fit(K, LABELS[:300]).decision_function(K)
    for kernel, rows in [("intersection", sp.csr_array(X[:300])), (intersection, X[:300]), ("precomputed", K)]:
        model = KernelSVM(kernel=kernel, tol=1e-6).fit(rows, LABELS[:300])
        assert np.allclose(model.decision_function(rows), expected, atol=1e-3)
    scores = cross_validate(KernelSVM(kernel="precomputed"), K, LABELS[:300])
    assert np.allclose(scores, cross_validate(KernelSVM(kernel="intersection"), X[:300], LABELS[:300]))


def test_two_points_are_both_support_vectors_of_their_bisector():
    model = KernelSVM(C=100, kernel="linear").fit([[0], [2], [5]], [0, 1, 1])
    assert model.support_.tolist() == [0, 1] and np.allclose(model.decision_function([[0], [1], [3]]), [-1, 0, 2])


def test_classes_in_threads_give_the_result_of_one_thread(monkeypatch):
    rows, labels, scores = np.r_[X, X[::-1] / 2], np.r_[LABELS, LABELS[::-1]], []
    for threads in "13":
        monkeypatch.setenv("NGRAM_THREADS", threads)
        scores.append(KernelSVM().fit(rows, labels).decision_function(Y))
    assert np.array_equal(*scores)


def test_a_small_cache_stays_small_and_changes_nothing():
    assert KernelCache(Kernel("rbf", 1, 1, 0), X, 0.01).rows.shape == (WORKING_SET, 700)
    small, large = (KernelSVM(cache_mb=size, tol=1e-6).fit(X, LABELS).decision_function(Y) for size in (0.01, 100))
    assert np.allclose(small, large, atol=1e-4)


def test_weighted_examples_agree_with_libsvm():
    data = X[:150], LABELS[:150] == 0, np.arange(150) % 4
    ours, theirs = (model(gamma=0.5, tol=1e-6).fit(*data) for model in (KernelSVM, SVC))
    assert np.allclose(ours.decision_function(Y), theirs.decision_function(Y), atol=1e-3)
