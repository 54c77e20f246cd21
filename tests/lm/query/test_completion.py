"""`next`: what it offers, and the ranking of tokens for a gap."""

import pytest

from ngramlab import LanguageModel

PROSE = ["The cat sat down. The dog ran off. The cat ran home. A cow sat down.", "The dog sat up. It ran."]


def test_the_unknown_token_is_never_offered():
    limited = LanguageModel.train(PROSE, min_count=3)
    for adapt in (False, True):
        for top in (0, 1, 100):
            assert "<unk>" not in dict(limited.next("The", top, adapt=adapt))
    literal = LanguageModel.train(["a <unk>", "a <unk>", "a b"], pretokenized=True)
    assert literal.next("a", 1)[0].token == "b"
    assert sum(found.probability for found in literal.next("a", 0)) == pytest.approx(1)


@pytest.mark.parametrize(
    ("before", "after"), [("d1", "n3 v4 p5 d1 a2"), ("", "n3"), ("d1 a2 n3 v4 p5", "zebra v1"), ("d1", "n3 </s>")]
)
@pytest.mark.parametrize("name", ["plain", "tuned", "mixture"])
def test_a_gap_is_filled_in_proportion_to_the_probability_of_the_whole_text(request, name, before, after):
    model = request.getfixturevalue(name)
    words = model.vocabulary.names[3:]
    texts = [f"{before} {word} {after.removesuffix('</s>')}" for word in words]
    scored = slice(None) if after.endswith("</s>") else slice(-1)
    p = [10 ** model.score_tokens(text).log10_prob[scored].sum() for text in texts]
    expected = {word: share / sum(p) for word, share in zip(words, p, strict=True)}
    assert dict(model.next(before, 0, followed_by=after)) == pytest.approx(expected, rel=1e-4)


def test_the_text_after_a_gap_is_read_as_the_model_reads_text():
    model = LanguageModel.train(PROSE)
    assert model.next("The", 1)[0].token in ("cat", "dog")
    assert model.next("The", 1, followed_by="ran off.")[0].token == "dog"
    assert model.next("The dog", 1, followed_by="up.")[0].token == "sat"
    assert model.next("It", 0, followed_by=". The cat") == model.next("It", 0, followed_by=". </s>")
    for adapt in (False, True):
        assert model.next("The c", 1, complete=True, followed_by="ran home", adapt=adapt)[0].token == "cat"
    letters = LanguageModel.train(PROSE, unit="char")
    assert letters.next("The do", 1, followed_by=" ran")[0].token == "g"
    assert letters.next("The", 1, followed_by="cat")[0].token == " "
