"""Whole jobs with our own numerics, and with scipy's in their place. Ours must save a quarter to be kept."""

import sys
from pathlib import Path

from benchmarks.harness import ROOT, SCRATCH, data, process, report

SWAPPING = (sys.executable, Path(__file__).with_name("with_scipy.py"))
CROSS_VALIDATING = """
from ngramlab.documents.features import Features, Grams
from ngramlab.estimators import LogisticRegression, cross_validate
from ngramlab.text.documents import read_documents
found = read_documents({folder!r}, encoding="latin-1")
X = Features([Grams("word", 1, 2, min_documents=2)]).fit_transform(found.texts)
print(cross_validate(LogisticRegression(C=10), X, found.labels))
"""


def compare(title, piece, *arguments, repeats):
    ours, theirs = (process(*SWAPPING, swap, *arguments, repeats=repeats) for swap in ("nothing", piece))
    report(title, ours, f"scipy for {piece}", theirs, f"ours saves {1 - ours.seconds / theirs.seconds:.0%}")


def lanczos():
    training = ("classify", "train", data("20news") / "train", "--encoding", "latin-1", "--method", "kernel-pca")
    stored = ("-m", SCRATCH / "plumbing.db", "--replace")
    compare("classify train 20news, kernel-pca", "lanczos", *training, *stored, repeats=1)


def newton():
    table = ROOT / "corpora" / "tables" / "seeds.csv"
    compare("stats classify", "newton", "stats", "classify", table, "--target", "variety", repeats=4)


def products():
    script = CROSS_VALIDATING.format(folder=str(data("20news") / "train"))
    compare("cross-validate logistic regression on 20news", "products", "-c", script, repeats=2)


JOBS = {"products": products, "lanczos": lanczos, "newton": newton}
