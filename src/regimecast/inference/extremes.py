"""Checks of whether regimes that are ranked by their level also rank a series' extreme values.

Ascending means do not ensure it. Far from its mean the widest regime is the likeliest, wherever it ranks.
"""

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.model import Hmm, Params, Settings

_SURE = 0.9  # A call with at least this probability counts as sure.


def ranking_series(spec: Settings) -> int | None:
    """Return the series by whose level the regimes are ranked, or None if they are not bands of a level."""
    is_dynamic = spec.is_autoregressive or spec.has_garch
    if is_dynamic or spec.regimes == 1 or spec.left_to_right or spec.symbols:
        return None
    series_by_key = {"mu": 0}
    if spec.is_joint:
        series_by_key |= {f"mu[{name}]": number for number, name in enumerate(spec.series)}
    series = series_by_key.get(spec.order_by)
    if series is None or not spec.are_levels[series]:
        return None
    return series


def record_misclassification(hmm: Hmm, params: Params) -> int:
    """Grade the calls of the series' records, from 0 if both are sound to 3 if neither is.

    The highest value should be in the top regime, which counts twice, and the lowest should not.
    """
    series = ranking_series(hmm.spec)
    if series is None:
        return 0
    values = hmm.observations.values[:, series]
    initial, A, log_emission = hmm.inputs(params)
    top_probability = hmm.dynamics.by_regime(markov.filtered(initial, A, log_emission))[:, -1]
    highest = np.nanargmax(values)
    # A call that rests on persistence alone would not survive a small change of the parameters.
    densest = hmm.dynamics.regime_of_state[log_emission[highest].argmax()]
    misses_highest = top_probability[highest] < _SURE or densest != hmm.spec.regimes - 1
    misses_lowest = top_probability[np.nanargmin(values)] > 1 - _SURE
    grade = 0
    if misses_highest:
        grade += 2
    if misses_lowest:
        grade += 1
    return grade


def misreads_record(spec: Settings, values: ndarray, probabilities: ndarray, sure: float = _SURE) -> bool:
    """Tell whether the last of `values` (time, series) is a record that its regime `probabilities` belie."""
    series = ranking_series(spec)
    if series is None:
        return False
    latest = values[-1, series]
    if latest == np.nanmax(values[:, series]):
        return bool(probabilities[-1] < sure)
    return bool(latest == np.nanmin(values[:, series]) and probabilities[-1] > 1 - sure)


@np.errstate(all="ignore")  # A value outside a family's support gives NaN.
def outer_leads(hmm: Hmm, draws: Params) -> ndarray:
    """Return the log-density ratios of the outer regimes to the rest at the extremes, as (draw, ratio).

    They are the top regime's at the highest value and the bottom one's at the lowest. Draws go on to
    decode new values, so each is also taken further out by the series' whole range.
    """
    series = ranking_series(hmm.spec)
    if series is None:
        return np.zeros((len(draws["A"]), 0))
    values = hmm.observations.values[:, series]
    highest = np.nanargmax(values)
    lowest = np.nanargmin(values)
    data = hmm[np.array([highest, highest, lowest, lowest])].data
    probes = data["y"].copy()
    value_range = values[highest] - values[lowest]
    np.atleast_2d(probes)[series] += value_range * np.array([0, 1, 0, -1])
    # The axes are (draw, regime, probe).
    log_densities = hmm.emission.log_density(np, draws, data | {"y": probes})
    above = log_densities[:, -1:, :2] - log_densities[:, :-1, :2]
    below = log_densities[:, :1, 2:] - log_densities[:, 1:, 2:]
    return np.concatenate([above, below], axis=1).reshape(len(log_densities), -1)
