"""`ngram score` on awkward lines and on a live pipe."""

import json
import math
import subprocess
import sys
from pathlib import Path

import pytest

from ngramlab import LanguageModel
from ngramlab.lm.query import scoring
from ngramlab.lm.trie import stored

LINES = ["The wind rose.", "The wind fell.", "The sea rose.", "A gull cried."]


@pytest.fixture
def model(ngram):
    return LanguageModel.train(LINES, "ngram.db", order=3)


def test_each_line_of_a_pipe_is_answered_before_the_next_is_sent(model):
    command = [sys.executable, "-m", "ngramlab", "score", "--by", "line", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as server:
        for line in ("The wind rose.", "", "A café."):
            print(line, file=server.stdin, flush=True)
            assert json.loads(server.stdout.readline())["log10_prob"] == pytest.approx(model.score(line).log10_prob)


def test_an_empty_line_is_an_empty_sentence_and_loses_to_a_likely_one(ngram, model):
    likely, empty = ngram("score", "--by", "line", "--json", stdin="The wind rose.\n\n").records
    assert empty["log10_prob"] == pytest.approx(math.log10(dict(model.next("", 0))["</s>"]))
    assert empty["tokens"] == 1 and empty["perplexity"] > likely["perplexity"]


def test_an_unknown_word_has_only_its_share_of_a_limited_vocabularys_unknown_token():
    limited = LanguageModel.train(LINES, order=2, min_count=2)  # Five words are seen once.
    literal, misspelt, right = (limited.score_tokens(f"The {word}")[1].log10_prob for word in ("<unk>", "wnid", "wind"))
    assert misspelt == pytest.approx(literal - math.log10(6)) and misspelt < right
    as_kenlm = LanguageModel.train(LINES, order=2, min_count=2, pretokenized=True)
    assert as_kenlm.score("The wnid").log10_prob == as_kenlm.score("The <unk>").log10_prob


def test_the_textbook_bigram_model_scores_any_stretch_of_its_stream():
    model = LanguageModel.train(["abab cab"], order=2, alphabet="a-z", smoothing="mle")
    assert 10 ** model.score("bab").log10_prob == pytest.approx(3 / 9 * 1 / 3 * 3 / 3)


@pytest.mark.parametrize("options", [(), ("--adapt",), ("--memory", "1K")])
def test_a_long_line_is_scored_in_pieces_to_the_same_result(ngram, model, monkeypatch, options):
    Path("text.txt").write_text("The sea.\n" + " ".join(LINES * 20) + "\nA gull.\n")
    command = ("score", "text.txt", "--by", "line", "--json", *options)
    expected = ngram(*command).records
    monkeypatch.setattr(scoring, "_LONG_TEXT", 100)
    monkeypatch.setattr(stored, "ALWAYS_RESIDENT", 0)
    assert ngram(*command).records == [pytest.approx(row) for row in expected]


def test_a_line_past_the_budget_is_refused_with_the_figure_needed(ngram, model, monkeypatch):
    monkeypatch.setattr(scoring, "_BASELINE_RECORD_BYTES", 0)
    Path("line.txt").write_text("The wind rose. " * 20_000)
    command = ("score", "line.txt", "--by", "line", "--memory", "401M")
    assert ngram(*command, "--json").records[0]["tokens"] == 80_001
    assert "Give --memory 410M" in ngram(*command, status=2).stderr
