import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline

from ngramlab import DocumentClassifier, TextClassifier, estimators
from ngramlab.documents.features import Features, Grams
from ngramlab.errors import InputError, ModelError, UsageError

MESSAGES = pd.read_csv(Path(__file__).parents[3] / "corpora" / "messages.csv")
X, Y = MESSAGES["text"], MESSAGES["label"]


def test_it_answers_as_the_document_classifier_does_and_survives_pickling():
    fitted = pickle.loads(pickle.dumps(clone(TextClassifier(words=(1, 2))).fit(X, Y)))
    model = DocumentClassifier.train(list(X), labels=Y, words=(1, 2))
    assert np.array_equal(fitted.predict_proba(X), model.probabilities(X))
    assert fitted.predict(["Where is my parcel?", None]).tolist() == ["delivery", "account"]


def test_labels_keep_their_type_and_order():
    numbers = Y.map({"account": 10, "billing": 9, "delivery": 100, "product": -1})
    fitted = TextClassifier().fit(X, numbers)
    assert fitted.classes_.tolist() == [-1, 9, 10, 100] and fitted.predict(["my parcel"]).tolist() == [100]
    assert fitted.predict_proba(["my parcel"]).argmax() == 3


def test_weights_settle_a_disputed_text_and_zero_leaves_one_out():
    texts, labels = [*X, "zebra crossing", "zebra crossing"], [*Y, "billing", "product"]
    for weights, winner in (((5, 0.2), "billing"), ((0.2, 5), "product")):
        assert TextClassifier().fit(texts, labels, [*[1] * len(X), *weights]).predict(["zebra"]).tolist() == [winner]
    without = TextClassifier().fit(texts, labels, [*[1] * len(X), 0, 0])
    assert np.array_equal(without.predict_proba(X), TextClassifier().fit(X, Y).predict_proba(X))
    with pytest.raises(UsageError, match="no sample_weight"):
        TextClassifier("neighbours").fit(X, Y, np.ones(len(X)))


def test_scikit_learn_can_search_and_score_it():
    search = GridSearchCV(Pipeline([("text", TextClassifier())]), {"text__method": ["svm", "likelihood"]}, cv=2)
    assert search.fit(X, Y).best_score_ > 0.5
    assert (
        cross_val_score(TextClassifier(), X, Y == "billing", cv=2, scoring="roc_auc", error_score="raise").min() > 0.7
    )


def test_a_matrix_of_labels_gives_a_matrix():
    tags = np.column_stack([Y == "billing", Y == "delivery", Y.isin(["billing", "account"])]).astype(int)
    assert cross_val_score(TextClassifier(), X, tags, cv=2, scoring="f1_micro", error_score="raise").min() > 0.5
    fitted = TextClassifier().fit(X, tags)
    assert fitted.predict(["Refund the payment on my invoice"]).tolist() == [[1, 0, 1]] and fitted.score(X, tags) > 0.9


def test_features_are_a_step_of_either_kind_of_pipeline():
    pipeline = Pipeline([("features", Features()), ("model", LogisticRegression(C=30))])
    grid = {"features__blocks": [[Grams()], [Grams("word", 1, 2), Grams("subword", 3, 4)]]}
    assert GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, Y).best_score_ > 0.5
    assert pickle.loads(pickle.dumps(pipeline.fit(X, Y))).predict(["my parcel"]).tolist() == ["delivery"]
    assert estimators.cross_validate(estimators.Chain([Features(), estimators.LinearSVM()]), X, Y, 2).min() > 0.5


def test_features_name_their_columns():
    frame = pd.DataFrame({"text": ["ab ab", "ab"]})
    columns = ColumnTransformer([("t", Features([Grams(), Grams("subword", 4, 4)]), "text")]).fit(frame)
    assert columns.get_feature_names_out().tolist() == ["t__word0__ab", "t__subword1___ab_"]


@pytest.mark.parametrize("estimator", [Features(), TextClassifier()])
def test_a_whole_table_or_an_unfitted_estimator_is_refused(estimator):
    with pytest.raises(InputError, match="one column"):
        clone(estimator).fit(MESSAGES, Y)
    with pytest.raises(ModelError, match="fit first"):
        getattr(estimator, "transform" if hasattr(estimator, "transform") else "predict")(["a"])
