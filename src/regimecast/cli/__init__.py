"""The command line: parse, call the API, print. Heavy imports wait until a command runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

import regimecast
from regimecast.cli.commands.apply import apply, scenarios
from regimecast.cli.commands.backtest import backtest
from regimecast.cli.commands.compare import compare
from regimecast.cli.commands.data import data
from regimecast.cli.commands.fit import fit, report
from regimecast.cli.commands.forecast import forecast
from regimecast.cli.commands.now import now
from regimecast.cli.commands.study import study
from regimecast.cli.commands.update import update
from regimecast.cli.commands.watch import watch
from regimecast.cli.groups import with_groups
from regimecast.cli.output import BAD_INPUT
from regimecast.errors import InputError, with_flags
from regimecast.runtime.process import collect_rarely
from regimecast.wording import printable

app = typer.Typer(
    help="Which regime a market is in, how sure that is, and what comes next.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (fit, data, now, update, forecast, scenarios, apply, backtest, study, compare, report, watch):
    app.command()(with_groups(command))


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"regimecast {regimecast.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    collect_rarely()
    with _plain_errors():
        app(arguments, prog_name="regimecast")


def run_script(function: Callable[..., None]) -> None:
    """For `analysis/`: a function's parameters become arguments, and its docstring the help."""
    script = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    script.command()(function)
    with _plain_errors(str):  # a script has few of the command's options, so keywords say more
        script()


@contextmanager
def _plain_errors(message: Callable[[Exception], str] = with_flags) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        print(f"error: {printable(message(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
