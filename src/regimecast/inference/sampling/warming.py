"""Compiling the kernels into Numba's cache on a second core, while the first compiles a model's graph."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from regimecast import data
from regimecast.inference import em
from regimecast.inference.decoding import decode
from regimecast.inference.reweighting import begin
from regimecast.model import Spec, pose, stack
from regimecast.runtime.cache_folders import cache_location
from regimecast.runtime.parallel import thread_count


@contextmanager
def kernels_meanwhile(folder: Path, states: int) -> Iterator[None]:
    """Once for each cache `folder` and number of `states`. This process compiles whatever is left."""
    process = None
    with suppress(OSError):
        if thread_count() > 1 and sys.executable:
            folder.mkdir(exist_ok=True)
            (folder / f"kernels-{states}").touch(exist_ok=False)
            quiet = subprocess.DEVNULL
            command = [sys.executable, "-P", "-m", __name__, str(states)]
            environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_location())}
            process = subprocess.Popen(command, env=environment, stdin=quiet, stdout=quiet, stderr=quiet)
    try:
        yield
    except BaseException:
        if process:
            process.kill()
        raise
    finally:
        if process:
            process.wait()


def _run_each_kernel(states: int) -> None:
    """In the order that a fit needs them."""
    spec = Spec(regimes=states, transform="level", order_by="mu", sampler={"starts": 1})
    hmm = pose(data.load(np.random.default_rng(0).normal(size=100 * states)), spec).hmm
    params = hmm.with_initial(em.search(hmm, seed=0)[0].params)
    hmm.log_likelihood(params)
    begin(hmm, stack([params]))
    decode(hmm, stack([params]), params)


if __name__ == "__main__":
    _run_each_kernel(int(sys.argv[1]))
