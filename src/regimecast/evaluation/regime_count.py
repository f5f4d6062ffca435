"""How many regimes the data support: the posterior probability of each count, from an even prior."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy import ndarray
from scipy.special import softmax

from regimecast.diagnostics.residuals import needs_bagging, residual_checks
from regimecast.evaluation.walk_forward import with_light_sampler
from regimecast.inference import Optimum, Posterior
from regimecast.inference.sampling.entry import sample
from regimecast.inference.sampling.options import SamplingOptions
from regimecast.model import Hmm, Problem, Spec, stack
from regimecast.model.resolving.requirements import FEWEST_A_REGIME
from regimecast.progress import Progress, with_stage_template

_EFFORT = SamplingOptions(resamples=0, needs_evidence=True)


def choose_count(spec: Spec, resolve: Callable[[Spec], Problem], seed: int, progress: Progress) -> Problem:
    """Resolve `spec` on the data, with the likeliest of its `counts` of regimes if it has any."""
    if not spec.counts:
        return resolve(spec)
    problems = _problems_by_count(spec, resolve)
    # One regime has no transition terms to wait for, and must not be scored on more steps for that.
    size = min(len(problem.hmm) for problem in problems.values())
    hmms = [with_light_sampler(problem.hmm[-size:]) for problem in problems.values()]
    posteriors = []
    optima = []
    for hmm in hmms:
        stage = with_stage_template(progress, f"Trying {hmm.spec.regimes}: {{}}")
        posterior, optimum = sample(hmm, seed, _EFFORT, needs_bagging, (), stage)
        posteriors.append(posterior)
        optima.append(optimum)

    log_evidence = _log_evidence(hmms, posteriors, optima)
    probabilities = dict(zip(problems, softmax(log_evidence).tolist(), strict=True))
    likeliest = max(probabilities, key=lambda count: probabilities[count])
    return replace(problems[likeliest], regime_counts=probabilities)


def autocorrelation_time(values: ndarray) -> float:
    """Return the number of steps that make one independent observation, if the series is an AR(1)."""
    values = values[~np.isnan(values)]
    rho = np.clip(np.corrcoef(values[1:], values[:-1])[0, 1], 0, 0.9999)
    return float((1 + rho) / (1 - rho))


def _problems_by_count(spec: Spec, resolve: Callable[[Spec], Problem]) -> dict[int, Problem]:
    """Resolve the spec with each of its counts that the data are long enough for."""
    counts = sorted(set(spec.counts))
    # All counts get the ordering, and so the kind of priors, of the second. One regime has nothing to order.
    reference_count = counts[1] if len(counts) > 1 else counts[0]
    reference = resolve(spec.with_regimes(reference_count))
    if not reference.spec.is_joint:
        spec = spec.replace(order_by=reference.spec.order_by)
    most_regimes = len(reference.hmm.observed) // FEWEST_A_REGIME
    return {count: resolve(spec.with_regimes(count)) for count in counts if count <= most_regimes}


def _log_evidence(hmms: Sequence[Hmm], posteriors: Sequence[Posterior], optima: Sequence[Optimum]) -> ndarray:
    """Return each model's log-evidence, discounted if the best one leaves autocorrelated residuals."""
    log_evidence = np.array([posterior.log_evidence for posterior in posteriors])
    best = int(log_evidence.argmax())
    hmm = hmms[best]
    checks = residual_checks(hmm, stack([posteriors[best].centre(hmm)]))
    if not checks.autocorrelated:
        return log_evidence

    # Every further regime would win by slicing the level finer. So the series counts for only its
    # independent observations, in Schwarz's approximation to the evidence.
    dependent = checks.residuals if hmm.spec.is_autoregressive else hmm.view(checks.series).observed.values
    effective_size = max(len(hmm) / autocorrelation_time(dependent), math.e)
    log_likelihoods = np.array([optimum.log_likelihood for optimum in optima])
    penalties = np.array([each.free_parameters for each in hmms]) * np.log(effective_size) / 2
    return log_likelihoods * effective_size / len(hmm) - penalties
