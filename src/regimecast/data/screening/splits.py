"""Splits: those that the user or the file proves, and jumps that only look like one."""

import numpy as np
import pandas as pd

from regimecast.data.comparing import Overlap
from regimecast.data.screening import reasons
from regimecast.data.screening.jumps import is_large, log_ratios, recent_sds
from regimecast.data.series.cadences import DAY, cadence
from regimecast.data.series.declarations import span_declared
from regimecast.data.series.instruments import may_have_splits
from regimecast.data.series.reading import Reading

_USUAL_LOG_RATIOS = np.log([1.5, 2, 3, 4, 5, 6, 7, 8])  # Past these, any ratio may be a split's.
_FEWEST_SDS = 5
_CLOSE_MATCH = 0.03
EXACT_MATCH = 0.01
_SHORTEST_HALT = 6  # steps


def evidence_on(reading: Reading, index: pd.Index) -> pd.DataFrame:
    """Return the `verdict` and the split `ratio` that the file's other columns give on these dates."""
    if reading.evidence is None:
        return pd.DataFrame({"verdict": pd.Series(None, index, dtype="str"), "ratio": np.nan})
    return reading.evidence.reindex(index)


def proven_splits(reading: Reading, evidence: pd.DataFrame) -> np.ndarray:
    """Mark the splits in the `evidence`. A series that is not named as a share needs an exact ratio."""
    is_split = evidence["verdict"] == reasons.SPLIT
    if is_split.any() and not may_have_splits(reading):
        moves = -np.log(evidence["ratio"])
        is_split &= distance_from_a_split(moves) < EXACT_MATCH
    return is_split.to_numpy()


def joined_evidence(old: Reading, new: Reading) -> pd.DataFrame | None:
    """Combine the evidence of two readings. What the old one proved of a jump stands while that jump does."""
    if old.evidence is None:
        return new.evidence
    moves = Overlap.of(log_ratios(old.unthinned), log_ratios(new.unthinned))
    changed = moves.dates[moves.distances > _CLOSE_MATCH]
    parts = [old.evidence[~old.evidence.index.isin(changed)]]
    if new.evidence is not None:
        parts.append(new.evidence)
    both = pd.concat(parts)
    return both[~both.index.duplicated(keep="last")].sort_index()


def declared_rows(declarations: tuple[str, ...] | None, prices: pd.Series) -> list[int]:
    """Return the row of each declared split: that of the largest move within its date, or else the next."""
    if not declarations:
        return []
    index = prices.index
    sizes = log_ratios(prices).abs().fillna(0).to_numpy()
    is_slower_than_daily = cadence(index).is_slower_than_daily
    rows = []
    for declaration in declarations:
        start, end = span_declared(declaration, index)
        first = int(index.searchsorted(start))
        stop = int(index.searchsorted(end, "right"))
        if first == stop:  # No row has that date.
            stop += 1
            if is_slower_than_daily:  # A week or a month may be dated by its start.
                first -= 1
        candidates = np.arange(max(first, 1), min(stop, len(index)))
        if len(candidates):
            rows.append(int(candidates[sizes[candidates].argmax()]))
    return rows


def distance_from_a_split(moves: pd.Series) -> pd.Series:
    """Return how far each log ratio lies from that of the nearest usual split, forward or reverse."""
    sizes = moves.abs().clip(upper=_USUAL_LOG_RATIOS[-1]).to_numpy()
    distances = np.abs(sizes[:, None] - _USUAL_LOG_RATIOS)
    # A reverse split of two for three is unheard of.
    is_rise = moves.to_numpy() > 0
    distances[is_rise, 0] = np.inf
    return pd.Series(distances.min(axis=1), moves.index)


def possible_splits(moves: pd.Series, known: int) -> list[int]:
    """List the rows whose log ratios match a split, which closes alone cannot tell from a crash.

    A row after the first `known` is judged as when it was newest.
    """
    is_large_move = is_large(moves)
    if not is_large_move.any():
        return []
    sizes = moves.abs()
    sds = recent_sds(moves)
    is_jump = is_large_move & (sizes >= _FEWEST_SDS * sds)

    # Shares often lose about a third in a day, so three for two must be a closer match.
    tolerances_in_sds = np.where(sizes < np.log(1.75), 2.5, 4.0)
    tolerances = sds * tolerances_in_sds * np.sqrt(_steps_spanned(moves.index))
    matches = distance_from_a_split(moves) <= tolerances.clip(lower=_CLOSE_MATCH)

    # A jump that the next row undoes is a spike, and neither of its two moves is a split.
    net_moves = moves + moves.shift()
    undoes_previous = is_large_move & (net_moves.abs() < sizes / 4)
    is_next_row_known = np.arange(len(moves)) < known - 1
    is_undone = undoes_previous.shift(-1, fill_value=False) & is_next_row_known
    return np.flatnonzero(is_jump & matches & ~undoes_previous & ~is_undone).tolist()


def _steps_spanned(index: pd.Index) -> np.ndarray:
    """Return roughly how many steps each move spans. Nights and weekends add none, but a halt does."""
    step_seconds = cadence(index).step_seconds
    if not step_seconds:
        return np.ones(len(index))
    seconds = index.to_series().diff().dt.total_seconds().to_numpy()
    steps = seconds / max(step_seconds, DAY)
    return np.where(steps >= _SHORTEST_HALT, steps, 1)
