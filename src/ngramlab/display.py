"""What every view of a result shares: the hook for notebooks, and how a probability is written."""

from importlib import import_module


def chance(probability: float) -> str:
    """Write a probability, which is never shown as certain."""
    return ">0.999" if probability > 0.999 else "<0.001" if probability < 0.001 else f"{probability:.3f}"


class Displayed:
    def _repr_html_(self) -> str:
        # The one import that runs upwards. It is by name, and happens only when a notebook asks.
        return str(import_module("ngramlab.report.notebook").html(self))
