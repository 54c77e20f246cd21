import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from ngramlab.documents.classifier.model import DocumentClassifier

CORPORA = Path(__file__).parents[3] / "corpora"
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


def test_a_line_down_a_pipe_is_answered_before_the_next_is_written(trained):
    command = [sys.executable, "-m", "ngramlab", "classify", "predict", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        for text, label in (("My parcel is late", "delivery"), ("Refund my payment", "billing")):
            process.stdin.write(text + "\n")
            assert f'"label": "{label}"' in process.stdout.readline().replace('":"', '": "')


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_a_table_comes_out_row_for_row_with_its_own_columns(trained, suffix):
    Path("in.csv").write_text('id,label,text\n007,x,"My parcel\nis late"\n8,y,\n9,z,Refund my payment\n')
    trained("classify", "predict", "in.csv", "--top", 2, "-o", f"out.{suffix}")
    readers = {
        "csv": lambda path: pd.read_csv(path, dtype={"id": str}),
        "xlsx": lambda path: pd.read_excel(path, dtype={"id": str}, engine="calamine"),
        "parquet": pd.read_parquet,
        "jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
    }
    frame = readers[suffix](f"out.{suffix}")
    assert list(frame) == ["id", "label", "text", "ngram_label", "probability", "label_2", "probability_2"]
    assert frame["id"].tolist() == ["007", "8", "9"] and frame["text"][0] == "My parcel\nis late"
    assert frame["ngram_label"].tolist() == ["delivery", "account", "billing"] and frame["probability"][1] == 0.25


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(("command", "added"), [("map", ["axis_1", "axis_2"]), ("cluster", ["ngram_cluster"])])
def test_map_and_cluster_keep_a_tables_own_columns(ngram, command, added, suffix):
    frame = pd.read_csv(MESSAGES).assign(cluster=range(160))
    for name, rows in (("a", frame[:100]), ("b", frame[100:])):
        getattr(rows, f"to_{suffix}")(f"{name}.{suffix}", index=False)
    inputs = (f"a.{suffix}", f"b.{suffix}")
    ngram(command, *inputs, "-o", f"out.{suffix}")
    written = getattr(pd, f"read_{suffix}")(f"out.{suffix}")
    assert list(written) == [*frame, *added] and written[list(frame)].equals(frame)
    printed = [float(line.split("\t")[-1]) for line in ngram(command, *inputs).stdout.splitlines()[1:]]
    assert written[added[-1]].tolist() == pytest.approx(printed)

    assert "same columns" in ngram(command, inputs[0], MESSAGES, "-o", "mixed.csv").stderr
    assert list(pd.read_csv("mixed.csv"))[:2] == ["source", "label"]


def test_a_model_reads_the_columns_that_it_was_trained_on(ngram):
    messages = pd.read_csv(MESSAGES)
    frame = pd.DataFrame({"subject": messages["text"], "body": "See above.", "team": messages["label"], "label": "x"})
    frame.to_csv("in.csv", index=False)
    named = ("--text-column", "subject", "--text-column", "body")
    ngram("classify", "train", "in.csv", *named, "--label-column", "team")
    assert ngram("classify", "predict", "in.csv").stdout == ngram("classify", "predict", "in.csv", *named).stdout
    assert ngram("classify", "evaluate", "in.csv", "--json").records[0]["accuracy"] > 0.9
    assert "from 'body' of" in ngram("classify", "predict", "in.csv", "--text-column", "body").stderr
    assert "from 'text' of" in ngram("classify", "predict", MESSAGES).stderr


def test_of_many_labels_the_commonest_are_listed(ngram):
    Path("in.csv").write_text("label,text\n" + "".join(f"n{min(k, 59)},word{k} here\n" for k in range(70)))
    lines = ngram("classify", "train", "in.csv").stdout.splitlines()
    assert lines[-21].split() == ["n59", "11"] and "40 rarer" in lines[-1]


def test_tables_of_other_columns_are_not_forced_into_one(trained):
    Path("a.csv").write_text("id,text\n1,My parcel is late\n")
    Path("b.csv").write_text("text,when\nMy parcel is late,today\n")
    assert "b.csv has other columns" in trained("classify", "predict", "a.csv", "b.csv", "-o", "c.csv", status=1).stderr
    assert not Path("c.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "columns", "rows"),
    [
        (("classify", "predict", "My parcel", "--top", 0), 7, 1),
        (("classify", "evaluate", MESSAGES), 5, 4),
        (("classify", "explain", "--top", 2), 3, 8),
        (("classify", "explain", "parcel"), 6, 1),
        (("map", MESSAGES), 4, 160),
        (("map", MESSAGES, "--summary"), 4, 2),
        (("cluster", MESSAGES), 3, 160),
        (("cluster", MESSAGES, "--summary"), 6, 4),
    ],
)
def test_redirected_output_is_one_clean_table(trained, arguments, columns, rows):
    lines = trained(*arguments).stdout.splitlines()
    assert [len(line.split("\t")) for line in lines] == [columns] * (rows + 1)
    assert "\t" not in trained(*arguments, terminal=True).stdout


def test_several_labels_go_through_every_command(ngram):
    things = {"fruit": "apple pear plum", "tool": "saw drill nail", "pet": "cat dog hamster"}
    lines = [
        f"__label__{a} {f'__label__{b}' if a != b else ''} my {x} and the {y}\n"
        for a in things
        for b in things
        for x in things[a].split()
        for y in things[b].split()
    ]
    Path("train.txt").write_text("".join(lines))
    assert "F1 on documents held out" in ngram("classify", "train", "train.txt").stdout
    (record,) = ngram("classify", "predict", "a dog and a saw", "--json").records
    assert sorted(record["labels"]) == ["pet", "tool"] and record["label"] == record["labels"][0]
    assert ngram("classify", "predict", "a dog and a saw", "--threshold", 1, "--json").records[0]["labels"] == []
    assert ngram("classify", "predict", "a dog and a saw").stdout.split()[-1] == ";".join(record["labels"])
    assert "pet" in ngram("classify", "predict", "a dog", terminal=True).stdout
    (record,) = ngram("classify", "evaluate", "train.txt", "--folds", 3, "--json", "--plot", "f.png").records
    assert record["micro_f1"] > 0.9 and record["macro_f1"] > 0.9
    assert "Micro F1" in ngram("classify", "evaluate", "train.txt", terminal=True).stdout
    records = ngram("classify", "explain", "a dog and a saw", "--json").records
    assert {(r["rival"], r["supporting"][0]["word"]) for r in records} == {("not pet", "dog"), ("not tool", "saw")}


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
        (("evaluate", MESSAGES, "--seed", 1), 2, "--folds"),
        (("evaluate", MESSAGES, "--folds", 3, "-m", "nosuch.db"), 2, "does not use -m"),
        (("explain", "--text-column", "a"), 2, "does not apply"),
        (("train", CORPORA / "voices", "--text-column", "a", "--replace"), 2, "--text-column"),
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
    assert "150 more" in ngram("map", MESSAGES, terminal=True).stdout
    records = ngram("cluster", CORPORA / "questioned", "--clusters", 2, "--method", "mixture", "--json").records
    assert [record["label"] for record in records] == [None] * 4 and {r["cluster"] for r in records} == {1, 2}
    assert "Cluster 3" in ngram("cluster", CORPORA / "voices", "--all", "--html", "c.html", terminal=True).stdout


def test_a_small_map_names_its_points(ngram):
    ngram("map", CORPORA / "voices", "--by", "style", "--plot", "m.svg")
    assert all(path.stem in Path("m.svg").read_text() for path in CORPORA.glob("voices/*/*.txt"))


def test_labels_stay_text_in_plots(ngram):
    Path("a.csv").write_text(
        "label,text\n" + "".join(f"$\\x^{i % 2}$,words {i % 2} and {i}\n_b,more {i}\n" for i in range(6))
    )
    ngram("map", "a.csv", "--components", 1, "--plot", "m.svg")
    ngram("classify", "evaluate", "a.csv", "--folds", 2, "--plot", "c.svg")
    assert all("x^1" in Path(name).read_text() and "_b" in Path(name).read_text() for name in ("m.svg", "c.svg"))
