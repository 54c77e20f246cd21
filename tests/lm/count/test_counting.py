import random

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

from ngramlab import LanguageModel
from ngramlab.lm.count import counting
from ngramlab.lm.trie import stored
from ngramlab.lm.trie.branches import grams
from ngramlab.text import corpus as corpora
from ngramlab.text import decoding


def all_counts(model):
    return {tuple(g.split()): c for n in range(1, model.order + 1) for g, c in model.counts(order=n, top=0)}


def blocks(model):
    store = model.stored.store
    return {name: store.array(name).tolist() for name in store.meta("arrays")}


@pytest.fixture
def tiny_pieces(monkeypatch):
    def shrink():
        monkeypatch.setattr(counting, "BATCH_TOKENS", 37)
        monkeypatch.setattr(counting, "PART_ROWS", 12)
        monkeypatch.setattr(stored, "BRANCH_NODES", 60)
        monkeypatch.setattr(decoding, "BLOCK_BYTES", 101)
        monkeypatch.setattr(corpora, "_SMALL_BYTES", 0)
        monkeypatch.setattr("ngramlab.text.tokens.runs._REMEMBERED_RUN_BYTES", 200)

    return shrink


def test_a_corpus_counted_on_paper():
    model = LanguageModel.train(["a b a", "a"], order=2, pretokenized=True)
    assert list(model.counts(order=1)) == [("a", 3), ("<s>", 2), ("</s>", 2), ("b", 1)]
    assert list(model.counts(order=2)) == [("<s> a", 2), ("a </s>", 2), ("a b", 1), ("b a", 1)]
    assert (model.count("a b"), model.count("b b"), model.count("<s> a"), model.count("zebra")) == (1, 0, 2, 0)
    assert list(model.counts("a", order=2)) == [("a </s>", 2), ("a b", 1)]
    assert (model.info().tokens, model.info().sentences, model.info().ngrams) == (6, 2, [5, 4])


@given(reference.sentences, st.sampled_from([1, 2, 3, 5, 8, 20]))
def test_counts_equal_the_reference(corpus, order):
    model = LanguageModel.train(iter(reference.lines(corpus)), order=order, pretokenized=True)
    assert all_counts(model) == reference.count(corpus, order)


def test_rows_of_several_words_count_like_the_reference(tiny_pieces):
    tiny_pieces()
    corpus = reference.zipf_corpus(1, words=3000) + [[f"x{i}"] * 9 for i in range(600)]
    assert all_counts(LanguageModel.train(reference.lines(corpus), order=9, pretokenized=True)) == reference.count(
        corpus, 9
    )


@pytest.mark.parametrize(("words", "order"), [(12, 15), (12, 20), (250, 7), (250, 9), (33_000, 3), (33_000, 5)])
def test_rows_that_fill_all_64_bits_count_like_the_reference(words, order, monkeypatch):
    monkeypatch.setattr(counting, "PART_ROWS", words)
    draw = random.Random(words)
    names = [f"w{i}" for i in range(words)]
    corpus = [names] + [draw.choices(names[:2] + names[-2:], k=25) for _ in range(30)]
    first, second = (
        LanguageModel.train(reference.lines(some), order=order, pretokenized=True) for some in (corpus[:9], corpus[9:])
    )
    assert all_counts(first) == reference.count(corpus[:9], order)
    assert all_counts(LanguageModel.merge([first, second])) == reference.count(corpus, order)


@pytest.mark.parametrize("settings", [{"pretokenized": True}, {}, {"unit": "char", "split": "none"}, {"prune": "0,1"}])
def test_results_do_not_depend_on_threads_chunks_or_memory(settings, tmp_path, monkeypatch, tiny_pieces):
    path = tmp_path / "corpus.txt"
    path.write_text(".\n".join(reference.lines(reference.zipf_corpus(2))))
    monkeypatch.setenv("NGRAM_THREADS", "1")
    whole = LanguageModel.train(path, **settings)
    score = whole.score_file(path)
    monkeypatch.setenv("NGRAM_THREADS", "3")
    tiny_pieces()
    pieces = LanguageModel.train(path, memory="1K", temp_dir=tmp_path, **settings)
    assert blocks(pieces) == blocks(whole)
    assert pieces.score_file(path)[:5] == pytest.approx(score[:5], rel=1e-12)
    assert [file.name for file in tmp_path.iterdir()] == ["corpus.txt"]


def test_the_order_of_lines_changes_nothing():
    lines = reference.lines(reference.zipf_corpus(3))
    shuffled = random.Random(0).sample(lines, len(lines))
    assert blocks(LanguageModel.train(lines, pretokenized=True)) == blocks(
        LanguageModel.train(shuffled, pretokenized=True)
    )


@pytest.mark.parametrize("order", [1, 2, 4])
def test_adding_and_merging_equal_training_at_once(order, tiny_pieces):
    parts = [reference.lines(reference.zipf_corpus(seed, 120, words)) for seed, words in ((4, 30), (5, 200), (6, 90))]
    together = LanguageModel.train([line for part in parts for line in part], order=order, pretokenized=True)
    tiny_pieces()
    models = [LanguageModel.train(part, order=order, pretokenized=True) for part in parts]
    merged = LanguageModel.merge(models)
    added = models[0].add(parts[1]).add(parts[2])
    for model in (merged, added):
        assert blocks(model) == blocks(together)
        assert model.stored.header == together.stored.header
        assert model.score("w1 w2 w9") == together.score("w1 w2 w9")


def test_vocabulary_limits_equal_replacing_the_words_first():
    corpus = [["a", "b", "a", "c"], ["a", "d", "b"], ["c", "e"]]

    def replaced(kept):
        return reference.count([[w if w in kept else "<unk>" for w in sentence] for sentence in corpus], 3)

    for limit, kept in (
        ({"vocabulary_size": 2}, "ab"),
        ({"min_count": 2}, "abc"),
        ({"vocabulary": ["e", "a", "z"]}, "ae"),
    ):
        assert all_counts(
            LanguageModel.train(reference.lines(corpus), order=3, pretokenized=True, **limit)
        ) == replaced(kept)


def test_weights_beyond_32_bits_and_ids_beyond_21_are_counted_exactly():
    size = 5_000_000
    counter = counting.Counter(3)
    rows = np.array([[size - 1, size - 2, 7], [size - 1, size - 2, 7], [size - 1, 4, 7]], np.int32)
    counter.add_grams(rows, np.array([2**40, 2**33 + 1, 5]))
    (branch,) = counter.branches(np.arange(size, dtype=np.int32))
    found = dict(zip(map(tuple, grams(branch, 3).tolist()), branch[2].count.tolist(), strict=True))
    assert found == {(size - 1, 4, 7): 5, (size - 1, size - 2, 7): 2**40 + 2**33 + 1}
    assert branch[0].count[-1] == 2**40 + 2**33 + 6
