"""The regime after a supposed next value, and the values at which it would change."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.errors import InputError
from regimecast.forecast.origin import Origin
from regimecast.inference import Particles, Run
from regimecast.model import positions_of

_POINTS, _HALVINGS, _CELLS = 201, 12, 400_000
_FURTHEST_MOVE = 3.7  # its sinh is 20 sds


class NextValue:
    """Of the first series. Each draw filters by itself and counts alike, as in a fit's own probabilities."""

    def __init__(self, run: Run) -> None:
        self.hmm = run.hmm
        self.data = run.hmm.view().observations
        self.unit = run.problem.units[0]
        self.cap = run.problem.next_cap
        self.date = self.data.cadence.label(run.problem.dates_ahead(1)[0])
        self.latest = self.data.latest

        origin = Origin.latest(run, 1)
        draws = run.posterior.reported_draws
        filtered = origin.particles.filtered[positions_of(draws, origin.particles.draws)]
        evenly_weighted = Particles(draws, filtered, np.zeros(len(filtered)))
        self.predictive = replace(origin, particles=evenly_weighted).predictive()
        self.scale = origin.ahead.scales[0, 0]

    def by_draw(self, value: float) -> ndarray:
        """(draw, regime), for a value in the series' own units."""
        transform, spec = self.data.transform, self.hmm.spec
        if spec.symbols and not self.data.words:
            value = spec.symbols.index(value) if value in spec.symbols else np.nan
        least = (
            0
            if transform.takes_log or spec.noise == "gamma"
            else -1
            if spec.emission.is_positive
            else -np.inf
        )
        if not least < value < np.inf or (spec.emission.is_discrete and value % 1):
            raise InputError("the model gives the series no chance of taking that value")
        ends = np.log([value, self.latest]) if transform.takes_log else np.array([value, self.latest])
        return self._filtered(np.array([(ends[0] - ends[1] * transform.takes_difference) / self.scale]))[:, 0]

    def _filtered(self, modelled: ndarray) -> ndarray:
        """(draw, value, regime)."""
        capped = self.cap.applied(modelled, self.data.uncapped[-1, 0])
        y = capped.astype(int) if self.hmm.spec.symbols else capped
        return self.hmm.dynamics.by_regime(self.predictive.filtered(y))

    def _mean(self, modelled: ndarray) -> ndarray:
        cells = len(modelled) * self.predictive.state_probabilities.size
        blocks = np.array_split(modelled, min(len(modelled), 1 + cells // _CELLS))
        return np.vstack([self._filtered(block).mean(axis=0) for block in blocks])

    def _in_units(self, modelled: ndarray) -> ndarray:
        return self.data.transform.ahead(self.latest, np.asarray(modelled * self.scale))

    @cached_property
    def _curve(self) -> tuple[ndarray, ndarray]:
        """Modelled values, closest together around no change, and the probabilities after each."""
        seen, is_level = self.data.modelled.dropna(), self.data.transform.is_level
        moves = np.sinh(np.linspace(-_FURTHEST_MOVE, _FURTHEST_MOVE, _POINTS))
        grid = seen.iloc[-1] + moves * np.ptp(seen) / 16 if is_level else moves * seen.std()
        grid = grid[grid > 0] if self.hmm.emission.is_positive else grid
        return grid, self._mean(grid)

    @property
    def curve(self) -> pd.DataFrame:
        """Each regime's probability, by next value in the series' own units."""
        return pd.DataFrame(self._curve[1], self._in_units(self._curve[0]), list(self.hmm.spec.regime_names))

    @cached_property
    def tipping_points(self) -> pd.DataFrame:
        """Outward from no change on each `side`: the `value` past which another `regime` is the likeliest."""
        rows, spec = [], self.hmm.spec
        if spec.regimes > 1 and not spec.symbols:
            (grid, chances), still = self._curve, self.data.modelled.dropna().iloc[-1] * spec.is_level
            likeliest = chances.argmax(axis=1)
            for n in np.flatnonzero(np.diff(likeliest)):
                (low, high), (under, over) = grid[n : n + 2], likeliest[n : n + 2]
                for _ in range(_HALVINGS):
                    middle = np.array([(low + high) / 2])
                    low, high = (
                        (middle[0], high) if self._mean(middle).argmax() == under else (low, middle[0])
                    )
                # Far below every regime of a level, the widest wins, which is no news of a higher level.
                if over > under or not (spec.is_level and spec.order_by.startswith("mu")):
                    side, regime = ("above", over) if low >= still else ("below", under)
                    rows.append(
                        (side, float(self._in_units(high)), spec.regime_names[regime], abs(low - still))
                    )
        table = pd.DataFrame(rows, columns=["side", "value", "regime", "distance"])
        return table.sort_values(["side", "distance"], ignore_index=True).drop(columns="distance")

    def _as_move(self, value: float) -> str:
        if self.unit.name == "%":
            return f" ({value / self.latest - 1:+.{1 + (abs(value / self.latest - 1) < 0.01)}%})"
        return f" ({self.unit.factor * (value - self.latest):+.0f} bp)" * (self.unit.name == "bp")

    def in_words(self, regime: str) -> str | None:
        """`regime` is the likeliest now."""
        if self.hmm.spec.regimes == 1 or self.hmm.spec.symbols:
            return None
        labels = self.hmm.spec.regime_labels
        is_return = self.data.transform.name == "already-returns"
        still = self.hmm.spec.regime_names[
            self.by_draw(0.0 if is_return else self.latest).mean(axis=0).argmax()
        ]
        usual_move = (
            self.data.shown.diff().abs().iloc[-250:].mean() or 1e-9
        )  # a peg may not have moved at all
        digits = 3 + int(np.clip(np.log10(abs(self.latest) / usual_move + 1e-9), 0, 5))
        parts = [
            f"{row['side']} {float(format(row['value'], f'.{digits}g')):,.10g}{self._as_move(row['value'])} "
            f"would {'keep' if row['regime'] == regime else 'make'} it {labels[row['regime']]}"
            for row in self.tipping_points.groupby("side").head(2).to_dict("records")
        ]
        lead = f"With no change, the next step would make it {labels[still]}. " * (still != regime)
        whose = f" of {self.hmm.spec.series[0]} alone" if self.hmm.spec.is_joint else ""
        return lead + (
            f"A next value{whose} {'; one '.join(parts)}."
            if parts
            else "No likely next value would change it."
        )
