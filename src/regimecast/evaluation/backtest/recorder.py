"""Walking the models forward side by side, and writing down what each said. It can be resumed."""

import hashlib
import io
import time
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.evaluation.backtest.one_step import score_one_step
from regimecast.evaluation.backtest.record import (
    FORECASTER,
    LABEL_RULES,
    ONE_REGIME,
    REGIMES,
    Record,
    refit_code,
)
from regimecast.evaluation.backtest.scores import HORIZONS, LOG_SCORE, MEASURES, PATHS, PIT, Targets
from regimecast.evaluation.walk_forward import Day, Refit, WalkForward
from regimecast.forecast import risk
from regimecast.forecast.forecaster import ignores_the_level, regimes_follow_values
from regimecast.forecast.origin import Origin
from regimecast.inference.forecast_request import CONFIDENCES
from regimecast.model.simulation import Paths, continue_paths
from regimecast.progress import Progress
from regimecast.runtime import parallel
from regimecast.runtime.files import write_file

type _Days = dict[str, Day]  # It holds one step of every walk, by the model's name.

_SECONDS_BETWEEN_CHECKPOINTS = 5
_RISK_DRAWS = 100
_RISK_POINTS = 201
_DAYS_PER_BATCH = 8  # The paths of this many days are simulated at once.
_DAYS_AHEAD = 128  # The walks may lead the scoring by this many days.
_LONG_RUN_STEPS = 2**20


@dataclass(frozen=True, eq=False)
class Recorder:
    """The maker of a backtest's record.

    Attributes:
        walks: The regime model's walk, and then those of any models whose forecasts are scored.
        first: The first step of the backtest.
        targets: What the forecasts aim at, or None if no forecasts are scored.
        checkpoint: The file in which progress is saved, if any.
    """

    walks: dict[str, WalkForward]
    first: int
    targets: Targets | None
    checkpoint: Path | None

    def run(self, progress: Progress) -> Record:
        """Walk to the end of the data, from the checkpoint if it is usable."""
        record = self._resume() or self._blank()
        total = len(self.walks[REGIMES].hmm) - self.first
        saved_at = time.monotonic()
        progress("Walking forward", int(record["done"]) - self.first, total)
        days = self._all_days(record)
        if self.targets:
            # Refits run mostly without the GIL, and scoring mostly with it, so the two overlap well.
            days = parallel.ahead(days, _DAYS_AHEAD)
        for batch in batched(days, _DAYS_PER_BATCH):
            self._write_calls(record, batch)
            if self.targets:
                self._write_forecasts(record, batch, self.targets)
            record["done"] = np.array(batch[-1][REGIMES].step + 1)
            if self.checkpoint and time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save(self.checkpoint, record)
                saved_at = time.monotonic()
            progress("Walking forward", int(record["done"]) - self.first, total)
        return record

    @property
    def _forecasting_walk(self) -> str:
        """Return the name of the walk that makes our forecasts."""
        return FORECASTER if FORECASTER in self.walks else REGIMES

    def _offset(self, name: str) -> int:
        """Return how far a model's count of steps is behind the regime model's, since lags use up some."""
        return len(self.walks[REGIMES].hmm) - len(self.walks[name].hmm)

    def _blank(self) -> Record:
        """Make a record with nothing written in it."""
        hmm = self.walks[REGIMES].hmm
        regimes = hmm.spec.regimes
        shapes: dict[str, tuple[int, ...]] = {"probabilities": (regimes,), "one step": (2,)}
        if self.targets:
            shapes[f"{FORECASTER} scores"] = (len(HORIZONS), len(MEASURES))
            if ONE_REGIME in self.walks:
                shapes[f"{ONE_REGIME} scores"] = (len(HORIZONS), len(MEASURES))
            shapes["labels"] = (len(LABEL_RULES), len(HORIZONS), regimes)
            shapes["powers of A event"] = (len(HORIZONS),)
            if not self.targets.is_level:
                shapes["risk"] = (len(risk.SIDES), len(CONFIDENCES), 2)
        record = {name: np.full((len(hmm), *shape), np.nan) for name, shape in shapes.items()}
        for name in self.walks:
            record[f"{name} refits"] = np.zeros(len(hmm), np.int8)
        record["done"] = np.array(self.first)
        return record

    # Walking

    def _all_days(self, record: Record) -> Iterator[_Days]:
        """Yield the steps that are not yet written, for all the walks together."""
        walks = [self._days(name, record) for name in self.walks]
        for days in zip(*walks, strict=True):
            yield dict(zip(self.walks, days, strict=True))

    def _days(self, name: str, record: Record) -> Iterator[Day]:
        """Yield one walk's steps that are not yet written, and record its refits."""
        walk = self.walks[name]
        offset = self._offset(name)
        done = int(record["done"])
        codes = record[f"{name} refits"]

        def note(refit: Refit) -> None:
            codes[refit.step + offset] = refit_code(refit.converged, bool(refit.posterior.bagged))

        # A refit depends only on its date, so repeating the latest restores the walk exactly.
        latest_step = max([self.first - 1, *np.flatnonzero(codes[:done])])
        latest = walk.refit(latest_step - offset)
        note(latest)
        for day in walk.days(latest):
            if day.refit.step == day.step:
                note(day.refit)
            if day.step + offset >= done:
                yield day

    def _eve(self, name: str, days: _Days) -> Origin:
        """Return a model as it stood on the step before `days`."""
        day = days[name]
        return Origin.in_the_past(self.walks[name].hmm, day.before.reported, day.step - 1, HORIZONS[-1])

    # Writing

    def _write_calls(self, record: Record, batch: Sequence[_Days]) -> None:
        """Write the regimes' probabilities and the exact one-step scores, which need no simulation."""
        forecasting_hmm = self.walks[self._forecasting_walk].hmm
        for days in batch:
            day = days[REGIMES]
            record["probabilities"][day.step] = day.posterior.probabilities(self.walks[REGIMES].hmm)
            if not ignores_the_level(forecasting_hmm.spec):
                record["one step"][day.step] = score_one_step(forecasting_hmm, days[self._forecasting_walk])

    def _write_forecasts(self, record: Record, batch: Sequence[_Days], targets: Targets) -> None:
        """Simulate the forecasts made on the eve of each day, and write their scores."""
        # Both models use the same random numbers, so that luck cancels out of the difference between them.
        seed = self.walks[REGIMES].seed_at(batch[0][REGIMES].step - 1)
        if ONE_REGIME in self.walks:
            paths = self._simulate(ONE_REGIME, batch, np.random.default_rng(seed))
            self._write_scores(record, ONE_REGIME, batch, paths, targets)
        rng = np.random.default_rng(seed)
        paths = self._simulate(self._forecasting_walk, batch, rng)
        self._write_scores(record, FORECASTER, batch, paths, targets)

        for days, regime_paths in zip(batch, self._regime_paths(batch, paths, rng), strict=True):
            if "risk" in record:
                self._write_risk(record, days)
            self._write_regime_forecasts(record, days, regime_paths, targets)

    def _write_scores(
        self, record: Record, model: str, batch: Sequence[_Days], by_day: Sequence[Paths], targets: Targets
    ) -> None:
        """Score a model's paths. At the first horizon, the log score and the PIT are the exact ones."""
        name = self._forecasting_walk if model == FORECASTER else model
        hmm = self.walks[name].hmm
        for days, paths in zip(batch, by_day, strict=True):
            step = days[REGIMES].step
            scores = targets.score(step, paths.values, partial(paths.log_density, HORIZONS - 1))
            if model == FORECASTER and not hmm.spec.is_joint:
                scores[0, [LOG_SCORE, PIT]] = record["one step"][step]
            else:
                scores[0, [LOG_SCORE, PIT]] = score_one_step(hmm, days[name], first_series_only=True)
            record[f"{model} scores"][step] = scores

    def _simulate(self, name: str, batch: Sequence[_Days], rng: np.random.Generator) -> list[Paths]:
        """Simulate a model's paths from the eve of each day."""
        starts = [self._eve(name, days).start(PATHS, rng) for days in batch]
        return continue_paths(self.walks[name].hmm, starts, HORIZONS[-1], rng)

    def _regime_paths(
        self, batch: Sequence[_Days], value_paths: Sequence[Paths], rng: np.random.Generator
    ) -> list[ndarray]:
        """Return each day's regimes ahead as `forecast` would, given its paths of values."""
        if FORECASTER not in self.walks:
            return [paths.regimes for paths in value_paths]
        if not regimes_follow_values(self.walks[REGIMES].hmm.spec):
            return [paths.regimes for paths in self._simulate(REGIMES, batch, rng)]
        eves = [self._eve(REGIMES, days) for days in batch]
        return [eve.label(paths, rng) for eve, paths in zip(eves, value_paths, strict=True)]

    def _write_risk(self, record: Record, days: _Days) -> None:
        step = days[REGIMES].step
        rng = np.random.default_rng(self.walks[REGIMES].seed_at(step - 1))
        eve = self._eve(self._forecasting_walk, days).thinned(_RISK_DRAWS, rng)
        record["risk"][step] = risk.exact(eve, CONFIDENCES, _RISK_POINTS)

    def _write_regime_forecasts(
        self, record: Record, days: _Days, regime_paths: ndarray, targets: Targets
    ) -> None:
        """Write the regimes' probabilities at each horizon, by each of the `LABEL_RULES`."""
        step = days[REGIMES].step
        eve = self._eve(REGIMES, days)
        spec = eve.hmm.spec
        weights = eve.particles.weights
        mean = {name: np.tensordot(weights, draws, 1) for name, draws in eve.particles.draws.items()}
        now = eve.hmm.dynamics.by_regime(weights @ eve.particles.filtered)

        simulated = np.eye(spec.regimes)[regime_paths[:, HORIZONS - 1]].mean(axis=0)
        by_powers = np.array([now @ markov.n_step(mean["A"], horizon) for horizon in HORIZONS])
        if eve.hmm.model.is_one_way:
            long_run = now @ markov.n_step(mean["A"], _LONG_RUN_STEPS)
        else:
            long_run = markov.stationary(mean["A"])
        record["labels"][step] = [simulated, by_powers, np.broadcast_to(long_run, by_powers.shape)]

        if targets.is_level and spec.has_fixed_distributions:
            first_series = eve.hmm.emission.marginal(mean, 0)
            below = eve.hmm.model.margin.cdf(first_series, {"y": targets.thresholds}).T
            record["powers of A event"][step] = 1 - (by_powers * below).sum(axis=1)

    # Checkpoints

    def _fingerprint(self, steps: int) -> str:
        """Digest all that the first `steps` rows of the record depend on, other than later outcomes."""
        thresholds = self.targets.thresholds if self.targets else None
        digest = hashlib.sha256(repr((self.first, thresholds)).encode())
        for name, walk in self.walks.items():
            hmm = walk.hmm[: steps - self._offset(name)]
            digest.update(repr((hmm.spec, walk.seed, walk.window, hmm.observations.date_of(-1))).encode())
            digest.update(hmm.observations.values.tobytes())
            digest.update(hmm.observations.uncapped.tobytes())
            for column in hmm.exogenous.values():
                digest.update(column.tobytes())
        return digest.hexdigest()

    def _save(self, checkpoint: Path, record: Record) -> None:
        # The rows that are done were scored against outcomes up to the longest horizon beyond them.
        seen = min(int(record["done"]) + HORIZONS[-1], len(record["probabilities"]))
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **record, seen=seen, fingerprint=self._fingerprint(seen))
        write_file(checkpoint, buffer.getvalue())

    def _resume(self) -> Record | None:
        """Load the checkpoint. Return None if it is missing, damaged or of other data."""
        if self.checkpoint is None:
            return None
        try:
            with np.load(self.checkpoint) as saved:
                return self._restore(dict(saved))
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None

    def _restore(self, saved: Record) -> Record | None:
        """Keep the saved rows that are still right, if the data have at most grown since."""
        seen = int(saved["seen"])
        if saved["fingerprint"] != self._fingerprint(seen):
            return None
        # Rows near the end of the saved data may have new outcomes.
        complete = min(int(saved["done"]), seen - HORIZONS[-1])
        # A batch shares its random numbers, so only whole batches are kept.
        batches = max(complete - self.first, 0) // _DAYS_PER_BATCH
        done = self.first + batches * _DAYS_PER_BATCH
        record = self._blank()
        for name in record.keys() - {"done"}:
            record[name][:done] = saved[name][:done]
        record["done"] = np.array(done)
        return record
