"""Count-based text modelling. The public names load on first use, so that importing the package costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ngramlab.errors import InputError, ModelError, NgramError, UsageError

if TYPE_CHECKING:
    from ngramlab.authorship.model import AuthorModel
    from ngramlab.documents.classifier import DocumentClassifier
    from ngramlab.documents.clustering import cluster_documents
    from ngramlab.documents.mapping import map_documents
    from ngramlab.information.measure import measure_entropy
    from ngramlab.lm.filtering import filter_records
    from ngramlab.lm.model import LanguageModel

__all__ = [
    "AuthorModel",
    "DocumentClassifier",
    "InputError",
    "LanguageModel",
    "ModelError",
    "NgramError",
    "UsageError",
    "cluster_documents",
    "filter_records",
    "map_documents",
    "measure_entropy",
]

_HOMES = {
    "AuthorModel": "ngramlab.authorship.model",
    "DocumentClassifier": "ngramlab.documents.classifier",
    "cluster_documents": "ngramlab.documents.clustering",
    "map_documents": "ngramlab.documents.mapping",
    "measure_entropy": "ngramlab.information.measure",
    "filter_records": "ngramlab.lm.filtering",
    "LanguageModel": "ngramlab.lm.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ngramlab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
