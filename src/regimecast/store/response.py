"""The regime after a supposed next value, from a run's summary alone. Light to import."""

import math
from bisect import bisect
from typing import Any


def interpolated(summary: dict[str, Any], value: float) -> dict[str, float] | None:
    """Each regime's probability. None if the summary's curve does not reach that value."""
    rows = [list(map(float, row.split())) for row in (summary["response"] or {"rows": []})["rows"]]
    after = bisect(rows, [value])
    if not 0 < after < len(rows) or summary["noise"] == "poisson":
        return None
    (low, *under), (high, *over) = rows[after - 1 : after + 1]
    weights = [math.exp(a + (b - a) * (value - low) / (high - low)) for a, b in zip(under, over, strict=True)]
    return {name: weight / sum(weights) for name, weight in zip(summary["regimes"], weights, strict=True)}
