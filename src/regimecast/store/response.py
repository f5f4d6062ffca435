"""The regime after a supposed next value, from a run's summary alone. This module is light to import."""

import math
from bisect import bisect_left

from regimecast.store.summary import Summary


def interpolate_response(summary: Summary, value: float) -> dict[str, float] | None:
    """Return each regime's probability after `value`, or None if the summary's curve does not give it."""
    if summary.response is None or summary.noise == "poisson":
        return None
    rows = [list(map(float, row.split())) for row in summary.response.rows]
    grid = [row[0] for row in rows]
    above = bisect_left(grid, value)
    if not 0 < above < len(rows):
        return None

    low, *logs_below = rows[above - 1]
    high, *logs_above = rows[above]
    weights = []
    for log_below, log_above in zip(logs_below, logs_above, strict=True):
        rise = (log_above - log_below) * (value - low) / (high - low)
        weights.append(math.exp(log_below + rise))
    total = sum(weights)
    return {name: weight / total for name, weight in zip(summary.regimes, weights, strict=True)}
