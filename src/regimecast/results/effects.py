"""What the terms of the transitions do, as odds ratios."""

import numpy as np
import pandas as pd

from regimecast.inference import Run
from regimecast.model import INTERVAL, TAILS

_COLUMNS = ["term", "higher", "source", "target", "odds_ratio", "lower", "upper"]


def odds_ratios(run: Run) -> pd.DataFrame:
    """List the factor on each switch's odds against staying, when a term is `higher` by one sd."""
    spec = run.problem.spec
    if "transitions" not in spec.regressions or not spec.scaling:
        return pd.DataFrame([], columns=_COLUMNS)
    draws = run.posterior.reported_draws
    names = spec.regime_names
    _, term_sds = spec.scaling.of(spec.transitions.labels)
    is_allowed = draws["A"].max(axis=0) > 0
    is_switch = ~np.eye(spec.regimes, dtype=bool)
    rows = []
    for position, term in enumerate(spec.transitions.labels):
        for source, target in np.argwhere(is_allowed & is_switch):
            log_ratios = draws["delta"][:, source, target, position]
            median, lower, upper = np.exp(np.quantile(log_ratios, [0.5, *TAILS]))
            rows.append((term, term_sds[position], names[source], names[target], median, lower, upper))
    return pd.DataFrame(rows, columns=_COLUMNS)


def in_words(table: pd.DataFrame) -> list[str]:
    """Write a sentence for each row of `odds_ratios`."""
    sentences = []
    for row in table.to_dict("records"):
        sentence = (
            f"When {row['term']} is higher by {row['higher']:.3g} (one sd), the odds of switching from "
            f"{row['source']} to {row['target']} are multiplied by {row['odds_ratio']:.3g} "
            f"({INTERVAL:.0%}: {row['lower']:.3g} to {row['upper']:.3g})"
        )
        if row["lower"] < 1 < row["upper"]:
            sentence += ", which could be no effect"
        sentences.append(f"{sentence}.")
    return sentences
