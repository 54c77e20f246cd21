from collections import Counter
from pathlib import Path

import pytest
import reference
from scipy.stats import chisquare

from ngramlab import LanguageModel, ModelError, UsageError
from ngramlab.lm.query import walking
from ngramlab.runtime import compiled
from ngramlab.runtime.memory import Budget

VOICES = Path(__file__).parents[3] / "corpora" / "voices"
CORPUS = reference.zipf_corpus(0, 300, 40)


@pytest.fixture(scope="module")
def model():
    return LanguageModel.train(reference.lines(CORPUS), order=4, pretokenized=True)


@pytest.fixture(scope="module")
def voices():
    return LanguageModel.train(VOICES)


def token_after(prompt, samples):
    return Counter([*text.split(), "</s>"][len(prompt.split())] for text in samples)


def assert_follows(seen, p):
    assert set(seen) <= {token for token in p if p[token]}
    tokens, scale = [token for token in p if p[token]], sum(seen.values()) / sum(p.values())
    assert chisquare([seen[token] for token in tokens], [p[token] * scale for token in tokens]).pvalue > 1e-3


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "witten-bell", "add-k", "katz", "mle"])
def test_smoothed_samples_follow_the_scored_distribution(model, smoothing):
    model = model.using(smoothing=smoothing)
    p = dict(model.next("w1 w8", 0)) | {"<unk>": 0}
    assert_follows(token_after("w1 w8", model.samples(40_000, "w1 w8", smoothed=True, max_tokens=1, seed=1)), p)


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "katz"])
def test_later_tokens_follow_it_too(model, smoothing):
    model = model.using(smoothing=smoothing)
    samples = [
        text for text in model.samples(40_000, smoothed=True, max_tokens=3, seed=2) if text.split()[:2] == ["w1", "w8"]
    ]
    seen, p = token_after("w1 w8", samples), dict(model.next("w1 w8", 0)) | {"<unk>": 0}
    common = [token for token in p if p[token] > 0.01]
    assert_follows({token: seen[token] for token in common}, {token: p[token] for token in common})


def test_the_plain_chain_follows_the_counts(model):
    p = {gram[-1]: count for gram, count in reference.count(CORPUS, 3).items() if gram[:-1] == ("w1", "w8")}
    assert_follows(token_after("w2 w1 w8", model.samples(20_000, "w2 w1 w8", order=3, plain=True, seed=3)), p)


@pytest.mark.parametrize("smoothed", [False, True])
@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ({"temperature": 0.5}, {"a": 25, "b": 9, "c": 4}),
        ({"temperature": 0}, {"a": 1}),
        ({"top_k": 2}, {"a": 5, "b": 3}),
        ({"top_p": 0.6}, {"a": 5, "b": 3}),
        ({"top_p": 0.4}, {"a": 1}),
    ],
)
def test_temperature_and_cuts_reshape_the_distribution(shape, expected, smoothed):
    model = LanguageModel.train(iter("aaaaabbbcc"), order=2, pretokenized=True, smoothing="mle")
    seen = Counter(model.samples(5000, plain=True, smoothed=smoothed, seed=4, **shape))
    assert set(seen) == set(expected)
    if len(expected) > 1:
        assert_follows(seen, expected)


@pytest.mark.parametrize("options", [{}, {"order": 4}, {"smoothed": True}, {"smoothed": True, "top_k": 30}])
@pytest.mark.parametrize("most", [1, 2, 3, 4, 6])
def test_no_run_longer_than_max_copy_is_copied(model, most, options):
    runs = {gram for gram in reference.count(CORPUS, most + 1) if len(gram) == most + 1}
    samples = [
        text.split() for text in model.samples(60, max_copy=most, min_tokens=8, max_tokens=12, seed=5, **options)
    ]
    assert all(8 <= len(tokens) <= 12 for tokens in samples)
    assert not [
        tokens for tokens in samples if any(tuple(tokens[i : i + most + 1]) in runs for i in range(len(tokens)))
    ]


def test_default_samples_are_new_and_properly_spaced(voices):
    corpus = " ".join(" ".join(path.read_text().split()) for path in VOICES.rglob("*.txt"))
    samples = list(voices.samples(200, seed=6))
    assert not [text for text in samples if f". {text} " in corpus]
    assert not [text for text in samples if " ," in text or " ." in text or text.count('"') % 2 or text[0].islower()]
    assert samples == list(voices.samples(200, seed=6)) != list(voices.samples(200, seed=7))


@pytest.mark.parametrize("prompt", ["The old man", "zxqv blorp", "THE INSPECTOR", "It rained. Then", "¿Qué?", "  "])
def test_any_prompt_is_continued(voices, prompt):
    text = voices.sample(prompt, seed=8)
    assert text.startswith(prompt.strip())
    assert len(text) > len(prompt)


def test_a_prompt_in_another_case_uses_what_follows_the_known_one():
    model = LanguageModel.train(["the cat sat", "a dog ran"], pretokenized=True)
    assert model.sample("THE Cat", seed=0) == "THE Cat sat"


def test_a_corpus_of_one_sentence_gives_a_sample_or_names_the_constraint():
    model = LanguageModel.train(['He said (softly) "go".'], order=8)
    assert model.sample(seed=0) == 'He said (softly) "go".'
    assert len(LanguageModel.train(["a b"], pretokenized=True).sample(min_tokens=30, seed=0).split()) >= 30
    with pytest.raises(ModelError, match="copies at most 1"):
        LanguageModel.train(["a a a"], pretokenized=True).sample(max_copy=1, min_tokens=2)


def test_a_stream_of_characters_gives_the_length_asked_for():
    model = LanguageModel.train(VOICES / "sailor", alphabet="a-z")
    assert {len(text) for text in model.samples(5, min_tokens=50, max_tokens=50, seed=0)} == {50}


def test_invented_names_are_mostly_not_in_the_list(real_data):
    path = real_data("books") / "names.txt"
    names = list(LanguageModel.train(path, unit="char").samples(200, seed=0))
    assert not set(names) & set(path.read_text().split())
    assert all(name.isalpha() for name in names)


@pytest.mark.parametrize(
    "options", [{"temperature": -1}, {"top_p": 0}, {"top_k": 0}, {"max_copy": 0}, {"min_tokens": 9, "max_tokens": 3}]
)
def test_impossible_settings_are_refused(model, options):
    with pytest.raises(UsageError):
        model.sample(**options)


@pytest.mark.parametrize("options", [{}, {"plain": True}, {"smoothed": True}])
def test_samples_fit_a_number_of_characters_and_are_mostly_whole_sentences(voices, options):
    samples = list(voices.samples(100, "The", max_chars=60, seed=0, **options))
    assert 55 < max(map(len, samples)) <= 60
    assert sum(text.rstrip('"').endswith((".", "?", "!")) for text in samples) > 90


def test_a_sample_that_cannot_end_in_time_is_cut_after_a_word():
    model = LanguageModel.train(["one two three four five"], pretokenized=True)
    assert model.sample(max_chars=15) == "one two three"
    with pytest.raises(ModelError, match="within 2 characters"):
        model.sample(max_chars=2, order=2)
    with pytest.raises(UsageError, match="no room"):
        model.sample("one two", max_chars=7)


def test_a_long_sample_takes_few_calls_to_the_kernel_and_few_tries(voices, monkeypatch):
    draws, advance = [], walking.TrieWalker.advance
    monkeypatch.setattr(walking.TrieWalker, "advance", lambda *given: draws.append(given[-1].size) or advance(*given))
    assert len(voices.sample(min_tokens=100_000, seed=0).split()) > 70_000
    assert len(draws) < 100 and sum(draws) < 2_000_000


def test_a_model_over_its_budget_gives_the_same_samples_and_hands_back_its_pages(model, monkeypatch):
    expected, store, releases = list(model.samples(300, seed=0)), model.stored.store, []
    monkeypatch.setattr("ngramlab.lm.trie.stored.ALWAYS_RESIDENT", 0)
    monkeypatch.setattr(compiled._Allowance, "left", 0)
    small = LanguageModel.of_store(store, Budget.of("1M"))
    small.sample()
    monkeypatch.setattr(store, "release", lambda: releases.append(1))
    assert list(small.samples(300, seed=0)) == expected
    assert len(releases) > sum(len(text.split()) for text in expected) / walking._LANES_OVER_BUDGET


def test_a_pool_that_keeps_filling_up_changes_no_sample(model, monkeypatch):
    expected = list(model.samples(300, smoothed=True, seed=0))
    monkeypatch.setattr(walking, "_POOL_CHILDREN", range(1, 2))
    assert list(LanguageModel.of_store(model.stored.store).samples(300, smoothed=True, seed=0)) == expected


@pytest.mark.parametrize("options", [{}, {"smoothed": True}, {"top_p": 0.8, "temperature": 2}, {"max_copy": 2}])
def test_a_short_job_gives_the_same_samples_uncompiled(voices, monkeypatch, options):
    monkeypatch.setattr(compiled._Allowance, "left", 0)
    expected = list(voices.samples(3, "The", seed=1, **options))
    monkeypatch.setattr(compiled._Allowance, "left", float("inf"))
    monkeypatch.setattr(compiled.Kernel, "dispatcher", property(lambda _: pytest.fail("A kernel was compiled.")))
    assert list(LanguageModel.of_store(voices.stored.store).samples(3, "The", seed=1, **options)) == expected
