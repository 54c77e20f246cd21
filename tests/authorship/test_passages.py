import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ngramlab.authorship.passages import Passages, divide
from ngramlab.authorship.views import Views


@given(st.lists(st.lists(st.integers(20, 400), min_size=1, max_size=5), min_size=2, max_size=4))
def test_folds_hold_out_whole_works_and_never_a_whole_author(authors):
    sizes, codes = np.concatenate(authors), np.repeat(np.arange(len(authors)), list(map(len, authors)))
    views = Views.of(["a " * size for size in sizes])
    passages = Passages.of(views.written.offsets, codes, np.arange(len(sizes)))
    work = np.searchsorted(views.written.offsets, passages.bounds[:-1], "right") - 1
    assert set(views.written.offsets) <= set(passages.bounds) and (np.diff(passages.bounds) > 0).all()
    for w, code in enumerate(codes):
        assert len(set(passages.fold[work == w])) == 1 or len(authors[code]) == 1
        assert len(set(passages.fold[passages.codes == code])) > 1
    merged = passages.merged(4)
    rows = np.searchsorted(merged.bounds, passages.bounds[:-1], "right") - 1
    assert (merged.fold[rows] == passages.fold).all() and (merged.codes[rows] == passages.codes).all()


def test_division_on_paper():
    bounds, owner = divide(np.array([0, 10, 10, 13]), np.array([3, 1, 1]))
    assert bounds.tolist() == [0, 3, 6, 10, 10, 13] and owner.tolist() == [0, 0, 0, 1, 2]
