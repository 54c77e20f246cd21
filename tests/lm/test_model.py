"""A model is the same model wherever it goes: saved, merged, pickled, or in a process with no compiler."""

import pickle
import shutil
import subprocess
import sys

import pytest
import reference
import stored_models

from ngramlab import LanguageModel, ModelError, kenlm
from ngramlab.store import writer

LINES, OTHER_LINES = (reference.lines(reference.zipf_corpus(seed, 300)) for seed in (0, 1))


def scores(model):
    return model.score_many(OTHER_LINES[:50]).log10_prob.tolist()


@pytest.fixture
def trained(tmp_path):
    return LanguageModel.train(LINES, tmp_path / "m.db", order=4, pretokenized=True)


@pytest.mark.parametrize("settings", [{"order": 2, "smoothing": "katz"}, {"order": 3}, {"smoothing": "witten-bell"}])
def test_saving_merging_and_pickling_keep_the_order_and_smoothing_in_use(trained, tmp_path, settings):
    used, direct = trained.using(**settings), {"order": 4, "pretokenized": True, **settings}
    used.save(tmp_path / "saved.db")
    expected = scores(LanguageModel.train(LINES, **direct))
    assert scores(LanguageModel.open(tmp_path / "saved.db")) == expected != scores(trained)
    assert scores(pickle.loads(pickle.dumps(used))) == expected
    merged = LanguageModel.merge([used, LanguageModel.train(OTHER_LINES, **direct)])
    assert scores(merged) == scores(LanguageModel.train(LINES + OTHER_LINES, **direct))


def test_a_model_of_probabilities_is_saved_at_the_order_in_use(trained, tmp_path):
    trained.export(tmp_path / "m.arpa")
    used = LanguageModel.open(tmp_path / "m.arpa", order=2)
    used.save(tmp_path / "saved.db")
    saved = LanguageModel.open(tmp_path / "saved.db")
    assert (saved.order, scores(saved)) == (2, scores(used))


def test_merging_models_in_use_at_different_orders_is_refused(trained):
    with pytest.raises(ModelError, match="has order 2, not 4"):
        LanguageModel.merge([trained.using(order=2), LanguageModel.train(OTHER_LINES, order=4, pretokenized=True)])


def test_a_pickled_model_never_becomes_another(trained):
    pickled = pickle.dumps(trained)
    LanguageModel.train(OTHER_LINES, trained.path, order=4, pretokenized=True, replace=True)
    with pytest.raises(ModelError, match="no longer holds the model"):
        pickle.loads(pickled).score("w1")


def test_a_pickled_model_of_format_1_is_found_again():
    old = LanguageModel.open(stored_models.folder(1) / "counts.db")
    assert pickle.loads(pickle.dumps(old)).score(stored_models.QUERY) == old.score(stored_models.QUERY)


def test_every_way_of_scoring_notices_a_file_that_was_overwritten_in_place(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "PAGES_WORTH_MAPPING", 1)
    for seed in (0, 1):
        lines = reference.lines(reference.zipf_corpus(seed, 12_000, 5000))
        LanguageModel.train(lines, tmp_path / f"{seed}.db", order=3, pretokenized=True)
    model = LanguageModel.open(tmp_path / "0.db")
    decoder = kenlm.Model(model)
    ways = (
        lambda: model.score("w1 w2"),
        lambda: model.score_many(["w1 w2"]),
        lambda: decoder.score("w1 w2"),
        lambda: decoder.BeginSentenceWrite(kenlm.State()),
    )
    for way in 2 * ways:
        way()
    monkeypatch.setattr("ngramlab.lm.query.summing.monotonic", lambda: float("inf"))
    shutil.copyfile(tmp_path / "1.db", tmp_path / "0.db")
    for way in ways:
        with pytest.raises(ModelError, match="overwritten while in use"):
            way()


@pytest.mark.parametrize("pretokenized", [True, False])
def test_short_commands_import_no_compiler(tmp_path, pretokenized):
    LanguageModel.train(LINES, tmp_path / "ngram.db", pretokenized=pretokenized)
    script = """
import os, sys
from ngramlab.cli.main import ngram
for command in (["score", "w1 w8 w57 new w2"], ["next", "w1"], ["sample", "--seed", "0"], ["counts", "w1"], ["info"]):
    if not os.fork():
        ngram(command, standalone_mode=False)
        sys.exit("numba" in sys.modules)
    assert os.wait()[1] == 0, command
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
