"""What `ngram stats` runs: analyses of a table, and experiments that need no input.

`__init__.pyi` lists the public names, and each loads on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
