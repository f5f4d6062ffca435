"""NUTS, by nutpie, on a density that is close to a standard normal."""

import ctypes
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from regimecast.inference.chains import CHAINS
from regimecast.inference.sampling.optimise import Objective
from regimecast.model import Hmm
from regimecast.progress import Progress
from regimecast.runtime.parallel import thread_count

_WORTH_THREADS = 5000  # steps times regimes: on less, passing the GIL around costs more than it saves
_STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "depth": "tree_depth",
    "logp": "lp",
}


def sample(
    hmm: Hmm,
    density: Objective,
    start: Callable[[int], np.ndarray],
    seed: int,
    adaptation: Any,
    progress: Progress,
) -> tuple[np.ndarray, dict[str, np.ndarray], float]:
    """Draws as (chain, draw, coordinate), the sampler's statistics, and the seconds. `start` takes a seed."""
    settings, size = hmm.spec.sampler, len(start(0))
    density(np.zeros(size))  # compiles, before the clock starts

    def make_logp() -> Objective:
        # Runs on the chain's thread. Unless that thread holds on to a Python thread state, one is built and
        # torn down around every gradient, which costs 30 microseconds.
        ctypes.pythonapi.PyGILState_Ensure()
        return density

    target = from_pyfunc(
        size,
        make_logp_fn=make_logp,
        make_expand_fn=lambda *_: lambda z: {"z": np.array(z)},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(size,)],
        expanded_names=["z"],
        make_initial_point_fn=start,
    )

    def report(chains: list[Any]) -> None:
        progress(
            "Sampling", sum(chain.finished_draws for chain in chains), sum(c.total_draws for c in chains)
        )

    began = time.perf_counter()
    # Left to block, nutpie would answer Ctrl-C with a partial trace.
    running = nutpie.sample(
        target,
        blocking=False,
        chains=CHAINS,
        cores=thread_count() if hmm.cells > _WORTH_THREADS else 1,
        draws=settings.draws,
        tune=settings.tune,
        target_accept=settings.target_accept,
        adaptation=adaptation,
        maxdepth=settings.depth,
        seed=seed,
        save_warmup=False,
        progress_bar=False,
        progress_callback=report,
    )
    try:
        trace = running.wait()
    except BaseException:
        running.cancel()
        raise
    stats = {name: trace["sample_stats"][own].to_numpy() for own, name in _STATS.items()}
    return np.array(trace["posterior"]["z"]), stats, time.perf_counter() - began
