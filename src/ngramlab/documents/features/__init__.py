"""Bags of n-grams and class models: the engine that the classifier and authorship share."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
