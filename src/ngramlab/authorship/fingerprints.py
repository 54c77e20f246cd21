"""Recognising a text, or a passage of one, that was trained on, from a sample of its runs of words."""

import numpy as np
import xxhash
from numpy import uint64

from ngramlab.documents.features.encoded import Encoded
from ngramlab.estimators.checks import Array
from ngramlab.runtime.compiled import kernel

#: Runs of 8 tokens are hashed, and one in 32 is kept.
_RUN, _SAMPLED_BELOW = 8, np.uint64(2**64 // 32)
#: A text counts as seen if this share of its sampled runs is, and it has enough of them.
_SEEN_SHARE, _FEWEST_RUNS = 0.95, 4


def fingerprints(texts: Encoded) -> Array:
    """Return the sorted hashes by which `seen` knows these texts."""
    runs, _, whole = _hashes(texts)
    return np.unique(np.concatenate((runs, whole)))


def seen(texts: Encoded, known: Array) -> Array:
    """Tell, for each text, whether it is one of those that gave the fingerprints, or a passage of one."""
    runs, owner, whole = _hashes(texts)
    found, same = (known[np.searchsorted(known, hashes) % len(known)] == hashes for hashes in (runs, whole))
    hits, sampled = np.bincount(owner, found, len(texts)), np.bincount(owner, minlength=len(texts))
    return same | ((sampled >= _FEWEST_RUNS) & (hits >= _SEEN_SHARE * sampled))


def _hashes(texts: Encoded) -> tuple[Array, Array, Array]:
    tokens = np.fromiter(map(xxhash.xxh3_64_intdigest, texts.vocabulary.encoded()), np.uint64)
    runs, whole = np.empty((len(texts.ids) + 1, 2), np.int64), np.empty(len(texts), np.int64)
    size = _roll(tokens, texts.ids, texts.offsets, runs, whole)
    return runs[:size, 0], runs[:size, 1], whole


@kernel
def _roll(tokens: Array, ids: Array, offsets: Array, runs: Array, whole: Array) -> int:
    """Write the sampled runs' (hash, text) and each text's hash. A token is shifted out of `run` after `_RUN` steps."""
    size = 0
    for text in range(len(whole)):
        run = total = uint64(0)
        for i in range(offsets[text], offsets[text + 1]):
            run = (run << uint64(64 // _RUN)) + tokens[uint64(ids[uint64(i)])]
            mixed = (run ^ (run >> uint64(32))) * uint64(0x9E3779B97F4A7C15)
            total = total * uint64(31) + mixed
            runs[size, 0], runs[size, 1] = mixed >> uint64(2), text
            size += (mixed < _SAMPLED_BELOW) & (i >= offsets[text] + _RUN - 1)
        whole[text] = total >> uint64(2)
    return size
