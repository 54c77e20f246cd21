"""Mixing weights that depend on the context. A `Network` turns each token's features x into scores z, and

    g = (1 + z / 256)^256        p = (g . u) / (g . m)

g is close to exp(z), and takes only eight multiplications. x never depends on the predicted token, so p sums to one
whatever the parameters.
"""

import numpy as np
from numpy import float32

from ngramlab.lm.mix.network import Activations, Network, Singles, forward
from ngramlab.runtime.compiled import borrowing_kernel, inline_kernel, sized

#: A score beyond this, in either direction, counts as this, so that no expert's weight overflows or vanishes.
_MAX_SCORE = 12.0
_SQUARINGS = 8
_POWER = 1 << _SQUARINGS
#: What one token takes uncompiled.
MICROSECONDS_A_TOKEN = 600


def weights(gate: Network, features: Singles) -> Singles:
    """Return g, with a row for each row of features and a column for each expert."""
    g = np.empty((len(features), gate.output.shape[1]), np.float32)
    sized(weigh, MICROSECONDS_A_TOKEN * len(features))(gate, Activations.of(gate), features, g)
    return g[:, : len(gate.output_by_expert)]


@borrowing_kernel
def weigh(gate: Network, values: Activations, features: Singles, g: Singles) -> None:
    """Fill in a row of g, which is as wide as the network's output, for each row of features."""
    for i in range(len(features)):
        forward(gate, Activations(features[i], values.h, g[i], values.dz, values.dh))
        scores_to_weights(g[i])


@inline_kernel
def scores_to_weights(z: Singles) -> None:
    """Turn z into g, in place."""
    for e in range(len(z)):
        power = float32(1) + min(max(z[e], float32(-_MAX_SCORE)), float32(_MAX_SCORE)) * float32(1 / _POWER)
        for _ in range(_SQUARINGS):
            power *= power
        z[e] = power


@inline_kernel
def dot(g: Singles, values: Singles) -> float32:
    """Return g . u or g . m, for one token."""
    total = float32(0)
    for e in range(len(values)):
        total += g[e] * values[e]
    return total
