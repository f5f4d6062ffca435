"""The maximum-likelihood fit, set beside the posterior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast import markov
from regimecast.analysis.estimates import describe, scalars
from regimecast.analysis.regimes import spans
from regimecast.analysis.run import Run
from regimecast.models.params import mean_of


@dataclass(frozen=True, eq=False)
class EmComparison:
    log_likelihood: float
    converged: bool
    iterations: int
    mu: ndarray
    sigma: ndarray
    A: ndarray
    initial: ndarray
    viterbi: pd.Series
    log_likelihood_at_posterior_mean: float
    table: pd.DataFrame  # by parameter: em; the posterior's mean, sd, lower, upper; inside (that interval)
    viterbi_agreement: float  # the share of steps on which the two paths agree
    disagreements: pd.DataFrame  # the stretches where they do not: start, end, steps, bayes, em


def compare(run: Run, bayes_path: ndarray) -> EmComparison:
    problem, hmm, params = run.problem, run.problem.hmm, run.em.params
    names, index = np.array(problem.names), problem.modelled.index
    path = markov.viterbi(*hmm.inputs(params))

    table = pd.DataFrame({label: describe(x) for label, x in scalars(run.draws, problem.names).items()}).T
    table.insert(0, "em", [float(x) for x in scalars(params, problem.names).values()])
    table["inside"] = table["em"].between(table["lower"], table["upper"])

    firsts, lasts = spans(bayes_path * len(names) + path)
    differ = bayes_path[firsts] != path[firsts]
    firsts, lasts = firsts[differ], lasts[differ]
    stretches = {"start": index[firsts], "end": index[lasts], "steps": lasts - firsts + 1}
    return EmComparison(
        log_likelihood=run.em.log_likelihood,
        converged=run.em.converged,
        iterations=run.em.iterations,
        mu=params["mu"],
        sigma=params["sigma"],
        A=params["A"],
        initial=params["initial"],
        viterbi=pd.Series(names[path], index, name="em"),
        log_likelihood_at_posterior_mean=markov.log_likelihood(
            *hmm.inputs(hmm.with_initial(mean_of(run.draws)))
        ),
        table=table.rename_axis("parameter"),
        viterbi_agreement=float(np.mean(path == bayes_path)),
        disagreements=pd.DataFrame(
            stretches | {"bayes": names[bayes_path[firsts]], "em": names[path[firsts]]}
        ),
    )
