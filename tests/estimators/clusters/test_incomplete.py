import numpy as np
import pytest
from scipy import stats
from sklearn import decomposition, naive_bayes

from ngramlab import InputError
from ngramlab import estimators as est

random = np.random.default_rng(0)
LABELS = np.arange(300) % 2
X = random.normal(size=(300, 4)) @ np.triu(np.ones((4, 4))) + 4 * LABELS[:, None]
GAPPY = np.where(random.random(X.shape) < 0.25, np.nan, X)
GAPPY[0] = np.nan


def conditional_mean(row, mean, covariance):
    """Return the textbook μ + Σ_·o Σ_oo⁻¹ (x_o - μ_o), and the density of the seen values."""
    seen = ~np.isnan(row)
    if not seen.any():
        return mean, 1.0
    own = covariance[np.ix_(seen, seen)]
    expected = mean + covariance[:, seen] @ np.linalg.solve(own, row[seen] - mean[seen])
    return expected, stats.multivariate_normal(mean[seen], own).pdf(row[seen])


@pytest.mark.parametrize("form", ["full", "diagonal", "spherical"])
def test_a_mixture_integrates_missing_values_out(form):
    model = est.GaussianMixture(2, form).fit(GAPPY)
    for row, filled, score in zip(GAPPY[:30], model.impute(GAPPY), model.anomaly_score(GAPPY), strict=False):
        parts = [conditional_mean(row, *own) for own in zip(model.means_, model.full_covariances(), strict=True)]
        joint = model.weights_ * [density for _, density in parts]
        assert np.allclose(filled, joint @ [mean for mean, _ in parts] / joint.sum())
        assert np.isclose(score, -np.log(joint.sum()))


def test_em_finds_the_closed_form_estimate_when_one_column_has_gaps():
    """The likelihood then factors into that of the whole column, and a regression on the complete rows."""
    x, y = X[:, :2].T
    seen = x < 3
    line = stats.linregress(x[seen], y[seen])
    residual = np.var(y[seen] - line.slope * x[seen])
    model = est.GaussianMixture(floor=0, tol=1e-13).fit(np.c_[x, np.where(seen, y, np.nan)])
    assert np.allclose(model.means_[0], [x.mean(), line.intercept + line.slope * x.mean()], atol=1e-4)
    expected = x.var() * np.outer([1, line.slope], [1, line.slope]) + np.diag([0, residual])
    assert np.allclose(model.covariances_[0], expected, atol=1e-3)


def test_denoising_gives_the_posterior_mean_found_by_integration():
    model, grid = est.GaussianMixture(2).fit(X[:, :1]), np.linspace(-10, 15, 5001)
    posterior = np.exp(model.log_density(grid[:, None])) * stats.norm(grid, 1.5).pdf([[-2], [1.5], [7]])
    assert np.allclose(model.denoise([[-2], [1.5], [7]], 1.5)[:, 0], posterior @ grid / posterior.sum(axis=1))


def test_pca_fills_denoises_and_scores_as_scikit_learns_model_implies():
    ours, theirs = est.PCA(2).fit(X), decomposition.PCA(2).fit(X)
    projected = theirs.inverse_transform(theirs.transform(X))
    assert np.allclose(ours.denoise(X), projected)
    assert np.allclose(ours.anomaly_score(X), ((X - projected) ** 2).sum(axis=1))
    expected = [conditional_mean(row, theirs.mean_, theirs.get_covariance())[0] for row in GAPPY[:30]]
    assert np.allclose(ours.impute(GAPPY[:30]), expected)


def test_classifying_without_a_column_is_naive_bayes_on_the_others():
    model = est.MixtureClassifier(covariance="diagonal", floor=0).fit(X[:-31], LABELS[:-31])
    expected = naive_bayes.GaussianNB(var_smoothing=0).fit(X[:-31, 1:], LABELS[:-31]).predict_proba(X[:, 1:])
    assert np.allclose(model.predict_proba(X * [np.nan, 1, 1, 1]), expected)


def test_rows_with_gaps_can_be_cross_validated():
    for model in (est.MixtureClassifier(), est.Chain([est.Imputer(2), est.LogisticRegression()])):
        assert est.cross_validate(model, GAPPY, LABELS, 2).mean() > 0.9
    with pytest.raises(InputError, match="Column 1 has no values"):
        est.Imputer().fit(X * [1, np.nan, 1, 1])
