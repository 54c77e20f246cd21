"""`ngramlab.kenlm` against the module that it stands in for."""

import copy
import math
import pickle

import pytest
from exchanging import lines

from ngramlab import InputError, LanguageModel, ModelError
from ngramlab import kenlm as ours

TEXTS = [*lines(2, 40), "w1 new  w2\tw3", "<unk> w1", "", " ", "\t "]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kenlm")
    LanguageModel.train(lines(1), folder / "m.db", order=4, pretokenized=True).export(folder / "m.arpa")
    (folder / "lm.txt").write_bytes((folder / "m.arpa").read_bytes())
    return folder


@pytest.fixture(params=["m.db", "lm.txt"])
def model(request, folder):
    return ours.Model(folder / request.param)


@pytest.mark.parametrize(("bos", "eos"), [(True, True), (False, True), (True, False), (False, False)])
def test_scores_are_kenlms(model, folder, bos, eos):
    theirs = pytest.importorskip("kenlm").Model(str(folder / "m.arpa"))
    assert model.order == theirs.order
    for word in ("w1", b"w1", "new", "<s>", "</s>", "<unk>"):
        assert (word in model) == (word in theirs)
    for text in TEXTS:
        assert model.score(text, bos, eos) == pytest.approx(theirs.score(text, bos, eos), abs=2e-5)
        assert model.perplexity(text) == pytest.approx(theirs.perplexity(text), rel=1e-5)
        expected = [(pytest.approx(p, abs=1e-5), *rest) for p, *rest in theirs.full_scores(text, bos, eos)]
        assert list(model.full_scores(text, bos, eos)) == expected


@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "katz", "stupid-backoff"])
@pytest.mark.parametrize("bos", [True, False])
def test_a_walk_through_states_gives_the_sentences_scores(folder, smoothing, bos):
    model = ours.Model(LanguageModel.open(folder / "m.db", smoothing=smoothing))
    for text in TEXTS:
        state, out, walked = ours.State(), ours.State(), []
        (model.BeginSentenceWrite if bos else model.NullContextWrite)(state)
        for word in [*text.split(), "</s>"]:
            full = model.BaseFullScore(state, word, out)
            assert model.BaseScore(state, word, state) == full.log_prob and state == out
            walked.append((pytest.approx(full.log_prob, abs=1e-6), full.ngram_length, full.oov))
        assert list(model.full_scores(text, bos)) == walked


def test_states_forget_what_cannot_matter_and_are_hashable(model):
    def after(text):
        state = ours.State()
        for word in text.split():
            model.BaseScore(state, word, state)
        return state

    one, same, other = after("w1 new w2"), after("w3 newer w2"), after("w3")
    assert len({one, same, other, copy.copy(one)}) == 2 and (one < other) != (other < one)


def test_a_state_from_a_larger_model_is_refused(model):
    small, state = ours.Model(LanguageModel.train(["a b"], order=2)), ours.State()
    model.BaseScore(state, "w9", state)
    with pytest.raises(InputError, match="another model"):
        small.BaseScore(state, "a", state)


def test_a_unigram_model_keeps_no_state():
    model, state = ours.Model(LanguageModel.train(["a a b"], order=1, smoothing="mle")), ours.State()
    model.BeginSentenceWrite(state)
    assert 10 ** model.BaseScore(state, b"a", state) == pytest.approx(0.5) and state == ours.State()
    assert model.BaseScore(state, "new", state) == -math.inf


def test_text_that_is_not_unicode_is_an_unknown_word(model):
    assert model.score("w1 \udcff") == model.score(b"w1 \xff") == pytest.approx(model.score("w1 new"))


def test_what_has_no_states_is_refused_by_name():
    plain = LanguageModel.train(lines(1), order=2, pretokenized=True)
    for model, reason in ((plain.tune(lines(2)), "is tuned"), (LanguageModel.mix([plain, plain]), "export it")):
        with pytest.raises(ModelError, match=reason):
            ours.Model(model)


def test_a_model_goes_to_another_process_as_its_path(model):
    assert pickle.loads(pickle.dumps(model)).score("w1 w2") == model.score("w1 w2")


def test_a_character_model_takes_its_tokens_as_its_arpa_spells_them():
    own = LanguageModel.train(["to be or", "not to be"], unit="char", split="line")
    assert ours.Model(own).score("t o <space> b e") == pytest.approx(own.score("to be").log10_prob)


@pytest.mark.parametrize("method", ours.LoadMethod)
def test_a_config_is_taken_as_kenlm_takes_it(folder, method):
    config = ours.Config()
    config.load_method, config.show_progress = method, False
    assert ours.Model(folder / "m.db", config).score("w1 w2") == pytest.approx(
        ours.Model(folder / "m.db").score("w1 w2")
    )
    assert pytest.importorskip("kenlm").LoadMethod.__dict__[method.name] == method


def test_a_file_that_cannot_be_read_is_an_os_error(tmp_path):
    (tmp_path / "notes.txt").write_text("No model.")
    for name in ("missing.db", "notes.txt"):
        with pytest.raises(OSError, match="Cannot read model"):
            ours.Model(tmp_path / name)


def test_the_state_after_an_unknown_word_is_the_null_context(model):
    state, null = ours.State(), ours.State()
    model.NullContextWrite(null)
    model.BeginSentenceWrite(state)
    assert state != null
    model.BaseScore(state, "new", state)
    assert state == null and hash(state) == hash(null)
