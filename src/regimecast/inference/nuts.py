"""NUTS, by nutpie, in coordinates that make the posterior around the best mode nearly standard normal."""

import ctypes
import time
from typing import Any

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from regimecast.inference.log_density import Density
from regimecast.inference.mode_search import Mode
from regimecast.inference.optimise import Objective
from regimecast.inference.preconditioner import Rounding
from regimecast.model.hmm import Hmm
from regimecast.model.params import CHAINS, Chains
from regimecast.progress import Progress, silent
from regimecast.runtime.parallel import thread_count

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


def sample(hmm: Hmm, mode: Mode, seed: int, progress: Progress = silent, splits_logp: bool = True) -> Chains:
    """With `splits_logp`, the statistics give the prior and the likelihood apart, for sensitivity checks."""
    density, settings, size = Density(hmm), hmm.spec.sampler, len(mode.free)
    rounding = Rounding.around(mode, density)
    rounding.of(density)(np.zeros(size))  # compiles, before the clock starts

    def make_logp() -> Objective:
        # Runs on the chain's thread. Unless that thread holds on to a Python thread state, one is built and
        # torn down around every gradient, which costs 30 microseconds.
        ctypes.pythonapi.PyGILState_Ensure()
        return rounding.of(density)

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

    points = np.array(trace["posterior"]["z"]).reshape(-1, size)
    free, stretch = map(np.array, zip(*map(rounding.to_free, points), strict=True))
    stats = {name: trace["sample_stats"][own].to_numpy() for own, name in _STATS.items()}
    stats["lp"] = stats["lp"] - stretch.reshape(CHAINS, -1)
    if splits_logp:
        log_prior, log_jacobian = (values.reshape(CHAINS, -1) for values in density.log_prior(free))
        stats |= {"log_prior": log_prior, "log_likelihood_total": stats["lp"] - log_prior - log_jacobian}
    return Chains(density.to_draws(free), stats, seconds)
