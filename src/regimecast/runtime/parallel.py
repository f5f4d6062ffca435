"""Running compiled passes side by side. They release the GIL, so threads are enough."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from itertools import islice

from threadpoolctl import threadpool_limits

from regimecast.progress import Progress, silent

# PyTensor's flags are global, and each of its Python functions has one store for its inputs and outputs.
PYTENSOR_LOCK = threading.RLock()

_most_threads = ContextVar("most_threads", default=4)  # each holds its own arrays the length of the series


def core_count() -> int:
    """Count the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count() -> int:
    """Return the number of threads that one job may use."""
    return min(core_count(), _most_threads.get())


@contextmanager
def one_thread() -> Iterator[None]:
    """Use one thread during the block, as suits a worker whose siblings use the other cores."""
    token = _most_threads.set(1)
    try:
        with single_threaded_blas():
            yield
    finally:
        _most_threads.reset(token)


class Shared:
    """A setting of the whole process, which holds from when the first thread asks until the last is done."""

    def __init__(self, setting: Callable[[], AbstractContextManager[object]]) -> None:
        self._setting = setting
        self._lock = threading.Lock()
        self._undo = ExitStack()
        self._users = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._setting())
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()


# The products here are small, and BLAS's own threads would fight ours for the cores.
single_threaded_blas = Shared(lambda: threadpool_limits(1, user_api="blas"))


def each[In, Out](
    function: Callable[[In], Out], items: Sequence[In], progress: Progress = silent, stage: str = ""
) -> Iterator[Out]:
    """Apply `function` in threads. Results keep the order of `items`, so sums do not depend on timing."""
    pool = ThreadPoolExecutor(thread_count())
    try:
        progress(stage, 0, len(items))
        results = pool.map(function, items) if thread_count() > 1 else map(function, items)
        for done, result in enumerate(results, start=1):
            progress(stage, done, len(items))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def ahead[Item](items: Iterator[Item], count: int) -> Iterator[Item]:
    """Yield the same items, making each batch of `count` in another thread while the one before is used."""
    if thread_count() == 1:
        yield from items
        return
    is_wanted = True

    def make_batch() -> list[Item]:
        batch = []
        for item in islice(items, count):
            if not is_wanted:
                break
            batch.append(item)
        return batch

    with ThreadPoolExecutor(1) as pool:
        try:
            coming = pool.submit(make_batch)
            while ready := coming.result():
                coming = pool.submit(make_batch)
                yield from ready
        finally:
            is_wanted = False
