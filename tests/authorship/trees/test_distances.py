import numpy as np
import pytest

from ngramlab import AuthorModel, InputError

# Of ten words, a is 5, 3 and 4, so its z-scores are 1, -1, 0; b is 1, 5 and 3, so its are -1, 1, 0.
TEXTS = ["A a a a a, b p q r s.", "a a a b b b b b t u", "a a a a b b b v w x"]


@pytest.mark.parametrize(
    ("distance", "first_to_second", "first_to_third"),
    [
        ("burrows", (2 + 2) / 2, (1 + 1) / 2),
        ("eder", 2 * 3 / 2 + 2 * 2 / 2, 1 * 3 / 2 + 1 * 2 / 2),
        ("min-max", 1 - (3 + 1) / (5 + 5), 1 - (4 + 1) / (5 + 3)),
    ],
)
def test_distances_on_paper(distance, first_to_second, first_to_third):
    tree = AuthorModel.tree(TEXTS, words=2, distance=distance)
    assert tree.words == ["a", "b"] and tree.frequencies.tolist() == [[0.5, 0.1], [0.3, 0.5], [0.4, 0.3]]
    assert tree.distances[0] == pytest.approx([0, first_to_second, first_to_third])
    assert (tree.leaves[0].nearest, tree.leaves[0].distance) == ("text 3", pytest.approx(first_to_third))


def test_cosine_delta_on_paper():
    # The z-scores of a are 1, -1, 0, and those of b are 0, -1, 1.
    tree = AuthorModel.tree(["a a a a a b b p q r", "a a a b s t u v w x", "a a a a b b b y z o"], words=2)
    assert tree.distances[0] == pytest.approx([0, 1 + 1 / np.sqrt(2), 1])


def test_culling_comes_before_the_count_of_words():
    texts = ["x x x x x a b c", "a a b c", "a b b d"]
    assert [AuthorModel.tree(texts, words=2, culling=c).words for c in (0, 100)] == [["x", "a"], ["a", "b"]]
    assert AuthorModel.tree(texts, culling=66).words == ["a", "b", "c"]


@pytest.mark.parametrize("distance", ["burrows", "eder", "cosine", "min-max"])
def test_copies_are_at_no_distance(distance):
    assert AuthorModel.tree([TEXTS[0], TEXTS[0], TEXTS[1]], distance=distance).distances[0, 1] == pytest.approx(0)
    assert np.isfinite(AuthorModel.tree([TEXTS[0]] * 3, distance=distance).distances).all()


def test_too_little_is_refused():
    with pytest.raises(InputError, match="from 3"):
        AuthorModel.tree(TEXTS[:2])
    with pytest.raises(InputError, match="text 4 has no words"):
        AuthorModel.tree([*TEXTS, "?!"])
    with pytest.raises(InputError, match="--culling"):
        AuthorModel.tree(["a b", "c d", "e f"], culling=50)
