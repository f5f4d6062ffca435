"""A trained model, frozen, on other data."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data import Reading, cadence
from regimecast.data.screening.splits import joined_evidence
from regimecast.errors import InputError
from regimecast.inference import Run
from regimecast.inference.decoding import mean_probabilities
from regimecast.inference.reweighting import pointwise
from regimecast.model import Hmm, Params, Problem, spaced, take
from regimecast.model.covariates import Covariates
from regimecast.runtime.allocator import reusing_memory

_SCORED_DRAWS, _FEWEST_TO_JUDGE = 200, 10
_TIMES_THE_MOVES, _TIMES_THE_LEVEL, _SDS_FROM_THE_LEVEL = 12, 4, 6


@dataclass(frozen=True, eq=False, repr=False)
class Applied:
    """Tables are by date. Only `filtered` and `log_score` use no later row."""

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
        return self._by_regime(self._probabilities[0])

    @property
    def smoothed(self) -> pd.DataFrame:
        return self._by_regime(self._probabilities[1])

    @property
    def viterbi(self) -> pd.Series:
        hmm = self.problem.hmm
        path = hmm.viterbi(hmm.with_initial(self.run.posterior.reported_centre(self.run.hmm)))
        return pd.Series(np.array(hmm.spec.regime_names)[path], hmm.observations.index, name="viterbi")

    @cached_property
    def log_score(self) -> pd.Series:
        """Of each step's forecast from the one before, on the transformed scale."""
        hmm, chosen = self.problem.hmm, spaced(self._draws, _SCORED_DRAWS)
        by_draw = pointwise(hmm, take(self._draws, chosen), in_full=True)
        total = reduce(np.logaddexp, map(np.logaddexp.reduce, by_draw))
        scores = pd.Series(total - np.log(len(chosen)), hmm.observations.index, name="log_score")
        return scores.where(hmm.observations.is_observed.any(axis=1))

    @property
    def screening(self) -> list[str]:
        """What was excluded, capped or doubted, in words."""
        return [flag.detail for flag in self.problem.flags]

    @property
    def warnings(self) -> list[str]:
        """What to know of the newest data before acting."""
        return self.problem.troubles

    @property
    def table(self) -> pd.DataFrame:
        probabilities = self.filtered.add_prefix("filtered_"), self.smoothed.add_prefix("smoothed_")
        parts: list[Any] = [
            self.problem.observations.as_read.rename("value"),
            *probabilities,
            self.viterbi,
            self.log_score,
        ]
        return pd.concat(parts, axis="columns", sort=False).rename_axis("date")

    def _by_regime(self, probabilities: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(
            probabilities, self.problem.observations.index, list(self.problem.spec.regime_names), copy=True
        )

    def __repr__(self) -> str:
        return f"<A frozen model on {len(self.problem.hmm):,} steps of {self.problem.title}>"


def apply(run: Run, readings: list[Reading], covariates: Covariates, is_causal: bool = False) -> Applied:
    """`is_causal` screens even the rows that the fit has seen by their past alone."""
    spec = run.problem.spec
    problem = screened_for(run.problem, readings, covariates, is_causal)
    problem.require_covariates()
    for n in range(len(readings) * (not spec.symbols)):
        _require_same_scale(run.hmm.view(n), problem.hmm.view(n))
    return Applied(run, problem)


def screened_for(
    trained: Problem, readings: list[Reading], covariates: Covariates | None = None, is_causal: bool = False
) -> Problem:
    """Put a trained model on other data, which must have its cadence and outlast its lags."""
    for ours, theirs in zip(trained.readings, readings, strict=True):
        _require_same_cadence(ours.series.index, theirs.series.index)
    readings = list(map(_with_what_is_known, trained.readings, readings))
    if min(len(each.series) for each in readings) < 1 + (~trained.spec.are_levels).any():
        raise InputError("a model of changes needs at least two values")
    known = readings[0].series.index[0] if is_causal else min(map(_same_until, trained.readings, readings))
    problem = trained.on(readings, covariates, known)
    if not len(problem.hmm):
        raise InputError(f"the data are too short: the model's terms use up all {len(problem.steps)} steps")
    return problem


def shares_values(ours: Reading, theirs: Reading) -> bool:
    """Whether these are the same series, going by the dates that both have."""
    if ours.series.index.name != theirs.series.index.name:
        return False
    own, other = ours.series.align(theirs.series, join="inner")
    return len(own) > 1 and bool(np.isclose(own, other, rtol=1e-6, atol=0).mean() > 0.9)


def _with_what_is_known(ours: Reading, theirs: Reading) -> Reading:
    """The fit's own series keeps its declarations, blanks and proof. Any series keeps `keep_all`."""
    options = replace(theirs.options, keep_all=ours.options.keep_all or theirs.options.keep_all)
    if not shares_values(ours, theirs):
        return replace(theirs, options=options)
    blanks = [each.blanks for each in (ours, theirs) if each.blanks is not None]
    return replace(
        theirs,
        options=ours.options.screening_as(options),
        evidence=joined_evidence(ours, theirs),
        blanks=theirs.series.index[:0].append(blanks),
    )


def _same_until(ours: Reading, theirs: Reading) -> Any:
    """Rows that the fit has seen are screened as it screened them, and others by their past alone."""
    index = theirs.series.index
    if ours.series.index.name != index.name:
        return index[0]
    is_same = ours.series.reindex(index).to_numpy() == theirs.series.to_numpy()
    return index[max(int(np.r_[is_same, False].argmin()) - 1, 0)]


def _require_same_cadence(ours: pd.Index, theirs: pd.Index) -> None:
    trained, new = cadence(ours), cadence(theirs)
    if (
        trained.step_seconds
        and new.step_seconds
        and len(theirs) > 3
        and not 0.6 < new.step_seconds / trained.step_seconds < 1.6
    ):
        raise InputError(
            f"the model has a step each {trained.unit}, but these data have a value each {new.unit}"
        )


def _require_same_scale(trained: Hmm, new: Hmm) -> None:
    data = trained.observations
    ours, theirs = (x.observations.in_full.modelled.dropna() for x in (trained, new))
    if data.transform.is_level:
        limit = (
            max(np.log(_TIMES_THE_LEVEL), 3 * ours.std())
            if data.transform.takes_log
            else _SDS_FROM_THE_LEVEL * ours.std()
        )
        what, usual = "level", data.transform.to_units([ours.median(), theirs.median()])
        is_other = abs(theirs.median() - ours.median()) > limit
        is_other |= (
            not data.transform.takes_log
            and len(theirs) >= _FEWEST_TO_JUDGE
            and 0 < theirs.std() < ours.std() / 80
        )
    else:
        what, usual = "move", np.array([_usual_size(ours), _usual_size(theirs)])
        is_other = len(theirs) >= _FEWEST_TO_JUDGE and usual.max() > _TIMES_THE_MOVES * usual.min()
    if is_other:
        raise InputError(
            f"these data are on another scale: their usual {what} is {usual[1]:.3g}, "
            f"and the model's {usual[0]:.3g}. "
            "Convert them to its units, or fit them afresh"
        )


def _usual_size(moves: pd.Series) -> float:
    """The mean size, less the two largest, since a crash is no change of scale."""
    return float(moves.abs().sort_values().iloc[:-2].mean())
