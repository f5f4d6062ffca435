"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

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


def spec_from(file: Path | None, **overrides: Any) -> "Spec":
    from regimecast.models.spec import Spec

    spec = Spec.from_toml(file) if file else Spec()
    return spec.replace(**{key: value for key, value in overrides.items() if value is not None})
