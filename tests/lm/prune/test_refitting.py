"""The refitted probabilities of `prune --size`, against the manual's formulas worked out on dictionaries."""

from collections import Counter

import pytest
from exchanging import arpa_of, lines, log10_prob

from ngramlab import LanguageModel

ORDER, PRIOR = 3, 0.3
TEXT = lines(1, 80, words=12)


def expected_counts(table, counts, tokens):
    """Draw a token after each context that `counts` holds. Return N and T."""
    N = {h: 0 if h[-1] == "</s>" else counts[h] for h in table if len(h) < ORDER}
    N["<s>",], N[()] = counts["</s>",], tokens
    longest = {h: N[h] - sum(N[g] for g in N if g and g[1:] == h) for h in N}
    T = Counter()
    for gram in table:
        h, w = gram[:-1], gram[-1]
        for g, draws in longest.items():
            if g[max(len(g) - len(h), 0) :] == h and w != "<s>":
                T[gram] += draws * 10 ** log10_prob(table, g, w)
    return N, T


def refitted(h, kept, table, N, T):
    """Return p(w | h) for each kept hw."""

    def followers(context):
        return [gram[-1] for gram in kept if gram[:-1] == context and gram[-1] != "<s>"]

    def backing_off(context):
        return N[context] - sum(T[*context, w] for w in followers(context))

    longer = [g for g in kept if len(g) < ORDER and g[1:] == h]
    retries = {g: backing_off(g) / (1 - sum(T[*h, w] for w in followers(g)) / N[h]) if N[g] else 0 for g in longer}
    starting_here = N[h] - sum(N[g] for g in longer)
    old, p = {w: 10 ** table[*h, w][0] for w in followers(h)}, {}
    for w in old:
        count = T[*h, w] - sum(T[*g, w] for g in longer if w in followers(g))
        draws = starting_here + sum(retries[g] for g in longer if w not in followers(g))
        p[w] = (count + PRIOR * old[w]) / (draws + PRIOR)
    rest = (backing_off(h) + PRIOR * (1 - sum(old.values()))) / (starting_here + sum(retries.values()) + PRIOR)
    return {w: share / (sum(p.values()) + rest) for w, share in p.items()}


@pytest.mark.parametrize("size", [40, 120])
def test_refitting_follows_its_formulas(tmp_path, size):
    model = LanguageModel.train(TEXT, order=ORDER, pretokenized=True)
    table, pruned = arpa_of(model, tmp_path), arpa_of(model.prune(size=size), tmp_path)
    assert len(table) > 1.5 * size
    padded = [["<s>", *line.split(), "</s>"] for line in TEXT]
    T = Counter(tuple(s[i : i + n]) for s in padded for n in (1, 2) for i in range(len(s) - n + 1))
    for _ in range(2):
        N, T = expected_counts(table, T, model.info().tokens)
    for h in {gram[:-1] for gram in pruned}:
        expected = refitted(h, pruned, table, N, T)
        assert {w: 10 ** pruned[*h, w][0] for w in expected} == pytest.approx(expected, rel=1e-3), h
