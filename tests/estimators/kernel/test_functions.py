import numpy as np
import pandas as pd
import pytest
from sklearn import decomposition, svm

from ngramlab import InputError, UsageError
from ngramlab import estimators as est

random = np.random.default_rng(0)
WORDS = np.array([f"w{j}" for j in range(20)])
LABELS = np.arange(60) % 2
HAS = random.random((60, 20)) < np.where(np.arange(20) % 2 == LABELS[:, None], 0.6, 0.15)
SETS = [set(WORDS[row].tolist()) for row in HAS]
GRAM = HAS @ HAS.T.astype(float)


def shared(a, b):
    return len(a & b)


FORMS = {
    "sets": (SETS, shared),
    "a series": (pd.Series(SETS, index=range(100, 160)), shared),
    "strings": ([" ".join(words) for words in SETS], lambda a, b: shared(set(a.split()), set(b.split()))),
    "ragged lists": (list(map(sorted, SETS)), lambda a, b: shared(set(a), set(b))),
    "dictionaries": ([dict.fromkeys(words) for words in SETS], lambda a, b: len(a.keys() & b.keys())),
    "all at once": (SETS, lambda A, B: [[shared(a, b) for b in B] for a in A]),
    "pairs of rows": (HAS, lambda x, y: x @ y),
}


@pytest.mark.parametrize(("examples", "kernel"), FORMS.values(), ids=FORMS)
def test_a_function_over_objects_gives_what_its_gram_matrix_does_in_scikit_learn(examples, kernel):
    old, new = examples[:50], examples[50:]
    assert np.array_equal(est.gram_matrix(new, old, kernel), GRAM[50:, :50])
    expected = decomposition.KernelPCA(2, kernel="precomputed").fit(GRAM[:50, :50]).transform(GRAM[50:, :50])
    assert np.allclose(est.KernelPCA(2, kernel).fit(old).transform(new), expected)
    expected = (
        svm.SVC(kernel="precomputed", tol=1e-6).fit(GRAM[:50, :50], LABELS[:50]).decision_function(GRAM[50:, :50])
    )
    ours = est.KernelSVM(kernel=kernel, tol=1e-6).fit(old, LABELS[:50])
    assert np.allclose(ours.decision_function(new), expected, atol=1e-4)


def test_objects_pass_through_cross_validation_chains_and_landmarks():
    expected = est.cross_validate(est.KernelSVM(kernel="precomputed"), GRAM, LABELS)
    assert np.allclose(est.cross_validate(est.KernelSVM(kernel=shared), SETS, LABELS), expected)
    chain = est.Chain([est.KernelPCA(2, shared), est.LogisticRegression()])
    assert est.Calibrated(chain).fit(SETS, LABELS).score(SETS, LABELS) > 0.9
    # Forty sets span all twenty words, so the approximation is exact.
    assert np.allclose(
        est.KernelPCA(2, shared, landmarks=40).fit_transform(SETS), est.KernelPCA(2, shared).fit_transform(SETS)
    )


def test_a_dot_product_of_three_columns_is_not_taken_for_a_matrix_product():
    X = random.normal(size=(3, 3))
    assert np.allclose(est.gram_matrix(X, kernel=lambda x, y: x @ y), X @ X.T)


def test_faults_name_their_cause():
    with pytest.raises(InputError, match="one set"):
        est.KernelSVM(kernel=shared).fit(SETS, LABELS).predict(SETS[0])
    with pytest.raises(UsageError, match="other than a number"):
        est.gram_matrix(SETS, kernel=lambda a, b: a & b)
    with pytest.raises(InputError, match="None, NaN"):
        est.gram_matrix(SETS, kernel=lambda a, b: None)
    with pytest.raises(ZeroDivisionError):
        est.gram_matrix([set(), {1}], kernel=lambda a, b: len(a & b) / len(a | b))
