"""Gaussian HMMs in hmmlearn, dynamax and statsmodels. Each job starts from the observations."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from benchmarks.bench import Absent, require

type Params = dict[str, ndarray]
type Jobs = dict[str, Callable[[], Any]]

_MOST_JOINT_PROBABILITIES = 2_000_000  # past this, whoever runs next pays for the memory that it frees


def hmmlearn_model(params: Params, **options: Any) -> Any:
    require("hmmlearn")
    from hmmlearn.hmm import GaussianHMM

    count = len(params["mu"])
    model = GaussianHMM(count, implementation="scaling", init_params="", covars_prior=0, **options)
    model.startprob_, model.transmat_ = params["initial"].copy(), params["A"].copy()
    model.means_, model.covars_ = params["mu"][:, None].copy(), params["sigma"][:, None] ** 2
    return model


def hmmlearn(y: ndarray, params: Params) -> Jobs:
    model, column = hmmlearn_model(params), y[:, None]
    return {
        "likelihood": lambda: model.score(column),
        "smoothing": lambda: model.predict_proba(column),
        "Viterbi": lambda: model.predict(column),
    }


def dynamax(y: ndarray, params: Params) -> Jobs:
    require("dynamax")
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.hidden_markov_model import hmm_filter, hmm_posterior_mode, hmm_smoother

    on_device = jax.device_put((y, params))

    def compiled(recursion: Callable[..., Any]) -> Callable[[], Any]:
        # One program fuses the densities in, and drops the outputs that the job does not ask for.
        @jax.jit
        def program(y: Any, params: Params) -> Any:
            densities = jax.scipy.stats.norm.logpdf(y[:, None], params["mu"], params["sigma"])
            return recursion(params["initial"], params["A"], densities)

        return lambda: program(*on_device).block_until_ready()

    return {
        "likelihood": compiled(lambda *inputs: hmm_filter(*inputs).marginal_loglik),
        "smoothing": compiled(lambda *inputs: hmm_smoother(*inputs).smoothed_probs),
        "Viterbi": compiled(hmm_posterior_mode),
    }


def statsmodels(y: ndarray, params: Params) -> Jobs:
    """It has no Viterbi, and starts from the stationary distribution."""
    require("statsmodels")
    from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

    if len(y) * params["A"].size > _MOST_JOINT_PROBABILITIES:
        raise Absent("statsmodels on the largest cases, where its joint probabilities fill the memory")
    model = MarkovRegression(y, len(params["mu"]), switching_variance=True)
    vector = np.concatenate([params["A"][:, :-1].T, params["mu"], params["sigma"] ** 2], axis=None)
    return {
        "likelihood": partial(model.loglike, vector),
        "smoothing": lambda: model.smooth(vector, return_raw=True).smoothed_marginal_probabilities.T,
    }
