import io
import random

import pytest

WORDS = "the wind rose in night a captain stood on deck and saw nothing but rain We I did not sleep café".split()  # noqa: SIM905


@pytest.fixture(scope="session")
def sentences():
    draw = random.Random(0)
    return [" ".join(draw.choices(WORDS, k=draw.randint(3, 9))).capitalize() + "." for _ in range(400)]


@pytest.fixture(scope="session", params=["byte-level", "wordpiece", "unigram", "sentencepiece"])
def subwords(request, sentences, tmp_path_factory):
    """A tiny tokeniser's file, and a function that gives the library's own pieces for a text."""
    path = tmp_path_factory.mktemp("subwords") / "tokenizer"
    if request.param == "sentencepiece":
        import sentencepiece

        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences), model_writer=model, vocab_size=45, minloglevel=2, num_threads=1
        )
        path.write_bytes(model.getvalue())
        return path, sentencepiece.SentencePieceProcessor(model_file=str(path)).encode_as_pieces
    import tokenizers

    kinds = {
        "byte-level": (tokenizers.ByteLevelBPETokenizer, {}, {"vocab_size": 290}),
        "wordpiece": (tokenizers.BertWordPieceTokenizer, {"lowercase": False}, {"vocab_size": 80}),
        "unigram": (
            tokenizers.SentencePieceUnigramTokenizer,
            {},
            {"vocab_size": 45, "unk_token": "<unk>", "special_tokens": ["<unk>"]},
        ),
    }
    kind, settings, training = kinds[request.param]
    trained = kind(**settings)
    trained.train_from_iterator(sentences, show_progress=False, **training)
    plain = tokenizers.Tokenizer.from_str(trained.to_str())
    trained.enable_truncation(3)  # As published files often have. Neither may reach a model.
    trained.enable_padding(length=20)
    trained.save(str(path))
    return path, lambda text: plain.encode(text, add_special_tokens=False).tokens
