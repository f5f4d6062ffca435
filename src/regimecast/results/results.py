"""Everything derived from a run, each part computed when first asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from regimecast.data.screening.screen import reasons_of
from regimecast.diagnostics.em_comparison import EmComparison, compare
from regimecast.diagnostics.residuals import pseudo_residuals
from regimecast.diagnostics.verdict import Diagnostics, diagnose
from regimecast.forecast.forecasts import Forecast, forecast
from regimecast.forecast.surprises import Surprises, surprises
from regimecast.inference import Run
from regimecast.inference.decoding import Band, Decoding, decode
from regimecast.model import Observations, Spec
from regimecast.progress import Progress, silent
from regimecast.results.modes import disagreements, mode_paths, mode_table
from regimecast.results.regimes import Now, boundaries, episodes, now, profile


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """Tables by date are built afresh on each access, so changing one changes nothing here."""

    run: Run
    progress: Progress = silent

    @property
    def series(self) -> pd.Series:
        """The data as read, in their own units, as in `fit.series.iloc[-1]`."""
        return self.run.problem.reading.series.copy()

    @property
    def screening(self) -> pd.DataFrame:
        """By date, each `value` that was set aside or doubted, and the `reason`, as in `fit.screening`."""
        reasons = reasons_of(self.run.problem.reading)
        return pd.DataFrame({"value": self.series.reindex(reasons.index), "reason": reasons})

    @property
    def spec(self) -> Spec:
        """The spec with its transform, ordering and priors settled, as in `fit.spec.priors.mu`."""
        return self.run.problem.spec

    @property
    def observations(self) -> Observations:
        """The data as the model saw them, as in `fit.observations.findings`."""
        return self.run.hmm.observations

    @cached_property
    def decoding(self) -> Decoding:
        """The arrays behind the tables by date, as in `fit.decoding.smoothed`."""
        return decode(
            self.run.hmm,
            self.run.posterior.reported_draws,
            self.run.posterior.centre(self.run.hmm),
            self.progress,
        )

    @property
    def filtered(self) -> pd.DataFrame:
        """P(regime | data up to that day), as in `fit.filtered["high"]`. Not safe in a backtest."""
        return self._by_regime(self.decoding.filtered)

    @property
    def smoothed(self) -> pd.DataFrame:
        """P(regime | all the data), as in `fit.smoothed["high"]`. Not safe in a backtest."""
        return self._by_regime(self.decoding.smoothed)

    @property
    def filtered_band(self) -> pd.DataFrame:
        """The 90% band of `filtered`, as in `fit.filtered_band["lower", "high"]`."""
        return self._band(self.decoding.filtered_band)

    @property
    def smoothed_band(self) -> pd.DataFrame:
        """The 90% band of `smoothed`, as in `fit.smoothed_band["upper", "low"]`."""
        return self._band(self.decoding.smoothed_band)

    @property
    def viterbi(self) -> pd.Series:
        """The likeliest path at the posterior mean, as in `fit.viterbi["2018"]`. Not safe in a backtest."""
        names = np.array(self.spec.regime_names)
        return pd.Series(names[self.decoding.viterbi], self.observations.index, name="viterbi")

    @property
    def agreement(self) -> pd.Series:
        """The share of draws whose own path agrees with `viterbi`, as in `fit.agreement.min()`."""
        return pd.Series(self.decoding.agreement, self.observations.index, name="agreement", copy=True)

    @property
    def now(self) -> Now:
        """The latest observation's regime, as in `fit.now.probabilities["high"]`."""
        return now(self.run.hmm, self.decoding)

    @property
    def episodes(self) -> pd.DataFrame:
        """Each stretch of the Viterbi path, as in `fit.episodes.nlargest(3, "steps")`."""
        return episodes(self.run.hmm, self.decoding)

    @property
    def regimes(self) -> pd.DataFrame:
        """What each regime is like, with intervals, as in `fit.regimes["duration", "upper"]`."""
        return profile(self.run.hmm, self.run.posterior.reported_draws, self.decoding.smoothed)

    @property
    def boundaries(self) -> pd.DataFrame:
        """The levels at which one regime gives way to the next, as in `fit.boundaries["mean"]`."""
        return self._boundaries.copy()

    @cached_property
    def _boundaries(self) -> pd.DataFrame:
        return boundaries(self.run.hmm, self.run.posterior.reported_draws)

    @property
    def uncertainty(self) -> str:
        """What the probabilities and intervals show, as in `fit.uncertainty`: "posterior" or "bagged"."""
        return "bagged" if self.run.posterior.bagged else "posterior"

    @property
    def exact(self) -> Self:
        """The same fit with the model's own posterior in every output, as in `fit.exact.regimes`."""
        return replace(self, run=replace(self.run, posterior=replace(self.run.posterior, bagged=None)))

    @property
    def modes(self) -> pd.DataFrame:
        """The modes that the posterior mixes, as in `fit.modes["weight"]`."""
        return mode_table(self.run, self._mode_paths)

    @property
    def mode_disagreements(self) -> pd.DataFrame:
        """The stretches on which the modes' paths differ, as in `fit.mode_disagreements["steps"]`."""
        return disagreements(self.run, self._mode_paths)

    @cached_property
    def _mode_paths(self) -> np.ndarray:
        return mode_paths(self.run)

    @property
    def regime_counts(self) -> pd.Series | None:
        """The probability of each number of regimes after `regimes="auto"`, as in `fit.regime_counts`."""
        counts = self.run.problem.regime_counts
        return pd.Series(counts, name="probability").rename_axis("regimes") if counts else None

    @cached_property
    def em(self) -> EmComparison:
        """The maximum-likelihood fit beside the posterior, as in `fit.em.mu` or `fit.em.table`."""
        return compare(self.run, self.decoding.viterbi)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """Whether the sampler converged and the model fits, as in `fit.diagnostics.verdict`."""
        return diagnose(self.run, self.decoding, self.progress)

    @cached_property
    def outlook(self) -> Forecast | None:
        """The forecast that the run keeps current, if any, as in `fit.with_forecast(5).outlook`."""
        run = self.run
        return forecast(run, run.forecaster, run.question) if run.question else None

    @cached_property
    def surprises(self) -> Surprises:
        """The least expected days by the one-step forecasts, as in `fit.surprises.days`."""
        if dynamic := self.run.forecaster:
            residuals = pseudo_residuals(dynamic.problem.hmm, dynamic.posterior.draws)
            return surprises(dynamic.hmm.observations, residuals, "the dynamic model")
        return surprises(self.observations, self.diagnostics.checks.residuals, "the fitted model")

    @property
    def table(self) -> pd.DataFrame:
        """The rows of `regimes.csv`, as in `fit.table["smoothed_high"]`."""
        probabilities = [self.filtered.add_prefix("filtered_"), self.smoothed.add_prefix("smoothed_")]
        columns: list[Any] = [self.observations.as_read.rename("value"), *probabilities, self.viterbi]
        return pd.concat(columns, axis="columns", sort=False).rename_axis("date")

    def _by_regime(self, probabilities: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(
            probabilities, self.observations.index, list(self.spec.regime_names), dtype=float, copy=True
        )

    def _band(self, band: Band) -> pd.DataFrame:
        return pd.concat({"lower": self._by_regime(band.lower), "upper": self._by_regime(band.upper)}, axis=1)
