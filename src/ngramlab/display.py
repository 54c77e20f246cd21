"""The base of results that show themselves in a notebook."""

from importlib import import_module


class Displayed:
    def _repr_html_(self) -> str:
        # The one import that runs upwards. It is by name, and happens only when a notebook asks.
        return str(import_module("ngramlab.report.notebook").html(self))
