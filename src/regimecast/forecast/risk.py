"""Value at risk and expected shortfall: exact for one step, and simulated beyond.

Arrays end in (side, confidence, measure), for a fall and a rise, and for VaR and ES. Each is the size of the
move. For a price that is a share of the latest value. The mean rise of a price is infinite under
Student's t, so there ES is the rise at the mean log-return of the tail.
"""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from regimecast.forecast.origin import Origin

SIDES, MEASURES = ("fall", "rise"), ("var", "es")
_GROUPS = 10
_REACH = 10.0  # of the grid, in the sinh of which lie values up to 11,000 scales out


def exact(origin: Origin, confidence: Sequence[float], points: int = 601) -> ndarray:
    """Give the next step's risk, by quadrature of its predictive density."""
    from scipy.interpolate import make_interp_spline

    predictive = origin.predictive()
    takes_log = origin.hmm.observations.transform.takes_log
    scale = origin.ahead.scales[0, 0]  # for the time of day
    centre, unit = predictive.centre_and_spread()
    u = np.linspace(-_REACH, _REACH, points)
    grid = centre + unit * np.sinh(u)
    density = predictive.density(grid) * unit * np.cosh(u)
    tails, found = 1 - np.array(confidence), []
    for sign, changes, masses in ((-1, scale * grid, density), (1, scale * grid[::-1], density[::-1])):
        sizes = _averaged(changes, sign, takes_log)
        integral = make_interp_spline(u, np.c_[masses, masses * sizes]).antiderivative()
        fine = np.linspace(-_REACH, _REACH, 8 * points)
        at = np.interp(tails, np.maximum.accumulate(integral(fine)[:, 0]), fine)
        threshold = scale * (grid[points // 2] - sign * unit * np.sinh(at))
        found.append(_figures(threshold, integral(at)[:, 1] / integral(at)[:, 0], sign, takes_log))
    return np.array(found)


def simulated(totals: ndarray, confidence: Sequence[float], takes_log: bool) -> tuple[ndarray, ndarray]:
    """For each column of the (path, step) total changes, and its standard error from groups of paths."""

    def figures(paths: ndarray) -> ndarray:
        ordered, found = np.sort(paths, axis=0), []
        for sign, worst_first in ((-1, ordered), (1, ordered[::-1])):
            counts = np.maximum(np.round((1 - np.array(confidence)) * len(paths)).astype(int), 1)
            means = (
                _averaged(worst_first[: counts.max()], sign, takes_log).cumsum(axis=0)[counts - 1]
                / counts[:, None]
            )
            found.append(_figures(worst_first[counts - 1].T, means.T, sign, takes_log))
        return np.stack(found, axis=1)

    by_group = [figures(totals[n::_GROUPS]) for n in range(_GROUPS)]
    return figures(totals), np.std(by_group, axis=0, ddof=1) / np.sqrt(_GROUPS)


def move_size(changes: ndarray, sign: int, takes_log: bool) -> ndarray:
    return sign * (np.expm1(changes.clip(max=500)) if takes_log else changes)


def _averaged(changes: ndarray, sign: int, takes_log: bool) -> ndarray:
    """What ES is the tail's mean of. The other tail is cut off, since it could overflow."""
    return move_size(changes.clip(max=1) if takes_log and sign < 0 else changes, sign, takes_log and sign < 0)


def _figures(thresholds: ndarray, means: ndarray, sign: int, takes_log: bool) -> ndarray:
    return np.stack(
        [move_size(thresholds, sign, takes_log), move_size(means, 1, takes_log and sign > 0)], axis=-1
    )


def column(measure: str, confidence: float, side: str = "fall") -> str:
    return f"{'rise_' * (side == 'rise')}{measure}_{100 * confidence:g}"
