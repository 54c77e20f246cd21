"""The table reader, the estimation, probability and information families, and `ngram stats`, against their peers."""

import csv
import io
import logging
import sys
from collections import deque
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.spatial.distance import jensenshannon

from benchmarks.harness import NGRAM, ROOT, SCRATCH, call, data, process, report
from ngramlab import analysis
from ngramlab import estimators as est
from ngramlab.text.tables.table import Table

ROWS = {"tiny": 100, "usual": 50_000, "tenfold": 500_000}
_LOAD = """
import sys
import numpy as np
rows = np.loadtxt(path, delimiter=",", skiprows=1, dtype=[("X", float, 9), ("y", float), ("label", "U8")])
X, y, label = rows["X"], rows["y"], rows["label"]
"""
_SCALED = """
from sklearn import decomposition, linear_model, metrics, model_selection, pipeline, preprocessing
scaled = lambda model: pipeline.make_pipeline(preprocessing.StandardScaler(), model)
"""
_REGRESS = """
X, model = np.c_[X, label == "yes"], {}
print(model.fit(X, y), metrics.r2_score(y, model_selection.cross_val_predict(model, X, y)))"""
_CLASSIFY = """
model = scaled({})
print(metrics.log_loss(label, model_selection.cross_val_predict(model, np.c_[X, y], label, method="predict_proba")))"""
#: Each command's function, and what someone would write in its place, given a clean table whose layout they know.
COMMANDS = {
    "describe": (
        "describe",
        """
from scipy import stats
for x in [*X.T, y]:
    print(stats.describe(x), stats.ttest_1samp(x, 0).confidence_interval(), np.quantile(x, [.25, .5, .75]))
    print(stats.quantile_test(x).confidence_interval())
print(np.unique(label, return_counts=True))""",
    ),
    "regress": ("regress", _SCALED + _REGRESS.format("linear_model.LinearRegression()")),
    "classify": ("classify", _SCALED + _CLASSIFY.format("linear_model.LogisticRegression()")),
    "pca": ("principal_components", _SCALED + "print(scaled(decomposition.PCA()).fit(np.c_[X, y])[-1].components_)"),
    "cluster": (
        "cluster",
        """
from sklearn import cluster, metrics, preprocessing
Z = preprocessing.scale(np.c_[X, y])
fit = lambda k, rows: cluster.KMeans(k, n_init=4).fit_predict(rows)
best = max(range(2, 11), key=lambda k: metrics.silhouette_score(Z[:2000], fit(k, Z[:2000])))
np.savetxt(sys.stdout, np.c_[X, y, fit(best, Z)], "%.6f")""",
    ),
}
REGRESSIONS = {
    "ridge": "scaled(linear_model.RidgeCV(len(y) * np.logspace(2, -6, 13)))",
    "lasso": "scaled(linear_model.LassoCV(alphas=13, cv=2 if len(y) > 10_000 else 5))",
    "bayes": "scaled(linear_model.BayesianRidge())",
    "robust": None,
}
CLASSIFIERS = {
    "svm": "calibrated(svm.LinearSVC())",
    "kernel-svm": "calibrated(svm.SVC())",
    "neighbours": "neighbors.KNeighborsClassifier()",
    "tree": "tree.DecisionTreeClassifier()",
    "bagging": "ensemble.BaggingClassifier(n_estimators=25)",
}
_CALIBRATED = """
from sklearn import calibration, ensemble, neighbors, svm, tree
calibrated = lambda model: calibration.CalibratedClassifierCV(model, method="temperature", cv=3, ensemble=False)
"""
#: Each experiment's setting of size, and its tiny, usual and tenfold values. The work grows as the points' square.
EXPERIMENTS = {
    "bias": ("trials", (50, 5000, 50_000)),
    "capacity": ("trials", (4, 200, 2000)),
    "dimensions": ("points", (20, 500, 1600)),
    "bayes-error": ("trials", (2, 20, 200)),
    "checkerboard": ("trials", (1, 10, 100)),
    "free-lunch": ("seen", (2, 8, 11)),
    "shatter": ("points", (4, 7, 10)),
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


def text_table(rows: int) -> Path:
    """Return a table of labels and texts, two thirds of which are quoted."""
    path = SCRATCH / f"texts-{rows}.csv"
    if not path.exists():
        cells = ["plain words and no more " * 4, 'she said, "yes" and went away ' * 3, "two\nlines of words " * 5]
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("label", "text")] + [("ab"[i % 2], cells[i % 3]) for i in range(rows)])
    return path


def tables() -> None:
    def stream(path: Path) -> None:
        with path.open(newline="") as file:
            deque(csv.reader(file), maxlen=0)

    for rows in ROWS.values():
        numbers = numeric_table(rows)
        for name, path in (("text", text_table(rows)), ("numbers", numbers)):
            ours = call(lambda path=path: deque(Table(path).rows(), maxlen=0))
            report(f"Stream {rows:,} rows of {name}", ours, "csv", call(partial(stream, path)))
        ours = call(lambda path=numbers: [column.numbers() for column in Table(path).columns(range(10))])
        peer = call(partial(np.loadtxt, numbers, delimiter=",", skiprows=1, usecols=range(10)))
        report(f"Read {rows:,} rows as numbers", ours, "numpy.loadtxt", peer)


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
    path = numeric_table(ROWS[size])
    for name, (_, script) in COMMANDS.items():
        ours = process(NGRAM, "stats", name, path, repeats=2)
        peer = process(sys.executable, "-c", f"path = {str(path)!r}" + _LOAD + script, repeats=2)
        report(f"stats {name}, {ROWS[size]:,} rows", ours, "script", peer)
    for name, (setting, values) in EXPERIMENTS.items():
        value = values[list(ROWS).index(size)]
        report(f"stats {name}, {value:,} {setting}", process(NGRAM, "stats", name, f"--{setting}", value))


def calls() -> None:
    for function, script in COMMANDS.values():
        for rows in ROWS.values():
            _race(function, rows, script)
    for name, (setting, values) in EXPERIMENTS.items():
        for value in values:
            run = partial(getattr(analysis, _function_name(name)), **{setting: value})
            report(f"{_function_name(name)}(), {value:,} {setting}", call(run, 1 if value == values[-1] else 2))


def methods() -> None:
    for method, model in REGRESSIONS.items():
        for rows in ROWS.values():
            _race("regress", rows, model and _SCALED + _REGRESS.format(model), method=method)
    for method, model in CLASSIFIERS.items():
        for rows in (100, 5000):
            _race("classify", rows, _SCALED + _CALIBRATED + _CLASSIFY.format(model), method=method)


def entropy() -> None:
    """A book's letters and words. The peer finds only the plug-in entropy by order, and scores nothing held out."""
    path = data("lecture") / "the_trial.txt"
    for unit, order, tokens in (("char", 6, "text"), ("word", 3, "nltk.wordpunct_tokenize(text)")):
        script = f"""
import nltk, scipy.stats
text = open({str(path)!r}, encoding="utf-8-sig").read()
tokens = {tokens}
for n in range(1, {order + 1}):
    print(scipy.stats.entropy(list(nltk.FreqDist(nltk.ngrams(tokens, n)).values()), base=2))"""
        ours = process(NGRAM, "entropy", path, "--unit", unit, repeats=2)
        report(f"entropy by {unit}, 470 KB", ours, "NLTK", process(sys.executable, "-c", script))


def lessons() -> None:
    for path in sorted((ROOT / "examples").glob("*.ipynb")):
        report(f"Run {path.name}", process(Path(NGRAM).with_name("jupyter-execute"), path))


def _function_name(command: str) -> str:
    return ("shattering" if command == "shatter" else command.replace("-", "_")) + "_experiment"


def _race(function: str, rows: int, script: str | None, **settings: str) -> None:
    """Report a call of `analysis`, and the peer's script in this same warm process."""

    def best(run):
        with redirect_stdout(io.StringIO()):
            return first if (first := call(run, 1)).seconds > 1.5 else call(run, 2 if first.seconds > 0.2 else 5)

    logging.getLogger("ngramlab").setLevel(logging.ERROR)
    path, ours = numeric_table(rows), partial(getattr(analysis, function), **settings)
    ours(numeric_table(2000))  # Compiles.
    peer = script and best(partial(exec, compile(_LOAD + script, "peer", "exec"), {"path": path}))
    job = f"{function}({', '.join(map(repr, settings.values()))}), {rows:,} rows"
    report(job, best(partial(ours, path)), "script", peer)


JOBS = {
    **{size: partial(commands, size) for size in ROWS},
    **{job.__name__: job for job in (calls, methods, tables, estimation, inference, entropy, lessons)},
}
