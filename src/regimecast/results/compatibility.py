"""Whether other data are the series that a model was trained on, and whether they suit the model."""

import numpy as np
import pandas as pd

from regimecast.data import Reading, cadence
from regimecast.data.comparing import Overlap
from regimecast.errors import InputError
from regimecast.model import Hmm

_MIN_SHARE_OF_EQUAL_VALUES = 0.9
_MIN_STEP_RATIO = 0.6
_MAX_STEP_RATIO = 1.6
_MIN_VALUES_FOR_A_CADENCE = 4
_MIN_VALUES_FOR_A_SPREAD = 10
_MAX_MOVE_RATIO = 12
_MAX_LEVEL_RATIO = 4
_MAX_SDS_OF_A_LOG_LEVEL = 3
_MAX_SDS_OF_A_LEVEL = 6
_MAX_SD_RATIO = 80


def shares_values(trained: Reading, new: Reading) -> bool:
    """Tell whether these are the same series, going by the dates that both have."""
    if trained.series.index.name != new.series.index.name:
        return False
    overlap = Overlap.of(trained.series, new.series)
    if len(overlap) <= 1:
        return False
    return bool(overlap.agrees(rtol=1e-6, atol=0).mean() > _MIN_SHARE_OF_EQUAL_VALUES)


def require_same_cadence(trained_index: pd.Index, new_index: pd.Index) -> None:
    """Refuse data whose steps are much longer or shorter than the model's."""
    trained = cadence(trained_index)
    new = cadence(new_index)
    if not trained.step_seconds or not new.step_seconds or len(new_index) < _MIN_VALUES_FOR_A_CADENCE:
        return
    if not _MIN_STEP_RATIO < new.step_seconds / trained.step_seconds < _MAX_STEP_RATIO:
        raise InputError(
            f"the model has a step each {trained.unit}, but these data have a value each {new.unit}"
        )


def require_same_scale(trained: Hmm, new: Hmm) -> None:
    """Refuse a series that seems to be in other units than the model's."""
    transform = trained.observations.transform
    trained_values = trained.observations.in_full.modelled.dropna()
    new_values = new.observations.in_full.modelled.dropna()
    if transform.is_level:
        if _levels_differ(trained_values, new_values, transform.takes_log):
            trained_level, new_level = transform.to_units([trained_values.median(), new_values.median()])
            raise _scale_error("level", trained_level, new_level)
    elif len(new_values) >= _MIN_VALUES_FOR_A_SPREAD:
        sizes = np.array([_usual_size(trained_values), _usual_size(new_values)])
        if sizes.max() > _MAX_MOVE_RATIO * sizes.min():
            trained_size, new_size = sizes
            raise _scale_error("move", trained_size, new_size)


def _levels_differ(trained: pd.Series, new: pd.Series, are_logs: bool) -> bool:
    gap = abs(new.median() - trained.median())
    if are_logs:
        return gap > max(np.log(_MAX_LEVEL_RATIO), _MAX_SDS_OF_A_LOG_LEVEL * trained.std())
    if gap > _MAX_SDS_OF_A_LEVEL * trained.std():
        return True
    # A level near zero stays there in other units, but its spread does not.
    return len(new) >= _MIN_VALUES_FOR_A_SPREAD and 0 < new.std() < trained.std() / _MAX_SD_RATIO


def _usual_size(moves: pd.Series) -> float:
    """Return the mean size of all but the two largest moves, since a crash is no change of scale."""
    return float(moves.abs().sort_values().iloc[:-2].mean())


def _scale_error(quantity: str, trained: float, new: float) -> InputError:
    return InputError(
        f"these data are on another scale: their usual {quantity} is {new:.3g}, "
        f"and the model's {trained:.3g}. Convert them to its units, or fit them afresh"
    )
