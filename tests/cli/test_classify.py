import io
import sys
from pathlib import Path

import pytest

from ngramlab.documents.classifier.model import DocumentClassifier
from ngramlab.text.documents import stream_documents

CORPORA = Path(__file__).parents[2] / "corpora"
MESSAGES = CORPORA / "messages.csv"


@pytest.fixture
def trained(ngram):
    result = ngram("classify", "train", MESSAGES, "--json")
    assert "from 'text'" in result.stderr and "labels from 'label'" in result.stderr
    assert result.records[0]["labels"] == ["account", "billing", "delivery", "product"]
    assert result.records[0]["documents"] == 160
    return ngram


def test_predict_answers_each_input_in_order_as_python_does(trained):
    Path("note.txt").write_text("Refund my payment")
    arguments = ("My parcel is late", "note.txt", "-", "--text", "note.txt", "--json")
    records = trained("classify", "predict", *arguments, stdin="Reset my password\n\n").records
    sources = ["My parcel is late", "note.txt", "standard input:1", "standard input:2", "note.txt"]
    assert [record["source"] for record in records] == sources
    texts = ["My parcel is late", "Refund my payment", "Reset my password", "", "note.txt"]
    assert [r["scores"] for r in records] == [
        v.scores for v in DocumentClassifier.train(MESSAGES).predict_many(iter(texts))
    ]
    assert [record["label"] for record in records[:3]] == ["delivery", "billing", "account"]


def test_a_long_stream_keeps_one_line_an_input(trained):
    lines = trained("classify", "predict", "--top", 2, stdin="my \x1b[2J parcel\n\n" * 800).stdout.splitlines()
    assert len(lines) == 1601 and lines[-2].split("\t")[:2] == ["standard input:1599", "delivery"]
    assert "\x1b" not in trained("classify", "predict", "my \x1b[2J parcel").stdout


def test_a_table_can_be_piped_in(ngram):
    assert ngram("classify", "train", "-", "--json", stdin=MESSAGES.read_text()).records[0]["documents"] == 160
    assert len(ngram("classify", "predict", "--json", stdin=MESSAGES.read_text()).records) == 160


def test_a_piped_table_is_streamed_and_errors_name_the_pipe(ngram, monkeypatch):
    pipe = io.BytesIO(b"label,text\n" + b"a,some words\n" * 1_000_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
    rows = stream_documents(Path("-"), encoding="utf-8")
    assert next(rows) == ("standard input:2", None, "some words") and pipe.tell() < 3_000_000
    message = ngram("classify", "train", "-", stdin='{"text": "a", "label": "b"}\n{"text"\n', status=1).stderr
    assert "Line 2 of standard input" in message


def test_evaluate_gives_figures_and_a_plot(trained):
    (record,) = trained("classify", "evaluate", MESSAGES, "--folds", 4, "--json", "--plot", "c.png").records
    assert record["baseline"] == 0.25 and record["documents"] == 160
    assert 0.6 < record["accuracy_interval"][0] < record["accuracy"] < 0.95
    assert Path("c.png").stat().st_size > 5000
    assert "160 of these documents were in the training data" in trained("classify", "evaluate", MESSAGES).stderr


def test_explain_shows_classes_and_verdicts(trained):
    assert "parcel" in trained("classify", "explain", "--label", "delivery").stdout
    assert len(trained("classify", "explain", "--json").records) == 4
    (record,) = trained("classify", "explain", "Where is the parcel?", "--json").records
    assert record["supporting"][0]["word"] == "parcel"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("predict", "missing.txt"), 1, "does not exist"),
        (("predict", "text", "-m", "none.db"), 1, "no model"),
        (("explain", "--label", "sport"), 2, "Choose from its own"),
        (("evaluate", MESSAGES, "--method", "logistic"), 2, "--folds"),
        (("train", MESSAGES, "--words", "x"), 2, "1-2"),
        (("train", CORPORA / "voices"), 1, "--replace"),
    ],
)
def test_mistakes_get_one_message(trained, arguments, status, message):
    assert message in trained("classify", *arguments, status=status).stderr


def test_map_and_cluster_give_a_record_a_document(ngram):
    records = ngram("map", CORPORA / "voices", "--components", 3, "--kernel", "jaccard", "--json").records
    assert [(r["label"], len(r["coordinates"])) for r in records[::3]] == [
        ("detective", 3),
        ("naturalist", 3),
        ("sailor", 3),
    ]
    assert len(ngram("map", MESSAGES, "--json", "--summary").records[0]["axes"]) == 2
    assert "150 more" in ngram("map", MESSAGES).stdout
    records = ngram("cluster", CORPORA / "questioned", "--clusters", 2, "--method", "mixture", "--json").records
    assert [record["label"] for record in records] == [None] * 4 and {r["cluster"] for r in records} == {1, 2}
    assert "Cluster 3" in ngram("cluster", CORPORA / "voices", "--all", "--html", "c.html").stdout


def test_labels_stay_text_in_plots(ngram):
    Path("a.csv").write_text(
        "label,text\n" + "".join(f"$\\x^{i % 2}$,words {i % 2} and {i}\n_b,more {i}\n" for i in range(6))
    )
    ngram("map", "a.csv", "--components", 1, "--plot", "m.svg")
    ngram("classify", "evaluate", "a.csv", "--folds", 2, "--plot", "c.svg")
    assert all("x^1" in Path(name).read_text() and "_b" in Path(name).read_text() for name in ("m.svg", "c.svg"))
