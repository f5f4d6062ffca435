"""Bringing a run up to date: by reweighting its draws if that is sound, and by a refit if not."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from regimecast import fitting
from regimecast.daily.source_checks import source_troubles
from regimecast.daily.splicing import Splice, splice
from regimecast.data import TRANSFORMS, Reading, Transform
from regimecast.diagnostics.convergence import MAX_RIVAL_SHARE, MIN_ESS, has_failed
from regimecast.errors import InputError, with_flags
from regimecast.inference import Run
from regimecast.inference.em import BaumWelch
from regimecast.inference.posterior import Posterior, Tolerance
from regimecast.inference.sequences import leading, posterior_of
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
    new_by_series: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Update:
    run: Run
    changes: Changes | None  # None if there was nothing new, and no refit was asked for
    source_troubles: tuple[str, ...]


def update(
    run: Run, fresh: Sequence[Reading], covariates: Covariates, refit: bool, progress: Progress
) -> Update:
    old = run.problem
    joined = [
        _spliced(f"{held.series.name}: " * bool(old.others), held, own, transform, refit)
        for held, own, transform in zip(old.readings, fresh, old.transforms, strict=True)
    ]
    terms = {
        label: _spliced(
            f"the covariate {label}: ",
            held,
            covariates[label],
            TRANSFORMS[old.spec.covariates[label].transform],
            refit,
        ).reading
        for label, held in old.covariates.items()
    }
    problem = old.on([each.reading for each in joined], terms)
    problem.require_covariates(len(old.steps))
    if not old.caps.series:  # it kept every value until now, or is from before there were caps
        problem = problem.recapped()
    forced = _revision(old, problem, joined) or ("it was asked for" if refit else None)
    troubles = tuple(source_troubles(problem, fresh, covariates))
    if not (forced or _differs(old, problem)):
        return Update(run, None, troubles)
    new, reason = _advance(run, problem, forced, progress)
    notes = tuple(note for each in joined for note in each.notes)
    if dynamic := run.forecaster:
        cause = forced or ("it had failed its diagnostics" if has_failed(dynamic) else None)
        own = replace(dynamic.problem, reading=problem.reading, others=problem.others * old.spec.is_joint)
        if not (own.caps.series and problem.caps.series):
            own = own.recapped()
        dynamic, why = _advance(dynamic, own, cause, progress)
        notes += (f"The forecast's dynamic model was refitted, since {why}.",) if why else ()
    new = replace(
        new, events=run.events, point_in_time=run.point_in_time, question=run.question, forecaster=dynamic
    )
    added = tuple(
        int((after["trusted"].dropna().index > before["trusted"].last_valid_index()).sum())
        for before, after in zip(old.frames, problem.frames, strict=True)
    )
    lead = leading(run)
    regime = old.spec.regime_names[lead.posterior.probabilities(lead.hmm).argmax()]
    moves = _moves(run, new) if reason else ()
    changes = Changes(max(added), lead.hmm.observations.date_of(-1), regime, reason, moves, notes, added)
    return Update(new, changes, troubles)


def _spliced(whose: str, held: Reading, fresh: Reading, transform: Transform, insist: bool) -> Splice:
    try:
        joined = (
            Splice(held, held.series.index[:0], ())
            if fresh is held
            else splice(held, fresh, transform, insist)
        )
    except InputError as error:
        raise InputError(f"{whose}{with_flags(error)}") from None
    return replace(joined, notes=tuple(whose + note for note in joined.notes))


def _parts(old: Problem, new: Problem) -> list[tuple[Problem, Problem]]:
    """Each stretch of time that has a chain of its own, before and after."""
    return list(zip(old.sequences.values(), new.sequences.values(), strict=True)) or [(old, new)]


def _revision(old: Problem, new: Problem, joined: Sequence[Splice]) -> str | None:
    """Why the old draws say nothing of the new data, if so."""
    label = old.observations.cadence.label
    if revised := [each.revised for each in joined if len(each.revised)]:
        count, first = counted(sum(map(len, revised)), "step"), min(steps[0] for steps in revised)
        return f"the history was revised at {count}, from {label(first)}"
    for before, after in _parts(old, new):
        for what, same in _unchanged_steps(before, after).items():
            if same < len(before.steps) - _LATEST_STEPS:
                return f"{what} changed from {label(before.steps.index[same])}"
        if len(after.steps) < len(before.steps):
            return "some steps that it had seen are now left out"
    return None


def _unchanged_steps(old: Problem, new: Problem) -> dict[str, int]:
    """For the observed cells and for each term: how many steps come before the first that differs."""
    size = min(len(old.steps), len(new.steps))
    before, after = old.transformed[:size], new.transformed[:size]
    same = {
        "what is observed": (before.index == after.index)
        & (before.is_observed == after.is_observed).all(axis=1),
        "what is capped": (before.is_capped == after.is_capped).all(axis=1),
        "what counts as a split": np.isclose(_splits(old)[:size], _splits(new)[:size], atol=0.01).all(axis=1),
    }
    for label, x in old.exogenous.items():
        same[f"the covariate {label}"] = np.isclose(
            x[:size], new.exogenous[label][:size], 0, 0.01 * np.nanstd(x), True
        )
    return {what: int(np.r_[agrees, False].argmin()) for what, agrees in same.items()}


def _splits(problem: Problem) -> np.ndarray:
    """The log of the split ratio that is taken out of each move, as (time, series)."""
    totals = pd.concat([frame["adjustment"] for frame in problem.frames], axis="columns", sort=True)
    return totals.ffill().diff().fillna(0).to_numpy()


def _differs(old: Problem, new: Problem) -> bool:
    """In anything that is worth saving, given that the history stands."""
    for before, after, steps in zip(old.readings, new.readings, old.frames, strict=True):
        last = steps["trusted"].last_valid_index()
        if not before.series[before.series.index > last].equals(after.series[after.series.index > last]):
            return True
    settings = [
        (
            each.reading.options.keep_all,
            [reading.options.declarations for reading in each.readings],
            [x.source for x in each.covariates.values()],
            each.flags,
        )
        for each in (old, new)
    ]
    return settings[0] != settings[1] or any(
        min(_unchanged_steps(*pair).values()) < len(pair[0].steps) for pair in _parts(old, new)
    )


def _carried(posterior: Posterior, old: Problem, new: Problem) -> Posterior:
    """From the end of one to the end of the other. A value or covariate that came late is taken in too."""
    seen = max(len(old.hmm) - len(old.steps) + min(_unchanged_steps(old, new).values()), 1)
    start = posterior = posterior.rewound(old.hmm, seen) if seen < len(old.hmm) else posterior
    for _, posterior in start.advance(new.hmm[seen:]):  # noqa: B007 (the last is wanted)
        pass
    return posterior


def _reweighted(posterior: Posterior, old: Problem, new: Problem) -> Posterior:
    if not old.sequences:
        return _carried(posterior, old, new)
    for name, (before, after) in zip(old.sequences, _parts(old, new), strict=True):
        own = _carried(posterior_of(name, old, posterior, before.hmm), before, after)
        moved = {
            kind: replace(
                particles, log_weights=getattr(own, kind).log_weights, filtered=getattr(own, kind).filtered
            )
            for kind in ("particles", "modes", "bagged")
            if (particles := getattr(posterior, kind))
        }
        posterior = replace(posterior, **moved)
    return posterior


def _advance(run: Run, problem: Problem, reason: str | None, progress: Progress) -> tuple[Run, str | None]:
    """The run on `problem`, and why it was refitted if it was. With no `reason`, the history stands."""
    began, hmm, posterior = time.perf_counter(), problem.hmm, run.posterior
    if reason is None:
        progress("Reweighting the draws", 0, None)
        posterior = _reweighted(posterior, run.problem, problem)
        reason = posterior.refit_reason(run.posterior, TOLERANCE) or posterior.record_reason(hmm)
    if reason:
        progress(f"Refitting, since {reason}", 0, None)
        starts = [
            run.posterior.centre(hmm),
            *(take(run.posterior.modes.draws, n) for n in range(run.posterior.chains.modes)),
        ]
        return fitting.fit(problem.recapped(), run.seed, starts, progress), reason
    # A gradient fit needs the compiled model, so its estimates wait for the next refit.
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
