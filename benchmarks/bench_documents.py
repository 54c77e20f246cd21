"""Classifying, mapping and clustering documents: accuracy, and whole processes beside scikit-learn's."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.bench_collections import findings
from benchmarks.harness import NGRAM, SCRATCH, Run, call, data, process, report
from benchmarks.release import released_ngram
from ngramlab.documents.choices import ASPECTS, KERNELS, METHODS
from ngramlab.documents.classifier.model import DocumentClassifier
from ngramlab.documents.clustering import cluster_documents
from ngramlab.documents.mapping import map_documents
from ngramlab.documents.words import WordTable
from ngramlab.text.documents import read_documents

PEER = (sys.executable, Path(__file__).with_name("documents_peer.py"))
LATIN = ("--encoding", "latin-1")
IN_PYTHON = """
import sys
from pathlib import Path
from ngramlab import DocumentClassifier
model = DocumentClassifier.train(sys.argv[1], encoding="latin-1", words=1 if sys.argv[3] == "unigrams" else None)
print(model.probabilities(Path(sys.argv[2]), encoding="latin-1").argmax(axis=1))
"""


def split(name):
    """Return a data set's training and test documents."""
    if name == "sms":
        every = read_documents(data(name) / "SMSSpamCollection")
        return every.take(i for i in range(len(every)) if i % 5 != 4), every.take(range(4, len(every), 5))
    suffix, encoding = ".tsv" * (name == "r8"), "latin-1" if name == "20news" else None
    return tuple(read_documents(data(name) / f"{part}{suffix}", encoding=encoding) for part in ("train", "test"))


def judge(job, train, test, **settings):
    results = []
    run = call(lambda: results.append(DocumentClassifier.train(train, **settings).evaluate(test)), repeats=1)
    report(job, run, note=f"accuracy {results[0].accuracy:.2%}, calibration error {results[0].calibration_error:.3f}")


def accuracy():
    for name in ("20news", "r8", "c50", "sms"):
        judge(f"default, {name}", *split(name))


def methods():
    train, test = split("r8")
    for method in METHODS[1:]:
        judge(f"{method}, r8", train, test, method=method)


def logistic():
    judge("logistic, 20news", *split("20news"), method="logistic")


def speed(job):
    train, test, model = data("20news") / "train", data("20news") / "test", SCRATCH / "classifier.db"
    options = ("--words", "1") * (job == "unigrams")
    training = process(NGRAM, "classify", "train", train, "-m", model, "--replace", *options, *LATIN, repeats=2)
    predicting = process(NGRAM, "classify", "predict", test, "-m", model, *LATIN, repeats=2)
    rows = [line.split("\t") for line in predicting.output.splitlines()[1:]]
    right = np.mean([Path(source).parent.name == label for source, label, _ in rows])
    both = Run(training.seconds + predicting.seconds, max(training.peak_mb, predicting.peak_mb))
    peer = process(*PEER, job, "classify", train, test, repeats=1 + (job == "unigrams"))
    note = f"accuracy {right:.2%} against {findings(peer)['accuracy']:.2%}; training is {training.seconds:.2f} s"
    report(f"20news, {job}, two commands", both, "scikit-learn", peer, note)
    one = process(sys.executable, "-c", IN_PYTHON, train, test, job, repeats=2)
    report(f"20news, {job}, one Python process", one, "scikit-learn", peer)


def beside_the_release():
    train, test, stored = data("20news") / "train", data("20news") / "test", ("-m", SCRATCH / "classifier.db")
    commands = {
        "train": ("classify", "train", train, *stored, "--replace"),
        "predict": ("classify", "predict", test, *stored),
        "train --words 1": ("classify", "train", train, *stored, "--replace", "--words", 1),
        "predict --words 1": ("classify", "predict", test, *stored),
        "map": ("map", train, "--json"),
        "cluster": ("cluster", test, "--json"),
    }
    runs = []
    for ngram in ((NGRAM,), released_ngram()):
        stored[1].unlink(missing_ok=True)
        runs.append([process(*ngram, *command, *LATIN, repeats=2) for command in commands.values()])
    for title, ours, released in zip(commands, *runs, strict=True):
        report(f"20news, {title}", ours, "0.1.0", released)


def kernel_pca():
    folder = data("20news") / "train"
    ours = process(NGRAM, "map", folder, "--json", *LATIN, repeats=3)
    for solver, dtype in (("arpack", "float64"), ("arpack", "float32"), ("randomized", "float32")):
        peer = process(*PEER, "words", "kernel-pca", folder, solver, dtype)
        report("cosine map of 20news", ours, f"scikit-learn, {solver}, {dtype}", peer)
    report("cosine map of 20news", ours, "scikit-learn, sparse PCA", process(*PEER, "words", "map", folder))


def kernel_pca_agreement():
    """scikit-learn weighs and decomposes the counts of our tokens, so that only the tokeniser is shared."""
    from sklearn.decomposition import KernelPCA
    from sklearn.feature_extraction.text import TfidfTransformer

    found = read_documents(data("20news") / "train", encoding="latin-1")
    X = TfidfTransformer(sublinear_tf=True).fit_transform(WordTable.by_subject(found.texts, weighting="count").X)
    theirs = KernelPCA(2, kernel="cosine", eigen_solver="arpack").fit_transform(X)
    ours = map_documents(found).coordinates
    gap = np.abs(ours * np.sign((ours * theirs).sum(axis=0)) - theirs).max()
    print(f"| cosine map of 20news | largest difference {gap:.1e} | largest coordinate {np.abs(theirs).max():.2f} |")


def pieces():
    """Cut the novels into 100,000 rows, labelled by the ninetieth of the text that they come from."""
    path = SCRATCH / "pieces.jsonl"
    if not path.exists():
        words = (data("lm-novels") / "train.txt").read_text(encoding="utf-8").split()
        size = len(words) // 100_000
        rows = (
            {"label": f"part {i * 90 // 100_000}", "text": " ".join(words[i * size : (i + 1) * size])}
            for i in range(100_000)
        )
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def large_map():
    for kernel in KERNELS:
        run = process(NGRAM, "map", pieces(), "--kernel", kernel, "--summary", "--json")
        report(f"{kernel} map of 100,000", run, note=json.loads(run.output)["method"])


def large_training():
    run = process(NGRAM, "classify", "train", pieces(), "-m", SCRATCH / "classifier.db", "--replace", "--json")
    report("training on 100,000, 90 labels", run, note=f"{json.loads(run.output)['features']:,} features")


def approximation():
    """Compare Nyström's coordinates with the exact ones, on as many pieces as the exact method takes."""
    found = read_documents(pieces()).take(range(0, 100_000, 10))
    for kernel in KERNELS[1:]:
        exact, rough = (map_documents(found, kernel=kernel, landmarks=n).coordinates for n in (None, 2000))
        error = np.linalg.norm(rough * np.sign((rough * exact).sum(axis=0)) - exact) / np.linalg.norm(exact)
        correlations = ", ".join(f"{abs(np.corrcoef(a, b)[0, 1]):.4f}" for a, b in zip(exact.T, rough.T, strict=True))
        print(f"| {kernel}, 2,000 landmarks of 10,000 | relative error {error:.3f} | correlations {correlations} |")


def clusters():
    for name in ("20news", "r8", "c50"):
        test = split(name)[1]
        for method in ("kmeans", "mixture"):
            results = []
            run = call(lambda: results.append(cluster_documents(test, method=method)), repeats=1)  # noqa: B023
            report(f"{method}, {name}", run, note=f"adjusted Rand index {results[0].agreement:.3f}")


def style():
    for name, folder in (("novels", data("novels") / "train"), ("federalist", data("federalist") / "known")):
        found = read_documents(folder)
        for by in ASPECTS:
            results = []
            run = call(lambda: results.append(cluster_documents(found, by=by)), repeats=1)  # noqa: B023
            report(f"clusters by {by}, {name}", run, note=f"adjusted Rand index {results[0].agreement:.3f}")


JOBS = {
    "accuracy": accuracy,
    "methods": methods,
    "logistic": logistic,
    "recipe": partial(speed, "words"),
    "unigrams": partial(speed, "unigrams"),
    "release": beside_the_release,
    "map": kernel_pca,
    "map-agreement": kernel_pca_agreement,
    "large-map": large_map,
    "large-training": large_training,
    "approximation": approximation,
    "clusters": clusters,
    "style": style,
}
