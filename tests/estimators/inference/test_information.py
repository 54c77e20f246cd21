import numpy as np
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import mutual_info_score

from ngramlab import estimators as est
from ngramlab.errors import InputError

JOINT = np.array([[4, 2, 1, 1], [2, 4, 1, 1], [2, 2, 2, 2], [8, 0, 0, 0]])
CORRECTIONS = ["miller-madow", "grassberger"]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix])
def test_a_joint_table_on_paper(form):
    joint = form(JOINT)
    figures = est.joint_entropy(joint), est.conditional_entropy(joint), est.mutual_information(joint)
    assert figures == pytest.approx((27 / 8, 11 / 8, 3 / 8))
    np.testing.assert_allclose(est.entropy(joint, axis=1), [1.75, 1.75, 2, 0], atol=1e-12)
    _, _, p, bits = est.pointwise_information(joint)
    assert p @ bits == pytest.approx(3 / 8)
    assert est.entropy(joint, "miller-madow") == pytest.approx(27 / 8 + 12 / 64 / np.log(2))


def test_plug_in_figures_agree_with_scipy_and_scikit_learn():
    p, q = np.random.default_rng(0).integers(1, 50, (2, 30))
    p[:3] = 0
    assert est.entropy(p / p.sum()) == pytest.approx(stats.entropy(p, base=2))
    assert est.kl_divergence(p, q) == pytest.approx(stats.entropy(p, q, base=2))
    assert est.js_divergence(p, q) == pytest.approx(jensenshannon(p, q, base=2) ** 2)
    assert est.mutual_information([p, q]) * np.log(2) == pytest.approx(
        mutual_info_score(None, None, contingency=np.array([p, q]))
    )
    assert est.cross_entropy(q, p) == np.inf > est.cross_entropy(q, p, "grassberger")


@pytest.mark.parametrize("correction", CORRECTIONS)
@pytest.mark.parametrize("measure", [est.entropy, est.mutual_information, est.kl_divergence, est.js_divergence])
def test_a_correction_removes_most_of_the_bias(measure, correction):
    random = np.random.default_rng(0)
    truths = random.dirichlet(np.full(36, 20), 1 + measure.__name__.endswith("divergence"))
    samples = [
        [random.multinomial(size, p).reshape(6, 6) for p, size in zip(truths, (150, 600), strict=False)]
        for _ in range(400)
    ]
    truth = measure(*truths.reshape(-1, 6, 6))
    plain, corrected = (np.mean([measure(*sample, way) for sample in samples]) - truth for way in (None, correction))
    assert abs(corrected) < abs(plain) / 6


@pytest.mark.parametrize(
    ("measure", "error"), [(est.entropy, est.entropy_error), (est.mutual_information, est.mutual_information_error)]
)
def test_standard_errors_match_the_scatter(measure, error):
    samples = np.random.default_rng(0).multinomial(3200, JOINT.ravel() / 32, 500).reshape(-1, 4, 4)
    assert np.std([measure(sample) for sample in samples]) == pytest.approx(error(JOINT * 100), rel=0.1)


@pytest.mark.parametrize("correction", [None, *CORRECTIONS])
def test_a_certain_outcome_and_an_empty_row_have_no_entropy(correction):
    np.testing.assert_allclose(est.entropy([[0, 7], [0, 0]], correction, axis=1), 0, atol=1e-14)


@pytest.mark.parametrize("counts", [[0, 0], [1, -1, 2], [1, np.nan], [], ["a"], [0.5, 0.5]])
def test_what_is_no_count_is_refused(counts):
    with pytest.raises(InputError):
        est.entropy(counts, "miller-madow")
