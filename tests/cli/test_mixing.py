from pathlib import Path

import pytest

VOICES = Path(__file__).parents[2] / "corpora" / "voices"
WHALE = VOICES / "sailor" / "whale.txt"


@pytest.fixture
def trained(ngram):
    ngram("train", VOICES / "detective", VOICES / "naturalist")
    ngram("train", VOICES / "sailor" / "gale.txt", "-m", "sea.db", "--order", 3)


def test_tune_reports_what_score_finds(ngram, trained):
    (report,) = ngram("tune", "--dev", WHALE, "--json").records
    for name, options in (
        ("before", ()),
        ("after", ("-m", "ngram.tuned.db")),
        ("adapted", ("-m", "ngram.tuned.db", "--adapt")),
    ):
        assert ngram("score", WHALE, *options, "--json").records[0]["perplexity"] == pytest.approx(
            report[f"perplexity_{name}"]
        )
    assert report["perplexity_adapted"] < report["perplexity_after"] < report["perplexity_before"]
    assert "exists" in ngram("tune", "--dev", WHALE, status=1).stderr
    result = ngram("tune", "--dev", WHALE, "--replace")
    assert "weights by context" in result.stdout
    assert "removed" not in result.stderr
    assert "tuned" in ngram("info", "-m", "ngram.tuned.db", "--check").stdout
    assert "ARPA cannot express" in ngram("export", "-m", "ngram.tuned.db", "tuned.arpa", status=1).stderr
    assert "is tuned" in ngram("train", WHALE, "--add", "-m", "ngram.tuned.db", status=1).stderr


def test_mix_fits_weights_and_writes_a_model_or_arpa(ngram, trained):
    (info,) = ngram("mix", "ngram.db", "sea.db", "--dev", WHALE, "--json").records
    assert ngram("score", WHALE, "-m", "mixed.db", "--json").records[0]["perplexity"] == pytest.approx(
        info["perplexity"]
    )
    assert (info["order"], sum(info["weights"])) == (5, pytest.approx(1))
    assert ngram("sample", "-m", "mixed.db", "--seed", 1).stdout.strip()
    result = ngram("mix", "ngram.db", "sea.db", "--weights", "0.7,0.3", "-o", "mixed.arpa", "--json")
    assert "in perplexity" in result.stderr
    assert result.records[0]["ngrams"] == ngram("info", "-m", "mixed.arpa", "--json").records[0]["ngrams"]
    assert "give 2 weights" in ngram("mix", "ngram.db", "sea.db", "--weights", "1", "--replace", status=2).stderr


def test_adapting_runs_through_an_input_and_starts_afresh_for_the_next(ngram):
    ngram("train", VOICES / "detective", "--split", "line")
    Path("lines.txt").write_text("the key was in the door\n" * 20)
    first, second = ngram("score", "lines.txt", "lines.txt", "--adapt", "--json").records
    assert first == second
    for by in ("line", "token"):
        records = ngram("score", "lines.txt", "--adapt", "--by", by, "--json").records
        assert sum(record["log10_prob"] for record in records) == pytest.approx(first["log10_prob"])


def test_next_completes_a_word_from_the_text_so_far(ngram, trained):
    draft = "Queequeg came aboard. " * 3
    assert ngram("next", "Then Quee", "--complete", "--json").records == []
    found = ngram("next", "--file", "-", "Then Quee", "--complete", "--adapt", "--json", stdin=draft).records
    assert found == [{"token": "Queequeg", "probability": 1.0}]
