import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA, KernelPCA
from sklearn.linear_model import Lasso, Ridge
from sklearn.manifold import Isomap
from sklearn.metrics import silhouette_score

from ngramlab import analysis, to_frame
from ngramlab.analysis import choices
from ngramlab.cli.stats.commands import stats_command

TABLES = Path(__file__).parents[3] / "corpora" / "tables"
HOUSES, SEEDS = TABLES / "houses.csv", TABLES / "seeds.csv"
LINE = "x,y\n1,2.1\n2,3.9\n3,6.2\n4,7.8\n5,10.1\n6,12.2\n"
MEASURES = np.loadtxt(SEEDS, delimiter=",", skiprows=1, usecols=range(5))


@pytest.fixture
def run(ngram):
    """Return the first JSON record of a command on a file, or on text, with what it noted as `notes`."""

    def first_record(command, table, *options):
        is_text = isinstance(table, str)
        result = ngram(
            "stats", command, "-" if is_text else table, "--json", *options, stdin=table if is_text else None
        )
        return result.records[0] | {"notes": result.stderr}

    return first_record


def estimates(record, field="estimate"):
    return [coefficient[field] for coefficient in record["coefficients"]]


def test_describe_on_paper(ngram):
    numbers, text = ngram("stats", "describe", "-", "--json", stdin="x,kind\n1,a\n2,A\n6,b\nNA,a\n").records
    expected = {"count": 3, "missing": 1, "mean": 3, "variance": 7, "median": 2, "quartiles": [1.5, 4]}
    assert {name: numbers[name] for name in expected} == expected
    assert numbers["mean_interval"] == pytest.approx(stats.t.interval(0.95, 2, 3, (7 / 3) ** 0.5))
    assert [(c["label"], c["share"]) for c in text["categories"]] == [("a", 0.75), ("b", 0.25)]


def test_bootstrap_intervals_are_near_the_formulas(run):
    formula, resampled = run("describe", SEEDS), run("describe", SEEDS, "--columns", 1, "--bootstrap", 2000)
    for name in ("mean_interval", "deviation_interval"):
        assert formula[name] != resampled[name] == pytest.approx(formula[name], abs=0.02)


def test_regress_agrees_with_scipy(run):
    found, line = run("regress", LINE), stats.linregress(*np.loadtxt(LINE.split()[1:], delimiter=",").T)
    assert estimates(found) == pytest.approx([line.intercept, line.slope])
    assert estimates(found, "standard_error") == pytest.approx([line.intercept_stderr, line.stderr])
    assert (estimates(found, "p_value")[1], found["r_squared"]) == pytest.approx((line.pvalue, line.rvalue**2))


def test_leave_one_out_error_follows_from_the_leverages(run):
    x, y = np.loadtxt(LINE.split()[1:], delimiter=",").T
    X = np.column_stack([x**0, x])
    H = X @ np.linalg.pinv(X)
    expected = np.sqrt(np.mean(((y - H @ y) / (1 - H.diagonal())) ** 2))
    assert run("regress", LINE, "--folds", 100)["cross_validated_rmse"] == pytest.approx(expected)


@pytest.mark.parametrize(("method", "peer"), [("ridge", Ridge(0.1)), ("lasso", Lasso(0.1, tol=1e-10))])
def test_penalised_coefficients_are_in_the_tables_units(run, method, peer):
    found = run("regress", SEEDS, "--target", "weight", "--columns", "1,2", "--method", method, "--penalty", 0.1)
    X = MEASURES[:, :2]
    slopes = peer.fit(stats.zscore(X), MEASURES[:, 2]).coef_ / X.std(axis=0)
    assert estimates(found) == pytest.approx([MEASURES[:, 2].mean() - X.mean(axis=0) @ slopes, *slopes], rel=1e-3)


@pytest.mark.parametrize("method", choices.REGRESSIONS)
def test_every_regression_finds_a_clear_line_and_predicts(run, ngram, method):
    Path("new.csv").write_text("X\n7\n")
    found = run("regress", LINE, "--method", method, "--predict", "new.csv")
    assert estimates(found) == pytest.approx([0, 2], abs=0.15)
    (new,) = found["predictions"]
    assert new["prediction"] == pytest.approx(14.1, abs=0.2)
    assert method in ("ridge", "lasso") or 13 < new["low"] < 13.9 < 14.3 < new["high"] < 15.2


def test_robust_regression_recovers_the_recipe_despite_mistyped_prices(run):
    found = run("regress", HOUSES, "--method", "robust")
    truth = np.array([60, 2.5, -0.8, -25, -50])
    assert np.all((estimates(found, "low") < truth) & (truth < estimates(found, "high")))
    assert {18, 51, 97} <= set(found["details"]["outlier_lines"]) <= {18, 51, 68, 97}
    assert found["details"]["converged"]
    assert "line 33" in found["notes"] and "'age'" in found["notes"]
    assert "did not converge" in run("regress", HOUSES, "--method", "robust", "--steps", 20)["notes"]


@pytest.mark.parametrize("method", choices.CLASSIFIERS)
def test_every_classifier_beats_the_baseline_and_predicts(run, method):
    Path("new.csv").write_text("moisture,length,width,weight,groove\n12,7.4,3.4,48,5.9\n")
    found = run("classify", SEEDS, "--method", method, "--predict", "new.csv")
    assert found["accuracy"] == np.trace(found["confusion"]) / 150 > 0.75
    assert found["predictions"][0]["label"] == "long"


def test_noise_is_not_learnt(run):
    rows = "".join(f"{a},{b},{'uv'[i % 2]}\n" for i, (a, b) in enumerate(np.random.default_rng(0).random((200, 2))))
    low, high = run("classify", "a,b,kind\n" + rows, "--method", "tree", "--components", 1)["accuracy_interval"]
    assert low < 0.5 < high


def test_pca_agrees_with_numpy_and_scikit_learn(run, ngram):
    variances = [c["variance"] for c in run("pca", SEEDS)["components"]]
    assert variances == pytest.approx(np.linalg.eigvalsh(np.corrcoef(MEASURES.T))[::-1])
    rows = ngram("stats", "pca", SEEDS, "--no-standardise", "--components", 2, "--coordinates", "--json").records
    np.testing.assert_allclose([row["coordinates"] for row in rows], PCA(2).fit_transform(MEASURES), atol=1e-8)


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda i, row: f"{row},{'k' if i == 0 else 5}", "'k': it is constant"),
        (lambda i, row: f"{row},{'who' if i == 0 else 'abcdefg'[i]}", "'who': it is text"),
        (lambda i, row: f"{row},{'ID' if i == 0 else i * i}", "'ID': it looks like"),
        (lambda i, row: f"{i or ''},{row}", "'column 1': it looks like"),
        (lambda i, row: f"{row},{['z', 1][i] if i < 2 else ''}", "'z': most of its values"),
        (lambda i, row: row + "\nTotal,42.3" * (i == 6), "'Total', as a summary"),
        (lambda i, row: row + "\n7,NA" * (i == 6), "missing values in 'y'"),
    ],
)
def test_what_is_left_out_is_named_and_changes_nothing(run, change, note):
    found = run("regress", "\n".join(change(i, row) for i, row in enumerate(LINE.split())))
    assert note in found["notes"]
    assert estimates(found) == estimates(run("regress", LINE))


@pytest.mark.parametrize(
    ("command", "table", "cause"),
    [
        ("regress", LINE.replace("3,", "three,"), "Line 4 of standard input: 'three' in column 'x'"),
        ("describe", LINE.replace("3,", "1e200,"), "column 'x' is beyond"),
        ("regress", "a,b,y\n1,2,1\n2,4,3\n3,6,2\n5,10,7\n", "'b' is collinear with 'a'"),
        ("regress", "x,y\n1,2\n2,2\n3,2\n", "'y' is constant"),
        ("regress", "x,y\n1,\n2,\n3,4\n", "missing in 'y'"),
        ("classify", "x,class\n1,a\n2,a\n3,A\n", "'class' has one class only"),
        ("classify", "x,class\n1,a\n2,a\n3,a\n4,b\n", "'b' of column 'class' has too few"),
        ("classify", LINE, "stats regress"),
        ("pca", "name\nAda\nBo\n", "no usable column"),
    ],
)
def test_a_table_that_cannot_be_used_gets_its_cause(ngram, command, table, cause):
    assert cause in ngram("stats", command, "-", stdin=table, status=1).stderr


def test_folds_always_mean_cross_validation_and_skipping_it_has_its_own_flag(run, ngram):
    for command in ("regress", "classify"):
        for folds in (0, 1):
            assert "x>=2" in ngram("stats", command, SEEDS, "--folds", folds, status=2).stderr
    found = run("regress", LINE, "--no-cross-validation")
    assert found["folds"] is found["cross_validated_rmse"] is None


def test_held_out_error_does_not_depend_on_the_units_even_without_an_intercept(run):
    rows = np.random.default_rng(0).normal(size=(30, 3)) @ np.triu(np.ones((3, 3)))
    tables = ["a,b,y\n" + "".join(f"{a * unit},{b},{y}\n" for a, b, y in rows) for unit in (1, 1e-20)]
    for flag in ("--intercept", "--no-intercept"):
        plain, tiny = (run("regress", table, flag)["cross_validated_rmse"] for table in tables)
        assert tiny == pytest.approx(plain)


def test_contradictory_options_and_unknown_categories_are_refused(ngram):
    assert "--penalty" in ngram("stats", "regress", HOUSES, "--penalty", 1, status=2).stderr
    assert "--steps" in ngram("stats", "regress", HOUSES, "--steps", 9, status=2).stderr
    Path("new.csv").write_text("area,age,district\n90,5,Hills\n90,5,moon\n")
    assert "Line 3 of new.csv: 'moon'" in ngram("stats", "regress", HOUSES, "--predict", "new.csv", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (("describe", "odd.csv"), "standard deviation"),
        (("regress", "odd.csv"), "held out"),
        (("regress", "odd.csv", "--columns", 1, "--degree", 2), "^2"),
        (("classify", "odd.csv"), "majority baseline"),
        (("pca", "odd.csv", "--target", 3), "loadings"),
        (("bias", "--trials", 50), "Cramér-Rao"),
        (("capacity", "--trials", 4), "best degree"),
        (("dimensions", "--points", 20), "nearest / farthest"),
        (("classify", "odd.csv", "--method", "tree"), "majority baseline"),
        (("pca", "odd.csv", "--target", 3, "--kernel", "rbf"), "Kernel PCA"),
        (("cluster", "odd.csv", "--target", 3, "--method", "mixture"), "BIC"),
        (("bayes-error", "--sizes", "10,20", "--trials", 2), "0.1587"),
        (("free-lunch", "--bits", 3), "all 256 targets"),
        (("shatter", "--points", 4), "at most 3 points"),
        (("checkerboard", "--sides", "2,3", "--trials", 1), "periodic"),
    ],
)
def test_every_command_prints_and_draws_with_users_text_as_text(ngram, arguments, shown):
    rows = "".join(f"{i},{i * i % 7},{label}\n" for i, label in enumerate(["$\\bad{$", "\x1b[31m_red"] * 6))
    Path("odd.csv").write_text("$\\a$,b,kind\n" + rows, "utf-8-sig")
    result = ngram("stats", *arguments, "--plot", "picture.svg", terminal=True)
    assert shown in result.stdout and "\x1b" not in result.output and "nan" not in result.stdout
    assert "<svg" in Path("picture.svg").read_text()
    assert ngram("stats", *arguments, "--json").records
    piped = pd.read_csv(io.StringIO(ngram("stats", *arguments).stdout), sep="\t")
    ngram("stats", *arguments, "-o", "table.parquet")
    assert len(piped) > 1 and pd.read_parquet("table.parquet").shape == piped.shape


def test_every_command_has_an_example():
    assert all(f"ngram stats {name}" in command.help for name, command in stats_command.commands.items())


@pytest.mark.parametrize(
    "arguments",
    [
        ("describe", "--seed", 1),
        ("describe", "--columns", "variety", "--bootstrap", 10),
        ("describe", "--sheet", "one"),
        ("regress", "--no-cross-validation", "--folds", 3),
        ("regress", "--no-cross-validation", "--seed", 3),
        ("regress", "--method", "ridge", "--level", 0.5),
        ("regress", "--columns", "variety", "--degree", 2),
        ("pca", "--gamma", 1),
        ("pca", "--kernel", "rbf", "--neighbours", 5),
    ],
)
def test_an_option_that_would_do_nothing_is_refused_by_name(ngram, arguments):
    assert arguments[-2] in ngram("stats", arguments[0], SEEDS, *arguments[1:], status=2).stderr


def test_degree_nine_through_ten_points_fits_exactly_and_claims_no_errors(run):
    table = "x,y\n" + "".join(f"{x / 9},{np.sin(x * x)}\n" for x in range(10))
    found = run("regress", table, "--degree", 9, "--plot", "fit.svg")
    assert estimates(found) == pytest.approx(
        np.polyfit(np.arange(10) / 9, np.sin(np.arange(10) ** 2), 9)[::-1], abs=0.1
    )
    assert estimates(found, "standard_error") == [None] * 10 and "cannot settle 10" in found["notes"]
    assert found["rmse"] < 1e-6 < 1 < found["cross_validated_rmse"]


def test_a_table_in_gives_a_table_out_row_for_row(ngram):
    Path("line.csv").write_text(LINE)
    Path("new.csv").write_text("who,x,prediction\n=a,7,mine\nb,,mine\nc,0,mine\n")
    assert (
        "missing values in 'x'"
        in ngram("stats", "regress", "line.csv", "--predict", "new.csv", "-o", "o.parquet").stderr
    )
    table = pd.read_parquet("o.parquet")
    assert list(table) == ["who", "x", "prediction", "ngram_prediction", "low", "high"] and table.who[0] == "=a"
    assert table.ngram_prediction.tolist() == pytest.approx([14.12, np.nan, -0.02], abs=0.01, nan_ok=True)
    for command, added in ((["pca", "--coordinates"], "PC1"), (["cluster", "--clusters", 2], "cluster")):
        table = pd.read_csv(io.StringIO(ngram("stats", *command, HOUSES).stdout), sep="\t")
        assert table.iloc[:, :4].equals(pd.read_csv(HOUSES)) and table[added].isna().equals(table.age.isna())


def test_a_data_frame_gives_what_its_file_does_and_results_are_frames():
    frame = pd.read_csv(SEEDS)
    assert to_frame(analysis.regress(frame, "weight")).equals(to_frame(analysis.regress(SEEDS, "weight")))
    labelled = to_frame(analysis.classify(frame, predict=frame.head(5)))
    assert list(labelled) == [*frame, "label", "probability"] and len(labelled) == 5
    assert to_frame(analysis.describe(frame))["mean"][0] == pytest.approx(frame.length.mean())


@pytest.mark.parametrize(
    ("options", "peer"),
    [(["rbf", "--gamma", 0.1], KernelPCA(2, kernel="rbf", gamma=0.1)), (["isomap"], Isomap(n_neighbors=10))],
)
def test_kernel_pca_and_isomap_agree_with_scikit_learn(ngram, options, peer):
    rows = ngram("stats", "pca", SEEDS, "--coordinates", "--json", "--kernel", *options).records
    expected = peer.fit_transform(stats.zscore(MEASURES, ddof=1))
    np.testing.assert_allclose(np.abs([row["coordinates"] for row in rows]), np.abs(expected), atol=1e-6)


BLOBS, BLOB_LABELS = make_blobs([60, 40, 20], centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
BLOB_TABLE = "a,b,kind\n" + "".join(
    f"{a},{1000 * b},{'uvw'[k]}\n" for (a, b), k in zip(BLOBS, BLOB_LABELS, strict=True)
)


@pytest.mark.parametrize("method", choices.CLUSTERINGS)
def test_clusters_are_found_and_counted_whatever_the_units(run, method):
    found = run("cluster", BLOB_TABLE, "--method", method, "--target", "kind")
    assert found["assignments"] == (BLOB_LABELS + 1).tolist() and found["agreement"] == 1
    assert found["clusters"][2]["centre"] == pytest.approx(BLOBS[BLOB_LABELS == 2].mean(axis=0) * [1, 1000])
    assert found["silhouette"] == pytest.approx(silhouette_score(stats.zscore(BLOBS), BLOB_LABELS))


def test_isomap_takes_more_neighbours_until_the_rows_are_joined(run, ngram):
    assert "Isomap takes 20" in run("pca", BLOB_TABLE, "--kernel", "isomap")["notes"]
    refused = ngram("stats", "pca", "-", "--kernel", "isomap", "--neighbours", 5, stdin=BLOB_TABLE, status=1)
    assert "unconnected" in refused.stderr
