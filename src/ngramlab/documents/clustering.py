"""Groups of similar documents, found among the directions of their leading principal components.

Tf-idf rows are nearly all at right angles, which gives k-means many poor minima. A few dozen components keep the
topics and drop most of that noise, and scaling each row to length 1 removes the effect of a document's size.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ngramlab import estimators
from ngramlab.display import Displayed
from ngramlab.documents.labels import numbered
from ngramlab.documents.mapping import DocumentMap, describe_axes, different
from ngramlab.documents.words import correlated_words, describing_features
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_choice, check_count
from ngramlab.estimators.kernel.kernels import unit_rows
from ngramlab.runtime.progress import log
from ngramlab.text.documents import read_documents

METHODS = ("kmeans", "mixture")
MAX_CLUSTERS = 1000
_MOST_COMPONENTS = 200
_TYPICAL_DOCUMENTS = 3
#: Words that every document has count for next to nothing, or they would sort documents by length.
_IDF_FLOOR = 0.01


@dataclass(frozen=True)
class Cluster:
    """`words` are those most correlated with belonging, and `typical` the sources nearest to the centre."""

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
    #: The mutual information of clusters and labels over the mean of their entropies: 1 if they are the same.
    agreement: float | None = None


def cluster_documents(
    inputs: Any,
    *,
    labels: Any = None,
    clusters: int | None = None,
    method: str = "kmeans",
    components: int | None = None,
    words: Any = None,
    chars: Any = None,
    weighting: str | None = None,
    top: int = 8,
    seed: int = 0,
    **reading: Any,
) -> Clustering:
    """Group documents. Labels are never used to do so. The settings are those of `ngram cluster`."""
    check_choice("method", method, METHODS)
    found = read_documents(inputs, labels, labelled=False, **reading)
    texts, names = different(found), sorted({label for label in found.labels if label})
    if clusters is None:
        by_labels = 1 < len(names) <= min(len(found) // 2, MAX_CLUSTERS)
        clusters = len(names) if by_labels else int(np.clip(np.sqrt(len(found) / 2), 2, 10))
        log.info("Making %d clusters%s. Choose with --clusters.", clusters, ", as many as labels" * by_labels)
    if check_count("clusters", clusters, 1, MAX_CLUSTERS) > len(found):
        raise InputError(f"{len(found)} documents cannot fill {clusters} clusters. Give fewer --clusters.")
    features, X = describing_features(texts, words, chars, weighting or "tfidf", _IDF_FLOOR)
    usual = min(4 * clusters, _MOST_COMPONENTS, max(clusters, len(found) // 3))
    count = usual if components is None else check_count("components", components)
    pca = estimators.KernelPCA(min(count, len(found) - 1, len(features)), "cosine").fit(X)
    Z = unit_rows(pca.embedding_)
    codes, probabilities = _assign(Z, clusters, method, seed)

    members = codes[:, None] == np.arange(codes.max() + 1)
    described = []
    for c, typical_words in enumerate(correlated_words(features, X, members, check_count("top", top))):
        rows = np.flatnonzero(members[:, c])
        nearest = rows[np.argsort(-Z[rows] @ Z[rows].mean(axis=0), kind="stable")[:_TYPICAL_DOCUMENTS]]
        own = [word for word, _ in typical_words], [found.sources[i] for i in nearest]
        described.append(Cluster(c + 1, len(rows), *own, *_commonest([found.labels[i] for i in rows])))
    plane = pca.embedding_[:, :2]
    chart = DocumentMap(found, plane, describe_axes(features, X, plane, pca.explained_variance_ratio_, top), "cosine")
    agreement = _agreement(found.labels, codes) if len(names) > 1 else None
    return Clustering(chart, codes + 1, described, probabilities, agreement)


def _assign(Z: Array, clusters: int, method: str, seed: int) -> tuple[Array, Array | None]:
    """Return each row's cluster, numbered from 0 by falling size, and from a mixture its probability."""
    if method == "kmeans":
        return estimators.KMeans(clusters, n_init=10, seed=seed).fit(Z).labels_, None
    P = estimators.GaussianMixture(clusters, "diagonal", 0.1, n_init=10, seed=seed).fit(Z).predict_proba(Z)
    best = P.argmax(axis=1)
    return np.argsort(np.argsort(-np.bincount(best), kind="stable"))[best], P.max(axis=1)


def _commonest(labels: list[str | None]) -> tuple[str | None, float | None]:
    names, counts = np.unique([label for label in labels if label], return_counts=True)
    return (str(names[counts.argmax()]), float(counts.max() / len(labels))) if len(names) else (None, None)


def _agreement(labels: list[str | None], codes: Array) -> float:
    """Return the normalised mutual information, over the documents that have a label."""
    rows = [i for i, label in enumerate(labels) if label]
    classes = numbered([str(labels[i]) for i in rows])[1]
    table = np.zeros((classes.max() + 1, codes.max() + 1))
    np.add.at(table, (classes, codes[rows]), 1)
    entropies = estimators.entropy(table.sum(axis=0)) + estimators.entropy(table.sum(axis=1))
    return float(2 * estimators.mutual_information(table) / entropies)
