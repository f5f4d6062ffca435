"""Where tasks run: in processes on this machine, or on a Dask cluster. Both outlive a worker's death."""

import multiprocessing
import signal
from asyncio import CancelledError
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import LifoQueue
from typing import Any, Protocol

from regimecast.daily.watchlist import explain
from regimecast.errors import InputError
from regimecast.runtime.parallel import core_count
from regimecast.runtime.process import collect_rarely

CONNECT_SECONDS, _POLL_SECONDS = 30, 1
_ATTEMPTS = 2
_DIED = "its worker died more than once, perhaps for lack of memory"


class Workers(Protocol):
    size: int

    def call[In, Out](self, function: Callable[[In], Out], argument: In) -> Out:
        """Waits for the result. Up to `size` threads may call at once."""

    def close(self) -> None:
        """Abandon the calls that are under way."""


class Processes:
    """Each has a pipe of its own: in the standard library's pools, one death fails every task or hangs."""

    def __init__(self, size: int | None) -> None:
        self.size = size or core_count()
        self._started: list[multiprocessing.process.BaseProcess] = []
        self._is_closed = False
        # Last in, first out: a process that has compiled is preferred to one that is yet to start.
        self._idle: LifoQueue[Connection | None] = LifoQueue()
        for _ in range(self.size):
            self._idle.put(None)

    def call[In, Out](self, function: Callable[[In], Out], argument: In) -> Out:
        pipe = self._idle.get()
        try:
            for _ in range(_ATTEMPTS):
                pipe = pipe or self._start()
                try:
                    pipe.send((function, argument))
                    result, error = pipe.recv()
                except (EOFError, OSError):
                    pipe = None
                    continue
                if error:
                    raise error
                return result
            raise InputError(_DIED)
        finally:
            self._idle.put(pipe)

    def close(self) -> None:
        self._is_closed = True
        for process in self._started:
            process.kill()
            process.join()

    def _start(self) -> Connection:
        if self._is_closed:
            raise InputError("the workers were stopped")
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            process.start()
        self._started.append(process)
        return ours


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    collect_rarely()
    with suppress(EOFError, ConnectionError):  # the parent is gone
        while True:
            function, argument = pipe.recv()
            try:
                reply: tuple[Any, Any] = function(argument), None
            except Exception as error:  # not every exception survives pickling
                reply = None, InputError(explain(error))
            pipe.send(reply)


class Cluster:
    """Dask itself moves a dead worker's task to another."""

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
            future = self._client.submit(function, argument, pure=False) if self._is_running else None
            while future and self._is_running:
                with suppress(TimeoutError):
                    return future.result(timeout=_POLL_SECONDS)
        except KilledWorker:
            raise InputError(_DIED) from None
        except (Exception, CancelledError):
            if self._is_running:
                raise
        raise InputError("the connection to the Dask scheduler was lost")

    @property
    def _is_running(self) -> bool:
        return bool(self._client.status == "running")

    def close(self) -> None:
        with suppress(OSError):  # a timeout is one
            self._client.close(timeout=5 * _POLL_SECONDS)
