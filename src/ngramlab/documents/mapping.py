"""A map of a collection: kernel PCA of its bags of words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ngramlab.display import Displayed
from ngramlab.documents.classifier.recipes import KERNELS, weighting_for
from ngramlab.documents.words import correlated_words, describing_features
from ngramlab.errors import InputError
from ngramlab.estimators.checks import Array, check_choice, check_count
from ngramlab.estimators.decomposition.kernel_pca import KernelPCA
from ngramlab.text.documents import Documents, read_documents


@dataclass(frozen=True)
class Axis:
    """`variance` is the axis's share of all. The words are those most correlated with each direction."""

    axis: int
    variance: float
    negative_words: list[str]
    positive_words: list[str]


@dataclass(frozen=True, eq=False)
class DocumentMap(Displayed):
    """`coordinates` has a row for each document.

    `method` is "exact" or "nystrom". The latter sees all but the share `approximation_error` of the variance.
    """

    documents: Documents
    coordinates: Array
    axes: list[Axis]
    kernel: str
    method: str = "exact"
    approximation_error: float = 0.0


def map_documents(
    inputs: Any,
    *,
    labels: Any = None,
    kernel: str = "cosine",
    components: int = 2,
    words: Any = None,
    chars: Any = None,
    weighting: str | None = None,
    landmarks: int | None = None,
    top: int = 8,
    seed: int = 0,
    **reading: Any,
) -> DocumentMap:
    """Place documents, labelled or not, on the axes along which they differ most. The settings are `ngram map`'s."""
    check_choice("kernel", kernel, KERNELS)
    pca = KernelPCA(check_count("components", components), kernel, landmarks=landmarks, seed=seed)
    found = read_documents(inputs, labels, labelled=False, **reading)
    features, X = describing_features(different(found), words, chars, weighting or weighting_for(kernel))
    coordinates = pca.fit(X).embedding_
    axes = describe_axes(features, X, coordinates, pca.explained_variance_ratio_, top)
    method = "nystrom" if pca.method_ == "nystrom" else "exact"
    return DocumentMap(found, coordinates, axes, kernel, method, pca.approximation_error_)


def describe_axes(features: Any, X: Any, coordinates: Array, variances: Array, top: int) -> list[Axis]:
    """Return an `Axis` for each column of coordinates."""
    count = coordinates.shape[1]
    ends = correlated_words(features, X, np.hstack((-coordinates, coordinates)), check_count("top", top))
    names = [[word for word, _ in end] for end in ends]
    return [Axis(k + 1, float(variances[k]), names[k], names[count + k]) for k in range(count)]


def different(found: Documents) -> list[str]:
    """Return the texts, of which two must differ."""
    if all(text == found.texts[0] for text in found.texts):
        raise InputError(f"There is only one text, {found.sources[0]}. Give a folder, a table, or a document a line.")
    return found.texts
