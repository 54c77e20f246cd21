import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ngramlab.runtime.selection import smallest

NUMBERS = st.floats(width=32, allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0, 1.0000001, -1.0, np.inf])


@given(st.lists(NUMBERS, min_size=1, max_size=30), st.sampled_from([np.float32, np.float64]), st.data())
def test_the_cutoff_is_where_sorting_puts_it(numbers, dtype, data):
    k = data.draw(st.integers(0, len(numbers)))
    values = np.array(numbers, dtype)
    cutoff = smallest(lambda: np.array_split(np.append(values, dtype("nan")), 4), k)
    assert np.count_nonzero(values < cutoff.value) + cutoff.ties == k
    assert cutoff.ties <= np.count_nonzero(values == cutoff.value)
    assert k == 0 or cutoff.value == np.sort(values)[k - 1]
