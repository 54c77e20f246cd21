from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import xlogy

from ngramlab import InputError, LanguageModel, ModelError, UsageError
from ngramlab.lm.mix.network import Network
from ngramlab.lm.trie.branches import grams
from ngramlab.lm.tune.classes import exchange
from ngramlab.lm.tune.deriving import class_maps, derive
from ngramlab.lm.tune.gate_fitting import Examples, mean_gradient
from ngramlab.lm.tune.patterns import SKIP, WORD, Pattern
from ngramlab.runtime import compiled
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.vocabulary import GAP, START


def test_no_single_move_improves_the_classes():
    bigrams = np.random.default_rng(0).poisson(0.7, (18, 18)) * np.where(np.arange(18) == 5, 30000, 1)

    def likelihood(classes):
        member = np.eye(7)[classes]
        N = member.T @ bigrams @ member
        return sum(sign * xlogy(x, x).sum() for sign, x in ((1, N), (-1, N.sum(0)), (-1, N.sum(1))))

    classes = exchange(csr_array(bigrams), 4, sweeps=100)
    assert classes[:3].tolist() == [0, 1, 2]
    for word in range(3, 18):
        for other in range(3, 7):
            assert likelihood(np.where(np.arange(18) == word, other, classes)) <= likelihood(classes) + 1e-5


def test_clustering_finds_the_parts_of_speech(plain):
    classes = class_maps(plain.stored, plain.budget)[1]
    kinds = [name[0] for name in plain.vocabulary.names]
    members = Counter(zip(classes[3:], kinds[3:], strict=True))
    purity = sum(max(n for (c, _), n in members.items() if c == k) for k in set(classes[3:])) / len(kinds[3:])
    assert purity > 0.95


@pytest.mark.parametrize("places", [(1, 1, 1), (WORD, SKIP, 2, WORD), (WORD, 2)])
def test_derived_counts_are_those_of_the_text(plain, sentences, places):
    maps, pattern, n = class_maps(plain.stored, plain.budget), Pattern(places), len(places)
    lines = [plain.vocabulary.ids(["<s>", *line.split(), "</s>"]).tolist() for line in sentences(600, 0)]
    found = [tuple(line[i : i + n]) for line in lines for i in range(len(line) - n + 1)]
    expected = Counter(
        tuple(maps[k, word] for k, word in zip(places, gram, strict=True) if k != SKIP)
        for gram in (found if pattern.is_chain else set(found))
    )
    model = derive(plain.stored, pattern, maps, plain.budget)
    counts = {
        tuple(gram): count
        for branch in model.branches()
        for gram, count in zip(grams(branch, model.order), branch[-1].count, strict=True)
    }
    assert counts == expected


@pytest.mark.parametrize("context", ["<s>", "<s> d1", "<s> d0 n0 v0 d0", "n0 <unk> v0 p0", "v9 v9 v9 v9"])
def test_each_expert_spreads_exactly_its_mass(tuned, context):
    panel, size = tuned.predictor.panel, len(tuned.vocabulary)
    assert len(panel.parts) == 11
    start = [GAP, *tuned.vocabulary.ids(context.split())]
    rows = np.array([[*start, token] for token in range(size) if token != START], np.int32)
    U, M, features = (values[:, len(start) :: len(start) + 1] for values in panel.consult(rows.ravel()))
    assert (M[:, :1] == M).all()
    assert (features[:, :1] == features).all()
    assert U.sum(axis=1) == pytest.approx(M[:, 0], abs=2e-6)
    assert M[:5, 0].sum() == pytest.approx(1, abs=1e-6)


def test_the_word_experts_add_up_to_kneser_ney(plain, tuned, sentences):
    ids = Encoder(plain.tokenizer, plain.vocabulary).documents(sentences(20, 4, words=60))[0]
    p = tuned.predictor.panel.consult(ids).U[:5].sum(axis=0)
    assert p[ids != START] == pytest.approx(10 ** plain.predictor.log10_probs(ids)[ids != START], rel=1e-5)


@pytest.mark.parametrize("name", ["tuned", "characters"])
def test_a_score_does_not_depend_on_where_its_sentence_stands_among_others(request, sentences, monkeypatch, name):
    model = request.getfixturevalue(name)
    monkeypatch.setattr("ngramlab.lm.tune.tuned._EXPERTS_BYTES", 150_000)
    ids, offsets = Encoder(model.tokenizer, model.vocabulary).documents(sentences(60, 0) + sentences(60, 7, words=60))
    ids[np.random.default_rng(0).integers(len(ids), size=20)] = GAP
    together = model.predictor.log10_probs(ids)
    apart = [model.predictor.log10_probs(sentence) for sentence in np.split(ids, offsets)]
    assert np.array_equal(np.concatenate(apart), together)
    after_gap = np.flatnonzero(ids == GAP)[5] + 1
    assert np.array_equal(model.predictor.log10_probs(ids[after_gap:]), together[after_gap:])


def test_a_short_job_gives_the_same_answers_uncompiled(tuned, monkeypatch):
    def answers():
        model, text = LanguageModel.of_store(tuned.stored.store), "d1 a2 n3 zebra v4\nd1 a2 n3"
        scores = [model.score(text, adapt=adapt).log10_prob for adapt in (False, True)]
        return scores + [found.probability for adapt in (False, True) for found in model.next(text, 5, adapt=adapt)]

    monkeypatch.setattr(compiled._Allowance, "left", 0)
    expected = answers()
    monkeypatch.setattr(compiled._Allowance, "left", np.inf)
    monkeypatch.setattr(compiled.Kernel, "dispatcher", property(lambda _: pytest.fail("A kernel was compiled.")))
    assert answers() == pytest.approx(expected, rel=1e-5)


def test_the_gates_gradient_is_that_of_the_likelihood():
    random = np.random.default_rng(0)
    M, x = random.random((30, 5)), np.column_stack((random.normal(size=(30, 8)), np.ones(30)))
    U, parameters = M * random.random((30, 5)), random.normal(0, 0.2, 16 * 9 + 5 * 17)

    def cost(parameters):
        h = np.maximum(x @ parameters[: 16 * 9].reshape(16, 9).T, 0)
        g = np.exp(np.column_stack((h, np.ones(30))) @ parameters[16 * 9 :].reshape(5, 17).T)
        return -np.log((g * U).sum(axis=1) / (g * M).sum(axis=1)).mean()

    expected = [(cost(parameters + step) - cost(parameters - step)) / 2e-6 for step in 1e-6 * np.eye(len(parameters))]
    experts = Examples(*(rows.astype(np.float32) for rows in (U, M, x)))
    assert mean_gradient(Network.from_vector(parameters, 8), experts, np.arange(30)) == pytest.approx(
        expected, abs=2e-4
    )
    assert np.abs(expected).max() > 0.02


def test_tuning_refuses_a_budget_that_it_cannot_keep_and_names_one_that_it_can(plain, sentences, tmp_path):
    plain.save(tmp_path / "plain.db")
    with pytest.raises(UsageError, match="--memory 410M"):
        LanguageModel.open(tmp_path / "plain.db", memory="300M").tune(sentences(50, 1))
    tight = LanguageModel.open(tmp_path / "plain.db", memory="410M").tune(sentences(50, 1))
    assert tight.info().tuning == plain.tune(sentences(50, 1)).info().tuning


def test_tuning_helps_on_other_text_and_reports_truly(plain, tuned, sentences):
    assert (
        tuned.score_many(sentences(300, 9)).total().perplexity
        < 0.9 * plain.score_many(sentences(300, 9)).total().perplexity
    )
    report = tuned.info().tuning
    for model, reported in ((plain, report.perplexity_before), (tuned, report.perplexity_after)):
        assert model.score_many(sentences(500, 1)).total().perplexity == pytest.approx(reported)
    assert np.prod([1 - step.gain for step in report.steps]) == pytest.approx(
        report.perplexity_after / report.perplexity_before, rel=1e-4
    )


def test_one_held_out_sentence_does_no_harm(plain, sentences):
    for seed in range(3):
        model = plain.tune(sentences(1, 20 + seed))
        assert (
            model.score_many(sentences(300, 9)).total().perplexity
            < 1.02 * plain.score_many(sentences(300, 9)).total().perplexity
        )


def test_threads_and_tuning_again_change_nothing(plain, tuned, sentences, monkeypatch):
    first = plain.tune(sentences(200, 1))
    monkeypatch.setenv("NGRAM_THREADS", "1")
    assert tuned.tune(sentences(200, 1)).info().tuning == first.info().tuning


@pytest.mark.parametrize(
    ("texts", "settings"),
    [
        (["a"], {}),
        (["a b", "b a"], {"order": 2}),
        (["a b c d e f g h i"], {"order": 9, "smoothing": "katz"}),
        (["a a b c", "a b d"], {"min_count": 2}),
        (["ab ba abba"], {"alphabet": "a-z", "order": 20}),
    ],
)
def test_odd_models_can_be_tuned(texts, settings):
    model = LanguageModel.train(texts, **settings).tune(["a b a z"])
    assert model.predictor.distribution(model.vocabulary.ids(["<s>", "a"])).sum() == pytest.approx(1, abs=1e-6)
    assert model.sample(seed=0)


def test_what_cannot_be_tuned_is_refused(plain, mixture, tuned, sentences, tmp_path):
    for model, reason in (
        (plain.prune(counts="0,0,1"), "pruned"),
        (mixture, "is a mixture"),
        (plain.using(order=3), "all 5 orders"),
        (LanguageModel.train(["a b"], order=1), "order 1"),
    ):
        with pytest.raises(ModelError, match=reason):
            model.tune(["d1 n1"])
    for dev, reason in ((sentences(600, 0), "was trained on"), ([], "no text"), (["zebra"], "No token")):
        with pytest.raises(InputError, match=reason):
            plain.tune(dev)
    for model in (tuned, LanguageModel.mix([plain, tuned])):
        with pytest.raises(ModelError, match="word classes"):
            model.export(tmp_path / "model.arpa")
    assert not list(tmp_path.iterdir())


def test_penn_treebank_reaches_its_targets(real_data):
    train, valid, test = (
        (real_data("ptb") / f"ptb.{name}.txt").read_text().replace("<unk>", "UNK")
        for name in ("train", "valid", "test")
    )
    model = LanguageModel.train([train], pretokenized=True).tune([valid])
    assert model.score(test).perplexity < 114
    assert model.score(test, adapt=True).perplexity < 97
