"""What the user asks for: a frozen description of a model, and nothing that runs."""

import difflib
import tomllib
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from regimecast.errors import InputError
from regimecast.limits import MAX_REGIMES

type TransformName = Literal["auto", "log", "level", "log-return", "difference", "already-returns"]
type Positive = Annotated[float, Field(gt=0)]

_LEVEL_NAMES = {
    1: ("all",),
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("low", "medium-low", "medium-high", "high"),
    5: ("very-low", "low", "medium", "high", "very-high"),
}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = list(cls.model_fields)
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                close = difflib.get_close_matches(key.lower(), known, n=1)
                hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
                raise ValueError(f"unknown key {key!r}: {hint}")
        return given


class NormalPrior(Section):
    """One number for all regimes, or one for each."""

    mean: float | tuple[float, ...]
    sd: Positive | tuple[Positive, ...]


class InverseGammaPrior(Section):
    shape: Positive | tuple[Positive, ...]
    scale: Positive | tuple[Positive, ...]


class RowPrior(Section):
    """Dirichlet concentrations for a row of A: on its diagonal, and on each other entry."""

    stay: Positive
    switch: Positive


class Priors(Section):
    """In the units of the transformed series. Those left out are scaled to the data."""

    A: RowPrior | None = None
    mu: NormalPrior | None = None
    sigma: InverseGammaPrior | None = None


class Sampler(Section):
    draws: int = Field(default=1000, ge=100, le=20_000)  # for each of the four chains
    tune: int = Field(default=150, ge=50, le=20_000)
    target_accept: float = Field(default=0.85, gt=0, lt=1)
    starts: int = Field(default=32, ge=1, le=1000)  # of the search for optima


class Spec(Section):
    """A model. The default is three Gaussian regimes on a transform chosen to suit the series."""

    regimes: int = Field(default=3, ge=1, le=MAX_REGIMES, strict=True)
    names: tuple[str, ...] | None = None
    transform: TransformName = "auto"
    order_by: Literal["auto", "mu", "sigma"] = "auto"
    initial: Literal["stationary", "uniform"] = "stationary"
    priors: Priors = Priors()
    sampler: Sampler = Sampler()

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(_one_line(error)) from None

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

    @property
    def regime_names(self) -> tuple[str, ...]:
        numbered = tuple(f"regime-{k + 1}" for k in range(self.regimes))
        return self.names or _LEVEL_NAMES.get(self.regimes, numbered)

    @model_validator(mode="after")
    def _match_regime_count(self) -> Self:
        names = self.names
        if names is not None and not len(names) == len(set(filter(str.strip, names))) == self.regimes:
            raise ValueError(f"names must be {self.regimes} different names, one for each regime")
        for parameter, prior in self.priors:
            for key, value in prior or ():
                if isinstance(value, tuple) and len(value) != self.regimes:
                    raise ValueError(f"priors.{parameter}.{key} must be one number or {self.regimes}")
        return self


def _one_line(error: ValidationError) -> str:
    first = error.errors()[0]
    # A location also names the member of a union that was tried, which means nothing to users.
    keys = [key for key in first["loc"] if isinstance(key, str) and key.isidentifier() and key != "float"]
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] not in {"value_error", "missing"}:
        message = f"{message.removeprefix('Input ')}, not {first['input']!r}"
    return f"{'.'.join(keys)}: {message}" if keys else message
