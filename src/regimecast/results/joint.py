"""What a joint model says of its series together."""

from itertools import pairwise

import numpy as np
import pandas as pd

from regimecast.inference import Run
from regimecast.model import mean_of
from regimecast.model.ordering import joint_keys

_NOTABLE, _MOST_NAMED = 0.15, 2


def correlations(run: Run) -> pd.DataFrame:
    """Means, with rows by regime and series."""
    spec, count = run.hmm.spec, len(run.hmm.spec.series)
    draws = run.posterior.reported_draws
    means = draws["corr"].mean(axis=0) if "corr" in draws else np.tile(np.eye(count), (spec.regimes, 1, 1))
    rows = pd.MultiIndex.from_product([spec.regime_names, spec.series], names=["regime", "series"])
    return pd.DataFrame(means.reshape(-1, count), rows, list(spec.series))


def ordering(run: Run) -> str:
    spec = run.hmm.spec
    ends = f"from {spec.regime_names[0]} to {spec.regime_names[-1]}"
    return f"Regimes are ordered by {joint_keys(spec)[spec.order_by].words}, {ends}."


def contrasts(run: Run) -> list[str]:
    """A sentence for each pair of neighbouring regimes, on what most tells them apart."""
    spec, params = run.hmm.spec, mean_of(run.posterior.reported_draws)
    # Of many series, the mean says more than any one. Of two, it only repeats them.
    aggregates = 1.5 * (len(spec.series) > 2)
    keys = {name: key for name, key in joint_keys(spec).items() if name != "mu"}
    sentences = []
    for a, b in pairwise(range(spec.regimes)):
        gaps = {
            name: abs(np.subtract(*key.of(params)[[b, a]])) * (1 if "[" in name else aggregates)
            for name, key in keys.items()
        }
        kinds = {
            name.partition("[")[0]: name for name in sorted(gaps, key=gaps.__getitem__)
        }  # the widest of each
        widest = sorted(kinds.values(), key=lambda name: -gaps[name])[:_MOST_NAMED]
        parts = [
            _change(run, name, keys[name].words, keys[name].of(params)[[a, b]], params["mu"][[a, b]])
            for name in widest
            if gaps[name] > _NOTABLE or name == widest[0]
        ]
        sentences.append(f"From {spec.regime_names[a]} to {spec.regime_names[b]}, {', and '.join(parts)}.")
    return sentences


def _change(run: Run, key: str, words: str, values: np.ndarray, means: np.ndarray) -> str:
    if key.startswith("corr"):
        return "{} goes from {:+.2f} to {:+.2f}".format(words, *np.tanh(values))
    if key.startswith("sigma"):
        change = np.expm1(values[1] - values[0])
        return f"{words} {'rises' if change > 0 else 'falls'} by {abs(change):.0%}"
    n = run.hmm.spec.series.index(key[3:-1])
    ends = run.problem.transforms[n].to_units(means[:, n])
    return "{} goes from {} to {}".format(words, *map(run.problem.units[n].column(ends), ends))
