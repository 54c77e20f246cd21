"""Whole commands with our own numerics, and with scipy's in their place. Ours must save a quarter to be kept."""

import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import ROOT, SCRATCH, data, process, report

SWAPPING = (sys.executable, Path(__file__).with_name("with_scipy.py"))


def compare(title, pieces, *arguments, repeats=2):
    ours = process(*SWAPPING, "nothing", *arguments, repeats=repeats)
    for piece in pieces:
        theirs = process(*SWAPPING, piece, *arguments, repeats=repeats)
        report(title, ours, f"scipy for {piece}", theirs, f"ours saves {1 - ours.seconds / theirs.seconds:.0%}")


def clusters():
    compare("cluster 20news/test", ("lanczos", "products"), "cluster", data("20news") / "test", "--encoding", "latin-1")


def components():
    training = ("classify", "train", data("r8") / "train.tsv", "-m", SCRATCH / "plumbing.db", "--replace")
    compare("classify train r8, kernel-pca", ("lanczos", "products"), *training, "--method", "kernel-pca", repeats=1)


def small(title, piece, *arguments):
    compare(title, (piece,), *arguments, repeats=4)


JOBS = {
    "clusters": clusters,
    "components": components,
    "newton": partial(
        small,
        "stats classify",
        "newton",
        "stats",
        "classify",
        ROOT / "corpora" / "tables" / "seeds.csv",
        "--target",
        "variety",
    ),
    "calibration": partial(
        small,
        "classify train messages.csv",
        "calibration",
        *("classify", "train", ROOT / "corpora" / "messages.csv", "-m", SCRATCH / "plumbing.db", "--replace"),
    ),
}
