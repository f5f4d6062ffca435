"""Results go to standard output; progress and messages go to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer

from regimecast.progress import Progress
from regimecast.store.verdict import Standing
from regimecast.wording import printable

BAD_INPUT, FAILED_DIAGNOSTICS, DATA_NEED_ATTENTION = 2, 3, 4


def finish(troubles: Sequence[str], has_failed: bool = False) -> None:
    """End a command that answers: warn of any `troubles` with the data, and exit with the right status."""
    for trouble in troubles:
        tell(f"warning: {trouble}")
    if has_failed or troubles:
        raise typer.Exit(FAILED_DIAGNOSTICS if has_failed else DATA_NEED_ATTENTION)


def exit_by_standing(found: Standing) -> None:
    if not found.ok:
        raise typer.Exit(FAILED_DIAGNOSTICS if found.failure else DATA_NEED_ATTENTION)


def say(text: str = "", style: str = "") -> None:
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    console.print(printable(text), style=style, soft_wrap=not console.is_terminal)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=1))


def cells(row: dict[str, Any], forms: dict[str, str]) -> list[str]:
    return ["" if row[key] is None else format(row[key], form) for key, form in forms.items()]


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(printable(heading), justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160).print(
        table
    )


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        tell("Interrupted. The same command carries on from here.")
        raise


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for the current stage in a terminal, and a line for each stage in a log."""
    import logging

    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    log, handler = logging.getLogger("regimecast"), logging.Handler()
    vars(handler)["emit"] = lambda record: tell(record.getMessage())  # such as where a replaced run is kept
    log.handlers = [handler]
    log.setLevel(logging.INFO)
    with progress.Progress(
        *columns,
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=5,
    ) as bars:

        def show(stage: str, done: int, total: int | None) -> None:
            if not bars.tasks or bars.tasks[0].description != printable(stage):
                for finished in bars.task_ids:
                    bars.remove_task(finished)
                bars.add_task(printable(stage), total=total)
                if not console.is_terminal:
                    tell(f"{stage}...")
            bars.update(bars.task_ids[0], completed=done)

        yield show
