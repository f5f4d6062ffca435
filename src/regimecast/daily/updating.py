"""Bringing a run up to date: by reweighting its draws if that is sound, and by a refit if not."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regimecast import fitting
from regimecast.daily.differences import is_worth_saving, revision_reason, sequence_pairs, unchanged_steps
from regimecast.daily.source_checks import source_troubles
from regimecast.daily.splicing import Splice, splice
from regimecast.data import TRANSFORMS, Reading, Transform
from regimecast.diagnostics.convergence import MAX_RIVAL_SHARE, MIN_ESS, has_failed
from regimecast.errors import InputError, with_flags
from regimecast.inference import Run
from regimecast.inference.em import BaumWelch
from regimecast.inference.posterior import Posterior
from regimecast.inference.refit_policy import RefitPolicy
from regimecast.inference.sequences import leading, posterior_of
from regimecast.model import Problem, take
from regimecast.model.resolving.covariates import Covariates
from regimecast.progress import Progress

REFIT_POLICY = RefitPolicy(min_effective_draws=MIN_ESS, max_rival_share=MAX_RIVAL_SHARE)


@dataclass(frozen=True)
class Move:
    """The change in one parameter's posterior mean at a refit."""

    parameter: str
    before: float
    after: float
    sds: float  # the change, in standard deviations of the earlier posterior


@dataclass(frozen=True)
class Changes:
    """What an update did to a run."""

    new_observations: int
    previous_date: str
    previous_regime: str
    refit_reason: str | None  # None if nothing was sampled
    moves: tuple[Move, ...]  # empty unless there was a refit
    notes: tuple[str, ...]
    new_by_series: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Update:
    """A run after an update, with what changed and what is wrong with its sources."""

    run: Run
    changes: Changes | None  # None if there was nothing new, and no refit was asked for
    source_troubles: tuple[str, ...]


def update(
    run: Run, fresh: Sequence[Reading], covariates: Covariates, refit: bool, progress: Progress
) -> Update:
    """Take `fresh` readings of a run's series and `covariates` into the run and its forecaster."""
    old = run.problem
    splices = _splice_series(old, fresh, refit)
    problem = old.on([each.reading for each in splices], _splice_covariates(old, covariates, refit))
    problem.require_covariates(after=old)
    if not old.caps.series:  # The run kept every value, or its format had no caps.
        problem = problem.recapped()

    forced_reason = revision_reason(old, problem, splices)
    if forced_reason is None and refit:
        forced_reason = "it was asked for"
    troubles = tuple(source_troubles(problem, fresh, covariates))
    if forced_reason is None and not is_worth_saving(old, problem):
        return Update(run, None, troubles)

    new, refit_reason = _advance(run, problem, forced_reason, progress)
    notes = [note for each in splices for note in each.notes]
    forecaster = run.forecaster
    if forecaster:
        forecaster, forecaster_reason = _advance_forecaster(forecaster, problem, forced_reason, progress)
        if forecaster_reason:
            notes.append(f"The forecast's dynamic model was refitted, since {forecaster_reason}.")
    new = replace(
        new,
        events=run.events,
        point_in_time=run.point_in_time,
        forecast_request=run.forecast_request,
        forecaster=forecaster,
    )

    new_by_series = _count_new_observations(old, problem)
    lead = leading(run)
    previous_regime = lead.posterior.probabilities(lead.hmm).argmax()
    changes = Changes(
        new_observations=max(new_by_series),
        previous_date=lead.hmm.observations.date_of(-1),
        previous_regime=old.spec.regime_names[previous_regime],
        refit_reason=refit_reason,
        moves=_parameter_moves(run, new) if refit_reason else (),
        notes=tuple(notes),
        new_by_series=new_by_series,
    )
    return Update(new, changes, troubles)


def _splice_series(old: Problem, fresh: Sequence[Reading], insist: bool) -> list[Splice]:
    splices = []
    for held, new, transform in zip(old.readings, fresh, old.transforms, strict=True):
        prefix = f"{held.series.name}: " if old.has_several_series else ""
        splices.append(_splice(prefix, held, new, transform, insist))
    return splices


def _splice_covariates(old: Problem, fresh: Covariates, insist: bool) -> dict[str, Reading]:
    readings = {}
    for label, held in old.covariates.items():
        transform = TRANSFORMS[old.spec.covariates[label].transform]
        spliced = _splice(f"the covariate {label}: ", held, fresh[label], transform, insist)
        readings[label] = spliced.reading
    return readings


def _splice(prefix: str, held: Reading, fresh: Reading, transform: Transform, insist: bool) -> Splice:
    """Join fresh data to a history. `prefix` names the series in the notes and in any error."""
    if fresh is held:
        no_dates = held.series.index[:0]
        return Splice(held, no_dates, ())
    try:
        spliced = splice(held, fresh, transform, insist)
    except InputError as error:
        raise InputError(f"{prefix}{with_flags(error)}") from None
    return replace(spliced, notes=tuple(prefix + note for note in spliced.notes))


def _advance_forecaster(
    forecaster: Run, problem: Problem, refit_reason: str | None, progress: Progress
) -> tuple[Run, str | None]:
    """Advance the dynamic model to the data of the regime model's `problem`."""
    if refit_reason is None and has_failed(forecaster):
        refit_reason = "it had failed its diagnostics"
    own_problem = replace(forecaster.problem, readings=problem.parts[0].readings)
    if not (own_problem.caps.series and problem.caps.series):
        own_problem = own_problem.recapped()
    return _advance(forecaster, own_problem, refit_reason, progress)


def _advance(
    run: Run, problem: Problem, refit_reason: str | None, progress: Progress
) -> tuple[Run, str | None]:
    """Return the run on the data of `problem`, and the reason for a refit if there was one.

    With no `refit_reason` given, the draws are reweighted, and refitted only if that proves unsound.
    """
    began = time.perf_counter()
    hmm = problem.hmm
    if refit_reason:
        return _refit(run, problem, refit_reason, progress), refit_reason

    progress("Reweighting the draws", 0, None)
    posterior = _reweight(run.posterior, run.problem, problem)
    refit_reason = REFIT_POLICY.reason(run.posterior, posterior, hmm)
    if refit_reason:
        return _refit(run, problem, refit_reason, progress), refit_reason

    em = replace(run.em, log_likelihood=hmm.log_likelihood(run.em.params))
    # A gradient fit needs the compiled model, so its estimates wait for the next refit.
    if hmm.has_em_step:
        em = BaumWelch(hmm).finish(replace(em, iterations=0))
    rng = np.random.default_rng([run.seed, len(hmm)])
    posterior = posterior.resampled(rng)
    seconds = time.perf_counter() - began
    return replace(run, problem=problem, posterior=posterior, em=em, seconds=seconds), None


def _refit(run: Run, problem: Problem, reason: str, progress: Progress) -> Run:
    """Sample afresh, searching for modes from the old posterior's centre and from each of its modes."""
    progress(f"Refitting, since {reason}", 0, None)
    posterior = run.posterior
    starts = [posterior.centre(problem.hmm)]
    for mode in range(posterior.chains.modes):
        starts.append(take(posterior.modes.draws, mode))
    return fitting.fit(problem.recapped(), run.seed, starts, progress)


def _reweight(posterior: Posterior, old: Problem, new: Problem) -> Posterior:
    """Weight the draws by the likelihood of the new steps of every sequence."""
    if not old.sequences:
        return _reweight_sequence(posterior, old, new)
    for name, (before, after) in zip(old.sequences, sequence_pairs(old, new), strict=True):
        of_sequence = posterior_of(name, old, posterior, before.hmm)
        of_sequence = _reweight_sequence(of_sequence, before, after)
        posterior = _with_weights_of(posterior, of_sequence)
    return posterior


def _reweight_sequence(posterior: Posterior, old: Problem, new: Problem) -> Posterior:
    """Filter from the end of `old` to the end of `new`, rewinding first for any value that came late."""
    changed_steps = len(old.steps) - unchanged_steps(old, new)
    kept_steps = max(len(old.hmm) - changed_steps, 1)
    if kept_steps < len(old.hmm):
        posterior = posterior.rewound(old.hmm, kept_steps)
    latest = posterior
    for _, advanced in posterior.advance(new.hmm[kept_steps:]):
        latest = advanced
    return latest


def _with_weights_of(posterior: Posterior, other: Posterior) -> Posterior:
    """Keep the draws of `posterior`, with the weights and filtered probabilities of `other`."""
    reweighted = {}
    for name in ("particles", "modes", "bagged"):
        particles = getattr(posterior, name)
        if particles:
            source = getattr(other, name)
            reweighted[name] = replace(particles, log_weights=source.log_weights, filtered=source.filtered)
    return replace(posterior, **reweighted)


def _count_new_observations(old: Problem, new: Problem) -> tuple[int, ...]:
    counts = []
    for before, after in zip(old.frames, new.frames, strict=True):
        last_date = before["trusted"].last_valid_index()
        dates = after["trusted"].dropna().index
        counts.append(int((dates > last_date).sum()))
    return tuple(counts)


def _parameter_moves(old: Run, new: Run) -> tuple[Move, ...]:
    old_draws = old.hmm.model.scalars(old.posterior.draws)
    new_draws = new.hmm.model.scalars(new.posterior.draws)
    moves = []
    for label, draws in old_draws.items():
        if np.ptp(draws) > 0:  # A fixed parameter does not move.
            before = float(draws.mean())
            after = float(new_draws[label].mean())
            moves.append(Move(label, before, after, (after - before) / float(draws.std())))
    return tuple(moves)
