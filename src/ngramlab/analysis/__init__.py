"""What `ngram stats` runs: analyses of a table, and three experiments that need no input.

`__init__.pyi` lists the public names, and each loads on first use.
"""

from ngramlab.lazy import exports

__getattr__, __dir__ = exports(__name__, __file__)
