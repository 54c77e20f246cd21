"""Packages whose public names load on first use. A package's `__init__.pyi` is the one list of them."""

from collections.abc import Callable
from functools import cache
from importlib import import_module


def exports(package: str, file: str) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Return `__getattr__` and `__dir__` for the package with this `__name__` and `__file__`."""

    def find(name: str) -> object:
        if name == "__all__":
            return names()
        if name not in _homes(file):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(_homes(file)[name], package), name)

    def names() -> list[str]:
        return sorted(_homes(file))

    return find, names


@cache
def _homes(file: str) -> dict[str, str]:
    import ast
    from pathlib import Path

    stub = ast.parse(Path(file).with_suffix(".pyi").read_text(encoding="utf-8"))
    imports = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    return {alias.name: f".{node.module}" for node in imports for alias in node.names}
