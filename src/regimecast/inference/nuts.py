"""NUTS, by nutpie, preconditioned at a mode of the posterior."""

import ctypes
import time
from typing import Any

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from regimecast.inference.log_density import LogDensity
from regimecast.inference.mode_search import Mode
from regimecast.inference.optimise import Objective
from regimecast.inference.preconditioner import Preconditioner
from regimecast.model import Hmm, Params
from regimecast.progress import Progress
from regimecast.runtime.parallel import thread_count

CHAINS = 4
_SCATTER = 2.0  # in posterior sds: R-hat needs starts that lie wider than the posterior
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
    hmm: Hmm, mode: Mode, seed: int, progress: Progress, splits_logp: bool
) -> tuple[Params, dict[str, np.ndarray], float]:
    """The draws, the sampler's statistics and the seconds. `splits_logp` gives prior and likelihood apart."""
    density, settings, size = LogDensity(hmm), hmm.spec.sampler, len(mode.point)
    preconditioner = Preconditioner.around(mode, density)
    preconditioner.of(density)(np.zeros(size))  # compiles, before the clock starts

    def make_logp() -> Objective:
        # Runs on the chain's thread. Unless that thread holds on to a Python thread state, one is built and
        # torn down around every gradient, which costs 30 microseconds.
        ctypes.pythonapi.PyGILState_Ensure()
        return preconditioner.of(density)

    target = from_pyfunc(
        size,
        make_logp_fn=make_logp,
        make_expand_fn=lambda *_: lambda z: {"z": np.array(z)},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(size,)],
        expanded_names=["z"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).normal(0, _SCATTER, size),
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
    seconds = time.perf_counter() - began

    sampled = np.array(trace["posterior"]["z"]).reshape(-1, size)
    points, log_stretch = map(np.array, zip(*map(preconditioner.to_point, sampled), strict=True))
    stats = {name: trace["sample_stats"][own].to_numpy() for own, name in _STATS.items()}
    stats["lp"] = stats["lp"] - log_stretch.reshape(CHAINS, -1)
    if splits_logp:
        log_prior, log_jacobian = (values.reshape(CHAINS, -1) for values in density.log_prior(points))
        stats |= {"log_prior": log_prior, "log_likelihood_total": stats["lp"] - log_prior - log_jacobian}
    return density.constrain(points), stats, seconds
