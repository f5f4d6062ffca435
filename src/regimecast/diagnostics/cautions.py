"""Things about a fit that a reader should know, each with its cause."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from regimecast import markov
from regimecast.data import spans
from regimecast.diagnostics.residuals import ResidualChecks
from regimecast.inference import Decoding, Run
from regimecast.model import Observations
from regimecast.wording import in_brief, some_of

_SENSITIVE = 0.05  # ArviZ's threshold for power-scaling
_MOST_DIFFERING = 0.25
_SUBJECTS = {
    "A": "how long regimes last and what follows them",
    "mu": "the average",
    "sigma": "the volatility",
    "nu": "the tails' weight",
    "corr": "correlations",
}
_SHORTEST_REGIME, _FEWEST_MEMBERS, _STALE_RUN, _OUTLIER_SDS = 5, 5, 10, 7


def cautions(run: Run, decoding: Decoding, checks: ResidualChecks) -> tuple[str, ...]:
    data, residuals = (
        run.hmm.view(checks.series).observed.observations,
        checks.residuals[~np.isnan(checks.residuals)],
    )
    return (
        *in_brief([flag.detail for flag in run.problem.flags]),
        *(() if run.hmm.spec.symbols else (*_repeated_values(data), *_outliers(data, residuals))),
        *_surplus_regimes(run, decoding.smoothed),
        *_brief_regimes(run),
        *_em_troubles(run, decoding.viterbi),
        *_swayed_by_priors(run.posterior.chains.statistics),
    )


def _swayed_by_priors(sensitivity: pd.DataFrame) -> list[str]:
    leaning = sensitivity["prior"][lambda x: x > _SENSITIVE].sort_values(ascending=False).index
    subjects = list(dict.fromkeys(map(_in_words, leaning)))
    if len(subjects) > 4:  # then a phrase for each kind of parameter says more than a few of them would
        kinds = dict.fromkeys(label.partition("[")[0] for label in leaning)
        subjects = [_SUBJECTS.get(name, f"the parameter {name}") for name in kinds]
    if not subjects:
        return []
    named = some_of(subjects, 9)
    return [
        f"Treat as rough: {named}. The data say little there, so the starting assumptions (priors) matter."
    ]


def _in_words(label: str) -> str:
    """For a label such as "A[high, low]"."""
    name, _, place = label.removesuffix("]").partition("[")
    regime, _, other = place.partition(", ")
    if name == "A":
        return f"how long {regime} lasts" if regime == other else f"how often {regime} gives way to {other}"
    subject = _SUBJECTS.get(name, f"the parameter {name}")
    return subject if regime == "shared" else f"{subject} in the {regime} regime"


def _repeated_values(data: Observations) -> Iterator[str]:
    firsts, lasts = spans(data.original[:, 0])
    longest = (lasts - firsts).argmax()
    first, last = firsts[longest], lasts[longest]
    if last - first + 1 >= _STALE_RUN:
        yield (
            f"The series holds {last - first + 1} identical values in a row, from {data.date_of(first)} "
            f"to {data.date_of(last)}. Unless it really stood still, as under a peg, such stale data "
            "make a regime look calmer than it is, so check the source."
        )


def _outliers(data: Observations, residuals: np.ndarray) -> Iterator[str]:
    values = data.values[:, 0]
    # A spike can get a regime to itself and so leave no residual; it still stands far from all the rest.
    low, high = np.sort(values)[[1 + len(values) // 200, -2 - len(values) // 200]]
    remoteness = np.maximum(values - high, low - values)
    is_extreme = (np.abs(residuals) > _OUTLIER_SDS) | (remoteness > 3 * (high - low))
    extreme = np.flatnonzero(is_extreme & ~data.is_capped[:, 0])  # screening has named those
    if len(extreme):
        worst = extreme[remoteness[extreme].argmax()]
        others = f", the furthest of {len(extreme)}" if len(extreme) > 1 else ""
        yield (
            f"The value {data.original[worst, 0]:g} at {data.date_of(worst)} is an extreme "
            f"outlier{others}. A lone spike can stretch a regime or take one for itself, "
            "so check that it is real."
        )


def _surplus_regimes(run: Run, smoothed: np.ndarray) -> Iterator[str]:
    names, sizes = run.hmm.spec.regime_names, smoothed.sum(axis=0)
    signs = [f"{names[k]} is almost empty" for k in np.flatnonzero(sizes < _FEWEST_MEMBERS)]
    for a, b in combinations(np.flatnonzero(sizes >= _FEWEST_MEMBERS).tolist(), 2):
        if max(_separation(run, name, a, b) for name in run.hmm.emission.parameters) < 2:
            signs.append(f"{names[a]} and {names[b]} look alike")
    advice = "Try fewer regimes." if run.problem.regime_counts else "Try fewer, or set regimes to auto."
    if signs:
        yield f"There are more regimes than the data support ({'; '.join(signs[:4])}). {advice}"


def _separation(run: Run, parameter: str, a: int, b: int) -> float:
    """How many posterior sds lie between two regimes' values, in the heaviest mode."""
    chains = run.posterior.chains
    within_mode = np.split(chains.draws[parameter], chains.modes)[
        run.posterior.particles.mode_shares.argmax()
    ]
    gap = within_mode[:, a] - within_mode[:, b]
    return float(np.max(np.abs(gap.mean(axis=0)) / np.maximum(gap.std(axis=0), 1e-300)))


def _brief_regimes(run: Run) -> Iterator[str]:
    durations = markov.expected_durations(run.posterior.draws["A"].mean(axis=0))
    brief = [
        f"{name} ({run.hmm.observations.cadence.count(steps)})"
        for name, steps in zip(run.hmm.spec.regime_names, durations, strict=True)
        if steps < _SHORTEST_REGIME
    ]
    if brief:
        yield (
            f"Visits to {' and '.join(brief)} are so brief as to be fat tails rather than regimes, "
            "so expect the call to flip often. Try Student-t noise, or fewer regimes."
        )


def _em_troubles(run: Run, path: np.ndarray) -> Iterator[str]:
    method = "EM" if run.hmm.has_em_step else "The optimiser"
    if (differing := np.mean(run.hmm.viterbi(run.em.params) != path)) > _MOST_DIFFERING:
        yield (
            f"A second method, which has no priors, names another regime on {differing:.0%} of steps. "
            "The data do not settle how to divide this history, so treat its labels as uncertain."
        )
    if not run.em.converged:
        yield f"{method} did not converge in {run.em.iterations:,} iterations, so ignore its cross-check."
    if run.em.collapsed_on:
        yield f"{method} shrank a regime onto one value from every start, so its likelihood means little."
