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


class NormalPrior(Prior):
    distribution, support = "Normal", "real"
    mean: float | tuple[float, ...]
    sd: Positive | tuple[Positive, ...]


class InverseGammaPrior(Prior):
    distribution, support = "InverseGamma", "positive"
    shape: Positive | tuple[Positive, ...]
    scale: Positive | tuple[Positive, ...]


class GammaPrior(Prior):
    distribution, support = "Gamma", "positive"
    shape: Positive | tuple[Positive, ...]
    rate: Positive | tuple[Positive, ...]


class DirichletPrior(Prior):
    distribution, support = "Dirichlet", "simplex"
    concentration: Positive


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


class Priors(Section):
    """A prior for any of the model's parameters, under its name. Those left out are scaled to the data."""

    model_config = ConfigDict(extra="allow")
