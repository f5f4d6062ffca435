"""The command line: parse, call the API, print. Heavy imports wait until a command runs."""

import atexit
import gc
import sys

import typer

from regimecast.cli.backtest import backtest
from regimecast.cli.compare import compare
from regimecast.cli.data import data
from regimecast.cli.fit import fit, report
from regimecast.cli.forecast import forecast
from regimecast.cli.groups import with_groups
from regimecast.cli.output import BAD_INPUT
from regimecast.cli.update import now, update
from regimecast.cli.watch import watch
from regimecast.errors import InputError
from regimecast.wording import printable

app = typer.Typer(
    help="Which regime a market is in, how sure that is, and what comes next.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (fit, data, now, update, forecast, backtest, compare, report, watch):
    app.command()(with_groups(command))


def main(arguments: list[str] | None = None) -> None:
    # The libraries leave millions of lasting objects. Sweeping them again and again costs a second a command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="regimecast")
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
