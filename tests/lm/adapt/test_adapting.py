import numpy as np
import pytest

from ngramlab import LanguageModel, ModelError, UsageError
from ngramlab.lm.adapt import caches
from ngramlab.lm.adapt.caches import Caches, Design, initial_network
from ngramlab.runtime.memory import Budget

PROSE = 'The café was shut. "Zaphod," said Mr. Dent,\r\nwho didn\'t wait... and left!\n\n12 The cat was out. Zaphod w'


def test_the_caches_follow_their_formula():
    """With a hidden layer of zeros only the biases learn, and the whole rule fits in a few lines."""
    network = initial_network("word")
    network[: -12 * 17] = 0
    ids = np.random.default_rng(0).choice([0, 2, 3, 4, 5], 300).astype(np.int32)
    text, z, expected = [2, 2, 2, *ids], np.full((4, 3), -3.0), []
    for t, token in enumerate(ids):
        u, m = np.zeros((2, 4, 3))
        for n in range(4):
            same = [s for s in range(t) if ids[s] != 0 and text[s + 3 - n : s + 3] == text[t + 3 - n : t + 3]]
            left = 0.5 ** ((t - np.array(same, int))[:, None] / np.array([40, 400, 8000]))
            scale = np.exp(z[n]) / (left.sum(axis=0) + 1 + 100 / (n + 1) ** 4)
            u[n], m[n] = scale * left[ids[same] == token].sum(axis=0), scale * left.sum(axis=0)
        p, mass = 0.1 + u.sum(), 1 + m.sum()
        expected.append(p / mass)
        z += 0.02 / (1 + 1 / 16) * (u / p - m / mass)
    assert 10 ** Caches("word", network, Budget.of()).read(ids, np.full(300, -1.0)) == pytest.approx(expected, rel=1e-5)


def test_each_step_of_learning_is_the_gradient_of_the_tokens_log_probability():
    """Central differences of the manual's formula, in double precision, give the gradient of every parameter."""
    random = np.random.default_rng(0)
    start = initial_network("word") + random.normal(0, 0.3, len(initial_network("word")))
    state, ids = Caches("word", start, Budget.of()), np.array([3, 4, 3, 5, 3, 4, 3] * 4, np.int32)
    state.read(ids, np.full(len(ids), -1.0))
    n, types, gram = (counts[0].astype(float) for counts in state._counts.peek(np.array([4], np.int32)))
    shares = state._mixer.values.x[:-1].reshape(4, 8)[:, :2]
    x = np.append(np.hstack((shares, np.log(n + 0.05) / 4, np.log(types + 0.05) / 4)), 1)
    k = 1 + 100 / np.arange(1, 5)[:, None] ** 4

    def hidden(parameters):
        return np.append(np.maximum(parameters[: 16 * 33].reshape(16, 33) @ x, 0), 1)

    def ln_p(parameters):
        g = np.exp(parameters[16 * 33 :].reshape(12, 17) @ hidden(parameters)).reshape(4, 3)
        return np.log((0.1 + (g * gram / (n + k)).sum()) / (1 + (g * n / (n + k)).sum()))

    before = state.parameters
    gradient = np.array([ln_p(before + step) - ln_p(before - step) for step in 1e-6 * np.eye(len(before))]) / 2e-6
    assert state.read(np.array([4], np.int32), np.array([-1.0])) == pytest.approx(ln_p(before) / np.log(10), rel=1e-5)
    rate = 0.02 / (1 + (hidden(before) ** 2).sum() / 16)
    assert (state.parameters - before) / rate == pytest.approx(gradient, abs=3e-5)
    assert np.count_nonzero(np.abs(gradient[: 16 * 33]) > 1e-3) > 100


def test_adapting_keeps_to_the_budget_or_names_one_that_is_enough(monkeypatch):
    monkeypatch.setitem(caches.DESIGNS, "char", Design((0, 1, 2, 3), (20, 50, 400)))
    monkeypatch.setattr(caches, "_BASELINE_ENTRIES", 30_000)
    noise, own = np.random.default_rng(0).integers(3, 1003, 20_000).astype(np.int32), np.full(20_000, -3.0)

    def read(ids, memory):
        return Caches("char", initial_network("char"), Budget.of(memory)).read(ids, own)

    assert np.array_equal(read(noise % 3 + 3, "100M"), read(noise % 3 + 3, "4G"))
    with pytest.raises(UsageError, match="--memory 410M"):
        read(noise, "100M")
    assert np.array_equal(read(noise, "410M"), read(noise, "4G"))


def test_how_a_long_text_is_cut_and_threaded_changes_nothing(monkeypatch):
    monkeypatch.setitem(caches.DESIGNS, "word", Design((0, 1, 2, 3), (2, 5, 10)))
    ids, own = np.random.default_rng(0).zipf(1.3, 30_000).clip(3, 5000).astype(np.int32), np.full(30_000, -3.0)
    whole, cut = (Caches("word", initial_network("word"), Budget.of()) for _ in range(2))
    pieces = [cut.read(some, own[: len(some)]) for some in np.array_split(ids, 77)]
    assert np.array_equal(np.concatenate(pieces), whole.read(ids, own))


def test_adapting_learns_a_repeated_text_and_forgets_it_for_the_next(plain, sentences):
    text = "\n".join(sentences(5, 3) * 20)
    scores = plain.score_many([text, "d1 n1", text], adapt=True)
    assert scores[0] == scores[2]
    assert scores[0].perplexity < 0.3 * plain.score(text).perplexity


def test_unknown_words_gain_nothing(plain):
    text = "zebra yak " * 50
    assert plain.score(text, adapt=True).oov_log10_prob <= plain.score(text).oov_log10_prob + 1e-9


def test_a_long_text_takes_bounded_memory_and_stays_stable(monkeypatch):
    monkeypatch.setitem(caches.DESIGNS, "word", Design((0, 1, 2, 3), (2, 5, 10)))
    state, random = Caches("word", initial_network("word"), Budget.of()), np.random.default_rng(0)
    noise, loop = random.integers(3, 1003, 50_000).astype(np.int32), np.tile(np.arange(3, 8, dtype=np.int32), 10_000)
    for _ in range(2):
        assert state.read(noise, np.full(50_000, -3.0)).mean() > -3.02
        assert state.read(loop, np.full(50_000, -3.0)).mean() > -0.05
    assert len(state._counts._table.slots) <= 1 << 16


@pytest.mark.parametrize(
    "settings",
    [{"split": "sentence"}, {"split": "line"}, {"pretokenized": True}, {"unit": "char"}, {"alphabet": "a-z"}],
)
def test_text_may_arrive_in_any_pieces(settings):
    model = LanguageModel.train([PROSE.replace("Zaphod", "Ford")], order=3, **settings)
    adapter = model.adapter()
    for end, character in enumerate(PROSE, 1):
        adapter.next("a guess that is not kept ")
        at_once = model.adapter().next(PROSE[:end], 0)
        assert dict(adapter.add(character).next(top=0)) == pytest.approx(dict(at_once), rel=1e-9), PROSE[:end]
    adapter.reset()
    assert dict(adapter.next("The", 0)) == pytest.approx(dict(model.next("The", 0, adapt=True)))


def test_completion_shares_out_the_words_that_begin_so():
    model = LanguageModel.train(["The cat sat. The café shut. The car didn't. A well-known dog sat."], lowercase=True)
    following = dict(model.next("The", 0))
    total = sum(following[word] for word in ("cat", "café", "car"))
    assert dict(model.next("The CA", complete=True)) == pytest.approx(
        {w: following[w] / total for w in ("cat", "café", "car")}
    )
    for typed, word in (
        ('"cafe\u0301', "café"),
        ("car didn'", "didn't"),
        ("A well-", "well-known"),
        ("(well-k", "well-known"),
    ):
        assert model.next(typed, complete=True) == [(word, 1.0)]
    assert model.next("The ", complete=True) == model.next("The")
    assert model.next("The zz", complete=True) == []


def test_completion_offers_the_documents_own_words():
    adapter = LanguageModel.train(["The cat sat."]).adapter().add("Zaphod met Zarniwoop. Zaphod sat. ")
    assert dict(adapter.next("Then Za", complete=True)) == pytest.approx({"Zaphod": 2 / 3, "Zarniwoop": 1 / 3})


def test_what_cannot_adapt_or_complete_is_refused(plain, characters):
    with pytest.raises(ModelError, match="Stupid"):
        plain.using(smoothing="stupid-backoff").score("d1", adapt=True)
    with pytest.raises(UsageError, match="character model"):
        characters.next("d", complete=True)
