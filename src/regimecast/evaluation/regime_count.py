"""How many regimes the data support: the posterior probability of each count, from an even prior."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from regimecast.diagnostics.residuals import needs_bagging, residual_checks
from regimecast.errors import InputError
from regimecast.evaluation.walk_forward import lightened
from regimecast.inference.posterior import Effort, sample
from regimecast.model import Problem, Spec, stack
from regimecast.progress import Progress, renamed


def choose_count(spec: Spec, pose: Callable[[Spec], Problem], seed: int, progress: Progress) -> Problem:
    """`pose(spec)`, with the likeliest of the spec's `counts` if it has any."""
    if not spec.counts:
        return pose(spec)
    problems, evidence, log_likelihoods, posteriors = {}, [], [], []
    for count in sorted(set(spec.counts)):
        try:
            problems[count] = pose(spec.with_regimes(count))
        except InputError:
            if not problems:
                raise
            break  # the series is too short for more
        hmm, stage = lightened(problems[count].hmm), renamed(progress, f"Trying {count}: {{}}")
        posterior, best = sample(hmm, seed, Effort(0, needs_evidence=True), needs_bagging, (), stage)
        evidence.append(posterior.log_evidence)
        log_likelihoods.append(best.log_likelihood)
        posteriors.append(posterior)

    hmms, leader = [problem.hmm for problem in problems.values()], int(np.argmax(evidence))
    if residual_checks(hmms[leader], stack([posteriors[leader].centre(hmms[leader])])).autocorrelated:
        # Every further regime would then win by slicing the level finer. So the series counts for only its
        # independent observations, in Schwarz's approximation to the evidence.
        size, free = len(hmms[leader]), np.array([hmm.free_parameters for hmm in hmms])
        effective = max(size / autocorrelation_time(hmms[leader].values), np.e)
        evidence = np.array(log_likelihoods) * effective / size - free * np.log(effective) / 2
    counts = dict(zip(problems, softmax(evidence).tolist(), strict=True))
    return replace(problems[max(counts, key=counts.__getitem__)], regime_counts=counts)


def autocorrelation_time(values: np.ndarray) -> float:
    """How many steps make one independent observation, if the series is an AR(1)."""
    rho = np.clip(np.corrcoef(values[1:], values[:-1])[0, 1], 0, 0.9999)
    return float((1 + rho) / (1 - rho))
