"""Compiling the kernels into Numba's cache on a second core, while the first compiles a model's graph."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from regimecast import data
from regimecast.inference import em
from regimecast.inference.decoding import decode
from regimecast.inference.reweighting import begin
from regimecast.model import Spec, resolve, stack
from regimecast.runtime.cache_folders import cache_location
from regimecast.runtime.parallel import thread_count


@contextmanager
def compiling_kernels_meanwhile(folder: Path, states: int) -> Iterator[None]:
    """Compile the kernels in a second process during the block, once for each `folder` and `states`.

    If that process fails, this one compiles the kernels when it needs them.
    """
    process = _start_process(folder, states)
    if process is None:
        yield
        return
    try:
        yield
    except BaseException:
        process.kill()
        raise
    finally:
        process.wait()


def _start_process(folder: Path, states: int) -> subprocess.Popen[bytes] | None:
    """Start the second process, unless there is no core for it or one was started before."""
    if thread_count() == 1 or not sys.executable:
        return None
    command = [sys.executable, "-P", "-m", __name__, str(states)]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_location())}
    nowhere = subprocess.DEVNULL
    try:
        folder.mkdir(exist_ok=True)
        (folder / f"kernels-{states}").touch(exist_ok=False)
        return subprocess.Popen(command, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere)
    except OSError:
        return None


def _run_each_kernel(states: int) -> None:
    """Run the kernels on a small series, in the order in which a fit needs them."""
    spec = Spec(regimes=states, transform="level", order_by="mu", sampler={"starts": 1})
    values = np.random.default_rng(0).normal(size=100 * states)
    hmm = resolve([data.load(values)], spec).hmm
    best = em.search(hmm, seed=0)[0]
    params = hmm.with_initial(best.params)
    hmm.log_likelihood(params)
    begin(hmm, stack([params]))
    decode(hmm, stack([params]), params)


if __name__ == "__main__":
    _run_each_kernel(int(sys.argv[1]))
