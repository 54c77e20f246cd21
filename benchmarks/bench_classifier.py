"""The classifier in service, beside fastText: several labels, single messages, batches and thousands of labels."""

import csv
import json
import shutil
import subprocess
import sys
from functools import partial
from itertools import islice

import numpy as np

from benchmarks.bench_documents import split
from benchmarks.harness import NGRAM, SCRATCH, Run, call, data, process, report
from ngramlab import DocumentClassifier

MODEL = SCRATCH / "service.db"
FASTTEXT = {"epoch": 25, "lr": 1.0, "wordNgrams": 2, "verbose": 0}
#: One against all, with the likeliest label if none reaches a half. Its files are ready made, and it saves no model.
FASTTEXT_ON_TAGS = """
import json, sys, fasttext
model = fasttext.train_supervised(sys.argv[1], loss="ova", epoch=25, lr=0.5, wordNgrams=2, thread=2, verbose=0)
labels, probabilities = model.predict(open(sys.argv[2]).read().splitlines(), k=10)
ranked = [enumerate(zip(*row)) for row in zip(labels, probabilities)]
print(json.dumps([[name.removeprefix("__label__") for k, (name, p) in row if p >= 0.5 or not k] for row in ranked]))
"""
#: The same job as fastText's: one process, which saves no model.
OURS_ON_TAGS = """
import json, sys, pathlib, ngramlab
model = ngramlab.DocumentClassifier.train(sys.argv[1])
print(json.dumps([verdict.labels for verdict in model.predict_many(pathlib.Path(sys.argv[2]), top=1)]))
"""


def for_fasttext(text):
    """Lower the case and set punctuation apart, as its manual advises."""
    text = text.lower()
    for mark in ".!?,'/()\":;":
        text = text.replace(mark, f" {mark} ")
    return text.replace("\n", " ")


def fasttext_lines(name, labels, texts):
    tags = ("".join(f"__label__{label} " for label in own) for own in labels)
    (path := SCRATCH / name).write_text("".join(f"{a}{for_fasttext(b)}\n" for a, b in zip(tags, texts, strict=True)))
    return path


def several_labels():
    from sklearn.metrics import f1_score
    from sklearn.preprocessing import MultiLabelBinarizer

    paths = [data("r90") / f"{part}.jsonl" for part in ("train", "test")]
    train, test = (list(map(json.loads, path.read_text().splitlines())) for path in paths)
    columns = MultiLabelBinarizer().fit([row["labels"] for row in train])

    def f1(given):
        tables = columns.transform([row["labels"] for row in test]), columns.transform(given)
        return " / ".join(f"{100 * f1_score(*tables, average=average):.1f}" for average in ("micro", "macro"))

    training = process(NGRAM, "classify", "train", paths[0], "-m", MODEL, "--replace", repeats=2)
    predicting = process(NGRAM, "classify", "predict", paths[1], "-m", MODEL, repeats=2)
    given = [row["labels"].split(";") for row in csv.DictReader(predicting.output.splitlines(), delimiter="\t")]
    known = fasttext_lines("r90.train", [row["labels"] for row in train], [row["text"] for row in train])
    new = fasttext_lines("r90.test", [()] * len(test), [row["text"] for row in test])
    peer = process(sys.executable, "-c", FASTTEXT_ON_TAGS, known, new)
    ours = Run(training.seconds + predicting.seconds, max(training.peak_mb, predicting.peak_mb))
    note = f"micro / macro F1 {f1(given)} against {f1(json.loads(peer.output))}; training is {training.seconds:.2f} s"
    report("r90, two commands", ours, "fastText", peer, note)
    one = process(sys.executable, "-c", OURS_ON_TAGS, *paths, repeats=2)
    report("r90, one Python process", one, "fastText", peer, f"micro / macro F1 {f1(json.loads(one.output))}")


def _fasttext_model(name, train):
    import fasttext

    lines = fasttext_lines(f"{name}.train", zip(train.labels), train.texts)
    return fasttext.train_supervised(
        str(lines), **FASTTEXT | {"epoch": 1}
    )  # Epochs do not change how fast it predicts.


def _compare(job, texts, ours, theirs, repeats):
    """Report the time for one text. fastText gives its likeliest label alone, and its texts are prepared beforehand."""
    prepared = list(map(for_fasttext, texts))
    functions = partial(ours, texts), partial(theirs, prepared), lambda: list(map(for_fasttext, texts))
    rounds = [[call(function, 1).seconds / len(texts) for function in functions] for _ in range(repeats)]
    own, peer, preparing = np.min(rounds, axis=0)
    note = f"{(peer + preparing) / own:.1f}x if preparing its text is counted ({preparing * 1e6:.1f} µs)"
    report(job, Run(own), "fastText", Run(peer), note)


def single_calls():
    train, test = split("sms")
    model, peer = DocumentClassifier.train(train), _fasttext_model("sms", train)
    ours, theirs = (lambda texts: list(map(model.predict, texts))), (lambda texts: list(map(peer.predict, texts)))
    ours(["Load the kernels, s’il vous plaît.", ""])
    _compare("sms, one call each, a model's first 4,460", train.texts, ours, theirs, repeats=1)
    _compare("sms, one call each, the next 1,114", test.texts, ours, theirs, repeats=1)
    _compare("sms, one call each, with every word met before", test.texts, ours, theirs, repeats=15)


def batches(name):
    """A batch remembers nothing from earlier ones."""
    train, test = split(name)
    model, peer = DocumentClassifier.train(train), _fasttext_model(name, train)
    texts = test.texts + train.texts if name == "sms" else test.texts
    job = f"{name}, a batch of {len(texts):,}"
    _compare(job, texts, lambda texts: list(model.predict_many(texts, top=1)), peer.predict, repeats=3)


def many_labels():
    """Each label is four sentences from one place in a novel. The sentence between them is the test."""
    with (data("lm-novels") / "train.txt").open(encoding="utf-8") as file:
        sentences = list(islice((line.strip() for line in file if 60 < len(line) < 300), 300_000))
    paths = SCRATCH / "many.jsonl", SCRATCH / "many-test.jsonl"
    for path, places in zip(paths, ((0, 1, 3, 4), (2,)), strict=True):
        rows = ({"label": f"place {k}", "text": sentences[100 * k + i]} for k in range(3000) for i in places)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    run = process(NGRAM, "classify", "train", paths[0], "-m", MODEL, "--replace")
    accuracy = DocumentClassifier.open(MODEL).evaluate(paths[1]).accuracy
    report("3,000 labels of four sentences", run, note=f"accuracy {accuracy:.1%}; {MODEL.stat().st_size / 1e6:.0f} MB")


def spreadsheets():
    """Open a predicted CSV in pandas and LibreOffice, and compare every cell of text with what went in."""
    import pandas as pd
    from python_calamine import CalamineWorkbook

    train, test = split("sms")
    texts = [*test.texts, "=1+1", "-2+3", "@SUM(A1)", 'two\nlines, "quoted"', "café 今日"]
    DocumentClassifier.train(train, MODEL, replace=True)
    pd.DataFrame({"id": range(len(texts)), "text": texts}).to_csv(SCRATCH / "inbox.csv", index=False)
    out = SCRATCH / "predicted.csv"
    run = process(NGRAM, "classify", "predict", SCRATCH / "inbox.csv", "-m", MODEL, "-o", out, "--replace")
    frames = {"pandas": pd.read_csv(out)}
    if shutil.which("soffice"):
        converting = [
            "soffice",
            "--headless",
            "--infilter=CSV:44,34,76",
            "--convert-to",
            "xlsx",
            "--outdir",
            SCRATCH,
            out,
        ]
        subprocess.run(converting, check=True, capture_output=True)
        header, *rows = CalamineWorkbook.from_path(out.with_suffix(".xlsx")).get_sheet_by_index(0).to_python()
        frames["LibreOffice"] = pd.DataFrame(rows, columns=header)
    for reader, frame in frames.items():
        changed = [(ours, cell) for ours, cell in zip(texts, frame["text"], strict=True) if ours != cell]
        note = f"columns {list(frame)}, probability {frame['probability'].dtype}; texts that differ: {changed}"
        report(f"a predicted CSV in {reader}", run, note=note)


JOBS = {
    "several-labels": several_labels,
    "single": single_calls,
    "short-batch": partial(batches, "sms"),
    "long-batch": partial(batches, "20news"),
    "many-labels": many_labels,
    "spreadsheets": spreadsheets,
}
