"""What `counts` says of phrases that a model cannot count."""

import logging

import pytest

from ngramlab import LanguageModel, NgramError


@pytest.mark.parametrize("phrase", ["sea. The", "sea . The ship", ". </s> <s> The", "Mr. Gray saw the sea ."])
def test_a_phrase_that_crosses_sentences_or_exceeds_the_order_is_not_said_to_be_absent(phrase):
    model = LanguageModel.train(["Mr. Gray saw the sea. The ship came in."], order=4, split="sentence")
    with pytest.raises(NgramError, match="ngram corpus count"):
        model.count(phrase)
    assert [model.count(phrase) for phrase in ("Mr. Gray", "sea. </s>", "<s> The ship", "ship saw")] == [1, 1, 1, 0]


def test_a_phrase_that_may_run_over_a_line_end_gets_a_note(caplog):
    caplog.set_level(logging.INFO, "ngramlab")
    model = LanguageModel.train(["we saw the sea", "a ship came in"], pretokenized=True)
    assert model.count("sea ship") == 0 and not caplog.text
    assert model.count("the sea a ship") == 0 and "ngram corpus count" in caplog.text
