import logging

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from ngramlab import InputError, LanguageModel, ModelError, UsageError
from ngramlab.lm.mix.interpolation import fit_weights


def test_a_mixture_on_paper():
    """The first model lacks c, so it halves its <unk> with it. The second does the same for a."""
    first, second = (LanguageModel.train([text], order=1, smoothing="add-k") for text in ("a a b", "b c"))
    expected = {"a": (3 / 8, 1 / 14), "b": (2 / 8, 2 / 7), "c": (1 / 16, 2 / 7), "</s>": (2 / 8, 2 / 7)}
    expected["<unk>"] = (1 / 16, 1 / 14)
    mixture = LanguageModel.mix([first, second], weights=[3, 1])
    assert dict(mixture.next("", 0)) == pytest.approx(
        {token: 0.75 * p + 0.25 * q for token, (p, q) in expected.items()}
    )


def test_each_component_sums_to_one_over_the_union(mixture):
    assert all(len(mixture.vocabulary) > len(part.predictor.vocabulary) for part in mixture.predictor.components)
    for component in mixture.predictor.components:
        for context in ("<s>", "d1 a2 n3", "n77"):
            assert component.distribution(mixture.vocabulary.ids(context.split())).sum() == pytest.approx(1, abs=1e-6)


def test_fitted_weights_are_the_likeliest(plain, other, sentences):
    dev = sentences(100, 8, words=60)
    info = LanguageModel.mix([plain, other], dev=dev).info()

    def perplexity(weight):
        return LanguageModel.mix([plain, other], weights=[weight, 1 - weight]).score_many(dev).total().perplexity

    best = minimize_scalar(perplexity, bounds=(0, 1), options={"xatol": 1e-4})
    assert info.weights[0] == pytest.approx(best.x, abs=1e-3)
    assert info.perplexity == pytest.approx(best.fun)
    assert info.perplexity < min(component.perplexity for component in info.components)


def test_weights_allow_for_experts_with_less_mass():
    """With p = (g u) / (g m), an expert that offers half its mass needs twice the weight."""
    U = np.array([[1.0, 1, 1, 0], [0, 0, 0, 0.5]])
    assert fit_weights(U, np.array([[1.0] * 4, [0.5] * 4]), tol=1e-14) == pytest.approx([0.6, 0.4], abs=1e-5)


def test_an_arpa_file_mixes_as_its_model_does(plain, other, mixture, tmp_path):
    other.export(tmp_path / "other.arpa")
    again = LanguageModel.mix([plain, tmp_path / "other.arpa"], tmp_path / "mixed.db", weights="0.6,0.4")
    (tmp_path / "other.arpa").unlink()
    assert dict(again.next("d1 n0", 0)) == pytest.approx(dict(mixture.next("d1 n0", 0)), rel=1e-4)


def test_an_arpa_file_reads_text_as_the_trained_model_does(other, tmp_path):
    other.export(tmp_path / "other.arpa")
    prose = LanguageModel.train(["Hello, world."], lowercase=True)
    assert LanguageModel.mix([tmp_path / "other.arpa", prose]).tokenizer == prose.tokenizer


def test_a_component_keeps_the_order_and_smoothing_that_it_was_used_at(plain):
    lower = plain.using(order=2, smoothing="witten-bell")
    mixture = LanguageModel.mix([lower, plain], weights=[1, 0])
    assert mixture.score("d1 a2 n3 v0").log10_prob == pytest.approx(lower.score("d1 a2 n3 v0").log10_prob)


def test_an_export_is_exact_where_any_model_has_the_ngram(mixture, sentences, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "ngramlab"):
        mixture.export(tmp_path / "mixed.arpa")
    flat = LanguageModel.open(tmp_path / "mixed.arpa")
    for line in sentences(20, 0):
        assert flat.score(line).log10_prob == pytest.approx(mixture.score(line).log10_prob, abs=1e-4)
    for context in ("", "d1 a2", "n77 zebra", "d0 n0 v0 d0"):
        assert sum(found.probability for found in flat.next(context, 0)) == pytest.approx(1, abs=1e-4)
    texts = list(mixture.samples(3000, seed=0))
    cost = flat.score_many(texts).total().bits_per_token - mixture.score_many(texts).total().bits_per_token
    assert caplog.records[-1].args[0] == pytest.approx(cost, abs=0.01)
    assert caplog.records[-1].args[0] > 0


def test_kenlm_reads_an_exported_mixture(mixture, sentences, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    mixture.export(tmp_path / "mixed.arpa")
    theirs, ours = kenlm.Model(str(tmp_path / "mixed.arpa")), LanguageModel.open(tmp_path / "mixed.arpa")
    for line in sentences(20, 6, words=100):
        assert theirs.score(line) == pytest.approx(ours.score(line).log10_prob, abs=1e-3)


@pytest.mark.parametrize("weights", ["1", "1,2,3", "a,b", "-1,2", "0,0", "nan,1", "inf,1", [None, 1]])
def test_bad_weights_are_refused(plain, other, weights):
    with pytest.raises(UsageError, match="weights"):
        LanguageModel.mix([plain, other], weights=weights)


def test_fitting_refuses_a_budget_that_it_cannot_keep(plain, other, sentences, tmp_path):
    paths = tmp_path / "a.db", tmp_path / "b.db"
    plain.save(paths[0])
    other.save(paths[1])
    with pytest.raises(UsageError, match="--memory 410M"):
        LanguageModel.mix(paths, dev=sentences(50, 1), memory="400M")
    assert sum(LanguageModel.mix(paths, dev=sentences(50, 1), memory="410M").info().weights) == pytest.approx(1)


def test_what_cannot_be_mixed_is_refused(plain, other, characters, sentences):
    with pytest.raises(UsageError, match="two models"):
        LanguageModel.mix([plain])
    with pytest.raises(UsageError, match="one of the two"):
        LanguageModel.mix([plain, other], weights="1,1", dev=["d1"])
    with pytest.raises(InputError, match="was trained on"):
        LanguageModel.mix([plain, other], dev=sentences(600, 0))
    for unfit, reason in (
        (characters, "unit is char"),
        (LanguageModel.train(["a b"], pretokenized=True, lowercase=True), "lowercase"),
        (plain.using(smoothing="stupid-backoff"), "stupid"),
    ):
        with pytest.raises(ModelError, match=reason):
            LanguageModel.mix([plain, unfit])
