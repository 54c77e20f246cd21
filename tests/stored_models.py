"""The fixtures: a model of each kind in each format, and the answers that they gave when they were made."""

import csv
import json
from pathlib import Path

import ngramlab
from ngramlab.store.schema import FORMAT_VERSION

QUERY = "The wind rose in the night, and the mate was charged twice."


def folder(version):
    return Path(__file__).parent / "fixtures" / f"format-{version}"


def expected(version):
    return json.loads((folder(version) / "answers.json").read_text())


def answers(path):
    if path.stem.startswith("classifier"):
        return ngramlab.DocumentClassifier.open(path).probabilities(iter([QUERY]))[0].tolist()
    if path.stem.startswith("authors"):
        model = ngramlab.AuthorModel.open(path)
        return [model.attribute(QUERY).probability, model.verify(QUERY, "sailor").log10_ratio]
    model = ngramlab.LanguageModel.open(path)
    return [*model.info().ngrams, *(model.score(QUERY, adapt=adapt).log10_prob for adapt in (False, True))]


def make(target):
    """Write a model of each kind in today's format, and their answers. Those of a released format must never change."""
    corpora = Path(__file__).parent.parent / "corpora"
    voices, train = corpora / "voices", ngramlab.LanguageModel.train
    gale, island = voices / "sailor" / "gale.txt", voices / "sailor" / "island.txt"
    counts = train(gale, target / "counts.db", order=3)
    counts.prune(target / "pruned.db", counts="0,1")
    counts.prune(target / "probabilities.db", entropy=1e-5)
    counts.tune(island, target / "tuned.db")
    ngramlab.LanguageModel.mix([counts, train(island, order=2, smoothing="katz")], target / "mixture.db", weights="2,1")
    with (corpora / "messages.csv").open(encoding="utf-8") as file:
        labels, texts = zip(*list(csv.reader(file))[1::4], strict=True)
    classify = ngramlab.DocumentClassifier.train
    classify(texts, target / "classifier.db", labels=labels)
    classify(texts, target / "classifier-kernel.db", labels=labels, method="kernel-svm")
    classify(texts, target / "classifier-likelihood.db", labels=labels, method="likelihood")
    tags = [{label, "urgent"} if k % 3 else {label} for k, label in enumerate(labels)]
    classify(texts, target / "classifier-tags.db", labels=tags)
    works = {voice.name: [path.read_text()[:1500] for path in sorted(voice.iterdir())] for voice in voices.iterdir()}
    background = {"naturalist": works.pop("naturalist")}
    ngramlab.AuthorModel.train(works, target / "authors.db", background=background)
    found = {path.name: answers(path) for path in sorted(target.glob("*.db")) if path.stem != "index"}
    (target / "answers.json").write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    make(folder(FORMAT_VERSION))
