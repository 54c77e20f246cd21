"""The principal components of a table's numeric columns: plain, in a kernel's feature space, or along the data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ngramlab import estimators
from ngramlab.analysis.choices import KERNELS
from ngramlab.analysis.variables import Choice, LoadedTable, TableSource, UsedRows, labels_of, standardised
from ngramlab.display import Displayed
from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Array, check_choice
from ngramlab.estimators.decomposition.isomap import DisconnectedError
from ngramlab.runtime.progress import log
from ngramlab.text.tables.writing import Columns, beside_own

#: Isomap finds every pair's shortest path among at most this many rows. The others are placed by their neighbours.
_ISOMAP_ROWS = 2500
_FIRST_NEIGHBOURS = 10


@dataclass(frozen=True)
class Component:
    variance: float
    share: float
    cumulative_share: float
    #: A weight for each column, the largest being positive. With a kernel there are none.
    loadings: Array | None


@dataclass(frozen=True)
class Components(Displayed):
    columns: list[str]
    rows: int
    standardised: bool
    kernel: str | None
    components: list[Component]
    #: Each row's place along the components, and its label if a column of them was named.
    coordinates: Array = field(repr=False)
    labels: list[str] | None = field(repr=False)
    used_rows: UsedRows = field(repr=False)
    #: With a kernel, the first two coordinates that plain PCA gives, to compare with.
    plain_coordinates: Array | None = field(repr=False)

    @property
    def lines(self) -> Array:
        return self.used_rows.lines

    def as_columns(self) -> Columns:
        """Return a row for each component, with a column for each loading."""
        figures: Columns = {
            "component": list(range(1, len(self.components) + 1)),
            "variance": [component.variance for component in self.components],
            "share": [component.share for component in self.components],
            "cumulative_share": [component.cumulative_share for component in self.components],
        }
        if self.kernel:
            return figures
        loadings = np.array([component.loadings for component in self.components]).T
        return beside_own(figures, dict(zip(self.columns, loadings, strict=True)))

    def coordinate_columns(self) -> Columns:
        """Return the table's own rows, with their coordinates."""
        return self.used_rows.beside_table({f"PC{i}": along for i, along in enumerate(self.coordinates.T, 1)})


def principal_components(
    source: TableSource,
    target: Choice | None = None,
    columns: Sequence[Choice] = (),
    *,
    components: int | None = None,
    standardise: bool = True,
    kernel: str | None = None,
    gamma: float | None = None,
    neighbours: int | None = None,
) -> Components:
    """Find the directions of greatest variance. `target` takes no part, and only labels the rows.

    Standardised, the variances are the eigenvalues of the correlation matrix, and do not depend on the units. With a
    `kernel`, two components are found unless more are asked for. `gamma` is for "rbf" and "polynomial", and
    `neighbours` for "isomap", where by default it is 10, or as many more as join all the rows.
    """
    check_choice("kernel", kernel, (None, *KERNELS))
    if gamma is not None and kernel not in ("rbf", "polynomial"):
        raise UsageError("--gamma is a setting of --kernel rbf and polynomial. Give one of them, or leave it out.")
    if neighbours is not None and kernel != "isomap":
        raise UsageError("--neighbours is a setting of --kernel isomap. Give that, or leave it out.")
    loaded = LoadedTable(source)
    outcome = None if target is None else loaded[target]
    design = loaded.design(columns, outcome, categories=False)
    X = standardised(design.X) if standardise else design.X
    plain_coordinates = None
    if kernel is None:
        found, coordinates = _plain(X, components, design.terms)
    else:
        found, coordinates = _with_kernel(X, components or 2, kernel, gamma, neighbours)
        plain_coordinates = estimators.PCA(min(2, X.shape[1])).fit_transform(X)
    return Components(
        columns=design.terms,
        rows=len(X),
        standardised=standardise,
        kernel=kernel,
        components=found,
        coordinates=coordinates,
        labels=labels_of(outcome, design.rows),
        used_rows=design.rows,
        plain_coordinates=plain_coordinates,
    )


def _plain(X: Array, count: int | None, names: list[str]) -> tuple[list[Component], Array]:
    """Return the components of ordinary PCA, and the rows' coordinates. Warn of columns that are collinear."""
    pca = estimators.PCA(count).fit(X)
    if count is None and len(pca.components_) < X.shape[1] < len(X):
        unexplained = np.flatnonzero((pca.components_**2).sum(axis=0) < 1 - 1e-6)
        listed = ", ".join(repr(names[j]) for j in unexplained)
        log.warning("Dropped directions without variance: columns %s are collinear, or tiny beside the rest.", listed)
    return _components(pca.explained_variance_, pca.explained_variance_ratio_, list(pca.components_)), pca.transform(X)


def _with_kernel(
    X: Array, count: int, kernel: str, gamma: float | None, neighbours: int | None
) -> tuple[list[Component], Array]:
    """Return the components of kernel PCA or Isomap, and the rows' coordinates."""
    model: estimators.KernelPCA | estimators.Isomap
    if kernel != "isomap":
        model = estimators.KernelPCA(count, kernel, gamma).fit(X)
    elif len(X) <= _ISOMAP_ROWS:
        model = _isomap(X, count, neighbours)
    else:
        log.info("Isomap is fitted to %s of the %s rows, which place the rest.", f"{_ISOMAP_ROWS:,}", f"{len(X):,}")
        model = _isomap(X[np.random.default_rng(0).choice(len(X), _ISOMAP_ROWS, replace=False)], count, neighbours)
    fitted_rows = len(model.embedding_)
    variances = model.eigenvalues_ / (fitted_rows - 1)
    coordinates = model.embedding_ if fitted_rows == len(X) else model.transform(X)
    return _components(variances, model.explained_variance_ratio_, [None] * len(variances)), coordinates


def _isomap(X: Array, count: int, neighbours: int | None) -> estimators.Isomap:
    """Fit Isomap. Unless `neighbours` is given, start from 10 and double it until the graph is connected."""
    if neighbours is not None:
        return estimators.Isomap(count, neighbours).fit(X)
    neighbours = _FIRST_NEIGHBOURS
    while True:  # It ends, since rows that are all each other's neighbours are connected.
        try:
            return estimators.Isomap(count, min(neighbours, len(X) - 1)).fit(X)
        except DisconnectedError:
            log.info("%d neighbours leave some rows unconnected, so Isomap takes %d.", neighbours, 2 * neighbours)
            neighbours *= 2


def _components(variances: Array, shares: Array, loadings: list[Array | None]) -> list[Component]:
    return list(map(Component, variances.tolist(), shares.tolist(), shares.cumsum().tolist(), loadings))
