"""Splits: those that the user or the file proves, and jumps that only look like one."""

import re

import numpy as np
import pandas as pd

from regimecast.data.parsing.names import ADJUSTED, plain
from regimecast.data.screening import reasons
from regimecast.data.screening.jumps import log_ratios, recent_sds
from regimecast.data.series.auto_transform import FRED_DATES, FUND
from regimecast.data.series.cadences import DAY, cadence
from regimecast.data.series.declarations import span_declared
from regimecast.data.series.reading import Reading

_USUAL_RATIOS = np.log([1.5, 2, 3, 4, 5, 6, 7, 8])  # past these, any ratio may be a split's
_FEWEST_SDS = 5
_CLOSE_MATCH = 0.03
EXACT_MATCH = 0.01
_SHORTEST_HALT = 6  # steps
_CURRENCY = "(usd|eur|gbp|jpy|chf|cad|aud|nzd|cny|cnh|hkd|inr|mxn|brl|try|rub|ars|zar|krw|btc|eth)"
_NOT_A_SHARE = re.compile(
    r"\b(index|futures?|spot|henry hub|wti|brent|crude|natural gas|lumber|wheat|hogs|bitcoin|btc|ethereum"
    rf"|fx|forex|exchange rate|dex[a-z]{{4}}|{_CURRENCY} ?{_CURRENCY})\b"
)
_NOT_ADJUSTED = re.compile(r"\b(not|non|no|un) adj|不复权")


def verdicts_of(reading: Reading, index: pd.Index) -> pd.DataFrame:
    """The evidence of the file's other columns, on these dates."""
    if reading.evidence is None:
        return pd.DataFrame({"verdict": pd.Series(None, index, dtype="str"), "ratio": np.nan})
    return reading.evidence.reindex(index)


def proven_splits(reading: Reading, evidence: pd.DataFrame) -> np.ndarray:
    """Mark the splits in the `evidence`. What is not named as a share needs a split's exact ratio."""
    is_split = evidence["verdict"] == reasons.SPLIT
    if is_split.any() and not may_have_splits(reading):
        is_split &= distance_from_a_split(-np.log(evidence["ratio"])) < EXACT_MATCH
    return is_split.to_numpy()


def joined_evidence(old: Reading, new: Reading) -> pd.DataFrame | None:
    """What a file proved of a jump stands for as long as that jump does, whatever the new data show."""
    if old.evidence is None:
        return new.evidence
    before, after = (log_ratios(each.unthinned).reindex(old.evidence.index) for each in (old, new))
    parts = [old.evidence[~((before - after).abs() > _CLOSE_MATCH)], new.evidence]
    both = pd.concat([part for part in parts if part is not None])
    return both[~both.index.duplicated(keep="last")].sort_index()


def declared_rows(declarations: tuple[str, ...] | None, prices: pd.Series) -> list[int]:
    """The row of each declared split: the largest move within its date, or else the next row's."""
    if not declarations:
        return []
    index, rows = prices.index, []
    sizes = log_ratios(prices).abs().fillna(0).to_numpy()
    is_slow = (cadence(index).step_seconds or 0) > 1.5 * DAY
    for declaration in declarations:
        start, end = span_declared(declaration, index)
        first = int(index.searchsorted(start))
        stop = int(index.searchsorted(end, "right"))
        if first == stop:  # no row has that date
            stop = first + 1
            first -= is_slow  # a week or a month may be dated by its start
        candidates = np.arange(max(first, 1), min(stop, len(index)))
        if len(candidates):
            rows.append(int(candidates[sizes[candidates].argmax()]))
    return rows


def may_have_splits(reading: Reading) -> bool:
    """Only shares and funds have splits, and their adjusted prices show none."""
    names = [plain(label) for label in reading.labels]
    if any(ADJUSTED.search(name) and not _NOT_ADJUSTED.search(name) for name in names):
        return False
    if any(map(FUND.search, names)):
        return True
    is_official = (reading.source or "").startswith(("fred:", "cboe:")) or FRED_DATES in reading.labels
    return not (is_official or any(map(_NOT_A_SHARE.search, names)))


def distance_from_a_split(moves: pd.Series) -> pd.Series:
    """How far each log ratio lies from that of the nearest usual split, forward or reverse."""
    sizes = moves.abs().clip(upper=_USUAL_RATIOS[-1]).to_numpy()
    distances = np.abs(sizes[:, None] - _USUAL_RATIOS)
    distances[moves.to_numpy() > 0, 0] = np.inf  # two for three is unheard of
    return pd.Series(distances.min(axis=1), moves.index)


def possible_splits(moves: pd.Series, known: int) -> list[int]:
    """The rows whose `moves`, which are log ratios, match a split. Closes alone cannot tell it from a crash.

    A row after the first `known` is judged as when it was newest.
    """
    is_large = moves.abs() >= np.log(1.25)
    if not is_large.any():
        return []
    sds = recent_sds(moves)
    # Shares often lose about a third in a day, so three for two must be a closer match.
    tolerances = sds * np.where(moves.abs() < np.log(1.75), 2.5, 4.0) * np.sqrt(_steps_spanned(moves.index))
    matches = is_large & (moves.abs() >= _FEWEST_SDS * sds)
    matches &= distance_from_a_split(moves) <= tolerances.clip(lower=_CLOSE_MATCH)
    undoes = is_large & ((moves + moves.shift()).abs() < moves.abs() / 4)
    is_undone = undoes.shift(-1, fill_value=False) & (np.arange(len(moves)) < known - 1)
    return np.flatnonzero(matches & ~undoes & ~is_undone).tolist()


def _steps_spanned(index: pd.Index) -> np.ndarray:
    """Give roughly how many steps each move spans. Nights and weekends add none, but a halt does."""
    step = cadence(index).step_seconds
    if not step:
        return np.ones(len(index))
    steps = index.to_series().diff().dt.total_seconds().to_numpy() / max(step, DAY)
    return np.where(steps >= _SHORTEST_HALT, steps, 1)
