"""How much of a text repeats itself. A language model loves a loop, so perplexity alone would rank it first.

A token counts as repeated if it lies in a run of `window` tokens that came before in the same text. A phrase said n
times over therefore scores (n - 1) / n. Only the last few thousand runs are remembered, so length alone adds nothing.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import kernel
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import END, START, UNKNOWN

#: The length of a run, by the unit of the tokens. Sixteen characters are about four words.
WINDOWS = {"word": 4, "char": 16}

_SLOT_BITS = 12
_MULTIPLIER = 0x9E3779B97F4A7C15


def repeated_shares(ids: Ids, offsets: NDArray[np.int64], window: int) -> NDArray[np.float64]:
    """Return the share of repeated tokens in each text. Text d is `ids[offsets[d]:offsets[d + 1]]`."""
    shares = np.zeros(len(offsets) - 1)
    _measure(ids, offsets, window, shares)
    return shares


@kernel
def _measure(ids: Ids, offsets: NDArray[np.int64], window: int, shares: NDArray[np.float64]) -> None:
    # A run's hash is that of its tokens' ids, each shifted by its place. Older tokens drop out at the top.
    shift = uint64(64 // window)
    last_hash = np.zeros(1 << _SLOT_BITS, np.uint64)
    last_text = np.full(1 << _SLOT_BITS, -1)
    for text in range(len(shares)):
        run = uint64(0)
        tokens = repeated = known_in_a_row = since_repeat = 0
        for i in range(offsets[text], offsets[text + 1]):
            token = ids[uint64(i)]
            if token == START or token == END:  # noqa: SIM109
                continue
            tokens += 1
            since_repeat += 1
            known_in_a_row = 0 if token == UNKNOWN else known_in_a_row + 1  # Two unknown words need not be the same.
            run = (run << shift) + uint64(token) * uint64(_MULTIPLIER)
            if known_in_a_row < window:
                continue
            slot = (run * uint64(_MULTIPLIER)) >> uint64(64 - _SLOT_BITS)
            if last_hash[slot] == run and last_text[slot] == text:
                repeated += min(since_repeat, window)
                since_repeat = 0
            last_hash[slot], last_text[slot] = run, text
        shares[text] = repeated / max(tokens, 1)
