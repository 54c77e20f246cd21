"""A map of a collection: kernel PCA of its bags of words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from ngramlab.display import Displayed
from ngramlab.documents.choices import ASPECTS, KERNELS
from ngramlab.documents.words import Orders, WordTable, weighting_for
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Array, check_choice, check_count
from ngramlab.estimators.decomposition.kernel_pca import KernelPCA
from ngramlab.text.documents import Collection, Documents, read_documents
from ngramlab.text.reading import Reading


@dataclass(frozen=True)
class Axis:
    """`variance` is the axis's share of the total variance. The words are those most correlated with each direction."""

    axis: int
    variance: float
    negative_words: list[str]
    positive_words: list[str]


@dataclass(frozen=True, eq=False)
class DocumentMap(Displayed):
    """`coordinates` has a row for each document.

    `method` is "exact" or "nystrom". Nyström's method misses the share `approximation_error` of the variance.
    """

    documents: Documents
    coordinates: Array
    axes: list[Axis]
    kernel: str
    method: str = "exact"
    approximation_error: float = 0.0
    by: str = "subject"

    def as_columns(self) -> dict[str, Any]:
        """Return a row for each document."""
        axes = {f"axis_{k}": column for k, column in enumerate(self.coordinates.T, 1)}
        return {"source": self.documents.sources, "label": self.documents.labels, **axes}


def map_documents(
    inputs: Collection,
    *,
    labels: Iterable[object] | None = None,
    by: str = "subject",
    kernel: str = "cosine",
    components: int = 2,
    words: Orders | None = None,
    chars: Orders | None = None,
    weighting: str | None = None,
    commonest: int | None = None,
    landmarks: int | None = None,
    top: int = 8,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> DocumentMap:
    """Place documents, labelled or not, on the axes along which they differ most. The settings are `ngram map`'s."""
    check_choice("kernel", kernel, KERNELS)
    check_aspect(by, weighting, commonest)
    if by == "style" and kernel in ("intersection", "jaccard"):
        raise UsageError(f"The {kernel} kernel cannot compare the z-scores of --by style. Use cosine or rbf.")
    if landmarks is not None and kernel == "cosine":
        raise UsageError("The cosine kernel is always exact, so it has no --landmarks. Leave them out.")
    pca = KernelPCA(check_count("components", components), kernel, landmarks=landmarks, seed=seed)
    found = read_documents(inputs, labels, labelled=False, **reading)
    texts = differing_texts(found)
    if by == "style":
        table = WordTable.by_style(texts, words, chars, commonest)
    else:
        table = WordTable.by_subject(texts, words, chars, weighting or weighting_for(kernel))
    coordinates = pca.fit(table.X).embedding_
    return DocumentMap(
        documents=found,
        coordinates=coordinates,
        axes=describe_axes(table, coordinates, pca.explained_variance_ratio_, top),
        kernel=kernel,
        method="nystrom" if pca.method_ == "nystrom" else "exact",
        approximation_error=pca.approximation_error_,
        by=by,
    )


def check_aspect(by: str, weighting: str | None, commonest: int | None) -> None:
    """Refuse an unknown `by`, a `weighting` with "style", and `commonest` with "subject"."""
    check_choice("by", by, ASPECTS)
    if by == "style" and weighting is not None:
        raise UsageError("--by style takes z-scores, so it has no --weighting. Leave that out.")
    if by == "subject" and commonest is not None:
        raise UsageError("--commonest is a setting of --by style. Give that too, or leave it out.")


def describe_axes(table: WordTable, coordinates: Array, variances: Array, top: int) -> list[Axis]:
    """Return an `Axis` for each column of coordinates."""
    count = coordinates.shape[1]
    ends = table.correlated_words(np.hstack((-coordinates, coordinates)), check_count("top", top, 0))
    names = [[word for word, _ in end] for end in ends]
    return [Axis(k + 1, float(variances[k]), names[k], names[count + k]) for k in range(count)]


def differing_texts(found: Documents) -> list[str]:
    """Return the documents' texts. Refuse them if they are all the same."""
    if all(text == found.texts[0] for text in found.texts):
        raise InputError(f"There is only one text, {found.sources[0]}. Give a folder, a table, or a document a line.")
    return found.texts
