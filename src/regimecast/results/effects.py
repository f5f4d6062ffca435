"""What the terms of the transitions do, as odds ratios."""

import numpy as np
import pandas as pd

from regimecast.inference import Run
from regimecast.model import INTERVAL, TAILS


def odds_ratios(run: Run) -> pd.DataFrame:
    """By term and switch: the factor on its odds against staying, for a term one sd `higher`."""
    spec, rows = run.hmm.spec, []
    if "transitions" in spec.regressions and spec.scaling:
        draws, names, spreads = (
            run.posterior.reported_draws,
            spec.regime_names,
            spec.scaling.of(spec.transitions)[1],
        )
        for n, term in enumerate(spec.transitions.labels):
            for i, j in np.argwhere((draws["A"].max(axis=0) > 0) & ~np.eye(spec.regimes, dtype=bool)):
                ratios = np.exp(np.quantile(draws["delta"][:, i, j, n], [0.5, *TAILS]))
                rows.append((term, spreads[n], names[i], names[j], *ratios))
    return pd.DataFrame(rows, columns=["term", "higher", "source", "target", "odds_ratio", "lower", "upper"])


def in_words(table: pd.DataFrame) -> list[str]:
    return [
        f"When {row['term']} is higher by {row['higher']:.3g} (one sd), the odds of switching from "
        f"{row['source']} to {row['target']} are multiplied by {row['odds_ratio']:.3g} "
        f"({INTERVAL:.0%}: {row['lower']:.3g} to {row['upper']:.3g})"
        f"{', which could be no effect' * (row['lower'] < 1 < row['upper'])}."
        for row in table.to_dict("records")
    ]
