"""`regimecast apply` and `regimecast scenarios`: a saved model put to work."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regimecast.cli import options
from regimecast.cli.output import progress_bars, tell
from regimecast.cli.reading import WhatToRead
from regimecast.cli.status import finish
from regimecast.errors import InputError
from regimecast.wording import format_probability

if TYPE_CHECKING:
    from regimecast.inference import Run

Out = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The file to write. Default: CSV on standard output.")
]


def apply(
    run: options.RunFolder,
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="One, or one for each series of a joint model.")
    ],
    out: Out = None,
    sequence: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which series of a pooled model these data are.")
    ] = None,
    *,
    what: WhatToRead,
) -> None:
    """Run a saved model, frozen, on other data, and give its probabilities and log scores by date."""
    from regimecast.api.fit import load
    from regimecast.runtime.files import write_file
    from regimecast.store.csv import to_csv

    _require_ours(out, b"date,value,filtered_")
    fit = load(run)
    every = what.every or fit.run.problem.reading.options.every
    readings = replace(what, every=every).read(sources, fit.lead.spec)
    applied = fit.apply(readings, sequence=sequence)
    csv = to_csv(applied.table)
    if out:
        write_file(out, csv)
    else:
        sys.stdout.write(csv.decode())

    for flag in applied.problem.flags:
        tell(f"Note: {flag.detail}")
    last_date = applied.problem.observations.date_of(-1)
    latest = applied.filtered.iloc[-1]
    label = fit.spec.regime_labels[str(latest.idxmax())]
    probability = format_probability(latest.max())
    tell(f"At {last_date}: {label} ({probability}). Mean log score: {applied.log_score.mean():.3f}.")
    _finish(out, applied.problem.troubles, fit.run)


def scenarios(
    run: options.RunFolder,
    horizon: Annotated[int, typer.Option(metavar="N", help="How many steps ahead.")] = 21,
    paths: Annotated[int, typer.Option(metavar="N", help="How many paths.")] = 1000,
    start: Annotated[
        str | None, typer.Option(metavar="REGIME", help="Default: as things stand today.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Of the paths. Default: the run's.")] = None,
    out: Out = None,
) -> None:
    """Simulate paths of values and regimes, as CSV or Parquet."""
    from regimecast.api.fit import load
    from regimecast.api.scenarios import require_format
    from regimecast.store.csv import safe_csv

    if out:
        require_format(out)
    _require_ours(out, b"path,step,date,regime")
    with progress_bars() as progress:
        fit = load(run, progress)
        result = fit.scenarios(horizon, paths, start, seed)
    if out:
        result.save(out)
    else:
        sys.stdout.write(safe_csv(result.table, index=False).decode())
    _finish(out, fit.run.problem.troubles, result.simulated_paths.run, result.simulated_paths.forecaster)


def _require_ours(out: Path | None, header: bytes) -> None:
    """Refuse to replace a file, unless it starts with the `header` of this command's own output."""
    if out is None or not out.is_file() or not out.stat().st_size:
        return
    with out.open("rb") as file:
        start = file.read(len(header))
    is_parquet = start.startswith(b"PAR1")
    if is_parquet:
        from pyarrow.parquet import read_schema

        start = ",".join(read_schema(out).names).encode()
    if not start.startswith(header):
        raise InputError(f"{out} holds something else, which would be lost: choose another file")


def _finish(out: Path | None, troubles: list[str], *runs: "Run | None") -> None:
    from regimecast.diagnostics.convergence import has_failed

    if out:
        tell(f"Wrote {out}")
    is_unreliable = any(has_failed(run) for run in runs if run)
    if is_unreliable:
        tell("A model behind this failed its diagnostics. Do not rely on it.")
    finish(troubles, is_unreliable)
