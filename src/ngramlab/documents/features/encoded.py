"""Many documents as one stream of token ids, and the ways to view that stream again without tokenising."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ngramlab.estimators.checks import Array
from ngramlab.runtime.compiled import kernel
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.spans import PADDING, Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, GAP, SPECIAL, START, UNKNOWN, Vocabulary

Offsets = NDArray[np.int64]

WORDS = Tokenizer(split="none", lowercase=True)
#: Work on a stream goes in parts of about this many tokens.
PART_TOKENS = 1 << 16


@dataclass(frozen=True)
class Encoded:
    """Document i is `ids[offsets[i]:offsets[i + 1]]`, spelt by `vocabulary`. Offsets run from 0 to `len(ids)`.

    Models match tokens by their spelling, so every batch of texts may have a vocabulary of its own. To mask tokens or
    cut passages, build another `Encoded` with other ids or offsets. Ids are never negative.
    """

    ids: Ids
    offsets: Offsets
    vocabulary: Vocabulary

    @classmethod
    def of(cls, texts: Sequence[str], tokenizer: Tokenizer = WORDS) -> "Encoded":
        """Tokenise texts. Each that has a token runs from `START` to `END`."""
        encoder = Encoder(tokenizer)
        return cls(*encoder.documents(texts), encoder.vocabulary)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: Array | slice, first: int | None = None) -> "Encoded":
        """Return the documents with these numbers, or only the `first` ids of each."""
        starts, stops = self.offsets[:-1][rows], self.offsets[1:][rows]
        return self.spans(starts, stops if first is None else np.minimum(stops, starts + first))

    def spans(self, starts: Offsets, stops: Offsets) -> "Encoded":
        """Return each of these stretches of the stream as a document. They may overlap."""
        return Encoded(*gather(self.ids, starts, stops), self.vocabulary)

    def parts(self, tokens: int = PART_TOKENS) -> Iterator[slice]:
        """Yield runs of whole documents that hold about that many tokens."""
        cuts = np.searchsorted(self.offsets, np.arange(tokens, len(self.ids), tokens))
        return (slice(*bounds) for bounds in pairwise(np.unique([0, *cuts, len(self)]).tolist()))

    def part(self, rows: slice) -> "Encoded":
        """Return a run of documents, without copying."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        return Encoded(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0], self.vocabulary)


def gather(ids: Ids, starts: Offsets, stops: Offsets) -> tuple[Ids, Offsets]:
    """Return these stretches end to end, and the offsets that divide them."""
    offsets = np.concatenate(([0], np.cumsum(stops - starts)))
    out = np.empty(offsets[-1], np.int32)
    _copy_stretches(ids, np.ascontiguousarray(starts, np.int64), offsets, out)
    return out, offsets


def translation(source: Vocabulary, target: Vocabulary, missing: int = GAP) -> Ids:
    """Return the id in `target` of each token of `source`, or `missing`."""
    text, offsets = source.arrays()
    ids = target.span_ids(text.tobytes() + PADDING, np.column_stack((offsets[:-1], offsets[1:])).astype(np.int32))
    ids[ids == UNKNOWN] = missing
    ids[UNKNOWN] = UNKNOWN
    return ids


def subset(vocabulary: Vocabulary, keep: NDArray[np.bool_]) -> Vocabulary:
    """Return the tokens that `keep` marks, in the same order. It must mark the special ones."""
    text, offsets = vocabulary.arrays()
    sizes = np.diff(offsets)
    return Vocabulary.from_arrays(text[np.repeat(keep, sizes)], np.concatenate(([0], np.cumsum(sizes[keep]))))


def are_words(vocabulary: Vocabulary) -> NDArray[np.bool_]:
    """Mark the tokens that begin with a letter or a digit."""
    text, offsets = vocabulary.arrays()
    first = text[offsets[:-1]]
    marked = np.array([chr(byte).isalnum() for byte in range(256)])[first]
    beyond_ascii = np.flatnonzero(first > 127).astype(np.int32)
    marked[beyond_ascii] = [token[0].isalnum() for token in vocabulary.spell(beyond_ascii)]
    return marked


def spellings(vocabulary: Vocabulary) -> Encoded:
    """Return each token as a document of its characters, from `START` to `END`. The special tokens are empty."""
    text, offsets = vocabulary.arrays()
    skipped = len(SPECIAL)
    text, offsets = text[offsets[skipped] :], offsets[skipped:] - offsets[skipped]
    begins = text >> 6 != 2  # Not a continuation byte of UTF-8.
    cuts = np.append(np.flatnonzero(begins), len(text)).astype(np.int32)
    characters = Vocabulary()
    letters = characters.span_ids(text.tobytes() + PADDING, np.column_stack((cuts[:-1], cuts[1:])), grow=True)
    letters_before = offsets if len(letters) == len(text) else np.searchsorted(cuts, offsets)
    bounds = letters_before + 2 * np.arange(len(offsets))  # Each token gains two markers.
    ids = np.zeros(bounds[-1], np.int32)
    ids[bounds[:-1]], ids[bounds[1:] - 1] = START, END
    ids[ids == 0] = letters
    return Encoded(ids, np.concatenate((np.zeros(skipped, np.int64), bounds)), characters)


@kernel
def _copy_stretches(ids: Ids, starts: Offsets, offsets: Offsets, out: Ids) -> None:
    for k in range(len(starts)):
        source, target = ids[starts[k] :], out[offsets[k] : offsets[k + 1]]
        for i in range(min(len(source), len(target))):
            target[i] = source[i]
