import math

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from nltk import lm as nltk_lm
from nltk.util import everygrams

from ngramlab import LanguageModel, ModelError, UsageError
from ngramlab.lm.trie.smoothing import SMOOTHERS, good_turing_discounts

PROBABILISTIC = [name for name in SMOOTHERS if name not in ("stupid-backoff", "mle")]
CORPUS = reference.zipf_corpus(0)
TESTS = [*reference.zipf_corpus(9, 25), ["w1", "new", "w1", "w8"], []]


def train(corpus, **settings):
    return LanguageModel.train(iter(reference.lines(corpus)), pretokenized=True, **settings)


def probabilities(model, sentence):
    return [10**token.log10_prob for token in model.score_tokens(" ".join(sentence) + "\n")]


def test_a_bigram_model_worked_out_on_paper():
    # Too few counts for the formula, so D = 0.5, 1, 1.5. Continuation counts: a 2, b 1, </s> 1; V = 4.
    # p(a) = (2 - 1) / 4 + (2 / 4) / 4 = 3/8 and p(b) = 1/4. After a: </s> twice, b once, so gamma = 1.5 / 3.
    model = train([["a", "b", "a"], ["a"]], order=2)
    assert dict(model.next("a", 0)) == pytest.approx(
        {"</s>": 1 / 3 + 1 / 8, "b": 1 / 6 + 1 / 8, "a": 3 / 16, "<unk>": 1 / 16}
    )


@given(reference.sentences, st.integers(1, 6), st.sampled_from([(), (0, 1), (1,), (0, 0, 2)]))
def test_kneser_ney_equals_the_reference_on_tiny_corpora(corpus, order, thresholds):
    model = train(corpus, order=order, prune=thresholds[:order] or None)
    plain = reference.KneserNey(corpus, order, thresholds[:order])
    for sentence in [*corpus[:3], list("abzca")]:
        assert probabilities(model, sentence) == pytest.approx(plain.probabilities(sentence), rel=1e-5)


@pytest.mark.parametrize("thresholds", [(), (0, 0, 1), (1, 2)])
def test_every_way_to_score_equals_the_reference(thresholds):
    model, plain = train(CORPUS, order=4, prune=thresholds or None), reference.KneserNey(CORPUS, 4, thresholds)
    assert plain.discounts[1] != [0.5, 1, 1.5]
    expected = [sum(map(math.log10, plain.probabilities(sentence))) for sentence in TESTS]
    lines = reference.lines(TESTS)
    for _ in range(2):  # The first calls of a process run uncompiled.
        assert [model.score(line).log10_prob for line in lines] == pytest.approx(expected, rel=1e-6)
    assert model.score_many(lines).log10_prob == pytest.approx(expected, rel=1e-6)
    assert model.score("\n".join(lines) + "\n").log10_prob == pytest.approx(sum(expected), rel=1e-6)
    for one, many in zip(map(model.score, lines), model.score_many(lines), strict=True):
        assert one[:5] == pytest.approx(many[:5])


@pytest.mark.parametrize("smoothing", PROBABILISTIC)
@given(
    reference.sentences,
    st.integers(1, 5),
    st.sampled_from([None, "0", "1"]),
    st.lists(st.sampled_from("abcdz"), max_size=5),
)
def test_every_distribution_sums_to_one(smoothing, corpus, order, prune, context):
    model = train(corpus, order=order, prune=prune, smoothing=smoothing)
    for start in (context, corpus[0][:2]):
        p = [prediction.probability for prediction in model.next(" ".join(start), 0)]
        assert sum(p) == pytest.approx(1, abs=2e-5)
        assert min(p) > 0


@pytest.mark.parametrize("prune", [None, "0,1", "2"])
@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_next_agrees_with_score(smoothing, prune):
    model = train(CORPUS, order=3, smoothing=smoothing, prune=prune)
    for sentence in TESTS[-6:-1]:
        for i, p in enumerate(probabilities(model, sentence)[:-1]):
            distribution = dict(model.next(" ".join(sentence[:i]), 0))
            assert distribution.get(sentence[i], distribution["<unk>"]) == pytest.approx(p, rel=1e-5)
            if smoothing in PROBABILISTIC:
                assert sum(distribution.values()) == pytest.approx(1, abs=2e-5)


@pytest.mark.parametrize("smoothing", PROBABILISTIC)
def test_contexts_that_have_seen_every_token_sum_to_one(smoothing):
    model = train([["a", "a", "<unk>", "a"]] * 9 + [["a", "<unk>"]], order=2, smoothing=smoothing)
    assert sum(dict(model.next("a", 0)).values()) == pytest.approx(1, abs=1e-5)


def test_maximum_likelihood_sums_to_one_where_seen_and_names_the_zero_count():
    model = train(CORPUS, order=3, smoothing="mle")
    for sentence in CORPUS[:20]:
        assert sum(dict(model.next(" ".join(sentence), 0)).values()) == pytest.approx(1)
    score = train([["a", "b", "c"]], order=2, smoothing="mle").score("a c")
    assert (score.log10_prob, score.perplexity, score.impossible) == (-math.inf, math.inf, "a c")


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_lower_order_or_other_smoothing_at_query_time_equals_training_so(order, smoothing):
    queried = train(CORPUS, order=4).using(order=order, smoothing=smoothing)
    trained = train(CORPUS, order=order, smoothing=smoothing)
    lines = reference.lines(TESTS)
    assert np.array_equal(queried.score_many(lines).log10_prob, trained.score_many(lines).log10_prob)


def fitted(peer, order):
    padded = [["<s>", *sentence, "</s>"] for sentence in CORPUS]
    # <s> is no outcome, so it is left out of the unigrams and of the vocabulary's size.
    grams = [[gram for gram in everygrams(tokens, 1, order) if gram != ("<s>",)] for tokens in padded]
    peer.vocab.update(token for tokens in padded for token in tokens)
    peer.counts.update(grams)
    return peer


def windows(order):
    for sentence in TESTS[:-2]:
        tokens = ["<s>", *sentence, "</s>"]
        yield sentence, [(tokens[i], tuple(tokens[max(i - order + 1, 0) : i])) for i in range(1, len(tokens))]


@pytest.mark.parametrize(
    ("smoothing", "peer"), [("mle", nltk_lm.MLE(3)), ("stupid-backoff", nltk_lm.StupidBackoff(order=3))]
)
def test_relative_frequencies_agree_with_nltk(smoothing, peer):
    model, peer = train(CORPUS, order=3, smoothing=smoothing), fitted(peer, 3)
    for sentence, pairs in windows(3):
        for ours, (word, context) in zip(probabilities(model, sentence), pairs, strict=True):
            if word in peer.vocab:
                assert ours == pytest.approx(peer.score(word, context), rel=1e-5)
    assert math.isnan(model.score("w1").perplexity) == (smoothing == "stupid-backoff")


def test_add_k_agrees_with_nltk():
    model, peer = train(CORPUS, order=3, smoothing="add-k:0.5"), fitted(nltk_lm.Lidstone(0.5, 3), 3)
    size = len(peer.vocab)
    for sentence, pairs in windows(3):
        for ours, (word, context) in zip(probabilities(model, sentence), pairs, strict=True):
            total = peer.context_counts(peer.vocab.lookup(context)).N()
            without_start = (total + 0.5 * size) / (total + 0.5 * (size - 1))
            assert ours == pytest.approx(peer.score(word, context) * without_start, rel=1e-5)


@pytest.mark.parametrize(
    ("smoothing", "peer"),
    [
        ("witten-bell", nltk_lm.WittenBellInterpolated(3)),
        ("absolute:0.75", nltk_lm.AbsoluteDiscountingInterpolated(3, 0.75)),
        ("kneser-ney:0.75", nltk_lm.KneserNeyInterpolated(3, 0.75)),
    ],
)
def test_interpolation_agrees_with_nltk_above_the_unigrams(smoothing, peer):
    """NLTK leaves unigrams unsmoothed, so it is given ours. It has no raw counts for Kneser-Ney's first bigram."""
    model, peer = train(CORPUS, order=3, smoothing=smoothing), fitted(peer, 3)
    unigrams = dict(model.next("unseen unseen", 0))
    peer.estimator.unigram_score = lambda word: unigrams.get(word, unigrams["<unk>"])
    for sentence, pairs in windows(3):
        for ours, (word, context) in list(zip(probabilities(model, sentence), pairs, strict=True))[1:]:
            assert ours == pytest.approx(peer.score(word, context), rel=1e-5)


def test_katz_takes_from_rare_counts_exactly_the_good_turing_mass():
    t = [0, 1000, 300, 140, 80, 52, 36, 27, 20, 90]
    discounts = good_turing_discounts(t)
    assert discounts[1] == pytest.approx(1 - (0.6 - 0.216) / (1 - 0.216))
    assert sum(d * n for d, n in zip(discounts, t, strict=False)) == pytest.approx(t[1])


@pytest.mark.parametrize("setting", ["good", "add-k:0", "absolute:1.5", "katz:3", "add-k:x", "add-k:nan"])
def test_a_bad_smoothing_is_refused(setting):
    with pytest.raises(UsageError):
        train(CORPUS, smoothing=setting)


def test_a_pruned_model_says_why_it_cannot_grow_or_change_order():
    model = train(CORPUS, order=3, prune="0,1")
    for action in (lambda: model.add(["w1 w2"]), lambda: model.using(order=2), lambda: model.sample(max_copy=4)):
        with pytest.raises(ModelError, match="pruned at 0,1,1"):
            action()


def test_penn_treebank_has_kenlms_perplexity(real_data):
    def lines(name):
        return (real_data("ptb") / f"ptb.{name}.txt").read_text().replace("<unk>", "UNK").splitlines()

    model = LanguageModel.train(lines("train"), pretokenized=True)
    assert model.score_many(lines("test")).total().perplexity == pytest.approx(141.19, abs=0.005)


def test_the_novels_have_kenlms_counts_and_perplexity(real_data):
    model = LanguageModel.train(real_data("lm-novels") / "train.txt", pretokenized=True)
    assert model.info().ngrams == [85_015, 1_936_675, 6_552_906, 10_775_756, 12_556_247]
    lines = (real_data("lm-novels") / "test.txt").read_text().splitlines()[::4000]
    lazily = [model.score(line).log10_prob for line in lines]
    score = model.score_file(real_data("lm-novels") / "test.txt")
    assert (score.tokens, score.perplexity) == (1_672_598, pytest.approx(103.011, rel=1e-5))
    assert score.perplexity_without_oov == pytest.approx(93.174, rel=1e-5)
    assert lazily == pytest.approx(model.score_many(lines).log10_prob)
