"""Files of format 1, and files that SQLite's own tools have rewritten."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import reference
import stored_models
from stored_models import answers

from ngramlab import LanguageModel
from ngramlab.lm import migration
from ngramlab.store import reader, writer
from ngramlab.store.reader import Store, format_version

OLD = stored_models.folder(1)


def sql_rows(path):
    with closing(sqlite3.connect(path)) as database:
        return [sorted(database.execute(f"select * from {view}")) for view in ("ngrams", "vocabulary")]


@pytest.mark.parametrize("name", stored_models.expected(1))
def test_an_upgraded_model_answers_as_it_did(ngram, name):
    path = Path(shutil.copy(OLD / name, name))
    assert answers(path) and path.read_bytes() == (OLD / name).read_bytes()
    ngram("upgrade", path)
    assert format_version(path) == 2
    assert answers(path) == pytest.approx(stored_models.expected(1)[name], rel=1e-4)
    upgraded = path.read_bytes()
    assert "is up to date" in ngram("upgrade", path).stderr and path.read_bytes() == upgraded


@pytest.mark.parametrize("name", ["counts.db", "pruned.db", "probabilities.db", "tuned.db"])
def test_the_sql_views_give_what_format_1_gave(ngram, name):
    ngram("upgrade", shutil.copy(OLD / name, name))
    assert sql_rows(name) == sql_rows(OLD / name)


def test_a_large_old_model_is_converted_in_a_file_that_leaves_nothing(tmp_path, monkeypatch):
    expected = LanguageModel.open(OLD / "counts.db").score(stored_models.QUERY)
    monkeypatch.setattr(migration, "_SMALL_FILE_BYTES", 0)
    assert LanguageModel.open(OLD / "counts.db", temp_dir=tmp_path).score(stored_models.QUERY) == expected
    assert not list(tmp_path.iterdir())


def test_adding_to_an_old_model_upgrades_it(tmp_path):
    path = shutil.copy(OLD / "counts.db", tmp_path / "m.db")
    before = LanguageModel.open(path).count("the")
    LanguageModel.open(path).add(["So the story goes."])
    assert (format_version(path), LanguageModel.open(path).count("the")) == (2, before + 1)


def test_a_damaged_model_is_not_upgraded(ngram):
    path = Path(shutil.copy(OLD / "counts.db", "m.db"))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("update blocks set base = base + 1 where array = 'count.2'")
    before = path.read_bytes()
    assert "is damaged" in ngram("upgrade", path, status=1).stderr
    assert path.read_bytes() == before and list(Path().iterdir()) == [path]


@pytest.mark.parametrize("rewriting", ["vacuum", "pragma page_size = 4096; vacuum", "backup", "dump"])
def test_a_file_that_sqlite_has_rewritten_opens_and_upgrading_maps_it_again(ngram, monkeypatch, rewriting):
    for module in (reader, writer):
        monkeypatch.setattr(module, "PAGES_WORTH_MAPPING", 1)
    lines = reference.lines(reference.zipf_corpus(0, 12_000, 5000))
    expected = LanguageModel.train(lines, "m.db", order=3, pretokenized=True).score_many(lines).total()
    with closing(sqlite3.connect("m.db")) as old, closing(sqlite3.connect("new.db")) as new:
        if rewriting == "dump":
            new.executescript("\n".join(old.iterdump()))
        else:
            old.backup(new)
            new.executescript("" if rewriting == "backup" else rewriting)
    assert LanguageModel.open("new.db").score_many(lines).total() == expected
    ngram("upgrade", "new.db")
    assert Store.open("new.db").is_mapped and LanguageModel.open("new.db").score_many(lines).total() == expected
    assert sql_rows("new.db") == sql_rows("m.db")
