"""Slow and obvious n-gram models on dictionaries: the oracle for the compiled ones."""

import random
from collections import Counter, defaultdict

from hypothesis import strategies as st

sentences = st.lists(st.lists(st.sampled_from("abcdef"), max_size=9), min_size=1, max_size=25).filter(any)


def lines(corpus):
    return [" ".join(sentence) for sentence in corpus]


def zipf_corpus(seed, size=400, words=150):
    """Sentences in which each word favours a few successors, so that every order has counts of 1, 2, 3 and more."""
    rng = random.Random(seed)
    corpus = []
    for _ in range(size):
        sentence, word = [], 0
        for _ in range(rng.randint(1, 12)):
            word = (word * 7 * (rng.random() < 0.7) + int(rng.paretovariate(0.9))) % words
            sentence.append(f"w{word}")
        corpus.append(sentence)
    return corpus


def count(corpus, order):
    counts = Counter()
    for sentence in corpus:
        tokens = ["<s>", *sentence, "</s>"]
        for n in range(1, order + 1):
            counts.update(tuple(tokens[i : i + n]) for i in range(len(tokens) - n + 1))
    return counts


class KneserNey:
    """Interpolated modified Kneser-Ney, with count thresholds."""

    def __init__(self, corpus, order, thresholds=()):
        raw = count(corpus, order)
        lefts = Counter(gram[1:] for gram in raw)
        self.order = order
        self.a = {g: c if len(g) == order or g[0] == "<s>" else lefts[g] for g, c in raw.items() if g != ("<s>",)}
        limit = [*thresholds, *(thresholds[-1:] or [0]) * order]
        self.kept = {g for g in self.a if raw[g] > limit[len(g) - 1] or g == ("</s>",)}
        self.vocabulary = {g[0] for g in self.kept if len(g) == 1} | {"<unk>"}
        self.children = defaultdict(list)
        for gram in self.a:
            self.children[gram[:-1]].append(gram)
        self.discounts = [self._discounts(n) for n in range(1, order + 1)]

    def _discounts(self, n):
        t = Counter(a for gram, a in self.a.items() if len(gram) == n)
        if t[1] and t[2] and t[3]:
            y = t[1] / (t[1] + 2 * t[2])
            found = [k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3)]
            if all(0 < d <= k for k, d in enumerate(found, 1)):
                return found
        return [0.5, 1, 1.5]

    def p(self, word, context):
        lower = self.p(word, context[1:]) if context else 1 / len(self.vocabulary)
        grams = self.children[context]
        if not grams:
            return lower
        z = sum(self.a[g] for g in grams)
        left = {g: self.a[g] - self.discounts[len(context)][min(self.a[g], 3) - 1] for g in grams if g in self.kept}
        return left.get((*context, word), 0) / z + (1 - sum(left.values()) / z) * lower

    def probabilities(self, sentence):
        tokens = ["<s>", *(word if word in self.vocabulary else "<unk>" for word in sentence), "</s>"]
        return [self.p(tokens[i], tuple(tokens[max(i - self.order + 1, 0) : i])) for i in range(1, len(tokens))]
