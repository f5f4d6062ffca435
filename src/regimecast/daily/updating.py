"""Bringing a run up to date: by reweighting its draws if that is sound, and by a refit if not."""

import time
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regimecast import fitting, markov
from regimecast.diagnostics.convergence import MAX_RIVAL_SHARE, rivals
from regimecast.inference import reweighting
from regimecast.inference.em import BaumWelch, Optimum
from regimecast.inference.run import Run
from regimecast.model.params import mean_of, take
from regimecast.model.problem import Problem
from regimecast.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class Outcome:
    run: Run
    refit_reason: str | None  # None if the draws were reweighted
    notes: tuple[str, ...] = ()


def bring_up(run: Run, problem: Problem, refit_reason: str | None, progress: Progress = silent) -> Outcome:
    """Unless there is a `refit_reason`, `problem` must be the run's own with steps added."""
    began, forced = time.perf_counter(), refit_reason
    if refit_reason is None:
        progress("Reweighting the draws", 0, None)
        updated, refit_reason = _reweighted(run, problem)
    if refit_reason is not None:
        progress(f"Refitting, since {refit_reason}", 0, None)
        starts = [problem.hmm.with_initial(mean_of(run.draws)), take(run.modes.params, 0)]
        updated = fitting.fit(problem, run.seed, starts, progress)
    forecaster, notes = run.forecaster, []
    if forecaster:
        advanced = bring_up(
            forecaster, replace(forecaster.problem, reading=problem.reading), forced, progress
        )
        forecaster = advanced.run
        if advanced.refit_reason:
            notes.append(f"The forecast's dynamic model was refitted, since {advanced.refit_reason}.")
    kept: dict[str, Any] = {
        "events": run.events,
        "point_in_time": run.point_in_time,
        "question": run.question,
    }
    return Outcome(
        replace(updated, forecaster=forecaster, seconds=time.perf_counter() - began, **kept),
        refit_reason,
        tuple(notes),
    )


def _reweighted(run: Run, problem: Problem) -> tuple[Run, str | None]:
    steps = reweighting.walk(run.particles, problem.hmm[len(run.problem.hmm) :])
    particles = deque(steps, maxlen=1)[0].after if len(problem.hmm) > len(run.problem.hmm) else run.particles
    if degeneracy := particles.degeneracy():
        return run, f"the weights degenerated: {degeneracy}"
    rng = np.random.default_rng([run.seed, len(problem.hmm)])
    # Shuffled, so that any stretch of the draws is a fair sample too.
    chosen = rng.permutation(particles.resample(len(particles.weights), rng))
    updated = replace(
        run,
        problem=problem,
        draws=take(particles.draws, chosen),
        particles=particles,
        em=_em(run.em, problem),
    )
    before, after = (max((rival.share for rival in rivals(each)), default=0) for each in (run, updated))
    return updated, "a rival optimum gained on the sampled one" if before < MAX_RIVAL_SHARE <= after else None


def _em(old: Optimum, problem: Problem) -> Optimum:
    hmm = problem.hmm
    if hmm.spec.has_closed_form_em:
        return BaumWelch(hmm).finish(replace(old, iterations=0))
    # The optimiser needs PyMC, so these estimates wait for the next refit.
    return replace(old, log_likelihood=markov.log_likelihood(*hmm.inputs(old.params)))
