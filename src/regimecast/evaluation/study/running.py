"""A whole study: assets by regime, and a rule against its yardsticks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from regimecast.arguments import whole
from regimecast.data import TRANSFORMS, Reading, cadence, screen
from regimecast.data.screening.account import doubts_between, flags, newest_set_aside
from regimecast.data.screening.reasons import POSSIBLE_CHANGE_OF_UNITS, POSSIBLE_SPLIT
from regimecast.data.screening.steps import Moves, rows_of
from regimecast.data.series.auto_transform import is_named_a_yield, looks_like_returns
from regimecast.data.series.declarations import is_declared
from regimecast.errors import InputError
from regimecast.evaluation.study import trading
from regimecast.evaluation.study.by_regime import by_regime
from regimecast.evaluation.study.timing import known_before
from regimecast.evaluation.study.trading import HINDSIGHT, RULE
from regimecast.model import INTERVAL

NAMES = {
    RULE: "the rule",
    trading.HELD: "buy and hold",
    "constant": "a constant weight",
    "volatility_target": "volatility targeting",
    HINDSIGHT: "the rule with hindsight (impossible)",
}
_FEWEST_STEPS, _LONGEST_DELAY = 2, 250
_JUMPS_IN_DOUBT = (POSSIBLE_SPLIT, POSSIBLE_CHANGE_OF_UNITS)


@dataclass(frozen=True)
class Signal:
    title: str
    regimes: tuple[str, ...]
    known: pd.Series  # the point-in-time regime, by date
    smoothed: pd.Series | None
    sample: str | None  # the notice, if it is of the sample
    zone: tuple[float, ...] = ()  # as a reading's


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    signal: Signal
    weights: pd.DataFrame  # by regime and asset
    delay: int
    cost_bp: float
    seed: int
    by_regime: pd.DataFrame  # by asset and regime
    correlations: pd.DataFrame
    returns: pd.DataFrame  # simple, after costs, by date and strategy
    acted_on: pd.Series  # the regime behind each date's position
    performance: pd.DataFrame
    notes: tuple[str, ...]
    warnings: tuple[str, ...]  # of newest prices that are left out

    @property
    def verdicts(self) -> list[str]:
        """The rule against each yardstick, by the Sharpe ratio."""
        found = []
        if len(self.weights.loc[self.acted_on.unique()].drop_duplicates()) == 1:
            return ["The rule never changed its weights, so it is untested. Start the backtest earlier."]
        for name, row in self.performance.drop([RULE, HINDSIGHT], errors="ignore").iterrows():
            lead, lower, upper = row[["sharpe_lead", "sharpe_lead_lower", "sharpe_lead_upper"]]
            verb = "beat" if lower > 0 else "lost to" if upper < 0 else "cannot be told from"
            found.append(
                f"The rule {verb} {NAMES[str(name)]}: "
                f"its Sharpe ratio is {abs(lead):.2f} {'higher' if lead > 0 else 'lower'} "
                f"({INTERVAL:.0%}: {lower:+.2f} to {upper:+.2f}), "
                f"and its return {abs(100 * row['return_lead']):.1f} "
                f"points a year {'higher' if row['return_lead'] > 0 else 'lower'}."
            )
        return found


def run(
    signal: Signal,
    assets: Sequence[Reading],
    weights: Mapping[str, Any] | None,
    delay: int,
    cost_bp: float,
    seed: int,
) -> Study:
    delay, names = whole(delay, "the delay", 0, _LONGEST_DELAY), [str(each.series.name) for each in assets]
    if not (isinstance(cost_bp, Real) and 0 <= cost_bp < 10_000):
        raise InputError(f"the cost must be in basis points, zero or more, not {cost_bp!r}")
    zones = [(set(signal.zone), set(each.zone)) for each in assets if cadence(each.series.index).is_intraday]
    if cadence(signal.known.index).is_intraday and not all(a <= b or b <= a for a, b in zones):
        raise InputError(
            "the backtest and the assets must keep the same clock: convert them to one time zone"
        )
    rule = _rule(weights, signal.regimes, names)
    wealth, screened = {}, {}
    for name, asset in zip(names, assets, strict=True):
        wealth[name], screened[name] = _wealth(asset)
    years = {name: cadence(x.index).year for name, x in wealth.items()}
    known = {name: known_before(signal.known, x.index, delay).dropna() for name, x in wealth.items()}
    own = {name: x.pct_change()[known[name].index] for name, x in wealth.items()}

    closes = wealth[names[0]].index
    held = [name for name in names if name == names[0] or rule[name].any()]
    prices = pd.DataFrame(
        {
            name: wealth[name].reindex(closes, method="ffill").where(closes <= wealth[name].index[-1])
            for name in held
        }
    )
    _require_one_calendar(closes, {name: wealth[name].index for name in held[1:]})
    history = prices.pct_change().dropna()
    acted_on = known[names[0]].reindex(history.index).dropna().rename("regime")
    short = [name for name in names if len(known[name]) < _FEWEST_STEPS]
    short += held[1:] if len(acted_on) < _FEWEST_STEPS else []
    if short:
        raise InputError(f"{short[0]} and the backtest have too few dates in common")
    _require_settled(screened, own)

    def positions_by(regimes: pd.Series) -> pd.DataFrame:
        """Each asset's return is earned by what was known in time on its own calendar."""
        timed = {name: known_before(regimes, wealth[name].index, delay) for name in held}
        columns = {
            name: x.map(rule[name]).reindex(acted_on.index, method="bfill") for name, x in timed.items()
        }
        return pd.DataFrame(columns).fillna(0)

    positions = {RULE: positions_by(signal.known)}
    positions |= trading.yardsticks(positions[RULE], history, delay)
    if signal.smoothed is not None:
        positions[HINDSIGHT] = positions_by(signal.smoothed)
    results = {
        name: trading.traded(x, history.loc[acted_on.index], cost_bp / 1e4) for name, x in positions.items()
    }
    returns, labels = (pd.concat(x, axis="columns", sort=True) for x in (own, known))
    late = [
        f"The rule's period is cut short by {name}."
        for name in held
        if prices[name][known[names[0]].index].hasnans
    ]
    return Study(
        signal,
        rule[held],
        delay,
        float(cost_bp),
        seed,
        *by_regime(returns, labels, signal.regimes, years, seed),
        pd.DataFrame({name: each["return"] for name, each in results.items()}).rename_axis("date"),
        acted_on,
        trading.performance(results, years[names[0]], seed),
        (*late, *(f"{name}: {note}" for name in names for note in _notes(screened[name]))),
        tuple(f"{name}: {x}" for name, each in screened.items() if each for x in newest_set_aside(each)),
    )


def _rule(weights: Mapping[str, Any] | None, regimes: Sequence[str], assets: Sequence[str]) -> pd.DataFrame:
    """A bare number is the first asset's weight. By default that is held in every regime but the last."""
    given = {name: float(name != regimes[-1]) for name in regimes} if weights is None else weights
    if not isinstance(given, Mapping) or given.keys() != set(regimes):
        raise InputError(f"give a weight for each regime, and for no other: {', '.join(regimes)}")
    rows: list[Any] = [
        given[name] if isinstance(given[name], Mapping) else {assets[0]: given[name]} for name in regimes
    ]
    for asset, weight in (item for row in rows for item in row.items()):
        if asset not in assets:
            raise InputError(f"a weight names {asset!r}, but the assets are {', '.join(assets)}")
        if not (isinstance(weight, Real) and abs(float(weight)) <= 10):
            raise InputError(
                f"a weight is a share of the capital from -10 to 10, such as 0.6, not {weight!r}"
            )
    return pd.DataFrame(rows, list(regimes), list(assets), float).fillna(0)


def _require_one_calendar(closes: pd.Index, others: Mapping[str, pd.Index]) -> None:
    for name, own in others.items():
        shared = slice(max(own[0], closes[0]), min(own[-1], closes[-1]))
        ours, theirs = (index.to_series().loc[shared].index for index in (closes, own))
        if len(ours.intersection(theirs)) < 0.6 * max(len(ours), len(theirs)):
            raise InputError(
                f"{name} has other dates than the first asset, so the two cannot be held together"
            )


def _wealth(asset: Reading) -> tuple[pd.Series, Reading | None]:
    """What one unit in it grew to at each close, and its screened prices unless it holds returns."""
    name, values = asset.series.name, asset.series
    if looks_like_returns(values.to_numpy()):
        if values.min() <= -1 or values.abs().median() > 0.15:
            raise InputError(f"{name} seems to hold returns in percent: give prices, or returns as fractions")
        declared = (*(asset.options.splits or ()), *(asset.options.exclude or ()))
        return (1 + values[~is_declared(declared, values.index)]).cumprod(), None
    screened = screen(asset, TRANSFORMS["log-return"])
    rows = rows_of(screened)
    if is_named_a_yield(asset) or (rows["trusted"] <= 0).any():
        raise InputError(f"{name} is not a price, so it has no returns: for bonds, give a fund or an index")
    moves = Moves.of(rows, TRANSFORMS["log-return"]).sizes
    return np.exp(moves.fillna(0).cumsum()), screened


def _notes(screened: Reading | None) -> list[str]:
    if screened is None:
        return ["Its values were taken as simple returns."]
    return [flag.detail for flag in flags(screened)]


def _require_settled(screened: Mapping[str, Reading | None], returns: Mapping[str, pd.Series]) -> None:
    """A split that is counted as a return, or a crash that is not, would falsify the whole study."""
    questions = []
    for name, asset in screened.items():
        if asset is None:
            continue
        closes = asset.series.index
        first = closes[closes.searchsorted(returns[name].index[0]) - 1]
        after_first = asset.unthinned.index[asset.unthinned.index > first][0]
        for doubt in doubts_between(asset, after_first, returns[name].index[-1], *_JUMPS_IN_DOUBT):
            date = doubt.dates[0]
            own = f"{name}={date}" if len(screened) > 1 else date
            advice = f"--split {own}" if doubt.reason == POSSIBLE_SPLIT else "its units converted,"
            questions.append(f"{name}'s jump on {date} needs {advice} or --real {own}")
    if questions:
        raise InputError(
            f"closes alone cannot tell a real move from a split or other units: {'; '.join(questions)}"
        )
