import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import reference
import torture

from ngramlab import LanguageModel, ModelError

NGRAM = [sys.executable, "-m", "ngramlab"]


def messages(stderr):
    return [line for line in stderr.splitlines() if not line.startswith(b"Compiling")]


@pytest.fixture
def model(ngram):
    for seed in range(5):
        Path(f"{seed}.txt").write_text("\n".join(reference.lines(reference.zipf_corpus(seed, 3000))))
    return LanguageModel.train("0.txt", "ngram.db", pretokenized=True)


def test_a_killed_writer_leaves_the_old_model_or_the_new(tmp_path):
    assert sum(torture.kills(tmp_path, 8, seed=1).values()) == 8


def test_damage_is_refused_or_harmless_and_crafted_files_never_crash(tmp_path):
    outcomes = torture.damaged_models(tmp_path, 60, seed=1)
    assert outcomes["damaged: refused"] > 10
    assert outcomes["crafted: refused"] > 10


@pytest.mark.parametrize("options", [(), ("--memory", "1K")])
def test_a_full_disk_gets_one_line_and_the_old_model_stays(model, options):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    LanguageModel.train("0.txt", pretokenized=True).add("1.txt")  # Compiles.
    before = sorted(Path().iterdir()), Path("ngram.db").read_bytes()
    result = subprocess.run(
        [*NGRAM, "train", "1.txt", "--add", *options], preexec_fn=limit_file_size, capture_output=True
    )
    assert result.returncode == 1
    (message,) = messages(result.stderr)
    assert message.startswith(b"Error: Cannot write")
    assert (sorted(Path().iterdir()), Path("ngram.db").read_bytes()) == before


def test_writers_at_the_same_time_lose_no_update(model):
    writers = [subprocess.Popen([*NGRAM, "train", f"{k}.txt", "--add"], stdout=subprocess.DEVNULL) for k in range(1, 5)]
    assert [writer.wait() for writer in writers] == [0] * 4
    together = LanguageModel.train([Path(f"{k}.txt") for k in range(5)], pretokenized=True)
    assert LanguageModel.open("ngram.db").score("w1 w8 w3") == together.score("w1 w8 w3")


def test_a_reader_keeps_its_model_while_the_file_is_replaced(model):
    expected, reader = model.score("w1 w8"), LanguageModel.open("ngram.db")
    LanguageModel.train(["Something else."], "ngram.db", replace=True)
    assert reader.score("w1 w8") == expected


def test_adding_after_a_change_of_folder_goes_to_the_models_own_file(model, monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    model.add(["brand new"])
    assert not list(Path().iterdir())
    assert LanguageModel.open("../ngram.db").count("brand new") == 1


def test_a_replaced_model_keeps_its_permissions_and_links(model):
    Path("ngram.db").chmod(0o600)
    Path("link.db").symlink_to("ngram.db")
    LanguageModel.open("link.db").add("1.txt")
    assert Path("link.db").is_symlink()
    assert Path("ngram.db").stat().st_mode & 0o777 == 0o600


def test_check_finds_damage_that_a_short_query_never_meets(ngram, model):
    with closing(sqlite3.connect("ngram.db")) as database, database:
        database.execute("update blocks set base = base + 1 where array = 'statistics.5.count'")
    ngram("counts")
    assert "is damaged (block 0 of statistics.5.count" in ngram("info", "--check", status=1).stderr


def test_a_newer_format_is_refused_and_kept(model):
    with closing(sqlite3.connect("ngram.db")) as database:
        database.execute("pragma user_version = 3")
    for action in (lambda: LanguageModel.open("ngram.db"), lambda: LanguageModel.train("0.txt", "ngram.db")):
        with pytest.raises(ModelError, match=r"format 3.*Upgrade"):
            action()


def test_a_model_in_a_read_only_folder_opens_without_writing(model):
    Path("shelf").mkdir()
    shutil.copy("ngram.db", "shelf")
    Path("shelf/ngram.db").chmod(0o444)
    Path("shelf").chmod(0o555)
    stamp = Path("shelf").stat().st_mtime_ns
    assert LanguageModel.open("shelf/ngram.db").score("w1") == model.score("w1")
    assert Path("shelf").stat().st_mtime_ns == stamp


def test_a_closed_pipe_ends_quietly(model):
    with subprocess.Popen(
        [*NGRAM, "sample", "-n", "100000"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (messages(process.stderr.read()), process.wait()) == ([], 0)


def test_text_stays_text_on_any_terminal(ngram):
    LanguageModel.train(["猫 \x1b[2J [bold]x"], "ngram.db", pretokenized=True)
    for command in (["sample"], ["counts"], ["next", "猫"], ["score", "\x1b[2J", "--by", "token"]):
        shown = subprocess.check_output([*NGRAM, *command], env=os.environ | {"PYTHONIOENCODING": "latin-1"})
        assert b"\x1b" not in shown
        assert b"\\x1b[2J" in shown
    assert "[bold]x" in ngram("counts").stdout


def test_a_page_replaces_only_an_earlier_page(ngram, model):
    for _ in range(2):
        ngram("map", "0.txt", "1.txt", "2.txt", "--html", "map.html")
    for precious in ("0.txt", "ngram.db"):
        before = Path(precious).read_bytes()
        assert "not be overwritten" in ngram("map", "0.txt", "1.txt", "2.txt", "--html", precious, status=2).stderr
        assert Path(precious).read_bytes() == before
    assert "no folder gone" in ngram("map", "0.txt", "--html", "gone/map.html", status=2).stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_an_error_however_short(model):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(
            [*NGRAM, "sample"], stdout=full, stderr=subprocess.PIPE, env=os.environ | {"PYTHONUNBUFFERED": ""}
        )
    assert result.returncode == 1
    assert [b"No space left" in line for line in messages(result.stderr)] == [True]


def test_closed_standard_streams_are_like_empty_ones(model):
    def run(*command):
        return subprocess.run([*NGRAM, *command], preexec_fn=lambda: os.closerange(0, 2), stderr=subprocess.PIPE)

    assert run("sample").returncode == 0
    assert b"no text in standard input" in run("train", "-m", "new.db").stderr
