"""From each day's scores to the tables of a backtest."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.evaluation.backtest.breaches import breach_table, risk_columns
from regimecast.evaluation.backtest.record import FORECASTER, LABEL_RULES, Record
from regimecast.evaluation.backtest.scores import HORIZONS, MEASURES, Targets
from regimecast.evaluation.significance import difference
from regimecast.model import TAILS, Hmm

_BINS = 10


@dataclass(frozen=True, eq=False)
class Scores:
    """A `lead` is how much better regimecast did than that row's model; a negative one is a loss."""

    values: pd.DataFrame  # horizon, model, days, log_score, crps, coverage_90; *_lead and *_p for both scores
    pit: pd.DataFrame  # horizon, model, bin (its centre), share
    brier: pd.DataFrame  # question ("event" or "label"), horizon, model, days, brier, brier_lead, brier_p
    reliability: pd.DataFrame  # question, horizon, model, forecast, observed, count
    daily: pd.DataFrame  # each model's one-step log score, by date
    breaches: pd.DataFrame | None  # of one-step value at risk, for changes
    regime_forecasts: dict[
        int, pd.DataFrame
    ]  # by horizon: regimes' probabilities, by the date of the forecast


def tabulate(
    record: Record, baselines: Mapping[str, ndarray], targets: Targets, first: int, hmm: Hmm
) -> Scores:
    data = hmm.observations
    scores = {name.removesuffix(" scores"): x for name, x in record.items() if name.endswith(" scores")}
    scores, index, breaches = scores | dict(baselines), data.index, None
    if "risk" in record:
        pits = {name: each[:, 0, MEASURES.index("pit")] for name, each in scores.items()}
        breaches = breach_table(risk_columns(record["risk"], data), pits)
    values, pit, brier, reliability = [], [], [], []
    is_scored = ~np.isnan(scores[FORECASTER][:, 0, MEASURES.index("pit")])
    for n, horizon in enumerate(HORIZONS.tolist()):
        steps = first + np.flatnonzero(~np.isnan(targets.outcomes[first:, n]) & is_scored[first:])
        if len(steps) < 2:
            continue
        for name, each in scores.items():
            (log_score, crps, chances, _), ours = each[steps, n].T, scores[FORECASTER][steps, n].T
            key = {"horizon": horizon, "model": name}
            values.append(
                key
                | {"days": len(steps), "coverage_90": np.mean((chances >= TAILS[0]) & (chances <= TAILS[1]))}
                | _versus("log_score", log_score, ours[0] - log_score, horizon)
                | _versus("crps", crps, crps - ours[1], horizon)
            )
            shares = np.histogram(chances.clip(0, 1), _BINS, (0, 1))[0] / len(steps)
            pit += [key | {"bin": (b + 0.5) / _BINS, "share": share} for b, share in enumerate(shares)]
        questions = {
            "event": _event(record, scores, targets, steps, n),
            "label": _label(record, steps[1:], n),
        }
        for question, (happened, forecasts) in questions.items():
            errors = {name: ((chances - happened) ** 2).sum(axis=1) for name, chances in forecasts.items()}
            for name, error in errors.items():
                key = {"question": question, "horizon": horizon, "model": name}
                brier.append(
                    key | {"days": len(error)} | _versus("brier", error, error - errors[FORECASTER], horizon)
                )
                reliability += [key | row for row in _reliability(forecasts[name].ravel(), happened.ravel())]
    daily = pd.DataFrame({name: each[first:, 0, 0] for name, each in scores.items()}, index[first:])
    daily = daily[(is_scored & ~np.isnan(targets.outcomes[:, 0]))[first:]]
    regime_forecasts = {
        horizon: pd.DataFrame(
            record["labels"][first:, 0, n], index[first - 1 : -1], list(hmm.spec.regime_names)
        )
        for n, horizon in enumerate(HORIZONS.tolist())
    }
    return Scores(
        values=pd.DataFrame(values),
        pit=pd.DataFrame(pit),
        brier=pd.DataFrame(brier),
        reliability=pd.DataFrame(reliability),
        daily=daily,
        breaches=breaches,
        regime_forecasts=regime_forecasts,
    )


def _versus(measure: str, own: ndarray, leads: ndarray, horizon: int) -> dict[str, float]:
    lead = difference(leads, horizon)
    return {measure: own.mean(), f"{measure}_lead": lead.mean, f"{measure}_p": lead.p_value}


def _event(
    record: Record, scores: Mapping[str, ndarray], targets: Targets, steps: ndarray, n: int
) -> tuple[ndarray, dict[str, ndarray]]:
    happened, horizon = targets.event(targets.outcomes)[:, n].astype(float), HORIZONS[n]
    known = np.maximum(steps - horizon, 0)  # the latest forecast whose outcome was in
    forecasts = {name: each[steps, n, -1] for name, each in scores.items()} | {
        "no change": happened[known],
        "long-run shares": happened.cumsum()[known] / (known + 1),
        "powers of A": record["powers of A event"][steps, n],
    }
    return happened[steps, None], {name: x[:, None] for name, x in forecasts.items() if np.isfinite(x).all()}


def _label(record: Record, steps: ndarray, n: int) -> tuple[ndarray, dict[str, ndarray]]:
    """Self-consistency: the true regime is never seen, so the target is the label given on the day."""
    probabilities = record["probabilities"]
    labels = np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
    forecasts = {rule: record["labels"][steps, r, n] for r, rule in enumerate(LABEL_RULES)}
    return labels[steps - 1 + HORIZONS[n]], forecasts | {"no change": labels[steps - 1]}


def _reliability(chances: ndarray, happened: ndarray) -> Iterator[dict[str, Any]]:
    bins = np.minimum((chances * _BINS).astype(int), _BINS - 1)
    for chosen in (bins == b for b in np.unique(bins)):
        yield {"forecast": chances[chosen].mean(), "observed": happened[chosen].mean(), "count": chosen.sum()}
