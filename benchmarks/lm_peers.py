"""Scripts that users of the `kenlm` module and markovify write. Each prints, last, its time after its imports."""

import heapq
import sys
import time
from importlib import import_module
from pathlib import Path


def chain(markovify, text, saved):
    sentences = [line.split() for line in Path(text).read_text().splitlines()]
    Path(saved).write_text(markovify.Text(None, 2, parsed_sentences=sentences, retain_original=False).to_json())


def sample(markovify, saved):
    model = markovify.Text.from_json(Path(saved).read_text())
    print(*(model.make_sentence() for _ in range(100)), sep="\n")


def predict(kenlm, binary, vocabulary, *context):
    model, state, after = kenlm.Model(binary), kenlm.State(), kenlm.State()
    model.BeginSentenceWrite(state)
    for token in context:
        model.BaseScore(state, token, after)
        state, after = after, state
    print(heapq.nlargest(10, Path(vocabulary).read_text().split(), lambda token: model.BaseScore(state, token, after)))


def keep_half(kenlm, binary, text, kept):
    model, lines = kenlm.Model(binary), Path(text).read_text().splitlines(keepends=True)
    costs = [-model.score(line) / (line.count(" ") + 1) for line in lines]
    most = sorted(costs)[len(costs) // 2]
    Path(kept).write_text("".join(line for line, cost in zip(lines, costs, strict=True) if cost <= most))


if __name__ == "__main__":
    library, start = import_module(sys.argv[1]), time.perf_counter()
    globals()[sys.argv[2]](library, *sys.argv[3:])
    print(time.perf_counter() - start)
