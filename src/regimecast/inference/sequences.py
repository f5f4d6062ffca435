"""A pooled run as each of its sequences sees it: the same draws, in that sequence's units."""

from dataclasses import replace

from regimecast.inference.posterior import Posterior
from regimecast.inference.reweighting import Particles, begin
from regimecast.inference.run import Run
from regimecast.model import Hmm, Problem, take


def posterior_of(name: str, pool: Problem, posterior: Posterior, hmm: Hmm) -> Posterior:
    """At the end of `hmm`, which holds that sequence."""

    def moved(particles: Particles) -> Particles:
        draws = pool.in_units_of(name, particles.draws)
        return replace(particles, draws=draws, filtered=begin(hmm, draws).filtered)

    modes = moved(posterior.modes)
    return Posterior(
        replace(posterior.chains, draws=pool.in_units_of(name, posterior.chains.draws), steps=len(hmm)),
        moved(posterior.particles),
        pool.in_units_of(name, posterior.draws),
        modes,
        modes.log_weights - [hmm.log_likelihood(take(modes.draws, n)) for n in range(len(modes.filtered))],
        posterior.bagged and moved(posterior.bagged),
    )


def run_of(name: str, run: Run) -> Run:
    """The forecast and any backtest that the run keeps are the first sequence's."""
    pool, own = run.problem, run.problem.sequences[name]
    own = replace(own, spec=own.spec.replace(priors=pool.priors_in_units_of(name)))
    params = pool.in_units_of(name, run.em.params)
    alone = replace(
        run,
        problem=own,
        posterior=posterior_of(name, pool, run.posterior, own.hmm),
        em=replace(run.em, params=params, log_likelihood=own.hmm.log_likelihood(params)),
    )
    return (
        alone
        if name == pool.spec.series[0]
        else replace(alone, point_in_time=None, question=None, forecaster=None)
    )


def leading(run: Run) -> Run:
    """That of the first sequence, if several are pooled."""
    return run_of(run.problem.spec.series[0], run) if run.problem.sequences else run
