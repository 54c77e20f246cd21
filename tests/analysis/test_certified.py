"""NIST's Statistical Reference Datasets, through the command."""

import re

import numpy as np
import pytest

#: Name -> the options of its model, and the digits that must be right.
REGRESSIONS = {
    "Norris": ((), 9),
    "Pontius": (("--degree", 2), 9),
    "NoInt1": (("--no-intercept",), 9),
    "NoInt2": (("--no-intercept",), 9),
    "Longley": ((), 9),
    "Filip": (("--degree", 10), 5.5),
    **{f"Wampler{i}": (("--degree", 5), 5.5) for i in range(1, 6)},
}
SAMPLES = ["Lew", "Lottery", "Mavro", "Michelso", "NumAcc1", "NumAcc2", "NumAcc3", "NumAcc4"]


def digits(found, certified):
    found, certified = np.array(found), np.array(certified, dtype=float)
    return -np.log10(np.max(np.abs(found - certified) / np.where(certified, np.abs(certified), 1)) + 1e-15)


@pytest.mark.parametrize("name", REGRESSIONS)
def test_regressions_have_their_certified_digits(ngram, real_data, name):
    text = (real_data("nist") / "linear" / f"{name}.dat").read_text()
    certified = np.array(re.findall(r"^ +B\d+ +(\S+) +(\S+)", text, re.MULTILINE))
    options, wanted = REGRESSIONS[name]
    table = text.rpartition("Data:")[2]
    found = ngram("stats", "regress", "-", "--json", *options, stdin=table).records[0]["coefficients"]
    assert digits([c["estimate"] for c in found], certified[:, 0]) >= wanted
    assert digits([c["standard_error"] for c in found], certified[:, 1]) >= wanted


@pytest.mark.parametrize("name", SAMPLES)
def test_samples_are_as_accurate_as_two_passes(ngram, real_data, name):
    text = (real_data("nist") / "univariate" / f"{name}.dat").read_text()
    mean, deviation, autocorrelation = re.findall(r"^Sample .*: +(\S+)", text, re.MULTILINE)
    lines = text.rpartition("---\n")[2].splitlines()
    found = ngram("stats", "describe", "-", "--json", stdin="\n".join(lines)).records[0]
    x = np.loadtxt(lines)
    assert found["count"] == len(x)
    assert digits(found["mean"], mean) >= digits(x.mean(), mean)
    assert digits(found["standard_deviation"], deviation) >= digits(x.std(ddof=1), deviation)
    assert digits(found["autocorrelation"], autocorrelation) > 9
