import numpy as np
import pytest
from voices import writer

from ngramlab import AuthorModel, InputError


def answers_for(model, writers, each=12):
    return list(model.attribute_many([write(300) for write in writers for _ in range(each)], explain=False))


def share_named_surely(answers):
    return np.mean([answer.label is not None and answer.probability > 0.9 for answer in answers])


@pytest.mark.parametrize("candidates", [2, 5])
def test_members_fit_and_strangers_do_not(candidates):
    random = np.random.default_rng(candidates)
    writers = [writer(random, 0.45) for _ in range(candidates + 10)]
    model = AuthorModel.train({k: [write(300) for _ in range(48)] for k, write in enumerate(writers[:candidates])})
    members, strangers = answers_for(model, writers[:candidates], 30), answers_for(model, writers[candidates:])
    assert np.mean([answer.fits for answer in members]) > 0.85 and share_named_surely(members) > 0.4
    assert np.mean([answer.fits for answer in strangers]) < 0.4 and share_named_surely(strangers) < 0.05
    assert all((answer.label is None) == (not answer.fits) for answer in members + strangers)


def test_error_rates_foretell_those_of_new_texts():
    random = np.random.default_rng(0)
    writers = [writer(random, 0.3) for _ in range(28)]
    model = AuthorModel.train({k: [write(300) for _ in range(24)] for k, write in enumerate(writers[:8])})
    members, strangers = answers_for(model, writers[:8], 30), answers_for(model, writers[8:])
    rejected = next(answer.error_rate for answer in strangers if not answer.fits)
    named = next(answer.error_rate for answer in strangers if answer.fits and answer.probability < 0.9)
    assert (rejected.verdict, named.verdict, named.tokens) == ("does not fit", "named", 300)
    assert rejected.members == pytest.approx(np.mean([not answer.fits for answer in members]), abs=0.07)
    assert named.strangers == pytest.approx(np.mean([answer.fits for answer in strangers]), abs=0.2)
    assert model.attribute(writers[0](70)).error_rate.tokens == 75


def test_two_candidates_claim_no_error_rate_for_strangers(voices, questioned):
    answer = AuthorModel.train({name: voices[name] for name in ("sailor", "detective")}).attribute(questioned["sailor"])
    assert (answer.error_rate.strangers, answer.error_rate.stranger_texts) == (None, 0)


def test_a_rival_with_little_text_bounds_certainty():
    random = np.random.default_rng(1)
    large, small = writer(random), writer(random)
    model = AuthorModel.train({"large": [large(300) for _ in range(40)], "small": [small(300) for _ in range(6)]})
    answers = answers_for(model, [large])
    assert {answer.closest for answer in answers} == {"large"} and share_named_surely(answers) == 0


def test_one_work_is_trusted_less_than_the_same_text_in_several():
    random = np.random.default_rng(2)
    writers = [writer(random, 0.25) for _ in range(3)]
    texts, labels = [write(300) for write in writers for _ in range(18)], np.repeat(range(3), 18)
    new = [write(300) for write in writers for _ in range(20)]
    several, one = (
        np.mean(
            [a.closest_probability for a in AuthorModel.train(texts, labels=labels, works=works).attribute_many(new)]
        )
        for works in (None, labels)
    )
    assert one < several - 0.03


def test_the_background_is_never_an_answer_and_is_stored(voices, questioned, tmp_path):
    known = {name: voices[name] for name in ("sailor", "detective")}
    model = AuthorModel.train(known, tmp_path / "a.db", background={"naturalist": voices["naturalist"]})
    own, other = answers = list(model.attribute_many([questioned["sailor"], questioned["naturalist"]], top=0))
    assert (own.label, other.label, other.fits) == ("sailor", None, False)
    assert other.scores.keys() == known.keys() and other.closest in known and own.error_rate.stranger_texts > 0
    assert list(AuthorModel.open(tmp_path / "a.db").attribute_many([own.text, other.text], top=0)) == answers
    assert model.attribute(other.text, unlisted=0).label in known


def test_a_background_needs_no_labels_but_does_need_other_writers(voices):
    scraps = [line for text in voices["detective"] + voices["naturalist"] for line in text.splitlines() if line]
    info = AuthorModel.train({"sailor": voices["sailor"]}, background=scraps, method="likelihood").info()
    assert info.labels == ["sailor"] and 2 < len(info.background) <= 40
    assert len(set(scraps)) <= sum(writer.works for writer in info.background) <= len(scraps)
    with pytest.raises(InputError, match="other writers"):
        AuthorModel.train(voices, background=voices["sailor"])


def test_madison_is_not_surely_hamilton(real_data):
    known = real_data("federalist") / "known"
    model = AuthorModel.train({name: known / name for name in ("hamilton", "jay")})
    assert share_named_surely(model.attribute_many(known / "madison", explain=False)) == 0
