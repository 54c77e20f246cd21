"""What a model remembers of its sources: nothing is counted twice, nothing is lost, and no path is kept."""

import os
import threading
from pathlib import Path

import pytest

from ngramlab import LanguageModel

MONDAY, TUESDAY = "the pump ran hot\nthe valve stuck\n", "the pump ran cool\n"


def counts(path):
    model = LanguageModel.open(path)
    return [list(model.counts(order=order, top=0)) for order in (1, 2, 3)]


def test_adding_a_log_that_has_grown_counts_only_its_new_lines(ngram):
    log = Path("day.log")
    log.write_text(MONDAY)
    ngram("train", log, "--pretokenized")
    for _ in range(2):
        log.write_text(log.read_text() + TUESDAY)
        ngram("train", log, "--add")
    ngram("train", log, "--pretokenized", "-m", "whole.db")
    assert counts("ngram.db") == counts("whole.db")
    assert LanguageModel.open().info().sources == LanguageModel.open("whole.db").info().sources
    assert "already counted" in ngram("train", log, "--add", status=1).stderr
    ngram("train", log)  # The file holds all that the model does.


def test_adding_a_folder_again_counts_only_its_new_files(ngram):
    Path("logs").mkdir()
    Path("logs/1.txt").write_text(MONDAY)
    ngram("train", "logs", "--pretokenized")
    Path("logs/2.txt").write_text(TUESDAY)
    ngram("train", "logs", "--add")
    ngram("train", "logs", "--pretokenized", "-m", "whole.db")
    assert counts("ngram.db") == counts("whole.db")


def test_an_edited_file_is_trained_on_again_but_two_versions_of_one_are_not_discarded(ngram):
    day = Path("day.txt")
    for text in (TUESDAY, MONDAY):
        day.write_text(text)
        ngram("train", day)
    day.write_text(TUESDAY)
    ngram("train", day, "--add")
    assert "--replace" in ngram("train", day, status=1).stderr


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_what_came_through_a_named_pipe_is_not_discarded(ngram):
    os.mkfifo("feed")
    threading.Thread(target=Path("feed").write_text, args=(MONDAY,), daemon=True).start()
    ngram("train", "feed")
    assert "--replace" in ngram("train", "feed", status=1).stderr


def test_a_model_holds_no_folder_of_its_sources(ngram):
    Path("secret-project").mkdir()
    Path("secret-project/day.txt").write_text(MONDAY)
    ngram("train", Path("secret-project").absolute())
    assert b"secret-project" not in Path("ngram.db").read_bytes()
    assert [source.name for source in LanguageModel.open().info().sources] == ["day.txt"]


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "witten-bell", "katz", "add-k"])
def test_every_listed_word_has_a_unigram(ngram, smoothing):
    Path("words.txt").write_text("the\npump\nzebra\n")
    ngram("train", "-", "--pretokenized", "--vocabulary", "words.txt", "--smoothing", smoothing, stdin=MONDAY)
    model = LanguageModel.open()
    assert (model.count("zebra"), model.score("the zebra").oov) == (0, 0)
    first_tokens = [model.score_tokens(f"{word}\n")[0] for word in ("the", "pump", "zebra", "<unk>", "")]
    assert sum(10**token.log10_prob for token in first_tokens) == pytest.approx(1)
    if smoothing != "add-k":
        ngram("export", "model.arpa")
        assert "\tzebra\t" in Path("model.arpa").read_text()
