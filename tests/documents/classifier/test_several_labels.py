from functools import cache

import numpy as np
import pytest
from sklearn.metrics import f1_score

import ngramlab
from ngramlab import DocumentClassifier
from ngramlab.documents.classifier.evaluation import MultiEvaluation
from ngramlab.errors import UsageError

SHARES = {"a": 0.5, "b": 0.3, "c": 0.2, "d": 0.06}


def tagged(count, seed=0):
    """Each tag shows in a text's words, but not always, and a word of a tag sometimes strays in."""
    random, texts, tags = np.random.default_rng(seed), [], []
    for _ in range(count):
        own = [tag for tag, share in SHARES.items() if random.random() < share]
        shown = [tag for tag in SHARES for _ in range(3) if random.random() < (0.6 if tag in own else 0.03)]
        words = [f"{tag * 3}{random.integers(3)}" for tag in shown] + [f"x{i}" for i in random.integers(30, size=6)]
        texts.append(" ".join(random.permutation(words)))
        tags.append(own)
    return texts, tags


@cache
def trained(method="svm"):
    texts, tags = tagged(900)
    return DocumentClassifier.train(texts, labels=tags, method=method)


@pytest.mark.parametrize("method", ["svm", "logistic"])
def test_tags_are_found_with_honest_probabilities_and_the_file_gives_the_same(method, tmp_path):
    trained(method).save(tmp_path / "tags.db")
    model, (texts, tags) = DocumentClassifier.open(tmp_path / "tags.db"), tagged(1000, seed=1)
    result, verdicts = model.evaluate(texts, labels=tags), list(model.predict_many(texts))
    assert verdicts == list(trained(method).predict_many(texts))
    assert result.micro_f1 > 0.85 and result.calibration_error < 0.05
    true, given = ([[tag in own for tag in SHARES] for own in side] for side in (tags, [v.labels for v in verdicts]))
    assert result.micro_f1 == pytest.approx(f1_score(true, given, average="micro"))
    assert result.macro_f1 == pytest.approx(f1_score(true, given, average="macro"))
    assert model.probabilities(texts).mean(axis=0) == pytest.approx(np.mean(true, axis=0), abs=0.03)


def test_a_text_gets_no_label_only_if_some_training_text_had_none():
    verdict = trained().predict("x1 x2 x3")
    assert (verdict.label, verdict.labels) == (None, [])
    texts, tags = zip(*((text, own) for text, own in zip(*tagged(200), strict=True) if own), strict=True)
    model = DocumentClassifier.train(texts, labels=tags)
    assert len(model.predict("x1 x2 x3").labels) >= 1
    assert model.predict("x1 x2 x3", threshold=0.999).labels == []


def test_one_threshold_replaces_the_models_own():
    verdict = trained().predict("aaa1 aaa2 ccc1 ccc0 x1")
    assert sorted(verdict.labels) == ["a", "c"] and verdict.labels == list(verdict.scores)[:2]
    assert trained().predict("aaa1 aaa2 ccc1 ccc0 x1", threshold=0).labels == list(verdict.scores)
    frame = ngramlab.to_frame([verdict])
    assert list(frame) == ["source", "label", "probability", "labels", *(f"probability_{tag}" for tag in SHARES)]


def test_the_figures_match_a_count_on_paper():
    truth, P = [("a", "b"), ("a",), ("new",)], np.array([[0.9, 0.05], [0.9, 0.6], [0.05, 0.05]])
    result = MultiEvaluation.of(truth, ["a", "b"], P, P > 0.5)
    assert (result.precision, result.recall, result.accuracy) == (2 / 3, 2 / 4, 0)
    assert (result.micro_f1, result.macro_f1, result.baseline) == pytest.approx((4 / 7, 1 / 3, 4 / 7))
    assert result.calibration_error == pytest.approx((0.1 + 0.1 + 0.6) / 3)


def test_a_handful_of_documents_still_gives_a_model():
    model = DocumentClassifier.train(["red apple", "green pear"], labels=[["red", "fruit"], ["green", "fruit"]])
    assert set(model.predict("red apple").labels) == {"red", "fruit"}


def test_a_method_of_one_label_is_refused():
    with pytest.raises(UsageError, match="svm or logistic"):
        DocumentClassifier.train(["a", "b"], labels=[["x", "y"], ["x"]], method="neighbours")


def test_real_news_reaches_its_targets(real_data):
    result = DocumentClassifier.train(real_data("r90") / "train.jsonl").evaluate(real_data("r90") / "test.jsonl")
    assert result.micro_f1 >= 0.886 and result.macro_f1 >= 0.55
