"""Bringing a run up to date: by reweighting its draws if that is sound, and by a refit if not."""

import time
from dataclasses import dataclass, replace

import numpy as np

from regimecast import fitting
from regimecast.daily.splicing import Splice, splice
from regimecast.data import TRANSFORMS, Reading
from regimecast.diagnostics.convergence import MAX_RIVAL_SHARE, MIN_ESS, has_failed
from regimecast.errors import InputError
from regimecast.inference import Run
from regimecast.inference.em import BaumWelch
from regimecast.inference.posterior import Tolerance
from regimecast.model import Problem, take
from regimecast.model.covariates import Covariates
from regimecast.progress import Progress
from regimecast.wording import counted

TOLERANCE = Tolerance(MIN_ESS, MAX_RIVAL_SHARE)
_LATEST_STEPS = 30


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
    run: Run, fresh: Reading, covariates: Covariates, refit: bool, progress: Progress
) -> tuple[Run, Changes] | None:
    """None if there is nothing new, and no `refit` is asked for."""
    old = run.problem
    joined = splice(old.reading, fresh, old.observations.transform, refit)
    problem = old.on(
        joined.reading, {label: _spliced(old, label, x, refit) for label, x in covariates.items()}
    )
    problem.require_covariates(len(old.steps))
    forced, notes = _revision(old, problem, joined) or ("it was asked for" if refit else None), joined.notes
    if not (forced or _differs(old, problem)):
        return None
    new, reason = _advance(run, problem, forced, progress)
    if dynamic := run.forecaster:
        cause = forced or ("it had failed its diagnostics" if has_failed(dynamic) else None)
        dynamic, why = _advance(dynamic, replace(dynamic.problem, reading=problem.reading), cause, progress)
        notes += (f"The forecast's dynamic model was refitted, since {why}.",) if why else ()
    new = replace(
        new, events=run.events, point_in_time=run.point_in_time, question=run.question, forecaster=dynamic
    )
    regime = old.spec.regime_names[run.posterior.probabilities(old.hmm).argmax()]
    added = int(
        problem.steps["trusted"].loc[old.steps.index[-1] :].drop(old.steps.index[-1], errors="ignore").count()
    )
    return new, Changes(
        added, old.observations.date_of(-1), regime, reason, _moves(run, new) if reason else (), notes
    )


def _spliced(old: Problem, label: str, fresh: Reading, insist: bool) -> Reading:
    held, transform = old.covariates[label], TRANSFORMS[old.spec.covariates[label].transform]
    try:
        return held if fresh is held else splice(held, fresh, transform, insist).reading
    except InputError as error:
        raise InputError(f"the covariate {label}: {error}") from None


def _revision(old: Problem, new: Problem, joined: Splice) -> str | None:
    """Why the old draws say nothing of the new data, if so."""
    label, before = old.observations.cadence.label, old.steps["modelled"].notna()
    if len(joined.revised):
        count = counted(len(joined.revised), "step")
        return f"the history was revised at {count}, from {label(joined.revised[0])}"
    after = new.steps["modelled"].notna().loc[: before.index[-1]]
    if not before.equals(after):
        first = before.index.union(after.index)[before.astype(int).sub(after.astype(int)).ne(0)][0]
        return f"screening changed which steps are observed, from {label(first)}"
    unchanged = _steps_with_the_same_terms(old, new)
    changed = [label for label, count in unchanged.items() if count < len(before) - _LATEST_STEPS]
    return f"the covariate {changed[0]} was revised" if changed else None


def _steps_with_the_same_terms(old: Problem, new: Problem) -> dict[str, int]:
    """For each term: how many steps come before the first on which it changed."""
    return {
        label: int(
            np.argmin([*np.isclose(x, new.exogenous[label][: len(x)], 0, 0.01 * np.nanstd(x), True), False])
        )
        for label, x in old.exogenous.items()
    }


def _differs(old: Problem, new: Problem) -> bool:
    """In anything that is worth saving, given that the history stands."""
    ends = [each.reading.series.loc[old.steps.index[-1] :].iloc[1:] for each in (old, new)]
    settings = [
        (each.reading.options.keep_all, [x.source for x in each.covariates.values()], each.flags)
        for each in (old, new)
    ]
    is_late = any(count < len(old.steps) for count in _steps_with_the_same_terms(old, new).values())
    return is_late or not ends[0].equals(ends[1]) or settings[0] != settings[1]


def _advance(run: Run, problem: Problem, reason: str | None, progress: Progress) -> tuple[Run, str | None]:
    """The run on `problem`, and why it was refitted if it was. With no `reason`, the history stands."""
    began, hmm, posterior = time.perf_counter(), problem.hmm, run.posterior
    if reason is None:
        progress("Reweighting the draws", 0, None)
        # A covariate that is published late changes the terms of the latest steps, so those are taken again.
        unchanged = min(
            _steps_with_the_same_terms(run.problem, problem).values(), default=len(run.problem.steps)
        )
        seen = max(len(run.hmm) - len(run.problem.steps) + unchanged, 1)
        start = posterior = posterior.rewound(run.hmm, seen) if seen < len(run.hmm) else posterior
        for _, posterior in start.advance(hmm[seen:]):  # noqa: B007 (the last is wanted)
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
