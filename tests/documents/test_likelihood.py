import numpy as np
import pytest

from ngramlab import LanguageModel
from ngramlab.documents.encoded import Encoded
from ngramlab.documents.likelihood import ClassModels
from ngramlab.store.writer import destination


def texts(seed, count, words=30):
    random = np.random.default_rng(seed)
    return [" ".join(f"w{i % words}" for i in random.zipf(1.3, 40) * (2 * seed + 1)) for _ in range(count)]


EVERY_WORD = " ".join(f"w{i}" for i in range(30))
CLASSES = [[*texts(0, 20), EVERY_WORD], [*texts(3, 6), EVERY_WORD]]
TRAIN, CODES = Encoded.of(CLASSES[0] + CLASSES[1]), [0] * 21 + [1] * 7
TEST = [*texts(5, 2), "w1 unheard w2"]


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "witten-bell", "absolute"])
@pytest.mark.parametrize("order", [1, 2, 4])
def test_each_model_is_the_language_model_of_its_texts(order, smoothing):
    found = ClassModels.fit(TRAIN, CODES, order=order, smoothing=smoothing).log_likelihoods(Encoded.of(TEST))
    for column, own in enumerate([*CLASSES, CLASSES[0] + CLASSES[1]]):
        model = LanguageModel.train(own, order=order, smoothing=smoothing, split="none")
        assert found[:, column] / np.log(10) == pytest.approx([model.score(t).log10_prob for t in TEST], rel=1e-5)


def test_every_model_sums_to_one_over_the_shared_vocabulary():
    models = ClassModels.fit(Encoded.of(["a b a", "c a d d"]), [0, 2], order=3)
    encoded = Encoded.of([f"a {word}" for word in ("a", "b", "c", "d", "new", "")])
    for share in (0, 0.5):
        assert np.exp(models.log_probs(encoded, share)[encoded.offsets[:-1] + 2]).sum(axis=0) == pytest.approx([1] * 4)
    assert models.tokens.tolist() == [4, 0, 5, 9]


def test_sums_agree_with_tokens_across_blocks_and_storage():
    models = ClassModels.fit(TRAIN, CODES, order=3)
    with destination(None) as target:
        loaded = ClassModels.load(target.write("test", models.save))
    few = Encoded.of([*TEST, ""])
    expected = [part.sum(axis=0) for part in np.split(models.log_probs(few, 0.3), few.offsets[1:-1])]
    assert np.allclose(loaded.log_likelihoods(Encoded.of([*TEST, ""] * 3000), 0.3), expected * 3000, rtol=1e-5)
