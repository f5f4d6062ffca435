"""Everything derived from a run, each part computed when first asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from regimecast.data.screening.account import screening_table
from regimecast.diagnostics.convergence import has_failed
from regimecast.diagnostics.em_comparison import EmComparison, compare
from regimecast.diagnostics.residuals import pseudo_residuals
from regimecast.diagnostics.verdict import Diagnostics, diagnose
from regimecast.errors import InputError
from regimecast.forecast.forecasts import Forecast, forecast
from regimecast.forecast.surprises import Surprises, surprises
from regimecast.forecast.what_if import NextValue
from regimecast.inference import Run
from regimecast.inference.decoding import Band, Decoding, decode, end_to_end
from regimecast.inference.sequences import run_of
from regimecast.model import Observations, Spec
from regimecast.progress import Progress, silent
from regimecast.results import effects, joint
from regimecast.results.modes import disagreements, mode_paths, mode_table
from regimecast.results.regimes import Now, after, boundaries, episodes, now, profile


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """Tables by date are built afresh on each access, so changing one changes nothing here."""

    run: Run
    progress: Progress = silent

    @property
    def series(self) -> Any:
        """The data as read, in their own units, as in `fit.series.iloc[-1]`. Several make a DataFrame."""
        every = [reading.series for reading in self.run.problem.readings]
        return pd.concat(every, axis="columns", sort=True) if len(every) > 1 else every[0].copy()

    @property
    def screening(self) -> pd.DataFrame:
        """By date, each `value` that screening names, its `reason` and the `action`, as in `fit.screening`.

        The action is "excluded" or "capped". It is missing for a step with no value, and for a mere doubt.
        """
        problem = self.run.problem
        tables = {
            reading.series.name: screening_table(reading, capped)
            for reading, capped in zip(problem.readings, problem.capped_dates, strict=True)
        }
        return pd.concat(tables, names=["series"]) if len(tables) > 1 else tables.popitem()[1]

    @cached_property
    def sequences(self) -> dict[str, Self]:
        """Where series are pooled, the fit of each under the shared model, as in `fit.sequences`."""
        return {
            name: type(self)(run_of(name, self.run), self.progress) for name in self.run.problem.sequences
        }

    @property
    def lead(self) -> Self:
        """The first of those, which `now` and forecasts are of, or else this fit, as in `fit.lead.now`."""
        return next(iter(self.sequences.values()), self)

    @property
    def _index(self) -> pd.Index:
        dates = {name: each.observations.index for name, each in self.run.problem.sequences.items()}
        if not dates:
            return self.observations.index
        names = np.repeat(list(dates), list(map(len, dates.values())))
        return pd.MultiIndex.from_arrays([names, self.observations.index], names=["sequence", "date"])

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
        if self.sequences:
            return end_to_end([each.decoding for each in self.sequences.values()])
        return decode(
            self.run.hmm,
            self.run.posterior.reported_draws,
            self.run.posterior.reported_centre(self.run.hmm),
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
        return pd.Series(names[self.decoding.viterbi], self._index, name="viterbi")

    @property
    def agreement(self) -> pd.Series:
        """The share of draws whose own path agrees with `viterbi`, as in `fit.agreement.min()`."""
        return pd.Series(self.decoding.agreement, self._index, name="agreement", copy=True)

    @property
    def now(self) -> Now:
        """The latest observation's regime, as in `fit.now.probabilities["high"]`."""
        return now(self.lead.run.hmm, self.lead.decoding)

    @cached_property
    def _next(self) -> NextValue:
        return NextValue(self.lead.run)

    def what_if(self, value: float | str) -> Now:
        """What `now` would be after that next `value` of the first series, as in `fit.what_if(25.0)`."""
        words = self.observations.words
        if not (value in words if words else isinstance(value, Real)):
            raise InputError(
                f"the next value must be {'one of the symbols' if words else 'a number'}, not {value!r}"
            )
        number = float(words.index(str(value)) if words else value)
        return after(self.now, self._next.date, number, self._next.by_draw(number))

    @property
    def tipping_points(self) -> pd.DataFrame:
        """The next values past which the likeliest regime would change, as in `fit.tipping_points`."""
        return self._next.tipping_points.copy()

    @property
    def tipping(self) -> str | None:
        """The `tipping_points` in words, as in `fit.tipping`."""
        return self._next.in_words(self.now.regime)

    @property
    def response(self) -> pd.DataFrame | None:
        """Each regime's probability by next value, unless those are symbols, as in `fit.response`."""
        return None if self.spec.symbols else self._next.curve

    @property
    def episodes(self) -> pd.DataFrame:
        """Each stretch of the Viterbi path, as in `fit.episodes.nlargest(3, "steps")`."""
        if self.sequences:
            tables = [each.episodes.assign(sequence=name) for name, each in self.sequences.items()]
            return pd.concat(tables, ignore_index=True)
        return episodes(self.run.hmm, self.decoding)

    @property
    def regimes(self) -> pd.DataFrame:
        """What each regime is like, with intervals, as in `fit.regimes["duration", "upper"]`."""
        return profile(self.run.hmm, self.run.posterior.reported_draws, self.decoding.smoothed)

    @property
    def transitions(self) -> pd.DataFrame:
        """The mean transition matrix, from row to column, as in `fit.transitions.loc["low", "high"]`."""
        names = self.spec.regime_names
        A = self.run.posterior.reported_draws["A"].mean(axis=0)
        return pd.DataFrame(A, pd.Index(names, name="from"), pd.Index(names, name="to"))

    @property
    def regimes_by_series(self) -> dict[str, pd.DataFrame]:
        """`regimes` for each of several series, where it is for the first, as in `fit.regimes_by_series`."""
        if self.sequences:
            return {name: each.regimes for name, each in self.sequences.items()}
        draws, smoothed = self.run.posterior.reported_draws, self.decoding.smoothed
        return {name: profile(self.run.hmm, draws, smoothed, n) for n, name in enumerate(self.spec.series)}

    @property
    def correlations(self) -> pd.DataFrame | None:
        """Of a joint model, with rows by regime and series, as in `fit.correlations`."""
        return joint.correlations(self.run) if self.spec.is_joint else None

    @property
    def contrasts(self) -> list[str]:
        """Sentences on what names a joint model's regimes and tells them apart, as in `fit.contrasts`."""
        is_told = self.spec.is_joint and self.spec.regimes > 1 and not has_failed(self.run)
        return [joint.ordering(self.run), *joint.contrasts(self.run)] if is_told else []

    @property
    def odds_ratios(self) -> pd.DataFrame:
        """What each term of the transitions does to the odds of each switch, as in `fit.odds_ratios`."""
        return self._odds_ratios.copy()

    @cached_property
    def _odds_ratios(self) -> pd.DataFrame:
        return effects.odds_ratios(self.run)

    @property
    def effects(self) -> list[str]:
        """The `odds_ratios` in sentences, as in `fit.effects`."""
        return effects.in_words(self.odds_ratios)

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
        run = self.lead.run
        return forecast(run, run.forecaster, run.question) if run.question else None

    @cached_property
    def surprises(self) -> Surprises:
        """The least expected days by the one-step forecasts, as in `fit.surprises.days`."""
        run = self.run.forecaster or self.lead.run
        model = "the dynamic model" if self.run.forecaster else "the fitted model"
        is_checked = run is self.run and not (self.spec.is_joint or self.observations.is_capped.any())
        residuals = (
            self.diagnostics.checks.residuals[:, None]
            if is_checked
            else pseudo_residuals(run.hmm, run.posterior.draws, in_full=True)
        )
        return surprises(run.hmm.observations, residuals, model, run.hmm.spec.series)

    @property
    def table(self) -> pd.DataFrame:
        """The rows of `regimes.csv`, as in `fit.table["smoothed_high"]`."""
        probabilities = [self.filtered.add_prefix("filtered_"), self.smoothed.add_prefix("smoothed_")]
        names = ["value", *(f"value_{name}" for name in self.spec.series[1:] if self.spec.is_joint)]
        values = pd.DataFrame(self.observations.original, self._index, names)
        table = pd.concat([values, *probabilities, self.viterbi], axis="columns", sort=False)
        return table if self.sequences else table.rename_axis("date")

    def _by_regime(self, probabilities: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(probabilities, self._index, list(self.spec.regime_names), dtype=float, copy=True)

    def _band(self, band: Band) -> pd.DataFrame:
        return pd.concat({"lower": self._by_regime(band.lower), "upper": self._by_regime(band.upper)}, axis=1)
