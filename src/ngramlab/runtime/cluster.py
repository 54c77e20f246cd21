"""Running the work of threads on a dask.distributed cluster instead. Dask schedules it, and retries what is lost."""

import logging
import os
import pickle
import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ngramlab.errors import InputError, NgramError, UsageError
from ngramlab.runtime.threads import Item, Result, in_order, thread_count

#: How long a scheduler may take to answer, and how long it may be without workers.
WAIT_SECONDS = 10
_LOCAL_START_SECONDS = 120


class Cluster:
    """Workers that see the same files as this process, under the same paths."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like `thread_map`. Each worker is sent `function` once.

        The function and items are pickled here and unpickled in a task. Dask would search an item's lists for tasks,
        and a worker dies of any error that comes while Dask itself unpickles.
        """
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            shared = self._client.submit(_Shared, pickle.dumps(function), pure=False)
            tasks = (self._client.submit(_Shared.call, shared, pickle.dumps(item), pure=False) for item in items)
            ahead = 3 * max(sum(self._client.nthreads().values()), 1)
            yield from in_order(tasks, ahead, self._result)
        except KilledWorker:
            raise NgramError("One task ended several workers in turn. Give the workers more memory.") from None
        except CommClosedError:
            raise NgramError("The connection to the scheduler was lost. Start it again, and repeat this.") from None

    def require_visible(self, paths: Iterable[Path]) -> None:
        """Raise unless every worker finds these files and folders."""
        for worker, missing in self._client.run(_missing, [os.path.realpath(path) for path in paths]).items():
            if missing:
                raise InputError(
                    f"The worker {worker} cannot see {missing[0]}. Put it on storage that all mount at the same path."
                )

    def require_workers(self, seconds: float) -> None:
        """Raise if the scheduler has no worker, and none joins within this time."""
        try:
            self._client.wait_for_workers(1, timeout=seconds)
        except TimeoutError:
            address = self._client.scheduler.address
            raise NgramError(f"The scheduler at {address} has no workers. Run `dask worker {address}`.") from None

    @contextmanager
    def shared_folder(self, beside_output: Path | None, temp_dir: Path | None) -> Iterator[Path]:
        """Yield a new folder that the workers see too, and then remove it. Anything already at its path is deleted.

        It lies in `temp_dir`. Failing that it is `beside_output` itself, or else lies in the working folder.
        """
        folder = (temp_dir or Path()) / f".ngram-{uuid.uuid4().hex}"
        if beside_output:  # The name depends only on the output, so a later run clears up after a killed one.
            name = f".ngram-{uuid.uuid5(uuid.NAMESPACE_URL, beside_output.as_uri()).hex}"
            folder = temp_dir / name if temp_dir else beside_output
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            self.require_visible([folder])
            yield folder.resolve()
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _result(self, task: Any) -> Any:
        """Wait for a task. Dask itself would wait for ever once the last worker has gone."""
        while not task.done():
            try:
                return task.result(timeout=1)
            except TimeoutError:
                self.require_workers(WAIT_SECONDS)
        return task.result()


@contextmanager
def connect(address: str | None) -> Iterator[Cluster | None]:
    """Yield the cluster at a scheduler's address, a new one on loopback for "local", or None for None."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise UsageError("--scheduler needs Dask. Install ngramlab with its extra 'cluster'.") from None
    is_local = address == "local"
    with ExitStack() as stack:
        if is_local:
            address = stack.enter_context(_local_scheduler())
        try:
            client = stack.enter_context(Client(address, timeout=WAIT_SECONDS, set_as_default=False))
        except (OSError, ValueError):
            raise NgramError(
                f"No scheduler answers at {address}. Check the address, or run `dask scheduler`."
            ) from None
        cluster = Cluster(client)
        cluster.require_workers(_LOCAL_START_SECONDS if is_local else WAIT_SECONDS)
        yield cluster


@contextmanager
def _local_scheduler() -> Iterator[str]:
    """Yield the address of a new scheduler on loopback, with a worker for each core.

    The workers are programs of their own. Those that Dask starts would run the user's script again.
    """
    from distributed import LocalCluster

    quiet: dict[str, Any] = {"dashboard_address": None, "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=0, host="127.0.0.1", **quiet) as scheduler:
        command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--death-timeout", str(_LOCAL_START_SECONDS)]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(thread_count())]
        try:
            yield scheduler.scheduler_address
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


class _Shared:
    """A function on a worker. It is unpacked at its first call, and sent on to other workers as bytes."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self._function: Callable[[Any], Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shared, (self._packed,)

    def call(self, packed_item: bytes) -> Any:
        if self._function is None:
            self._function = pickle.loads(self._packed)
        return self._function(pickle.loads(packed_item))


def _missing(paths: list[str]) -> list[str]:
    """Return a list of the first path that this process cannot read, or an empty list."""
    return [path for path in paths if not os.access(path, os.R_OK)][:1]
