"""Mixing weights that depend on the context. A `Network` turns each token's features x into scores z, and

    g = (1 + z / 256)^256        p = (g . u) / (g . m)

g is close to exp(z), and takes only eight multiplications. x never depends on the predicted token, so p sums to one
whatever the parameters.
"""

import numpy as np
from numpy import float32, uint64

from ngramlab.lm.mix.network import Activations, Network, Singles, forward
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, sized

#: Scores are clipped to plus or minus this, so that no expert's weight overflows or vanishes.
_MAX_SCORE = 12.0
_SQUARINGS = 8
_POWER = 1 << _SQUARINGS
#: The time that one token takes uncompiled.
MICROSECONDS_A_TOKEN = 600


def weights(gate: Network, features: Singles) -> Singles:
    """Return g, with a row for each expert and a column for each column of features."""
    g = np.empty((len(gate.output_by_expert), features.shape[1]), np.float32)
    weigh_all = sized(weigh, MICROSECONDS_A_TOKEN * features.shape[1])
    weigh_all(gate, Activations.of(gate), np.ascontiguousarray(features), 0, features.shape[1], g)
    return g


@borrowing_kernel
def weigh(gate: Network, values: Activations, features: Singles, start: int, stop: int, g: Singles) -> None:
    """Fill in the first columns of g, for the columns of features from `start` up to `stop`."""
    for i in range(stop - start):
        forward(gate, Activations(features[:, uint64(start + i)], values.h, values.z, values.dz, values.dh))
        for e in range(len(g)):
            g[e, i] = values.z[e]
    for e in range(len(g)):
        scores_to_weights(g[e, : stop - start])


@inline_kernel
def scores_to_weights(z: Singles) -> None:
    """Turn z into g, in place."""
    for e in range(len(z)):
        power = float32(1) + min(max(z[e], float32(-_MAX_SCORE)), float32(_MAX_SCORE)) * float32(1 / _POWER)
        for _ in range(_SQUARINGS):
            power *= power
        z[e] = power
