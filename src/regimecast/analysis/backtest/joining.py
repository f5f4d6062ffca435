"""Setting a backtest's probabilities beside a fit of the same series."""

from pathlib import Path

import numpy as np
import pandas as pd

from regimecast.analysis.folder import BACKTEST, Folder
from regimecast.analysis.problem import Problem
from regimecast.errors import InputError


def read_table(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_csv(Folder(path, BACKTEST).file(BACKTEST.store), index_col="date")
        return table if table.index.dtype.kind == "i" else table.set_axis(pd.to_datetime(table.index))
    except (OSError, ValueError):
        raise InputError(f"{path} is not a backtest folder: it has no readable {BACKTEST.store}") from None


def matched(table: pd.DataFrame, problem: Problem) -> pd.DataFrame:
    """The probabilities on the fit's own dates, by regime name."""
    columns = [f"p_{name}" for name in problem.names]
    if list(table.filter(regex="^p_")) != columns:
        raise InputError(f"the backtest's regimes are not the fit's: {', '.join(problem.names)}")
    common = table[table.index.isin(problem.values.index)]
    if (
        common.empty
        or not np.isclose(common["value"], problem.values.loc[common.index], rtol=0.1).mean() > 0.9
    ):
        raise InputError("the backtest is of another series, or of other dates, than the fit")
    return common[columns].set_axis(list(problem.names), axis="columns")
