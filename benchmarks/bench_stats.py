"""The table reader, the estimation, probability and information families, and `ngram stats`, against their peers."""

import csv
import sys
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.spatial.distance import jensenshannon

from benchmarks.harness import NGRAM, SCRATCH, call, process, report
from ngramlab import estimators as est
from ngramlab.text.tables import Table

ROWS = {"tiny": 100, "usual": 50_000, "tenfold": 500_000}
_LOAD = """
import sys, numpy as np
rows = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, dtype=[("X", float, 9), ("y", float), ("label", "U8")])
X, y, label = rows["X"], rows["y"], rows["label"]
"""
_SCALED = """
from sklearn import decomposition, linear_model, metrics, model_selection, pipeline, preprocessing
scaled = lambda model: pipeline.make_pipeline(preprocessing.StandardScaler(), model)
"""
#: What someone would write in place of each command, given a clean table whose layout they know.
PEERS = {
    "describe": """
from scipy import stats
for x in [*X.T, y]:
    print(stats.describe(x), stats.ttest_1samp(x, 0).confidence_interval(), np.quantile(x, [.25, .5, .75]))
    print(stats.quantile_test(x).confidence_interval())
print(np.unique(label, return_counts=True))""",
    "regress": _SCALED
    + """
X, model = np.c_[X, label == "yes"], linear_model.LinearRegression()
print(model.fit(X, y).coef_, metrics.r2_score(y, model_selection.cross_val_predict(model, X, y)))""",
    "classify": _SCALED
    + """
model = scaled(linear_model.LogisticRegression())
print(metrics.log_loss(label, model_selection.cross_val_predict(model, np.c_[X, y], label, method="predict_proba")))""",
    "pca": _SCALED + "print(scaled(decomposition.PCA()).fit(np.c_[X, y])[-1].components_)",
}


def numeric_table(rows: int) -> Path:
    """Return a table of nine predictors, a number that depends on them, and a label."""
    path = SCRATCH / f"numbers-{rows}.csv"
    if not path.exists():
        SCRATCH.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(0)
        X = random.normal(size=(rows, 9))
        y = X @ np.arange(9) + random.standard_t(4, rows)
        labels = np.where(X[:, 0] + random.normal(size=rows) > 0, "yes", "no")
        with path.open("w") as file:
            print(*(f"x{j}" for j in range(9)), "y", "label", sep=",", file=file)
            for row, label in zip(np.c_[X, y].tolist(), labels.tolist(), strict=True):
                file.write("".join(f"{value:.6f}," for value in row) + label + "\n")
    return path


def tables() -> None:
    text = SCRATCH / "texts.csv"
    numbers = numeric_table(ROWS["tenfold"])
    with text.open("w", newline="") as file:
        cells = ["plain words and no more " * 8, 'she said, "yes" and went away ' * 6, "two\nlines of words " * 11]
        csv.writer(file).writerows([("label", "text")] + [("ab"[i % 2], cells[i % 3]) for i in range(250_000)])

    def stream(path: Path) -> None:
        with path.open(newline="") as file:
            deque(csv.reader(file), maxlen=0)

    for name, path in (("text", text), ("numbers", numbers)):
        ours = call(lambda path=path: deque(Table(path).rows(), maxlen=0), 1)
        report(f"Stream {path.stat().st_size / 1e6:.0f} MB of {name}", ours, "csv", call(partial(stream, path), 1))
    ours = call(lambda: [column.numbers() for column in Table(numbers).columns(range(10))], 1)
    peer = call(lambda: np.loadtxt(numbers, delimiter=",", skiprows=1, usecols=range(10)), 1)
    report("Read those numbers", ours, "numpy.loadtxt", peer)


def estimation() -> None:
    for n in (100, 100_000):
        random = np.random.default_rng(0)
        x, X = random.standard_t(4, n), random.normal(size=(n, 10))
        p, q = random.integers(1, 100, (2, n))
        for name, (ours, peer) in _estimation_pairs(x, X, p, q).items():
            repeats = 10 if n == 100 else 1 if name.startswith(("Student", "Bootstrap")) else 3
            report(f"{name}, {n:,}", call(ours, repeats), "scipy", call(peer, repeats))


def _estimation_pairs(x, X, p, q) -> dict:
    some, joint = x[:3000], p.reshape(10, -1)
    entropy = partial(stats.entropy, base=2)
    return {
        "Normal": (lambda: est.Normal().fit(x).score(x), lambda: stats.norm.logpdf(x, *stats.norm.fit(x)).mean()),
        "Multivariate normal": (
            lambda: est.MultivariateNormal().fit(X).score(X),
            lambda: stats.multivariate_normal.logpdf(X, *stats.multivariate_normal.fit(X)).mean(),
        ),
        "Student's t": (lambda: est.StudentT().fit(x), lambda: stats.t.fit(x)),
        "Bootstrap (BCa, up to 3,000 values)": (
            lambda: est.bootstrap(some, np.mean, 9999),
            lambda: stats.bootstrap((some,), np.mean, n_resamples=9999, batch=100),
        ),
        "Entropy": (lambda: est.entropy(p), lambda: entropy(p)),
        "Mutual information": (
            lambda: est.mutual_information(joint),
            lambda: entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(p),
        ),
        "KL divergence": (lambda: est.kl_divergence(p, q), lambda: entropy(p, q)),
        "JS divergence": (lambda: est.js_divergence(p, q), lambda: jensenshannon(p, q, 2) ** 2),
    }


def inference() -> None:
    random = np.random.default_rng(0)
    for nodes, states in ((100_000, 2), (1_000_000, 2), (100_000, 50)):
        tables = random.normal(size=(nodes, states)), random.normal(size=(states, states))
        report(f"Beliefs, {nodes:,} nodes of {states} states", call(partial(est.propagate_beliefs, *tables), 2))
    chains = partial(est.metropolis, lambda x: -(x * x).sum(axis=1) / 2, np.zeros(5), batched=True)
    report("Metropolis, 5 parameters", call(chains), note=f"{chains().effective_size.min():.0f} effective draws")


def commands(size: str) -> None:
    path, repeats = numeric_table(ROWS[size]), 1 if size == "tenfold" else 2
    for name, script in PEERS.items():
        ours = process(NGRAM, "stats", name, path, repeats=repeats)
        peer = process(sys.executable, "-c", _LOAD + script, path, repeats=repeats)
        report(f"stats {name}, {ROWS[size]:,} rows", ours, "script", peer)


def methods() -> None:
    for method in ("ridge", "lasso", "bayes", "robust"):
        run = process(NGRAM, "stats", "regress", numeric_table(ROWS["usual"]), "--method", method)
        report(f"stats regress --method {method}, {ROWS['usual']:,} rows", run)
    for experiment in ("bias", "capacity", "dimensions"):
        report(f"stats {experiment}", process(NGRAM, "stats", experiment))


JOBS = {
    "tables": tables,
    "estimation": estimation,
    "inference": inference,
    **{size: partial(commands, size) for size in ROWS},
    "methods": methods,
}
