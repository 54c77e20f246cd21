import bz2
import gzip
import lzma
import math
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from ngramlab import InputError, LanguageModel, ModelError

TEXT = "The cat sat on the mat. The dog sat on the cat.\n\nA bird sang. It’s café time!\n"


@pytest.fixture
def trained(ngram):
    Path("a.txt").write_text(TEXT)
    Path("b.txt").write_text("The fish swam.\n")
    ngram("train", "a.txt")
    return ngram


def refusal(result):
    (line,) = result.stderr.splitlines()
    return line


def test_the_three_commands_need_no_option(ngram):
    Path("a.txt").write_text(TEXT)
    assert "words, case kept, split by sentence" in ngram("train", "a.txt").stdout
    assert ngram("sample").stdout.strip()[-1] in ".!"
    assert "perplexity" in ngram("score", "The cat sat.").stdout


def test_commands_and_python_agree(trained):
    model = LanguageModel.open("ngram.db")
    assert trained("score", "The cat ran.", "--json").records == [model.score("The cat ran.").as_dict()]
    assert trained("next", "The", "--json").records == [p._asdict() for p in model.next("The")]
    assert [r["text"] for r in trained("sample", "--count", 3, "--seed", 1, "--json").records] == list(
        model.samples(3, seed=1)
    )
    assert trained("counts", "on the", "--json").records == [{"ngram": "on the", "count": 2}]
    assert trained("counts", "the zebra", "--json").records == [{"ngram": "the zebra", "count": 0}]
    (info,) = trained("info", "--check", "--json").records
    assert (info["order"], info["unit"], info["tokens"], len(info["ngrams"])) == (5, "word", 26, 5)


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)])
def test_compressed_files_and_pipes_equal_the_plain_file(trained, suffix, compress):
    expected = trained("counts", "--order", 3, "--top", 0).stdout
    Path(f"a.txt.{suffix}").write_bytes(compress(TEXT.encode()))
    trained("train", f"a.txt.{suffix}", "-m", "file.db")
    command = [sys.executable, "-m", "ngramlab", "train", "-m", "pipe.db"]
    subprocess.run(command, input=compress(TEXT.encode()), check=True, capture_output=True)
    assert [trained("counts", "--order", 3, "--top", 0, "-m", name).stdout for name in ("file.db", "pipe.db")] == [
        expected
    ] * 2
    Path(f"cut.{suffix}").write_bytes(compress(TEXT.encode())[:-9])
    assert "cut short" in refusal(trained("train", f"cut.{suffix}", "-m", "cut.db", status=1))


def test_score_says_what_it_took(trained):
    records = trained(
        "score", "b.txt", "The fish swam.", "-", "--text", "b.txt", "--json", stdin="The fish swam."
    ).records
    assert [record.pop("source") for record in records] == ["b.txt", "text", "standard input", "text"]
    assert records[0] == records[1] == records[2] != records[3]
    assert (records[0]["tokens"], records[0]["oov"]) == (5, 2)
    assert records[0]["bits_per_char"] == pytest.approx(-records[0]["log10_prob"] * math.log2(10) / 15)
    for missing in ("gone.txt", "some/where"):
        assert "--text" in refusal(trained("score", missing, status=1))
    assert trained("score", "word " * 2000, "--json").records[0]["tokens"] == 2001


def test_scores_by_line_and_by_token_add_up(trained):
    text = "The cat sat.\n\nA zebra sang.\n"
    (whole,) = trained("score", "--json", stdin=text).records
    lines, tokens = (trained("score", "--by", by, "--json", stdin=text).records for by in ("line", "token"))
    assert [(r["line"], r["tokens"]) for r in lines] == [(1, 5), (2, 1), (3, 5)]
    assert [r["token"] for r in tokens if r["oov"]] == ["zebra"]
    for records in (lines[::2], tokens):  # Only as a line of its own is the blank one an empty sentence.
        assert sum(r["log10_prob"] for r in records) == pytest.approx(whole["log10_prob"])


def test_an_impossible_text_is_null_in_json_and_its_cause_is_named(trained):
    result = trained("score", "The mat sat.", "--smoothing", "mle", "--json")
    assert (result.records[0]["log10_prob"], result.records[0]["perplexity"]) == (None, None)
    assert "'<s> The mat' has the count 0" in result.stderr


def test_the_tokeniser_is_stored_and_applied_to_later_text(trained):
    trained("train", "a.txt", "--lowercase", "--unit", "char")
    assert trained("score", "THE CAT", "--json").records == trained("score", "the cat", "--json").records
    assert trained("next", "on the ", "--top", 2, "--json").records[0]["token"] in "cm"
    assert "lowercase" not in refusal(trained("train", "b.txt", "--add", "--lowercase", "--order", 3, status=2))


def test_training_never_discards_counts_unasked(trained):
    trained("train", "./a.txt", "--order", 2)
    before = Path("ngram.db").read_bytes()
    message = refusal(trained("train", "b.txt", status=1))
    assert all(word in message for word in ("a.txt", "--add", "--replace", "-m"))
    Path("copy.txt").write_text(TEXT)
    assert "already counted" in refusal(trained("train", "copy.txt", "--add", status=1))
    assert Path("ngram.db").read_bytes() == before
    trained("train", "--add", stdin="Piped words.")
    assert "standard input" in refusal(trained("train", "a.txt", "-", stdin="More.", status=1))
    assert len(trained("train", "b.txt", "--replace", "--json").records[0]["sources"]) == 1


def test_bad_inputs_and_models_each_get_one_line(trained):
    Path("empty.txt").write_text(" \n\n")
    Path("picture.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9)
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("create table precious (x)")
    before = Path("other.db").read_bytes()
    for arguments, cause in [
        (("train", "empty.txt", "-m", "new.db"), "no text in empty.txt"),
        (("train", "empty.txt", "-m", "new.db", "--pretokenized"), "no text in empty.txt"),
        (("train", "picture.png", "-m", "new.db"), "not text"),
        (("train", "gone.txt", "-m", "new.db"), "does not exist"),
        (("train", "a.txt", "-m", "no/where.db"), "no writable folder"),
        (("sample", "-m", "gone.db"), "no model at gone.db"),
        (("score", "hello", "-m", "other.db"), "not an ngram model"),
        (("train", "a.txt", "-m", "other.db", "--replace"), "will not be overwritten"),
        (("train", "a.txt", "-m", "a.txt", "--replace"), "will not be overwritten"),
        (("next", "--order", 6), "up to order 5, not 6"),
    ]:
        assert cause in refusal(trained(*arguments, status=1))
    assert Path("other.db").read_bytes() == before
    assert not list(Path().glob("*new.db*"))


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--order", 21, "1 to 20"),
        ("-m", "lm.arpa", "ngram export"),
        ("--prune", "01111", "0,1,1,1,1"),
        ("--prune", "0,2,1", "decrease"),
    ],
)
def test_bad_settings_are_usage_errors(trained, option, value, cause):
    assert cause in refusal(trained("train", "a.txt", option, value, status=2))


def test_thresholds_are_echoed_with_what_they_removed(trained):
    whole = trained("info", "--json").records[0]["ngrams"]
    result = trained("train", "a.txt", "--prune", "0,1", "--json")
    assert (
        f"Order 2: removed {whole[1] - result.records[0]['ngrams'][1]} n-grams with a count of 1 or less"
        in result.stderr
    )


def test_python_tells_paths_from_texts(trained):
    def tokens(inputs):
        return LanguageModel.train(inputs).info().tokens

    assert tokens("a.txt") == tokens(Path("a.txt")) == tokens(Path().glob("a.txt")) == tokens([TEXT]) == 26
    with Path("a.txt").open() as file:
        assert tokens(file) == 26
    assert tokens(line for line in ["a b", "c"]) == 5
    for mistyped in ([Path("a.txt"), Path("gone")], "corpus.txt"):
        with pytest.raises(InputError, match="does not exist"):
            tokens(mistyped)
    with pytest.raises(ModelError, match="exists"):
        LanguageModel.train(["Some text."]).save("ngram.db")


def test_add_knows_the_models_smoothing_in_any_spelling(ngram):
    ngram("train", "-", "--smoothing", "add-k:0.5", stdin="The wind rose.")
    ngram("train", "-", "--add", "--smoothing", "Add_K:0.50", stdin="The sea fell.")
    assert (
        "has smoothing add-k:0.5" in ngram("train", "-", "--add", "--smoothing", "katz", stdin="No.", status=2).stderr
    )
