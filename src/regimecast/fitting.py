"""The main job: search for modes, sample them, and try harder if that fails."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np

from regimecast.diagnostics.convergence import assess
from regimecast.diagnostics.residuals import needs_bagging
from regimecast.errors import InputError
from regimecast.inference import Run
from regimecast.inference.posterior import Effort, sample
from regimecast.model import Params, Problem, spaced, take
from regimecast.model.spec import Sampler
from regimecast.progress import Progress, renamed, silent

RESAMPLES, _STARTS_FROM_DRAWS = 200, 16
_EFFORT = Effort(RESAMPLES, is_thorough=True)
_ATTEMPTS, _NEAR_MISS = 3, 1.05
_LIBRARIES = ("regimecast", "pymc", "pytensor", "nutpie", "numba", "arviz", "arch", "numpy", "pandas")


def fit(problem: Problem, seed: int, extra_starts: Sequence[Params] = (), progress: Progress = silent) -> Run:
    require_seed(seed)
    began, hmm, effort, starts, report = time.perf_counter(), problem.hmm, _EFFORT, extra_starts, progress
    for attempt in range(_ATTEMPTS):
        posterior, em = sample(hmm, int(seed), effort, needs_bagging, starts, report)
        found = assess(hmm, posterior)
        # A third try only adds draws, which mends a near miss and nothing else.
        if not found.failures or (attempt and (found.confusions or not found.max_rhat < _NEAR_MISS)):
            break
        # Chains that disagree may have strayed into a mode that the search missed.
        draws = posterior.chains.draws
        starts = [*extra_starts, *(take(draws, n) for n in spaced(draws, _STARTS_FROM_DRAWS))]
        hmm = replace(hmm, spec=hmm.spec.replace(sampler=_stronger(hmm.spec.sampler)))
        effort, report = _EFFORT._replace(adaptation="draw_diag"), renamed(progress, "{}, trying harder")
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return Run(problem, int(seed), posterior, em, now, attempt > 0, time.perf_counter() - began, versions())


def versions() -> dict[str, str]:
    return {library: version(library) for library in _LIBRARIES}


def require_seed(seed: int) -> None:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise InputError(f"the seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")


def _stronger(settings: Sampler) -> Sampler:
    return Sampler(
        draws=max(settings.draws, min(round(2.5 * settings.draws), 8000)),
        tune=max(settings.tune, 600),
        target_accept=max(1 - (1 - settings.target_accept) / 3, 0.95),
        starts=max(settings.starts, min(2 * settings.starts, 64)),
        depth=max(settings.depth, 8),
    )
