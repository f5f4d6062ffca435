"""How coarsely a series is rounded."""

import pandas as pd

_TICK_WINDOW = 250


def tick(prices: pd.Series) -> float:
    """The last decimal place that the prices use."""
    return next((10.0**-places for places in range(7) if prices.round(places).equals(prices)), 0.0)


def smallest_moves(moves: pd.Series) -> pd.Series:
    """The tick as of each step. Adjusted prices show it in their moves, not in their decimals."""
    return moves.abs().where(moves != 0).rolling(_TICK_WINDOW, min_periods=1).min().ffill().fillna(0)
