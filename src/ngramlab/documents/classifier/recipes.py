"""The settings of a classifier, and the features that they call for."""

from dataclasses import dataclass, replace

from ngramlab.documents.choices import KERNELS, LINEAR_METHODS, METHODS
from ngramlab.documents.features.bags import Grams
from ngramlab.documents.features.encoded import WORDS, Encoded
from ngramlab.documents.features.matrix import Features
from ngramlab.documents.words import Orders, lacks_words, plain_blocks, weighting_for
from ngramlab.errors import InputError, UsageError
from ngramlab.estimators.checks import Matrix, check_choice, check_count, check_number
from ngramlab.text.tokens.rules import LATEST_RULES
from ngramlab.text.tokens.tokenizer import Tokenizer

#: The features of the linear methods: words and pairs of words, parts of words, and the opening.
DEFAULT_BLOCKS = (
    Grams("word", 1, 2, "binary", length=0.75),
    Grams("subword", 4, 4, length=0.6),
    Grams("word", 1, 2, length=0.3, first=30),
)
DEFAULT_COMPONENTS = 300
#: With fewer documents than this, an n-gram seen in one of them is too large a part of the evidence to drop.
_FEW_DOCUMENTS = 500
#: A block keeps `_MOST_WEIGHTS` / outputs n-grams at most, but that limit is never below `_LEAST_LIMIT`.
_MOST_WEIGHTS, _LEAST_LIMIT = 40_000_000, 2000
#: A linear model of many labels keeps only its larger weights, so it can afford more n-grams.
_LEAST_LINEAR_LIMIT = 100_000

_WITH_FEATURES = tuple(method for method in METHODS if method != "likelihood")
#: Each setting, and the methods that have it.
_TAKEN_BY = {
    "kernel": ("kernel-svm", "kernel-pca"),
    "components": ("kernel-pca",),
    "neighbours": ("neighbours",),
    "cost": (*LINEAR_METHODS, "kernel-svm", "kernel-pca"),
    "chars": _WITH_FEATURES,
    "weighting": _WITH_FEATURES,
}


@dataclass(frozen=True)
class Recipe:
    """The settings of `DocumentClassifier.train`. None means the method's own choice."""

    method: str = "svm"
    words: Orders | None = None
    chars: Orders | None = None
    weighting: str | None = None
    kernel: str | None = None
    components: int | None = None
    neighbours: int | None = None
    cost: float | None = None
    seed: int = 0
    token_rules: int = LATEST_RULES

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        for name, methods in _TAKEN_BY.items():
            if getattr(self, name) is not None and self.method not in methods:
                raise UsageError(f"The method {self.method} has no --{name}. Drop it, or use {' or '.join(methods)}.")
        if self.kernel is not None:
            check_choice("kernel", self.kernel, KERNELS)
        for name in ("components", "neighbours"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        if self.cost is not None:
            check_number("cost", self.cost, above=True)
        check_count("seed", self.seed, 0)
        self.blocks()  # Refuses bad orders or weighting.

    @property
    def tokenizer(self) -> Tokenizer:
        return replace(WORDS, rules=self.token_rules)

    def blocks(self) -> list[Grams]:
        """Return the blocks of features that the settings name, or else the method's own."""
        if self.method in LINEAR_METHODS and not (self.words or self.chars):
            return [replace(block, weighting=self.weighting or block.weighting) for block in DEFAULT_BLOCKS]
        return plain_blocks(self.words, self.chars, self.weighting or weighting_for(self.kernel), length=1.0)

    def fit_features(self, texts: Encoded, outputs: int) -> tuple[Features, Matrix]:
        """Return the fitted features and the texts' matrix. The more `outputs` a model has, the fewer n-grams are kept.

        If no orders were given and the texts share hardly any words, character n-grams are used in their place.
        """
        least_limit = _LEAST_LINEAR_LIMIT if self.method in LINEAR_METHODS else _LEAST_LIMIT
        limit = max(_MOST_WEIGHTS // outputs, least_limit)
        least = 1 if len(texts) < _FEW_DOCUMENTS else 2
        features = Features([replace(block, min_documents=least, limit=limit) for block in self.blocks()])
        X = features.fit_transform(texts)
        if not (self.words or self.chars) and lacks_words(features):
            return replace(self, chars=(2, 4)).fit_features(texts, outputs)
        if not X.nnz:
            raise InputError("The documents share none of these n-grams. Give lower --words or --chars, or more text.")
        return features, X
