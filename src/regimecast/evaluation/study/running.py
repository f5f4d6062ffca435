"""A whole study: assets by regime, and a rule against its yardsticks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import pandas as pd

from regimecast.arguments import whole
from regimecast.data import Reading, cadence
from regimecast.errors import InputError
from regimecast.evaluation.study import trading
from regimecast.evaluation.study.assets import Asset, require_no_doubtful_jumps, require_same_calendar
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
_FEWEST_STEPS = 2
_LONGEST_DELAY = 250
_BASIS_POINTS = 10_000


@dataclass(frozen=True)
class Signal:
    """A history of regimes that a rule can trade on.

    Attributes:
        title: The name of the series behind it.
        regimes: The regimes' names, in order.
        known: The point-in-time regime, by date.
        smoothed: The regime with hindsight, by date, if that was kept.
        sample: The notice to show if the series is the bundled sample.
        zone: The UTC offsets of its dates, as a reading has them.
    """

    title: str
    regimes: tuple[str, ...]
    known: pd.Series
    smoothed: pd.Series | None
    sample: str | None
    zone: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The result of a study.

    Attributes:
        signal: The regimes that were traded on.
        weights: The rule's weights, by regime and asset.
        delay: The number of closes between a signal and its trade.
        cost_bp: The cost of trading, in basis points.
        seed: The seed of the bootstrap.
        by_regime: The figures of each asset in each regime.
        correlations: The correlation of each pair of assets in each regime.
        returns: The simple returns after costs, by date and strategy.
        acted_on: The regime behind each date's position.
        performance: The figures of each strategy.
        notes: Remarks on the assets' data.
        warnings: Remarks on newest prices that are left out.
    """

    signal: Signal
    weights: pd.DataFrame
    delay: int
    cost_bp: float
    seed: int
    by_regime: pd.DataFrame
    correlations: pd.DataFrame
    returns: pd.DataFrame
    acted_on: pd.Series
    performance: pd.DataFrame
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def verdicts(self) -> list[str]:
        """Judge the rule against each yardstick, by the Sharpe ratio."""
        weights_used = self.weights.loc[self.acted_on.unique()].drop_duplicates()
        if len(weights_used) == 1:
            return ["The rule never changed its weights, so it is untested. Start the backtest earlier."]
        yardsticks = self.performance.drop([RULE, HINDSIGHT], errors="ignore")
        return [_verdict(NAMES[str(name)], row) for name, row in yardsticks.iterrows()]


def _verdict(yardstick: str, row: pd.Series) -> str:
    lower = row["sharpe_lead_lower"]
    upper = row["sharpe_lead_upper"]
    if lower > 0:
        verb = "beat"
    elif upper < 0:
        verb = "lost to"
    else:
        verb = "cannot be told from"
    sharpe_direction = "higher" if row["sharpe_lead"] > 0 else "lower"
    return_direction = "higher" if row["return_lead"] > 0 else "lower"
    return (
        f"The rule {verb} {yardstick}: "
        f"its Sharpe ratio is {abs(row['sharpe_lead']):.2f} {sharpe_direction} "
        f"({INTERVAL:.0%}: {lower:+.2f} to {upper:+.2f}), "
        f"and its return {abs(100 * row['return_lead']):.1f} points a year {return_direction}."
    )


def run(
    signal: Signal,
    readings: Sequence[Reading],
    weights: Mapping[str, Any] | None,
    delay: int,
    cost_bp: float,
    seed: int,
) -> Study:
    """Study the assets in `readings` by regime, and trade them by the rule that `weights` gives."""
    delay = whole(delay, "the delay", 0, _LONGEST_DELAY)
    if not (isinstance(cost_bp, Real) and 0 <= cost_bp < _BASIS_POINTS):
        raise InputError(f"the cost must be in basis points, zero or more, not {cost_bp!r}")
    _require_same_clock(signal, readings)
    names = [str(reading.series.name) for reading in readings]
    rule = _parse_rule(weights, signal.regimes, names)

    # Each asset is studied by regime on its own calendar.
    assets = {name: Asset.of(reading) for name, reading in zip(names, readings, strict=True)}
    years = {name: cadence(asset.closes).year for name, asset in assets.items()}
    known = {name: known_before(signal.known, asset.closes, delay).dropna() for name, asset in assets.items()}
    returns = {name: asset.wealth.pct_change()[known[name].index] for name, asset in assets.items()}

    # The rule trades on the first asset's calendar.
    first = names[0]
    closes = assets[first].closes
    others_held = [name for name in names[1:] if rule[name].any()]
    held = {name: assets[name] for name in (first, *others_held)}
    for name in others_held:
        require_same_calendar(closes, name, assets[name])
    prices = pd.DataFrame({name: asset.wealth_at(closes) for name, asset in held.items()})
    history = prices.pct_change().dropna()
    acted_on = known[first].reindex(history.index).dropna().rename("regime")
    _require_common_dates(known, acted_on, others_held)
    require_no_doubtful_jumps(assets, returns)

    positions = {RULE: _positions(signal.known, rule, held, delay, acted_on.index)}
    positions |= trading.yardsticks(positions[RULE], history, delay)
    if signal.smoothed is not None:
        positions[HINDSIGHT] = _positions(signal.smoothed, rule, held, delay, acted_on.index)
    traded_returns = history.loc[acted_on.index]
    cost = cost_bp / _BASIS_POINTS
    results = {strategy: trading.traded(own, traded_returns, cost) for strategy, own in positions.items()}
    strategy_returns = pd.DataFrame({strategy: result["return"] for strategy, result in results.items()})

    figures, correlations = by_regime(
        _side_by_side(returns), _side_by_side(known), signal.regimes, years, seed
    )
    ending_early = [name for name in held if prices[name][known[first].index].hasnans]
    notes = [f"The rule's period is cut short by {name}." for name in ending_early]
    warnings = []
    for name, asset in assets.items():
        notes += [f"{name}: {note}" for note in asset.notes]
        warnings += [f"{name}: {warning}" for warning in asset.warnings]
    return Study(
        signal=signal,
        weights=rule[list(held)],
        delay=delay,
        cost_bp=float(cost_bp),
        seed=seed,
        by_regime=figures,
        correlations=correlations,
        returns=strategy_returns.rename_axis("date"),
        acted_on=acted_on,
        performance=trading.performance(results, years[first], seed),
        notes=tuple(notes),
        warnings=tuple(warnings),
    )


def _side_by_side(columns: Mapping[str, pd.Series]) -> pd.DataFrame:
    return pd.concat(columns, axis="columns", sort=True)


def _positions(
    regimes: pd.Series, rule: pd.DataFrame, held: Mapping[str, Asset], delay: int, dates: pd.Index
) -> pd.DataFrame:
    """Return the rule's weights on `dates`. Each asset goes by what was known in time on its own calendar."""
    columns = {}
    for name, asset in held.items():
        weights = known_before(regimes, asset.closes, delay).map(rule[name])
        columns[name] = weights.reindex(dates, method="bfill")
    return pd.DataFrame(columns).fillna(0)


def _parse_rule(
    weights: Mapping[str, Any] | None, regimes: Sequence[str], assets: Sequence[str]
) -> pd.DataFrame:
    """Make a table of weights by regime and asset.

    A bare number is the first asset's weight. By default that asset is held in every regime but the last.
    """
    if weights is None:
        weights = {regime: 0.0 if regime == regimes[-1] else 1.0 for regime in regimes}
    if not isinstance(weights, Mapping) or weights.keys() != set(regimes):
        raise InputError(f"give a weight for each regime, and for no other: {', '.join(regimes)}")
    rows: list[Any] = []
    for regime in regimes:
        given = weights[regime]
        row = given if isinstance(given, Mapping) else {assets[0]: given}
        for asset, weight in row.items():
            if asset not in assets:
                raise InputError(f"a weight names {asset!r}, but the assets are {', '.join(assets)}")
            if not (isinstance(weight, Real) and abs(float(weight)) <= 10):
                raise InputError(
                    f"a weight is a share of the capital from -10 to 10, such as 0.6, not {weight!r}"
                )
        rows.append(row)
    return pd.DataFrame(rows, list(regimes), list(assets), float).fillna(0)


def _require_same_clock(signal: Signal, readings: Sequence[Reading]) -> None:
    """Refuse intraday bars whose times are in different zones."""
    if not cadence(signal.known.index).is_intraday:
        return
    signal_offsets = set(signal.zone)
    for reading in readings:
        offsets = set(reading.zone)
        # A short series may show only one of its zone's offsets.
        is_same_zone = offsets <= signal_offsets or signal_offsets <= offsets
        if cadence(reading.series.index).is_intraday and not is_same_zone:
            raise InputError(
                "the backtest and the assets must keep the same clock: convert them to one time zone"
            )


def _require_common_dates(
    known: Mapping[str, pd.Series], acted_on: pd.Series, others_held: Sequence[str]
) -> None:
    """Refuse an asset that leaves too few steps to study, alone or when it is held with the first."""
    too_short = [name for name, regimes in known.items() if len(regimes) < _FEWEST_STEPS]
    if len(acted_on) < _FEWEST_STEPS:
        too_short += others_held
    if too_short:
        raise InputError(f"{too_short[0]} and the backtest have too few dates in common")
