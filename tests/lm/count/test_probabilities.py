"""Any trie as a list of probabilities, and back."""

from dataclasses import replace

import numpy as np
import pytest
from exchanging import lines

from ngramlab import LanguageModel, ModelError
from ngramlab.lm import linked
from ngramlab.lm.count.probabilities import Entries, RepeatedGramError, write_probabilities
from ngramlab.lm.exchange.exporting import entries
from ngramlab.lm.trie.stored import KIND
from ngramlab.store.writer import Destination

SMOOTHERS = ["modified-kneser-ney", "kneser-ney", "absolute", "witten-bell", "katz", "add-k:0.5"]


def stored(model, listed, order=None):
    def fill(writer):
        writer.meta("sources", [])
        header = replace(model.stored.header, order=order or model.order)
        write_probabilities(writer, header, model.vocabulary, listed, model.budget)

    return LanguageModel.of_store(Destination(None).write(KIND, fill))


@pytest.fixture(autouse=True)
def short_spans(monkeypatch):
    monkeypatch.setattr(linked, "BAND_NODES", 50)


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@pytest.mark.parametrize(("order", "prune"), [(1, None), (4, None), (4, "0,1,2"), (3, "0,0,999")])
def test_a_model_stored_from_its_entries_gives_the_same_scores(smoothing, order, prune):
    model = LanguageModel.train(lines(0), order=order, pretokenized=True, smoothing=smoothing, prune=prune)
    copy = stored(model, reversed(list(entries(model.predictor, model.budget))))
    copy.check()
    text = [*lines(1), "w1 new w2"]
    assert copy.info().ngrams == model.info().ngrams
    np.testing.assert_allclose(copy.score_many(text).log10_prob, model.score_many(text).log10_prob, atol=2e-5)


def test_renormalising_makes_any_subset_of_ngrams_sum_to_one():
    model, rng = LanguageModel.train(lines(0), order=4, pretokenized=True), np.random.default_rng(0)
    subset = []
    for some in entries(model.predictor, model.budget):
        keep = rng.random(len(some.grams)) < (1 if some.grams.shape[1] == 1 else 0.6)
        subset.append(Entries(some.grams[keep], some.log10_prob[keep] - 0.1))
    copy = stored(model, subset).prune(entropy=0)
    for line in lines(0, 60):
        assert sum(p for _, p in copy.next(line, top=0)) == pytest.approx(1, abs=1e-5)


def test_an_ngram_given_twice_is_refused():
    model = LanguageModel.train(lines(0), order=3, pretokenized=True)
    listed = list(entries(model.predictor, model.budget))
    for repeated in (listed[0], listed[-1]):
        with pytest.raises(RepeatedGramError):
            stored(model, [*listed, repeated])


def test_stupid_backoff_has_no_probabilities_to_list():
    model = LanguageModel.train(lines(0), pretokenized=True, smoothing="stupid-backoff")
    with pytest.raises(ModelError, match="--smoothing"):
        list(entries(model.predictor, model.budget))
