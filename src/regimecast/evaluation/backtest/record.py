"""Walking the models forward side by side, and writing down what each said. It can be resumed."""

import hashlib
import io
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
from numpy import ndarray
from scipy.special import logsumexp

from regimecast import markov
from regimecast.evaluation.backtest.scores import HORIZONS, MEASURES, PATHS, Targets
from regimecast.evaluation.walk_forward import Day, Refit, WalkForward
from regimecast.forecast import risk
from regimecast.forecast.forecaster import ignores_the_level, regimes_follow_values
from regimecast.forecast.origin import Origin
from regimecast.inference.question import CONFIDENCES
from regimecast.model.simulation import Paths, continue_paths
from regimecast.progress import Progress
from regimecast.runtime import parallel
from regimecast.runtime.files import write_file

type Record = dict[str, ndarray]  # by step of the regime model

REGIMES, FORECASTER, ONE_REGIME = "regimes", "regimecast", "one regime"
LABEL_RULES = ("regimecast", "powers of A", "long-run shares")
_SECONDS_BETWEEN_CHECKPOINTS, _RISK_DRAWS, _RISK_POINTS = 5, 100, 201
_DAYS_TOGETHER, _DAYS_AHEAD = 8, 128  # that are simulated at once, and that the walks may lead by


@dataclass(frozen=True, eq=False)
class Recorder:
    walks: dict[str, WalkForward]  # the regime model's, then any whose forecasts are scored
    first: int
    targets: Targets | None  # None if no forecasts are scored
    checkpoint: Path | None

    def run(self, progress: Progress) -> Record:
        record, size = self._resume() or self._blank(), len(self.walks[REGIMES].hmm)
        done, saved_at = int(record["done"]), time.monotonic()
        progress("Walking forward", done - self.first, size - self.first)
        days = (
            dict(zip(self.walks, x, strict=True))
            for x in zip(*(self._days(name, record) for name in self.walks), strict=True)
        )
        # Refits run mostly without the GIL, and scoring mostly with it, so the two overlap well.
        for together in batched(parallel.ahead(days, _DAYS_AHEAD) if self.targets else days, _DAYS_TOGETHER):
            self._write(record, together)
            record["done"] = np.array(together[-1][REGIMES].step + 1)
            if self.checkpoint and time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save(self.checkpoint, record)
                saved_at = time.monotonic()
            progress("Walking forward", int(record["done"]) - self.first, size - self.first)
        return record

    @property
    def _scored(self) -> dict[str, str]:
        """The walk behind each forecast of ours. A model of one regime is not set against itself."""
        ours = {FORECASTER: FORECASTER if FORECASTER in self.walks else REGIMES}
        return ours | ({ONE_REGIME: ONE_REGIME} if ONE_REGIME in self.walks else {})

    def _offset(self, name: str) -> int:
        """Lags use up a model's first steps, so its own count runs this far behind the regime model's."""
        return len(self.walks[REGIMES].hmm) - len(self.walks[name].hmm)

    def _days(self, name: str, record: Record) -> Iterator[Day]:
        """A refit depends only on its date, so repeating the latest restores the walk exactly."""
        walk, offset, done = self.walks[name], self._offset(name), int(record["done"])
        refits = record[f"{name} refits"]
        refit = walk.refit(max([self.first - 1, *np.flatnonzero(refits[:done])]) - offset)
        refits[refit.step + offset] = _code(refit)
        for day in walk.days(refit):
            if day.refit.step == day.step:
                refits[day.step + offset] = _code(day.refit)
            if day.step + offset >= done:
                yield day

    def _blank(self) -> Record:
        hmm, horizons = self.walks[REGIMES].hmm, len(HORIZONS)
        size, count = len(hmm), hmm.spec.regimes
        shapes: dict[str, tuple[int, ...]] = {"probabilities": (count,), "one step": (2,)}
        if self.targets:
            shapes |= {f"{name} scores": (horizons, len(MEASURES)) for name in self._scored}
            shapes |= {"labels": (len(LABEL_RULES), horizons, count), "powers of A event": (horizons,)}
            shapes |= {} if self.targets.is_level else {"risk": (len(risk.SIDES), len(CONFIDENCES), 2)}
        record = {name: np.full((size, *shape), np.nan) for name, shape in shapes.items()}
        record |= {f"{name} refits": np.zeros(size, np.int8) for name in self.walks}
        return record | {"done": np.array(self.first)}

    def _fingerprint(self, steps: int) -> str:
        """Of all that the first `steps` rows of the record depend on, outcomes aside."""
        digest = hashlib.sha256(repr((self.first, self.targets and self.targets.thresholds)).encode())
        for name, walk in self.walks.items():
            hmm = walk.hmm[: steps - self._offset(name)]
            digest.update(repr((hmm.spec, walk.seed, walk.window, hmm.observations.date_of(-1))).encode())
            digest.update(hmm.observations.values.tobytes() + hmm.observations.uncapped.tobytes())
            digest.update(b"".join(column.tobytes() for column in hmm.exogenous.values()))
        return digest.hexdigest()

    def _save(self, checkpoint: Path, record: Record) -> None:
        seen = min(int(record["done"]) + HORIZONS[-1], len(record["probabilities"]))
        marks = {"seen": np.array(seen), "fingerprint": np.array(self._fingerprint(seen))}
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **record, **marks)
        write_file(checkpoint, buffer.getvalue())

    def _resume(self) -> Record | None:
        """The saved rows, if the data have at most grown since. A damaged checkpoint is none."""
        if self.checkpoint is None:
            return None
        with (
            suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile),
            np.load(self.checkpoint) as saved,
        ):
            record, seen = self._blank(), int(saved["seen"])
            if saved["fingerprint"] == self._fingerprint(seen):
                scored = max(
                    min(int(saved["done"]), seen - HORIZONS[-1]) - self.first, 0
                )  # later outcomes may be new
                done = self.first + scored - scored % _DAYS_TOGETHER
                for name in record.keys() - {"done"}:
                    record[name][:done] = saved[name][:done]
                return record | {"done": np.array(done)}
        return None

    def _write(self, record: Record, together: Sequence[dict[str, Day]]) -> None:
        forecaster, steps = self._scored[FORECASTER], [days[REGIMES].step for days in together]
        for step, days in zip(steps, together, strict=True):
            record["probabilities"][step] = days[REGIMES].posterior.probabilities(self.walks[REGIMES].hmm)
            if not ignores_the_level(self.walks[forecaster].hmm.spec):
                record["one step"][step] = self._one_step(forecaster, days[forecaster])
        if self.targets is None:
            return
        seed = self.walks[REGIMES].seed_at(steps[0] - 1)
        for name, model in reversed(self._scored.items()):
            rng = np.random.default_rng(seed)  # shared luck cancels out of the difference
            hmm = self.walks[model].hmm
            futures = self._simulate(model, together, rng)
            for step, days, future in zip(steps, together, futures, strict=True):
                scores = self.targets.score(step, future.values, partial(future.log_density, HORIZONS - 1))
                is_known = name == FORECASTER and not hmm.spec.is_joint
                exact = (
                    record["one step"][step] if is_known else self._one_step(model, days[model], alone=True)
                )
                scores[0, [MEASURES.index("log_score"), MEASURES.index("pit")]] = exact
                record[f"{name} scores"][step] = scores
        for step, days, regimes in zip(
            steps, together, self._regime_paths(together, futures, rng), strict=True
        ):
            if "risk" in record:
                record["risk"][step] = self._risk(step, self._origin(forecaster, days[forecaster]))
            self._write_odds(record, step, self._origin(REGIMES, days[REGIMES]), regimes[:, HORIZONS - 1])

    def _simulate(
        self, name: str, together: Sequence[dict[str, Day]], rng: np.random.Generator
    ) -> list[Paths]:
        starts = [self._origin(name, days[name]).start(PATHS, rng) for days in together]
        return continue_paths(self.walks[name].hmm, starts, HORIZONS[-1], rng)

    def _regime_paths(
        self, together: Sequence[dict[str, Day]], futures: Sequence[Paths], rng: np.random.Generator
    ) -> list[ndarray]:
        """Give each day's regimes ahead as `forecast` would, where `futures` are its paths of values."""
        if FORECASTER not in self.walks:
            return [paths.regimes for paths in futures]
        if not regimes_follow_values(self.walks[REGIMES].hmm.spec):
            return [paths.regimes for paths in self._simulate(REGIMES, together, rng)]
        origins = [self._origin(REGIMES, days[REGIMES]) for days in together]
        return [origin.label(paths, rng) for origin, paths in zip(origins, futures, strict=True)]

    def _risk(self, step: int, eve: Origin) -> ndarray:
        rng = np.random.default_rng(self.walks[REGIMES].seed_at(step - 1))
        return risk.exact(eve.thinned(_RISK_DRAWS, rng), CONFIDENCES, _RISK_POINTS)

    def _write_odds(self, record: Record, step: int, origin: Origin, labels: ndarray) -> None:
        hmm, spec, weights = origin.hmm, origin.hmm.spec, origin.particles.weights
        mean = {name: np.tensordot(weights, draws, 1) for name, draws in origin.particles.draws.items()}
        now = hmm.dynamics.by_regime(weights @ origin.particles.filtered)
        powers = np.array([now @ markov.n_step(mean["A"], n) for n in HORIZONS])
        long_run = now @ markov.n_step(mean["A"], 2**20) if spec.is_one_way else markov.stationary(mean["A"])
        odds = np.eye(spec.regimes)[labels].mean(axis=0), powers, long_run + 0 * powers
        record["labels"][step] = odds
        if self.targets and self.targets.is_level and spec.has_fixed_distributions:
            below = spec.margin.cdf(hmm.emission.marginal(mean, 0), {"y": self.targets.thresholds}).T
            record["powers of A event"][step] = 1 - (powers * below).sum(axis=1)

    def _one_step(self, name: str, day: Day, alone: bool = False) -> tuple[float, float]:
        """The log score, of all series or the first `alone`, and the first's PIT. Both are exact."""
        if np.isnan(self.walks[name].hmm.observations.values[day.step]).all():
            return np.nan, np.nan
        if self.walks[name].hmm.spec.symbols:
            return day.move.log_score, np.nan
        before, today, log_score = (
            day.move.before,
            self.walks[name].hmm[day.step : day.step + 1],
            day.move.log_score,
        )
        today = dict(today.steps_in_full()).get(0, today)
        chances, view = before.weights[:, None] * day.move.predicted, today.view()
        if alone and today.spec.is_joint:
            densities = view.log_emission(np, today.emission.marginal(before.draws, 0), view.data)
            log_score = float(logsumexp(densities[..., 0], b=chances))
        is_seen = today.observations.is_observed[0, 0]
        return log_score, float((chances * today.pits(before.draws)[:, 0]).sum()) if is_seen else np.nan

    def _origin(self, name: str, day: Day) -> Origin:
        """Give the model as it stood on the step before `day`."""
        return Origin.in_the_past(self.walks[name].hmm, day.before.reported, day.step - 1, HORIZONS[-1])


def _code(refit: Refit) -> int:
    """Two if it was bagged and one if not; negative if it did not converge."""
    return (2 if refit.posterior.bagged else 1) * (1 if refit.converged else -1)
