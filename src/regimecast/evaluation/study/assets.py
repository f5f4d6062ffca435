"""The assets of a study: their wealth over time, and the checks that they can be studied."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from regimecast.data import TRANSFORMS, Reading, screen
from regimecast.data.screening.account import doubts_between, flags, newest_set_aside
from regimecast.data.screening.reasons import POSSIBLE_CHANGE_OF_UNITS, POSSIBLE_SPLIT
from regimecast.data.screening.steps import Moves, rows_of
from regimecast.data.series.behaviour import looks_like_returns
from regimecast.data.series.declarations import is_declared
from regimecast.data.series.instruments import is_named_a_yield
from regimecast.errors import InputError

_JUMPS_IN_DOUBT = (POSSIBLE_SPLIT, POSSIBLE_CHANGE_OF_UNITS)
_LEAST_SHARED_DATES = 0.6  # Assets that are held together need this share of their dates in common.


@dataclass(frozen=True, eq=False)
class Asset:
    """An asset that a study can hold.

    Attributes:
        wealth: What one unit invested in it had grown to at each close.
        screened: Its screened prices, or None if it was given as returns.
    """

    wealth: pd.Series
    screened: Reading | None

    @classmethod
    def of(cls, reading: Reading) -> Self:
        """Read an asset from its prices or its simple returns."""
        values = reading.series
        if looks_like_returns(values.to_numpy()):
            if values.min() <= -1 or values.abs().median() > 0.15:
                raise InputError(
                    f"{values.name} seems to hold returns in percent: give prices, or returns as fractions"
                )
            declared = (*(reading.options.splits or ()), *(reading.options.exclude or ()))
            returns = values[~is_declared(declared, values.index)]
            return cls((1 + returns).cumprod(), None)

        screened = screen(reading, TRANSFORMS["log-return"])
        rows = rows_of(screened)
        if is_named_a_yield(reading) or (rows["trusted"] <= 0).any():
            raise InputError(
                f"{values.name} is not a price, so it has no returns: for bonds, give a fund or an index"
            )
        log_returns = Moves.of(rows, TRANSFORMS["log-return"]).sizes
        return cls(np.exp(log_returns.fillna(0).cumsum()), screened)

    @property
    def closes(self) -> pd.Index:
        """Return the dates on which it has a value."""
        return self.wealth.index

    @property
    def notes(self) -> list[str]:
        """Describe how its values were read and screened."""
        if self.screened is None:
            return ["Its values were taken as simple returns."]
        return [flag.detail for flag in flags(self.screened)]

    @property
    def warnings(self) -> list[str]:
        """Describe any of its newest prices that are left out."""
        if self.screened is None:
            return []
        return list(newest_set_aside(self.screened))

    def wealth_at(self, closes: pd.Index) -> pd.Series:
        """Return its latest wealth at each of another asset's `closes`, until its own data end."""
        return self.wealth.reindex(closes, method="ffill").where(closes <= self.closes[-1])


def require_same_calendar(closes: pd.Index, name: str, asset: Asset) -> None:
    """Refuse an asset that shares too few of the first asset's `closes`, over the period that both cover."""
    overlap = slice(max(asset.closes[0], closes[0]), min(asset.closes[-1], closes[-1]))
    first_dates = closes.to_series().loc[overlap].index
    own_dates = asset.closes.to_series().loc[overlap].index
    shared_dates = first_dates.intersection(own_dates)
    if len(shared_dates) < _LEAST_SHARED_DATES * max(len(first_dates), len(own_dates)):
        raise InputError(f"{name} has other dates than the first asset, so the two cannot be held together")


def require_no_doubtful_jumps(assets: Mapping[str, Asset], returns: Mapping[str, pd.Series]) -> None:
    """Ask the user about any jump among the studied `returns` that may not be a real move.

    A split that is counted as a return, or a crash that is not, would falsify the whole study.
    """
    questions = []
    for name, asset in assets.items():
        prices = asset.screened
        if prices is None:
            continue
        dates = returns[name].index
        closes = prices.series.index
        eve = closes[closes.searchsorted(dates[0]) - 1]
        all_dates = prices.unthinned.index
        first_date = all_dates[all_dates > eve][0]
        for doubt in doubts_between(prices, first_date, dates[-1], *_JUMPS_IN_DOUBT):
            date = doubt.dates[0]
            argument = f"{name}={date}" if len(assets) > 1 else date
            advice = f"--split {argument}" if doubt.reason == POSSIBLE_SPLIT else "its units converted,"
            questions.append(f"{name}'s jump on {date} needs {advice} or --real {argument}")
    if questions:
        raise InputError(
            f"closes alone cannot tell a real move from a split or other units: {'; '.join(questions)}"
        )
