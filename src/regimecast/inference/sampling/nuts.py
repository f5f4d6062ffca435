"""NUTS, by nutpie, on a density that is close to a standard normal."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
from numba import types
from nutpie.compile_pymc import CompiledPyMCModel

from regimecast.inference.chains import CHAINS
from regimecast.inference.sampling.native import Native, c_function, call, carray, pointer
from regimecast.model import Hmm
from regimecast.progress import Progress
from regimecast.runtime.parallel import thread_count

_CALLBACK = types.int64(*[types.int64] * 5)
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
    density: Native,
    start: Callable[[int], np.ndarray],
    seed: int,
    adaptation: Any,
    progress: Progress,
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Draws as (chain, draw, coordinate), and the sampler's statistics. `start` takes a seed."""
    settings, size = hmm.spec.sampler, len(start(0))
    # nutpie's own compilation of a PyMC model would cost ten uncached seconds in every process.
    target = CompiledPyMCModel(
        compiled_logp_func=c_function(_logp, _CALLBACK),
        compiled_expand_func=c_function(_record, _CALLBACK),
        initial_point_func=start,
        user_data=density.table,
        n_expanded=size,
        shape_info=(["z"], [slice(size)], [(size,)]),
        _n_dim=size,
        _shapes={"z": (size,)},
        _coords={},
        dims={},
        shared_data={},
        shared_var_keys={},
        logp_func=None,
        expand_func=None,
        reparameterized_names=[],
    )

    def report(chains: list[Any]) -> None:
        progress(
            "Sampling", sum(chain.finished_draws for chain in chains), sum(c.total_draws for c in chains)
        )

    # Left to block, nutpie would answer Ctrl-C with a partial trace.
    running = nutpie.sample(
        target,
        blocking=False,
        chains=CHAINS,
        cores=thread_count(),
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
    # ArviZ looks for this name, and would not know the cap from the depths alone.
    stats["reached_max_treedepth"] = trace["sample_stats"]["maxdepth_reached"].to_numpy()
    return np.array(trace["posterior"]["z"]), stats


def _logp(size: int, point: int, gradient: int, logp: int, table: int) -> int:
    total = carray(pointer(logp), 1, np.float64)[0] = call(point, gradient, table)
    for slope in carray(pointer(gradient), size, np.float64):
        total += slope
    return 0 if math.isfinite(total) else 1  # to nutpie, a positive status is a divergence


def _record(size: int, expanded: int, point: int, draw: int, table: int) -> int:
    for n in range(size):
        carray(pointer(draw), size, np.float64)[n] = carray(pointer(point), size, np.float64)[n]
    return 0
