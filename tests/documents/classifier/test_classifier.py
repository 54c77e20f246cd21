import pickle
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ngramlab.authorship.model import AuthorModel
from ngramlab.documents.choices import METHODS
from ngramlab.documents.classifier.folds import calibration_folds, fold_groups
from ngramlab.documents.classifier.model import DocumentClassifier
from ngramlab.documents.features.encoded import Encoded
from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.store.reader import Store
from ngramlab.store.writer import destination
from ngramlab.text.documents import Documents, read_documents

TOPICS = {
    "sea": "ship sail wave harbour anchor tide",
    "farm": "cow barn plough wheat field hay",
    "city of light": "street tram tower office crowd lamp",
}
FILLER = "the a of and to in was it on with for that by at from one two new old day"


def sample(sizes, seed=0, topics=TOPICS, joiner=" "):
    random, texts, labels = np.random.default_rng(seed), [], []
    for (label, words), size in zip(topics.items(), sizes, strict=False):
        for _ in range(size):
            chosen = [*random.choice(words.split(), 4), *random.choice(FILLER.split(), 8)]
            texts.append(joiner.join(random.permutation(chosen)))
            labels.append(label)
    return Documents([f"text {k}" for k in range(len(texts))], labels, texts)


@cache
def trained(method="svm", classes=3):
    return DocumentClassifier.train(sample([10] * classes), method=method)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", METHODS)
def test_ten_documents_a_class_suffice_and_the_file_gives_the_same(method, classes, tmp_path):
    model, test = trained(method, classes), sample([30] * classes, seed=1)
    texts = test.texts
    assert model.evaluate(test).accuracy > 0.9
    model.save(tmp_path / "model.db")
    P = pickle.loads(pickle.dumps(DocumentClassifier.open(tmp_path / "model.db"))).probabilities(texts)
    assert np.allclose(P, model.probabilities(texts), atol=1e-5)
    assert np.allclose(P.sum(axis=1), 1)
    assert [verdict.label for verdict in model.predict_many(texts)] == [model.labels[c] for c in P.argmax(axis=1)]
    assert model.class_words("Sea", 1)[0].word in TOPICS["sea"]
    assert model.explain("the old ship and the wave of the day", top=1).supporting[0].word in ("ship", "wave")


def test_a_verdict_does_not_depend_on_its_batch_or_the_threads(monkeypatch):
    known, both = sample([700, 700, 700]), []
    texts = known.texts
    for threads in ("1", "3"):
        monkeypatch.setenv("NGRAM_THREADS", threads)
        model = DocumentClassifier.train([text * 8 for text in texts], labels=known.labels)
        both.append(model.probabilities(texts))
    assert np.array_equal(*both)
    assert np.array_equal(model.probabilities(texts[-1:])[0], both[0][-1])


AWKWARD = [
    "The old ship, and/or the WAVE’s tide: http://a.b/c :-) naïve 船帆",
    "ship\r\nsail\tcow\u00a0barn \x00 \x1b",
    "<s> ship </s> <unk> sail",
    "ship " * 5000,
    "the day " * 20 + "cow cow cow",
    "ζζζ",
    "",
]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("settings", [{}, {"words": (2, 3), "chars": (1, 3), "weighting": "count"}])
def test_one_text_gets_the_answer_that_it_gets_in_a_batch(classes, settings):
    known = sample([10] * classes)
    model = DocumentClassifier.train(known.texts + AWKWARD[:3], labels=known.labels + ["sea"] * 3, **settings)
    for text, in_batch in zip(AWKWARD, model.predict_many(AWKWARD), strict=True):
        alone = model.predict(text)
        assert alone.scores == pytest.approx(in_batch.scores, abs=1e-5)
        assert (alone.label, list(alone.scores)) == (in_batch.label, list(in_batch.scores))
    with pytest.raises(InputError, match="no character"):
        model.predict("ship \udc80")


def test_forgetting_the_runs_that_were_met_changes_no_answer(monkeypatch):
    text = "ship sail cow " + "wave," * 20
    expected = trained().predict(text)
    monkeypatch.setattr("ngramlab.documents.features.single._MOST_RUNS", 2)
    assert pickle.loads(pickle.dumps(trained())).predict(text) == expected


def test_threads_may_share_a_model():
    model, texts = trained(), sample([300] * 3, seed=2).texts
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict, texts)) == list(map(model.predict, texts))


def test_a_string_among_the_inputs_is_text_whatever_lies_on_disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ship").write_text("cow barn hay")
    for text in (".", "n/a", "ship"):
        assert [verdict.scores for verdict in trained().predict_many([text])] == [
            pytest.approx(trained().predict(text).scores, abs=1e-5)
        ]
    assert [verdict.label for verdict in trained().predict_many([Path("ship")])] == ["farm"]
    assert [v.label for v in trained().predict_many(pd.Series([None, "cow hay"]))][1:] == ["farm"]
    with pytest.raises(InputError, match="Path"):
        trained().predict_many("ship")


def test_a_missing_label_is_named():
    with pytest.raises(InputError, match="text 2 has no label"):
        DocumentClassifier.train(["a", "b", "c"], labels=pd.Series(["x", pd.NA, "y"], dtype="string"))


def test_below_a_threshold_no_label_is_given():
    texts, labels = ["ship sail wave tide", "cow tram ship"], ["sea", "sea"]
    assert [verdict.label for verdict in trained().predict_many(texts, threshold=0.9)] == ["sea", None]
    assert trained().predict(texts[1], threshold=0.9).label is None
    result = trained().evaluate(texts, labels=labels, threshold=0.9)
    assert (result.answered, result.answered_accuracy) == (0.5, 1)


def test_a_model_in_memory_can_go_to_another_process():
    copy = pickle.loads(pickle.dumps(trained()))
    assert copy.path is None and copy.predict("cow and ship") == trained().predict("cow and ship")


def test_a_model_of_very_many_weights_keeps_the_larger_ones(monkeypatch, tmp_path):
    monkeypatch.setattr("ngramlab.documents.classifier.methods.linear_training._MOST_DENSE_WEIGHTS", 10)
    DocumentClassifier.train(sample([10] * 3), tmp_path / "model.db")
    model, texts = DocumentClassifier.open(tmp_path / "model.db"), sample([5] * 3, seed=1).texts
    assert "classifier.coef_.indices" in Store.open(model.path)
    assert np.allclose(model.probabilities(texts), trained().probabilities(texts), atol=0.02)
    assert model.predict(texts[0]).scores == pytest.approx(next(model.predict_many(texts)).scores, abs=1e-5)
    assert model.class_words("farm", 3) == trained().class_words("farm", 3)


def test_a_model_no_better_than_the_commonest_label_says_so(caplog):
    assert trained().summary.beats_baseline
    noise = sample([60], seed=3).texts
    summary = DocumentClassifier.train(noise, labels=["usual", "usual", "usual", "rare"] * 15).summary
    assert summary.held_out_baseline == 0.75 and not summary.beats_baseline
    assert "no better than always giving the commonest label, 'usual'" in caplog.text


def test_near_copies_do_not_cross_folds():
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{i}" for i in random.integers(500, size=40)) for _ in range(80)]
    edited = [f"Re: {text} sent from my phone" for text in texts]
    result = DocumentClassifier.cross_validate(texts + edited, 4, labels=random.choice(["a", "b"], 80).tolist() * 2)
    assert result.duplicates >= 78 and result.accuracy < 0.7


def test_texts_that_follow_a_template_can_still_be_held_out():
    texts = [f"{words} {FILLER} {FILLER.upper()[::-1]} {n}" for words in TOPICS.values() for n in range(20)]
    summary = DocumentClassifier.train(texts, labels=np.repeat(list(TOPICS), 20)).summary
    assert summary.held_out_documents >= 20 and summary.held_out_accuracy == 1


def test_a_model_of_format_1_keeps_its_token_rules():
    model = DocumentClassifier.open(Path(__file__).parents[2] / "fixtures" / "format-1" / "classifier.db")
    glued, apart = "payment and/or refund’s wind", "payment and / or refund’s wind"
    assert model.predict(glued).scores == model.predict(apart).scores
    assert np.array_equal(*model.probabilities([glued, apart]))


def test_small_classes_are_found_beside_a_large_one():
    model = DocumentClassifier.train(sample([500, 6, 1]))
    figures = {figure.label: figure for figure in model.evaluate(sample([40, 40], seed=1)).classes}
    assert figures["farm"].recall > 0.9 and figures["sea"].recall > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_a_text_with_nothing_known_gets_the_shares_of_the_classes(method):
    known = sample([15, 5])
    model = DocumentClassifier.train([*known.texts, " "], labels=[*known.labels, "farm"], method=method)
    assert model.probabilities(["", "ζζζ"]).tolist() == [[0.25, 0.75]] * 2
    assert model.explain("").supporting == []


@pytest.mark.parametrize("method", METHODS)
def test_one_document_a_class_gives_a_cautious_answer(method):
    verdict = DocumentClassifier.train(TOPICS.values(), labels=TOPICS, method=method).predict("ship and sail")
    assert verdict.label == "sea" and verdict.probability < 0.95


@pytest.mark.parametrize("method", ["svm", "kernel-svm"])
@pytest.mark.parametrize("topics", [TOPICS, {"海": "船 帆 波浪 港口 潮水", "农": "牛 谷仓 犁 小麦 田地"}])
def test_text_without_spaces_is_classified(topics, method):
    model = DocumentClassifier.train(sample([30, 30], 0, topics, ""), method=method)
    assert model.evaluate(sample([30, 30], 1, topics, "")).accuracy > 0.9


def test_random_labels_give_no_confidence_and_copies_do_not_leak():
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{i}" for i in random.integers(500, size=20)) for _ in range(100)]
    labels = random.choice(["a", "b"], 100).tolist()
    result = DocumentClassifier.cross_validate(texts + [text.upper() + "!" for text in texts], labels=labels * 2)
    assert result.duplicates == 100
    assert result.accuracy < 0.65 and result.calibration_error < 0.15


def test_calibration_holds_out_ends_in_natural_order_and_never_a_whole_class():
    codes, texts = np.array([0] * 7 + [1]), [*"abcdef", "F!", "g"]
    folds = calibration_folds(
        codes, fold_groups(Encoded.of(texts), codes), [f"{n}.txt" for n in (10, 11, 7, 8, 9, 12, 1, 2)]
    )
    assert [test.tolist() for _, test in folds] == [[5, 6], [2], [3], [4], [0], [1]]


def test_one_text_under_two_labels_is_a_toss_up():
    assert DocumentClassifier.train(["same"] * 4, labels=list("abab")).predict("same").probability < 0.55


def test_evaluation_matches_a_count_on_paper():
    texts = ["ship sail", "ship tide", "cow hay", "cow barn", "tram lamp"]
    result = trained().evaluate(texts, labels=["SEA", "sea", "sea", "farm", "moon"])
    assert [figure.label for figure in result.classes] == ["city of light", "farm", "moon", "sea"]
    assert result.confusion == [[0, 0, 0, 0], [0, 1, 0, 0], [1, 0, 0, 0], [0, 1, 0, 2]]
    assert (result.accuracy, result.baseline) == (0.6, 0.6)
    assert result.macro_f1 == pytest.approx((2 / 3 + 0.8) / 4)
    assert result.accuracy_interval == pytest.approx((0.2307, 0.8824), abs=1e-4)
    assert trained().evaluate(sample([2])).duplicates == 2


def test_a_words_weight_is_the_fall_in_log_odds_without_it():
    why = trained().explain("the ship , the cow", "farm")
    assert (why.rival, why.supporting[0].word, why.opposing[0].word) == ("sea", "cow", "ship")
    odds = [
        np.log(v.scores["farm"] / v.scores["sea"])
        for v in trained().predict_many(["the ship , the cow", "the ship , the §"])
    ]
    assert why.supporting[0].weight == pytest.approx(odds[0] - odds[1], rel=1e-4)


def test_a_model_of_other_files_is_kept_and_a_foreign_file_too(tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("label,text\n" + "".join(f"{label},{text}\n" for label, text in TOPICS.items()))
    path = tmp_path / "model.db"
    for _ in range(2):
        DocumentClassifier.train(tmp_path / "a.csv", path)
    assert tmp_path.name.encode() not in path.read_bytes()
    with pytest.raises(ModelError, match="--replace"):
        DocumentClassifier.train(tmp_path / "b.csv", path)
    with pytest.raises(ModelError, match="not an ngram model"):
        DocumentClassifier.train(tmp_path / "a.csv", path=tmp_path / "b.csv", replace=True)
    with sqlite3.connect(path) as connection:
        connection.execute("update blocks set data = zeroblob(length(data)) where array = 'classifier.coef_'")
    with pytest.raises(ModelError, match="damaged"):
        DocumentClassifier.open(path).predict("ship")


@pytest.mark.parametrize("method", METHODS)
def test_an_array_cut_short_behind_valid_checksums_is_refused(method, tmp_path):
    trained(method).save(tmp_path / "whole.db")
    store = Store.open(tmp_path / "whole.db")
    arrays = [name for name in store.meta("arrays") if name != "copies" and store.length(name)]
    records = [
        name for (name,) in store._query("select name from meta") if name not in ("arrays", "mapped", "format", "kind")
    ]
    for victim in arrays:

        def fill(writer, victim=victim):
            for name in records:
                writer.meta(name, store.meta(name))
            for name in store.meta("arrays"):
                writer.append(name, store.array(name)[: -1 if name == victim else None])

        with destination(tmp_path / "cut.db") as target:
            target.write("classifier", fill)
        with pytest.raises(ModelError, match="damaged"):
            DocumentClassifier.open(tmp_path / "cut.db").predict("ship")


@pytest.mark.parametrize(
    "settings", [{"method": "tree"}, {"kernel": "rbf"}, {"words": (2, 1)}, {"cost": 0}, {"words": "12"}, {"metod": 1}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(UsageError):
        DocumentClassifier.train(["a b", "b c"], labels=["x", "y"], **settings)


@pytest.mark.parametrize("kind", [DocumentClassifier, AuthorModel])
def test_labels_in_place_of_the_path_are_pointed_out(kind):
    with pytest.raises(UsageError, match="labels="):
        kind.train(["one", "two"], ["a", "b"])


def test_too_few_or_too_many_labels_are_refused():
    with pytest.raises(InputError, match="two labels or more"):
        DocumentClassifier.train(["one", ""], labels=["a", "b"])
    with pytest.raises(InputError, match="--label-column"):
        DocumentClassifier.train(["one text"] * 5001, labels=range(5001))


def test_real_news_and_messages_reach_their_targets(real_data):
    result = DocumentClassifier.train(real_data("r8") / "train.tsv").evaluate(real_data("r8") / "test.tsv")
    assert result.accuracy >= 0.975 and result.calibration_error <= 0.05
    assert read_documents(Path(real_data("sms") / "spam.csv")).labels.count("spam") == 747
    assert DocumentClassifier.cross_validate(real_data("sms") / "spam.csv").accuracy >= 0.985
