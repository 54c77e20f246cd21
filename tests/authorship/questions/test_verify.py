import numpy as np
import pytest
from voices import writer

from ngramlab import AuthorModel, UsageError


def test_verification_is_for_the_author_and_against_the_rest(voices_model, questioned):
    for voice, text in questioned.items():
        for answer in voices_model.verify_many([text]):
            assert (answer.log10_ratio > 0) == (answer.bits_per_token_saved > 0) == (answer.author == voice)
    assert voices_model.verify(text, voice.upper()).author == voice
    with pytest.raises(UsageError, match="sailor"):
        voices_model.verify(text, "saylor")


def test_one_known_document_and_a_background_are_enough():
    random = np.random.default_rng(0)
    author, stranger, *others = (writer(random) for _ in range(10))
    background = [other(1500) for other in others]
    own, not_own = AuthorModel.verify_against([author(500), stranger(500)], [author(1500)], background, author="A")
    assert own.verdict.endswith("evidence for") and own.log10_ratio > 1 and own.references == 8
    assert not_own.log10_ratio < 0.5 and not_own.author == "A"
    assert own.error_rate.verdict == own.verdict and own.error_rate.stranger_texts > 0


def test_with_no_background_one_cannot_tell(voices, questioned):
    new, copied = AuthorModel.verify_against([questioned["sailor"], voices["sailor"][0]], voices["sailor"])
    assert (new.verdict, new.log10_ratio, new.seen, copied.seen) == ("cannot tell", 0, False, True)


def test_one_word_cannot_tell(voices_model):
    assert voices_model.verify("and", "sailor").verdict == "cannot tell"
