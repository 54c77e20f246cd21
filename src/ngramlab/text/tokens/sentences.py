"""From items, which are token ids among the marks of `spans`, to sentences that each run from `START` to `END`."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ngramlab.runtime.compiled import kernel
from ngramlab.text.tokens.spans import DOCUMENT_END, LIKELY_SENTENCE_END, LINE_END, LOWER_CASE, SENTENCE_END, SPACE, Ids
from ngramlab.text.tokens.vocabulary import END, START, UNKNOWN

# The ways to split. Only `BY_EVERY_LINE`, for pretokenized text, makes a sentence of an empty line.
BY_SENTENCE, BY_LINE, BY_EVERY_LINE, NOT_AT_ALL = range(4)
# The places in `state`, which carries the variables of `mark_sentences` from one chunk to the next.
_IS_OPEN, _LINE_ENDS, _PENDING, _AFTER_SPACE, MISPLACED = range(5)
STATE_SIZE = 5
_NOTHING = 0


@kernel
def mark_sentences(items: Ids, mode: int, blanks: Ids, state: NDArray[np.int64]) -> tuple[Ids, NDArray[np.int64]]:
    """Replace marks by `START` and `END`. Return the ids, and where each document ends among them.

    Whether a sentence has ended may depend on what comes next, so its end is `pending` until the next token. What is
    pending is one of the two marks for an end, or `END` for a literal </s>. A literal <s> or </s> that proves not to be
    at the edge of a sentence becomes `UNKNOWN`, and is counted in `state[MISPLACED]`.

    When characters are the tokens, `blanks` holds the ids of white space by byte. Otherwise it is empty.
    """
    ids = np.empty(3 * len(items) + 1, np.int32)
    document_ends = np.empty(len(items), np.int64)
    size = documents = 0
    is_open, line_ends, pending, after_space = state[_IS_OPEN], state[_LINE_ENDS], state[_PENDING], state[_AFTER_SPACE]
    spaces_are_tokens = len(blanks) > 0
    lines_are_sentences = BY_LINE <= mode <= BY_EVERY_LINE
    for k in range(len(items)):
        item = items[uint64(k)]
        if SPACE <= item < 0 and mode == NOT_AT_ALL and spaces_are_tokens:
            item = blanks[-item]

        if item >= 0:  # A token.
            if pending == END:
                ids[size] = UNKNOWN
                size += 1
                state[MISPLACED] += 1
            elif pending != _NOTHING and is_open:
                ids[size] = END
                size += 1
                is_open = 0
            pending, line_ends = _NOTHING, 0
            if not is_open:
                ids[size] = START
                size += 1
                is_open, after_space = 1, 0
                if item == START:
                    continue
            if after_space and spaces_are_tokens:  # A run of white space is one space.
                ids[size] = blanks[-SPACE]
                size += 1
            after_space = 0
            if item == END:
                pending = END
                continue
            if item == START:
                item = UNKNOWN
                state[MISPLACED] += 1
            ids[uint64(size)] = item
            size += 1

        elif item == DOCUMENT_END or (item == LINE_END and lines_are_sentences):  # A sure end.
            if item == LINE_END and mode == BY_EVERY_LINE and not is_open:
                ids[size] = START
                size += 1
                is_open = 1
            if is_open:
                ids[size] = END
                size += 1
            is_open, pending = 0, _NOTHING
            if item == DOCUMENT_END:
                document_ends[documents] = size
                documents += 1

        elif item >= SPACE:  # White space. A blank line ends a sentence, as does a line that ends in </s>.
            after_space = 1
            if item == LINE_END:
                line_ends += 1
            if mode == BY_SENTENCE and (line_ends > 1 or (line_ends == 1 and pending == END)):
                pending = SENTENCE_END

        elif mode == BY_SENTENCE and pending != SENTENCE_END:  # A mark that the rules made.
            if item != LOWER_CASE:
                pending = item
            elif pending == LIKELY_SENTENCE_END:
                pending = _NOTHING
    state[_IS_OPEN], state[_LINE_ENDS], state[_PENDING], state[_AFTER_SPACE] = is_open, line_ends, pending, after_space
    return ids[:size], document_ends[:documents]
