"""The choice that `--transform auto` makes, from a series' names and its behaviour."""

import numpy as np

from regimecast.data.screening.repeats import is_filled
from regimecast.data.series.behaviour import (
    is_mean_reverting,
    is_pegged,
    lives_near_zero,
    looks_like_returns,
    resembles_a_volatility_index,
)
from regimecast.data.series.instruments import (
    HIGHEST_RATE,
    is_from_fred,
    is_named_a_price,
    is_named_a_volatility_index,
    is_named_a_yield,
)
from regimecast.data.series.reading import Reading
from regimecast.data.series.spans import is_repeat
from regimecast.data.series.transforms import is_positive_but_for_accidents
from regimecast.errors import InputError


def choose_transform(reading: Reading) -> tuple[str, str]:
    """Return the name of the transform that suits the series, and the reason in a few words."""
    values = reading.series.to_numpy()
    values = values[~is_filled(reading.series.index, is_repeat(values), len(values))]
    is_positive = is_positive_but_for_accidents(values)
    # This comes before the names, since the returns of VIX may still be called VIX.
    if looks_like_returns(values):
        return "already-returns", "the values are centred near zero, with little autocorrelation"
    if is_named_a_volatility_index(reading):
        return _transform_of_a_level(values), "its name is that of a volatility index"
    if is_positive and _has_split(reading):
        return "log-return", "it has had a split, as only a share or a fund can"
    # This comes before mean reversion, since a rate that jitters around a central bank's target reverts.
    if is_named_a_yield(reading):
        return "difference", "its name is that of a yield or rate"
    if is_mean_reverting(values):
        # A peg reverts too, but what matters there is a break from the peg, in either direction.
        if is_positive and is_pegged(values):
            return "log-return", "the series is a price that is held to a peg"
        return _transform_of_a_level(values), "the series is decisively mean-reverting"
    if not is_positive:
        return "difference", "the series reaches or crosses zero"
    positive_values = values[values > 0]
    if lives_near_zero(positive_values):
        return "difference", "the series lives near zero"
    if not is_named_a_price(reading):
        resemblance = resembles_a_volatility_index(positive_values)
        if resemblance == "perhaps":
            raise InputError(
                "--transform auto cannot tell whether this is a volatility index or a very volatile price: "
                "use --transform log or log-return"
            )
        if _may_be_a_rate(reading, positive_values):
            raise InputError(
                "--transform auto cannot tell whether this is a rate in percent or a low price: "
                "use --transform difference or log-return"
            )
        if resemblance == "yes":
            return "log", "the series moves like a volatility index"
    return "log-return", "the series wanders like a price"


def _transform_of_a_level(values: np.ndarray) -> str:
    """Choose the log for a level that stays clear of zero, and otherwise the level itself."""
    if not is_positive_but_for_accidents(values):
        return "level"
    if (values > 0).all():
        return "log"
    # A few values at zero are no accident if others come near it.
    smallest_positive = values[values > 0].min(initial=np.inf)
    return "log" if smallest_positive > np.median(values) / 10 else "level"


def _has_split(reading: Reading) -> bool:
    """Tell whether the user declared a split, or the file proves one's ratio within the dates read."""
    if reading.options.splits:
        return not is_named_a_yield(reading)
    if reading.evidence is None:
        return False
    ratios = reading.evidence["ratio"].loc[: reading.series.index[-1]]
    return bool(ratios.notna().any())


def _may_be_a_rate(reading: Reading, values: np.ndarray) -> bool:
    """Tell whether the values are written as FRED writes a rate: in percent, to two places."""
    return bool(is_from_fred(reading) and values.max() < HIGHEST_RATE and (values.round(2) == values).all())
