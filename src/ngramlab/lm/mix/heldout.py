"""Reading the held-out text on which weights are fitted."""

from collections.abc import Iterable

import numpy as np

from ngramlab.errors import InputError
from ngramlab.text.corpus import Corpus
from ngramlab.text.fingerprints import Source
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import END, UNKNOWN, Vocabulary


def read_dev(dev: Corpus, tokenizer: Tokenizer, vocabulary: Vocabulary, trained_on: Iterable[Source]) -> Ids:
    """Return the ids of held-out text. Refuse text that a model was trained on, which would mislead the weights."""
    ids = np.concatenate(list(dev.read(Encoder(tokenizer, vocabulary))))
    digests = {source.digest for source in trained_on}
    if repeated := [source.name for source in dev.sources if source.digest in digests]:
        raise InputError(f"A model was trained on the text of {repeated[0]}. Give --dev text that it has not seen.")
    if not (ids > END).any() and (ids == UNKNOWN).any():
        raise InputError("No token of the --dev text is in the vocabulary. Give text like that to be predicted.")
    return ids


def thinned(ids: Ids, most: int, pieces: int = 100) -> Ids:
    """Return up to `most` ids: the starts of `pieces` equal parts of the text, joined with no gaps between."""
    if len(ids) <= most:
        return ids
    return np.concatenate([piece[: most // pieces] for piece in np.array_split(ids, pieces)])
