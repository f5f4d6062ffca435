"""The model's log-density and gradient, on log VIX with three regimes."""

from collections.abc import Iterator

import numpy as np
import pytensor

import regimecast as rc
from benchmarks import series
from benchmarks.bench import Bench, agree
from benchmarks.internals import Resolved
from benchmarks.peers import recursions, scan, stan
from benchmarks.table import Row
from benchmarks.timing import US, race


def rows(bench: Bench) -> Iterator[Row]:
    vix, spec = series.vix(bench), rc.Spec(transform="log")
    y, resolved = np.log(vix.to_numpy()), Resolved(vix, spec)
    model = resolved.model()
    start = model.initial_point()
    point = [start[variable.name] for variable in model.value_vars]
    density, free = resolved.density(), np.concatenate(point, axis=None)
    logp, gradient = density(free)

    # Each peer computes another part of the log-density, so take it apart.
    values = model.replace_rvs_by_values([model["A"], model["mu"], model["sigma"]])
    terms = [*values, model.varlogp, model.varlogp_nojac]
    A, mu, sigma, prior_with_jacobian, prior = pytensor.function(model.value_vars, terms, "FAST_COMPILE")(
        *point
    )
    params = {"initial": rc.markov.stationary(A), "A": A, "mu": mu, "sigma": sigma}
    likelihood = logp - prior_with_jacobian

    calls = {US: lambda: density(free), "scan": scan.logp_and_gradient(model, y, point)}
    with bench.optional():
        hmmlearn = recursions.hmmlearn(y, params)
        agree("log-likelihood, against hmmlearn", likelihood, hmmlearn["likelihood"](), 1e-6)
        calls["hmmlearn"] = hmmlearn["smoothing"]
    ours, theirs, answers = race(calls, rounds=bench.pick(5, 1), burst=0.1)
    if "hmmlearn" in theirs:
        yield Row("Against `predict_proba`", ours, {"hmmlearn": theirs["hmmlearn"]}, times_faster=10)

    scan_logp, *scan_gradients = answers["scan"]
    agree("log-density, against a scan", logp, scan_logp, 1e-6)
    agree("gradient, against a scan", gradient, np.concatenate(scan_gradients, axis=None), 1e-6)
    yield Row("Against a `scan`", ours, {"PyMC": theirs["scan"]})

    name, peer = stan.name(), stan.Stan("gaussian", y, resolved.spec, params)
    agree("log-density, against Stan", likelihood + prior, peer.log_density(), 1e-6)
    seconds = min(peer.gradient_seconds(draws=5) for _ in range(bench.pick(3, 1)))
    yield Row("Against `hmm_marginal`", ours, {name: seconds})
