"""Every later release must open the files of earlier formats, unchanged, and answer as they did."""

import pytest
import stored_models

FIXTURES = [(version, name) for version in (1, 2) for name in stored_models.expected(version)]


@pytest.mark.parametrize(("version", "name"), FIXTURES)
def test_it_opens_whole_and_answers_as_it_did(ngram, version, name):
    path = stored_models.folder(version) / name
    assert "is whole" in ngram("info", "--check", "-m", path).stderr
    assert stored_models.answers(path) == pytest.approx(stored_models.expected(version)[name], rel=1e-4)
