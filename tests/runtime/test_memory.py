import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import pytest
import reference

from ngramlab import LanguageModel, UsageError
from ngramlab.runtime import memory

LINES = reference.lines(reference.zipf_corpus(0, 9000, 5000))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return LanguageModel.train(LINES, tmp_path_factory.mktemp("memory") / "m.db", pretokenized=True).path


def test_other_processes_open_the_model_for_themselves(path):
    model = LanguageModel.open(path, order=3)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(model.score, LINES[:4])) == [pytest.approx(model.score(line)) for line in LINES[:4]]


def test_millions_of_distinct_words():
    words = [f"w{i}" for i in range(2_200_000)]
    model = LanguageModel.train([" ".join(words)], order=2, pretokenized=True)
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
    sizes = {"1G": 10**9, "1.5 gb": 15 * 10**8, "500MB": 5 * 10**8, "300MiB": 300 * 2**20, "4,096": 4096, 7: 7}
    assert {size: memory.parse_bytes(size) for size in sizes} == sizes
    for size in ("lots", "0", "-1G"):
        with pytest.raises(UsageError):
            memory.parse_bytes(size)
