"""The options that say which model to fit."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from regimecast.cli.options import in_panel
from regimecast.errors import InputError

if TYPE_CHECKING:
    from regimecast.model import Spec

model_option = partial(in_panel, "Model")
_KEYS = ("regimes", "order_by", "noise", "variance", "covariance", "pooled")  # options named as in a spec


@dataclass(frozen=True)
class Overrides:
    transform: Annotated[
        list[str] | None,
        model_option(
            "--transform",
            "[SERIES=]NAME",
            "auto (default), log, level, log-return, difference or already-returns. Repeatable.",
        ),
    ] = None
    order_by: Annotated[
        str | None, model_option("--order-by", "NAME", "What ranks the regimes: mu, sigma, or a joint key.")
    ] = None
    noise: Annotated[
        str | None,
        model_option(
            "--noise", "NAME", "normal (default), student-t, skewed-t, poisson, gamma or categorical."
        ),
    ] = None
    variance: Annotated[
        str | None, model_option("--variance", "KIND", "constant (default), garch or gjr.")
    ] = None
    lags: Annotated[
        int | None, model_option("--lags", "N", "Regress the mean on this many earlier values.")
    ] = None
    covariance: Annotated[
        str | None,
        model_option("--covariance", "KIND", "Of joint regimes: full (default), diagonal or shared."),
    ] = None
    pooled: Annotated[
        bool | None,
        typer.Option(
            "--pooled",
            help="One model for separate series, or for the days of intraday bars.",
            rich_help_panel="Model",
        ),
    ] = None
    settings: Annotated[
        list[str] | None,
        model_option("--set", "KEY=VALUE", "Any line of a spec, such as 'mean.har=[5,22]'. Repeatable."),
    ] = None

    def applied_to(self, spec: "Spec") -> "Spec":
        flags = {key: value for key, value in vars(self).items() if key in _KEYS and value is not None}
        flags |= {} if self.lags is None else {"mean": {"lags": self.lags}}
        for series, _, name in (each.rpartition("=") for each in self.transform or ()):
            flags = _merged(flags, {"transforms": {series: name}} if series else {"transform": name})
        if flags.get("regimes", "").isdecimal():
            flags["regimes"] = int(flags["regimes"])
        fields = spec.model_dump()
        for changes in (*map(_parsed, self.settings or ()), flags):
            fields = _merged(
                fields | ({"counts": ()} if isinstance(changes.get("regimes"), int) else {}), changes
            )
        return type(spec)(**fields)


@dataclass(frozen=True)
class Model(Overrides):
    regimes: Annotated[str | None, model_option("--regimes", "N", "From 1 to 10, or auto. Default: 3.")] = (
        None
    )
    file: Annotated[
        Path | None, model_option("--spec", "FILE", "A model in TOML. The other options override it.")
    ] = None

    def spec(self) -> "Spec":
        from regimecast.model import Spec

        return self.applied_to(Spec.from_toml(self.file) if self.file else Spec())


def _parsed(setting: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(setting)
    except tomllib.TOMLDecodeError:
        raise InputError(
            f"--set takes a line of TOML, with words in double quotes, not {setting!r}"
        ) from None


def _merged(fields: Any, changes: Any) -> Any:
    if not (isinstance(fields, dict) and isinstance(changes, dict)):
        return changes
    return fields | {key: _merged(fields.get(key), value) for key, value in changes.items()}
