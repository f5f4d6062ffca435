"""The maximum-likelihood fit, set beside the posterior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.data import spans
from regimecast.inference import Run
from regimecast.model import Params, describe


@dataclass(frozen=True, eq=False)
class EmComparison:
    """The maximum-likelihood fit, and how far it agrees with the posterior."""

    log_likelihood: float
    converged: bool
    iterations: int
    params: Params
    method: str  # "EM", or "gradient" where the M-step has no closed form
    viterbi: pd.Series
    log_likelihood_at_posterior_mean: float
    table: pd.DataFrame  # by parameter: em; the posterior's mean, sd, lower, upper; inside (that interval)
    viterbi_agreement: float  # the share of steps on which the two paths agree
    disagreements: pd.DataFrame  # the stretches where they do not: start, end, steps, bayes, em

    def __getattr__(self, name: str) -> ndarray:
        """Return a parameter by its own name, as in `em.mu`."""
        if name in vars(self).get("params", ()):
            return self.params[name]
        raise AttributeError(name)


def compare(run: Run, bayes_path: ndarray) -> EmComparison:
    """Compare a run's maximum-likelihood parameters and Viterbi path with the posterior's."""
    hmm = run.hmm
    names = np.array(hmm.model.regime_names)
    index = hmm.observations.index
    em_path = hmm.viterbi(run.em.params)
    return EmComparison(
        log_likelihood=run.em.log_likelihood,
        converged=run.em.converged,
        iterations=run.em.iterations,
        params={name: values.copy() for name, values in run.em.params.items()},
        method="EM" if hmm.has_em_step else "gradient",
        viterbi=pd.Series(names[em_path], index, name="em"),
        log_likelihood_at_posterior_mean=hmm.log_likelihood(run.posterior.centre(hmm)),
        table=_parameter_table(run),
        viterbi_agreement=float(np.mean(em_path == bayes_path)),
        disagreements=_disagreements(bayes_path, em_path, names, index),
    )


def _parameter_table(run: Run) -> pd.DataFrame:
    draws_by_label = run.hmm.model.scalars(run.posterior.draws)
    estimates_by_label = run.hmm.model.scalars(run.em.params)
    table = pd.DataFrame({label: describe(draws) for label, draws in draws_by_label.items()}).T
    table.insert(0, "em", [float(estimate) for estimate in estimates_by_label.values()])
    table["inside"] = table["em"].between(table["lower"], table["upper"])
    return table.rename_axis("parameter")


def _disagreements(bayes_path: ndarray, em_path: ndarray, names: ndarray, index: pd.Index) -> pd.DataFrame:
    """List the stretches over which the two paths hold to two different regimes."""
    pair_codes = bayes_path * len(names) + em_path
    firsts, lasts = spans(pair_codes)
    is_disagreement = bayes_path[firsts] != em_path[firsts]
    firsts = firsts[is_disagreement]
    lasts = lasts[is_disagreement]
    return pd.DataFrame(
        {
            "start": index[firsts],
            "end": index[lasts],
            "steps": lasts - firsts + 1,
            "bayes": names[bayes_path[firsts]],
            "em": names[em_path[firsts]],
        }
    )
