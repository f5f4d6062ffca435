"""A run's own paths, which its forecasts summarise and its scenarios list."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray

from regimecast.forecast.origin import Origin
from regimecast.inference import Run
from regimecast.model import Hmm

_PATHS_A_BATCH = 1000


@dataclass(frozen=True, eq=False)
class Futures:
    run: Run
    forecaster: Run | None
    modelled: ndarray  # (path, series, step)
    regimes: ndarray  # (path, step)
    before: ndarray  # each path's regime now
    unseen: ndarray  # (path, series): the change since a series' latest value, if that is older than the rest

    @cached_property
    def values(self) -> list[ndarray]:
        """Each series in its own units, as (path, step)."""
        return [_in_units(self.run.hmm.view(n), self.modelled[:, n], x) for n, x in enumerate(self.unseen.T)]


def simulate(
    run: Run, forecaster: Run | None, steps: int, paths: int, seed: int | None, start: int | None = None
) -> Futures:
    """From today, or from the regime `start` under the fitted model. No step depends on how many follow."""
    hmm, behind = run.hmm, _steps_behind(run.hmm)
    own = Origin.latest(run, reach := max(steps, behind.max()))
    dynamic = Origin.latest(forecaster, reach) if forecaster and start is None else None
    own, current = own if start is None else own.starting_in(start), run.posterior.probabilities(hmm).argmax()

    def batch(first: int) -> tuple[ndarray, ...]:
        size, key = min(_PATHS_A_BATCH, paths - first), [run.seed if seed is None else seed, len(hmm), first]
        rngs = np.random.default_rng(key).spawn(3)
        future, unseen = (dynamic or own).simulate(size, steps, rngs[0]), np.zeros((size, len(behind)))
        if behind.any():
            extra = (dynamic or own).simulate(size, behind.max(), rngs[2]).by_series
            unseen = (extra * (np.arange(behind.max()) < behind[:, None])).sum(axis=-1)
        if dynamic:
            return future.by_series, own.label(future, rngs[1]), np.full(size, current), unseen
        return future.by_series, future.regimes, future.before, unseen

    modelled, *rest = map(np.concatenate, zip(*map(batch, range(0, paths, _PATHS_A_BATCH)), strict=True))
    return Futures(run, forecaster, modelled * run.problem.ahead(steps).scales, *rest)


def _steps_behind(hmm: Hmm) -> ndarray:
    return np.isfinite(hmm.observations.trusted[::-1]).argmax(axis=0)


def _in_units(hmm: Hmm, modelled: ndarray, unseen: ndarray) -> ndarray:
    transform, latest = hmm.observations.transform, hmm.observations.latest
    if hmm.spec.symbols and not hmm.observations.words:
        return np.array(hmm.spec.symbols)[modelled.astype(int)]
    return transform.ahead(
        latest, unseen[:, None] + modelled.cumsum(axis=1) if transform.takes_difference else modelled
    )
