"""How coarsely a series is rounded."""

import pandas as pd

_MOST_PLACES = 6
_TICK_WINDOW = 250
_FEWEST_MOVES = 5
_FIRST_STEPS = 30


def tick(prices: pd.Series) -> float:
    """Return the size of the last decimal place that the prices use, or zero if they are not rounded."""
    for places in range(_MOST_PLACES + 1):
        if prices.round(places).equals(prices):
            return 10.0**-places
    return 0.0


def smallest_moves(moves: pd.Series) -> pd.Series:
    """Return the tick as of each step. Adjusted prices show it in their moves, not in their decimals.

    A few moves show no tick, since a peg's only move may be its devaluation.
    """
    sizes = moves.abs().where(moves != 0)
    ticks = sizes.rolling(_TICK_WINDOW, min_periods=_FEWEST_MOVES).min().ffill()
    first_ticks = ticks.iloc[:_FIRST_STEPS].bfill()
    return ticks.fillna(first_ticks).fillna(0)
