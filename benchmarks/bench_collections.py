"""Every command on documents, authors and entropy, and its Python call, on three sizes and on unfamiliar text.

A peer is a process that also times its own work after its imports. That time is set against our Python call.
"""

import json
import sys
from functools import cache, partial

import ngramlab
from benchmarks import texts
from benchmarks.grid import Job, Peer, steady, table
from benchmarks.harness import ROOT, SCRATCH, Run, process

FOLDER = SCRATCH / "collections"
LABELS = 10
UNITS = {"word": "words", "char": "characters"}
#: Characters to train on. As many again are tested.
SIZES = {"tiny": 30_000, "usual": 750_000, "tenfold": 7_500_000}
SCIKIT_LEARN = ("scikit-learn", ROOT / "benchmarks" / "documents_peer.py")
AUTHOR_PEERS = ROOT / "benchmarks" / "author_peers.py"


def documents(name):
    train, test = _tables(name, 750)
    one, path, pickled = _first_text(test), FOLDER / "classifier.db", FOLDER / "classifier.pickle"
    model, stored = partial(ngramlab.DocumentClassifier.open, path), ("-m", path)
    for unit, chars in (("words", None), ("characters", (3, 4))):
        features, peer = ("--chars", "3-4") if chars else (), (*SCIKIT_LEARN, unit)
        predicting = _peer(*peer, "predict", test, pickled)
        for job in (
            Job(
                "classify train",
                (train, *stored, "--replace", *features),
                partial(ngramlab.DocumentClassifier.train, train, chars=chars),
                _peer(*peer, "train", train, pickled),
            ),
            Job("classify predict", (test, *stored), lambda: list(model().predict_many(test, top=1)), predicting),
            Job("classify evaluate", (test, *stored, "--json"), lambda: model().evaluate(test), predicting),
            Job("classify explain", (one, *stored), lambda: model().explain(one.read_text())),
            Job(
                "map",
                (train, "--json", *features),
                partial(ngramlab.map_documents, train, chars=chars),
                _peer(*peer, "map", train),
            ),
            Job(
                "cluster",
                (train, "--json", "--summary", *features),
                partial(ngramlab.cluster_documents, train, chars=chars),
                _peer(*peer, "cluster", train),
            ),
        ):
            yield _titled(job, unit)


def authors(name):
    train, test = _tables(name, min(5000, SIZES.get(name, 200_000) // 40))
    path, saved, whole = FOLDER / "authors.db", FOLDER / "peer", FOLDER / "whole.txt"
    whole.write_text("\n".join(json.loads(line)["text"] for line in test.read_text().splitlines()[::LABELS]))
    model, stored = partial(ngramlab.AuthorModel.open, path), ("-m", path)

    def attribute(explain):
        return list(model().attribute_many(test, explain=explain))

    for method, peer in (("likelihood", "KenLM"), ("combined", "scikit-learn")):
        training, testing = (
            _peer(peer, AUTHOR_PEERS, peer, *step, saved) for step in (("train", train), ("attribute", test))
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
            yield _titled(job, method)
    explaining = (test, *stored, "--json"), partial(attribute, explain=True)
    yield _titled(Job("authors attribute", *explaining), "with evidence")
    verifying = (test, *stored, "--author", "part 0"), lambda: list(model().verify_many(test, "part 0"))
    yield _titled(Job("authors verify", *verifying))
    yield _titled(Job("authors segment", (whole, *stored), lambda: model().segment(whole)))
    candidates = [FOLDER / f"part {k}.txt" for k in range(LABELS)]
    for candidate, (text, _) in zip(candidates, _stretches(name, 5000), strict=True):
        candidate.write_text("\n".join(text))
    for unit in UNITS:
        arguments = (whole, *(part for known in candidates for part in ("--with", known)), "--unit", unit)
        function = partial(ngramlab.AuthorModel.compare, whole, candidates, unit=unit)
        peer = _peer("KenLM", AUTHOR_PEERS, "KenLM", "compare", unit, whole, *candidates)
        yield _titled(Job("authors compare", arguments, function, peer), UNITS[unit])


def entropy(name):
    FOLDER.mkdir(exist_ok=True)
    (path := FOLDER / "whole.txt").write_text("\n".join(text for known, _ in _stretches(name, 5000) for text in known))
    for unit in UNITS:
        function = partial(ngramlab.measure_entropy, path, unit=unit)
        peer = _peer("NLTK", AUTHOR_PEERS, "NLTK", "entropy", unit, path)
        yield _titled(Job("entropy", (path, "--unit", unit), function, peer), UNITS[unit])


def _titled(job, variant=""):
    """Complete a job whose title is its command."""
    title = f"`{job.title}`" + f", {variant}" * bool(variant)
    return job._replace(title=title, arguments=(*job.title.split(), *job.arguments))


def _peer(name, *script):
    @cache
    def run():
        whole = steady(process, sys.executable, *script)
        found = findings(whole)
        return Peer(name, whole, Run(found.pop("seconds")), partial(_quality, theirs=found))

    return run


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
    FOLDER.mkdir(exist_ok=True)
    paths, stretches = [FOLDER / "train.jsonl", FOLDER / "test.jsonl"], list(_stretches(name, chars))
    for side, path in enumerate(paths):
        rows = ({"label": f"part {k}", "text": text} for k, both in enumerate(stretches) for text in both[side])
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return paths


def _first_text(table):
    (path := FOLDER / "one.txt").write_text(json.loads(table.read_text().partition("\n")[0])["text"])
    return path


JOBS = {family.__name__: partial(table, family) for family in (documents, authors, entropy)}
