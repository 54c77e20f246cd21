"""The principal components of a table's numeric columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ngramlab import estimators
from ngramlab.analysis.variables import Choice, Frame, Source
from ngramlab.display import Displayed
from ngramlab.estimators.checks import Array
from ngramlab.runtime.progress import log


@dataclass(frozen=True)
class Component:
    variance: float
    share: float
    cumulative_share: float
    #: A weight for each column. The largest is positive.
    loadings: Array


@dataclass(frozen=True)
class Components(Displayed):
    columns: list[str]
    rows: int
    standardised: bool
    components: list[Component]
    #: Each row's line, place along the components, and label if a column of them was named.
    lines: Array = field(repr=False)
    coordinates: Array = field(repr=False)
    labels: list[str] | None = field(repr=False)


def principal_components(
    source: Source,
    target: Choice | None = None,
    columns: Sequence[Choice] = (),
    *,
    components: int | None = None,
    standardise: bool = True,
) -> Components:
    """Find the directions of greatest variance. `target` takes no part, and only labels the rows.

    Standardised, the variances are the eigenvalues of the correlation matrix, and do not depend on the units.
    """
    frame = Frame(source)
    outcome = None if target is None else frame[target]
    design = frame.design(columns, outcome, categories=False)
    X, n = design.X, len(design.X)
    if standardise:
        X = estimators.Standardiser().fit_transform(X)
        X *= np.sqrt((n - 1) / n)
    pca = estimators.PCA(components).fit(X)
    if components is None and len(pca.components_) < X.shape[1] < n:
        unexplained = np.flatnonzero((pca.components_**2).sum(axis=0) < 1 - 1e-6)
        names = ", ".join(repr(design.terms[j]) for j in unexplained)
        log.warning("Dropped directions without variance: columns %s are collinear, or tiny beside the rest.", names)
    shares = pca.explained_variance_ratio_
    figures = pca.explained_variance_.tolist(), shares.tolist(), shares.cumsum().tolist(), pca.components_
    labels = None if outcome is None else outcome.labels._replace(codes=outcome.labels.codes[design.kept]).tolist()
    return Components(
        design.terms, n, standardise, list(map(Component, *figures)), design.lines, pca.transform(X), labels
    )
