"""What tokenising and tables add to training, and subwords against their libraries and KenLM.

The text is that of `novels`. The pretokenized file holds the same tokens, so the counting is the same work.
"""

import io
import re
import sys
from functools import cache, partial
from pathlib import Path

import orjson

from benchmarks.harness import NGRAM, SCRATCH, call, data, process, report
from ngramlab import LanguageModel
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.tokenizer import Tokenizer

FOLDER = SCRATCH / "tokens"
_READ = """
import pathlib, sys
from ngramlab.text.corpus import Corpus
from ngramlab.text.tokens.encoder import Encoder, Tokenizer
for ids in Corpus(pathlib.Path(sys.argv[1])).read(Encoder(Tokenizer())):
    pass
"""


def training() -> None:
    def train(name: str, *options: str):
        return process(NGRAM, "train", corpus(name), "-m", FOLDER / "model.db", "--replace", *options, repeats=3)

    raw = train("raw.txt")
    report("Train on raw prose", raw, "pretokenized", train("cut.txt", "--pretokenized"), "The target is 0.7x")
    for name in ("paragraphs.jsonl", "paragraphs.parquet", "paragraphs.csv"):
        report(f"Train on {name}", train(name, "--split", "sentence"), "raw prose", raw, "The target is 0.7x")


def memory() -> None:
    """Read and tokenise without counting, since the counts take what the memory budget allows."""
    for name in ("paragraphs.jsonl", "paragraphs.parquet"):
        for copies in (1, 10):
            report(f"Read {copies} copies of {name}", process(sys.executable, "-c", _READ, corpus(name, copies)))
        corpus(name, 10).unlink()


def subwords() -> None:
    lines = sentences()
    for name, (path, encode, pieces) in tokenisers().items():
        tokenizer = Tokenizer.of(tokenizer=path)
        ours = call(lambda tokenizer=tokenizer: Encoder(tokenizer).documents(lines), repeats=2)
        report(f"Encode {len(lines):,} sentences, {name}", ours, "the library", call(partial(encode, lines), repeats=2))
        held_out, known = lines[:5000], lines[5000:]
        for part, texts in (("train", known), ("test", held_out)):
            (FOLDER / f"{part}.pieces").write_text("".join(" ".join(row) + "\n" for row in pieces(texts)), "utf-8")
        arpa = FOLDER / "pieces.arpa"
        process("lmplz", "-o", 3, "-S", "200M", "-T", FOLDER, "--text", FOLDER / "train.pieces", "--arpa", arpa)
        summary = process("query", "-v", "summary", arpa, stdin=FOLDER / "test.pieces").output
        theirs = float(re.search(r"including OOVs:\s*(\S+)", summary)[1])
        perplexity = LanguageModel.train(known, order=3, tokenizer=path).score("\n".join(held_out)).perplexity
        print(f"| Perplexity, {name} | {perplexity:.5f} | KenLM: {theirs:.5f} | | |")


@cache
def prose() -> str:
    return "\n\n".join(path.read_text("utf-8") for path in sorted((data("novels") / "train").rglob("*.txt")))


def sentences() -> list[str]:
    return [line for line in re.split(r"(?<=[.!?]) ", " ".join(prose()[:5_000_000].split())) if line]


def corpus(name: str, copies: int = 1) -> Path:
    """Return the prose in the form that `name` says, writing it when first asked."""
    path = FOLDER / f"{copies}-{name}"
    if path.exists():
        return path
    FOLDER.mkdir(exist_ok=True)
    if name == "raw.txt":
        path.write_text(prose(), "utf-8")
    elif name == "cut.txt":
        encoder = Encoder(Tokenizer(split="sentence"))
        tokens = " ".join(encoder.vocabulary.spell(encoder.documents([prose()])[0]))
        path.write_text(tokens.replace("<s> ", "").replace(" </s> ", "\n").replace(" </s>", "\n"), "utf-8")
    else:
        _write_paragraphs(path, [text for text in prose().split("\n\n") if text.strip()] * copies)
    return path


def _write_paragraphs(path: Path, texts: list[str]) -> None:
    import pyarrow.csv
    import pyarrow.parquet

    records = [{"id": n, "url": f"https://example.org/{n}", "text": text} for n, text in enumerate(texts)]
    if path.suffix == ".jsonl":
        with path.open("wb") as file:
            file.writelines(orjson.dumps(record) + b"\n" for record in records)
    else:
        write = pyarrow.parquet.write_table if path.suffix == ".parquet" else pyarrow.csv.write_csv
        write(pyarrow.Table.from_pylist(records), path)


def tokenisers() -> dict:
    """Return for each library a tokeniser's file, its quickest way to ids for many texts, and its way to pieces."""
    import sentencepiece
    import tokenizers

    FOLDER.mkdir(exist_ok=True)
    json, model = FOLDER / "tokenizer.json", FOLDER / "pieces.model"
    if not model.exists():
        learnt, written = tokenizers.ByteLevelBPETokenizer(), io.BytesIO()
        learnt.train_from_iterator(sentences(), vocab_size=8000, show_progress=False)
        learnt.save(str(json))
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences()), model_writer=written, model_type="bpe", vocab_size=8000, minloglevel=2
        )
        model.write_bytes(written.getvalue())
    hugging_face = tokenizers.Tokenizer.from_file(str(json))
    processor = sentencepiece.SentencePieceProcessor(model_file=str(model))
    return {
        "Hugging Face": (
            json,
            lambda texts: [encoding.ids for encoding in hugging_face.encode_batch_fast(texts)],
            lambda texts: [encoding.tokens for encoding in hugging_face.encode_batch(texts)],
        ),
        "SentencePiece": (model, processor.encode, processor.encode_as_pieces),
    }


JOBS = {"training": training, "memory": memory, "subwords": subwords}
