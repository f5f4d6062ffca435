"""How coarsely a series is rounded."""

import pandas as pd

_TICK_WINDOW = 250
_FEWEST_MOVES = 5
_FIRST_STEPS = 30


def tick(prices: pd.Series) -> float:
    """The last decimal place that the prices use."""
    return next((10.0**-places for places in range(7) if prices.round(places).equals(prices)), 0.0)


def smallest_moves(moves: pd.Series) -> pd.Series:
    """Give the tick as of each step. Adjusted prices show it in their moves, not in their decimals.

    A few moves show no tick, since a peg's only move may be its devaluation.
    """
    sizes = moves.abs().where(moves != 0)
    ticks = sizes.rolling(_TICK_WINDOW, min_periods=_FEWEST_MOVES).min().ffill()
    return ticks.fillna(ticks.iloc[:_FIRST_STEPS].bfill()).fillna(0)
