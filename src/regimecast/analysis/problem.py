"""A series and a settled spec: everything that a fit starts from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from regimecast.data import TRANSFORMS, Cadence, Reading, Transform, cadence, choose_transform
from regimecast.errors import InputError
from regimecast.models.defaults import settle
from regimecast.models.hmm import Hmm
from regimecast.models.spec import Spec

_FEWEST_OBSERVATIONS, _FEWEST_A_REGIME = 30, 10


@dataclass(frozen=True, eq=False)
class Problem:
    reading: Reading
    spec: Spec
    transform_reason: str

    @property
    def transform(self) -> Transform:
        return TRANSFORMS[self.spec.transform]

    @property
    def names(self) -> tuple[str, ...]:
        return self.spec.regime_names

    @cached_property
    def modelled(self) -> pd.Series:
        """The transformed series, one row for each step of the model."""
        return self.transform.apply(self.reading.series)

    @cached_property
    def values(self) -> pd.Series:
        """The series in its own units, on the modelled steps."""
        return self.reading.series.loc[self.modelled.index]

    @cached_property
    def hmm(self) -> Hmm:
        return Hmm(self.spec, np.array(self.modelled))

    @cached_property
    def cadence(self) -> Cadence:
        return cadence(self.reading.series.index)

    @property
    def skipped(self) -> dict[str, int]:
        """Rows of the source and steps of the model that were left out, by reason."""
        undefined = len(self.reading.series) - self.transform.takes_difference - len(self.modelled)
        return self.reading.skipped | (
            {"return undefined by a non-positive value": undefined} if undefined else {}
        )

    def date_of(self, step: int) -> str:
        return self.cadence.label(self.modelled.index[step])


def pose(reading: Reading, spec: Spec) -> Problem:
    """Choose the transform, ordering and priors that `spec` leaves open."""
    _require_variety(reading.series.to_numpy(), spec, "the series")
    name, reason = choose_transform(reading) if spec.transform == "auto" else (spec.transform, "as asked")
    transform = TRANSFORMS[name]
    values = transform.apply(reading.series).to_numpy()
    _require_variety(values, spec, f"after the {name} transform, the series")
    return Problem(reading, settle(spec.replace(transform=name), values, transform.is_level), reason)


def _require_variety(values: np.ndarray, spec: Spec, subject: str) -> None:
    needed = max(_FEWEST_OBSERVATIONS, _FEWEST_A_REGIME * spec.regimes)
    if len(values) < needed:
        raise InputError(
            f"{subject} is too short: it has {len(values)} observations, and this model needs {needed}"
        )
    size = np.abs(values).max()
    if np.ptp(values) <= 1e-10 * size:
        raise InputError(f"{subject} is constant at {values[0]:g}, so it has no regimes")
    if not 1e-100 < size < 1e100:
        raise InputError(f"{subject} has values of size {size:g}, which cannot be squared: rescale it")
