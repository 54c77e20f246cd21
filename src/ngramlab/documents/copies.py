"""Finding copies by hashes of runs of tokens: texts that a model was trained on, and near-copies within a collection.

Either would flatter a held-out figure, so evaluation reports the first, and folds keep the second together.
"""

import string
import unicodedata
from collections.abc import Iterable

import numpy as np
import xxhash
from numpy import uint64

from ngramlab.documents.features.encoded import Encoded, are_words
from ngramlab.estimators.checks import Array
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.hashing import SCRAMBLE

#: A fingerprint is the hash of a run of 8 tokens, of which one in 32 is kept. Models store them, so these are fixed.
_RUN_TOKENS, _SAMPLED_BELOW = 8, np.uint64(2**64 // 32)
#: A text counts as seen if `_SEEN_SHARE` of its fingerprints are known, and it has `_FEWEST_RUNS` of them or more.
_SEEN_SHARE, _FEWEST_RUNS = 0.95, 4
#: A MinHash signature has 8 bands of 4 values. Texts that agree in a whole band are compared.
_BANDS, _BAND_VALUES = 8, 4
#: Near-copies share this much of their pairs of neighbouring words (Jaccard's index).
NEAR = 0.7


def fingerprints(texts: Encoded) -> Array:
    """Return the sorted hashes by which `seen` knows these texts."""
    runs, _, whole = _hashes(texts)
    return np.unique(np.concatenate((runs, whole)))


def seen(texts: Encoded, known: Array) -> Array:
    """Tell, for each text, whether it is one of those that gave the `known` fingerprints, or a passage of one."""
    runs, owner, whole = _hashes(texts)
    sampled = np.bincount(owner, minlength=len(texts))
    found = np.bincount(owner, _are_among(runs, known), len(texts))
    is_passage = (sampled >= _FEWEST_RUNS) & (found >= _SEEN_SHARE * sampled)
    return _are_among(whole, known) | is_passage


def seen_by_format_1(texts: Iterable[str], known: Array) -> Array:
    """Like `seen`, for a classifier of format 1. It kept a hash of each text without case, spaces and punctuation."""
    ignored, hashes = (string.whitespace + string.punctuation).encode(), []
    for text in texts:
        data = (text if text.isascii() else unicodedata.normalize("NFC", text.casefold())).encode(errors="replace")
        hashes.append(xxhash.xxh3_64_intdigest(data.lower().translate(None, ignored) or data) >> 1)
    return _are_among(np.array(hashes, np.int64), known)


def copy_groups(texts: Encoded, overlap: float = NEAR) -> Array:
    """Return for each text the index of the first text in its group of near-copies, which may be its own.

    Near-copies share at least `overlap` of their pairs of words, as estimated from MinHash signatures (Broder, 1997).
    Punctuation is ignored.
    """
    signatures = _signatures(texts)
    first_copy = np.arange(len(texts))
    for band in np.split(signatures, _BANDS, axis=1):
        # Texts with the same band share a bucket, and each is compared with the first in it.
        _, first, bucket = np.unique(band.sum(axis=1), return_index=True, return_inverse=True)
        later = np.flatnonzero(first[bucket] != np.arange(len(texts)))
        earlier = first[bucket[later]]
        is_near = (signatures[later] == signatures[earlier]).mean(axis=1) >= overlap
        _join(earlier[is_near], later[is_near], first_copy)
    return first_copy


def _are_among(hashes: Array, known: Array) -> Array:
    """Tell which hashes are among the `known` ones, which are sorted."""
    places = np.searchsorted(known, hashes).clip(max=len(known) - 1)
    return known[places] == hashes


def _token_hashes(texts: Encoded) -> Array:
    """Return a hash of each token's spelling, so that texts with different vocabularies can be compared."""
    return np.fromiter(map(xxhash.xxh3_64_intdigest, texts.vocabulary.encoded()), np.uint64)


def _hashes(texts: Encoded) -> tuple[Array, Array, Array]:
    """Return the hashes of the sampled runs, the text that each is from, and the hash of each whole text."""
    runs, owner = np.empty((2, len(texts.ids)), np.int64)
    whole = np.empty(len(texts), np.int64)
    size = _hash_runs(_token_hashes(texts), texts.ids, texts.offsets, runs, owner, whole)
    return runs[:size], owner[:size], whole


def _signatures(texts: Encoded) -> Array:
    """Return a row for each text: the least value of each of several hash functions over its pairs of words."""
    random = np.random.default_rng(0)
    multipliers = random.integers(2**32, size=_BANDS * _BAND_VALUES, dtype=np.uint32) | 1
    signatures = np.full((len(texts), len(multipliers)), 2**32 - 1, np.uint32)
    _min_hash(_token_hashes(texts), are_words(texts.vocabulary), texts.ids, texts.offsets, multipliers, signatures)
    return signatures


@kernel
def _mixed(value: uint64) -> uint64:
    """Scramble a number, so that its high bits depend on all of it."""
    return (value ^ (value >> uint64(32))) * SCRAMBLE


@kernel
def _hash_runs(token_hashes: Array, ids: Array, offsets: Array, runs: Array, owner: Array, whole: Array) -> int:
    """Fill the three arrays that `_hashes` returns, and return the number of sampled runs.

    `run` is a rolling hash. Each token shifts it by an eighth of its bits, so it depends on the last eight alone.
    """
    size = 0
    for text in range(len(whole)):
        run = total = uint64(0)
        for i in range(offsets[text], offsets[text + 1]):
            run = (run << uint64(64 // _RUN_TOKENS)) + token_hashes[ids[i]]
            mixed = _mixed(run)
            total = total * uint64(31) + mixed
            if mixed < _SAMPLED_BELOW and i - offsets[text] >= _RUN_TOKENS - 1:
                runs[size] = mixed >> uint64(2)
                owner[size] = text
                size += 1
        whole[text] = total >> uint64(2)
    return size


@kernel
def _min_hash(
    token_hashes: Array, is_word: Array, ids: Array, offsets: Array, multipliers: Array, signatures: Array
) -> None:
    """Lower each text's signature to the least hashes of its pairs of neighbouring words, one for each multiplier.

    Punctuation is skipped, unless the text has nothing else.
    """
    for text in range(len(signatures)):
        own, signature = ids[offsets[text] : offsets[text + 1]], signatures[text]
        has_words = False
        for token in own:
            has_words |= is_word[token]
        previous = uint64(0)
        for token in own:
            if has_words and not is_word[token]:
                continue
            pair = np.uint32(_mixed(previous * SCRAMBLE + token_hashes[token]) >> uint64(32))
            for k in range(len(multipliers)):
                signature[k] = min(signature[k], np.uint32(pair * multipliers[k]))
            previous = token_hashes[token]


@kernel
def _join(some: Array, others: Array, first_copy: Array) -> None:
    """Merge the groups of each pair of texts, by union-find. Every text is left pointing at its group's first."""
    for k in range(len(some)):
        a, b = some[k], others[k]
        while first_copy[a] != a:
            a = first_copy[a]
        while first_copy[b] != b:
            b = first_copy[b]
        first_copy[max(a, b)] = min(a, b)
    for text in range(len(first_copy)):
        first_copy[text] = first_copy[first_copy[text]]
