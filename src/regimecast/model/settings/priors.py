"""The priors that a spec can set, in the units of the transformed series."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import ConfigDict, ValidationError

from regimecast.model.settings.section import Positive, Section, one_line


class Prior(Section):
    """A prior's fields are the arguments of its PyMC `distribution`, in order: each a number or a list."""

    distribution: ClassVar[str]
    support: ClassVar[Literal["real", "positive", "simplex", "correlation"]]

    def arguments(self, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
        return {key: np.full(shape, value) for key, value in self}

    def near(self, values: np.ndarray, spread: float, steps: int) -> dict[str, np.ndarray]:
        """Return arguments that hold a parameter about as near `values` as `steps` observations would."""
        raise NotImplementedError


class NormalPrior(Prior):
    distribution = "Normal"
    support = "real"
    mean: float | tuple[float, ...]
    sd: Positive | tuple[Positive, ...]

    def near(self, values: np.ndarray, spread: float, steps: int) -> dict[str, np.ndarray]:
        return {"mean": values, "sd": np.array(spread / steps**0.5)}


class InverseGammaPrior(Prior):
    distribution = "InverseGamma"
    support = "positive"
    shape: Positive | tuple[Positive, ...]
    scale: Positive | tuple[Positive, ...]

    def near(self, values: np.ndarray, spread: float, steps: int) -> dict[str, np.ndarray]:
        return {"shape": np.array(steps), "scale": steps * values}


class GammaPrior(Prior):
    distribution = "Gamma"
    support = "positive"
    shape: Positive | tuple[Positive, ...]
    rate: Positive | tuple[Positive, ...]

    def near(self, values: np.ndarray, spread: float, steps: int) -> dict[str, np.ndarray]:
        return {"shape": np.array(steps), "rate": steps / values}


class DirichletPrior(Prior):
    distribution = "Dirichlet"
    support = "simplex"
    concentration: Positive | tuple[Positive, ...]


class MatrixPrior(Prior):
    """A Dirichlet prior with its own concentration for each entry of A."""

    distribution = "Dirichlet"
    support = "simplex"
    concentration: tuple[tuple[Positive, ...], ...]


class StickyPrior(Prior):
    """A Dirichlet prior for each row of A, with one concentration on the diagonal and another elsewhere."""

    distribution = "Dirichlet"
    support = "simplex"
    stay: Positive
    switch: Positive

    def arguments(self, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
        return {"concentration": np.where(np.eye(shape[0]), self.stay, self.switch)}


class LkjPrior(Prior):
    """A prior for a correlation matrix. An `eta` of one is uniform, and more favours weaker correlations."""

    distribution = "LKJCorr"
    support = "correlation"
    eta: Positive

    def arguments(self, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
        return {"eta": np.array(self.eta)}


class Amendment(Section):
    """A partly written prior, which needs the default or the data to complete it."""

    model_config = ConfigDict(extra="allow")


class Priors(Section):
    """A prior for any of the model's parameters, under its name. Those left out are scaled to the data."""

    model_config = ConfigDict(extra="allow")


def parse_prior(name: str, kind: type[Prior], given: Any) -> Prior | Amendment:
    """Read a prior as it was written. Raise `ValueError` for what can already be seen to be wrong."""
    if isinstance(given, Section):
        given = dict(given)
    if kind is StickyPrior and isinstance(given, list | tuple | np.ndarray):
        given = {"concentration": np.array(given, object).tolist()}
    if not isinstance(given, Mapping):
        raise ValueError(f"{name} must be a table of {' and '.join(kind.model_fields)}")
    if kind is StickyPrior and "concentration" in given:
        kind = MatrixPrior
    if given.get("units", "model") not in ("model", "series") or ("units" in given and name != "mu"):
        raise ValueError(f'{name}.units must be "model" or "series", and is for mu alone')

    for_all_regimes = {key: x for key, x in given.items() if not isinstance(x, Mapping) and key != "units"}
    # Placeholders stand in for missing fields, so that the given ones can be checked.
    placeholders = {} if kind is MatrixPrior else dict.fromkeys(kind.model_fields, 1.0)
    prior = checked_prior(name, kind, placeholders | for_all_regimes)
    is_complete = for_all_regimes.keys() == given.keys() == kind.model_fields.keys()
    return prior if is_complete else Amendment(**given)


def checked_prior(name: str, kind: type[Prior], fields: Mapping[str, Any]) -> Prior:
    """Build the prior of the parameter `name`, or raise a `ValueError` that names the faulty key."""
    try:
        return kind(**fields)
    except ValidationError as error:
        separator = "." if error.errors()[0]["loc"] else ": "
        raise ValueError(f"{name}{separator}{one_line(error)}") from None
