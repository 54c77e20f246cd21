"""How the library tells of its work: notes go to the `ngramlab` logger, and progress to whoever displays it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]

#: `log.info` says what was chosen; `log.warning` says what the user may not expect, and shows in Python too.
log = logging.getLogger("ngramlab")

_displays: list[Display] = []


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Advance]:
    """Yield a function to call with each amount of work done, out of `total`."""
    if not _displays:
        yield lambda amount: None
        return
    with _displays[-1](description, total) as advance:
        yield advance


def some_of(names: Sequence[object], most: int = 3) -> str:
    """Name the first few of many things, and count the rest."""
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    """Send the progress of every task inside the block to `display`."""
    _displays.append(display)
    try:
        yield
    finally:
        _displays.pop()
