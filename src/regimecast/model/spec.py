"""What the user asks for: a frozen description of a model, and nothing that runs."""

import tomllib
from collections.abc import Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from regimecast.arguments import as_path
from regimecast.data import TRANSFORMS
from regimecast.errors import InputError, with_flags
from regimecast.limits import MAX_REGIMES
from regimecast.model import constraints
from regimecast.model.agreement import check_agreement
from regimecast.model.component import Parameter
from regimecast.model.dynamics import DYNAMICS, Dynamics
from regimecast.model.emissions import EMISSIONS, JOINT_EMISSIONS, Emission
from regimecast.model.emissions.variance import SHARES
from regimecast.model.params import Params
from regimecast.model.priors import LkjPrior, Prior, Priors
from regimecast.model.regressors import Covariate, Scaling, Terms, TransformName
from regimecast.model.section import Positive, Section, as_builtin, one_line, unknown_key
from regimecast.model.spec_files import as_toml
from regimecast.model.time_of_day import TimeOfDay
from regimecast.model.written_priors import goes_by_row, typed
from regimecast.runtime.files import write_file

_LEVEL_NAMES = {
    1: ("all",),
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("low", "medium-low", "medium-high", "high"),
    5: ("very-low", "low", "medium", "high", "very-high"),
}
_MOVE_NAMES = {1: ("all",), 2: ("calm", "turbulent"), 3: ("calm", "unsettled", "turbulent")}
_MOST_EXCHANGEABLE, _LEVELS = 5, [name for name, each in TRANSFORMS.items() if each.is_level]
_TERM_DIMS = {"mean": "mean_term", "scale": "scale_term", "transitions": "transition_term"}


class Sampler(Section):
    method: Literal["auto", "nuts"] = "auto"  # independence Metropolis where its proposals are good
    draws: int = Field(default=1000, ge=100, le=20_000)  # for each of the four chains
    tune: int = Field(default=150, ge=50, le=20_000)
    target_accept: float = Field(default=0.85, gt=0, lt=1)
    starts: int = Field(default=32, ge=1, le=1000)  # of the search for optima
    # Of NUTS's tree. A preconditioned posterior needs 3 or 4; far more means a misfit that no depth mends.
    depth: int = Field(default=6, ge=3, le=12)


class Spec(Section):
    """A model. The default is three Gaussian regimes on a transform chosen to suit the series.

    The keywords are the fields below, which docs/specs.md describes. A faulty one raises `InputError`.
    >>> spec = rc.Spec(regimes=2, noise="student-t", mean={"lags": 1})
    """

    regimes: int = Field(default=3, ge=1, le=MAX_REGIMES, strict=True)
    counts: tuple[
        Annotated[int, Field(ge=1, le=_MOST_EXCHANGEABLE)], ...
    ] = ()  # for the data to choose among
    names: tuple[str, ...] | None = None
    transform: TransformName = "auto"
    transforms: dict[str, TransformName] = Field(default_factory=dict)  # by series, in place of `transform`
    series: tuple[str, ...] = ()  # their names, where there are several
    covariance: Literal["full", "diagonal", "shared"] = "full"
    pooled: bool = False  # separate sequences that share one model
    own_scale: bool = True  # each pooled series is put on a scale of its own
    standards: dict[str, tuple[float, Positive]] = Field(default_factory=dict)  # those: a centre and a spread
    noise: str = "normal"
    variance: Literal["constant", "garch", "gjr"] = "constant"
    backcast: Positive | None = None  # GARCH's variance before the first step
    mean: Terms = Terms()
    scale: Terms = Terms()
    transitions: Terms = Terms()
    shared: tuple[str, ...] = ()
    order_by: str = "auto"
    initial: Literal["stationary", "uniform", "first"] = "stationary"
    forbid: tuple[tuple[str, str], ...] = ()  # transitions, as from and to
    left_to_right: bool = False  # each regime is visited once, in turn
    fixed: dict[str, constraints.Fixed] = Field(default_factory=dict)
    forecaster: bool = True  # a dynamic model forecasts, where this one would do so badly
    uncertainty: Literal["auto", "posterior", "bagged"] = "auto"
    rounding: bool | None = None  # allow for coarse ticks; by default, if many changes are zero
    time_of_day: TimeOfDay | Literal[False] | None = None  # by default, estimated for intraday bars
    priors: Priors = Priors()
    sampler: Sampler = Sampler()
    symbols: tuple[float, ...] | tuple[str, ...] | None = None
    scaling: Scaling | None = None

    def __init__(self, /, **fields: Any) -> None:
        fields = as_builtin(fields)
        if isinstance(fields.get("regimes"), str) and fields["regimes"] == "auto":
            fields |= {"counts": fields.get("counts") or tuple(range(1, _MOST_EXCHANGEABLE + 1))}
            del fields["regimes"]
        if isinstance(fields.get("transform"), Mapping):
            fields |= {"transform": "auto", "transforms": fields["transform"]}
        if fields.get("covariance") == "shared":
            fields |= {"shared": tuple(dict.fromkeys([*fields.get("shared", ()), "sigma", "corr"]))}
        if fields.get("left_to_right"):
            fields |= {"initial": "first"}
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(one_line(error)) from None

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> Self:
        """The spec in the TOML file at `path`, as in `Spec.from_toml("models/vix.toml")`."""
        try:
            spec = cls(**tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
            return spec.replace(
                **{key: terms.within(Path(path).parent) for key, terms in spec.regressions.items()}
            )
        except OSError as error:
            raise InputError(f"cannot read the spec {path}: {error.strerror}") from None
        except (InputError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: {with_flags(error)}") from None

    def to_toml(self, path: str | PathLike[str] | None = None) -> str:
        """The text of a file that `from_toml` reads, also written to any `path`, as in `spec.to_toml()`."""
        text = as_toml(self, is_public=False)
        if path is not None:
            write_file(as_path(path, "path"), text.encode())
        return text

    def replace(self, **changes: Any) -> Self:
        """A checked copy with `changes` to some fields, as in `spec.replace(regimes=2)`."""
        settled: dict[str, Any] = (
            {"counts": ()} if isinstance(changes.get("regimes"), int | np.integer) else {}
        )
        if self.covariance == "shared" != changes.get("covariance", "shared"):
            settled |= {"shared": tuple(name for name in self.shared if name not in ("sigma", "corr"))}
        if self.left_to_right and not changes.get("left_to_right", True):
            settled |= {"initial": "stationary"}
        return type(self)(**self.model_dump() | settled | changes)

    def with_regimes(self, count: int) -> Self:
        """The model with `count` regimes, as in `spec.with_regimes(2)`, less names and priors by regime.

        It keeps its constraints, and raises `InputError` if they cannot hold with that count. A single
        regime has no transitions to forbid, and keeps only what is fixed for all regimes alike.
        """
        if count == self.regimes and not self.counts:
            return self
        priors = {name: prior for name, prior in self.priors if name not in self._priors_by_regime}
        if count == 1:
            fixed = {name: x for name, x in self.fixed.items() if self._is_fixed_alike(name)}
            return self.replace(regimes=1, names=None, priors=priors, shared=(), fixed=fixed, forbid=())
        try:
            return self.replace(regimes=count, names=None, priors=priors)
        except InputError as error:
            raise InputError(f"with {count} regimes, {with_flags(error)}") from None

    def _is_fixed_alike(self, name: str) -> bool:
        """Tell whether that fixed parameter of the emission has the same value in every regime."""
        value = self.fixed[name]
        if name not in self.emission.parameters or isinstance(value, dict):
            return False
        return isinstance(value, float) or len(self.parameters[name].dims) > 1

    @property
    def _priors_by_regime(self) -> list[str]:
        one_each = [name for name, parameter in self.parameters.items() if len(parameter.dims) == 1]
        return [name for name, prior in self.priors if name in (*one_each, "A") and goes_by_row(prior)]

    @property
    def pins(self) -> dict[str, np.ndarray]:
        """For each parameter that is partly fixed or forbidden: its values, with NaN where it is free."""
        return constraints.pins_of(self)

    @property
    def emission(self) -> Emission:
        return (JOINT_EMISSIONS if self.is_joint else EMISSIONS)[self.noise](self)

    @property
    def margin(self) -> Emission:
        """The emission of one series alone."""
        return EMISSIONS[self.noise](self)

    @property
    def is_joint(self) -> bool:
        return len(self.series) > 1 and not self.pooled

    @property
    def transform_names(self) -> list[str]:
        """Of each series."""
        return [self.transforms.get(name, self.transform) for name in self.series] or [self.transform]

    @property
    def are_levels(self) -> np.ndarray:
        return np.isin(self.transform_names, _LEVELS)

    def alone(self, series: int) -> Self:
        """The like model of one of several series, as in `spec.alone(0)`. It keeps the whole's priors."""
        order_by = self.order_by if self.pooled else "mu" if self.are_levels[series] else "sigma"
        own = {"transform": self.transform_names[series], "order_by": order_by, "names": self.regime_names}
        return self.model_copy(
            update=own | {"series": (), "transforms": {}, "standards": {}, "pooled": False}
        )

    @property
    def dynamics(self) -> Dynamics:
        return next(kind for kind in DYNAMICS if kind.suits(self))(self)

    @property
    def parameters(self) -> dict[str, Parameter]:
        return self.emission.parameters | self.dynamics.parameters

    @property
    def regressions(self) -> dict[str, Terms]:
        """Those of the mean, the scale and the transitions that have terms."""
        live = ("mean", "scale") if self.regimes == 1 else _TERM_DIMS
        return {target: getattr(self, target) for target in live if getattr(self, target).labels}

    @property
    def covariates(self) -> dict[str, Covariate]:
        return {each.label: each for terms in self.regressions.values() for each in terms.covariates}

    @property
    def is_level(self) -> bool:
        return self.transform in _LEVELS

    @property
    def is_autoregressive(self) -> bool:
        return bool(self.mean.lags or self.mean.har)

    @property
    def has_fixed_distributions(self) -> bool:
        """Each regime has one distribution of numbers, the same on every step."""
        return not (self.symbols or self.mean.labels or self.scale.labels) and self.variance == "constant"

    @property
    def has_curves(self) -> bool:
        """Each regime has a density and a long-run share, so the two can be drawn."""
        return self.has_fixed_distributions and not (self.emission.is_discrete or self.is_one_way)

    @property
    def is_one_way(self) -> bool:
        """Some regime, once left, may never come again."""
        return "A" in self.pins and not constraints.is_irreducible(self.pins["A"])

    @property
    def ordered_by(self) -> str | None:
        """The parameter that ascends from regime to regime, if one does."""
        return self.order_by if self.order_by in self.emission.order_keys and not self.left_to_right else None

    @property
    def is_exchangeable(self) -> bool:
        """The priors treat all regimes alike, and there are few enough to list every way of naming them."""
        is_uneven = (
            self.forbid
            or self.initial == "first"
            or not all(isinstance(x, float) for x in self.fixed.values())
        )
        return self.regimes <= _MOST_EXCHANGEABLE and not (self._priors_by_regime or is_uneven)

    @property
    def has_volatility_regimes(self) -> bool:
        """A model of changes whose regimes are told apart by their scale."""
        return not self.are_levels.any() and (self.is_ordered_by_scale or self.is_joint)

    @property
    def is_ordered_by_scale(self) -> bool:
        return self.order_by == self.emission.scale

    @property
    def meaning(self) -> dict[str, str]:
        """What makes regimes of one name the same thing in two fits. Priors and sampling may differ."""
        lists = {f"{target} terms": getattr(self, target).labels for target in _TERM_DIMS}
        listed = {key: ", ".join(sorted(x)) or "none" for key, x in (lists | {"shared": self.shared}).items()}
        kind = {
            "transform": ", ".join(self.transform_names),
            "noise": self.noise,
            "covariance": self.covariance,
            "variance": self.variance,
            "form": self.mean.form,
            "constraints": ", ".join(f"{name} {pins.tolist()}" for name, pins in self.pins.items()) or "none",
        }
        order = self.order_by if self.is_joint else str(self.ordered_by)
        return kind | {"order_by": order, "pooled": str(self.pooled)} | listed

    @property
    def regime_names(self) -> tuple[str, ...]:
        usual = _LEVEL_NAMES if (self.emission.order_keys or self.is_joint) and not self.left_to_right else {}
        if (
            self.is_autoregressive
            and self.is_level
            and not (self.is_joint or self.mean.form == "mean" or self.left_to_right)
        ):  # kinds of move, not levels; an intercept is neither
            usual = _MOVE_NAMES if self.is_ordered_by_scale or self.order_by == "auto" else {}
        return self.names or usual.get(self.regimes, tuple(f"regime-{k + 1}" for k in range(self.regimes)))

    @property
    def regime_labels(self) -> dict[str, str]:
        """Each name as people should read it: "low" says "low volatility" where it is not a low level."""
        names = self.regime_names
        measures = {self.emission.scale: " volatility", "corr": " correlation"}
        is_ranked = self.regimes > 1 and names == _LEVEL_NAMES.get(self.regimes)
        return {name: name + measures.get(self.order_by.partition("[")[0], "") * is_ranked for name in names}

    @property
    def coords(self) -> dict[str, tuple[str, ...]]:
        """The labels along each dimension of the parameters."""
        coords = {"regime": self.regime_names, "next_regime": self.regime_names}
        if self.is_joint:
            coords |= {"series": self.series, "series_": self.series}
        if self.variance != "constant":
            coords["share"] = SHARES[self.variance]
        if self.symbols:
            coords["symbol"] = tuple(s if isinstance(s, str) else f"{s:.15g}" for s in self.symbols)
        return coords | {
            _TERM_DIMS[target]: tuple(terms.labels) for target, terms in self.regressions.items()
        }

    def shape_of(self, parameter: str) -> tuple[int, ...]:
        """A shared parameter has a single row."""
        rows, *rest = (len(self.coords[dim]) for dim in self.parameters[parameter].dims)
        return (1 if parameter in self.shared else rows, *rest)

    def scalars(self, params: Params) -> Params:
        """Each number of one point, or of many draws, under a label such as "A[low, high]"."""
        labelled, coords = {}, self.coords
        settled = {name: constraints.is_determined(name, pins) for name, pins in self.pins.items()}
        for name, parameter in self.parameters.items():
            for position in np.ndindex(self.shape_of(name)):
                is_repeat = parameter.is_correlation and position[1] >= position[2]
                is_settled = name in settled and settled[name][position]
                if not (is_repeat or is_settled or (parameter.zero_diagonal and position[0] == position[1])):
                    labels = [coords[dim][n] for dim, n in zip(parameter.dims, position, strict=True)]
                    labels[0] = "shared" if name in self.shared else labels[0]
                    labelled[f"{name}[{', '.join(labels)}]"] = params[name][..., *position]
        return labelled

    @field_validator("noise")
    @classmethod
    def _check_noise(cls, noise: str) -> str:
        if noise not in EMISSIONS:
            raise ValueError(f"must be one of {', '.join(EMISSIONS)}, not {noise!r}")
        return noise

    @field_validator("priors", mode="before")
    @classmethod
    def _type_priors(cls, given: Any, info: ValidationInfo) -> Priors:
        kinds = _prior_kinds(tuple(EMISSIONS.items()), info.data.get("noise", "normal"))
        if not isinstance(given, Priors | Mapping):
            raise ValueError("must be a table, with a key for each parameter")
        if unknown := dict(given).keys() - kinds:
            raise ValueError(unknown_key(min(unknown), list(kinds)))
        return Priors(
            **{name: typed(name, kinds[name], x) for name, x in dict(given).items() if x is not None}
        )

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        check_agreement(self)
        return self


@cache
def _prior_kinds(families: tuple[tuple[str, type[Emission]], ...], noise: str) -> dict[str, type[Prior]]:
    """A key for every family's parameters, so that one file serves several. On a clash, `noise`'s wins."""
    lag, kinds = Terms(lags=1), dict[str, type[Prior]]()
    for name in (*dict(families), noise):
        fullest = Spec.model_construct(noise=name, variance="gjr", mean=lag, scale=lag, transitions=lag)
        kinds |= {key: parameter.prior for key, parameter in fullest.parameters.items()}
    return {"corr": LkjPrior} | kinds
