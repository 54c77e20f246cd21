"""Every query gives what a plain scan of the documents gives, in several scripts, however the index is cut up."""

import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.metrics import BigramAssocMeasures

#: Each script's tokens, and what stands between them. Some tokens begin others, and the last is in no corpus.
SCRIPTS = [
    (["a", "ab", "abc", "b", ",", "zebra"], " "),
    (["дом", "дома", "ёж", "!", "кот"], "\n"),
    (["ο", "οδός", "ώρα", ";", "ζώο"], "  "),
    (["في", "فيل", "بيت", "،", "قمر"], " "),
    (["कि", "किताब", "घर", "।", "जल"], " \t"),
    (["猫", "犬", "の", "。", "鳥"], ""),
    (["<unk>", "<s>", "</s>", "😀", "unseen"], " "),
]


@st.composite
def cases(draw):
    """Return documents and queries as lists of tokens, and a function that writes such a list as text."""
    tokens, gap = draw(st.sampled_from(SCRIPTS))

    def repetitive(choices, most):
        runs = st.tuples(st.lists(st.sampled_from(choices), min_size=1, max_size=3), st.integers(1, 6))
        return st.lists(runs, min_size=1, max_size=most).map(lambda runs: [t for run, n in runs for t in run * n])

    documents = draw(st.lists(repetitive(tokens[:-1], 4), min_size=1, max_size=4))
    end_to_end = [token for document in documents for token in document]
    excerpts = st.tuples(st.integers(0, len(end_to_end) - 1), st.integers(1, 14))
    excerpts = excerpts.map(lambda cut: end_to_end[cut[0] :][: cut[1]])
    queries = draw(st.lists(st.one_of(excerpts, repetitive(tokens, 3)), min_size=1, max_size=4))
    return documents, queries, gap.join


SHARDS = st.sampled_from([5, 16, 1000])


def scan(documents, phrase, matches=str.__eq__):
    """Return (document, position) for each occurrence."""
    return [
        (number, at)
        for number, document in enumerate(documents)
        for at in range(len(document) - len(phrase) + 1)
        if all(map(matches, document[at:], phrase))
    ]


def fits(token, wanted):
    return token.startswith(wanted[:-1]) if wanted.endswith("*") else token == wanted


def check_counts(index, documents, queries, write):
    found = [scan(documents, query) for query in queries]
    phrases = [write(query).upper() for query in queries]
    assert index.count_many(phrases).tolist() == [index.count(phrase) for phrase in phrases] == list(map(len, found))
    assert index.count_documents(phrases).tolist() == [len({number for number, _ in places}) for places in found]


def check_overlap(index, documents, queries, write, size):
    for query, found in zip(
        queries, index.overlap_many(map(write, queries), min_tokens=size, matches=True), strict=True
    ):
        holders = {
            at: {number for number, _ in scan(documents, query[at : at + size])} for at in range(len(query) - size + 1)
        }
        covered = {at + offset for at, numbers in holders.items() if numbers for offset in range(size)}
        held = Counter(number for numbers in holders.values() for number in numbers)
        longest = 0
        for at in range(len(query)):
            while at + longest < len(query) and scan(documents, query[at : at + longest + 1]):
                longest += 1
        assert (found.tokens, found.longest_match, found.covered_tokens) == (len(query), longest, len(covered))
        assert found.covered_share == len(covered) / len(query)
        assert found.found_in == [f"text {number + 1}" for number in sorted(held, key=lambda n: (-held[n], n))]
        marked = "".join(found.text[match.start : match.stop] for match in found.matches)
        assert "".join(marked.split()) == "".join(query[at] for at in sorted(covered))


@given(cases(), SHARDS)
def test_counts(build_in_pieces, case, shard_tokens):
    documents, queries, write = case
    index = build_in_pieces(map(write, documents), shard_tokens)
    assert (index.info().documents, index.info().tokens) == (len(documents), sum(map(len, documents)))
    check_counts(index, documents, queries, write)


@settings(max_examples=80)
@given(cases(), SHARDS, st.integers(1, 6))
def test_overlap(build_in_pieces, case, shard_tokens, size):
    documents, queries, write = case
    check_overlap(build_in_pieces(map(write, documents), shard_tokens), documents, queries, write, size)


@pytest.mark.usefixtures("uncompiled")
def test_uncompiled_searches_give_the_same(build_in_pieces):
    documents = [list("abababcab"), list("cabab"), list("bbb")]
    queries = [list("ab"), list("abcabab"), list("bbbbbb"), list("zab")]
    index = build_in_pieces(map(" ".join, documents))
    check_counts(index, documents, queries, " ".join)
    check_overlap(index, documents, queries, " ".join, 3)


@given(cases(), SHARDS, st.data())
def test_find(build_in_pieces, case, shard_tokens, data):
    documents, queries, write = case
    index = build_in_pieces([write(document).upper() for document in documents], shard_tokens)
    spaced = write("ab") != "ab"
    pattern = [
        data.draw(st.sampled_from([token, "*", token[0] + "*" if spaced and token[0].isalpha() else token]))
        for token in queries[0][:4]
    ]
    sort, top = data.draw(st.sampled_from(["text", "left", "right"])), data.draw(st.sampled_from([None, 1, 3]))
    width = data.draw(st.sampled_from([0, 7, 500]))

    def sides(place):
        document, at = documents[place[0]], place[1]
        return document[:at], document[at : at + len(pattern)], document[at + len(pattern) :]

    def neighbours(place):
        before, _, after = sides(place)
        specials = {"<unk>": b"\0", "<s>": b"\1", "</s>": b"\2"}
        return [specials.get(t, t.encode()) for t in {"text": [], "left": before[::-1], "right": after}[sort][:8]]

    def shown(tokens):
        return (" " if spaced else "").join(tokens).upper()

    places = scan(documents, pattern, fits)
    found = index.find(write(pattern), sort=sort, top=top, width=width)
    assert (found.occurrences, found.documents) == (len(places), len({number for number, _ in places}))
    for hit, place in zip(found, sorted(places, key=neighbours)[:top], strict=True):
        before, match, after = sides(place)
        assert (hit.source, hit.line) == (f"text {place[0] + 1}", 1 + write([*before, ""]).count("\n"))
        assert hit.match == shown(match)
        assert hit.left == shown([*before, ""])[::-1][:width][::-1].lstrip()
        assert hit.right == shown(["", *after])[:width].rstrip()


@given(cases(), SHARDS)
def test_next(build_in_pieces, case, shard_tokens):
    documents, queries, write = case
    index = build_in_pieces(map(write, documents), shard_tokens)
    for query in queries:
        context = next(query[at:] for at in range(len(query) + 1) if scan(documents, [*query[at:], "*"], fits))
        following = Counter(documents[n][at + len(context)] for n, at in scan(documents, [*context, "*"], fits))
        found = index.next(write(query), top=None)
        assert {row.token: row.probability for row in found} == {t: n / following.total() for t, n in following.items()}
        assert [row.count for row in found] == sorted(following.values(), reverse=True)
        assert {row.context_tokens for row in found} == {len(context)}


@given(cases(), SHARDS, st.integers(1, 4), st.sampled_from(["both", "left", "right"]))
def test_collocates(build_in_pieces, case, shard_tokens, window, side):
    documents, queries, write = case
    index = build_in_pieces(map(write, documents), shard_tokens)
    node = queries[0][:2]
    places = scan(documents, node)
    left, right = range(-window, 0), range(len(node), len(node) + window)
    offsets = {"both": [*left, *right], "left": left, "right": right}[side]
    windows = {(n, at + offset) for n, at in places for offset in offsets if 0 <= at + offset < len(documents[n])}
    near, everywhere = Counter(documents[n][at] for n, at in windows), Counter(t for d in documents for t in d)
    attracted = [t for t in near if near[t] * everywhere.total() > everywhere[t] * len(windows)]
    measures = {
        "log-likelihood": lambda t: BigramAssocMeasures.likelihood_ratio(
            near[t], (len(windows), everywhere[t]), everywhere.total()
        ),
        "mutual-information": lambda t: BigramAssocMeasures.pmi(
            near[t], (len(windows), everywhere[t]), everywhere.total()
        ),
        "log-dice": lambda t: 14 + math.log2(BigramAssocMeasures.dice(near[t], (len(places), everywhere[t]), 1)),
    }
    for measure, score in measures.items():
        found = index.collocates(write(node), window=window, side=side, measure=measure, min_count=1, top=None)
        expected = {t: score(t) for t in attracted if any(map(str.isalnum, t))}
        assert {row.token: row.score for row in found} == pytest.approx(expected, abs=1e-9)
        assert all((row.count, row.corpus_count) == (near[row.token], everywhere[row.token]) for row in found)
        assert [row.score for row in found] == sorted((row.score for row in found), reverse=True)
