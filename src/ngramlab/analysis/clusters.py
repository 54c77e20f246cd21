"""Groups of similar rows in a table, by k-means or a Gaussian mixture."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ngramlab import estimators
from ngramlab.analysis.choices import CLUSTERINGS
from ngramlab.analysis.variables import Choice, LoadedTable, TableSource, UsedRows, labels_of, standardised
from ngramlab.display import Displayed
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_choice, check_count
from ngramlab.runtime.progress import log, task
from ngramlab.text.tables.writing import Columns

#: The number of clusters is chosen from up to this many, on a sample of up to this many rows.
_MOST_CLUSTERS, _SAMPLE_ROWS = 10, 2000
#: A component's least variance, as a share of its column's. Without it, components collapse on rounded values.
_VARIANCE_FLOOR = 1e-3

Model = estimators.KMeans | estimators.GaussianMixture


@dataclass(frozen=True)
class RowCluster:
    #: From 1, the largest first.
    cluster: int
    rows: int
    share: float
    #: The mean of each column, in the table's own units.
    centre: Array


@dataclass(frozen=True)
class Candidate:
    """A number of clusters that was tried: its silhouette for k-means, or its BIC for a mixture."""

    clusters: int
    score: float


@dataclass(frozen=True)
class RowClusters(Displayed):
    method: str
    columns: list[str]
    rows: int
    standardised: bool
    clusters: list[RowCluster]
    #: None for one cluster.
    silhouette: float | None
    #: The adjusted Rand index against the target's labels, if there is one: 1 if they match, and 0 by chance.
    agreement: float | None
    #: Empty if the number of clusters was given.
    candidates: list[Candidate]
    #: Each row's cluster and, from a mixture, the probability that it belongs there.
    assignments: Array
    probabilities: Array | None
    used_rows: UsedRows = field(repr=False)
    #: The rows in their own units, and the model, which was fitted to `scaled`.
    X: Array = field(repr=False)
    scaled: Array = field(repr=False)
    model: Model = field(repr=False)

    def as_columns(self) -> Columns:
        """Return the table's own rows, with their clusters."""
        answers = {"cluster": self.assignments}
        if self.probabilities is not None:
            answers["probability"] = self.probabilities
        return self.used_rows.beside_table(answers)


def cluster(
    source: TableSource,
    target: Choice | None = None,
    columns: Sequence[Choice] = (),
    *,
    method: str = "k-means",
    clusters: int | None = None,
    standardise: bool = True,
    seed: int = 0,
) -> RowClusters:
    """Group the rows by their numeric columns. `target` takes no part, and is only compared with the clusters.

    Unless it is given, the number of `clusters` is the one up to 10 with the highest silhouette (k-means) or the
    lowest Bayesian information criterion (mixture).
    """
    check_choice("method", method, CLUSTERINGS)
    loaded = LoadedTable(source)
    outcome = None if target is None else loaded[target]
    design = loaded.design(columns, outcome, categories=False)
    X = standardised(design.X) if standardise else design.X
    sample = np.sort(np.random.default_rng(seed).permutation(len(X))[:_SAMPLE_ROWS])
    candidates = []
    if clusters is None:
        candidates = _candidates(X[sample], method, seed)
        choose = max if method == "k-means" else min
        clusters = choose(candidates, key=lambda candidate: candidate.score).clusters
        log.info("The best number of clusters is %d. Give another with --clusters.", clusters)
    elif check_count("clusters", clusters) > len(X):
        raise InputError(f"{len(X):,} rows cannot make {clusters:,} clusters. Ask for fewer.")
    model = _model(method, clusters, seed)
    codes = model.fit_predict(X)
    labels = labels_of(outcome, design.rows)
    is_mixture = isinstance(model, estimators.GaussianMixture)
    return RowClusters(
        method=method,
        columns=design.terms,
        rows=len(X),
        standardised=standardise,
        clusters=[_describe(code, design.X[codes == code], len(X)) for code in np.unique(codes).tolist()],
        silhouette=estimators.silhouette(X[sample], codes[sample]) if np.ptp(codes[sample]) else None,
        agreement=None if labels is None else estimators.adjusted_rand_index(labels, codes),
        candidates=candidates,
        assignments=codes + 1,
        probabilities=model.predict_proba(X).max(axis=1) if is_mixture else None,  # type: ignore[union-attr]
        used_rows=design.rows,
        X=design.X,
        scaled=X,
        model=model,
    )


def _model(method: str, clusters: int, seed: int) -> Model:
    if method == "k-means":
        return estimators.KMeans(clusters, seed=seed)
    return estimators.GaussianMixture(clusters, floor=_VARIANCE_FLOOR, seed=seed)


def _candidates(X: Array, method: str, seed: int) -> list[Candidate]:
    """Fit and score each number of clusters, up to `_MOST_CLUSTERS` or as many as the rows allow."""
    fewest = 2 if method == "k-means" else 1  # One cluster has no silhouette.
    most = max(min(_MOST_CLUSTERS, len(np.unique(X, axis=0)), len(X) // 2), fewest)
    found = []
    with task("Trying numbers of clusters", most - fewest + 1) as advance:
        for count in range(fewest, most + 1):
            model = _model(method, count, seed).fit(X)
            if isinstance(model, estimators.KMeans):
                found.append(Candidate(count, estimators.silhouette(X, model.labels_)))
            # A component with no more rows than columns is flat, and its likelihood means nothing.
            elif count == 1 or model.weights_.min() * len(X) > X.shape[1] + 1:
                found.append(Candidate(count, model.bic(X)))
            advance(1)
    return found


def _describe(code: int, rows: Array, total: int) -> RowCluster:
    return RowCluster(code + 1, len(rows), len(rows) / total, rows.mean(axis=0))
