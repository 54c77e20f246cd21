"""Count-based text modelling. `__init__.pyi` lists the public names, and each loads on first use."""

from ngramlab.lazy import exports

__getattr__, __dir__ = exports(__name__, __file__)
