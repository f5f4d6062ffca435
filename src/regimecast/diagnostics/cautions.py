"""Things about a fit that a reader should know, each with its cause."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from regimecast import markov
from regimecast.data import spans
from regimecast.diagnostics.residuals import ResidualChecks
from regimecast.inference import Decoding, Run
from regimecast.model import Panel
from regimecast.wording import join_names, latest_findings

_PRIOR_SENSITIVITY_LIMIT = 0.05  # This is ArviZ's threshold for power-scaling.
_MOST_DISAGREEMENT = 0.25  # as a share of the steps
_SHORTEST_REGIME = 5  # in expected steps of one visit
_SMALLEST_REGIME = 5  # in expected steps of the whole history
_LEAST_SEPARATION = 2  # in posterior sds
_SHORTEST_STALE_RUN = 10
_OUTLIER_SDS = 7
_PARAMETER_PHRASES = {
    "A": "how long regimes last and what follows them",
    "mu": "the average",
    "sigma": "the volatility",
    "nu": "the tails' weight",
    "corr": "correlations",
}


def cautions(run: Run, decoding: Decoding, checks: ResidualChecks) -> tuple[str, ...]:
    """Collect the cautions about the data, the regimes, the EM cross-check and the priors."""
    found = latest_findings([flag.detail for flag in run.problem.flags])
    if not run.hmm.spec.symbols:
        data = run.hmm.view(checks.series).observed.observations
        residuals = checks.residuals[~np.isnan(checks.residuals)]
        found.extend(_repeated_values(data))
        found.extend(_outliers(data, residuals))
    found.extend(_surplus_regimes(run, decoding.smoothed))
    found.extend(_brief_regimes(run))
    found.extend(_em_problems(run, decoding.viterbi))
    found.extend(_prior_sensitivity(run.posterior.chains.statistics))
    return tuple(found)


def _repeated_values(data: Panel) -> Iterator[str]:
    firsts, lasts = spans(data.original[:, 0])
    longest = (lasts - firsts).argmax()
    first = firsts[longest]
    last = lasts[longest]
    length = last - first + 1
    if length >= _SHORTEST_STALE_RUN:
        yield (
            f"The series holds {length} identical values in a row, from {data.date_of(first)} "
            f"to {data.date_of(last)}. Unless it really stood still, as under a peg, such stale data "
            "make a regime look calmer than it is, so check the source."
        )


def _outliers(data: Panel, residuals: np.ndarray) -> Iterator[str]:
    values = data.values[:, 0]
    # A spike can get a regime to itself and so leave no residual. It still stands far from all the rest.
    tail_size = 1 + len(values) // 200
    in_order = np.sort(values)
    low = in_order[tail_size]
    high = in_order[-1 - tail_size]
    distances = np.maximum(values - high, low - values)
    is_extreme = (np.abs(residuals) > _OUTLIER_SDS) | (distances > 3 * (high - low))
    # Screening has already named the capped values.
    extreme_steps = np.flatnonzero(is_extreme & ~data.is_capped[:, 0])
    if not len(extreme_steps):
        return
    furthest = extreme_steps[distances[extreme_steps].argmax()]
    others = f", the furthest of {len(extreme_steps)}" if len(extreme_steps) > 1 else ""
    yield (
        f"The value {data.original[furthest, 0]:g} at {data.date_of(furthest)} is an extreme "
        f"outlier{others}. A lone spike can stretch a regime or take one for itself, "
        "so check that it is real."
    )


def _surplus_regimes(run: Run, smoothed: np.ndarray) -> Iterator[str]:
    names = run.hmm.model.regime_names
    sizes = smoothed.sum(axis=0)
    signs = [f"{names[regime]} is almost empty" for regime in np.flatnonzero(sizes < _SMALLEST_REGIME)]
    occupied = np.flatnonzero(sizes >= _SMALLEST_REGIME).tolist()
    for first, second in combinations(occupied, 2):
        separations = [_separation(run, name, first, second) for name in run.hmm.emission.parameters]
        if max(separations) < _LEAST_SEPARATION:
            signs.append(f"{names[first]} and {names[second]} look alike")
    if not signs:
        return
    advice = "Try fewer regimes." if run.problem.regime_counts else "Try fewer, or set regimes to auto."
    yield f"There are more regimes than the data support ({'; '.join(signs[:4])}). {advice}"


def _separation(run: Run, parameter: str, first: int, second: int) -> float:
    """Return how many posterior sds lie between two regimes' values, in the most probable mode."""
    chains = run.posterior.chains
    draws_by_mode = np.split(chains.draws[parameter], chains.modes)
    draws = draws_by_mode[run.posterior.particles.mode_shares.argmax()]
    differences = draws[:, first] - draws[:, second]
    sds = np.maximum(differences.std(axis=0), 1e-300)
    return float(np.max(np.abs(differences.mean(axis=0)) / sds))


def _brief_regimes(run: Run) -> Iterator[str]:
    mean_transition = run.posterior.draws["A"].mean(axis=0)
    durations = markov.expected_durations(mean_transition)
    brief = [
        f"{name} ({run.hmm.observations.cadence.count(steps)})"
        for name, steps in zip(run.hmm.model.regime_names, durations, strict=True)
        if steps < _SHORTEST_REGIME
    ]
    if brief:
        yield (
            f"Visits to {' and '.join(brief)} are so brief as to be fat tails rather than regimes, "
            "so expect the call to flip often. Try Student-t noise, or fewer regimes."
        )


def _em_problems(run: Run, bayes_path: np.ndarray) -> Iterator[str]:
    em_path = run.hmm.viterbi(run.em.params)
    disagreement = np.mean(em_path != bayes_path)
    if disagreement > _MOST_DISAGREEMENT:
        yield (
            f"A second method, which has no priors, names another regime on {disagreement:.0%} of steps. "
            "The data do not settle how to divide this history, so treat its labels as uncertain."
        )
    method = "EM" if run.hmm.has_em_step else "The optimiser"
    if not run.em.converged:
        yield f"{method} did not converge in {run.em.iterations:,} iterations, so ignore its cross-check."
    if run.em.collapsed_on:
        yield f"{method} shrank a regime onto one value from every start, so its likelihood means little."


def _prior_sensitivity(statistics: pd.DataFrame) -> Iterator[str]:
    sensitivity = statistics["prior"]
    labels = sensitivity[sensitivity > _PRIOR_SENSITIVITY_LIMIT].sort_values(ascending=False).index
    if labels.empty:
        return
    phrases = list(dict.fromkeys(_describe_label(label) for label in labels))
    if len(phrases) > 4:
        # A phrase for each kind of parameter says more than a few of the many would.
        parameters = dict.fromkeys(label.partition("[")[0] for label in labels)
        phrases = [_describe_parameter(name) for name in parameters]
    yield (
        f"Treat as rough: {join_names(phrases, 9)}. "
        "The data say little there, so the starting assumptions (priors) matter."
    )


def _describe_parameter(name: str) -> str:
    return _PARAMETER_PHRASES.get(name, f"the parameter {name}")


def _describe_label(label: str) -> str:
    """Put a scalar parameter's label, such as "A[high, low]", into words."""
    name, _, subscripts = label.removesuffix("]").partition("[")
    regime, _, next_regime = subscripts.partition(", ")
    if name == "A" and regime == next_regime:
        return f"how long {regime} lasts"
    if name == "A":
        return f"how often {regime} gives way to {next_regime}"
    if regime == "shared":
        return _describe_parameter(name)
    return f"{_describe_parameter(name)} in the {regime} regime"
