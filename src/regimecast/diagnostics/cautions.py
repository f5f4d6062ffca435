"""Things about a fit that a reader should know, each with its cause."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from regimecast import markov
from regimecast.data.series.spans import spans
from regimecast.diagnostics.residuals import Checks
from regimecast.inference.decoding import Decoding
from regimecast.inference.run import Run

_SENSITIVE = 0.05  # ArviZ's threshold for power-scaling
_SHORTEST_REGIME, _FEWEST_MEMBERS, _STALE_RUN, _OUTLIER_SDS = 5, 5, 10, 7


def notes_on(run: Run, decoding: Decoding, checks: Checks) -> list[str]:
    return [
        *(() if run.problem.spec.is_categorical else (*_repeated_values(run), *_outliers(run, checks))),
        *_surplus_regimes(run, decoding),
        *_blurred_order(run),
        *_brief_regimes(run),
        *_em_troubles(run),
    ]


def swayed_by_priors(sensitivity: pd.DataFrame) -> list[str]:
    leaning = sensitivity["prior"][lambda x: x > _SENSITIVE].sort_values(ascending=False).index.tolist()
    more = f" and {len(leaning) - 3} more" if len(leaning) > 3 else ""
    return [f"The priors noticeably sway {', '.join(leaning[:3])}{more}."] if leaning else []


def _repeated_values(run: Run) -> Iterator[str]:
    problem = run.problem
    firsts, lasts = spans(problem.values.to_numpy())
    longest = (lasts - firsts).argmax()
    first, last = firsts[longest], lasts[longest]
    if last - first + 1 >= _STALE_RUN:
        yield (
            f"The series holds {last - first + 1} identical values in a row, from {problem.date_of(first)} "
            f"to {problem.date_of(last)}. Stale data like these make a regime look calmer than it is."
        )


def _outliers(run: Run, checks: Checks) -> Iterator[str]:
    problem, values = run.problem, run.problem.hmm.values
    # A spike can get a regime to itself and so leave no residual; it still stands far from all the rest.
    low, high = np.sort(values)[[1 + len(values) // 200, -2 - len(values) // 200]]
    remoteness = np.maximum(values - high, low - values)
    extreme = np.flatnonzero((np.abs(checks.residuals) > _OUTLIER_SDS) | (remoteness > 3 * (high - low)))
    if len(extreme):
        worst = extreme[remoteness[extreme].argmax()]
        others = f", the furthest of {len(extreme)}" if len(extreme) > 1 else ""
        yield (
            f"The value {problem.values.iloc[worst]:g} at {problem.date_of(worst)} is an extreme "
            f"outlier{others}. A lone spike can stretch a regime or take one for itself: is it real?"
        )


def _surplus_regimes(run: Run, decoding: Decoding) -> Iterator[str]:
    names, sizes = run.problem.names, decoding.smoothed.sum(axis=0)
    signs = [f"{names[k]} is almost empty" for k in np.flatnonzero(sizes < _FEWEST_MEMBERS)]
    for a, b in combinations(np.flatnonzero(sizes >= _FEWEST_MEMBERS).tolist(), 2):
        if max(_separation(run, name, a, b) for name in run.draws.keys() - {"initial", "A", "delta"}) < 2:
            signs.append(f"{names[a]} and {names[b]} look alike")
    if signs:
        yield f"There are more regimes than the data support ({'; '.join(signs[:4])}). Try fewer regimes."


def _blurred_order(run: Run) -> Iterator[str]:
    names, by = run.problem.names, run.problem.spec.order_by
    other = "sigma" if by == "mu" else "mu"
    for a, b in pairwise(range(len(names)) if other in run.draws else ()):
        if _separation(run, by, a, b) < 2.5 and _separation(run, other, a, b) > 5:
            yield (
                f"Regimes {names[a]} and {names[b]} have nearly the same {by} and differ in {other}, so "
                f'ordering by {by} cannot tell which is which. Try order_by = "{other}".'
            )


def _separation(run: Run, parameter: str, a: int, b: int) -> float:
    """How many posterior sds lie between two regimes' values."""
    gap = run.draws[parameter][:, a] - run.draws[parameter][:, b]
    return float(np.max(np.abs(gap.mean(axis=0)) / np.maximum(gap.std(axis=0), 1e-300)))


def _brief_regimes(run: Run) -> Iterator[str]:
    problem = run.problem
    durations = markov.expected_durations(run.draws["A"].mean(axis=0))
    brief = [
        f"{name} ({problem.cadence.count(steps)})"
        for name, steps in zip(problem.names, durations, strict=True)
        if steps < _SHORTEST_REGIME
    ]
    if brief:
        yield f"Visits to {' and '.join(brief)} are so brief as to be fat tails rather than regimes."


def _em_troubles(run: Run) -> Iterator[str]:
    method = "EM" if run.problem.spec.has_closed_form_em else "The optimiser"
    if not run.em.converged:
        yield f"{method} did not converge in {run.em.iterations:,} iterations, so its fit is provisional."
    if run.em.collapsed_on:
        yield f"{method} shrank a regime onto one value from every start, so its likelihood means little."
