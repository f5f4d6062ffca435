"""Running compiled passes side by side. They release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

from threadpoolctl import threadpool_limits

from regimecast.progress import Progress, silent

_MOST_THREADS = 4  # each holds its own arrays the length of the series


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)


def single_threaded_blas() -> AbstractContextManager[object]:
    """The products here are small, and BLAS's own threads would fight ours for the cores."""
    return threadpool_limits(1, user_api="blas")


def each[In, Out](
    function: Callable[[In], Out], items: Sequence[In], progress: Progress = silent, stage: str = ""
) -> Iterator[Out]:
    """Results in the order of `items`, so that sums over them do not depend on timing."""
    pool = ThreadPoolExecutor(thread_count())
    try:
        progress(stage, 0, len(items))
        for done, result in enumerate(pool.map(function, items), start=1):
            progress(stage, done, len(items))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
