"""The search against a dictionary, compiled and not, within a budget and over it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference

from ngramlab import LanguageModel
from ngramlab.lm.trie import groups, packing, search, stored, trie
from ngramlab.lm.trie.smoothing import SMOOTHERS
from ngramlab.runtime import compiled
from ngramlab.store.mapped import Pages
from ngramlab.store.writer import Destination

LINES = reference.lines(reference.zipf_corpus(0, 1500, 9000))
NEW_LINES = [*reference.lines(reference.zipf_corpus(1, 200, 9000)), "", "new words"]
WORDS = 140_000


@pytest.fixture
def no_compiler(monkeypatch):
    """Make every job short, and fail if a kernel is called in its compiled form all the same."""

    def forbid():
        monkeypatch.setattr(compiled._Allowance, "left", float("inf"))
        monkeypatch.setattr(compiled.Kernel, "dispatcher", property(lambda kernel: pytest.fail(kernel.__name__)))

    return forbid


@pytest.fixture(scope="module")
def model():
    return LanguageModel.train(LINES, order=4, pretokenized=True)


@pytest.fixture(scope="module")
def wide():
    """Families that need from no fences to three tiers, and tokens that share their low 16 bits within one group."""
    rng = np.random.default_rng(0)
    sizes = [1, 2, 31, 32, 33, 34, 64, 1023, 1024, 1025, 1100, 32_768, 32_769, 40_000]
    families = {f"h{size}": rng.choice(WORDS, size, replace=False) for size in sizes}
    families["twins"] = np.array([5, 5 + 2**16, 5 + 2**17, 9 + 2**16, 11, 11 + 2**17])
    lines = [f"{context} w{word:06}" for context, words in families.items() for word in words]
    lines += [f"w{word:06}" for word in range(WORDS)]
    return LanguageModel.train(lines, order=2, pretokenized=True), families


def test_every_child_is_found_and_nothing_else(wide, no_compiler):
    model, families = wide
    ids = model.vocabulary.ids(f"w{word:06}" for word in range(WORDS))
    bigrams = model.stored.tokens(2, 0, model.stored.sizes[2])
    found = {}
    for context, words in families.items():
        node = model.predictor.locate(model.vocabulary.ids([context]), 1)[0]
        places = model.predictor.descend(2, node.repeat(WORDS), ids)["place"]
        assert np.array_equal(np.flatnonzero(places != search.NONE), np.sort(words))
        assert np.array_equal(bigrams[places[words]], ids[words])
        some = np.concatenate((words[:8], words[:8] ^ 1, words[:8] % 2**16, [words.min(), words.max()]))
        found[context] = node.repeat(len(some)), ids[some], places[some]
    no_compiler()
    for contexts, tokens, places in found.values():
        assert np.array_equal(model.predictor.descend(2, contexts, tokens)["place"], places)


@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_uncompiled_kernels_give_what_compiled_ones_do(model, smoothing, no_compiler):
    def answers():
        used = LanguageModel.of_store(model.stored.store).using(smoothing=smoothing)
        scores = [used.score(line).log10_prob for line in NEW_LINES[-6:] + LINES[:2]]
        return scores + [p for _, p in used.next(LINES[0][:12], 50)], list(used.counts(order=3))

    numbers, counts = answers()
    no_compiler()
    assert answers() == (pytest.approx(numbers, rel=1e-12), counts)


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "katz", "stupid-backoff", None])
def test_a_model_over_its_budget_scores_the_same_from_many_threads(model, tmp_path, monkeypatch, smoothing):
    path = tmp_path / ("m.db" if smoothing else "m.arpa")
    (model.save if smoothing else model.export)(path)
    expected = LanguageModel.open(path, smoothing=smoothing).score_many(NEW_LINES).log10_prob
    monkeypatch.setattr(stored, "ALWAYS_RESIDENT", 0)
    monkeypatch.setattr(trie, "_SWEPT_BYTES", 50_000)
    swept = LanguageModel.open(path, smoothing=smoothing, memory="1K")
    assert swept.predictor.sweep_chars
    with ThreadPoolExecutor(8) as pool:
        assert [score.log10_prob for score in pool.map(swept.score, NEW_LINES[:30])] == pytest.approx(expected[:30])
    assert swept.score_many(NEW_LINES).log10_prob == pytest.approx(expected)


def test_places_past_32_bits_are_written_and_read():
    fanout = np.tile([2**31 - 2, 0, 1], 30)

    def fill(writer):
        level = packing.GroupWriter(writer, "", 1, has_children=True)
        level.append(np.arange(90, dtype=np.int32), None, fanout)
        level.close()

    store = Destination(None).write("test", fill)
    pages, level = Pages([store.mapped("groups.1"), store.mapped("directory.1")]), np.zeros(1, groups.LEVEL)[0]
    level["directory"], level["next_size"] = pages.starts[1], fanout.sum()
    places = np.arange(90)
    group, widths = compiled.uncompiled(groups.open_group)(pages, level, places)
    first, stop = compiled.uncompiled(groups.children_in)(level, group, widths, places)
    assert np.array_equal(stop, np.cumsum(fanout)) and np.array_equal(stop - first, fanout)
