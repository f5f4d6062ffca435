"""Choosing what names a joint model's regimes, once, from a rough fit."""

from dataclasses import replace

from regimecast.inference import em
from regimecast.model import Problem
from regimecast.model.ordering import clearest_key
from regimecast.progress import Progress
from regimecast.runtime.parallel import single_threaded_blas

_SEED = 0  # not the user's, so that every seed gets the same key


def with_ordering(problem: Problem, progress: Progress) -> Problem:
    if not problem.spec.is_joint or problem.spec.regimes == 1 or problem.spec.mean.lags:
        return problem
    with single_threaded_blas():
        best = em.search(em.gaussian_likeness(problem.hmm), _SEED, (), progress)[0]
    return replace(problem, spec=problem.spec.replace(order_by=clearest_key(problem.spec, best.params)))
