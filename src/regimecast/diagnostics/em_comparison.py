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
        """Each parameter by its own name, as in `em.mu`."""
        if name in vars(self).get("params", ()):
            return self.params[name]
        raise AttributeError(name)


def compare(run: Run, bayes_path: ndarray) -> EmComparison:
    hmm, draws, params = run.hmm, run.posterior.draws, run.em.params
    names, index = np.array(hmm.spec.regime_names), hmm.observations.index
    path = hmm.viterbi(params)

    table = pd.DataFrame({label: describe(x) for label, x in hmm.spec.scalars(draws).items()}).T
    table.insert(0, "em", [float(x) for x in hmm.spec.scalars(params).values()])
    table["inside"] = table["em"].between(table["lower"], table["upper"])

    firsts, lasts = spans(bayes_path * len(names) + path)
    differ = bayes_path[firsts] != path[firsts]
    firsts, lasts = firsts[differ], lasts[differ]
    stretches = {"start": index[firsts], "end": index[lasts], "steps": lasts - firsts + 1}
    return EmComparison(
        log_likelihood=run.em.log_likelihood,
        converged=run.em.converged,
        iterations=run.em.iterations,
        params={name: values.copy() for name, values in params.items()},
        method="EM" if hmm.has_em_step else "gradient",
        viterbi=pd.Series(names[path], index, name="em"),
        log_likelihood_at_posterior_mean=hmm.log_likelihood(run.posterior.centre(hmm)),
        table=table.rename_axis("parameter"),
        viterbi_agreement=float(np.mean(path == bayes_path)),
        disagreements=pd.DataFrame(
            stretches | {"bayes": names[bayes_path[firsts]], "em": names[path[firsts]]}
        ),
    )
