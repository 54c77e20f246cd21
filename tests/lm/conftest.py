import numpy as np
import pytest

from ngramlab import LanguageModel
from ngramlab.lm.tune import tuning
from ngramlab.store.reader import Store
from ngramlab.store.writer import destination


@pytest.fixture(scope="session")
def sentences():
    """Return a function that makes sentences in which a word's first letter is its class, and classes form a chain."""
    follows = {"^": "dn", "d": "an", "a": "nn", "n": "vvp$", "v": "dp$", "p": "dn"}

    def make(count, seed, words=40):
        random, lines = np.random.default_rng(seed), []
        for _ in range(count):
            kind, line = "^", []
            while (kind := follows[kind][random.integers(len(follows[kind]))]) != "$":
                line.append(f"{kind}{int(words * random.random() ** 2)}")
            lines.append(" ".join(line))
        return lines

    return make


@pytest.fixture(scope="session")
def plain(sentences):
    return LanguageModel.train(sentences(600, 0), pretokenized=True)


@pytest.fixture(scope="session")
def tuned(plain, sentences):
    """A tuned model that keeps every part, whatever its gain."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "LEAST_GAIN", -np.inf)
        return plain.tune(sentences(500, 1))


@pytest.fixture(scope="session")
def other(sentences):
    return LanguageModel.train(sentences(200, 2, words=90), pretokenized=True, order=3, smoothing="katz")


@pytest.fixture(scope="session")
def mixture(plain, other):
    return LanguageModel.mix([plain, other], weights=[0.6, 0.4])


@pytest.fixture(scope="session")
def nested(mixture, tuned):
    return LanguageModel.mix([mixture, tuned], weights="1,3")


@pytest.fixture(scope="session")
def characters(sentences):
    return LanguageModel.train(sentences(300, 0), unit="char", split="line").tune(sentences(100, 1))


@pytest.fixture(params=["plain", "tuned", "mixture", "nested", "characters"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def altered():
    """Return a function that copies a model with some arrays or records changed, and valid checksums."""

    def alter(model, changes):
        store: Store = model.stored.store

        def fill(writer):
            writer.include(store, "", "", without=tuple(changes))
            for name, change in changes.items():
                if name in store:
                    writer.append(name, change(store.array(name)))
                else:
                    writer.meta(name, change(store.meta(name)))

        with destination(None) as target:
            return target.write(store.kind, fill)

    return alter
