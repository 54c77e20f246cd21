"""Every command on documents, authors and entropy, and its Python call, on three sizes and on unfamiliar text.

A peer runs once, as a process that also times its own work after its imports. That time is set against our Python call.
"""

import json
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import ngramlab
from benchmarks import texts
from benchmarks.harness import NGRAM, ROOT, SCRATCH, Run, call, process, report

FOLDER = SCRATCH / "collections"
LABELS = 10
UNITS = {"word": "words", "char": "characters"}
#: Characters to train on. As many again are tested.
SIZES = {"tiny": 30_000, "usual": 750_000, "tenfold": 7_500_000}
INPUTS = [*SIZES, *texts.UNFAMILIAR]
SCIKIT_LEARN = ("scikit-learn", ROOT / "benchmarks" / "documents_peer.py")
AUTHOR_PEERS = ROOT / "benchmarks" / "author_peers.py"


class Job(NamedTuple):
    name: str
    arguments: tuple
    function: Callable[[], object]
    #: The peer's name, its script and that script's arguments.
    peer: tuple = ()


def documents(name):
    train, test = _tables(name, 750)
    one, path, pickled = _first_text(test), FOLDER / "classifier.db", FOLDER / "classifier.pickle"
    model, stored = partial(ngramlab.DocumentClassifier.open, path), ("-m", path)
    for unit, chars in (("words", None), ("characters", (3, 4))):
        features, peer = ("--chars", "3-4") if chars else (), (*SCIKIT_LEARN, unit)
        predicting = (*peer, "predict", test, pickled)
        for job in (
            Job(
                "classify train",
                (train, *stored, "--replace", *features),
                partial(ngramlab.DocumentClassifier.train, train, chars=chars),
                (*peer, "train", train, pickled),
            ),
            Job("classify predict", (test, *stored), lambda: list(model().predict_many(test, top=1)), predicting),
            Job("classify evaluate", (test, *stored, "--json"), lambda: model().evaluate(test), predicting),
            Job("classify explain", (one, *stored), lambda: model().explain(one.read_text())),
            Job(
                "map",
                (train, "--json", *features),
                partial(ngramlab.map_documents, train, chars=chars),
                (*peer, "map", train),
            ),
            Job(
                "cluster",
                (train, "--json", "--summary", *features),
                partial(ngramlab.cluster_documents, train, chars=chars),
                (*peer, "cluster", train),
            ),
        ):
            yield f"`{job.name}`, {unit}", job


def authors(name):
    train, test = _tables(name, min(5000, SIZES.get(name, 200_000) // 40))
    path, saved, whole = FOLDER / "authors.db", FOLDER / "peer", FOLDER / "whole.txt"
    whole.write_text("\n".join(json.loads(line)["text"] for line in test.read_text().splitlines()[::LABELS]))
    model, stored = partial(ngramlab.AuthorModel.open, path), ("-m", path)

    def attribute(explain):
        return list(model().attribute_many(test, explain=explain))

    for method, peer in (("likelihood", "KenLM"), ("combined", "scikit-learn")):
        training, testing = (
            (peer, AUTHOR_PEERS, peer, *step, saved) for step in (("train", train), ("attribute", test))
        )
        for job in (
            Job(
                "authors train",
                (train, *stored, "--replace", "--method", method),
                partial(ngramlab.AuthorModel.train, train, method=method),
                training,
            ),
            Job("authors attribute", (test, *stored), partial(attribute, explain=False), testing),
            Job("authors evaluate", (test, *stored, "--json"), lambda: model().evaluate(test), testing),
        ):
            yield f"`{job.name}`, {method}", job
    explaining = (test, *stored, "--json"), partial(attribute, explain=True)
    yield "`authors attribute`, with evidence", Job("authors attribute", *explaining)
    verifying = (test, *stored, "--author", "part 0"), lambda: list(model().verify_many(test, "part 0"))
    yield "`authors verify`", Job("authors verify", *verifying)
    yield "`authors segment`", Job("authors segment", (whole, *stored), lambda: model().segment(whole))
    candidates = [FOLDER / f"part {k}.txt" for k in range(LABELS)]
    for candidate, (text, _) in zip(candidates, _stretches(name, 5000), strict=True):
        candidate.write_text("\n".join(text))
    for unit in UNITS:
        arguments = (whole, *(part for known in candidates for part in ("--with", known)), "--unit", unit)
        function = partial(ngramlab.AuthorModel.compare, whole, candidates, unit=unit)
        peer = ("KenLM", AUTHOR_PEERS, "KenLM", "compare", unit, whole, *candidates)
        yield f"`authors compare`, {UNITS[unit]}", Job("authors compare", arguments, function, peer)


def entropy(name):
    (path := FOLDER / "whole.txt").write_text("\n".join(text for known, _ in _stretches(name, 5000) for text in known))
    for unit in UNITS:
        function = partial(ngramlab.measure_entropy, path, unit=unit)
        peer = ("NLTK", AUTHOR_PEERS, "NLTK", "entropy", unit, path)
        yield f"`entropy`, {UNITS[unit]}", Job("entropy", (path, "--unit", unit), function, peer)


def table(family, inputs=INPUTS):
    """Report each job on each input, and then print them all as one table."""
    FOLDER.mkdir(exist_ok=True)
    for _, job in family("tiny"):  # Compiles, and loads what the Python calls need.
        process(NGRAM, *job.name.split(), *job.arguments)
        job.function()
    rows = {}
    for name in inputs:
        run_peer = cache(partial(process, sys.executable))
        for title, job in family(name):
            command, python = process(NGRAM, *job.name.split(), *job.arguments), call(job.function, 1)
            cells = [f"{command.seconds:.2f} s, {command.peak_mb:,.0f} MB", f"{python.seconds:.3f} s"]
            if job.peer:
                whole = run_peer(*job.peer[1:])
                found = findings(whole)
                inner = Run(found.pop("seconds"))
                report(f"{title}, {name}", command, job.peer[0], whole, _quality(command.output, found))
                report(f"{title}, {name}, in Python", python, job.peer[0], inner)
                ratios = (whole.seconds / command.seconds, inner.seconds / python.seconds)
                cells = [f"{cell} ({ratio:.1f}x)" for cell, ratio in zip(cells, ratios, strict=True)]
            rows.setdefault(title, []).append("; ".join(cells))
    print(f"\n| Command; Python | {' | '.join(inputs)} |\n|---{'|---' * len(inputs)}|")
    for title, cells in rows.items():
        print(f"| {title} | {' | '.join(cells)} |")
    print()


def findings(peer):
    """Return the figures that a peer prints last."""
    return json.loads(peer.output.splitlines()[-1])


def _quality(output, theirs):
    """Set our accuracy, or our clusters' agreement with the labels, beside the peer's."""
    ours = json.loads(output) if theirs and output.startswith("{") else {}
    return ", ".join(f"{name} {ours[name]:.3f} against {theirs[name]:.3f}" for name in theirs if name in ours)


@cache
def _source(name):
    return texts.UNFAMILIAR[name]() if name in texts.UNFAMILIAR else texts.english(texts.SIZES["tenfold"])


def _stretches(name, chars):
    """Yield each label's documents to train on and to test. They take turns along one stretch of the text."""
    text = _source(name if name in texts.UNFAMILIAR else "English")
    spacing = len(text) // LABELS
    length = min(2 * SIZES.get(name, SIZES["usual"]) // LABELS, spacing)
    for first in range(0, LABELS * spacing, spacing):
        step = min(chars, length // 2)
        pieces = [text[start : start + step] for start in range(first, first + length - step + 1, step)]
        yield pieces[::2], pieces[1::2]


def _tables(name, chars):
    paths, stretches = [FOLDER / "train.jsonl", FOLDER / "test.jsonl"], list(_stretches(name, chars))
    for side, path in enumerate(paths):
        rows = ({"label": f"part {k}", "text": text} for k, both in enumerate(stretches) for text in both[side])
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return paths


def _first_text(table):
    (path := FOLDER / "one.txt").write_text(json.loads(table.read_text().partition("\n")[0])["text"])
    return path


JOBS = {family.__name__: partial(table, family) for family in (documents, authors, entropy)}
