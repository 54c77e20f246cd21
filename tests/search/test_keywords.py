import math
import random
from collections import Counter
from pathlib import Path

import pytest
from scipy.stats import chi2_contingency

from ngramlab import InputError, UsageError, find_keywords, plot_result


def test_scores_are_scipys_and_each_side_is_ranked():
    chance, words = random.Random(0), [*"abcdefgh", "!"]
    target = chance.choices(words[1:], range(1, 9), k=900)
    reference = chance.choices(words, range(9, 0, -1), k=2000)
    found = find_keywords([" ".join(target).upper()], [" ".join(reference)], top=None)
    own, other = Counter(target), Counter(reference)
    assert (found.target_tokens, found.reference_tokens) == (900, 2000)
    assert sorted(word.token for word in found) == words[:-1]
    for word in found:
        a, b = own[word.token], other[word.token]
        test = chi2_contingency([[a, 900 - a], [b, 2000 - b]], correction=False, lambda_="log-likelihood")
        assert (word.count, word.reference_count, word.score) == (a, b, pytest.approx(test.statistic))
        assert word.log_ratio == pytest.approx(math.log2((a or 0.5) / 900 / (b / 2000)))
        assert word.key_in == ("target" if word.log_ratio > 0 else "reference")
    assert list(found) == sorted(found, key=lambda word: (word.key_in != "target", -word.score))
    assert [word.token for word in find_keywords([" ".join(target)], [" ".join(reference)], top=1)] == ["h", "a"]


def test_zeta_counts_segments_so_a_burst_does_not_win():
    # The target's segments: "sea ahab ahab", "ahab ahab sea", and from the short ones "sea a b". "ahab", "c" are left.
    target = ["sea ahab ahab ahab ahab sea ahab", "sea a", "b c"]
    found = find_keywords(target, ["land a b land c d"], method="zeta", segment_tokens=3)
    expected = {"sea": 1, "ahab": 2 / 3, "land": -1, "c": -0.5, "d": -0.5, "a": -1 / 6, "b": -1 / 6}
    assert [word.token for word in found] == list(expected)
    assert [word.score for word in found] == pytest.approx(list(expected.values()))
    assert find_keywords(target, ["land a b land c d"])[0].token == "ahab"


def test_small_collections_get_smaller_segments():
    assert find_keywords(["a b " * 50], ["b c " * 500], method="zeta").segment_tokens == 10


def test_the_plot_has_a_bar_for_each_word_and_keeps_text_as_text():
    found = find_keywords(["$x$ $x$ sea"], ["land land sea sea"], pretokenized=True)
    left, right = plot_result(found).axes
    assert [label.get_text() for label in left.get_yticklabels()] == [r"\$x\$"]
    assert [bar.get_width() for bar in right.patches] == [word.score for word in found[1:]]


def test_the_plot_tells_two_long_paths_apart(tmp_path):
    for name in ("hamilton", "madison"):
        (tmp_path / f"{name}.txt").write_text(f"{name} wrote")
    figure = plot_result(find_keywords(tmp_path / "hamilton.txt", tmp_path / "madison.txt"))
    assert [Path(axes.get_title("left")).name for axes in figure.axes] == ["hamilton.txt", "madison.txt"]


def test_what_cannot_be_compared_is_refused():
    with pytest.raises(InputError, match="no text"):
        find_keywords(["a"], [" "])
    with pytest.raises(InputError, match="smaller --segment-tokens"):
        find_keywords(["a b"], ["a c"], method="zeta", segment_tokens=5)
    with pytest.raises(UsageError, match="Only Zeta"):
        find_keywords(["a b"], ["a c"], segment_tokens=5)
