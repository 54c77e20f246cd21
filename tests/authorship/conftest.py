from pathlib import Path

import pytest

from ngramlab.authorship.model import AuthorModel


@pytest.fixture(scope="session")
def corpora():
    return Path(__file__).parents[2] / "corpora"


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
