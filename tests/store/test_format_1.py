"""A model of each kind in format 1. Every later release must open these files, unchanged, and answer as they did."""

import json
from pathlib import Path

import pytest

from ngramlab import AuthorModel, DocumentClassifier, LanguageModel

FOLDER = Path(__file__).parents[1] / "fixtures" / "format-1"
QUERY = "The wind rose in the night, and the mate was charged twice."


def answers(path):
    if path.stem.startswith("classifier"):
        return DocumentClassifier.open(path).probabilities(iter([QUERY]))[0].tolist()
    if path.stem == "authors":
        model = AuthorModel.open(path)
        return [model.attribute(QUERY).probability, model.verify(QUERY, "sailor").log10_ratio]
    model = LanguageModel.open(path)
    return [*model.info().ngrams, *(model.score(QUERY, adapt=adapt).log10_prob for adapt in (False, True))]


@pytest.mark.parametrize(("name", "expected"), json.loads((FOLDER / "answers.json").read_text()).items())
def test_it_opens_whole_and_answers_as_it_did(ngram, name, expected):
    assert "is whole" in ngram("info", "--check", "-m", FOLDER / name).stderr
    assert answers(FOLDER / name) == pytest.approx(expected, rel=1e-4)
