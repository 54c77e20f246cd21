import pytest
from text.tokens.conftest import sentences, subwords  # noqa: F401  (fixtures)

from ngramlab.search import building, matching, sections
from ngramlab.search.index import CorpusIndex


@pytest.fixture(scope="session")
def build_in_pieces():
    """Return a function that indexes texts with tiny sections and shards, so that every seam is crossed."""

    def build(texts, shard_tokens=7, **settings):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(building, "SMALLEST_SHARD", 1)
            patch.setattr(building, "LARGEST_SHARD", shard_tokens)
            patch.setattr(sections, "SECTION_CHARS", 9)
            patch.setattr(sections, "_BATCH_CHARS", 60)
            return CorpusIndex.build(iter(texts), **settings)

    return build


@pytest.fixture
def uncompiled(monkeypatch):
    """Run every search as a short command does."""
    monkeypatch.setattr(matching, "is_short", lambda microseconds: True)
