"""What `--transform auto` picks. No test of the values' shape depends on their units."""

import re

import numpy as np
import pandas as pd

from regimecast.data.parsing.names import plain
from regimecast.data.screening.repeats import is_filled
from regimecast.data.series.reading import Reading
from regimecast.data.series.transforms import is_positive_but_for_accidents
from regimecast.errors import InputError

VOLATILITY_INDEX = re.compile(
    r"\b(v?vix(cls|current|close|history|data|daily|index|\d+[dmy]?)?|vx\d|v2tx|v2x|v1x|v6i\d|vstoxx|vdax\w*"
    r"|vsmi|vftse|vcac|vhsi|vkospi|jniv|[ai]xvi|indiavix|(vx[nodv]|rvx|ovx|gvz|evz|vxeem|vxtlt|tyvix)(cls)?"
    r"|move index|(implied|realized|realised) vol(atility)?|volatility ind(ex|ices)|indice de volatili\w+"
    r"|volatilitatsindex)\b"
)
# Funds that hold volatility futures decay like prices, whatever their names say.
FUND = re.compile(
    r"\b(et[fnp]s?|fund|trust|proshares|ishares|ipath|vixy|vixm|vxx|vxz|uvxy|svxy|uvix|svix|tvix|xiv"
    r"|(low|min|minimum) volatility)\b"
)
YIELD = re.compile(
    r"\b(yields?|rates?|spreads?|rendite|rendement|rendimiento|zins\w*|taux|libor|euribor|sofr|sonia|estr"
    r"|effr|dff|fed ?funds|d?gs\d+(mo)?|d?tb\d+\w*|dfii\d+|t\d+y(\d+[ym]|ie|ff)|ust\d+y?|tnx|tyx|fvx|irx"
    r"|(us|de|gb|jp)\d\d?y|usgg\d+yr?|t\d+yi(fr|em)|[dw](aaa|baa)|(aaa|baa)(10ym?|ffm?)|mortgage\d+us"
    r"|baml\w+(ey|oas)|baml[ch]\da\d\w{0,4}|[dmw]prime|tedrate|iorb|ioer|obfr|d?cp[fn]\d+m|ir(ltlt|3tib)\w+"
    r"|threefy\w+|unrate|dfedtar[ul]?|dltiit|wgs\d+\w*|rendite\w*|umlaufs?rendite\w*)\b"
)
NOT_A_YIELD = re.compile(
    r"\b(exchange|fx|forex|currency|cross|change|hash|freight|total return|high yield (bond|corporate)"
    r"|(usd|eur|gbp|jpy|chf|cad|aud|btc) ?(usd|eur|gbp|jpy|chf|cad|aud|cny|inr|mxn))\b"
)
# Far past the 1% point of -3.4, which stretches of oil prices and yields reach by chance.
DECISIVE_REVERSION = -5.5
_WIDEST_PEG = 0.002  # the interquartile range, as a share of the level
FEWEST_TO_JUDGE, HIGHEST_RATE, FRED_DATES = 8, 25, "observation_date"


def choose_transform(reading: Reading) -> tuple[str, str]:
    """The name of the transform that suits the series, and the reason in a few words."""
    values = reading.series.to_numpy()
    values = values[~is_filled(reading.series.index, np.r_[False, values[1:] == values[:-1]], len(values))]
    is_positive = is_positive_but_for_accidents(values)
    # A level that has a few readings at zero, among others near it, is not a positive one.
    level = (
        "log"
        if is_positive and np.abs(values[values > 0]).min(initial=np.inf) > _near_zero(values)
        else "level"
    )
    # Names outlive arithmetic, so the returns of VIX may still be called VIX.
    if looks_like_returns(values):
        return "already-returns", "the values are centred near zero, with little autocorrelation"
    names = [plain(label) for label in reading.labels]
    is_fund = any(FUND.search(name) for name in names)
    if not is_fund and any(VOLATILITY_INDEX.search(name) for name in names):
        return level, "its name is that of a volatility index"
    if is_positive and _has_split(reading):
        return "log-return", "it has had a split, as only a share or a fund can"
    is_price = is_fund or any(NOT_A_YIELD.search(name) for name in names)
    # The name comes first, as a rate that jitters around a central bank's target seems to revert.
    if is_named_a_yield(reading):
        return "difference", "its name is that of a yield or rate"
    if _reversion(values) < DECISIVE_REVERSION:
        if is_positive and _is_pegged(values):
            return "log-return", "the series is a price that is held to a peg"
        return level, "the series is decisively mean-reverting"
    if not is_positive:
        return "difference", "the series reaches or crosses zero"
    if _lives_near_zero(values[values > 0]):
        return "difference", "the series lives near zero"
    if not is_price and (doubt := _doubt(reading, values[values > 0])):
        raise InputError(f"--transform auto cannot tell whether {doubt}")
    if not is_price and _volatility_likeness(values[values > 0]) == 2:
        return "log", "the series moves like a volatility index"
    return "log-return", "the series wanders like a price"


def _has_split(reading: Reading) -> bool:
    """By the user's word, or by a ratio that the file proves within the dates that are read."""
    if reading.options.splits:
        return not is_named_a_yield(reading)
    if reading.evidence is None:
        return False
    return bool(reading.evidence["ratio"].loc[: reading.series.index[-1]].notna().any())


def is_named_a_yield(reading: Reading) -> bool:
    names = [plain(label) for label in reading.labels]
    return any(map(YIELD.search, names)) and not any(FUND.search(x) or NOT_A_YIELD.search(x) for x in names)


def _is_pegged(values: np.ndarray) -> bool:
    """A peg reverts too, but its news is a break from the peg, either way."""
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    return bool(upper - lower < _WIDEST_PEG * median)


def _near_zero(values: np.ndarray) -> float:
    return 0.0 if (values > 0).all() else float(np.median(values)) / 10


def _doubt(reading: Reading, values: np.ndarray) -> str | None:
    if _volatility_likeness(values) == 1:
        return "this is a volatility index or a very volatile price: use --transform log or log-return"
    is_from_fred = (reading.source or "").startswith("fred:") or FRED_DATES in reading.labels
    if is_from_fred and values.max() < HIGHEST_RATE and (values.round(2) == values).all():
        return "this is a rate in percent or a low price: use --transform difference or log-return"
    return None


def _volatility_likeness(values: np.ndarray) -> int:
    """0 for no, 1 for perhaps and 2 for yes.

    A volatility index moves by 3% or more a day, yet stays in a range. It moves most when it is high, where a
    share moves most when it is low.
    """
    moves = np.abs(np.diff(logs := np.log(values)))
    if len(values) < 100 or moves.clip(max=0.3).mean() < 0.028 or (moves == 0).mean() > 0.03:
        return 0
    reversion = _reversion(values)
    leverage = np.corrcoef(_centred_ranks(moves), _centred_ranks(logs[1:] + logs[:-1]))[0, 1]
    if (reversion < -3 and leverage > 0.05) or (reversion < -2.3 and leverage > 0.15):
        return 2
    return int(reversion < -2 and leverage > (0 if len(values) >= 500 else 0.1))


def looks_like_returns(values: np.ndarray) -> bool:
    if len(values) < FEWEST_TO_JUDGE or min((values < 0).mean(), (values > 0).mean()) < 0.1:
        return False
    ranks = _centred_ranks(values)
    correlations = [ranks[lag:] @ ranks[:-lag] / (ranks @ ranks) for lag in range(1, 7)]
    # Returns of averaged prices correlate at the first lag; only shifting means keep it up beyond.
    is_forgetful = correlations[0] < 0.45 and np.mean(correlations[1:]) < 0.1 + len(values) ** -0.5
    return bool(is_forgetful and abs(values.mean()) < 0.75 * values.std())


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    # Ranks keep one crash or bad print from deciding the matter.
    ranks = pd.Series(values).rank().to_numpy()
    return ranks - ranks.mean()


def _reversion(values: np.ndarray) -> float:
    """The Dickey-Fuller t statistic of the ranks: the more negative, the firmer the pull to the middle."""
    if len(values) < FEWEST_TO_JUDGE:
        return 0.0
    ranks = _centred_ranks(values)
    before, moves = ranks[:-1] - ranks[:-1].mean(), np.diff(ranks)
    if not before.any():
        return 0.0
    slope = before @ moves / (before @ before)
    noise = np.std(moves - slope * before, ddof=2)
    return float(slope * np.sqrt(before @ before) / noise) if noise else 0.0


def _lives_near_zero(values: np.ndarray) -> bool:
    """A price's moves shrink with it. A rate's do not, so near zero they become huge in proportion."""
    if len(values) < 50:
        return False
    moves = np.abs(np.diff(values))
    ordinary = np.argsort(moves)[:-2]  # a split would swamp the mean of the moves at its level
    levels = values[ordinary]
    moves = moves[ordinary]
    low, high = levels <= np.quantile(levels, 0.1), levels >= np.median(levels)
    is_far_below = np.median(levels[low]) < np.median(levels[high]) / 4
    in_proportion = moves / levels
    is_magnified = in_proportion[low].mean() > max(3 * in_proportion[high].mean(), 0.02)
    # A share that crashed looks much the same, but a rate is quoted so coarsely that it often stands still.
    least = 0.45 if (moves == 0).mean() > 0.04 else 0.85
    return bool(is_far_below and is_magnified and least < moves[low].mean() / moves[high].mean() < 1.25)
