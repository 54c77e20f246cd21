"""What the tests of import, export and pruning share: generated text, and a plain reader and scorer of ARPA."""

import numpy as np


def lines(seed, count=300, words=40):
    """Return sentences of a random Markov chain, some of them empty."""
    successors = np.random.default_rng(0).zipf(1.4, (words, 12)) % words
    rng, sentences = np.random.default_rng(seed), []
    for _ in range(count):
        word, sentence = 0, []
        for _ in range(rng.integers(0, 10)):
            word = successors[word, rng.zipf(1.3) % 12] if rng.random() < 0.9 else rng.integers(words)
            sentence.append(f"w{word}")
        sentences.append(" ".join(sentence))
    return sentences


def read_arpa(text):
    """Return {n-gram: (log10 probability, back-off)}."""
    table, n = {}, 0
    for line in text[text.rindex("\\data\\\n") :].split("\n"):
        fields = line.replace("\t", " ").split(" ")
        fields = [field for field in fields if field]
        if line.startswith("\\") and line.endswith("-grams:"):
            n = int(line[1:-7])
        elif n and len(fields) > 1:
            table[tuple(fields[1 : n + 1])] = float(fields[0]), float(fields[n + 1]) if len(fields) > n + 1 else 0.0
    return table


def log10_prob(table, context, word):
    """Back off as the format defines it."""
    if (*context, word) in table:
        return table[*context, word][0]
    return table.get(context, (0, 0))[1] + log10_prob(table, context[1:], word) if context else -100


def score(table, order, sentence):
    unknown = "<unk>" if ("<unk>",) in table else "<UNK>"
    words = ["<s>", *(word if (word,) in table else unknown for word in sentence.split()), "</s>"]
    return sum(log10_prob(table, tuple(words[max(i - order + 1, 0) : i]), words[i]) for i in range(1, len(words)))


def arpa_of(model, folder):
    """Return a model's export, as `read_arpa` gives it."""
    model.export(folder / "exported.arpa", replace=True)
    return read_arpa((folder / "exported.arpa").read_text())


def assert_same_scores(one, other, texts, tolerance=2e-5):
    np.testing.assert_allclose(one.score_many(texts).log10_prob, other.score_many(texts).log10_prob, atol=tolerance)
