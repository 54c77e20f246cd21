import re

import numpy as np
import pytest

from ngramlab.estimators.features import PolynomialFeatures
from ngramlab.estimators.linear.regression import LeastSquares

DIGITS = dict.fromkeys(["Norris", "Pontius", "NoInt1", "NoInt2", "Longley"], 9)
DIGITS |= dict.fromkeys(["Filip", *(f"Wampler{n}" for n in range(1, 6))], 5.5)


def correct_digits(path):
    """Return the fewest correct digits among the coefficients, and among the standard errors."""
    text = path.read_text()
    certified = np.array(re.findall(r"^\s*B(\d+)\s+(\S+)\s+(\S+)\s*$", text, re.MULTILINE), float)
    table = np.loadtxt(text.splitlines()[60:])
    intercept = certified[0, 0] == 0
    X = table[:, 1:]
    if X.shape[1] == 1:
        X = PolynomialFeatures(int(certified[-1, 0])).fit_transform(X)
    model = LeastSquares(fit_intercept=intercept).fit(X, table[:, 0])
    found = np.c_[np.r_[model.intercept_, model.coef_], np.r_[model.intercept_standard_error_, model.standard_errors_]]
    truth = certified[:, 1:]
    errors = np.abs(found[0 if intercept else 1 :] - truth) / np.where(truth == 0, 1, np.abs(truth))
    return -np.log10(np.maximum(errors.max(axis=0), 1e-15))


@pytest.mark.parametrize("name", DIGITS)
def test_coefficients_and_standard_errors_have_the_certified_digits(real_data, name):
    assert correct_digits(real_data("nist") / "linear" / f"{name}.dat").min() >= DIGITS[name]
