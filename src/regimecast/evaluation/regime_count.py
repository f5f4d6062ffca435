"""How many regimes the data support: the posterior probability of each count, from an even prior."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from regimecast.diagnostics.residuals import needs_bagging, residual_checks
from regimecast.evaluation.walk_forward import lightened
from regimecast.inference.posterior import Effort, sample
from regimecast.model import Problem, Spec, stack
from regimecast.model.posing import FEWEST_A_REGIME
from regimecast.progress import Progress, renamed

_EFFORT = Effort(resamples=0, needs_evidence=True)


def choose_count(spec: Spec, pose: Callable[[Spec], Problem], seed: int, progress: Progress) -> Problem:
    """`pose(spec)`, with the likeliest of the spec's `counts` if it has any."""
    if not spec.counts:
        return pose(spec)
    counts = sorted(set(spec.counts))
    # All counts get the ordering, and so the kind of priors, of the second. One regime has nothing to order.
    first = pose(spec.with_regimes(counts[min(1, len(counts) - 1)]))
    spec, room = (
        spec if first.spec.is_joint else spec.replace(order_by=first.spec.order_by),
        len(first.hmm.observed) // FEWEST_A_REGIME,
    )
    problems = {count: pose(spec.with_regimes(count)) for count in counts if count <= room}
    # One regime has no transition terms to wait for, and must not be scored on more steps for that.
    size = min(len(problem.hmm) for problem in problems.values())
    hmms = [lightened(problem.hmm[-size:]) for problem in problems.values()]
    fits = [
        sample(hmm, seed, _EFFORT, needs_bagging, (), renamed(progress, f"Trying {hmm.spec.regimes}: {{}}"))
        for hmm in hmms
    ]
    evidence = np.array([posterior.log_evidence for posterior, _ in fits])

    hmm, (posterior, _) = hmms[evidence.argmax()], fits[evidence.argmax()]
    if (checks := residual_checks(hmm, stack([posterior.centre(hmm)]))).autocorrelated:
        # Every further regime would then win by slicing the level finer. So the series counts for only its
        # independent observations, in Schwarz's approximation to the evidence.
        effective = max(
            size
            / autocorrelation_time(
                checks.residuals if spec.is_autoregressive else hmm.view(checks.series).observed.values
            ),
            math.e,
        )
        penalties = np.array([each.free_parameters for each in hmms]) * np.log(effective) / 2
        evidence = np.array([best.log_likelihood for _, best in fits]) * effective / size - penalties
    chances = dict(zip(problems, softmax(evidence).tolist(), strict=True))
    return replace(problems[max(chances, key=chances.__getitem__)], regime_counts=chances)


def autocorrelation_time(values: np.ndarray) -> float:
    """How many steps make one independent observation, if the series is an AR(1)."""
    values = values[~np.isnan(values)]
    rho = np.clip(np.corrcoef(values[1:], values[:-1])[0, 1], 0, 0.9999)
    return float((1 + rho) / (1 - rho))
