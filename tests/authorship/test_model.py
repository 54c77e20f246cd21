import shutil
import sqlite3
from contextlib import closing, nullcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from voices import babble

from ngramlab import InputError, LanguageModel, ModelError, UsageError
from ngramlab.authorship.model import AuthorModel
from ngramlab.authorship.settings import METHODS
from ngramlab.authorship.works import Works
from ngramlab.store.reader import Store
from ngramlab.store.writer import destination


@pytest.mark.parametrize("mask", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_tells_the_voices_apart_and_survives_its_file(voices, questioned, method, mask, tmp_path):
    model = AuthorModel.train(voices, tmp_path / "a.db", method=method, mask=mask)
    answers = list(model.attribute_many(list(questioned.values())))
    assert [answer.closest for answer in answers] == list(questioned)
    assert method not in ("combined", "svm") or [answer.label for answer in answers] == list(questioned)
    assert answers == list(AuthorModel.open(tmp_path / "a.db").attribute_many(list(questioned.values())))
    for answer in answers:
        assert sum(answer.scores.values()) + answer.none_probability == pytest.approx(1)
        assert answer.probability == answer.scores.get(answer.label, answer.none_probability)
        assert answer.closest == max(answer.candidates, key=lambda candidate: candidate.log10_likelihood).author
        assert answer.evidence[0].weight > 0
    assert ("harbour" in model.learnt.scorers["likelihood"].models.vocabulary) != mask


@pytest.mark.parametrize("method", ["svm", "likelihood"])
def test_evidence_gives_true_counts_and_rates(method):
    random = np.random.default_rng(0)
    known = {name: [babble(random, 590) + f" {name}" * 10 for _ in range(6)] for name in ("upon", "whilst")}
    answer = AuthorModel.train(known, method=method).attribute(babble(random, 196) + " whilst" * 4)
    whilst = next(e for e in answer.evidence if e.ngram.startswith("whilst") and e.kind == "words")
    expected = (4, 20, 1000 / 60, 0) if whilst.ngram == "whilst" else (3, 15, 15, 0)
    assert answer.between == ["whilst", "upon"] and whilst.weight > 0
    assert (whilst.count, whilst.rate, whilst.author_rate, whilst.rival_rate) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("method", ["combined", "likelihood"])
def test_more_text_wins_nothing_and_gives_no_confidence(method):
    random, answers = np.random.default_rng(1), []
    for _ in range(10):
        known = {name: [babble(random, 300) for _ in range(size)] for name, size in (("more", 48), ("less", 12))}
        answers += AuthorModel.train(known, method=method).attribute_many([babble(random, 300) for _ in range(40)])
    assert 0.35 < np.mean([answer.closest == "more" for answer in answers]) < 0.65
    assert np.mean([answer.closest_probability for answer in answers]) < 0.65


def test_probabilities_mean_what_they_say_at_every_length():
    random, tilts = np.random.default_rng(2), {"even": -0.25, "odd": 0.25}
    model = AuthorModel.train({name: [babble(random, 400, t) for _ in range(60)] for name, t in tilts.items()})
    results = [
        model.evaluate({name: [babble(random, words, t) for _ in range(200)] for name, t in tilts.items()}, unlisted=0)
        for words in (12, 60, 400)
    ]
    assert results[0].accuracy + 0.15 < results[2].accuracy
    assert all(result.calibration_error < 0.08 for result in results)


def test_four_words_show_how_little_they_know(voices_model):
    assert voices_model.attribute("It was not so").probability < 0.5


def test_a_stranger_is_none_of_these(voices_model):
    text = "Als der Morgen kam, ging sie langsam über die Brücke und dachte an ihren Bruder. " * 30
    assert voices_model.attribute(text).label is None
    assert voices_model.attribute(text, unlisted=0).none_probability == 0
    assert all(answer.log10_ratio < 1 for answer in voices_model.verify_many([text]))


def test_a_verdict_ignores_its_batch_the_threads_and_the_printer(voices, voices_model, questioned, monkeypatch):
    text = questioned["detective"]
    alone = voices_model.attribute(text)
    reset = " ".join(text.split()).replace("'", "’").replace('"', "”")
    batch = list(voices_model.attribute_many([questioned["sailor"], "", reset]))
    assert batch[1].label is None and batch[1].tokens == 0 and not batch[1].evidence
    assert batch[2].candidates[0].z == pytest.approx(alone.candidates[0].z, rel=1e-4)
    monkeypatch.setenv("NGRAM_THREADS", "1")
    assert AuthorModel.train(voices).attribute(text) == alone


@given(st.text(max_size=200))
def test_any_text_gets_an_answer(voices_model, text):
    answer = next(voices_model.attribute_many(iter([text])))
    assert sum(answer.scores.values()) + answer.none_probability == pytest.approx(1)
    if text.strip():
        parts = voices_model.segment(iter([text])).segments
        assert "".join(text[part.start : part.end] for part in parts) == text
        assert sum(part.words for part in parts) == len(text.split())


def test_an_editions_dash_is_no_evidence(voices_model, questioned):
    dashes = (" - ", "--", "—", " – ", "---", " ― ")
    answers = [voices_model.attribute(questioned["sailor"].replace(", ", dash)) for dash in dashes]
    assert all(answer == answers[0] for answer in answers)


def test_two_authors_with_one_file_each_work(voices, questioned):
    model = AuthorModel.train({name: texts[:1] for name, texts in voices.items() if name != "naturalist"})
    assert model.attribute(questioned["sailor"]).label == "sailor"


@pytest.mark.parametrize("texts", [("a " * 30, "b " * 30), ("a " * 30, "a " * 30), ("! " * 25, "? ; " * 900)])
def test_degenerate_works_train(texts, tmp_path):
    AuthorModel.train(list(texts), tmp_path / "a.db", labels=["x", "y"])
    assert 0 < AuthorModel.open(tmp_path / "a.db").attribute("a a ! ?").probability < 1


def test_text_without_spaces():
    random, tilts = np.random.default_rng(3), {"甲": -1, "乙": 1}
    model = AuthorModel.train({name: [babble(random, 800, t, 0x4E00) for _ in range(4)] for name, t in tilts.items()})
    first, second = (babble(random, 500, t, 0x4E00) for t in tilts.values())
    assert model.attribute(first).label == "甲"
    one, other = model.segment(first + second).segments
    assert (one.label, other.label) == ("甲", "乙") and abs(one.end - 500) < 50


def test_evaluation_reports_other_authors_and_leaves_out_what_was_trained_on(voices_model, voices, questioned):
    known = {"Sailor": [questioned["sailor"], voices["sailor"][0][1000:]], "Kafka": ["Er ging über die Brücke. " * 60]}
    result = voices_model.evaluate(known)
    assert (result.documents, result.duplicates, result.unknown_authors, result.accuracy) == (2, 1, {"Kafka": 1}, 1)
    assert (result.members_rejected, result.strangers_rejected) == (0, 1)
    with pytest.raises(InputError, match="--folds"):
        voices_model.evaluate(voices)


def test_cross_validation_never_splits_a_work(tmp_path):
    # The authors write alike and each work has names of its own, so only a leak can beat chance.
    random, rows = np.random.default_rng(4), []
    for work in range(24):
        names = ["".join(letters) for letters in random.choice(list("abcdefgh"), (30, 6))]
        for chapter in range(3):
            rows.append(
                (f"a{work % 2}", f"book{work}", babble(random, 100) + " ".join(["", *random.permutation(names)]))
            )
            (folder := tmp_path / "known" / rows[-1][0] / rows[-1][1]).mkdir(parents=True, exist_ok=True)
            (folder / f"{chapter}.txt").write_text(rows[-1][2])
    (tmp_path / "known.csv").write_text("author,title,text\n" + "".join(",".join(row) + "\n" for row in rows))
    authors, works, texts = map(list, zip(*rows, strict=True))
    assert AuthorModel.cross_validate(texts, 3, labels=authors, method="svm").accuracy > 0.8
    assert AuthorModel.cross_validate(texts, 3, labels=authors, works=works, method="svm").accuracy < 0.7
    table = {"label_column": "author", "work_column": "title"}
    for model in (AuthorModel.train(tmp_path / "known"), AuthorModel.train(tmp_path / "known.csv", **table)):
        assert [author.works for author in model.info().authors] == [12, 12]


def test_bad_input_is_refused(voices, voices_model, corpora):
    with pytest.raises(InputError, match="another author"):
        AuthorModel.train({"sailor": voices["sailor"]})
    with pytest.raises(InputError, match="mute has only 2 of the 20"):
        AuthorModel.train({"sailor": voices["sailor"], "mute": ["Oh dear"]})
    with pytest.raises(InputError, match="1,001 authors"):
        AuthorModel.train([f"text {k}" for k in range(1001)], labels=range(1001))
    with pytest.raises(InputError, match="one work"):
        AuthorModel.cross_validate({name: texts[:1] for name, texts in voices.items()})
    with pytest.raises(UsageError, match="cosine-delta"):
        AuthorModel.train(voices, method="zeta")
    with pytest.raises(InputError, match="several texts"):
        voices_model.attribute(corpora / "questioned")


def test_an_author_with_next_to_no_text_is_left_out(voices, voices_model, questioned):
    model = AuthorModel.train(voices | {"mute": ["Oh dear"]})
    assert model.labels == list(voices)
    assert model.attribute(questioned["sailor"]) == voices_model.attribute(questioned["sailor"])


def test_other_models_are_kept(voices, voices_model, tmp_path):
    voices_model.save(tmp_path / "a.db")
    with pytest.raises(ModelError, match="--replace"):
        AuthorModel.train(voices, tmp_path / "a.db")
    LanguageModel.train(voices["sailor"], tmp_path / "lm.db")
    with pytest.raises(ModelError, match="language model"):
        AuthorModel.open(tmp_path / "lm.db")


def test_a_damaged_file_is_refused(voices_model, tmp_path):
    path = shutil.copy(voices_model.path, tmp_path / "a.db")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("update blocks set data = zeroblob(length(data)) where array = 'svm.weights'")
    with pytest.raises(ModelError, match="damaged"):
        AuthorModel.open(path)


@pytest.mark.parametrize(
    "name",
    [
        None,
        "svm.columns",
        "svm.deviation",
        "likelihood.words.indices",
        "calibration.spread",
        "fit.doubles",
        "held_out.work",
        "delta.columns",
    ],
)
def test_arrays_out_of_range_are_refused_despite_their_checksums(voices_model, tmp_path, name):
    old = Store.open(voices_model.path)
    records = ["header", "calibration", "sources"] + [f"{name}.header" for name in ("likelihood", "grammar")]
    records += [f"{name}.features.blocks" for name in ("svm", "delta", "cosine-delta")]

    def fill(writer):
        for record in records:
            writer.meta(record, old.meta(record))
        for array in old.meta("arrays"):
            writer.append(array, old.array(array) - 10**6 * (array == name))

    with destination(tmp_path / "a.db") as target:
        target.write(AuthorModel.KIND, fill)
    with pytest.raises(ModelError, match="damaged") if name else nullcontext():
        AuthorModel.open(tmp_path / "a.db")


@pytest.mark.parametrize("method", ["combined", "likelihood"])
def test_the_disputed_papers_go_to_madison(real_data, method):
    folder = real_data("federalist")
    answers = AuthorModel.train(folder / "known", method=method).attribute_many(folder / "disputed")
    assert [answer.label for answer in answers] == ["madison"] * 12


def test_likelihood_allows_for_the_text_that_its_folds_lacked(real_data):
    known, place = Works.read(real_data("c50") / "train"), np.arange(2500) % 50
    train, test = (known.take(np.flatnonzero(part)) for part in (place < 36, place >= 36))
    model = AuthorModel.train(train.texts, labels=train.authors, method="likelihood")
    assert model.evaluate(test.texts, labels=test.authors).calibration_error < 0.07


def test_c50_is_accurate_and_calibrated(real_data):
    result = AuthorModel.train(real_data("c50") / "train").evaluate(real_data("c50") / "test")
    assert result.accuracy >= 0.775 and result.calibration_error <= 0.08
