"""What the user asks for: a frozen description of a model, and nothing that runs."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from regimecast.errors import InputError
from regimecast.limits import MAX_REGIMES
from regimecast.model.emissions.location_scale import NOISES
from regimecast.model.params import DIMS
from regimecast.model.priors import Priors
from regimecast.model.regressors import Covariate, Scaling, Terms, TransformName
from regimecast.model.section import Section, one_line

_LEVEL_NAMES = {
    1: ("all",),
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("low", "medium-low", "medium-high", "high"),
    5: ("very-low", "low", "medium", "high", "very-high"),
}
_MOVE_NAMES = {1: ("all",), 2: ("calm", "turbulent"), 3: ("calm", "unsettled", "turbulent")}
SLOPES = {"mean": "beta", "scale": "gamma", "transitions": "delta"}  # each part's parameter


class Sampler(Section):
    draws: int = Field(default=1000, ge=100, le=20_000)  # for each of the four chains
    tune: int = Field(default=150, ge=50, le=20_000)
    target_accept: float = Field(default=0.85, gt=0, lt=1)
    starts: int = Field(default=32, ge=1, le=1000)  # of the search for optima
    # Of NUTS's tree. A whitened posterior needs 3 or 4; far more means a misfit that no depth will mend.
    depth: int = Field(default=6, ge=3, le=12)


class Spec(Section):
    """A model. The default is three Gaussian regimes on a transform chosen to suit the series."""

    regimes: int = Field(default=3, ge=1, le=MAX_REGIMES, strict=True)
    names: tuple[str, ...] | None = None
    transform: TransformName = "auto"
    noise: str = "normal"
    mean: Terms = Terms()
    scale: Terms = Terms()
    transitions: Terms = Terms()
    shared: tuple[Literal["mu", "beta", "sigma", "gamma", "nu", "skew"], ...] = ()
    order_by: Literal["auto", "mu", "sigma"] = "auto"
    initial: Literal["stationary", "uniform"] = "stationary"
    priors: Priors = Priors()
    sampler: Sampler = Sampler()
    symbols: tuple[float, ...] | tuple[str, ...] | None = None
    scaling: Scaling | None = None

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(one_line(error)) from None

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> Self:
        try:
            return cls(**tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise InputError(f"cannot read the spec {path}: {error.strerror}") from None
        except (InputError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: {error}") from None

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some fields changed."""
        return type(self)(**self.model_dump() | changes)

    def with_regimes(self, count: int) -> Self:
        """The same model with another number of regimes, less the names and priors given regime by regime."""
        if count == self.regimes:
            return self
        kept = {
            name: prior
            for name, prior in self.priors
            if prior and (len(DIMS[name]) > 1 or not any(isinstance(value, tuple) for _, value in prior))
        }
        shared = self.shared if count > 1 else ()
        return self.replace(regimes=count, names=None, priors=kept, shared=shared)

    @property
    def parts(self) -> dict[str, Terms]:
        """Those of the mean, the scale and the transitions that have terms."""
        live = ("mean", "scale") if self.regimes == 1 else SLOPES
        return {part: getattr(self, part) for part in live if getattr(self, part).labels}

    @property
    def covariates(self) -> dict[str, Covariate]:
        return {covariate.label: covariate for terms in self.parts.values() for covariate in terms.covariates}

    @property
    def is_categorical(self) -> bool:
        return self.noise == "categorical"

    @property
    def is_level(self) -> bool:
        return self.transform in ("log", "level")

    @property
    def is_autoregressive(self) -> bool:
        return bool(self.mean.lags or self.mean.har)

    @property
    def has_fixed_distributions(self) -> bool:
        """Each regime has one continuous distribution, the same on every step."""
        return not (self.is_categorical or self.mean.labels or self.scale.labels)

    @property
    def has_closed_form_em(self) -> bool:
        return self.noise in ("normal", "categorical") and not (self.parts or self.shared)

    @property
    def parameters(self) -> list[str]:
        emission = ["B"] if self.is_categorical else ["mu", "sigma", *NOISES[self.noise].parameters]
        used = {"A", *emission, *(SLOPES[part] for part in self.parts)}
        return [name for name in DIMS if name in used]

    @property
    def regime_names(self) -> tuple[str, ...]:
        # An autoregression's regimes are kinds of move, not levels, and its intercept is neither.
        by_moves = self.is_autoregressive and self.is_level
        usual = {} if self.is_categorical else _LEVEL_NAMES
        if by_moves:
            usual = {} if self.order_by == "mu" else _MOVE_NAMES
        return self.names or usual.get(self.regimes, tuple(f"regime-{k + 1}" for k in range(self.regimes)))

    @property
    def coords(self) -> dict[str, tuple[str, ...]]:
        """The labels along each dimension of the parameters."""
        coords = {"regime": self.regime_names, "next_regime": self.regime_names}
        if self.symbols:
            coords["symbol"] = tuple(s if isinstance(s, str) else f"{s:.15g}" for s in self.symbols)
        return coords | {DIMS[SLOPES[part]][-1]: tuple(terms.labels) for part, terms in self.parts.items()}

    def shape_of(self, parameter: str) -> tuple[int, ...]:
        """A shared parameter has a single row."""
        rows, *rest = (len(self.coords[dim]) for dim in DIMS[parameter])
        return (1 if parameter in self.shared else rows, *rest)

    @model_validator(mode="after")
    def _check_parts_agree(self) -> Self:
        if self.noise not in (*NOISES, "categorical"):
            raise ValueError(f"noise must be {', '.join(NOISES)} or categorical, not {self.noise!r}")
        names = self.names
        if names is not None and not len(names) == len(set(filter(str.strip, names))) == self.regimes:
            raise ValueError(f"names must be {self.regimes} different names, one for each regime")
        if self.is_categorical and (self.mean.labels or self.scale.labels):
            raise ValueError("symbols have no mean or scale to regress")
        if self.is_categorical and self.transform not in ("auto", "level"):
            raise ValueError(f"symbols cannot take the {self.transform} transform")
        if self.symbols and (not self.is_categorical or len(set(self.symbols)) < len(self.symbols)):
            raise ValueError('symbols must all differ, and need noise = "categorical"')
        if unused := [name for name in self.shared if name not in self.parameters]:
            raise ValueError(f"shared names {unused[0]}, which this model does not have")
        if self.regimes > 1 and (self.order_by in self.shared or {"mu", "sigma"} <= set(self.shared)):
            raise ValueError(
                "regimes cannot be ordered by a shared parameter: let mu or sigma switch, and order by it"
            )
        for name in set(self.parameters) - {"A", "B"}:
            size = self.shape_of(name)[-1]
            for key, value in getattr(self.priors, name) or ():
                if isinstance(value, tuple) and len(value) != size:
                    raise ValueError(f"priors.{name}.{key} must be one number or {size}")
        return self
