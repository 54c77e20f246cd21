import pickle
import sqlite3
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from ngramlab.authorship.model import AuthorModel
from ngramlab.documents.classifier.folds import calibration_folds, fingerprints
from ngramlab.documents.classifier.model import DocumentClassifier
from ngramlab.documents.classifier.recipes import METHODS
from ngramlab.errors import InputError, ModelError, UsageError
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
    folds = calibration_folds(codes, fingerprints(texts), [f"{n}.txt" for n in (10, 11, 7, 8, 9, 12, 1, 2)])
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
    with pytest.raises(ModelError, match="--replace"):
        DocumentClassifier.train(tmp_path / "b.csv", path)
    with pytest.raises(ModelError, match="not an ngram model"):
        DocumentClassifier.train(tmp_path / "a.csv", path=tmp_path / "b.csv", replace=True)
    with sqlite3.connect(path) as connection:
        connection.execute("update blocks set data = zeroblob(length(data)) where array = 'classifier.coef_'")
    with pytest.raises(ModelError, match="damaged"):
        DocumentClassifier.open(path).predict("ship")


@pytest.mark.parametrize("method", METHODS)
def test_an_array_cut_short_behind_valid_checksums_is_refused(method):
    store = trained(method).store
    arrays = [name for name in store.meta("arrays") if name != "fingerprints" and store.length(name)]
    records = [name for (name,) in store._query("select name from meta") if name not in ("arrays", "kind")]
    for victim in arrays:

        def fill(writer, victim=victim):
            for name in records:
                writer.meta(name, store.meta(name))
            for name in store.meta("arrays"):
                writer.append(name, store.array(name)[: -1 if name == victim else None])

        with destination(None) as target, pytest.raises(ModelError, match="damaged"):
            DocumentClassifier(target.write("classifier", fill)).predict("ship")


@pytest.mark.parametrize(
    "settings", [{"method": "tree"}, {"kernel": "rbf"}, {"words": (2, 1)}, {"cost": 0}, {"words": "12"}, {"metod": 1}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(UsageError):
        DocumentClassifier.train(sample([3, 3]), **settings)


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
