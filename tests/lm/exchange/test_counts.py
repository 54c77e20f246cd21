"""Count files, in and out."""

import random
from collections import Counter

import numpy as np
import pytest
from exchanging import assert_same_scores, lines
from hypothesis import given, settings
from hypothesis import strategies as st

from ngramlab import InputError, LanguageModel, ModelError, NgramError
from ngramlab.lm.count import counting


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("counts") / "2gm-0001"

    def load(text, **settings):
        if isinstance(text, dict):
            text = "".join(f"{gram}\t{count}\n" for gram, count in text.items())
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return LanguageModel.import_file(path, **settings)

    return load


@pytest.fixture(autouse=True)
def many_branches(monkeypatch):
    monkeypatch.setattr(counting, "PART_ROWS", 200)


def counted(texts, orders):
    padded = [["<s>", *text.split(), "</s>"] for text in texts]
    return Counter(" ".join(s[i : i + n]) for s in padded for n in orders for i in range(len(s) - n + 1))


def train(texts, **settings):
    return LanguageModel.train(texts, order=4, pretokenized=True, **settings)


def test_the_export_is_a_plain_count_of_the_text(tmp_path):
    train(lines(1)).export(tmp_path / "m.counts")
    rows = [line.split("\t") for line in (tmp_path / "m.counts").read_text().splitlines()]
    assert sorted((gram, int(count)) for gram, count in rows) == sorted(counted(lines(1), range(1, 5)).items())


@pytest.mark.parametrize("memory", [None, "1M"])
def test_shuffled_counts_of_two_texts_give_the_model_of_both(load, memory):
    rows = [f"{gram} {count}\r\n" for seed in (1, 2) for gram, count in counted(lines(seed), range(1, 5)).items()]
    model, trained = load("".join(random.Random(0).sample(rows, len(rows))), memory=memory), train(lines(1) + lines(2))
    assert model.stored.header == trained.stored.header
    for smoothing in ("modified-kneser-ney", "katz"):
        assert_same_scores(model.using(smoothing=smoothing), trained.using(smoothing=smoothing), lines(3), 0)
    assert_same_scores(model.add(lines(4)), train(lines(1) + lines(2) + lines(4)), lines(3), 0)


@pytest.mark.parametrize("orders", [[4], [1, 4], [2, 4], [3, 4]])
def test_lower_orders_that_are_not_listed_are_derived(load, orders):
    texts = [line for line in lines(1) if len(line.split()) >= 2]
    model = load(counted(texts, orders))
    assert model.stored.header == train(texts).stored.header
    assert_same_scores(model, train(texts), lines(3), 0)


def test_a_count_stands_where_only_the_totals_of_two_orders_agree(load):
    counts = counted(["a b c", "a b c", "a d c"], range(1, 4))
    counts["a b"] -= 1
    counts["a d"] += 1
    model = load(counts)
    assert (model.count("a b"), model.count("a d")) == (2, 2)


def test_counts_that_were_cut_off_leave_their_mass_to_the_lower_order(load):
    cut = {gram: count for gram, count in counted(lines(1), range(1, 5)).items() if count > 2 or " " not in gram}
    model = load({gram.replace("s>", "S>"): count for gram, count in cut.items()})
    pruned = train(lines(1), prune="0,2")
    assert_same_scores(model.using(smoothing="absolute:0.5"), pruned.using(smoothing="absolute:0.5"), lines(3), 0)
    assert sum(p for _, p in model.next("w1 w2", top=0)) == pytest.approx(1, abs=1e-6)
    with pytest.raises(ModelError, match="pruned"):
        model.add(["w1"])


def test_a_word_list_is_a_unigram_model_and_lowercase_adds_its_cases(load):
    model = load("The\t5\nthe\t5000000000000\n\n1984\t2.0\n", lowercase=True)
    assert (model.order, model.count("the"), model.count("1984")) == (1, 5_000_000_000_005, 2)


def test_ngrams_across_a_sentences_edge_are_left_out_with_a_note(load, caplog):
    model = load({"<s> a": 2, "a </s>": 2, "</s> <s>": 1, "<s> <s>": 2})
    assert list(model.counts(order=2)) == [("<s> a", 2), ("a </s>", 2)] and "Left out 2" in caplog.text


@pytest.mark.parametrize(
    "line",
    [
        "a b",
        "7",
        "a b\t-1",
        "a b\t0.5",
        "a b\t1,000",
        "a\t1 000",
        "a\t1984\t7\t2",
        "a\t" + "9" * 19,
        "a " * 21 + "1",
        "a\udcfc\t1",
    ],
)
def test_a_bad_line_is_refused_with_its_number(load, line):
    with pytest.raises(InputError, match="line 3:"):
        load(f"a\t1\n\n{line}\nb\t1\n".encode(errors="surrogateescape"), encoding="utf-8")


@pytest.mark.parametrize("text", ["", "a\t0\n", f"a\t{10**17 - 1}\n" * 50])
def test_no_counts_and_too_many_are_refused(load, text):
    with pytest.raises(InputError):
        load(text)


GRAMS = st.lists(st.sampled_from(["a", "b", "c", "<s>", "</s>", "<unk>", "<S>"]), min_size=1, max_size=4).map(" ".join)


@given(st.dictionaries(GRAMS, st.integers(0, 5) | st.integers(0, 10**15)))
@settings(max_examples=150)
def test_any_counts_give_a_distribution(load, counts):
    try:
        model = load(counts)
    except InputError:
        return
    model.check()
    for context in ("", "a", "a b", "c a b"):
        assert sum(p for _, p in model.next(context, top=0)) == pytest.approx(1, abs=1e-5)
    assert np.isfinite(model.prune(size=len(model.vocabulary) + 1).score("a b c").log10_prob)


@given(st.binary(max_size=40) | st.text("ab1 \t\n\r.\\é\0", max_size=40))
@settings(max_examples=200)
def test_any_bytes_give_a_model_or_our_own_error(load, data):
    try:
        model = load(data)
    except NgramError:
        return
    model.check()
