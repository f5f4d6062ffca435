"""The priors that a spec can set, in the units of the transformed series."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import ConfigDict

from regimecast.model.section import Positive, Section


class Prior(Section):
    """Its fields are the arguments of the PyMC `distribution`, in order: one number for all, or a list."""

    distribution: ClassVar[str]
    support: ClassVar[Literal["real", "positive", "simplex", "correlation"]]

    def arguments(self, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
        return {key: np.full(shape, value) for key, value in self}

    def near(self, values: np.ndarray, spread: float, steps: int) -> dict[str, np.ndarray]:
        """Arguments that hold a parameter about as near `values` as that many steps of data would."""
        raise NotImplementedError


class NormalPrior(Prior):
    distribution, support = "Normal", "real"
    mean: float | tuple[float, ...]
    sd: Positive | tuple[Positive, ...]

    def near(self, values: np.ndarray, spread: float, steps: int) -> dict[str, np.ndarray]:
        return {"mean": values, "sd": np.array(spread / steps**0.5)}


class InverseGammaPrior(Prior):
    distribution, support = "InverseGamma", "positive"
    shape: Positive | tuple[Positive, ...]
    scale: Positive | tuple[Positive, ...]

    def near(self, values: np.ndarray, spread: float, steps: int) -> dict[str, np.ndarray]:
        return {"shape": np.array(steps), "scale": steps * values}


class GammaPrior(Prior):
    distribution, support = "Gamma", "positive"
    shape: Positive | tuple[Positive, ...]
    rate: Positive | tuple[Positive, ...]

    def near(self, values: np.ndarray, spread: float, steps: int) -> dict[str, np.ndarray]:
        return {"shape": np.array(steps), "rate": steps / values}


class DirichletPrior(Prior):
    distribution, support = "Dirichlet", "simplex"
    concentration: Positive | tuple[Positive, ...]


class MatrixPrior(Prior):
    """Dirichlet concentrations for each entry of A."""

    distribution, support = "Dirichlet", "simplex"
    concentration: tuple[tuple[Positive, ...], ...]


class StickyPrior(Prior):
    """Dirichlet concentrations for a row of A: on its diagonal, and on each other entry."""

    distribution, support = "Dirichlet", "simplex"
    stay: Positive
    switch: Positive

    def arguments(self, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
        return {"concentration": np.where(np.eye(shape[0]), self.stay, self.switch)}


class LkjPrior(Prior):
    """For a correlation matrix. One is uniform, and more favours weaker correlations."""

    distribution, support = "LKJCorr", "correlation"
    eta: Positive

    def arguments(self, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
        return {"eta": np.array(self.eta)}


class Amendment(Section):
    """What a user wrote of a prior, where that needs the default or the data to complete it."""

    model_config = ConfigDict(extra="allow")


class Priors(Section):
    """A prior for any of the model's parameters, under its name. Those left out are scaled to the data."""

    model_config = ConfigDict(extra="allow")
