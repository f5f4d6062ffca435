"""The main job: search for optima, sample around the best, and try harder once if that fails."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np

from regimecast import markov
from regimecast.diagnostics.convergence import assess
from regimecast.errors import InputError
from regimecast.inference import reweighting
from regimecast.inference.em import Optimum
from regimecast.inference.run import Modes, Run
from regimecast.model.hmm import Hmm
from regimecast.model.params import Chains, Params, stack
from regimecast.model.problem import Problem
from regimecast.model.spec import Sampler
from regimecast.progress import Progress, renamed, silent
from regimecast.runtime import parallel
from regimecast.runtime.allocator import reusing_memory

_LIBRARIES = ("regimecast", "pymc", "pytensor", "nutpie", "numba", "arviz", "arch", "numpy", "pandas")


def fit(problem: Problem, seed: int, extra_starts: Sequence[Params] = (), progress: Progress = silent) -> Run:
    require_seed(seed)
    began = time.perf_counter()
    run = _attempt(problem, problem.hmm, int(seed), extra_starts, progress)
    if assess(run).failures:
        harder = replace(problem.hmm, spec=problem.spec.replace(sampler=_stronger(problem.spec.sampler)))
        again = renamed(progress, "{}, second try")
        run = replace(_attempt(problem, harder, int(seed), extra_starts, again), retried=True)
    return replace(run, seconds=time.perf_counter() - began)


def versions() -> dict[str, str]:
    return {library: version(library) for library in _LIBRARIES}


def require_seed(seed: int) -> None:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise InputError(f"the seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")


def _stronger(settings: Sampler) -> Sampler:
    return Sampler(
        draws=max(settings.draws, min(2 * settings.draws, 4000)),
        tune=max(settings.tune, 1000),
        target_accept=max(settings.target_accept, 0.97),
        starts=max(settings.starts, min(3 * settings.starts, 200)),
        depth=settings.depth,
    )


def sample(
    hmm: Hmm, seed: int, extra_starts: Sequence[Params], progress: Progress, splits_logp: bool = True
) -> tuple[Chains, Modes, Optimum]:
    """One search and one run of the chains."""
    progress("Preparing the model (slow only the first time)", 0, None)
    # PyMC takes seconds to import, and only sampling needs it.
    from regimecast.inference import mode_search as modes
    from regimecast.inference import nuts as sampling

    with parallel.single_threaded_blas(), reusing_memory(hmm.cells):
        found, best = modes.search(hmm, seed, extra_starts, progress)
        chains = sampling.sample(hmm, found[0], seed, progress, splits_logp)
    log_volume = [mode.log_mass - markov.log_likelihood(*hmm.inputs(mode.params)) for mode in found]
    return chains, Modes(stack([mode.params for mode in found]), np.array(log_volume)), best


def _attempt(
    problem: Problem, hmm: Hmm, seed: int, extra_starts: Sequence[Params], progress: Progress
) -> Run:
    chains, modes, best = sample(hmm, seed, extra_starts, progress)
    return Run(
        problem=problem,
        seed=seed,
        draws=chains.draws,
        chains=chains,
        particles=reweighting.begin(hmm, chains.draws),
        sampled_steps=len(hmm),
        sampled_at=datetime.now(UTC).isoformat(timespec="seconds"),
        retried=False,
        modes=modes,
        em=best,
        seconds=0.0,
        versions=versions(),
    )
