"""How much of a text repeats itself. A text that loops has a low perplexity, and would otherwise rank first.

A token counts as repeated if it lies in a window of consecutive tokens that came before in the same text. A phrase
said n times over therefore scores (n - 1) / n. Only the last few thousand windows are remembered, so length alone adds
nothing.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.lm.query.scores import Scores
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.hashing import SCRAMBLE
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, START, UNKNOWN

_WINDOW_WORDS, _WINDOW_CHARS = 4, 16
_LONGEST_WINDOW = 64
_SLOT_BITS = 12


def window_lengths(scores: Scores, tokenizer: Tokenizer) -> NDArray[np.int64]:
    """Return each text's window in tokens: four words, or else as many tokens as make about sixteen characters.

    A subword may be a whole word or a third of a character, so no one number of them suits all texts. A window has
    from 4 to 64 tokens.
    """
    if tokenizer.unit == "word" and not tokenizer.subwords:
        return np.full(len(scores), _WINDOW_WORDS, np.int64)
    return (_WINDOW_CHARS * scores.tokens // np.maximum(scores.chars, 1)).clip(_WINDOW_WORDS, _LONGEST_WINDOW)


def repeated_shares(ids: Ids, offsets: NDArray[np.int64], windows: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the share of repeated tokens in each text. Text d is `ids[offsets[d]:offsets[d + 1]]`."""
    shares = np.zeros(len(offsets) - 1)
    _measure(ids, offsets, windows, SCRAMBLE ** windows.astype(np.uint64), shares)
    return shares


@kernel
def _measure(
    ids: Ids,
    offsets: NDArray[np.int64],
    windows: NDArray[np.int64],
    powers: NDArray[np.uint64],
    shares: NDArray[np.float64],
) -> None:
    """Fill in each text's share of repeated tokens. `powers` has M^w for each text's window length w.

    With H(t) the polynomial hash of the first t tokens, the window that ends at t has the hash H(t) - H(t - w) M^w.
    """
    recent_hashes = np.zeros(_LONGEST_WINDOW, np.uint64)
    last_hash = np.zeros(1 << _SLOT_BITS, np.uint64)
    last_text = np.full(1 << _SLOT_BITS, -1)
    for text in range(len(shares)):
        window = windows[text]
        so_far = recent_hashes[0] = uint64(0)
        tokens = repeated = known_in_a_row = since_repeat = 0
        for i in range(offsets[text], offsets[text + 1]):
            token = ids[uint64(i)]
            if token == START or token == END:  # noqa: SIM109
                continue
            tokens += 1
            since_repeat += 1
            known_in_a_row = 0 if token == UNKNOWN else known_in_a_row + 1  # Two unknown words need not be the same.
            so_far = (so_far + uint64(token)) * SCRAMBLE
            hashed = so_far - recent_hashes[uint64((tokens - window) % _LONGEST_WINDOW)] * powers[text]
            recent_hashes[uint64(tokens % _LONGEST_WINDOW)] = so_far
            if known_in_a_row < window:
                continue
            slot = hashed >> uint64(64 - _SLOT_BITS)
            if last_hash[slot] == hashed and last_text[slot] == text:
                repeated += min(since_repeat, window)
                since_repeat = 0
            last_hash[slot], last_text[slot] = hashed, text
        shares[text] = repeated / max(tokens, 1)
