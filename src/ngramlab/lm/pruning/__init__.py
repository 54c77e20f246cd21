"""Making a model smaller: by counts, by relative entropy, or to a size."""

from ngramlab.lm.pruning.methods import prune

__all__ = ["prune"]
