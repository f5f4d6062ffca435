"""A trained model, frozen, on other data."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data import Reading
from regimecast.data.screening.splits import joined_evidence
from regimecast.errors import InputError
from regimecast.inference import Run
from regimecast.inference.decoding import mean_probabilities
from regimecast.inference.reweighting import pointwise
from regimecast.model import Params, Problem, spaced, take
from regimecast.model.resolving.covariates import Covariates
from regimecast.results.compatibility import require_same_cadence, require_same_scale, shares_values
from regimecast.runtime.allocator import reusing_memory

_SCORED_DRAWS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Applied:
    """A frozen model's view of other data, by date. Only `filtered` and `log_score` use no later row."""

    run: Run
    problem: Problem

    @cached_property
    def _draws(self) -> Params:
        return self.problem.hmm.with_initial(self.run.posterior.reported_draws)

    @cached_property
    def _probabilities(self) -> tuple[np.ndarray, np.ndarray]:
        with reusing_memory(self.problem.hmm.cells):
            return mean_probabilities(self.problem.hmm, self._draws)

    @property
    def filtered(self) -> pd.DataFrame:
        """Return P(regime | data up to that day)."""
        filtered, _ = self._probabilities
        return self._by_regime(filtered)

    @property
    def smoothed(self) -> pd.DataFrame:
        """Return P(regime | all the data)."""
        _, smoothed = self._probabilities
        return self._by_regime(smoothed)

    @property
    def viterbi(self) -> pd.Series:
        """Return the likeliest path at the posterior mean."""
        hmm = self.problem.hmm
        params = hmm.with_initial(self.run.posterior.reported_centre(self.run.hmm))
        path = hmm.viterbi(params)
        return pd.Series(np.array(hmm.model.regime_names)[path], hmm.observations.index, name="viterbi")

    @cached_property
    def log_score(self) -> pd.Series:
        """Return the log score of each step's forecast from the one before, on the transformed scale."""
        hmm = self.problem.hmm
        chosen = spaced(self._draws, _SCORED_DRAWS)
        batches = pointwise(hmm, take(self._draws, chosen), in_full=True)
        batch_totals = (np.logaddexp.reduce(log_densities) for log_densities in batches)
        log_total = reduce(np.logaddexp, batch_totals)
        scores = pd.Series(log_total - np.log(len(chosen)), hmm.observations.index, name="log_score")
        return scores.where(hmm.observations.is_observed.any(axis=1))

    @property
    def screening(self) -> list[str]:
        """Say what was excluded, capped or doubted."""
        return [flag.detail for flag in self.problem.flags]

    @property
    def warnings(self) -> list[str]:
        """Say what to know of the newest data before acting."""
        return self.problem.troubles

    @property
    def table(self) -> pd.DataFrame:
        """Return the values, probabilities, path and log scores side by side."""
        parts: list[Any] = [
            self.problem.observations.as_read.rename("value"),
            self.filtered.add_prefix("filtered_"),
            self.smoothed.add_prefix("smoothed_"),
            self.viterbi,
            self.log_score,
        ]
        return pd.concat(parts, axis="columns", sort=False).rename_axis("date")

    def _by_regime(self, probabilities: np.ndarray) -> pd.DataFrame:
        names = list(self.problem.model.regime_names)
        return pd.DataFrame(probabilities, self.problem.observations.index, names, copy=True)

    def __repr__(self) -> str:
        return f"<A frozen model on {len(self.problem.hmm):,} steps of {self.problem.title}>"


def apply(run: Run, readings: list[Reading], covariates: Covariates, is_causal: bool = False) -> Applied:
    """Apply a run to other data. With `is_causal`, even rows that it has seen are screened by their past."""
    problem = problem_on_new_data(run.problem, readings, covariates, is_causal)
    problem.require_covariates()
    if not run.problem.spec.symbols:
        for series in range(len(readings)):
            require_same_scale(run.hmm.view(series), problem.hmm.view(series))
    return Applied(run, problem)


def problem_on_new_data(
    trained: Problem, readings: list[Reading], covariates: Covariates | None = None, is_causal: bool = False
) -> Problem:
    """Put a trained model on other data, which must have its cadence and outlast its lags."""
    pairs = list(zip(trained.readings, readings, strict=True))
    for old, new in pairs:
        require_same_cadence(old.series.index, new.series.index)
    fewest_values = 1 if trained.spec.are_levels.all() else 2
    if any(len(reading.series) < fewest_values for reading in readings):
        raise InputError("a model of changes needs at least two values")

    # Rows that the fit has seen are screened as it screened them, and others by their past alone.
    if is_causal:
        hindsight_to = readings[0].series.index[0]
    else:
        hindsight_to = min(_last_date_in_common(old, new) for old, new in pairs)
    informed = [_with_what_is_known(old, new) for old, new in pairs]
    problem = trained.on(informed, covariates, hindsight_to)
    if not len(problem.hmm):
        raise InputError(f"the data are too short: the model's terms use up all {len(problem.steps)} steps")
    return problem


def _with_what_is_known(trained: Reading, new: Reading) -> Reading:
    """Carry over `keep_all` and, for the fit's own series, its declarations, blanks and evidence."""
    options = replace(new.options, keep_all=trained.options.keep_all or new.options.keep_all)
    if not shares_values(trained, new):
        return replace(new, options=options)
    blanks = [reading.blanks for reading in (trained, new) if reading.blanks is not None]
    no_dates = new.series.index[:0]
    return replace(
        new,
        options=trained.options.with_screening_of(options),
        evidence=joined_evidence(trained, new),
        blanks=no_dates.append(blanks),
    )


def _last_date_in_common(trained: Reading, new: Reading) -> Any:
    """Return the date up to which `new` repeats the training data, or its first date if it never does."""
    index = new.series.index
    if trained.series.index.name != index.name:
        return index[0]
    is_same = trained.series.reindex(index).to_numpy() == new.series.to_numpy()
    if is_same.all():
        return index[-1]
    first_difference = int(is_same.argmin())
    return index[max(first_difference - 1, 0)]
