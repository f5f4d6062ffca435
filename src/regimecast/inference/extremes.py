"""Whether regimes that are ranked by their level also rank a series' extreme values.

Ascending means do not ensure it. Far from its mean the widest regime is the likeliest, wherever it ranks.
"""

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.model import Hmm, Params, Spec

_SURE = 0.9


def ranking_series(spec: Spec) -> int | None:
    """Give the series by whose level the regimes are ranked, or None if they are not bands of a level."""
    is_dynamic = spec.is_autoregressive or spec.variance != "constant"
    if is_dynamic or spec.regimes == 1 or spec.left_to_right or spec.symbols:
        return None
    keys = {"mu": 0} | {f"mu[{name}]": n for n, name in enumerate(spec.series) if spec.is_joint}
    series = keys.get(spec.order_by)
    return series if series is not None and spec.are_levels[series] else None


def misreading(hmm: Hmm, params: Params) -> int:
    """Grade the calls of the series' records, from 0 if both are sound to 3 if neither is.

    The highest value should be in the top regime, which counts twice, and the lowest should not.
    """
    if (series := ranking_series(hmm.spec)) is None:
        return 0
    values = hmm.observations.values[:, series]
    initial, A, log_emission = hmm.inputs(params)
    top = hmm.dynamics.by_regime(markov.filtered(initial, A, log_emission))[:, -1]
    highest = np.nanargmax(values)
    # A call that rests on persistence alone would not survive a small change of the parameters.
    densest = hmm.dynamics.regime_of_state[log_emission[highest].argmax()]
    misses_highest = top[highest] < _SURE or densest != hmm.spec.regimes - 1
    misses_lowest = top[np.nanargmin(values)] > 1 - _SURE
    return 2 * int(misses_highest) + int(misses_lowest)


def misreads_record(spec: Spec, values: ndarray, probabilities: ndarray, sure: float = _SURE) -> bool:
    """Tell whether the last of `values` (time, series) is a record that its regime `probabilities` belie."""
    if (series := ranking_series(spec)) is None:
        return False
    latest = values[-1, series]
    if latest == np.nanmax(values[:, series]):
        return bool(probabilities[-1] < sure)
    return bool(latest == np.nanmin(values[:, series]) and probabilities[-1] > 1 - sure)


@np.errstate(all="ignore")  # a value outside a family's support gives NaN
def outer_leads(hmm: Hmm, draws: Params) -> ndarray:
    """Give the log-density ratios of the outer regimes to the rest at the extremes, as (draw, ratio).

    They are the top regime's at the highest value and the bottom one's at the lowest. Draws go on to
    decode new values, so each is also taken further out by the series' whole range.
    """
    if (series := ranking_series(hmm.spec)) is None:
        return np.zeros((len(draws["A"]), 0))
    values = hmm.observations.values[:, series]
    highest = np.nanargmax(values)
    lowest = np.nanargmin(values)
    data = hmm[np.array([highest, highest, lowest, lowest])].data
    probes = data["y"].copy()
    np.atleast_2d(probes)[series] += (values[highest] - values[lowest]) * np.array([0, 1, 0, -1])
    log_densities = hmm.emission.log_density(np, draws, data | {"y": probes})  # (draw, regime, probe)
    above = log_densities[:, -1:, :2] - log_densities[:, :-1, :2]
    below = log_densities[:, :1, 2:] - log_densities[:, 1:, 2:]
    return np.concatenate([above, below], axis=1).reshape(len(log_densities), -1)
