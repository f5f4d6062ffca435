"""Where tasks run: in processes on this machine, or on a Dask cluster. Both outlive a worker's death."""

import multiprocessing
from asyncio import CancelledError
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from threading import Lock
from typing import Any, Protocol

from pebble import ProcessExpired, ProcessPool

from regimecast.daily.watchlist import explain
from regimecast.errors import InputError
from regimecast.runtime.parallel import core_count
from regimecast.runtime.process import collect_rarely

CONNECT_SECONDS = 30
_CLOSE_SECONDS = 5
_CLUSTER_POLL_SECONDS = 1
_LOCAL_POLL_SECONDS = 0.1
_ATTEMPTS = 2
_DIED = "its worker died more than once, perhaps for lack of memory"


class Workers(Protocol):
    """A place where functions run, outside this process."""

    size: int

    def call[In, Out](self, function: Callable[[In], Out], argument: In) -> Out:
        """Run `function` on a worker and wait for its result. Up to `size` threads may call at once."""

    def close(self) -> None:
        """Abandon the calls that are under way."""


class Processes:
    """Processes on this machine, which Pebble starts, watches and stops.

    Each is a pool of its own. So it starts only when it is needed, and its death cannot break the others,
    as it would in a shared pool if it died while idle or while holding the pool's pipe.
    """

    def __init__(self, size: int | None) -> None:
        self.size = size or core_count()
        self._idle: list[ProcessPool] = []
        self._is_closed = False
        self._lock = Lock()

    def call[In, Out](self, function: Callable[[In], Out], argument: In) -> Out:
        for _ in range(_ATTEMPTS):
            pool = self._take_pool()
            try:
                result, error = self._run(pool, function, argument)
            except (ProcessExpired, RuntimeError):  # A pool that has lost its process raises RuntimeError.
                _stop([pool])
                continue
            except BaseException:
                _stop([pool])
                raise
            self._release(pool)
            if error:
                raise error
            return result
        raise InputError(_DIED)

    def close(self) -> None:
        """Stop the idle processes. Each busy one is stopped by the thread that waits for it."""
        with self._lock:
            self._is_closed = True
            idle = self._idle
            self._idle = []
        _stop(idle)

    def _take_pool(self) -> ProcessPool:
        """Prefer the process that finished last, since it has its imports and its compiled code."""
        with self._lock:
            self._require_open()
            if self._idle:
                return self._idle.pop()
        context = multiprocessing.get_context("spawn")
        return ProcessPool(max_workers=1, initializer=collect_rarely, context=context)

    def _run(self, pool: ProcessPool, function: Callable[[Any], Any], argument: Any) -> tuple[Any, Any]:
        future = pool.schedule(_result_or_error, args=(function, argument))
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=_LOCAL_POLL_SECONDS)
            self._require_open()
            if not pool.active:
                raise BrokenProcessPool

    def _release(self, pool: ProcessPool) -> None:
        with self._lock:
            if not self._is_closed:
                self._idle.append(pool)
                return
        _stop([pool])

    def _require_open(self) -> None:
        if self._is_closed:
            raise InputError("the workers were stopped")


def _stop(pools: list[ProcessPool]) -> None:
    for pool in pools:
        pool.stop()
    for pool in pools:
        pool.join()


def _result_or_error(function: Callable[[Any], Any], argument: Any) -> tuple[Any, InputError | None]:
    """Run in a worker. An error comes back as an `InputError`, since not every exception can be pickled."""
    try:
        return function(argument), None
    except Exception as error:
        return None, InputError(explain(error))


class Cluster:
    """The workers of a Dask cluster. Dask itself moves a dead worker's task to another."""

    def __init__(self, address: str, size: int | None) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: install regimecast[cluster]") from None
        try:
            self._client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(f"cannot reach a Dask scheduler at {address}") from None
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            self.close()
            raise InputError(f"the scheduler at {address} has no workers") from None
        self.size = size or len(self._client.nthreads())

    def call[In, Out](self, function: Callable[[In], Out], argument: In) -> Out:
        from distributed import KilledWorker

        try:
            if self._is_connected:
                future = self._client.submit(function, argument, pure=False)
                while self._is_connected:
                    with suppress(TimeoutError):
                        return future.result(timeout=_CLUSTER_POLL_SECONDS)
        except KilledWorker:
            raise InputError(_DIED) from None
        except (Exception, CancelledError):
            if self._is_connected:
                raise
        raise InputError("the connection to the Dask scheduler was lost")

    @property
    def _is_connected(self) -> bool:
        return bool(self._client.status == "running")

    def close(self) -> None:
        with suppress(OSError):  # This includes TimeoutError.
            self._client.close(timeout=_CLOSE_SECONDS)
