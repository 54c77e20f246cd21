from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from ngramlab.documents.features.encoded import Encoded
from ngramlab.documents.features.matrix import Features, Grams
from ngramlab.errors import UsageError
from ngramlab.store.writer import destination
from ngramlab.text.tokens.vocabulary import UNKNOWN

TRAIN = ["the cat sat on the mat", "the dog sat", "", "a cat and a dog and a naïve cat", "mat"]
OTHER = ["the cat sat on a catamaran", "zebra", ""]
TEXTS = st.lists(st.lists(st.text("abé", min_size=1, max_size=4), max_size=8).map(" ".join), min_size=1, max_size=6)


def rows(features, X):
    names = features.names()
    return [{names[j]: pytest.approx(row[j], rel=1e-5) for j in np.flatnonzero(row)} for row in X.toarray()]


def plain_grams(text, block):
    runs = {"word": [text.split()], "char": [text], "subword": [f"_{word}_" for word in text.split()]}[block.unit]
    join, orders = (" " if block.unit == "word" else "").join, range(block.low, block.high + 1)
    grams = Counter(join(run[i : i + n]) for run in runs for n in orders for i in range(len(run) - n + 1))
    del grams["_"]
    return grams


@given(
    TEXTS, TEXTS, st.sampled_from(["word", "subword", "char"]), st.integers(1, 3), st.integers(0, 2), st.integers(1, 2)
)
def test_counts_are_those_of_a_plain_loop(train, other, unit, low, more, least):
    block = Grams(unit, low, low + more, "count", min_documents=least)
    features = Features([block])
    X = features.fit_transform(train)
    documents = Counter(gram for text in train for gram in plain_grams(text, block))
    assert sorted(features.names()) == sorted(gram for gram, n in documents.items() if n >= least)
    for texts, matrix in ((train, X), (other, features.transform(other))):
        expected = [{g: n for g, n in plain_grams(text, block).items() if documents[g] >= least} for text in texts]
        assert expected == rows(features, matrix)


def test_tfidf_is_that_of_scikit_learn():
    features = Features([Grams("word", 1, 2)]).fit(TRAIN)
    peer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\S+").fit(TRAIN)
    columns = [peer.vocabulary_[name] for name in features.names()]
    assert len(columns) == len(peer.vocabulary_)
    assert np.allclose(features.transform(OTHER).toarray(), peer.transform(OTHER).toarray()[:, columns])


def test_blocks_stand_side_by_side_at_their_own_lengths():
    features = Features([Grams(), Grams("subword", 2, 3, length=0.5), Grams(weighting="binary", first=2)])
    row = features.fit_transform(TRAIN).toarray()[0]
    words, letters, opening = np.split(row, features.offsets[1:-1])
    assert [np.linalg.norm(words), np.linalg.norm(letters)] == pytest.approx([1, 0.5])
    assert features.names(np.flatnonzero(opening) + features.offsets[2]) == ["the", "cat"]


def test_the_limit_keeps_the_commonest():
    assert sorted(Features([Grams("word", 1, 2, limit=3)]).fit(TRAIN).names()) == ["a", "cat", "the"]
    assert Features([Grams("subword", 2, 2, limit=1)]).fit(["ab ab ab", "cd ce cf cg"]).names() == ["_c"]


def test_masked_passages_are_counted_as_they_are_cut():
    whole = Encoded.of(["a b a c"])
    masked = np.where(whole.ids > 3, UNKNOWN, whole.ids).astype(np.int32)
    features = Features([Grams("word", 2, 2, "count")])
    X = features.fit_transform(Encoded(masked, np.array([0, 3, 6]), whole.vocabulary))
    assert rows(features, X) == [{"a <unk>": 1}, {"a <unk>": 1}]


def test_a_row_does_not_depend_on_its_batch_or_on_storage():
    features = Features([Grams("word", 1, 2), Grams("subword", 2, 4), Grams("char", 2, 3)]).fit(TRAIN)
    with destination(None) as target:
        loaded = Features.load(target.write("test", lambda writer: features.save(writer, "f.")), "f.")
    many = features.transform(OTHER * 20_000)
    assert np.array_equal(loaded.transform(OTHER[:1]).toarray()[0], many[[-3]].toarray()[0])
    assert loaded.names() == features.names()


@pytest.mark.parametrize("settings", [{"low": 2}, {"high": 21}, {"unit": "line"}, {"limit": 0}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(UsageError):
        Grams(**settings)


def test_held_out_rows_lose_the_columns_that_training_alone_would_lack():
    features = Features([Grams(weighting="binary", length=2), Grams("word", 2, 2, "count")])
    X = features.fit_transform(["a b", "a b c d"])
    assert rows(features, features.as_unseen(X, np.array([0]), np.array([1]))) == [{"a": 2**0.5, "b": 2**0.5, "a b": 1}]


def test_punctuation_can_be_left_out():
    assert Features([Grams("word", 1, 2, punctuation=False)]).fit(["élan 2, «x»"]).names() == [
        "élan",
        "2",
        "x",
        "élan 2",
    ]
