import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import reference

from ngramlab import LanguageModel, UsageError
from ngramlab.lm.count.branches import Level
from ngramlab.lm.count.building import _Columns
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.runtime import memory
from ngramlab.store.writer import Destination

LINES = reference.lines(reference.zipf_corpus(0, 9000, 5000))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return LanguageModel.train(LINES, tmp_path_factory.mktemp("memory") / "m.db", pretokenized=True).path


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "katz", "mle"])
def test_a_model_over_the_budget_scores_the_same_from_many_threads(path, tmp_path, monkeypatch, smoothing):
    expected = LanguageModel.open(path, smoothing=smoothing).score_many(LINES[:300]).log10_prob
    monkeypatch.setattr(memory, "_ALWAYS_IN_MEMORY", 0)
    for budget in ("1K", "8G"):
        model = LanguageModel.open(path, smoothing=smoothing, memory=budget, temp_dir=tmp_path)
        assert model.predictor.arena.on_disk == (budget == "1K")
        with ThreadPoolExecutor(8) as pool:
            assert [score.log10_prob for score in pool.map(model.score, LINES[:300])] == pytest.approx(expected)
        assert model.score_many(LINES[:300]).log10_prob == pytest.approx(expected)
    assert not list(tmp_path.iterdir())


def test_a_model_of_probabilities_is_swept_too(path, tmp_path, monkeypatch):
    LanguageModel.open(path).export(tmp_path / "m.arpa")
    imported = LanguageModel.import_file(tmp_path / "m.arpa", tmp_path / "m.db")
    lines = [*reference.lines(reference.zipf_corpus(1, 200, 9000)), "", "new words"]
    expected = imported.score_many(lines).log10_prob
    monkeypatch.setattr(memory, "_ALWAYS_IN_MEMORY", 0)
    swept = LanguageModel.open(imported.path, memory="1K")
    assert swept.predictor.sweep_chars
    assert swept.score_many(lines).log10_prob == pytest.approx(expected)


def test_other_processes_open_the_model_for_themselves(path):
    model = LanguageModel.open(path, order=3)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(model.score, LINES[:4])) == [pytest.approx(model.score(line)) for line in LINES[:4]]


def test_offsets_past_32_bits_are_written_and_read():
    def fill(writer):
        columns = _Columns(writer, "", 3)
        for _ in range(3):
            columns.append(
                2, Level(np.array([3, 4], np.int32), np.array([2**45, 1]), None, np.array([0, 2**31, 2**32 + 1]))
            )

    stored = StoredModel.__new__(StoredModel)
    stored.store, stored.prefix, stored.sizes = Destination(None).write("test", fill), "", [1, 5, 6, 3 * 2**32 + 3]
    assert stored.children(2, 4, 6).tolist() == [2 * 2**32 + 2, 2 * 2**32 + 2 + 2**31, 3 * 2**32 + 3]
    assert stored.read("count", 2).tolist() == [2**45, 1] * 3


def test_millions_of_distinct_words():
    words = [f"w{i}" for i in range(2_200_000)]
    model = LanguageModel.train(" ".join(words), order=2, pretokenized=True)
    assert model.info().ngrams == [2_200_003, 2_200_001]
    assert model.next("w2199998", 1)[0].token == "w2199999"
    assert model.score("w2199998 w2199999 w17").oov == 0


def test_a_small_corpus_reserves_nothing_for_a_large_budget():
    LanguageModel.train(LINES[:10])  # Compiles and imports.
    tracemalloc.start()
    LanguageModel.train(LINES[:1000], memory="100G")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_sizes():
    assert [memory.parse_bytes(size) for size in ("1G", "1.5 gb", "300MiB", 4096)] == [
        2**30,
        3 * 2**29,
        300 * 2**20,
        4096,
    ]
    for size in ("lots", "0", "-1G"):
        with pytest.raises(UsageError):
            memory.parse_bytes(size)
