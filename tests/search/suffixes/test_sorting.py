import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ngramlab.search.suffixes.shards import sort_shard
from ngramlab.search.suffixes.sorting import sort_suffixes

# Repeats of short runs are what makes suffixes hard to tell apart.
RUNS = st.tuples(st.lists(st.integers(0, 3), min_size=1, max_size=4), st.integers(1, 12))
SEQUENCES = st.lists(RUNS, max_size=6).map(lambda runs: [symbol for run, times in runs for symbol in run * times])


def plainly_sorted(symbols, start, stop):
    return sorted(range(stop - start), key=lambda i: symbols[start + i :])


def test_banana():
    assert sort_suffixes(np.array(list(b"banana"), np.int32)).tolist() == [5, 3, 1, 0, 4, 2]


@settings(max_examples=150)
@given(SEQUENCES)
def test_the_order_is_that_of_comparing_whole_suffixes(symbols):
    assert sort_suffixes(np.array(symbols, np.int32)).tolist() == plainly_sorted(symbols, 0, len(symbols))


def test_a_fibonacci_word_which_recurses_deepest_is_sorted():
    shorter, word = [0], [0, 1]
    while len(word) < 1500:
        shorter, word = word, word + shorter
    assert sort_suffixes(np.array(word, np.int32)).tolist() == plainly_sorted(word, 0, len(word))


@settings(max_examples=150)
@given(SEQUENCES, st.integers(1, 20))
def test_a_shard_is_in_the_order_of_suffixes_that_run_past_its_end(symbols, size):
    stream = np.array(symbols, np.int32)
    for start in range(0, len(symbols), size):
        stop = min(start + size, len(symbols))
        found = sort_shard(lambda first, last: stream[first:last], start, stop)
        assert found.tolist() == plainly_sorted(symbols, start, stop)
