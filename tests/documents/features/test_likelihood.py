import numpy as np
import pytest

from ngramlab import LanguageModel
from ngramlab.documents.features.class_training import class_models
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
    return class_models(encoded, np.array(codes), order)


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


def test_no_n_gram_crosses_from_one_stretch_to_the_next_and_the_rest_stays_unknown():
    whole = Encoded.of(["a b a c unheard", "b b c"])
    models = fit(whole.spans(np.array([8, 1, 7, 3]), np.array([10, 3, 7, 5])), [1, 0, 0, 0], 3)
    longer = models.index.spell(np.arange(len(whole.vocabulary), len(models.index)))
    assert longer == [["a", "b"], ["a", "c"], ["b", "b"]]
    assert models.tokens.tolist() == [4, 2, 6]
    assert not models.has_seen(whole.vocabulary)[whole.vocabulary.ids(["unheard"])]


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
