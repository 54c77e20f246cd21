"""Isomap: kernel PCA on distances measured along the data, which unrolls a curved sheet."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, Matrix, check_count
from ngramlab.estimators.contract import Transformer
from ngramlab.estimators.decomposition.kernel_pca import EXACT_ROWS, KernelPCA
from ngramlab.estimators.kernel.neighbours import NearestNeighbours


class DisconnectedError(InputError):
    """No path along the graph of neighbours joins some of the rows."""


@dataclass(eq=False)
class Isomap(Transformer):
    """Kernel PCA of -D² / 2, where `geodesics_` D holds the shortest paths in the graph of nearest neighbours."""

    accepts_sparse = True

    n_components: int = 2
    n_neighbours: int = 10

    def fit(self, X: Matrix, y: object = None) -> Self:
        from scipy.sparse import csgraph, csr_array

        k = check_count("n_neighbours", self.n_neighbours)
        X = self._fit_input(X, min_rows=k + 1)
        n = X.shape[0]
        if n > EXACT_ROWS:
            raise InputError(f"Isomap takes up to {EXACT_ROWS:,} rows, not {n:,}. Fit a sample and transform the rest.")
        search = NearestNeighbours(k + 1).fit(X)  # Each row is its own nearest.
        distances, found = search.neighbours(X)
        # A sparse matrix would take the distance 0, between equal rows, for no edge.
        graph = csr_array((distances.ravel() + 1e-300, found.ravel(), np.arange(n + 1) * (k + 1)), (n, n))
        graph = graph.maximum(graph.T)
        pieces = csgraph.connected_components(graph, directed=False, return_labels=False)
        if pieces > 1:
            raise DisconnectedError(f"With {k} neighbours the rows fall into {pieces} unconnected pieces. Raise that.")
        self.rows_, self.geodesics_ = search.rows_, csgraph.dijkstra(graph)
        axes = KernelPCA(self.n_components, "precomputed").fit(-0.5 * self.geodesics_**2)
        self.embedding_, self.eigenvalues_ = axes.embedding_, axes.eigenvalues_
        self.explained_variance_ratio_ = axes.explained_variance_ratio_
        self.mean_, self.projection_ = axes.mean_, axes.projection_
        return self

    def fit_transform(self, X: Matrix, y: object = None) -> Array:
        return self.fit(X).embedding_.copy()

    def transform(self, X: Matrix) -> Array:
        """Return the coordinates of new rows, whose paths enter the graph at one of their neighbours."""
        X = self._input(X)
        distances, found = NearestNeighbours(self.n_neighbours).fit(self.rows_).neighbours(X)
        paths = (
            (self.geodesics_[rows] + steps[:, None]).min(axis=0) for steps, rows in zip(distances, found, strict=True)
        )
        return np.array([(-0.5 * path**2 - self.mean_) @ self.projection_ for path in paths])

    def _names_out(self, names: list[str]) -> list[str]:
        return self._numbered(len(self.eigenvalues_))
