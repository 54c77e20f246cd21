"""Building, storing and opening an index."""

import pickle
import random
import shutil
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from ngramlab import CorpusIndex, InputError, ModelError, UsageError, to_frame
from ngramlab.search import building, overlap, stored
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination

FIXTURE = Path(__file__).parent.parent / "fixtures" / "format-2" / "index.db"
#: What the fixture was built from, with sections of 9 characters and shards of 16 tokens.
FIXTURE_TEXTS = [
    "The cat sat on the mat.\nThe cat’s “mat” was red.",
    "A dog sat on the cat.",
    "猫 sat on the mat <unk>",
]


def random_words(count, seed=0, kinds=12):
    chance = random.Random(seed)
    return [f"w{min(chance.randrange(kinds), chance.randrange(kinds))}" for _ in range(count)]


def answers(index):
    return (
        index.count_many(["the cat", "sat on the", "w0 w1", "w2 w0 w1 w1 w0"]).tolist(),
        index.count_documents(["sat", "w3 w3"]).tolist(),
        index.find("* on *", sort="left"),
        index.find("w5 * w4*", sort="right", top=9),
        index.next("sat on the"),
        index.collocates("sat"),
        index.overlap("the dog sat on the mat " + " ".join(random_words(30)), min_tokens=4),
    )


def test_the_stored_format_gives_the_same_answers_for_ever():
    index = CorpusIndex.open(FIXTURE)
    index.check()
    info = index.info()
    assert (info.documents, info.tokens, info.distinct_tokens, info.shards) == (3, 28, 14, 2)
    assert index.count_many(["sat on the", "the cat's 'mat'", "<unk>", "cat . 猫"]).tolist() == [3, 1, 1, 0]
    hits = [(hit.source, hit.line, hit.left, hit.match, hit.right) for hit in index.find("cat* *", width=5)]
    assert hits == [
        ("text 1", 1, "The ", "cat sat", " on t"),
        ("text 1", 2, "The ", "cat’s “", "mat”"),
        ("text 2", 1, "the ", "cat.", ""),
    ]
    assert answers(index) == answers(CorpusIndex.build(FIXTURE_TEXTS))


@pytest.mark.parametrize("shard_tokens", [97, 1000, 10_000])
def test_every_phrase_of_a_corpus_with_many_signposts_is_counted(build_in_pieces, shard_tokens):
    words = random_words(3000)
    index = build_in_pieces([" ".join(words)], shard_tokens)
    asked = [*words[:400], "new", *random_words(400, seed=1, kinds=14)]
    for length in (1, 2, 4, 5, 7):
        counts = Counter(tuple(words[at : at + length]) for at in range(len(words) - length + 1))
        phrases = [tuple(asked[at : at + length]) for at in range(len(asked) - length + 1)]
        expected = [counts[phrase] for phrase in phrases]
        assert index.count_many(map(" ".join, phrases)).tolist() == expected
        assert [index.count(" ".join(phrase)) for phrase in phrases] == expected
    corpus = f" {' '.join(words)} "
    texts = [asked[at : at + 9] for at in range(390, 790, 9)]
    for text, found in zip(texts, index.overlap_many(map(" ".join, texts)), strict=True):
        inside = (
            stop - start for stop in range(10) for start in range(stop) if f" {' '.join(text[start:stop])} " in corpus
        )
        assert found.longest_match == max(inside)


def test_a_count_is_the_same_once_its_words_are_remembered():
    index = CorpusIndex.build(["“Well-known,” he said. Well- known."])
    phrases = ['"well-known," HE', "well-\n known", "well- known", "he  said", "said.", "", "unseen he"]
    for _ in range(50):
        assert list(map(index.count, phrases)) == [1, 2, 2, 1, 1, 0, 0]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(index.count, [f"new{k}" if k % 2 else "he" for k in range(200)])) == [1, 0] * 100


@pytest.mark.parametrize(("corpus_repeats", "text_repeats"), [(20_000, 200_000), (200_000, 100_000)])
@pytest.mark.parametrize("period", ["a ", "he said . "])
def test_repetitive_text_takes_no_quadratic_time(period, corpus_repeats, text_repeats):
    """A search of each position, or of each occurrence for each position, would not end."""
    index = CorpusIndex.build([period * corpus_repeats + "z"])
    found = index.overlap_many([period * text_repeats])[0]
    assert (found.longest_match, found.covered_share) == (len(period.split()) * min(corpus_repeats, text_repeats), 1)
    assert index.count(period * 10_000) == corpus_repeats - 9999


def test_a_stock_phrase_names_its_first_documents_and_a_rare_one_its_own(build_in_pieces, monkeypatch):
    monkeypatch.setattr(overlap, "MOST_DOCUMENTS", 2)
    monkeypatch.setattr(overlap, "_SEARCHES_AT_ONCE", 8)
    monkeypatch.setattr(stored, "_PORTION", 3)
    index = build_in_pieces(["answer the question"] * 5 + ["answer the question about cats please"])
    assert index.overlap("answer the question about cats", min_tokens=3).found_in == ["text 6", "text 1", "text 2"]
    assert index.count_documents(["the question", "cats", "the question"]).tolist() == [6, 1, 6]


def test_shards_sorted_under_a_budget_or_by_dask_give_the_same_answers(tmp_path, monkeypatch):
    texts = [*FIXTURE_TEXTS, " ".join(random_words(2000))]
    whole = CorpusIndex.build(texts)
    monkeypatch.setattr(building, "SMALLEST_SHARD", 500)
    budgeted = CorpusIndex.build(texts, tmp_path / "budgeted.db", memory="1M")
    assert (whole.info().shards, budgeted.info().shards) == (1, 5)
    assert answers(budgeted) == answers(whole)
    distributed = pytest.importorskip("distributed")
    settings = {"processes": False, "host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, **settings) as cluster:
        CorpusIndex.build(texts, tmp_path / "dask.db", memory="1M", scheduler=cluster.scheduler_address)
    assert (tmp_path / "dask.db").read_bytes() == (tmp_path / "budgeted.db").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["budgeted.db", "dask.db"]


def test_documents_are_named_without_saying_where_they_lie(tmp_path, monkeypatch):
    secret = tmp_path / "secret-home"
    for name in ("one/texts/deep/a.txt", "two/texts/b.txt", "c.txt", "here/near/d.txt"):
        (secret / name).parent.mkdir(parents=True, exist_ok=True)
        (secret / name).write_text("same words")
    (secret / "rows.csv").write_text("id,text\n1,same words\n2,\n3,same again\n")
    monkeypatch.chdir(secret / "here")
    paths = [secret / "one/texts", secret / "two/texts", Path("../c.txt"), Path("near/d.txt"), secret / "rows.csv"]
    index = CorpusIndex.build(paths, "index.db")
    assert [hit.source for hit in index.find("same")] == [
        *("one/texts/deep/a.txt", "two/texts/b.txt", "c.txt", "near/d.txt", "rows.csv:2", "rows.csv:4")
    ]
    assert b"secret" not in Path("index.db").read_bytes()
    with (secret / "c.txt").open() as file:
        assert CorpusIndex.build(file).find("same")[0].source == "c.txt"
    for folder, name in ((".", "near/d.txt"), ("near/", "near/d.txt"), ("../here", "here/near/d.txt")):
        assert CorpusIndex.build(folder).find("same")[0].source == name


def test_an_index_is_rebuilt_from_its_own_files_and_kept_from_others(tmp_path):
    (folder := tmp_path / "books").mkdir()
    path = folder / "index.db"
    for text in ("first draft", "second draft"):
        (folder / "a.txt").write_text(text)
        assert CorpusIndex.build(folder, path).count(text) == 1
    reader = CorpusIndex.open(path)
    with pytest.raises(ModelError, match="--replace"):
        CorpusIndex.build(["other text"], path)
    with pytest.raises(InputError, match="no text"):
        CorpusIndex.build([" ", ""], path, replace=True)
    assert pickle.loads(pickle.dumps(reader)).count("second") == 1
    CorpusIndex.build(["other text"], path, replace=True)
    assert (reader.count("second"), CorpusIndex.open(path).count("second")) == (1, 0)
    stale = pickle.loads(pickle.dumps(reader))
    with pytest.raises(ModelError, match="Open it again"):
        stale.count("second")
    reader.save(tmp_path / "copy.db")
    assert CorpusIndex.open(tmp_path / "copy.db").count("second draft") == 1


@pytest.mark.parametrize("table", ["pages", "blocks"])
def test_damage_to_any_array_is_refused_and_never_answered(tmp_path, table):
    expected = answers(CorpusIndex.open(FIXTURE))
    with closing(sqlite3.connect(f"{FIXTURE.as_uri()}?immutable=1", uri=True)) as original:
        rows = original.execute(f"select rowid, data from {table}").fetchall()
    for row, data in rows:
        path = shutil.copy(FIXTURE, tmp_path / f"{row}.db")
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(f"update {table} set data = ? where rowid = ?", (bytes([data[0] ^ 1]) + data[1:], row))
        with pytest.raises(ModelError, match="damaged"):
            assert answers(CorpusIndex.open(path)) == expected
        with pytest.raises(ModelError, match="damaged"):
            CorpusIndex.open(path).check()


def test_a_file_that_is_overwritten_while_in_use_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr("ngramlab.search.phrases._TRUSTED_SECONDS", -1)
    path = tmp_path / "index.db"
    index = CorpusIndex.build(["a" * 20 + " b " + "c" * 20] * 120_000, path)  # Enough to be mapped.
    assert {index.count("b") for _ in range(300)} == {120_000}
    path.write_bytes(bytes(path.stat().st_size + 1))
    for query in (index.count, index.find):
        with pytest.raises(ModelError, match="overwritten"):
            query("b")


def crafted(source, chance, victim=None):
    """Return a copy of a store in which one thing is nonsense, with checksums to match."""
    records, arrays, mapped = source.names()
    records = [name for name in records if name not in ("arrays", "format", "kind", "mapped")]
    victim = victim or chance.choice([*arrays, *mapped, *mapped, "shards"])

    def spoilt(values):
        values = values.copy()
        limits = np.iinfo(values.dtype)
        for at in chance.sample(range(len(values)), chance.choice([1, len(values) // 2])):
            values[at] = chance.choice([0, 1, 7, limits.max, limits.min, chance.randrange(256)])
        return values

    def fill(writer):
        for name in records:
            value = source.meta(name)
            if name == "index" and victim == "shards":
                value["shards"] = spoilt(np.array(value["shards"])).tolist()
            writer.meta(name, value)
        for name in arrays:
            values = source.array(name)
            writer.append(name, chance.choice([spoilt(values), values[:-1]]) if name == victim else values)
        for name in mapped:
            values = source.mapped(name).read(0, source.mapped(name).size)
            writer.append_mapped(name, spoilt(values) if name == victim else values)

    return Destination(None).write(source.kind, fill)


def test_a_crafted_file_gives_answers_or_one_message(tmp_path):
    CorpusIndex.build([*FIXTURE_TEXTS, " ".join(random_words(300))], tmp_path / "index.db")
    source, chance, refused = Store.open(tmp_path / "index.db"), random.Random(0), 0
    for _ in range(120):
        try:
            answers(CorpusIndex(crafted(source, chance)))
        except ModelError:
            refused += 1
    assert 20 < refused < 120


def test_a_suffix_beyond_the_end_is_never_counted_as_a_document():
    source = CorpusIndex.build(["a " * 300])._stored.store
    chance, answered = random.Random(0), set()
    for _ in range(10):
        try:
            answered.add(CorpusIndex(crafted(source, chance, "suffixes")).count_documents(["a"]).item())
        except ModelError:
            answered.add("refused")
    assert {"refused"} <= answered <= {"refused", 0, 1}


def test_results_are_tables_and_show_in_a_notebook():
    index = CorpusIndex.open(FIXTURE)
    results = {
        "match": index.find("sat"),
        "probability": index.next("the"),
        "corpus_count": index.collocates("sat", window=1),
        "covered_share": index.overlap_many(["sat on the mat"], min_tokens=2),
    }
    for column, result in results.items():
        frame = to_frame(result)
        assert (len(frame), column in frame.columns, column in result._repr_html_()) == (len(result), True, True)
    assert list(to_frame(index.find("absent")).columns) == ["source", "line", "left", "match", "right"]


@pytest.mark.parametrize(
    "call",
    [
        lambda index: index.count(["the", "cat"]),
        lambda index: index.count_many("the cat"),
        lambda index: index.count_many([None]),
        lambda index: index.count("\ud800"),
        lambda index: index.find("cat", sort="up"),
        lambda index: index.find("cat", width=-1),
        lambda index: index.next("the", top=0),
        lambda index: index.collocates("cat", measure="dice"),
        lambda index: index.collocates("cat", window=1.5),
        lambda index: index.overlap("the cat", min_tokens=0),
        lambda index: index.overlap("the cat", min_tokens=10**20),
        lambda index: index.overlap_many("the cat"),
    ],
)
def test_a_wrong_argument_is_blamed_and_not_the_file(call):
    with pytest.raises((InputError, UsageError)):
        call(CorpusIndex.open(FIXTURE))
