"""Authorship among known candidates: accuracy on public data, and speed beside scikit-learn and KenLM."""

import html
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.bench_collections import AUTHOR_PEERS, findings
from benchmarks.harness import NGRAM, SCRATCH, Run, data, process, report
from ngramlab.authorship.model import AuthorModel
from ngramlab.authorship.settings import DISTANCES
from ngramlab.estimators import roc_auc
from ngramlab.estimators.metrics import adjusted_rand_index
from ngramlab.text.documents import read_documents

TEI = "http://www.tei-c.org/ns/1.0"
METHODS = ("combined", "likelihood")


def show(job, figures):
    print(f"| {job} | {figures} |", flush=True)


def summary(result):
    return (
        f"closest {result.accuracy:.1%} of {result.documents:,} ({result.duplicates} left out as seen), calibration "
        f"error {result.calibration_error:.3f}, above 0.9: {result.sure_and_right:.1%} right and "
        f"{result.sure_and_wrong:.1%} wrong, given to none {result.none_of_these:.1%}, "
        + ", ".join(f"{method} {share:.1%}" for method, share in result.methods.items())
    )


def federalist():
    folder = data("federalist")
    for method in METHODS:
        answers = list(AuthorModel.train(folder / "known", method=method).attribute_many(folder / "disputed"))
        chances = sorted(answer.scores["madison"] for answer in answers)
        count = sum(answer.closest == "madison" for answer in answers)
        show(f"Disputed papers, {method}", f"{count} to Madison, probabilities {chances[0]:.2f} to {chances[-1]:.2f}")
    model = AuthorModel.train(folder / "known")
    shares = {
        path.stem: model.segment(path).shares["jay"] for path in [*folder.glob("disputed/*"), *folder.glob("joint/*")]
    }
    most = max(shares, key=shares.get)
    show("Disputed and joint papers, segment", f"Jay gets at most {shares[most]:.0%}, of number {most}")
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
            shares[method].append(np.mean([answer.closest == "larger" for answer in answers]))
        results = AuthorModel.compare(rest, known)
        shares["compare"].append(np.mean([result.label == "larger" for result in results]))
        shares["plain likelihood"].append(np.mean([result.plain_label == "larger" for result in results]))
    for method, found in shares.items():
        show(f"Hamilton 30 to 10, {method}", f"{np.mean(found):.1%} ± {np.std(found) / draws**0.5:.1%} to the larger")


def c50(method):
    model = AuthorModel.train(data("c50") / "train", method=method)
    show(f"c50, {method}", summary(model.evaluate(data("c50") / "test")))


def novels(method):
    test, path = read_documents(data("novels") / "test"), SCRATCH / f"novels-{method}.db"
    run = process(NGRAM, "authors", "train", data("novels") / "train", "--method", method, "-m", path, "--replace")
    report(f"Train on novels, {method}", run, note=f"{path.stat().st_size / 1e6:.0f} MB file")
    model = AuthorModel.open(path)
    show(f"novels, {method}", summary(model.evaluate(test)))
    ratios = [answer.log10_ratio for answer in model.verify_many(test.texts)]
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


def markup(authors=5):
    """Save the first author's novels as TEI and as HTML, and compare the answers with those from plain text."""
    frames = {
        ".xml": f'<TEI xmlns="{TEI}"><teiHeader>A novel</teiHeader><text><body>{{}}</body></text></TEI>',
        ".html": "<!doctype html><html><head><title>A novel</title></head><body>{}</body></html>",
    }
    known = {folder.name: folder for folder in sorted((data("novels") / "train").iterdir())[:authors]}
    passages = [path for name in known for path in sorted((data("novels") / "test" / name).iterdir())]
    plain, wrapped_author = list(AuthorModel.train(known).attribute_many(passages, explain=False)), min(known)
    for suffix, frame in frames.items():
        with tempfile.TemporaryDirectory() as folder:
            for path in known[wrapped_author].iterdir():
                body = "".join(f"<p>{html.escape(part)}</p>" for part in path.read_text().split("\n\n"))
                Path(folder, path.stem + suffix).write_text(frame.format(body))
            model = AuthorModel.train(known | {wrapped_author: Path(folder)})
        pairs = list(zip(plain, model.attribute_many(passages, explain=False), strict=True))
        same, change = (
            sum(a.label == b.label for a, b in pairs),
            max(abs(a.probability - b.probability) for a, b in pairs),
        )
        show(
            f"One of {authors} novelists as {suffix}",
            f"{same} of {len(pairs)} verdicts the same, to within {change:.3f}",
        )


def tree():
    command = (NGRAM, "authors", "tree", data("novels") / "train", "--clusters", 33, "--json")
    run = process(*command, repeats=2)
    leaves = [json.loads(line) for line in run.output.splitlines()]
    agreement = adjusted_rand_index([leaf["label"] for leaf in leaves], [leaf["cluster"] for leaf in leaves])
    report("tree of 66 novels", run, note=f"adjusted Rand index {agreement:.3f}")


def tree_distances():
    known = read_documents(data("novels") / "train")
    for distance in DISTANCES:
        found = AuthorModel.tree(known, distance=distance)
        show(f"tree of 66 novels, {distance}", f"adjusted Rand index {found.adjusted_rand_index:.3f}")


def many_authors(works=4, words=600):
    """Train on more and more authors, each a different stretch of the novels. Their last work is the test."""
    text = " ".join(read_documents(data("novels") / "train").texts).split()
    for authors in (50, 150, 500):
        starts = np.linspace(0, len(text) - (works + 1) * words, authors).astype(int)
        pieces = {
            f"author {start}": [" ".join(text[start + k * words : start + (k + 1) * words]) for k in range(works + 1)]
            for start in starts
        }
        begun = time.perf_counter()
        model = AuthorModel.train({name: own[:-1] for name, own in pieces.items()})
        run = Run(time.perf_counter() - begun)
        accuracy = model.evaluate({name: own[-1:] for name, own in pieces.items()}).accuracy
        report(f"Train on {authors} authors", run, note=f"closest {accuracy:.1%}")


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
    "c50": lambda: c50("combined"),
    "c50-likelihood": lambda: c50("likelihood"),
    "novels": lambda: novels("combined"),
    "novels-likelihood": lambda: novels("likelihood"),
    "markup": markup,
    "tree": tree,
    "tree-distances": tree_distances,
    "many-authors": many_authors,
    "scikit-learn": lambda: against("combined", "scikit-learn"),
    "kenlm": lambda: against("likelihood", "KenLM, untuned", "KenLM"),
    "large-entropy": large_entropy,
}
