import numpy as np
import pytest

from ngramlab import LanguageModel
from ngramlab.documents.features.counted import CountedText
from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.features.likelihood import ClassModels
from ngramlab.store.writer import destination


def texts(seed, count, words=30):
    random = np.random.default_rng(seed)
    return [" ".join(f"w{i % words}" for i in random.zipf(1.3, 40) * (2 * seed + 1)) for _ in range(count)]


EVERY_WORD = " ".join(f"w{i}" for i in range(30))
CLASSES = [[*texts(0, 20), EVERY_WORD], [*texts(3, 6), EVERY_WORD]]
TRAIN, CODES = Encoded.of(CLASSES[0] + CLASSES[1]), [0] * 21 + [1] * 7
TEST = [*texts(5, 2), "w1 unheard w2"]


def fit(encoded, codes, order):
    return CountedText(encoded, order).models(encoded.offsets[:-1], encoded.offsets[1:], np.array(codes))


def log_probs(models, encoded, share):
    return models.log_probs(encoded, share)(0, len(encoded.ids))


@pytest.mark.parametrize("copies", [1, 9])
@pytest.mark.parametrize("order", [1, 2, 4])
def test_each_model_is_the_language_model_of_its_texts(order, copies):
    classes = [*CLASSES * copies, [*texts(7, 9), EVERY_WORD]]
    every = [text for own in classes for text in own]
    codes = np.repeat(np.arange(len(classes)), list(map(len, classes)))
    found = fit(Encoded.of(every), codes, order).log_likelihoods(Encoded.of(TEST))
    for column, own in ((0, classes[0]), (1, classes[1]), (-2, classes[-1]), (-1, every)):
        model = LanguageModel.train(own, order=order, split="none")
        assert found[:, column] / np.log(10) == pytest.approx([model.score(t).log10_prob for t in TEST], rel=1e-5)


def test_models_of_some_stretches_know_nothing_of_the_rest():
    whole, starts, stops = Encoded.of([*CLASSES[0], "w1 unheard w2"]), np.array([300, 5]), np.array([420, 50])
    pieces = Encoded(np.r_[whole.ids[300:420], whole.ids[5:50]], np.array([0, 120, 165]), whole.vocabulary)
    some, alone = CountedText(whole, 3).models(starts, stops, np.array([1, 0])), fit(pieces, [1, 0], 3)
    with destination(None) as target:
        loaded = ClassModels.load(target.write("test", some.save))
    test = Encoded.of(TEST)
    assert np.array_equal(log_probs(some, test, 0.3), log_probs(alone, test, 0.3))
    assert np.array_equal(log_probs(some, test, 0.3), log_probs(loaded, test, 0.3))
    assert len(loaded.index) < len(some.index) / 2
    assert not some.has_seen(test.vocabulary)[test.vocabulary.ids(["unheard"])]


def test_every_model_sums_to_one_over_the_shared_vocabulary():
    models = fit(Encoded.of(["a b a", "c a d d"]), [0, 2], 3)
    encoded = Encoded.of([f"a {word}" for word in ("a", "b", "c", "d", "new", "")])
    for share in (0, 0.5):
        assert np.exp(log_probs(models, encoded, share)[encoded.offsets[:-1] + 2]).sum(axis=0) == pytest.approx([1] * 4)
    assert models.tokens.tolist() == [4, 0, 5, 9]


def test_sums_agree_with_tokens_across_blocks_and_storage():
    models = fit(TRAIN, CODES, 3)
    with destination(None) as target:
        loaded = ClassModels.load(target.write("test", models.save))
    few = Encoded.of([*TEST, ""])
    expected = [part.sum(axis=0) for part in np.split(log_probs(models, few, 0.3), few.offsets[1:-1])]
    assert np.allclose(loaded.log_likelihoods(Encoded.of([*TEST, ""] * 3000), 0.3), expected * 3000, rtol=1e-5)
