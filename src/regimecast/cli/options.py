"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from regimecast.errors import InputError

if TYPE_CHECKING:
    from regimecast.models.spec import Spec


def _model_option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Model", show_default=False)


RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A folder written by `regimecast fit`.")]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The folder to write. Default: one under reports/, named after the series."
    ),
]
Start = Annotated[str | None, typer.Option(metavar="DATE", help="Leave out data before this date.")]
End = Annotated[str | None, typer.Option(metavar="DATE", help="Leave out data after this date.")]
Seed = Annotated[int, typer.Option(help="The same seed and data give the same result.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
NoReport = Annotated[bool, typer.Option("--no-report", help="Write no HTML.")]

SpecFile = Annotated[
    Path | None, _model_option("--spec", "FILE", "A model in TOML. Other options override it.")
]
Regimes = Annotated[int | None, _model_option("--regimes", "N", "From 1 to 10. Default: 3.")]
Transform = Annotated[
    str | None,
    _model_option(
        "--transform", "NAME", "auto (default), log, level, log-return, difference or already-returns."
    ),
]
OrderBy = Annotated[str | None, _model_option("--order-by", "NAME", "What ranks the regimes: mu or sigma.")]
Noise = Annotated[
    str | None, _model_option("--noise", "NAME", "normal (default), student-t, skewed-t or categorical.")
]
Lags = Annotated[int | None, _model_option("--lags", "N", "Regress the mean on this many earlier values.")]
Settings = Annotated[
    list[str] | None,
    _model_option("--set", "KEY=VALUE", "Any line of a spec, such as 'mean.har=[5,22]'. Repeatable."),
]
Events = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Rows of date,label to mark on the charts.")
]


def spec_from(
    file: Path | None, settings: list[str] | None = None, lags: int | None = None, **flags: Any
) -> "Spec":
    from regimecast.models.spec import Spec

    overrides = {key: value for key, value in flags.items() if value is not None}
    overrides |= {} if lags is None else {"mean": {"lags": lags}}
    fields = (Spec.from_toml(file) if file else Spec()).model_dump()
    for changes in (*map(_parsed, settings or ()), overrides):
        fields = _merged(fields, changes)
    return Spec(**fields)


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
