"""How much the posterior leans on the priors, by ArviZ's power-scaling."""

import numpy as np
import pandas as pd

from regimecast.analysis.convergence import varying_draws
from regimecast.analysis.run import Run

SENSITIVE = 0.05  # ArviZ's threshold
_POWERS = (0.99, 1.01)


def sensitivity(run: Run) -> pd.DataFrame:
    """By parameter, how far it moves when the `prior` or the `likelihood` is made a little stronger."""
    from arviz_stats.base import array_stats  # slow to import

    (varying, draws), columns = varying_draws(run.chains, run.problem.spec), {}
    for column, stat in (("prior", "log_prior"), ("likelihood", "log_likelihood_total")):
        log_density = run.chains.stats[stat] - run.chains.stats[stat].mean()
        # Powers this near one leave the weights almost even, so they need no Pareto smoothing.
        lower, upper = (np.broadcast_to(np.exp((power - 1) * log_density), draws.shape) for power in _POWERS)
        with np.errstate(all="ignore"):
            columns[column] = np.nan_to_num(array_stats.power_scale_sense(draws, lower, upper, *_POWERS))
    return pd.DataFrame(columns, index=pd.Index(varying, name="parameter"))


def caution(table: pd.DataFrame) -> list[str]:
    leaning = table["prior"][table["prior"] > SENSITIVE].nlargest(len(table)).index.tolist()
    more = f" and {len(leaning) - 3} more" if len(leaning) > 3 else ""
    return [f"The priors noticeably sway {', '.join(leaning[:3])}{more}."] if leaning else []
