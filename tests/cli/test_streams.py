"""Status 0 means that the work was done, whatever happens to the output. Each case needs a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CORPORA = Path(__file__).parents[2] / "corpora"
NGRAM = [sys.executable, "-m", "ngramlab"]


def run_unread(folder, *arguments):
    """Run a command whose output goes to a pipe that nobody reads."""
    reading, writing = os.pipe()
    os.close(reading)
    status = subprocess.call([*NGRAM, *arguments], cwd=folder, stdout=writing, stderr=writing)
    os.close(writing)
    return status


@pytest.mark.parametrize(
    "arguments",
    [
        ["train", CORPORA / "messages.csv", "-m", "made.db"],
        ["classify", "train", CORPORA / "messages.csv", "-m", "made.db"],
        ["entropy", CORPORA / "voices" / "sailor", "--plot", "made.svg"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_files_are_written_though_the_reader_has_gone(tmp_path, arguments):
    assert run_unread(tmp_path, *arguments) == 0
    assert (tmp_path / arguments[-1]).stat().st_size


def test_a_failure_is_one_though_nobody_reads_its_message(tmp_path):
    assert run_unread(tmp_path, "train", "missing.txt") == 1


def test_redirected_output_is_utf_8_under_a_legacy_encoding(ngram):
    ngram("train", "-", "--pretokenized", stdin="今日\n")
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert subprocess.check_output([*NGRAM, "sample", "--smoothing", "mle"], env=legacy).decode().startswith("今日")
