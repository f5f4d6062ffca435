"""Setting a backtest's probabilities beside a fit of the same series."""

from pathlib import Path

import numpy as np
import pandas as pd

from regimecast.errors import InputError
from regimecast.model.problem import Problem
from regimecast.model.spec import SLOPES, Spec
from regimecast.store.folder import BACKTEST, Folder


def read_history(path: Path) -> tuple[pd.DataFrame, Spec]:
    folder = Folder(path, BACKTEST)
    try:
        table = pd.read_csv(folder.file(BACKTEST.store), index_col="date")
        table = table if table.index.dtype.kind == "i" else table.set_axis(pd.to_datetime(table.index))
        return table, Spec(**(folder.summary() or {})["spec"])
    except (OSError, ValueError, KeyError):
        raise InputError(
            f"{path} is not a backtest folder: it needs a readable {BACKTEST.store} and {BACKTEST.summary}"
        ) from None


def matched(table: pd.DataFrame, spec: Spec, problem: Problem) -> pd.DataFrame:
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
    ours, theirs = _meaning(problem.spec), _meaning(spec)
    if key := next((key for key in ours if ours[key] != theirs[key]), None):
        raise InputError(
            f"the backtest is of another model, with {key} {theirs[key]} where the fit has {ours[key]}: "
            "run it with the fit's options"
        )
    return common[columns].set_axis(list(problem.names), axis="columns")


def _meaning(spec: Spec) -> dict[str, str]:
    """What makes regimes of one name the same thing. Priors may differ, as a backtest settles its own."""
    lists = {f"{part} terms": getattr(spec, part).labels for part in SLOPES} | {"shared": spec.shared}
    listed = {key: ", ".join(sorted(names)) or "none" for key, names in lists.items()}
    return {key: str(getattr(spec, key)) for key in ("transform", "order_by", "noise")} | listed
