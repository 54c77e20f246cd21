"""Authorship and entropy: accuracy on public data, and speed beside scikit-learn and KenLM."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.bench_collections import AUTHOR_PEERS, findings
from benchmarks.harness import NGRAM, SCRATCH, Run, data, process, report
from ngramlab.authorship.model import AuthorModel
from ngramlab.authorship.works import Works
from ngramlab.estimators import roc_auc

METHODS = ("combined", "likelihood")


def show(job, figures):
    print(f"| {job} | {figures} |", flush=True)


def summary(result):
    return (
        f"accuracy {result.accuracy:.1%} of {result.documents:,} ({result.duplicates} left out as seen), calibration "
        f"error {result.calibration_error:.3f}, above 0.9: {result.sure_and_right:.1%} right and "
        f"{result.sure_and_wrong:.1%} wrong, none of these {result.none_of_these:.1%}, "
        + ", ".join(f"{method} {share:.1%}" for method, share in result.methods.items())
    )


def federalist():
    folder = data("federalist")
    for method in METHODS:
        answers = list(AuthorModel.train(folder / "known", method=method).attribute_many(folder / "disputed"))
        chances = sorted(answer.scores["madison"] for answer in answers)
        count = sum(answer.label == "madison" for answer in answers)
        show(f"Disputed papers, {method}", f"{count} to Madison, probabilities {chances[0]:.2f} to {chances[-1]:.2f}")
    results = AuthorModel.compare(folder / "disputed", sorted((folder / "known").iterdir()))
    counts = (sum(getattr(r, name) == "madison" for r in results) for name in ("label", "plain_label"))
    show("Disputed papers, compare", "{} to Madison; by plain likelihood {}".format(*counts))


def leave_one_out():
    for method in METHODS:
        result = AuthorModel.cross_validate(data("federalist") / "known", leave_one_out=True, method=method)
        show(f"Federalist leave-one-out, {method}", f"{70 - len(result.mistakes)} of 70; {summary(result)}")


def size_bias(draws=40):
    papers = sorted((data("federalist") / "known" / "hamilton").iterdir())
    shares = {method: [] for method in (*METHODS, "compare", "plain likelihood")}
    for seed in range(1000, 1000 + draws):
        order = [papers[i] for i in np.random.default_rng(seed).permutation(len(papers))]
        known, rest = {"larger": order[:30], "smaller": order[30:40]}, order[40:]
        for method in METHODS:
            answers = AuthorModel.train(known, method=method).attribute_many(rest, explain=False)
            shares[method].append(np.mean([answer.label == "larger" for answer in answers]))
        results = AuthorModel.compare(rest, known)
        shares["compare"].append(np.mean([result.label == "larger" for result in results]))
        shares["plain likelihood"].append(np.mean([result.plain_label == "larger" for result in results]))
    for method, found in shares.items():
        show(f"Hamilton 30 to 10, {method}", f"{np.mean(found):.1%} ± {np.std(found) / draws**0.5:.1%} to the larger")


def c50():
    for method in METHODS:
        model = AuthorModel.train(data("c50") / "train", method=method)
        show(f"c50, {method}", summary(model.evaluate(data("c50") / "test")))


def novels():
    test = Works.read(data("novels") / "test").documents
    for method in METHODS:
        path = SCRATCH / f"novels-{method}.db"
        run = process(NGRAM, "authors", "train", data("novels") / "train", "--method", method, "-m", path, "--replace")
        report(f"Train on novels, {method}", run, note=f"{path.stat().st_size / 1e6:.0f} MB file")
        model = AuthorModel.open(path)
        show(f"novels, {method}", summary(model.evaluate(test)))
        ratios = [answer.log10_ratio for answer in model.verify_many(test)]
        is_true = (np.array(test.labels)[:, None] == np.array(model.labels)).ravel()
        show(f"novels, verify, {method}", f"AUC {roc_auc(is_true, ratios):.3f}")
        show(f"novels, segment, {method}", f"{spliced_accuracy(model, test):.1%} of words")


def spliced_accuracy(model, test, texts=100):
    """Return the share of words labelled right in texts of five runs by each of two authors, equal in length."""
    random, right = np.random.default_rng(0), []
    for _ in range(texts):
        pair = random.choice(model.labels, 2, replace=False).tolist()
        own = [random.permutation([t for t, a in zip(test.texts, test.labels, strict=True) if a == n]) for n in pair]
        lengths = random.integers(200, 601, 5)
        lengths = np.column_stack((lengths, random.permutation(lengths))).ravel()
        words = [word for run, length in enumerate(lengths) for word in own[run % 2][run // 2].split()[:length]]
        parts = model.segment(" ".join(words), pair).segments
        given = np.repeat([part.label for part in parts], [part.words for part in parts])
        right.append(np.mean(given == np.repeat(pair * 5, lengths)))
    return np.mean(right)


def absent_author(groups=3):
    """Leave out each third of the authors in turn, and test on their passages."""
    known, test = Works.read(data("novels") / "train"), Works.read(data("novels") / "test").documents
    names = sorted(set(test.labels))
    for method in METHODS:
        answers = []
        for group in range(groups):
            absent = names[group::groups]
            others = known.take(np.flatnonzero(~np.isin(known.documents.labels, absent)))
            theirs = test.take(np.flatnonzero(np.isin(test.labels, absent)))
            answers += AuthorModel.train(others, method=method).attribute_many(theirs, explain=False)
        sure = np.mean([answer.label is not None and answer.probability > 0.9 for answer in answers])
        none = np.mean([answer.label is None for answer in answers])
        show(
            f"novels, true author left out, {method}", f"{sure:.1%} to someone else above 0.9; {none:.1%} none of these"
        )


def train_and_test(method, *reading):
    """Return both processes as one run."""
    with tempfile.TemporaryDirectory() as folder:
        model = ("-m", Path(folder) / "authors.db", *reading)
        train = process(NGRAM, "authors", "train", data("c50") / "train", "--method", method, *model)
        test = process(NGRAM, "authors", "evaluate", data("c50") / "test", "--json", *model)
    accuracy = f"{json.loads(test.output)['accuracy']:.1%}"
    return Run(train.seconds + test.seconds, max(train.peak_mb, test.peak_mb), accuracy)


def against(method, *peer_names):
    """The peers are told the encoding, and so are we in one of our two runs."""
    told, detecting = train_and_test(method, "--encoding", "utf-8"), train_and_test(method)
    for name in peer_names:
        peer = process(sys.executable, AUTHOR_PEERS, name, "both", data("c50") / "train", data("c50") / "test")
        for how, ours in (("encoding given", told), ("encoding detected", detecting)):
            note = f"{ours.output} against {findings(peer)['accuracy']:.1%}"
            report(f"c50, train and test, {method}, {how}", ours, name, peer, note)


def large_entropy():
    path = data("lm-novels") / "train.txt"
    for unit in ("char", "word"):
        run = process(NGRAM, "entropy", path, "--unit", unit)
        report(f"Entropy of {path.stat().st_size / 1e6:.0f} MB, by {unit}", run)


JOBS = {
    "federalist": federalist,
    "leave-one-out": leave_one_out,
    "size-bias": size_bias,
    "c50": c50,
    "novels": novels,
    "absent-author": absent_author,
    "scikit-learn": lambda: against("combined", "scikit-learn"),
    "kenlm": lambda: against("likelihood", "KenLM, untuned", "KenLM"),
    "large-entropy": large_entropy,
}
