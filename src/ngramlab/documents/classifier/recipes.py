"""What each method of classifying is made of: its features, and the estimators that follow them."""

from dataclasses import dataclass, replace
from typing import Any

from ngramlab import estimators
from ngramlab.documents.features.bags import Grams
from ngramlab.errors import UsageError
from ngramlab.estimators.checks import check_choice, check_count, check_number

METHODS = ("svm", "logistic", "kernel-svm", "kernel-pca", "neighbours", "likelihood")
LINEAR = ("svm", "logistic")
KERNELS = ("cosine", "intersection", "jaccard", "rbf")

#: With fewer documents than this, an n-gram seen in one of them is too large a part of the evidence to drop.
FEW_DOCUMENTS = 500
#: A block of a linear model has at most about this many weights, which bounds memory when classes are many.
_WEIGHTS = 40_000_000

#: Each setting, and the methods that have it.
_TAKEN_BY = {
    "kernel": ("kernel-svm", "kernel-pca"),
    "components": ("kernel-pca",),
    "neighbours": ("neighbours",),
    "cost": ("svm", "logistic", "kernel-svm", "kernel-pca"),
    "chars": METHODS[:-1],
    "weighting": METHODS[:-1],
}


@dataclass(frozen=True)
class Recipe:
    """The settings of `ngram classify train`. None means the method's own choice.

    `words` and `chars` are the lowest and highest orders of n-grams of words and of characters within words. Giving
    either replaces the method's features. For "likelihood", the highest of `words` is the models' order.
    """

    method: str = "svm"
    words: Any = None
    chars: Any = None
    weighting: str | None = None
    kernel: str | None = None
    components: int | None = None
    neighbours: int | None = None
    cost: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("kernel", self.kernel or KERNELS[0], KERNELS)
        for name, methods in _TAKEN_BY.items():
            if getattr(self, name) is not None and self.method not in methods:
                raise UsageError(f"The method {self.method} has no --{name}. Drop it, or use {' or '.join(methods)}.")
        for name in ("components", "neighbours"):
            check_count(name, 1 if getattr(self, name) is None else getattr(self, name))
        check_number("cost", 1 if self.cost is None else self.cost, above=True)
        self.blocks(FEW_DOCUMENTS, 2)

    def blocks(self, documents: int, classes: int) -> list[Grams]:
        """Return the features for a collection of this size."""
        if self.method in LINEAR and not (self.words or self.chars):
            blocks = [
                Grams("word", 1, 2, "binary", length=0.75),
                Grams("subword", 4, 4, length=0.6),
                Grams("word", 1, 2, length=0.3, first=30),
            ]
            blocks = [replace(block, weighting=self.weighting or block.weighting) for block in blocks]
        else:
            blocks = plain_blocks(self.words, self.chars, self.weighting or weighting_for(self.kernel), 1.0)
        least = 1 if documents < FEW_DOCUMENTS else 2
        outputs = self.components or 300 if self.method == "kernel-pca" else classes
        limit = _WEIGHTS // outputs // (25 if self.method == "logistic" else 1)  # Newton's method is the slower.
        return [replace(block, min_documents=least, limit=max(limit, 2000)) for block in blocks]

    def reducer(self, documents: int) -> Any:
        """Return the estimator that turns features into coordinates, if the method has one."""
        if self.method != "kernel-pca":
            return None
        count = min(self.components or 300, documents - 1)
        return estimators.KernelPCA(count, self.kernel or "cosine", seed=self.seed)

    def classifiers(self, documents: int) -> list[Any]:
        """Return the estimators among which held-out documents choose. They may be fitted on as few as this many.

        Naive-Bayes scaling stresses the n-grams peculiar to a class. That helps with topics, and harms where the
        peculiar ones do not last, as with writers whose subjects change.
        """
        match self.method:
            case "svm":
                tol = 0.1 if documents >= 50 else 0.01  # Among few documents, the solver's slack does not average out.
                return [
                    estimators.LinearSVM(self.cost or cost, "balanced", scaling, 0.25, tol=tol, seed=self.seed)
                    for cost, scaling in ((2.0, "naive_bayes"), (4.0, None))
                ]
            case "logistic":
                return [estimators.LogisticRegression(self.cost or 100.0, "balanced", tol=0.003)]
            case "kernel-svm":
                kernel = self.kernel or "intersection"
                return [estimators.KernelSVM(self.cost or 10.0, kernel, class_weight="balanced", tol=0.01)]
            case "kernel-pca":
                return [estimators.LinearSVM(self.cost or 2.0, "balanced", seed=self.seed)]
        count = min(self.neighbours or min(round(documents**0.5), 15), documents)
        return [estimators.NeighboursClassifier(count, "cosine", "distance")]


def plain_blocks(words: Any, chars: Any, weighting: str, length: float | None) -> list[Grams]:
    """Return a block for each range of orders that is given, and single words for neither. They share `length`."""
    ranges = {unit: orders for unit, orders in (("word", words), ("subword", chars)) if orders} or {"word": 1}
    share = length and length / len(ranges) ** 0.5
    blocks = []
    for unit, orders in ranges.items():
        pair = tuple(orders) if isinstance(orders, list | tuple) else (orders, orders)
        if len(pair) != 2:
            raise UsageError(f"{orders!r} is no range of orders. Give the lowest and the highest, such as (1, 2).")
        blocks.append(Grams(unit, pair[0], pair[1], weighting, share))
    return blocks


def weighting_for(kernel: str | None) -> str:
    """Jaccard's kernel compares sets of words. The others compare weights."""
    return "binary" if kernel == "jaccard" else "tfidf"
