"""How the forecasts fared against the baseline that was hardest to beat."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from regimecast.evaluation.backtest.record import FORECASTER, ONE_REGIME
from regimecast.evaluation.backtest.tables import Scores

SIGNIFICANT = 0.05
_FEWEST_IN_A_BIN = 20


class Standing(NamedTuple):
    """A tally against one rival, by log score, CRPS and the event's Brier score at each horizon."""

    rival: str
    wins: int
    losses: int
    contests: int

    def __str__(self) -> str:
        return (
            f"Against the strongest baseline, {self.rival}, the forecasts won {self.wins} "
            f"and lost {self.losses} of {self.contests} contests. Any others were too close to call."
        )


def contests(scores: Scores) -> dict[str, pd.DataFrame]:
    """Make a table for each measure or question, with its `score`, `lead` and `p`, and our `standing`."""
    tables = {measure: _with_standing(scores.values, measure) for measure in ("log_score", "crps")}
    for question, rows in scores.brier.groupby("question"):
        tables[str(question)] = _with_standing(rows, "brier")
    return tables


def _with_standing(scores: pd.DataFrame, measure: str) -> pd.DataFrame:
    table = scores.rename(columns={measure: "score", f"{measure}_lead": "lead", f"{measure}_p": "p"})
    lead = table["lead"]
    is_significant = table["p"] < SIGNIFICANT
    conditions = [is_significant & (lead > 0), is_significant & (lead < 0), lead > 0, lead < 0]
    return table.assign(standing=np.select(conditions, ["wins", "loses", "ahead", "behind"], "level"))


def baselines_in(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows of the models that are not our own."""
    return table[~table["model"].isin([FORECASTER, ONE_REGIME])]


def standing(scores: Scores | None) -> Standing | None:
    """Tally the contests against the baseline with the best mean log score over the horizons."""
    if scores is None or scores.values.empty:
        return None
    tables = contests(scores)
    mean_log_scores = baselines_in(tables["log_score"]).groupby("model")["score"].mean()
    rival = str(mean_log_scores.idxmax())
    # The baselines have no regimes, so they do not forecast labels.
    contested = pd.concat([table for name, table in tables.items() if name != "label"])
    results = contested.loc[contested["model"] == rival, "standing"]
    return Standing(
        rival=rival,
        wins=int(results.eq("wins").sum()),
        losses=int(results.eq("loses").sum()),
        contests=len(results),
    )


def worst_miss(bins: pd.DataFrame) -> pd.Series:
    """Find the row of a reliability table furthest from the diagonal, among those with enough forecasts."""
    enough = min(_FEWEST_IN_A_BIN, bins["count"].max())
    full = bins[bins["count"] >= enough]
    misses = (full["forecast"] - full["observed"]).abs()
    return full.iloc[int(misses.argmax())]
