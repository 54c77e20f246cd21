"""Ordered parallel work. Kernels and numpy release the GIL, so plain threads use every core."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from ngramlab.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_map(function: Callable[[Item], Result], items: Iterable[Item], ahead: int | None = None) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order, with at most `ahead` results waiting or under way."""
    threads = thread_count()
    items = iter(items)
    first = list(islice(items, 2))
    alone = threads == 1 or len(first) < 2
    items = chain(iter(first), items)
    del first  # Otherwise the first two items would stay in memory until the end.
    if alone:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from in_order((pool.submit(function, item) for item in items), ahead or 2 * threads)
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(
    futures: Iterable[Future[Result]], ahead: int, wait: Callable[[Future[Result]], Result] = Future.result
) -> Iterator[Result]:
    """Yield the futures' results, taking a new future only while fewer than `ahead` are pending."""
    pending: deque[Future[Result]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) >= ahead:
            yield wait(pending.popleft())
    while pending:
        yield wait(pending.popleft())


def is_main_thread() -> bool:
    """Tell whether this is the main thread. Any other is taken for a worker, which should start no threads itself."""
    return threading.current_thread() is threading.main_thread()


def thread_count() -> int:
    """Return `NGRAM_THREADS`, or else the number of cores that this process may use."""
    setting = os.environ.get("NGRAM_THREADS")
    if not setting:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise UsageError(f"NGRAM_THREADS is {setting!r}. Set it to a whole number from 1, or unset it.")
    return int(setting)
