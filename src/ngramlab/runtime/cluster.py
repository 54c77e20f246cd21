"""Running the work of threads on a dask.distributed cluster instead. Dask schedules it, and retries what is lost."""

import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ngramlab.errors import InputError, NgramError, UsageError
from ngramlab.runtime.threads import Item, Result, in_order, thread_count

WAIT_SECONDS = 10


class Cluster:
    """Workers that see the same files as this process, under the same paths."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like `thread_map`. Each worker is sent `function` once."""
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        shared = self._client.submit(_hold, _Opaque(function), pure=False)
        ahead = 3 * max(sum(self._client.nthreads().values()), 1)
        try:
            yield from in_order(
                (self._client.submit(_call, shared, _Opaque(item), pure=False) for item in items), ahead
            )
        except KilledWorker:
            raise NgramError("One task ended several workers in turn. Give the workers more memory.") from None
        except CommClosedError:
            raise NgramError("The connection to the scheduler was lost. Start it again, and repeat this.") from None

    def require_visible(self, paths: Iterable[Path]) -> None:
        """Raise unless every worker finds these files and folders."""
        for worker, missing in self._client.run(_missing, [str(path.resolve()) for path in paths]).items():
            if missing:
                raise InputError(
                    f"The worker {worker} cannot see {missing[0]}. Put it on storage that all mount at the same path."
                )

    @contextmanager
    def shared_folder(self, beside_model: Path | None, temp_dir: Path | None) -> Iterator[Path]:
        """Yield a new folder that the workers see too, in `temp_dir` or else beside the model, and then remove it."""
        folder = (temp_dir or Path()) / f".ngram-{uuid.uuid4().hex}"
        if beside_model:  # Under these names, the model's next writer finds what a killed one left.
            name = f".ngram-{uuid.uuid5(uuid.NAMESPACE_URL, beside_model.as_uri()).hex}"
            folder = temp_dir / name if temp_dir else beside_model
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            self.require_visible([folder])
            yield folder.resolve()
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def connect(address: str | None) -> Iterator[Cluster | None]:
    """Yield the cluster at a scheduler's address, a new one on loopback for "local", or None for None."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise UsageError("--scheduler needs Dask. Install ngramlab with its extra 'cluster'.") from None
    with ExitStack() as stack:
        scheduler: Any = address
        if address == "local":
            settings: dict[str, Any] = {
                "host": "127.0.0.1",
                "dashboard_address": None,
                "silence_logs": logging.CRITICAL,
            }
            scheduler = stack.enter_context(LocalCluster(n_workers=thread_count(), threads_per_worker=1, **settings))
        try:
            client = stack.enter_context(Client(scheduler, timeout=WAIT_SECONDS, set_as_default=False))
        except (OSError, ValueError):
            raise NgramError(
                f"No scheduler answers at {address}. Check the address, or run `dask scheduler`."
            ) from None
        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise NgramError(f"The scheduler at {address} has no workers. Run `dask worker {address}`.") from None
        yield Cluster(client)


class _Opaque:
    """Keeps Dask from searching an item's lists and tuples for tasks."""

    def __init__(self, item: Any) -> None:
        self.item = item


def _hold(function: _Opaque) -> _Opaque:
    return function


def _call(function: _Opaque, argument: _Opaque) -> Any:
    return function.item(argument.item)


def _missing(paths: list[str]) -> list[str]:
    return [path for path in paths if not os.access(path, os.R_OK)][:1]
