from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from voices import writer

from ngramlab.authorship.methods import likelihood, svm
from ngramlab.authorship.methods.delta import CosineDelta, Delta
from ngramlab.authorship.methods.method import Subset
from ngramlab.authorship.views import Mask, Views
from ngramlab.documents.copies import fingerprints, seen

CODES = np.repeat(np.arange(3), 3)


@pytest.fixture(scope="module")
def known(voices):
    views = Views.of([text for texts in voices.values() for text in texts])
    views.mask = Mask.fit(views.unmasked, CODES, False)
    return views


def fitted(method, known):
    return next(method.fit(known, [Subset(np.arange(9), CODES)]))


def tokens(encoded):
    return [part.tolist() for part in np.split(encoded.vocabulary.names[encoded.ids], encoded.offsets[1:-1])]


@pytest.mark.parametrize(("method", "metric"), [(Delta, "cityblock"), (CosineDelta, "cosine")])
def test_deltas_are_the_textbook_distances(known, questioned, method, metric):
    model, new = fitted(method, known), Views.of(list(questioned.values()), known.mask)
    words = model.features.names(model.columns)
    assert "the" in words and "," not in words
    counts = [Counter(token for token in text if token in words) for text in tokens(known.lower) + tokens(new.lower)]
    F = np.array([[count[word] / count.total() for word in words] for count in counts])
    Z = (F - F[:9].mean(axis=0)) / F[:9].std(axis=0)
    Z /= np.linalg.norm(Z, axis=1, keepdims=True) if metric == "cosine" else 1
    distances = cdist(Z[9:], Z[:9].reshape(3, 3, -1).mean(axis=1), metric)
    assert model.score(new) == pytest.approx(1 - distances if metric == "cosine" else -distances / len(words), abs=1e-4)


def test_svm_rows_are_capped_z_scores_in_blocks_of_equal_length(known, questioned):
    model, new = fitted(svm.Svm, known), Views.of(list(questioned.values()), known.mask)
    counts = model.features.transform([new.cased, new.cased, new.masked])
    blocks, expected = model.features.blocks_of, []
    logs = np.ma.log(counts.toarray()).filled(-1) + 1
    for block in range(3):
        own = blocks[model.columns] == block
        x = logs[:, model.columns[own]] / np.linalg.norm(logs[:, model.columns[own]], axis=1, keepdims=True)
        z = np.minimum((x - model.mean[own]) / model.deviation[own], svm.HIGHEST_Z)
        z *= model.deviation[own] ** (1 - svm.SCALING_POWER)
        expected.append(z / np.linalg.norm(z, axis=1, keepdims=True) / 3**0.5)
    assert model.z_scores(model.frequencies(counts)) == pytest.approx(np.hstack(expected), abs=1e-5)


def test_likelihood_counts_a_pair_once_and_caps_its_gain(known, questioned):
    model, new = fitted(likelihood.Likelihood, known), Views.of([questioned["sailor"]] * 2, known.mask)
    words = tokens(new.lower)[0]
    firsts = list({pair: i for i, pair in reversed(list(enumerate(zip([None, *words], words, strict=False))))}.values())
    logs = model.models.log_probs(new.lower, likelihood.POOLED_SHARE)(0, len(words)).astype(float)
    capped = np.minimum(logs, logs[:, -1:] + likelihood.MOST_GAIN)
    assert len(firsts) < len(words) and (capped < logs).any()
    assert model.score(new) == pytest.approx(np.tile(np.r_[capped[firsts].mean(axis=0), logs.mean(axis=0)], (2, 1)))


def test_reference_models_are_of_one_size(voices):
    views = Views.of([*voices["sailor"], voices["detective"][0]], Mask(["the", "and"], []))
    codes = np.array([0, 0, 0, 1])
    fits = likelihood.Grammar.fit(views, [Subset.of(rows, codes) for rows in (np.array([1, 2, 3]), np.arange(4))])
    assert [fit.models.tokens[:2] for fit in fits] == [pytest.approx([views.sizes[3]] * 2, abs=1)] * 2


def test_mask_keeps_only_shape_and_usual_endings():
    views = Views.of(["The Dodo walked 12 miles, “the” end"], Mask(["the", ",", '"'], ["ed"]))
    assert " ".join(tokens(views.masked)[0]) == 'the X* *ed 0 * , " the " *'


def test_a_passage_of_a_known_text_is_recognised_and_a_quotation_is_not(known, voices, questioned):
    text, new = voices["sailor"][0], questioned["sailor"]
    texts = [text, " ".join(text.upper().split()[200:800]), new, new + text[:500], ""]
    assert seen(Views.of(texts).unmasked, fingerprints(known.unmasked)).tolist() == [True, True, False, False, False]


def test_authors_solved_in_groups_are_still_told_apart(monkeypatch):
    random = np.random.default_rng(0)
    writers = [writer(random) for _ in range(10)]
    monkeypatch.setattr(svm, "GROUP_AUTHORS", 3)
    views, codes = Views.of([write(300) for write in writers for _ in range(6)]), np.repeat(np.arange(10), 6)
    model = next(svm.Svm.fit(views, [Subset(np.arange(60), codes)]))
    assert model.score(Views.of([write(600) for write in writers])).argmax(axis=1).tolist() == list(range(10))
