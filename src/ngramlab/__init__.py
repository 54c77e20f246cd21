"""Count-based text modelling. The public names load on first use, so that importing the package costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ngramlab.errors import InputError, ModelError, NgramError, UsageError

if TYPE_CHECKING:
    from ngramlab.lm.model import LanguageModel

__all__ = ["InputError", "LanguageModel", "ModelError", "NgramError", "UsageError"]

_HOMES = {
    "LanguageModel": "ngramlab.lm.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ngramlab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
