"""Choosing the quantity that orders a joint model's regimes, once, from a rough fit."""

from dataclasses import replace

from regimecast.inference import em
from regimecast.model import Problem
from regimecast.model.emissions.ordering import clearest_key
from regimecast.progress import Progress
from regimecast.runtime.parallel import single_threaded_blas

_SEED = 0  # It is not the user's, so that every seed gets the same ordering.


def with_ordering(problem: Problem, progress: Progress) -> Problem:
    """Order a joint model's regimes by whatever tells them apart most clearly."""
    spec = problem.spec
    if not spec.is_joint or spec.regimes == 1 or spec.mean.lags:
        return problem
    with single_threaded_blas():
        best = em.search(em.gaussian_approximation(problem.hmm), _SEED, (), progress)[0]
    return replace(problem, spec=spec.replace(order_by=clearest_key(spec, best.params)))
