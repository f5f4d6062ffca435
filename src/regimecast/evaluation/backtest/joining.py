"""Setting a backtest's probabilities beside a fit of the same series."""

import numpy as np
import pandas as pd

from regimecast.errors import InputError
from regimecast.model import Problem, Spec


def matched(table: pd.DataFrame, spec: Spec, fitted: Problem) -> pd.DataFrame:
    """The probabilities on the fit's own dates, by regime name. Of pooled series, they are the first's."""
    names, values = (
        fitted.spec.regime_names,
        next(iter(fitted.sequences.values()), fitted).observations.as_read,
    )
    columns = [f"p_{name}" for name in names]
    if list(table.filter(regex="^p_")) != columns:
        raise InputError(f"the backtest's regimes are not the fit's: {', '.join(names)}")
    common = table[table.index.isin(values.index)]
    is_same = np.isclose(common["value"], values.loc[common.index], rtol=0.1, equal_nan=True)
    if common.empty or not is_same.mean() > 0.9:
        raise InputError("the backtest is of another series, or of other dates, than the fit")
    if len(spec.series) != len(fitted.spec.series) or spec.series[1:] != fitted.spec.series[1:]:
        raise InputError(
            f"the backtest is of other series than the fit: {', '.join(spec.series) or 'one alone'}"
        )
    ours, theirs = fitted.spec.meaning, spec.meaning
    if key := next((key for key in ours if ours[key] != theirs[key]), None):
        raise InputError(
            f"the backtest is of another model, with {key} {theirs[key]} where the fit has {ours[key]}: "
            "run it with the fit's options"
        )
    return common[columns].set_axis(list(names), axis="columns")
