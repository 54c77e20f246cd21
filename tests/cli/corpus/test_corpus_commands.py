import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

SEA = "The old man looked at the sea.\nThe sea was calm, and the old man was glad of it.\n"
LAND = "The farmer looked at the field. “The old man,” he said, \x1b[31mwas glad.\n"


@pytest.fixture
def indexed(ngram):
    Path("books").mkdir()
    Path("books/sea.txt").write_text(SEA, encoding="utf-8")
    Path("books/land.txt").write_text(LAND, encoding="utf-8")
    assert "holds the whole text" in ngram("corpus", "index", "books").stdout
    return ngram


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_info_describes_and_checks_an_index(indexed):
    result = indexed("info", "-m", "index.db", "--check", "--json")
    assert result.records == indexed("corpus", "index", "books", "--json").records
    assert (result.records[0]["documents"], result.records[0]["tokens"]) == (2, 43)
    assert "is whole" in result.stderr


def test_a_pipe_is_one_document_unless_each_line_is(ngram):
    for options, documents, count in (((), 1, 1), (("--lines",), 2, 0)):
        assert ngram("corpus", "index", "--replace", "--json", *options, stdin=SEA).records[0]["documents"] == documents
        assert ngram("corpus", "count", "sea. The sea", "--json").records[0]["count"] == count


def test_count_takes_arguments_lines_and_tables(indexed):
    expected = [{"phrase": "the old man", "count": 3, "documents": 2}, {"phrase": "whale", "count": 0, "documents": 0}]
    assert indexed("corpus", "count", "the old man", "whale", "--json").records == expected
    assert indexed("corpus", "count", "--file", "-", "--json", stdin="the old man\nwhale\n").records == expected
    assert indexed("corpus", "count", stdin="").stdout == "phrase\tcount\tdocuments\n"
    Path("phrases.csv").write_text("id,text\n7,the sea\n8,\n")
    indexed("corpus", "count", "--file", "phrases.csv", "-o", "counts.csv")
    assert [(row["id"], row["count"]) for row in rows_of("counts.csv")] == [("7", "2"), ("8", "0")]


def test_find_lines_its_matches_up_and_keeps_text_from_the_terminal(indexed):
    result = indexed("corpus", "find", "old man", "--width", 16, "--sort", "right", terminal=True)
    assert result.stdout.splitlines() == [
        r"books/land.txt:1  the field. “The old man,” he said, \x1b[31",
        "books/sea.txt:1               The old man looked at the s",
        "books/sea.txt:2   s calm, and the old man was glad of it.",
    ]
    assert result.stderr == "Hits: 3. Documents: 2.\n"


def test_find_prints_the_first_hits_and_says_so_but_saves_all(ngram):
    ngram("corpus", "index", stdin="word " * 70)
    result = ngram("corpus", "find", "word", "--json", "--html", "hits.html")
    assert (len(result.records), Path("hits.html").read_text().count('class="match"')) == (50, 70)
    assert "first 50: --top 0" in result.stderr
    assert len(ngram("corpus", "find", "word", "--json", "--top", 0).records) == 70
    ngram("corpus", "find", "word", "-o", "hits.csv")
    assert len(rows_of("hits.csv")) == 70


def test_overlap_answers_row_for_row_and_sums_up(indexed):
    questions = ["Was THE SEA CALM? No.", "the sea was calm, and so on", "", "at the field"]
    Path("test.jsonl").write_text("".join(json.dumps({"id": k, "question": q}) + "\n" for k, q in enumerate(questions)))
    command = ("corpus", "overlap", "test.jsonl", "--min-tokens", 4)
    result = indexed(*command, "--json")
    assert result.records[1] == {
        "source": "test.jsonl:2",
        "tokens": 8,
        "longest_match": 6,
        "covered_tokens": 6,
        "covered_share": 0.75,
        "found_in": ["books/sea.txt"],
    }
    assert "4 tokens or more: 1 of 4 (25.0%)" in result.stderr
    [summary] = indexed(*command, "--summary", "--json").records
    assert (summary["covered_share"], summary["too_short"], summary["short_and_found"]) == (6 / 18, 2, 1)
    indexed(*command, "-o", "overlap.csv")
    assert [(row["id"], row["longest_match"]) for row in rows_of("overlap.csv")] == list(
        zip("0123", "2603", strict=True)
    )
    assert "75.0%  books/sea.txt" in indexed(*command, terminal=True).stdout
    mixed = indexed("corpus", "overlap", "test.jsonl", "books", "the old man was sad").stdout.splitlines()
    assert [line.split("\t")[0] for line in mixed[4:]] == ["test.jsonl:4", "books/land.txt", "books/sea.txt", "text 1"]


def test_next_collocates_and_keywords(indexed):
    assert indexed("corpus", "next", "and so she looked at the", "--json").records == [
        {"token": token, "probability": 0.5, "count": 1, "context_tokens": 3} for token in ("field", "sea")
    ]
    [best] = indexed(
        "corpus", "collocates", "old", "--window", 1, "--measure", "log-dice", "--top", 1, "--json"
    ).records
    assert best == {"token": "man", "count": 3, "corpus_count": 3, "score": 14}
    command = ("corpus", "keywords", "books/sea.txt", "--against", "books/land.txt", "--top", 1, "--json")
    assert indexed(*command, "--plot", "keywords.svg").records[0]["token"] == "sea"
    assert Path("keywords.svg").exists()
    assert [record["key_in"] for record in indexed(*command, "--method", "zeta").records] == ["target", "reference"]


@pytest.mark.parametrize(
    ("arguments", "reference"),
    [
        ("a b --against c d", "cd"),
        ("a b --against=c d --top 5", "cd"),
        ("--against c d --top 5 a b", "cd"),
        ("a --against c --against d --top 5 b", "cd"),
        ("--against c a", "c"),
    ],
)
def test_against_takes_all_the_paths_that_a_shell_pattern_gives(ngram, arguments, reference):
    for name in "abcd":
        Path(name).write_text(name)
    records = ngram("corpus", "keywords", *arguments.split(), "--json").records
    assert "".join(record["token"] for record in records if record["key_in"] == "reference") == reference


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("count", "a", "-m", "none.db"), "ngram corpus index"),
        (("count", "a", "--file", "books/sea.txt"), "one of the two"),
        (("count", "a", "--encoding", "utf-8"), "concerns --file"),
        (("count", " "), "empty"),
        (("keywords", "--against", "books", "books/sea.txt", "books/land.txt"), "before it"),
        (("find", "*ing"), "end a word"),
        (("overlap", "missing.jsonl"), "does not exist"),
        (("index", "books/sea.txt"), "--replace"),
        (("index", "books", "-m", "books/sea.txt"), "not be overwritten"),
    ],
)
def test_a_mistake_gets_one_message(indexed, arguments, message):
    result = indexed("corpus", *arguments, status=None)
    assert result.exit_code != 0
    assert message in result.stderr


def test_a_short_query_loads_no_compiler(indexed):
    code = """
import sys
from ngramlab.cli.main import ngram
for command in ("count", "find", "next", "collocates", "overlap"):
    ngram(["corpus", command, "the old man", "--json"], standalone_mode=False)
print("numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "False"
