"""Refusing data that are too few, constant, or otherwise unfit for a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from regimecast.data import Reading, cadence
from regimecast.data.joining import common_cadence
from regimecast.data.series.sizes import check_observations
from regimecast.errors import InputError
from regimecast.model.resolving.problem import Problem
from regimecast.model.spec import Spec

_FEWEST_OBSERVATIONS = 30
FEWEST_A_REGIME = 10


def require_usable_readings(readings: Sequence[Reading], spec: Spec) -> None:
    """Check the values as they were read."""
    for reading in readings:
        subject = str(reading.series.name) if len(readings) > 1 else "the series"
        _require_variety(reading.series.to_numpy(), spec, subject, len(readings))
    # Cadences are compared after screening, since they may differ by filled rows alone.
    mixes_dated_and_undated = len({each.series.index.name for each in readings}) > 1
    if mixes_dated_and_undated:
        common_cadence(readings, [each.series.index for each in readings])


def require_usable_steps(problem: Problem) -> None:
    """Check the values once they are screened and transformed."""
    frames = problem.frames
    check_observations(sum(map(len, frames)))
    common_cadence(problem.readings, [frame.index for frame in frames])
    if problem.spec.is_joint:
        _require_overlap(problem)
    for reading, frame in zip(problem.readings, frames, strict=True):
        if problem.has_several_series:
            subject = f"{reading.series.name}, after its transform,"
        else:
            subject = f"{_after_transform(problem)}, the series"
        _require_variety(frame["modelled"].dropna().to_numpy(), problem.spec, subject, len(frames))
    if problem.spec.is_joint:
        _require_independent_series(problem)


def require_steps_after_lags(problem: Problem, spans: Sequence[slice]) -> None:
    """Check the values of each span of the panel at which the regressions' terms are known."""
    for span, reading in zip(spans, problem.readings, strict=False):
        steps = problem.model.design.known_steps([span], problem.exogenous)
        values = problem.panel.values[steps, 0]
        whose = reading.series.name if len(spans) > 1 else "the series"
        subject = f"{_after_transform(problem)} and the lags of its terms, {whose}"
        _require_variety(values[~np.isnan(values)], problem.spec, subject, len(spans))


def _after_transform(problem: Problem) -> str:
    if problem.reading.screening is None:
        return f"after the {problem.spec.transform} transform"
    return f"after screening and the {problem.spec.transform} transform"


def _joint_table(problem: Problem) -> pd.DataFrame:
    return pd.concat([frame["modelled"] for frame in problem.frames], axis=1, keys=problem.spec.series)


def _require_overlap(problem: Problem) -> None:
    is_observed = _joint_table(problem).notna().to_numpy(int)
    shared_steps = is_observed.T @ is_observed
    needed = _fewest(problem.spec, len(problem.readings))
    if shared_steps.min() >= needed:
        return
    # The half breaks a tie in favour of a pair of different series.
    worst = (shared_steps + np.eye(len(shared_steps)) / 2).argmin()
    one, other = divmod(int(worst), len(shared_steps))
    spans = []
    for position in dict.fromkeys((0, one, other)):
        series = problem.readings[position].series
        first, last = cadence(series.index).labels(series.index[[0, -1]])
        spans.append(f"{series.name} runs from {first} to {last}")
    shortfall = f"{shared_steps.min()} steps, where {needed} are needed"
    raise InputError(f"the series overlap too little: {shortfall}. {'; '.join(spans)}")


def _require_independent_series(problem: Problem) -> None:
    complete = _joint_table(problem).dropna()
    if len(complete) <= 2 * len(problem.readings):
        return
    eigenvalues, eigenvectors = np.linalg.eigh(complete.corr().fillna(0))
    if eigenvalues[0] < 1e-8:
        names = np.array(problem.spec.series)[np.abs(eigenvectors[:, 0]) > 0.01]
        raise InputError(f"one of {', '.join(names)} follows exactly from the others: leave it out")


def _fewest(spec: Spec, count: int) -> int:
    """Return the fewest observations that each of `count` series needs."""
    if spec.pooled and count > 1:
        return max(FEWEST_A_REGIME, _fewest(spec, 1) // count)
    return max(_FEWEST_OBSERVATIONS, max(FEWEST_A_REGIME, 2 * count) * spec.regimes)


def _require_variety(values: np.ndarray, spec: Spec, subject: str, count: int) -> None:
    needed = _fewest(spec, count)
    if len(values) < needed:
        raise InputError(
            f"{subject} is too short: it has {len(values)} observations, and this model needs {needed}"
        )
    size = np.abs(values).max()
    if np.ptp(values) <= 1e-10 * size:
        raise InputError(f"{subject} is constant at {values[0]:g}, so it has no regimes")
    if not 1e-100 < size < 1e100:
        raise InputError(f"{subject} has values of size {size:g}, which cannot be squared: rescale it")
