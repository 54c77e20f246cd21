"""Groups of similar documents, found among the directions of their leading principal components.

Tf-idf rows are nearly all at right angles, which gives k-means many poor minima. A few dozen components keep the
topics and drop most of that noise, and scaling each row to length 1 removes the effect of a document's size.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from ngramlab import estimators
from ngramlab.display import Displayed
from ngramlab.documents.choices import CLUSTER_METHODS
from ngramlab.documents.mapping import DocumentMap, check_aspect, describe_axes, differing_texts
from ngramlab.documents.words import Orders, WordTable
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_choice, check_count
from ngramlab.estimators.kernel.kernels import unit_rows
from ngramlab.estimators.metrics import adjusted_rand_index
from ngramlab.runtime.progress import log
from ngramlab.text.documents import Collection, Documents, read_documents
from ngramlab.text.reading import Reading

MAX_CLUSTERS = 1000
_MOST_COMPONENTS = 200
_TYPICAL_DOCUMENTS = 3
#: The idf of a word that every document has. It is near 0, or such words would sort the documents by length.
_IDF_FLOOR = 0.01


@dataclass(frozen=True)
class Cluster:
    """`words` are those most correlated with membership. `typical` names the documents nearest to the centre."""

    cluster: int
    size: int
    words: list[str]
    typical: list[str]
    #: The commonest label and its share, if there are labels.
    label: str | None = None
    label_share: float | None = None


@dataclass(frozen=True, eq=False)
class Clustering(Displayed):
    """Document i of `map.documents` is in cluster `assignments[i]`. Clusters are numbered from 1, largest first."""

    map: DocumentMap
    assignments: Array
    clusters: list[Cluster]
    #: From a mixture, each document's probability of its cluster.
    probabilities: Array | None = None
    #: The adjusted Rand index of clusters and labels: 1 if they are the same, and about 0 if they are unrelated.
    agreement: float | None = None

    def as_columns(self) -> dict[str, Any]:
        """Return a row for each document."""
        found = self.map.documents
        columns = {"source": found.sources, "label": found.labels, "cluster": self.assignments}
        return columns if self.probabilities is None else columns | {"probability": self.probabilities}


def cluster_documents(
    inputs: Collection,
    *,
    labels: Iterable[object] | None = None,
    by: str = "subject",
    clusters: int | None = None,
    method: str = "kmeans",
    components: int | None = None,
    words: Orders | None = None,
    chars: Orders | None = None,
    weighting: str | None = None,
    commonest: int | None = None,
    top: int = 8,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Clustering:
    """Group documents. Labels are never used to do so. The settings are those of `ngram cluster`."""
    check_choice("method", method, CLUSTER_METHODS)
    check_aspect(by, weighting, commonest)
    found = read_documents(inputs, labels, labelled=False, **reading)
    texts = differing_texts(found)
    clusters = _usual_clusters(found) if clusters is None else check_count("clusters", clusters, 1, MAX_CLUSTERS)
    if clusters > len(found):
        raise InputError(f"{len(found)} documents cannot fill {clusters} clusters. Give fewer --clusters.")
    if by == "style":
        table = WordTable.by_style(texts, words, chars, commonest)
    else:
        table = WordTable.by_subject(texts, words, chars, weighting or "tfidf", _IDF_FLOOR)

    usual_components = min(4 * clusters, _MOST_COMPONENTS, max(clusters, len(found) // 3))
    components = usual_components if components is None else check_count("components", components)
    pca = estimators.KernelPCA(min(components, len(found) - 1, len(table.features)), "cosine").fit(table.X)
    Z = unit_rows(pca.embedding_)
    codes, probabilities = _assign(Z, clusters, method, seed)

    plane = pca.embedding_[:, :2]
    axes = describe_axes(table, plane, pca.explained_variance_ratio_, top)
    return Clustering(
        map=DocumentMap(found, plane, axes, "cosine", by=by),
        assignments=codes + 1,
        clusters=_describe(found, table, Z, codes, top),
        probabilities=probabilities,
        agreement=_agreement(found.labels, codes),
    )


def _usual_clusters(found: Documents) -> int:
    """Return the number of labels if that is a likely number of clusters, or else √(documents / 2), from 2 to 10."""
    labels = len({label for label in found.labels if label})
    if 1 < labels <= min(len(found) // 2, MAX_CLUSTERS):
        log.info("Making %d clusters, as many as labels. Choose with --clusters.", labels)
        return labels
    clusters = int(np.clip(np.sqrt(len(found) / 2), 2, 10))
    log.info("Making %d clusters. Choose with --clusters.", clusters)
    return clusters


def _assign(Z: Array, clusters: int, method: str, seed: int) -> tuple[Array, Array | None]:
    """Return each row's cluster, numbered from 0 by falling size, and from a mixture its probability."""
    if method == "kmeans":
        return estimators.KMeans(clusters, n_init=10, seed=seed).fit(Z).labels_, None
    P = estimators.GaussianMixture(clusters, "diagonal", 0.1, n_init=10, seed=seed).fit(Z).predict_proba(Z)
    best = P.argmax(axis=1)
    rank_by_size = np.argsort(np.argsort(-np.bincount(best), kind="stable"))
    return rank_by_size[best], P.max(axis=1)


def _describe(found: Documents, table: WordTable, Z: Array, codes: Array, top: int) -> list[Cluster]:
    """Return each cluster with its `top` words. Document i has the coordinates `Z[i]` and the cluster `codes[i]`."""
    is_member = codes[:, None] == np.arange(codes.max() + 1)
    clusters = []
    for c, typical_words in enumerate(table.correlated_words(is_member, top)):
        rows = np.flatnonzero(is_member[:, c])
        nearness = Z[rows] @ Z[rows].mean(axis=0)
        nearest = rows[np.argsort(-nearness, kind="stable")[:_TYPICAL_DOCUMENTS]]
        label, share = _commonest([found.labels[i] for i in rows])
        words, sources = [word for word, _ in typical_words], [found.sources[i] for i in nearest]
        clusters.append(Cluster(c + 1, len(rows), words, sources, label, share))
    return clusters


def _commonest(labels: list[str | None]) -> tuple[str | None, float | None]:
    """Return the commonest label and its share of all these documents, unlabelled ones included."""
    names, counts = np.unique([label for label in labels if label], return_counts=True)
    return (str(names[counts.argmax()]), float(counts.max() / len(labels))) if len(names) else (None, None)


def _agreement(labels: list[str | None], codes: Array) -> float | None:
    """Compare the clusters with the labels, over the documents that have one, if there are two labels or more."""
    rows = [i for i, label in enumerate(labels) if label]
    names = [str(labels[i]) for i in rows]
    return adjusted_rand_index(names, codes[rows]) if len(set(names)) > 1 else None
