import numpy as np
import pytest
from scipy import stats
from sklearn import linear_model, preprocessing

from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import column_names
from ngramlab.estimators.features import PolynomialFeatures, Standardiser
from ngramlab.estimators.linear.bayesian import BayesianRegression
from ngramlab.estimators.linear.lasso import Lasso
from ngramlab.estimators.linear.paths import penalty_path
from ngramlab.estimators.linear.regression import LeastSquares, Ridge
from ngramlab.estimators.linear.sgd import SGD


def data(rows=80, columns=5, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(2, 1, (rows, columns))
    return X, 3 + X[:, :3] @ [1, -2, 0.5] + random.normal(size=rows)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("ours", "theirs", "shape"),
    [
        (LeastSquares(), linear_model.LinearRegression(), (80, 5)),
        (Ridge(3), linear_model.Ridge(3), (80, 5)),
        (Ridge(3), linear_model.Ridge(3), (9000, 20)),
        (Lasso(0.1, tol=1e-12), linear_model.Lasso(0.1, tol=1e-12, max_iter=10**5), (9000, 20)),
        (Ridge(3), linear_model.Ridge(3), (20, 50)),
        (Ridge(0), linear_model.LinearRegression(), (20, 50)),
        (Lasso(0.1, tol=1e-12), linear_model.Lasso(0.1, tol=1e-12, max_iter=10**5), (80, 5)),
        (Lasso(0.1, tol=1e-12), linear_model.Lasso(0.1, tol=1e-12, max_iter=10**5), (20, 50)),
    ],
)
def test_coefficients_agree_with_scikit_learn(ours, theirs, shape, intercept):
    for model in (ours, theirs):
        model.set_params(fit_intercept=intercept).fit(*data(*shape))
    assert np.allclose(ours.coef_, theirs.coef_, atol=1e-6) and np.isclose(ours.intercept_, theirs.intercept_)
    assert np.array_equal(ours.coef_ == 0, theirs.coef_ == 0)


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("likeness", [1, 0.03, 1e-5])
def test_a_long_problem_keeps_the_digits_of_one_plain_qr(offset, likeness):
    X, y = data(30_000)
    X[:, 4] = X[:, 0] + likeness * X[:, 4]
    X += offset - X.mean(axis=0)
    R = np.linalg.qr(np.c_[X - X.mean(axis=0), y - y.mean()], mode="r")
    errors = abs(R[5, 5]) / np.sqrt(30_000 - 6) * np.linalg.norm(np.linalg.inv(R[:5, :5]), axis=1)
    model = LeastSquares().fit(X, y)
    assert np.allclose(model.coef_, np.linalg.solve(R[:5, :5], R[:5, 5]), rtol=0, atol=1e-8 * errors)
    assert np.allclose(model.standard_errors_, errors, rtol=1e-10, atol=0)
    assert np.allclose(Standardiser().fit_transform(X), stats.zscore(X), atol=1e-7)


def test_errors_and_intervals_follow_the_textbook_formulas_for_a_line():
    X, y = data()
    x = X[:, 0]
    model, line, t = LeastSquares().fit(x[:, None], y), stats.linregress(x, y), stats.t.ppf(0.95, 78)
    assert np.isclose(model.r_squared_, line.rvalue**2)
    expected = np.array([[line.intercept], [line.slope]]) + np.outer([line.intercept_stderr, line.stderr], [-t, t])
    assert np.allclose(model.confidence_intervals(0.9), expected)
    leverage = 1 / 80 + (7 - x.mean()) ** 2 / (80 * x.var())
    for kind, variance in [("confidence", leverage), ("prediction", 1 + leverage)]:
        expected = line.intercept + 7 * line.slope + np.array([-t, t]) * model.residual_std_ * np.sqrt(variance)
        assert np.allclose(model.predict_interval([[7]], 0.9, kind), expected)


def test_least_squares_names_a_constant_or_collinear_column():
    X, y = data()
    for column, message in [(0.1, "'d' is constant"), (X[:, 0] - 0.3 * X[:, 2] + 5, "'d' is collinear with 'a', 'c'")]:
        X[:, 3] = column
        with pytest.raises(InputError, match=message), column_names("abcde"):
            LeastSquares().fit(X, y)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(1, 3), (4, 4), (6, 20)])
def test_too_few_rows_give_the_shortest_solution_and_no_errors(shape, intercept):
    X, y = data(*shape)
    model = LeastSquares(intercept).fit(X, y)
    centred = X - X.mean(axis=0) * intercept
    assert np.allclose(model.coef_, np.linalg.pinv(centred, 1e-10) @ y) and np.allclose(model.predict(X), y)
    assert np.isnan(model.standard_errors_).all() and model.degrees_of_freedom_ == 0
    with pytest.raises(InputError, match="no intervals"):
        model.predict_interval(X)


@pytest.mark.parametrize("degree", [9, 12])
@pytest.mark.parametrize("x", [np.linspace(0, 1, 10), np.arange(1.0, 11)], ids=["to 1", "to 10"])
def test_degree_nine_passes_through_ten_points(x, degree):
    powers, y = PolynomialFeatures(degree).fit_transform(x[:, None]), np.sin(np.arange(10) * 2)
    assert np.allclose(LeastSquares().fit(powers, y).predict(powers), y, atol=1e-4)


def test_a_repeated_row_among_too_few_gets_its_mean():
    assert np.allclose(LeastSquares().fit([[0, 1, 2], [0, 1, 2], [1, 1, 0]], [1, 3, 7]).predict([[0, 1, 2]]), 2)


@pytest.mark.parametrize("model", [LeastSquares(), Ridge(3), Lasso(0.1, tol=1e-12), BayesianRegression()], ids=repr)
def test_a_weight_of_two_is_two_rows(model):
    (X, y), weights = data(), np.arange(80) % 3
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).predict(X)
    assert np.allclose(model.fit(X, y, weights).predict(X), repeated)


def test_weighted_least_squares_has_the_textbook_errors():
    (X, y), weights = data(), np.linspace(0.1, 3, 80)
    model, A = LeastSquares().fit(X, y, weights), np.c_[np.ones(80), X]
    variance = weights @ (y - model.predict(X)) ** 2 / 74
    expected = np.sqrt(variance * np.linalg.inv(A.T * weights @ A).diagonal())
    assert np.allclose(np.r_[model.intercept_standard_error_, model.standard_errors_], expected)


def test_paths_follow_the_closed_forms_for_orthonormal_columns():
    X, y = data()
    Q = np.linalg.qr(X - X.mean(axis=0))[0]
    ridge, lasso, plain = penalty_path(Ridge(), Q, y), penalty_path(Lasso(), Q, y), Q.T @ y
    assert np.allclose(ridge.coefficients, plain / (1 + ridge.penalties[:, None]))
    assert np.allclose(lasso.coefficients, np.sign(plain) * (np.abs(plain) - 80 * lasso.penalties[:, None]).clip(0))
    assert lasso.coefficients[0].all() and not lasso.coefficients[-1].any()


def test_the_loss_curve_runs_from_the_objective_at_zero_to_its_minimum():
    X, y = data(1000)
    exact, losses = Ridge(50).fit(X, y), Ridge(50, solver=SGD()).fit(X, y).loss_curve_
    least = (np.sum((y - exact.predict(X)) ** 2) + 50 * exact.coef_ @ exact.coef_) / 2000
    assert losses[0] == pytest.approx(y.var() / 2) and losses[-1] == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize("shape", [(80, 5), (20, 50)])
def test_the_bayesian_mode_is_ridge_and_the_predictive_follows_its_formula(shape):
    X, y = data(*shape)
    model, new = BayesianRegression(6, 2).fit(X, y), data(4, shape[1], seed=1)[0]
    assert np.allclose(model.coef_, Ridge(3).fit(X, y).coef_)
    A, B = np.c_[X, np.ones(len(X))], np.c_[new, np.ones(4)]
    covariance = np.linalg.inv(2 * A.T @ A + np.diag([6] * shape[1] + [0]))
    assert np.allclose(model.covariance(), covariance[:-1, :-1])
    assert np.allclose(model.standard_errors_**2, covariance.diagonal()[:-1])
    assert np.allclose(model.predictive(new)[1] ** 2, (B @ covariance @ B.T).diagonal() + 1 / 2)


def test_the_evidence_chooses_the_precisions_that_scikit_learn_does():
    X, y = data()
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    theirs = linear_model.BayesianRidge(fit_intercept=False, tol=1e-10, **flat).fit(X, y)
    ours = BayesianRegression(fit_intercept=False).fit(X, y)
    assert np.allclose([ours.prior_precision_, ours.noise_precision_], [theirs.lambda_, theirs.alpha_])
    assert np.allclose(ours.predictive(X), theirs.predict(X, return_std=True))


@pytest.mark.parametrize("slope", [0, 2])
def test_an_exact_fit_leaves_the_bayesian_model_finite(slope):
    X = data()[0]
    mean, deviation = BayesianRegression().fit(X, 1 + slope * X[:, 0]).predictive(X)
    assert np.allclose(mean, 1 + slope * X[:, 0]) and deviation.max() < 1e-4


def test_a_solver_that_runs_out_of_steps_says_so(caplog):
    assert not Lasso(0.01, max_iter=1).fit(*data()).converged_
    assert "Lasso did not converge" in caplog.text
    Ridge(solver=SGD(1e-6, epochs=1)).fit(*data())
    assert "SGD did not converge" in caplog.text
    with pytest.raises(UsageError, match="diverged"):
        Ridge(solver=SGD(1e4)).fit(*data())


def test_sgd_finds_a_mean_and_the_ridge_solution():
    X, y = data(1000)
    assert np.allclose(
        SGD().minimise(lambda w, rows: w - X[rows].mean(axis=0), np.zeros(5), 1000), X.mean(0), atol=0.01
    )
    assert np.allclose(Ridge(50, solver=SGD()).fit(X, y).coef_, Ridge(50).fit(X, y).coef_, atol=0.01)


def test_polynomial_features_and_z_scores_agree_with_scikit_learn():
    X = data(columns=3)[0]
    X[:, 2] = 0.1
    ours, theirs = PolynomialFeatures(3).fit(X), preprocessing.PolynomialFeatures(3, include_bias=False).fit(X)
    assert np.allclose(ours.transform(X), theirs.transform(X))
    assert ours.names("abc") == list(theirs.get_feature_names_out(list("abc")))
    scaler = Standardiser().fit(X)
    assert np.allclose(scaler.transform(X), preprocessing.StandardScaler().fit_transform(X))
    assert np.allclose(scaler.inverse_transform(scaler.transform(X)), X)


def test_too_many_or_too_large_powers_are_refused():
    with pytest.raises(UsageError, match="terms"):
        PolynomialFeatures(20).fit(np.ones((1, 50)))
    with pytest.raises(InputError, match="overflow"):
        PolynomialFeatures(40).fit_transform([[1e10]])
