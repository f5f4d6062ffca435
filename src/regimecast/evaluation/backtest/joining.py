"""Setting a backtest's probabilities beside a fit of the same series."""

import numpy as np
import pandas as pd

from regimecast.errors import InputError
from regimecast.model import Model, Problem, Spec


def matched(table: pd.DataFrame, spec: Spec, fitted: Problem) -> pd.DataFrame:
    """Return a backtest's probabilities on the fit's own dates, by regime name.

    `table` and `spec` are the backtest's. Of pooled series, the first is used.
    """
    names = list(fitted.spec.regime_names)
    columns = [f"p_{name}" for name in names]
    if list(table.filter(regex="^p_")) != columns:
        raise InputError(f"the backtest's regimes are not the fit's: {', '.join(names)}")

    first_sequence = fitted.sequences[fitted.spec.series[0]] if fitted.sequences else fitted
    values = first_sequence.observations.as_read
    common = table[table.index.isin(values.index)]
    is_same = np.isclose(common["value"], values.loc[common.index], rtol=0.1, equal_nan=True)
    if common.empty or not is_same.mean() > 0.9:
        raise InputError("the backtest is of another series, or of other dates, than the fit")

    _require_same_model(spec, fitted.spec)
    return common[columns].set_axis(names, axis="columns")


def _require_same_model(backtested: Spec, fitted: Spec) -> None:
    # The first series was compared by its values, so its name may differ.
    if len(backtested.series) != len(fitted.series) or backtested.series[1:] != fitted.series[1:]:
        raise InputError(
            f"the backtest is of other series than the fit: {', '.join(backtested.series) or 'one alone'}"
        )
    backtested_meaning = Model(backtested).meaning
    for key, value in Model(fitted).meaning.items():
        if backtested_meaning[key] != value:
            raise InputError(
                f"the backtest is of another model, with {key} {backtested_meaning[key]} "
                f"where the fit has {value}: run it with the fit's options"
            )
