import math

import numpy as np
import pytest

from ngramlab import AuthorModel


def test_plain_likelihood_on_paper():
    random = np.random.default_rng(0)
    one, other, new = ("".join(random.choice(list("abc"), 600, p=p)) for p in ([0.6, 0.3, 0.1], None, [0.5, 0.3, 0.2]))
    (result,) = AuthorModel.compare([new], {"one": [one], "other": [other]}, unit="char", order=1)
    # Each of three letters loses 1.5, which is shared among them, the end and the unknown token.
    expected = sum(math.log10((one.count(letter) - 1.5 + 4.5 / 5) / 600) for letter in new)
    fit = next(fit for fit in result.candidates if fit.candidate == "one")
    assert fit.log10_likelihood == pytest.approx(expected, rel=1e-5)
    assert fit.bits_per_char == pytest.approx(-expected * math.log2(10) / 600, rel=1e-5)


def test_compare_corrects_the_federalist_verdict(real_data):
    folder = real_data("federalist")
    results = AuthorModel.compare(folder / "disputed", [folder / "known/hamilton", folder / "known/madison"])
    assert [(result.label, result.plain_label) for result in results] == [("madison", "hamilton")] * 12
