"""What `ngram filter` is timed against: `filter_peers.py JOB MODEL SHARDS [KEPT MOST_PERPLEXITY]`."""

import json
import sys
from pathlib import Path

import orjson
import pyarrow.parquet as pq
from xopen import xopen


def kenlm_loop(binary, shards, kept, most_perplexity):
    """Filter as CCNet and datatrove do: score each line of a record, and keep the record if its perplexity is low."""
    import kenlm

    model = kenlm.Model(binary)

    def is_good(text):
        lines = text.split("\n")
        tokens = sum(line.count(" ") + 2 for line in lines)
        return 10 ** (-sum(map(model.score, lines)) / tokens) <= float(most_perplexity)

    for path in sorted(Path(shards).iterdir()):
        if path.suffix == ".parquet":
            shard = pq.ParquetFile(path)
            with pq.ParquetWriter(Path(kept, path.name), shard.schema_arrow) as out:
                for batch in shard.iter_batches(4096):
                    out.write_batch(batch.filter([is_good(text) for text in batch["text"].to_pylist()]))
        else:
            with xopen(path, "rb") as records, xopen(Path(kept, path.name), "wb") as out:
                out.writelines(record for record in records if is_good(json.loads(record)["text"]))


def tokenise(tokenizer, shard):
    """Only turn the lines of a shard of JSON Lines into ids, by the library's quickest call and on every core."""
    if tokenizer.endswith(".json"):
        from tokenizers import Tokenizer

        library = Tokenizer.from_file(tokenizer)

        def encode(lines):
            return [encoding.ids for encoding in library.encode_batch_fast(lines)]
    else:
        from sentencepiece import SentencePieceProcessor

        encode = SentencePieceProcessor(model_file=tokenizer).encode

    with xopen(shard, "rb") as records:
        while some := records.readlines(1 << 20):
            encode([line for record in some for line in orjson.loads(record)["text"].split("\n")])


if __name__ == "__main__":
    {"kenlm_loop": kenlm_loop, "tokenise": tokenise}[sys.argv[1]](*sys.argv[2:])
