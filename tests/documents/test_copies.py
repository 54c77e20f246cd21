import numpy as np

from ngramlab.documents.copies import copy_groups, fingerprints, seen
from ngramlab.documents.features.encoded import Encoded


def random_words(seed, count):
    return [f"w{number}" for number in np.random.default_rng(seed).integers(5000, size=count)]


def test_a_text_and_its_passages_are_seen_and_other_texts_are_not():
    book, other = random_words(0, 5000), random_words(1, 1000)
    known = fingerprints(Encoded.of([" ".join(book), "A short note."]))
    asked = [" ".join(book[1000:2000]), "a short  note.", " ".join(other), " ".join(book[:500] + other), "A note."]
    assert seen(Encoded.of(asked), known).tolist() == [True, True, False, False, False]


def test_near_copies_share_the_number_of_the_first_of_them():
    post = random_words(0, 200)
    edited = ["Re:", *post[:100], "changed", *post[101:]]
    half_alike = post[:100] + random_words(1, 100)
    texts = ["Hello there", " ".join(post), "hello, THERE!", " ".join(half_alike), " ".join(edited), "???", "!!!"]
    assert copy_groups(Encoded.of(texts)).tolist() == [0, 1, 0, 3, 1, 5, 6]


def test_different_short_texts_from_few_words_are_not_copies():
    texts = [f"{a} {b} {c}" for a in "abcdefgh" for b in "ijklmnop" for c in "qrstuvwx"]
    assert len(np.unique(copy_groups(Encoded.of(texts)))) >= 0.97 * len(texts)
