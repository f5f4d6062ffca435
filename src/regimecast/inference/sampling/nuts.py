"""NUTS, by nutpie, on a density that is close to a standard normal."""

from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie

from regimecast.backend.nuts_models import VARIABLE, nutpie_model
from regimecast.inference.chains import CHAINS
from regimecast.inference.sampling.native import Native
from regimecast.model import Hmm
from regimecast.progress import Progress
from regimecast.runtime.parallel import thread_count

# This maps nutpie's names for its statistics to those that ArviZ looks for.
_STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "depth": "tree_depth",
    "logp": "lp",
    "maxdepth_reached": "reached_max_treedepth",
}


def sample(
    hmm: Hmm,
    density: Native,
    start: Callable[[int], np.ndarray],
    seed: int,
    adaptation: Any,
    progress: Progress,
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return draws as (chain, draw, coordinate), and the sampler's statistics.

    `start` takes a chain's seed and returns its first point.
    """
    settings = hmm.spec.sampler

    def report(chains: list[Any]) -> None:
        finished = sum(chain.finished_draws for chain in chains)
        total = sum(chain.total_draws for chain in chains)
        progress("Sampling", finished, total)

    # If it were left to block, nutpie would answer Ctrl-C with a partial trace.
    running = nutpie.sample(
        nutpie_model(density, start),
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
    statistics = {ours: trace["sample_stats"][theirs].to_numpy() for theirs, ours in _STATISTICS.items()}
    return np.array(trace["posterior"][VARIABLE]), statistics
