import numpy as np
import pytest
import scipy.sparse as sp

from ngramlab.estimators.numerics.products import product, transposed_product


@pytest.mark.parametrize("columns", [1, 4, 7, 9, 16, 37])
@pytest.mark.parametrize("rows", [1, 4000])
def test_sparse_products_equal_scipys_at_every_width_and_in_threads(rows, columns):
    random = np.random.default_rng(0)
    X = sp.csr_array(random.random((rows, 300), np.float32) * (random.random((rows, 300)) < 0.5))
    W, V, some = random.random((300, columns)), random.random((columns, rows)).T, random.integers(rows, size=5)
    assert np.allclose(product(X, W), X @ W, rtol=1e-4)
    assert np.allclose(product(X, W, some), X[some] @ W, rtol=1e-4)
    assert np.allclose(transposed_product(X, V), X.T @ V, rtol=1e-4)
