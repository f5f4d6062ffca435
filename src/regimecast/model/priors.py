"""The priors that a spec can set, in the units of the transformed series."""

from regimecast.model.section import Positive, Section


class NormalPrior(Section):
    """One number for all, or a list: by term for slopes, and by regime otherwise."""

    mean: float | tuple[float, ...]
    sd: Positive | tuple[Positive, ...]


class InverseGammaPrior(Section):
    shape: Positive | tuple[Positive, ...]
    scale: Positive | tuple[Positive, ...]


class GammaPrior(Section):
    shape: Positive | tuple[Positive, ...]
    rate: Positive | tuple[Positive, ...]


class RowPrior(Section):
    """Dirichlet concentrations for a row of A: on its diagonal, and on each other entry."""

    stay: Positive
    switch: Positive


class SymbolPrior(Section):
    concentration: Positive


class Priors(Section):
    """Those left out are weak, and scaled to the data."""

    mu: NormalPrior | None = None
    beta: NormalPrior | None = None
    sigma: InverseGammaPrior | None = None
    gamma: NormalPrior | None = None
    nu: GammaPrior | None = None
    skew: NormalPrior | None = None
    B: SymbolPrior | None = None
    A: RowPrior | None = None
    delta: NormalPrior | None = None
