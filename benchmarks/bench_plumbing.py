"""Whole commands with our own numerics, and with scipy's in their place. Ours must save a quarter to be kept."""

import sys
from functools import partial
from pathlib import Path

from benchmarks.bench_classifier import many_label_tables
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
    training = ("classify", "train", data("20news") / "train", "--encoding", "latin-1", "--method", "kernel-pca")
    stored = ("-m", SCRATCH / "plumbing.db", "--replace")
    compare("classify train 20news, kernel-pca", ("lanczos", "products"), *training, *stored, repeats=1)


def many_labels():
    training = ("classify", "train", many_label_tables()[0], "-m", SCRATCH / "plumbing.db", "--replace")
    compare("classify train, 3,000 labels", ("products",), *training, repeats=1)


def kernel_map():
    mapping = ("map", data("20news") / "test", "--encoding", "latin-1", "--kernel", "intersection", "--components", 10)
    compare("map 20news/test, intersection kernel", ("lanczos",), *mapping, repeats=1)


def training():
    model = ("-m", SCRATCH / "plumbing.db")
    command = ("classify", "train", data("r90") / "train.jsonl", *model, "--replace")
    compare("classify train r90", ("products",), *command, repeats=1)


def small(title, piece, *arguments):
    compare(title, (piece,), *arguments, repeats=4)


JOBS = {
    "clusters": clusters,
    "components": components,
    "many-labels": many_labels,
    "map": kernel_map,
    "training": training,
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
