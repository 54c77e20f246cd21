"""The small neural network that gives mixing weights, both to a tuned model and to the caches of `--adapt`.

From the features x of one token it computes a score z for each expert, through one hidden layer:

    h = max(0, A x + a)        z = B h + b

Unlike a BLAS product, it rounds a token's scores the same wherever the token stands in a batch.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from ngramlab.estimators.numerics.lanes import WIDE, aligned_zeros, load, plus, store, times, zeros
from ngramlab.runtime.compiled import inline_kernel

Singles = NDArray[np.float32]

#: The number of hidden units. They fill one SIMD vector.
HIDDEN = len(WIDE)


class Network(NamedTuple):
    """The parameters, with a row for each input of a layer and then a row of biases. Rows are padded for SIMD."""

    hidden: Singles
    output: Singles
    #: B, with a row for each expert, which is how the backward pass reads it.
    output_by_expert: Singles

    @classmethod
    def zeros(cls, features: int, experts: int) -> "Network":
        shapes = (features + 1, HIDDEN), (HIDDEN + 1, _whole_vectors(experts)), (experts, HIDDEN)
        return cls(*(aligned_zeros(shape, np.float32) for shape in shapes))

    @classmethod
    def of(cls, hidden: NDArray[np.floating], output: NDArray[np.floating]) -> "Network":
        """Return the network of the matrices [A a] and [B b]."""
        network = cls.zeros(hidden.shape[1] - 1, len(output))
        network.hidden[:] = hidden.T
        network.output[:, : len(output)] = output.T
        network.output_by_expert[:] = output[:, :-1]
        return network

    @classmethod
    def from_vector(cls, parameters: NDArray[np.floating], features: int) -> "Network":
        """Return the network whose `vector()` is `parameters`, given its number of inputs."""
        split = HIDDEN * (features + 1)
        return cls.of(parameters[:split].reshape(HIDDEN, -1), parameters[split:].reshape(-1, HIDDEN + 1))

    def matrices(self) -> tuple[Singles, Singles]:
        """Return [A a] and [B b]."""
        return self.hidden.T, self.output.T[: len(self.output_by_expert)]

    def vector(self) -> NDArray[np.float64]:
        """Return all the parameters: the rows of [A a], and then those of [B b]."""
        return np.concatenate([matrix.ravel() for matrix in self.matrices()], dtype=np.float64)


class Activations(NamedTuple):
    """The values inside a network for one token. x and h end in a 1, which multiplies the biases."""

    x: Singles
    h: Singles
    z: Singles
    #: The derivatives of an objective with respect to z, and to h before it is cut off at 0.
    dz: Singles
    dh: Singles

    @classmethod
    def of(cls, network: Network) -> "Activations":
        inputs, outputs = len(network.hidden), network.output.shape[1]
        values = cls(*(np.zeros(length, np.float32) for length in (inputs, HIDDEN + 1, outputs, outputs, HIDDEN)))
        values.x[-1] = values.h[-1] = 1
        return values


@inline_kernel
def forward(network: Network, values: Activations) -> None:
    """Compute h and z from x."""
    _multiply(values.x, network.hidden, values.h)
    for j in range(HIDDEN):
        values.h[j] = max(values.h[j], float32(0))
    _multiply(values.h, network.output, values.z)


@inline_kernel
def backward(network: Network, values: Activations, total: Network) -> None:
    """After `forward`, and given dz, add the objective's gradient to `total`.

    If `total` is the network itself and dz is scaled by a learning rate, this is a step of gradient ascent.
    """
    _multiply(values.dz, network.output_by_expert, values.dh)
    for j in range(HIDDEN):
        values.dh[j] = values.dh[j] if values.h[j] > 0 else float32(0)
    _add_outer(total.output, values.h, values.dz)
    _add_outer(total.output_by_expert, values.dz, values.h)
    _add_outer(total.hidden, values.x, values.dh)


@inline_kernel
def _multiply(x: Singles, W: Singles, out: Singles) -> None:
    """Set `out` to x W. Four partial sums take turns, so that no addition waits for the one before."""
    rows, width = W.shape
    for column in range(0, width, HIDDEN):
        a = b = c = d = zeros(W, WIDE)
        for row in range(rows):
            term = times(x[row], load(W, row * width + column, WIDE))
            a, b, c, d = b, c, d, plus(a, term)
        store(out, column, plus(plus(a, b), plus(c, d)))


@inline_kernel
def _add_outer(W: Singles, x: Singles, y: Singles) -> None:
    """Add x[i] y[j] to each W[i, j]."""
    rows, width = W.shape
    for column in range(0, width, HIDDEN):
        some_y = load(y, column, WIDE)
        for row in range(rows):
            place = row * width + column
            store(W, place, plus(load(W, place, WIDE), times(x[row], some_y)))


def _whole_vectors(length: int) -> int:
    """Round a length up to a whole number of SIMD vectors."""
    return -(-length // HIDDEN) * HIDDEN
