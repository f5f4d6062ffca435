"""How the forecasts fared against the baseline that was hardest to beat."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from regimecast.evaluation.backtest.record import FORECASTER, ONE_REGIME
from regimecast.evaluation.backtest.tables import Scores

SIGNIFICANT = 0.05
_FEWEST_IN_A_BIN = 20


class Standing(NamedTuple):
    rival: str
    wins: int
    losses: int
    contests: int  # by log score, CRPS and the event's Brier score, at each horizon

    def __str__(self) -> str:
        return (
            f"Against the strongest baseline, {self.rival}, the forecasts won {self.wins} "
            f"and lost {self.losses} of {self.contests} contests. Any others were too close to call."
        )


def contests(scores: Scores) -> dict[str, pd.DataFrame]:
    """By measure or question: the table with that as `score`, `lead` and `p`, and our `standing` by it."""
    tables = {measure: (scores.values, measure) for measure in ("log_score", "crps")}
    tables |= {str(question): (rows, "brier") for question, rows in scores.brier.groupby("question")}
    return {name: _judged(*each) for name, each in tables.items()}


def _judged(scores: pd.DataFrame, measure: str) -> pd.DataFrame:
    table = scores.rename(columns={measure: "score", f"{measure}_lead": "lead", f"{measure}_p": "p"})
    lead, is_clear = table["lead"], table["p"] < SIGNIFICANT
    cases = [is_clear & (lead > 0), is_clear & (lead < 0), lead > 0, lead < 0]
    return table.assign(standing=np.select(cases, ["wins", "loses", "ahead", "behind"], "level"))


def baselines_in(table: pd.DataFrame) -> pd.DataFrame:
    return table[~table["model"].isin([FORECASTER, ONE_REGIME])]


def standing(scores: Scores | None) -> Standing | None:
    """The strongest is the one with the best mean log score over the horizons."""
    if scores is None or scores.values.empty:
        return None
    tables = contests(scores)
    rival = str(baselines_in(tables["log_score"]).groupby("model")["score"].mean().idxmax())
    results = pd.concat([x["standing"][x["model"] == rival] for name, x in tables.items() if name != "label"])
    return Standing(rival, int(results.eq("wins").sum()), int(results.eq("loses").sum()), len(results))


def worst_miss(bins: pd.DataFrame) -> pd.Series:
    """The row of a reliability table that lies furthest from the diagonal, of those with enough forecasts."""
    full = bins[bins["count"] >= min(_FEWEST_IN_A_BIN, bins["count"].max())]
    return full.iloc[int((full["forecast"] - full["observed"]).abs().argmax())]
