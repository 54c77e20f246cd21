"""Fixtures for authorship: the sample voices, and made-up writers."""

from pathlib import Path

import numpy as np
import pytest

from ngramlab.authorship.model import AuthorModel


@pytest.fixture(scope="session")
def corpora():
    return Path(__file__).parents[1] / "corpora"


@pytest.fixture(scope="session")
def voices(corpora):
    """Each voice's three texts."""
    return {d.name: [path.read_text() for path in sorted(d.iterdir())] for d in sorted((corpora / "voices").iterdir())}


@pytest.fixture(scope="session")
def questioned(corpora):
    """A new text in each voice."""
    names = {"sailor": "log", "naturalist": "letter", "detective": "report"}
    return {voice: (corpora / "questioned" / f"{name}.txt").read_text() for voice, name in names.items()}


@pytest.fixture(scope="session")
def voices_model(corpora, tmp_path_factory):
    return AuthorModel.train(corpora / "voices", tmp_path_factory.mktemp("authors") / "authors.db")


def babble(random, words, tilt=0.0, alphabet=None):
    """Return independent words from Zipf's law, with every other one made likelier by `tilt`."""
    p = np.exp(tilt * (np.arange(2000) % 2)) / np.arange(1, 2001)
    ranks = random.choice(2000, words, p=p / p.sum())
    return "".join(chr(alphabet + rank) for rank in ranks) if alphabet else " ".join(f"w{rank}" for rank in ranks)


def writer(random, quirk=0.5):
    """Return a function that writes so many words from Zipf's law, with a liking of its own for each word."""
    p = np.exp(quirk * random.normal(size=600)) / np.arange(1, 601)
    words = np.array([f"w{rank}" for rank in range(600)])
    return lambda count: " ".join(random.choice(words, count, p=p / p.sum()))
