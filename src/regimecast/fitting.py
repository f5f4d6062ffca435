"""The main job: search for optima, sample around the best, and try harder once if that fails."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np

from regimecast.diagnostics.convergence import assess
from regimecast.errors import InputError
from regimecast.inference import Run
from regimecast.inference.posterior import sample
from regimecast.model import Params, Problem
from regimecast.model.spec import Sampler
from regimecast.progress import Progress, renamed, silent

_LIBRARIES = ("regimecast", "pymc", "pytensor", "nutpie", "numba", "arviz", "arch", "numpy", "pandas")


def fit(problem: Problem, seed: int, extra_starts: Sequence[Params] = (), progress: Progress = silent) -> Run:
    require_seed(seed)
    began, hmm = time.perf_counter(), problem.hmm
    posterior, em = sample(hmm, int(seed), extra_starts, progress)
    if retried := bool(assess(hmm, posterior).failures):
        harder = replace(hmm, spec=hmm.spec.replace(sampler=_stronger(hmm.spec.sampler)))
        posterior, em = sample(harder, int(seed), extra_starts, renamed(progress, "{}, second try"))
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return Run(problem, int(seed), posterior, em, now, retried, time.perf_counter() - began, versions())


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
