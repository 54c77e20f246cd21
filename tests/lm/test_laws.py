"""What holds of every kind of model, with and without adapting."""

import pickle

import numpy as np
import pytest

from ngramlab import LanguageModel, NgramError

TEXT = "d1 a2 n3 v4 p5 d1 a2 n3 zebra v4\nn77 v1 zebra d1 a2 n3 v4\nd1 a2 n3"
CONTEXTS = ["", "d1", "d1 a2 n3 v4 p5", "zebra", "n77 zebra v1", "v1 v1 v1 v1", TEXT, TEXT + "\n"]


@pytest.mark.parametrize("adapt", [False, True])
def test_the_next_token_sums_to_one(model, adapt):
    for context in CONTEXTS:
        probabilities = [found.probability for found in model.next(context, 0, adapt=adapt)]
        assert len(probabilities) == len(model.vocabulary) - 1
        assert min(probabilities) > 0
        assert sum(probabilities) == pytest.approx(1, abs=2e-6)


@pytest.mark.parametrize("adapt", [False, True])
def test_next_gives_the_probability_that_score_uses(model, adapt):
    for context in CONTEXTS[1:]:
        context += " " * (not context.endswith("\n"))
        predicted = dict(model.next(context, 0, adapt=adapt))
        for token in ["d", "7"] if model.tokenizer.unit == "char" else ["d1", "n3", "v30", "<unk>"]:
            scored = model.score_tokens(context + token, adapt=adapt)[-2]
            assert 10**scored.log10_prob == pytest.approx(predicted[token], rel=1e-5)


@pytest.mark.parametrize("adapt", [False, True])
def test_a_later_token_never_changes_an_earlier_score(model, sentences, adapt):
    words = "\n".join(sentences(12, 5) * 2).split(" ")
    whole = model.score_tokens(" ".join(words), adapt=adapt)
    for cut in range(1, len(words), 7):
        start = " ".join(words[:cut])
        same = len(model.score_tokens(start)) - 1
        for ending in (["n0", *words[cut + 1 :]], ["zebra"], words):
            assert model.score_tokens(" ".join([start, *ending]), adapt=adapt)[:same] == whole[:same]


@pytest.mark.parametrize("adapt", [False, True])
def test_every_way_of_scoring_agrees(model, tmp_path, adapt):
    (tmp_path / "text.txt").write_text(TEXT)
    total = pytest.approx(model.score(TEXT, adapt=adapt).log10_prob, rel=1e-9)
    assert model.score_many(["v4 v4", TEXT, ""], adapt=adapt)[1].log10_prob == total
    assert model.score_file(tmp_path / "text.txt", adapt=adapt).log10_prob == total
    assert sum(token.log10_prob for token in model.score_tokens(TEXT, adapt=adapt)) == total
    assert (model.adaptive_scorer if adapt else model.scorer).score_stream(TEXT).log10_prob == total


def test_a_saved_model_stands_alone(model, tmp_path):
    model.save(tmp_path / "saved.db")
    copy = pickle.loads(pickle.dumps(LanguageModel.open(tmp_path / "saved.db")))
    copy.check()
    assert copy.score(TEXT, adapt=True) == model.score(TEXT, adapt=True)
    assert copy.info().ngrams == model.info().ngrams


@pytest.mark.parametrize("name", ["tuned", "mixture"])
def test_samples_follow_the_distribution(request, name):
    model = request.getfixturevalue(name)
    drawn = [text.split()[2:] for text in model.samples(4000, "d1 n0", smoothed=True, max_tokens=1, seed=0)]
    predicted = dict(model.next("d1 n0", 0))
    for token in ("v0", "p0", "v1"):
        expected = predicted[token] / (1 - predicted["<unk>"])
        assert drawn.count([token]) / 4000 == pytest.approx(expected, abs=4 * (expected / 4000) ** 0.5)


@pytest.mark.parametrize(("name", "word"), [("tuned", "is tuned"), ("mixture", "is a mixture")])
def test_what_cannot_work_is_refused_by_name(request, plain, name, word):
    model = request.getfixturevalue(name)
    for attempt in (
        lambda: model.add(["d1 n1"]),
        lambda: model.prune(counts="0,1"),
        lambda: LanguageModel.merge([plain, model]),
        lambda: model.using(order=2),
        lambda: model.using(smoothing="katz"),
    ):
        with pytest.raises(NgramError, match=word):
            attempt()


CHANGES = {
    "shorter": lambda values: values[:-1],
    "longer": lambda values: np.concatenate((values, values)),
    "negative": lambda values: -values - 7,
    "huge": lambda values: values + 2_000_000_000,
    "reversed": lambda values: values[::-1].copy(),
    "not a number": lambda values: values * np.nan,
}


#: Each array that a mixture or a tuned model adds, and the changes that leave it a model, if a different one.
STILL_A_MODEL = {
    "mixture.weights": {"reversed"},
    "mixture.0.mixture.weights": {"reversed"},
    "mixture.1.tuning.classes": {"longer"},
    "mixture.1.tuning.frequency": {"reversed", "huge"},
    "mixture.1.tuning.hidden": {"reversed", "negative"},
    "mixture.1.tuning.output": {"reversed", "negative"},
    "tuning.caches": {"reversed", "negative"},
}


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", STILL_A_MODEL)
def test_a_crafted_array_is_refused_unless_it_still_gives_a_distribution(nested, tuned, altered, name, change):
    store = altered(tuned if name == "tuning.caches" else nested, {name: CHANGES[change]})
    if change in STILL_A_MODEL[name]:
        p = [found.probability for found in LanguageModel.of_store(store).next(TEXT, 0, adapt=True)]
        assert min(p) >= 0 and sum(p) == pytest.approx(1, abs=1e-5)
    else:
        with pytest.raises(NgramError, match="damaged"):
            LanguageModel.of_store(store).next(TEXT, adapt=True)


@pytest.mark.parametrize(
    "pattern", [[], [0], [9, 9, 9, 9, 9], [0, 0, 0, 0, 0], [1, 1, 1, 1, -1], [1] * 6, [-1, 1], "abc", [1.0] * 5, None]
)
def test_a_crafted_pattern_is_refused(tuned, altered, pattern):
    store = altered(tuned, {"tuning.record": lambda old: old | {"patterns": [pattern, *old["patterns"][1:]]}})
    with pytest.raises(NgramError, match="damaged"):
        LanguageModel.of_store(store).score("d1 n1")


@pytest.mark.parametrize("components", [[], None, [{}], [{"order": 9, "smoothing": "mle"}] * 2, [{"order": 1}] * 3])
def test_crafted_components_are_refused(mixture, altered, components):
    model = LanguageModel.of_store(altered(mixture, {"mixture.record": lambda old: {"components": components}}))
    for attempt in (model.info, model.check):
        with pytest.raises(NgramError, match="damaged"):
            attempt()
