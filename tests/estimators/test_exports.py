import subprocess
import sys

import pytest

from ngramlab import estimators


def test_every_public_name_loads_and_hides_no_module():
    for name in estimators.__all__:
        assert getattr(estimators, name).__name__ == name
    assert {"LeastSquares", "bootstrap", "entropy"} <= set(dir(estimators))
    with pytest.raises(AttributeError):
        _ = estimators.Nothing


def test_importing_the_package_loads_no_library():
    code = "import sys, ngramlab.estimators; print({'numpy', 'scipy', 'numba'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
