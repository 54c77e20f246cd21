"""The choices and defaults of authorship. The commands read them too, so this module imports nothing."""

from typing import NamedTuple


class Share(NamedTuple):
    """A scorer's share of the verdict on a short text and on a long one. The SVM needs length; likelihood does not."""

    short: float
    long: float


#: The lengths, in tokens, between which the shares change.
SHORT_TOKENS, LONG_TOKENS = 50, 700
#: Every method has these two scorers, since the test of fit needs them.
_ALWAYS = {"likelihood": Share(0, 0), "grammar": Share(0, 0)}
#: Each method's scorers. The first gives the evidence.
METHODS: dict[str, dict[str, Share]] = {
    "combined": {
        "svm": Share(0.28, 0.78),
        "likelihood": Share(0.63, 0.14),
        "cosine-delta": Share(0.03, 0.02),
        "delta": Share(0.02, 0.02),
        "grammar": Share(0.04, 0.04),
    },
    "svm": {"svm": Share(1, 1)} | _ALWAYS,
    "likelihood": {"likelihood": Share(0.9, 0.8), "grammar": Share(0.1, 0.2)},
    "cosine-delta": {"cosine-delta": Share(1, 1)} | _ALWAYS,
    "delta": {"delta": Share(1, 1)} | _ALWAYS,
}
DEFAULT_METHOD = "combined"

#: The prior probability that none of the candidates wrote a text. A model of format 1 keeps the one it was made for.
UNLISTED, FORMAT_1_UNLISTED = 0.3, 0.1
MOST_UNLISTED = 0.999
#: What stands in a table for the answer that no candidate wrote a text.
NOBODY = "(none of these)"
#: An answer above this probability counts as sure.
SURE = 0.9
#: The usual forensic words for a likelihood ratio, with the least log10 ratio of each. Less is "cannot tell".
STRENGTHS = {"very strong": 3.0, "strong": 2.0, "moderate": 1.0, "weak": 0.3}
#: The expected length, in words, of one author's part of a divided text.
RUN_WORDS = 400
#: The order of `compare`'s models, by unit.
COMPARE_ORDERS = {"word": 2, "char": 4}

#: The distances between word frequencies, with their names in print.
DISTANCES = {"cosine": "Cosine Delta", "burrows": "Burrows's Delta", "eder": "Eder's Delta", "min-max": "Min-max"}
DEFAULT_DISTANCE = "cosine"
#: How many of the commonest words a tree uses by default.
TREE_WORDS = 2000
