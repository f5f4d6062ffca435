"""The regime after a supposed next value, and the values at which it would change."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.errors import InputError
from regimecast.forecast.bisection import bisect
from regimecast.forecast.origin import Origin
from regimecast.inference import Particles, Run

_GRID_POINTS = 201
_GRID_REACH = 3.7  # Its sinh is 20 standard deviations.
_CELLS_PER_BLOCK = 400_000
_RECENT_STEPS = 250


class NextValue:
    """The regime as a function of the first series' next value.

    Each draw filters by itself and has equal weight, as in a fit's own probabilities.
    """

    def __init__(self, run: Run) -> None:
        self.hmm = run.hmm
        self.data = run.hmm.view().observations
        self.unit = run.problem.units[0]
        self.cap = run.problem.next_cap
        self.date = self.data.cadence.label(run.problem.dates_ahead(1)[0])
        self.latest = self.data.latest

        origin = Origin.latest(run, 1)
        draws = run.posterior.reported_draws
        filtered = origin.particles.filtered[run.posterior.reported_positions]
        evenly_weighted = Particles(draws, filtered, np.zeros(len(filtered)))
        self.predictive = replace(origin, particles=evenly_weighted).predictive()
        self.scale = origin.ahead.scales[0, 0]

    def by_draw(self, value: float) -> ndarray:
        """Return the probabilities after `value`, which is in the series' own units, as (draw, regime)."""
        symbols = self.hmm.spec.symbols
        if symbols and not self.data.words:
            value = symbols.index(value) if value in symbols else np.nan
        if not self._is_in_support(value):
            raise InputError("the model gives the series no chance of taking that value")
        modelled = np.array([self._as_modelled(value)])
        return self._filtered(modelled)[:, 0]

    def _is_in_support(self, value: float) -> bool:
        spec = self.hmm.spec
        if not -np.inf < value < np.inf:
            return False
        if self.hmm.emission.is_discrete and value % 1:
            return False
        if self.data.transform.takes_log or spec.noise == "gamma":
            return value > 0
        if self.hmm.emission.is_positive:
            return value > -1
        return True

    def _as_modelled(self, value: float) -> float:
        transform = self.data.transform
        pair = np.array([value, self.latest])
        transformed, previous = np.log(pair) if transform.takes_log else pair
        if transform.takes_difference:
            transformed -= previous
        return transformed / self.scale

    def _in_units(self, modelled: ndarray | float) -> ndarray:
        return self.data.transform.ahead(self.latest, np.asarray(modelled * self.scale))

    def _filtered(self, modelled: ndarray) -> ndarray:
        """Return the probabilities after each modelled value, as (draw, value, regime)."""
        capped = self.cap.applied(modelled, self.data.uncapped[-1, 0])
        if self.hmm.spec.symbols:
            capped = capped.astype(int)
        return self.hmm.dynamics.by_regime(self.predictive.filtered(capped))

    def _mean_probabilities(self, modelled: ndarray) -> ndarray:
        """Average `_filtered` over the draws, in blocks that bound the memory used."""
        cells = len(modelled) * self.predictive.state_probabilities.size
        block_count = min(len(modelled), 1 + cells // _CELLS_PER_BLOCK)
        blocks = np.array_split(modelled, block_count)
        return np.vstack([self._filtered(block).mean(axis=0) for block in blocks])

    @cached_property
    def _no_change(self) -> float:
        """Return the modelled value at which the series would stand still."""
        if self.hmm.spec.is_level:
            return self.data.modelled.dropna().iloc[-1]
        return 0.0

    @cached_property
    def _grid(self) -> ndarray:
        """Return a range of modelled values, which lie closest together around no change."""
        seen = self.data.modelled.dropna()
        moves = np.sinh(np.linspace(-_GRID_REACH, _GRID_REACH, _GRID_POINTS))
        if self.data.transform.is_level:
            grid = seen.iloc[-1] + moves * np.ptp(seen) / 16
        else:
            grid = moves * seen.std()
        if self.hmm.emission.is_positive:
            return grid[grid > 0]
        return grid

    @cached_property
    def _grid_probabilities(self) -> ndarray:
        return self._mean_probabilities(self._grid)

    @property
    def curve(self) -> pd.DataFrame:
        """Return each regime's probability, by next value in the series' own units."""
        names = list(self.hmm.model.regime_names)
        return pd.DataFrame(self._grid_probabilities, index=self._in_units(self._grid), columns=names)

    @cached_property
    def tipping_points(self) -> pd.DataFrame:
        """List each `value` past which another `regime` is the likeliest, going outward on each `side`."""
        table = pd.DataFrame(self._tipping_rows(), columns=["side", "value", "regime", "distance"])
        return table.sort_values(["side", "distance"], ignore_index=True).drop(columns="distance")

    def _tipping_rows(self) -> list[tuple[str, float, str, float]]:
        spec = self.hmm.spec
        if spec.regimes == 1 or spec.symbols:
            return []
        is_ordered_by_level = spec.is_level and spec.order_by.startswith("mu")
        likeliest = self._grid_probabilities.argmax(axis=1)
        rows = []
        for position in np.flatnonzero(np.diff(likeliest)).tolist():
            regime_below = likeliest[position]
            regime_above = likeliest[position + 1]
            # Far from every regime of a level the widest one wins, which says nothing about the level.
            if is_ordered_by_level and regime_above < regime_below:
                continue
            low, high = self._bracket_change(position, regime_below)
            if low >= self._no_change:
                side = "above"
                regime = regime_above
            else:
                side = "below"
                regime = regime_below
            distance = abs(low - self._no_change)
            rows.append((side, float(self._in_units(high)), self.hmm.model.regime_names[regime], distance))
        return rows

    def _bracket_change(self, position: int, regime: int) -> tuple[float, float]:
        """Narrow down where `regime` stops being the likeliest, in the grid's interval after `position`."""

        def has_changed(modelled: ndarray) -> ndarray:
            return self._mean_probabilities(modelled).argmax(axis=1) != regime

        low, high = bisect(has_changed, self._grid[[position]], self._grid[[position + 1]])
        return low[0], high[0]

    def in_words(self, current_regime: str) -> str | None:
        """Describe the nearest tipping points. Symbols and a single regime have none."""
        spec = self.hmm.spec
        if spec.regimes == 1 or spec.symbols:
            return None
        sentences = []
        unchanged_regime = self._regime_with_no_change()
        if unchanged_regime != current_regime:
            label = self.hmm.model.regime_labels[unchanged_regime]
            sentences.append(f"With no change, the next step would make it {label}.")

        clauses = []
        nearest = self.tipping_points.groupby("side").head(2)
        for side, value, regime in nearest.itertuples(index=False):
            verb = "keep" if regime == current_regime else "make"
            label = self.hmm.model.regime_labels[regime]
            clauses.append(f"{side} {self._value_in_words(value)} would {verb} it {label}")
        if clauses:
            subject = f"A next value of {spec.series[0]} alone" if spec.is_joint else "A next value"
            sentences.append(f"{subject} {'; one '.join(clauses)}.")
        else:
            sentences.append("No likely next value would change it.")
        return " ".join(sentences)

    def _regime_with_no_change(self) -> str:
        is_return = self.data.transform.name == "already-returns"
        value = 0.0 if is_return else self.latest
        probabilities = self.by_draw(value).mean(axis=0)
        return self.hmm.model.regime_names[probabilities.argmax()]

    def _value_in_words(self, value: float) -> str:
        """Write a rounded value, with the move to it if the series has a unit for moves."""
        rounded = float(f"{value:.{self._significant_digits}g}")
        text = f"{rounded:,.10g}"
        if self.unit.name == "%":
            change = value / self.latest - 1
            places = 2 if abs(change) < 0.01 else 1
            return f"{text} ({change:+.{places}%})"
        if self.unit.name == "bp":
            change = self.unit.factor * (value - self.latest)
            return f"{text} ({change:+.0f} bp)"
        return text

    @cached_property
    def _significant_digits(self) -> int:
        """Choose enough digits to show a usual move of the series."""
        recent_moves = self.data.shown.diff().abs().iloc[-_RECENT_STEPS:]
        usual_move = recent_moves.mean() or 1e-9  # A pegged rate may not have moved at all.
        extra_digits = np.log10(abs(self.latest) / usual_move + 1e-9)
        return 3 + int(np.clip(extra_digits, 0, 5))
