"""The main job: search for modes, sample them, and try harder if that fails."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np

from regimecast.arguments import require_seed
from regimecast.diagnostics.convergence import assess
from regimecast.diagnostics.residuals import needs_bagging
from regimecast.inference import Run
from regimecast.inference.posterior import Effort, sample
from regimecast.model import Params, Problem, spaced, take
from regimecast.model.spec import Sampler
from regimecast.progress import Progress, renamed, silent

RESAMPLES, _STARTS_FROM_DRAWS = 200, 16
_EFFORT = Effort(RESAMPLES, is_thorough=True)
_ATTEMPTS, _NEAR_MISS = 3, 1.05
_COSTLY, _TOO_COSTLY = 250_000, 800_000  # gradients in one try; an ordinary fit by NUTS takes 30,000
_LIBRARIES = ("regimecast", "pymc", "pytensor", "nutpie", "numba", "arviz", "arch", "numpy", "pandas")


def fit(problem: Problem, seed: int, extra_starts: Sequence[Params] = (), progress: Progress = silent) -> Run:
    require_seed(seed)
    began, hmm, effort, starts, report = time.perf_counter(), problem.hmm, _EFFORT, extra_starts, progress
    for attempt in range(_ATTEMPTS):
        posterior, em = sample(hmm, int(seed), effort, needs_bagging, starts, report)
        found, gradients = assess(hmm, posterior), int(np.sum(posterior.chains.stats.get("n_steps", 0)))
        # A third try mostly adds draws, which mends a near miss and nothing else.
        is_near_miss = not found.confusions and found.max_rhat < _NEAR_MISS and gradients < _TOO_COSTLY
        if not found.failures or (attempt and not is_near_miss):
            break
        # Chains that disagree may have strayed into a mode that the search missed.
        draws = posterior.chains.draws
        starts = [*extra_starts, *(take(draws, n) for n in spaced(draws, _STARTS_FROM_DRAWS))]
        settings = _stronger(hmm.spec.sampler, is_costly=not attempt and gradients > _COSTLY)
        hmm = replace(hmm, spec=hmm.spec.replace(sampler=settings))
        effort, report = _EFFORT._replace(adaptation="draw_diag"), renamed(progress, "{}, trying harder")
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return Run(problem, int(seed), posterior, em, now, attempt > 0, time.perf_counter() - began, versions())


def versions() -> dict[str, str]:
    return {library: version(library) for library in _LIBRARIES}


def _stronger(settings: Sampler, is_costly: bool) -> Sampler:
    """A costly try had many modes or long trajectories, and deeper trees would take minutes."""
    return Sampler(
        method="nuts",
        draws=max(settings.draws, min(round(2.5 * settings.draws), 8000)),
        tune=max(settings.tune, 600),
        target_accept=max(1 - (1 - settings.target_accept) / 3, 0.95),
        starts=max(settings.starts, min(2 * settings.starts, 64)),
        depth=settings.depth if is_costly else max(settings.depth, 8),
    )
