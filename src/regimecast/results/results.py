"""Everything derived from a run, each part computed when first asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from regimecast.diagnostics.em_comparison import EmComparison, compare
from regimecast.diagnostics.residuals import check, pseudo_residuals
from regimecast.diagnostics.verdict import Diagnostics, diagnose
from regimecast.forecast.forecasts import Forecast, forecast
from regimecast.forecast.surprises import Surprises, surprises
from regimecast.inference.decoding import Band, Decoding, decode
from regimecast.inference.run import Run
from regimecast.model.spec import Spec
from regimecast.progress import Progress, silent
from regimecast.results.regimes import Now, boundaries, episodes, now, profile


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """Tables by date are built afresh on each access, so changing one changes nothing here."""

    run: Run
    progress: Progress = silent

    @property
    def series(self) -> pd.Series:
        """The data as read, in their own units."""
        return self.run.problem.reading.series.copy()

    @property
    def spec(self) -> Spec:
        """The spec with its transform, ordering and priors settled."""
        return self.run.problem.spec

    @cached_property
    def decoding(self) -> Decoding:
        return decode(self.run.problem.hmm, self.run.draws, self.progress)

    @property
    def filtered(self) -> pd.DataFrame:
        """P(regime | data up to that day), with parameters from all the data. Not safe in a backtest."""
        return self._by_regime(self.decoding.filtered)

    @property
    def smoothed(self) -> pd.DataFrame:
        """P(regime | all the data). Not safe in a backtest."""
        return self._by_regime(self.decoding.smoothed)

    @property
    def filtered_band(self) -> pd.DataFrame:
        return self._band(self.decoding.filtered_band)

    @property
    def smoothed_band(self) -> pd.DataFrame:
        return self._band(self.decoding.smoothed_band)

    @property
    def viterbi(self) -> pd.Series:
        """The likeliest path of regime names at the posterior mean. Not safe in a backtest."""
        problem = self.run.problem
        return pd.Series(
            np.array(problem.names)[self.decoding.viterbi], problem.modelled.index, name="viterbi"
        )

    @property
    def agreement(self) -> pd.Series:
        """The share of draws whose own Viterbi path agrees with `viterbi`."""
        return pd.Series(
            self.decoding.agreement, self.run.problem.modelled.index, name="agreement", copy=True
        )

    @property
    def now(self) -> Now:
        return now(self.run.problem, self.decoding)

    @property
    def episodes(self) -> pd.DataFrame:
        return episodes(self.run.problem, self.decoding)

    @property
    def regimes(self) -> pd.DataFrame:
        return profile(self.run.problem, self.run.draws, self.decoding.smoothed)

    @property
    def boundaries(self) -> pd.DataFrame:
        return self._boundaries.copy()

    @cached_property
    def _boundaries(self) -> pd.DataFrame:
        return boundaries(self.run.problem, self.run.draws)

    @cached_property
    def em(self) -> EmComparison:
        return compare(self.run, self.decoding.viterbi)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        run, decoding = self.run, self.decoding
        return diagnose(run, decoding, check(run.problem.hmm, run.draws, run.seed, self.progress))

    @cached_property
    def outlook(self) -> Forecast | None:
        """The forecast that the run keeps current, if one was asked for."""
        run = self.run
        return forecast(run, run.forecaster, run.question) if run.question else None

    @cached_property
    def surprises(self) -> Surprises:
        """By the dynamic model's one-step forecasts if the run has one, and otherwise by the fit's own."""
        if dynamic := self.run.forecaster:
            residuals = pseudo_residuals(dynamic.problem.hmm, dynamic.draws)
            return surprises(dynamic.problem, residuals, "the dynamic model")
        return surprises(self.run.problem, self.diagnostics.checks.residuals, "the fitted model")

    @property
    def table(self) -> pd.DataFrame:
        """The rows of `regimes.csv`."""
        probabilities = [self.filtered.add_prefix("filtered_"), self.smoothed.add_prefix("smoothed_")]
        parts: list[pd.Series | pd.DataFrame] = [
            self.run.problem.values.rename("value"),
            *probabilities,
            self.viterbi,
        ]
        return pd.concat(parts, axis="columns", sort=False).rename_axis("date")

    def _by_regime(self, probabilities: np.ndarray) -> pd.DataFrame:
        problem = self.run.problem
        return pd.DataFrame(
            probabilities, problem.modelled.index, list(problem.names), dtype=float, copy=True
        )

    def _band(self, band: Band) -> pd.DataFrame:
        return pd.concat({"lower": self._by_regime(band.lower), "upper": self._by_regime(band.upper)}, axis=1)
