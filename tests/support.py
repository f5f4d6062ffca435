"""Data and helpers that several test files use."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regimecast as rc

ROOT = Path(__file__).parent.parent
STICKY = np.array([[0.97, 0.025, 0.005], [0.02, 0.96, 0.02], [0.01, 0.04, 0.95]])


def shared(name):
    """A real data file, which the project may not ship."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/data/{name}")
    return path


def dated(frame):
    return frame.set_axis(pd.bdate_range("2001-01-01", periods=len(frame), name="date"))


def planted_levels(steps=1500, seed=0):
    return dated(rc.simulate(STICKY, [10, 14, 20], [1, 1.2, 2], steps, seed))


def planted_returns(steps=3000, seed=0):
    return dated(rc.simulate(STICKY, [0.0005, 0, -0.002], [0.004, 0.012, 0.035], steps, seed))


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def command(capsys, *arguments):
    """Run the command line in this process, which spares the imports. Gives status, stdout and stderr."""
    from regimecast.cli import main

    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code, *capsys.readouterr()
