"""What a kernel may call. numba is imported late, so the name in the source only stands for numba's own object."""

from abc import ABC, abstractmethod
from typing import Any


class StandIn(ABC):
    """Stands for a compiled function or an instruction."""

    @property
    @abstractmethod
    def for_numba(self) -> Any:
        """What a compiled caller calls."""
