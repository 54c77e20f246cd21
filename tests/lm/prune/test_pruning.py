"""Pruning by counts, by relative entropy and to a size."""

import logging
import math

import numpy as np
import pytest
from exchanging import arpa_of, assert_same_scores, lines, log10_prob

from ngramlab import LanguageModel, ModelError, UsageError
from ngramlab.lm import linked
from ngramlab.lm.prune import methods
from ngramlab.lm.prune.sizes import Size, Unit
from ngramlab.runtime import memory

TEXT = [*lines(1), "once", "twice twice"]


def train(texts=TEXT, **settings):
    return LanguageModel.train(texts, **{"order": 4, "pretokenized": True} | settings)


@pytest.fixture(autouse=True)
def short_spans(monkeypatch):
    monkeypatch.setattr(linked, "BAND_NODES", 200)


@pytest.mark.parametrize("steps", [["0,0,1"], ["0,1", "0,2"], ["1", "1,2"], ["1", "2"]])
def test_pruning_by_counts_later_equals_pruning_at_training(steps):
    model = train()
    for thresholds in steps:
        model = model.prune(counts=thresholds)
    direct = train(prune=steps[-1])
    assert model.info().ngrams == direct.info().ngrams
    for smoothing in ("modified-kneser-ney", "witten-bell"):
        assert_same_scores(model.using(smoothing=smoothing), direct.using(smoothing=smoothing), lines(2), 0)


def test_the_order_and_smoothing_in_use_are_the_pruned_models():
    pruned = train().using(order=2, smoothing="katz").prune(counts="0,1")
    assert_same_scores(pruned, train(order=2, smoothing="katz", prune="0,1"), lines(2), 0)


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "absolute", "witten-bell", "katz", "add-k", "mle"])
@pytest.mark.parametrize("rule", [{"entropy": 1e-4}, {"size": 400}, {"size": 45}])
def test_a_pruned_model_sums_to_one(smoothing, rule):
    model = train(smoothing=smoothing).prune(**rule)
    model.check()
    for context in lines(1, 40):
        assert sum(p for _, p in model.next(context, top=0)) == pytest.approx(1, abs=1e-5)


def test_entropy_pruning_follows_its_definition(tmp_path):
    model, threshold = train(order=3), 2e-4
    table = arpa_of(model, tmp_path)
    words = [gram[0] for gram in table if len(gram) == 1 and gram != ("<s>",)]
    kept = {gram for gram in table if len(gram) == 1}
    for h in {gram[:-1] for gram in table} - {()}:
        weight = 10 ** (table[("</s>",) if h[0] == "<s>" else h[:1]][0] + (table[h][0] if len(h) > 1 else 0))
        p, lower = (np.array([10 ** log10_prob(table, context, w) for w in words]) for context in (h, h[1:]))
        stored = np.array([(*h, w) in table for w in words])
        for k in np.flatnonzero(stored):
            rest = ~stored | (np.arange(len(words)) == k)
            q = np.where(rest, lower * p[rest].sum() / lower[rest].sum(), p)
            if math.expm1(weight * np.sum(p * np.log(p / q))) >= threshold:
                kept |= {(*h, words[k]), h, (*h[1:], words[k])}
    pruned = arpa_of(model.prune(entropy=threshold), tmp_path)
    assert pruned.keys() == kept and len(words) * 2 < len(kept) < len(table) * 0.9
    assert [pruned[gram][0] for gram in kept] == pytest.approx([table[gram][0] for gram in kept], abs=1e-6)


@pytest.mark.parametrize("size", [45, 46, 300, 1500])
def test_a_size_in_ngrams_is_met_exactly_with_every_context_and_suffix(tmp_path, size):
    table = arpa_of(train().prune(size=size), tmp_path)
    assert len(table) == size
    assert all(gram[1:] in table and gram[:-1] in table for gram in table if len(gram) > 1)


def test_refitting_a_model_that_loses_almost_nothing_keeps_its_perplexity():
    model = train()
    pruned, whole = (m.score_many(lines(2)).total() for m in (model.prune(size=sum(model.info().ngrams) - 1), model))
    assert pruned.perplexity == pytest.approx(whole.perplexity, rel=0.01)


def test_a_size_in_bytes_is_nearly_filled(tmp_path):
    model = train(lines(1, 6000, words=400), order=5)
    limit = model.info().bytes * 2 // 3
    model.prune(tmp_path / "small.db", size=f"{limit}B")
    assert 0.9 * limit < (tmp_path / "small.db").stat().st_size <= limit
    model.prune(size="50kB arpa").export(tmp_path / "small.arpa")
    assert 48_000 < (tmp_path / "small.arpa").stat().st_size <= 50_000


def test_trials_and_results_that_do_not_fit_in_memory_have_no_name(tmp_path, monkeypatch):
    expected, names, write = train().prune(size="20kB arpa"), [], methods.write_runs
    monkeypatch.setattr(methods, "write_runs", lambda *given: (names.extend(tmp_path.iterdir()), write(*given)))
    pruned = train(memory="1M", temp_dir=tmp_path).prune(size="20kB arpa")
    assert pruned.stored.store._query("pragma database_list")[0][2].startswith(str(tmp_path))
    assert not names and not list(tmp_path.iterdir())
    assert_same_scores(pruned, expected, lines(2), 0)


def test_a_model_within_the_size_stays_as_it_is(caplog):
    caplog.set_level(logging.INFO, "ngramlab")
    same = train().prune(size="1GB")
    assert same.info().cuts == [] and same.count("once") == 1 and "already" in caplog.text


def test_size_beats_the_other_rules_on_real_text(real_data, tmp_path):
    text = (real_data("ptb") / "ptb.train.txt").read_text().splitlines()
    model, held_out = train(text[:10_000]), text[-2000:]
    model.export(tmp_path / "m.arpa")
    for other in (model.prune(counts="0,1"), model.prune(entropy=5e-6)):
        for source in (model, LanguageModel.open(tmp_path / "m.arpa")):
            ours = source.prune(size=sum(other.info().ngrams))
            assert ours.score_many(held_out).total().perplexity < 0.99 * other.score_many(held_out).total().perplexity


def test_the_result_depends_on_neither_threads_nor_memory(tmp_path, monkeypatch):
    expected = arpa_of(train().prune(size=400), tmp_path)
    start = memory.Arena.__init__
    monkeypatch.setattr(memory.Arena, "__init__", lambda self, budget, *_: start(self, budget, 1 << 40))
    monkeypatch.setenv("NGRAM_THREADS", "3")
    assert arpa_of(train(memory="1M").prune(size=400), tmp_path) == expected


@pytest.mark.parametrize("rule", [{"counts": "0,1"}, {"entropy": 1e-4}, {"size": 400}])
def test_a_pruned_model_is_marked_and_cannot_be_added_to(rule):
    pruned = train().prune(**rule)
    assert pruned.info().cuts[0].startswith("pruned")
    with pytest.raises(ModelError):
        pruned.add(["more"])


def test_a_unigram_model_has_nothing_to_lose():
    assert_same_scores(train(order=1).prune(entropy=0.1), train(order=1), lines(2))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({}, "one rule"),
        ({"size": 100, "entropy": 1e-7}, "one rule"),
        ({"entropy": math.nan}, "small number"),
        ({"size": 10}, "45 unigrams"),
        ({"size": "1kB"}, "unigrams alone"),
        ({"size": "2M"}, "2000000 or 2MB"),
        ({"size": "-5"}, "no size"),
        ({"counts": "01111"}, "0,1,1,1,1"),
    ],
)
def test_a_bad_rule_is_refused(rule, message):
    with pytest.raises(UsageError, match=message):
        train().prune(**rule)


def test_sizes_as_people_write_them():
    assert {Size.parse(size) for size in (1_500_000, "1,500,000", 1.5e6, "1.5e6")} == {(1_500_000, Unit.NGRAMS)}
    assert Size.parse("1.5 mb") == (1_500_000, Unit.MODEL_BYTES)
    assert Size.parse("2KiB arpa") == (2048, Unit.ARPA_BYTES)
    assert Size.parse("500MB").amount == memory.Budget.of("500MB").memory
