"""`ngram import`, `export`, `prune` and `merge`."""

from pathlib import Path

import pytest
from exchanging import lines


@pytest.fixture
def trained(ngram):
    Path("one.txt").write_text("\n".join(lines(1)) + "\n")
    return ngram("train", "one.txt", "--pretokenized", "--order", 3, "--json").records[0]


def perplexity(ngram, model):
    return ngram("score", "w1 w2 w1", "-m", model, "--json").records[0]["perplexity"]


@pytest.mark.parametrize("format", ["arpa", "counts"])
def test_a_model_goes_through_a_pipe(ngram, trained, format):
    text = ngram("export", "-", "--format", format).stdout
    assert ngram("import", "-", "-m", "copy.db", "--json", stdin=text).records[0]["ngrams"] == trained["ngrams"]
    assert perplexity(ngram, "copy.db") == pytest.approx(perplexity(ngram, "ngram.db"))


def test_an_arpa_file_serves_as_a_model(ngram, trained):
    exported = ngram("export", "m.arpa.gz", "--json").records[0]
    assert (exported["path"], exported["bytes"]) == ("m.arpa.gz", Path("m.arpa.gz").stat().st_size)
    assert perplexity(ngram, "m.arpa.gz") == pytest.approx(perplexity(ngram, "ngram.db"))
    assert ngram("export", "two.arpa", "-m", "m.arpa.gz", "--order", 2, "--json").records[0]["order"] == 2
    ngram("prune", "--entropy", 1e-4, "-m", "m.arpa.gz")
    assert Path("m.arpa.pruned.db").read_bytes().startswith(b"SQLite")


def test_an_import_does_not_discard_a_model_unasked(ngram, trained):
    ngram("export", "m.arpa")
    before = Path("ngram.db").read_bytes()
    assert "--replace" in ngram("import", "m.arpa", status=1).stderr
    assert "line 1" in ngram("import", "one.txt", "--replace", status=1).stderr
    assert "already a model" in ngram("import", "ngram.db", "-m", "other.db", status=1).stderr
    assert Path("ngram.db").read_bytes() == before


def test_prune_writes_a_new_file_and_says_what_went(ngram, trained):
    result = ngram("prune", "--size", 200, "--json")
    after = result.records[0]
    assert (after["path"], sum(after["ngrams"])) == ("ngram.pruned.db", 200)
    assert f"Order 3: removed {trained['ngrams'][2] - after['ngrams'][2]:,} of" in result.stderr
    assert "--replace" in ngram("prune", "--size", 100, status=1).stderr
    ngram("prune", "--size", 100, "-o", "ngram.db", "--replace")
    assert sum(ngram("info", "--json").records[0]["ngrams"]) == 100


def test_prune_makes_an_arpa_file_of_a_given_size(ngram, trained):
    ngram("prune", "--size", "5kB", "-o", "small.arpa")
    assert 4800 < Path("small.arpa").stat().st_size <= 5000
    assert sorted(path.name for path in Path().iterdir()) == ["ngram.db", "one.txt", "small.arpa"]


def test_merge_equals_training_together(ngram, trained):
    Path("two.txt").write_text("\n".join(lines(2)) + "\n")
    ngram("train", "two.txt", "--pretokenized", "--order", 3, "-m", "two.db")
    ngram("train", "one.txt", "two.txt", "--pretokenized", "--order", 3, "-m", "both.db")
    ngram("merge", "ngram.db", "two.db")
    assert perplexity(ngram, "merged.db") == perplexity(ngram, "both.db")
    ngram("train", "two.txt", "--pretokenized", "--lowercase", "--order", 3, "-m", "two.db")
    assert "lowercase" in ngram("merge", "ngram.db", "two.db", "-o", "other.db", status=1).stderr


def test_an_exported_mixture_is_described_as_its_file(ngram, trained):
    ngram("mix", "ngram.db", "ngram.db")
    assert ngram("export", "m.arpa", "-m", "mixed.db", "--json").records[0]["ngrams"] == trained["ngrams"]
    assert "no counts" in ngram("mix", "ngram.db", "ngram.db", "-o", "m.counts", status=2).stderr
