"""Exact inference on a chain, tree or forest of discrete variables, by belief propagation.

The model is P(x) ∝ exp(Σ log_nodes[i, x_i] + Σ log_edges[e][x_a, x_b]), over the edges e = (a, b). Messages pass from
the leaves to a root and back, which takes time in proportion to nodes × states².
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ngramlab.display import Displayed
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array
from ngramlab.estimators.inference.probability import check_logs
from ngramlab.runtime.compiled import kernel

#: A sum of probabilities below this may have lost terms to underflow, and is computed again in logarithms.
_TINY = 1e-280


@dataclass(frozen=True)
class Beliefs(Displayed):
    #: P(x_i = s), with a row a node.
    marginals: Array
    #: The most probable joint assignment. It need not be each node's most probable state. Ties go to lower states.
    best: Array
    #: The logarithm of the normalising sum: for a hidden Markov model, the log-likelihood of the observations.
    log_partition: float


def propagate_beliefs(log_nodes: ArrayLike, log_edges: ArrayLike, edges: ArrayLike | None = None) -> Beliefs:
    """Return the marginals, the best assignment and the normaliser.

    `log_nodes` has a row a node and a column a state; -inf rules a state out, so nodes may differ in their states.
    `edges` lists pairs of nodes, and is the chain (0, 1), (1, 2), ... by default. `log_edges` is one square table for
    all the edges, or one for each.
    """
    nodes, tables = check_logs(log_nodes, "log_nodes"), check_logs(log_edges, "log_edges")
    if nodes.ndim != 2 or not nodes.size:
        raise InputError(f"log_nodes has shape {nodes.shape}. Give a row a node and a column a state.")
    n, k = nodes.shape
    pairs = np.arange(n - 1)[:, None] + np.arange(2) if edges is None else _checked_edges(edges, n)
    if tables.shape not in ((k, k), (len(pairs), k, k)):
        raise InputError(f"log_edges has shape {tables.shape}. Give {(k, k)}, or {(len(pairs), k, k)}.")
    order, parent = _rooted(pairs, n)
    # Table 2e is edge e from its first node to its second, and 2e + 1 the way back.
    tables = np.ascontiguousarray(np.stack([tables, tables.swapaxes(-1, -2)], axis=-3).reshape(-1, k, k))
    link = np.zeros(n, np.int64)  # Each node's table towards its parent.
    is_child = parent[pairs] == pairs[:, ::-1]  # For each end of each edge: is the other end its parent?
    link[pairs[is_child]] = np.flatnonzero(is_child)
    link %= max(len(tables), 1)  # Where all edges share one table, only the direction is left.
    tops = tables.max(axis=(1, 2), initial=-1e300)
    beliefs = nodes.copy()
    log_partition = _sum_product(beliefs, tables, np.exp(tables - tops[:, None, None]), tops, order, parent, link)
    if not np.isfinite(log_partition):
        raise InputError("Every assignment has the probability zero. Loosen the constraints, or smooth the tables.")
    return Beliefs(beliefs, _max_product(nodes.copy(), tables, order, parent, link), log_partition)


def _checked_edges(edges: ArrayLike, n: int) -> Array:
    pairs = np.asarray(edges) if np.size(edges) else np.empty((0, 2), np.int64)
    if pairs.dtype.kind not in "iu" or pairs.shape[1:] != (2,) or ((pairs < 0) | (pairs >= n)).any():
        raise InputError(f"edges must be pairs of node numbers. Give whole numbers from 0 to {n - 1}.")
    return np.array(pairs, np.int64, order="C")


def _rooted(pairs: Array, n: int) -> tuple[Array, Array]:
    """Return the nodes with every child before its parent, and each node's parent, which is -1 for a tree's root."""
    from scipy.sparse import coo_array, csgraph

    def graph(edges: Array) -> coo_array:
        return coo_array((np.ones(len(edges)), tuple(edges.T)), (n + 1, n + 1))

    # An extra node, n, is joined to the last node of each tree, so that one search reaches the whole forest.
    pieces, piece_of = csgraph.connected_components(graph(pairs), directed=False)
    if len(pairs) + pieces > n + 1:
        raise InputError("The edges form a loop, and belief propagation is exact only on trees. Remove an edge.")
    roots = np.zeros(pieces, np.int64)
    np.maximum.at(roots, piece_of, np.arange(n + 1))
    joined = np.vstack([pairs, np.column_stack([roots, np.full(pieces, n)])])
    order, parent = csgraph.breadth_first_order(graph(joined), n, directed=False)
    return order[:0:-1].astype(np.int64), np.where(parent == n, -1, parent)[:n].astype(np.int64)


@kernel
def _sum_product(
    beliefs: Array, tables: Array, scaled: Array, tops: Array, order: Array, parent: Array, link: Array
) -> float:
    """Turn `beliefs` from log potentials into marginals, and return the log partition.

    `scaled` holds exp(table - top) for each table, where `tops` holds its largest entry.
    """
    n, k = beliefs.shape
    upward, weights, others, message = np.empty((n, k)), np.empty(k), np.empty(k), np.empty(k)
    total = 0.0
    for i in order:
        top = _exponentiate(beliefs[i], weights)
        if top == -np.inf:
            return top
        total += top
        if parent[i] < 0:
            total += np.log(weights.sum())
            continue
        _send(beliefs[i], weights, tables[link[i]], scaled[link[i]], tops[link[i]], upward[i])
        for s in range(k):
            beliefs[parent[i], s] += upward[i, s]
    for i in order[::-1]:
        if parent[i] >= 0:
            for s in range(k):  # What the parent believes without this node's own message.
                others[s] = beliefs[parent[i], s] - upward[i, s] if upward[i, s] > -np.inf else -np.inf
            _exponentiate(others, weights)
            back = link[i] ^ 1  # The other table of the pair 2e, 2e + 1.
            _send(others, weights, tables[back], scaled[back], tops[back], message)
            for s in range(k):
                beliefs[i, s] += message[s]
    for i in range(n):
        _exponentiate(beliefs[i], weights)
        norm = weights.sum()
        for s in range(k):
            beliefs[i, s] = weights[s] / norm
    return total


@kernel
def _exponentiate(logs: Array, weights: Array) -> float:
    """Shift `logs` so that the largest is 0, put their exponentials in `weights`, and return the shift."""
    top = -np.inf
    for value in logs:
        top = max(top, value)
    for s in range(len(logs)):
        logs[s] -= top
        weights[s] = np.exp(logs[s])
    return top


@kernel
def _send(logs: Array, weights: Array, table: Array, scaled: Array, top: float, message: Array) -> None:
    """Set message[t] = ln Σ exp(logs[s] + table[s, t]), by plain products wherever they are safe."""
    k = len(logs)
    message[:] = 0
    for s in range(k):
        for t in range(k):
            message[t] += weights[s] * scaled[s, t]
    for t in range(k):
        if message[t] > _TINY:
            message[t] = np.log(message[t]) + top
        else:
            message[t] = -np.inf
            for s in range(k):
                message[t] = np.logaddexp(message[t], logs[s] + table[s, t])


@kernel
def _max_product(scores: Array, tables: Array, order: Array, parent: Array, link: Array) -> Array:
    """Return the best assignment, by Viterbi's algorithm: best scores pass to the roots, and choices come back."""
    n, k = scores.shape
    message, best = np.empty(k), np.empty(n, np.int64)
    for i in order:
        if parent[i] >= 0:
            table = tables[link[i]]
            message[:] = -np.inf
            for s in range(k):
                score = scores[i, s]
                for t in range(k):
                    message[t] = max(message[t], score + table[s, t])
            for t in range(k):
                scores[parent[i], t] += message[t]
    for i in order[::-1]:
        for s in range(k):
            message[s] = scores[i, s] + (tables[link[i], s, best[parent[i]]] if parent[i] >= 0 else 0.0)
        best[i] = message.argmax()
    return best
