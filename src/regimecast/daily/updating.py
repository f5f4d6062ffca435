"""Bringing a run up to date: by reweighting its draws if that is sound, and by a refit if not."""

import time
from dataclasses import dataclass, replace

import numpy as np

from regimecast import fitting
from regimecast.daily.splicing import Splice
from regimecast.diagnostics.convergence import MAX_RIVAL_SHARE, MIN_ESS
from regimecast.inference import Run
from regimecast.inference.em import BaumWelch
from regimecast.inference.posterior import Tolerance
from regimecast.model import Problem, take
from regimecast.model.covariates import Covariates
from regimecast.progress import Progress
from regimecast.wording import counted

TOLERANCE = Tolerance(MIN_ESS, MAX_RIVAL_SHARE)


@dataclass(frozen=True)
class Move:
    parameter: str
    before: float
    after: float
    sds: float  # in the earlier posterior's


@dataclass(frozen=True)
class Changes:
    new_observations: int
    previous_date: str
    previous_regime: str
    refit_reason: str | None  # None if nothing was sampled
    moves: tuple[Move, ...]  # of the posterior means, after a refit
    notes: tuple[str, ...]


def update(
    run: Run, joined: Splice, covariates: Covariates, refit: bool, progress: Progress
) -> tuple[Run, Changes] | None:
    """None if there is nothing new, and no `refit` is asked for."""
    old, notes = run.problem, joined.notes
    problem = replace(old, reading=joined.reading, covariates=covariates)
    forced = _revision(old, problem, joined) or ("it was asked for" if refit else None)
    added = int((problem.reading.series.index > old.reading.series.index[-1]).sum())
    if not (added or forced):
        return None
    new, reason = _advance(run, problem, forced, progress)
    if dynamic := run.forecaster:
        dynamic, why = _advance(dynamic, replace(dynamic.problem, reading=problem.reading), forced, progress)
        notes += (f"The forecast's dynamic model was refitted, since {why}.",) if why else ()
    new = replace(
        new, events=run.events, point_in_time=run.point_in_time, question=run.question, forecaster=dynamic
    )
    regime = old.spec.regime_names[run.posterior.probabilities(old.hmm).argmax()]
    return new, Changes(
        added, old.observations.date_of(-1), regime, reason, _moves(run, new) if reason else (), notes
    )


def _revision(old: Problem, new: Problem, joined: Splice) -> str | None:
    """Why the old draws say nothing of the new data, if so."""
    if len(joined.revised):
        count, first = len(joined.revised), old.observations.cadence.label(joined.revised[0])
        return f"the history was revised at {counted(count, 'step')}, from {first}"
    for label, before in old.exogenous.items():
        after = new.exogenous[label][: len(before)]
        if not np.allclose(before, after, rtol=0, atol=0.01 * np.nanstd(before), equal_nan=True):
            return f"the covariate {label} was revised"
    return None


def _advance(run: Run, problem: Problem, reason: str | None, progress: Progress) -> tuple[Run, str | None]:
    """The run on `problem`, and why it was refitted if it was. With no `reason`, steps were only added."""
    began, hmm, posterior = time.perf_counter(), problem.hmm, run.posterior
    if reason is None:
        progress("Reweighting the draws", 0, None)
        for _, posterior in run.posterior.advance(hmm[len(run.hmm) :]):  # noqa: B007 (the last is wanted)
            pass
        reason = posterior.refit_reason(run.posterior, TOLERANCE)
    if reason:
        progress(f"Refitting, since {reason}", 0, None)
        starts = [
            run.posterior.centre(hmm),
            *(take(run.posterior.modes.draws, n) for n in range(run.posterior.chains.modes)),
        ]
        return fitting.fit(problem, run.seed, starts, progress), reason
    # A gradient fit needs PyMC, so its estimates wait for the next refit.
    em = replace(run.em, log_likelihood=hmm.log_likelihood(run.em.params))
    em = BaumWelch(hmm).finish(replace(em, iterations=0)) if hmm.has_em_step else em
    posterior = posterior.resampled(np.random.default_rng([run.seed, len(hmm)]))
    return replace(
        run, problem=problem, posterior=posterior, em=em, seconds=time.perf_counter() - began
    ), None


def _moves(old: Run, new: Run) -> tuple[Move, ...]:
    before, after = (run.hmm.spec.scalars(run.posterior.draws) for run in (old, new))
    means = {
        label: (float(x.mean()), float(after[label].mean())) for label, x in before.items() if np.ptp(x) > 0
    }
    return tuple(Move(label, a, b, (b - a) / float(before[label].std())) for label, (a, b) in means.items())
