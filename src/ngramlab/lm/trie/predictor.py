"""What scoring, prediction and sampling need of a model, whether it is one trie or a mixture."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import Vocabulary

Floats = NDArray[np.float64]


class Predictor(Protocol):
    #: No id further back than `order - 1` places affects a prediction.
    order: int
    #: False if scores are not probabilities.
    normalised: bool

    @property
    def vocabulary(self) -> Vocabulary: ...

    def log10_probs(self, ids: Ids) -> Floats:
        """Return each id's log10 probability given those before it in its sentence. `START` and `GAP` get 0."""

    def distribution(self, context: Ids) -> Floats:
        """Return the probability of every id after `context`."""

    def verify(self) -> None:
        """Verify the checksums of all that a query could read."""
