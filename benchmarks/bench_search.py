"""Corpus search beside tokengrams (`pip install tokengrams`), on lm-novels. `large` needs prlimit and 5 GB of disk."""

import json
import random
import sys

from benchmarks.harness import NGRAM, SCRATCH, Run, call, data, process, report
from ngramlab import CorpusIndex

INDEX, RAW_INDEX = SCRATCH / "index.db", SCRATCH / "index-words.db"
PEER_IDS, PEER_TABLE, PEER_WORDS = SCRATCH / "peer.ids", SCRATCH / "peer.table", SCRATCH / "peer.words"
PHRASE = "she looked out of the window"

# The clock starts after the imports: tokengrams takes seconds to import transformers, which this job does not use.
PEER_BUILD = """
import sys, time
from collections import defaultdict
import numpy as np, tokengrams
text, ids_path, table_path, words_path = sys.argv[1:]
start = time.perf_counter()
numbers = defaultdict()
numbers.default_factory = numbers.__len__
ids = []
with open(text, encoding="utf-8") as lines:
    for line in lines:
        ids += [numbers[word] for word in line.split()]
np.array(ids, np.uint32).tofile(ids_path)
with open(words_path, "w", encoding="utf-8") as words:
    words.write("\\n".join(numbers))
ready = time.perf_counter()
tokengrams.MemmapIndex.build(ids_path, table_path, vocab=len(numbers))
print(ready - start, time.perf_counter() - ready)
"""


def index_of(corpus, path, *options, repeats=1):
    return process(NGRAM, "corpus", "index", corpus, "-m", path, "--replace", "--json", *options, repeats=repeats)


def peer_build(repeats=1):
    files = data("lm-novels") / "train.txt", PEER_IDS, PEER_TABLE, PEER_WORDS
    run = process(sys.executable, "-c", PEER_BUILD, *files, repeats=repeats)
    making_ids, sorting = map(float, run.output.split()[-2:])
    return Run(making_ids + sorting, run.peak_mb), Run(sorting)


def indexes():
    if not INDEX.exists():
        index_of(data("lm-novels") / "train.txt", INDEX, "--pretokenized")
    if not PEER_TABLE.exists():
        peer_build()


def phrases_of(path, count, tokens=8):
    """Draw phrases from the start of a text."""
    with path.open(encoding="utf-8") as file:
        words = file.read(75_000_000).split()[:-1]
    starts = random.Random(0).sample(range(len(words) - tokens), count)
    return [" ".join(words[start : start + tokens]) for start in starts]


def build():
    corpus = data("lm-novels") / "train.txt"
    whole, sorting = peer_build(repeats=3)
    ours = index_of(corpus, INDEX, "--pretokenized", repeats=3)
    sizes = INDEX.stat().st_size / 1e6, (PEER_IDS.stat().st_size + PEER_TABLE.stat().st_size) / 1e6
    note = "{:.0f} MB with the text, against {:.0f} MB without".format(*sizes)
    report("From text to a stored index, --pretokenized", ours, "ids in Python, then tokengrams", whole, note)
    report("The same", ours, "tokengrams' sort alone", sorting)
    words = index_of(corpus, RAW_INDEX, repeats=3)
    report("The same with the default tokeniser", words, "ids in Python, then tokengrams", whole)


def repetitive():
    """As many tokens as lm-novels, in texts that make a sort by comparison slow."""
    novel = (data("lm-novels") / "test.txt").read_text(encoding="utf-8")[:730_000]
    for name, text in {
        "100 copies of one text": novel * 100,
        "one sentence repeated": "he said . " * 5_140_000,
    }.items():
        (path := SCRATCH / "repetitive.txt").write_text(text, encoding="utf-8")
        report(f"Index {name}", index_of(path, SCRATCH / "repetitive.db", "--pretokenized"))
        path.write_text(text[:7_300_000], encoding="utf-8")
        report("Overlap of a tenth of it", process(NGRAM, "corpus", "overlap", path, "-m", SCRATCH / "repetitive.db"))


def count():
    import tokengrams

    indexes()
    numbers = {word: number for number, word in enumerate(PEER_WORDS.read_text(encoding="utf-8").split("\n"))}
    peer_index = tokengrams.MemmapIndex(str(PEER_IDS), str(PEER_TABLE), vocab=len(numbers))
    phrases = phrases_of(data("lm-novels") / "train.txt", 100_000)
    ready = [[numbers[word] for word in phrase.split()] for phrase in phrases]
    index = CorpusIndex.open(INDEX)
    same = index.count_many(phrases).tolist() == list(map(peer_index.count, ready))

    peer = call(lambda: [peer_index.count(ids) for ids in ready])
    batch = call(lambda: index.count_many(phrases))
    report("Count 100,000 phrases of 8 tokens, as text", batch, "tokengrams on ready ids", peer, f"same counts: {same}")
    first = call(lambda: [index.count(phrase) for phrase in phrases], repeats=1)
    later = call(lambda: [index.count(phrase) for phrase in phrases])
    report("The same, a call each", later, "tokengrams on ready ids", peer, f"{first.seconds:.2f} s the first time")


def overlap():
    indexes()
    test, leaked = data("lm-novels") / "test.txt", SCRATCH / "leaked.txt"
    with (data("lm-novels") / "train.txt").open(encoding="utf-8") as file:
        leaked.write_text("".join(file.readlines(test.stat().st_size)), encoding="utf-8")
    for name, arguments in {
        "test.txt as one text": (test,),
        "test.txt a line at a time": (test, "--lines"),
        "as much of train.txt, a line at a time": (leaked, "--lines"),
    }.items():
        run = process(NGRAM, "corpus", "overlap", *arguments, "-m", INDEX, "--json", "--summary", repeats=2)
        rate = json.loads(run.output)["tokens"] / run.seconds / 1e6
        report(f"Overlap of {name}, whole process", run, note=f"{rate:.1f} million tokens a second")


def commands():
    indexes()
    model = SCRATCH / "search-peer.db"
    if not model.exists():
        process(NGRAM, "train", data("lm-novels") / "train.txt", "-m", model, "--pretokenized")
    score = process(NGRAM, "score", PHRASE, "-m", model, repeats=7)
    for command in ("count", "find", "next", "collocates"):
        report(f"One {command}", process(NGRAM, "corpus", command, PHRASE, "-m", INDEX, repeats=7), "one score", score)


def large():
    from benchmarks.bench_scale import CAP, corpus

    paths = SCRATCH / "index-capped.db", SCRATCH / "index-free.db"
    options = ("--pretokenized", "--replace", "--json", "--temp-dir", SCRATCH)
    capped = process(*CAP, NGRAM, "corpus", "index", corpus(), "-m", paths[0], "--memory", "1G", *options)
    free = process(NGRAM, "corpus", "index", corpus(), "-m", paths[1], "--memory", "16G", *options)
    phrases = [phrase for tokens in (2, 5, 30) for phrase in phrases_of(corpus(), 10_000, tokens)]

    def answers(path):
        index = CorpusIndex.open(path)
        return (
            index.count_many(phrases).tolist(),
            index.overlap_many(data("lm-novels") / "test.txt", min_tokens=8, matches=True),
            index.find("a * of tea*", sort="right"),
            index.next("she looked out of the", top=None),
            index.collocates("sea", top=None),
        )

    notes = [
        f"{info['tokens']:,} tokens, {info['shards']} shards" for info in map(json.loads, (capped.output, free.output))
    ]
    report("Index with --memory 1G, under a cap of 1.5 GB", capped, note=notes[0])
    report("The same in memory", free, note=f"{notes[1]}; same answers: {answers(paths[0]) == answers(paths[1])}")
    for path, note in zip(paths, notes, strict=True):
        for command, argument in (("count", PHRASE), ("find", PHRASE), ("overlap", data("lm-novels") / "test.txt")):
            report(f"One {command}", process(NGRAM, "corpus", command, argument, "-m", path, repeats=2), note=note)
        path.unlink()


JOBS = {job.__name__: job for job in (build, repetitive, count, overlap, commands, large)}
