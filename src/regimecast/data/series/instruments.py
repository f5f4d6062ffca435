"""What kind of instrument a series is, going by its names and its source."""

import re

from regimecast.data.parsing.names import ADJUSTED, plain
from regimecast.data.series.reading import Reading

FRED_DATES = "observation_date"  # the header of the dates in FRED's files
HIGHEST_RATE = 25  # percent

_VOLATILITY_INDEX = re.compile(
    r"\b(v?vix(cls|current|close|history|data|daily|index|\d+[dmy]?)?|vx\d|v2tx|v2x|v1x|v6i\d|vstoxx|vdax\w*"
    r"|vsmi|vftse|vcac|vhsi|vkospi|jniv|[ai]xvi|indiavix|(vx[nodv]|rvx|ovx|gvz|evz|vxeem|vxtlt|tyvix)(cls)?"
    r"|move index|(implied|realized|realised) vol(atility)?|volatility ind(ex|ices)|indice de volatili\w+"
    r"|volatilitatsindex)\b"
)
# Funds that hold volatility futures decay like prices, whatever their names say.
_FUND = re.compile(
    r"\b(et[fnp]s?|fund|trust|proshares|ishares|ipath|vixy|vixm|vxx|vxz|uvxy|svxy|uvix|svix|tvix|xiv"
    r"|(low|min|minimum) volatility)\b"
)
_YIELD = re.compile(
    r"\b(yields?|rates?|spreads?|rendite|rendement|rendimiento|zins\w*|taux|libor|euribor|sofr|sonia|estr"
    r"|effr|dff|fed ?funds|d?gs\d+(mo)?|d?tb\d+\w*|dfii\d+|t\d+y(\d+[ym]|ie|ff)|ust\d+y?|tnx|tyx|fvx|irx"
    r"|(us|de|gb|jp)\d\d?y|usgg\d+yr?|t\d+yi(fr|em)|[dw](aaa|baa)|(aaa|baa)(10ym?|ffm?)|mortgage\d+us"
    r"|baml\w+(ey|oas)|baml[ch]\da\d\w{0,4}|[dmw]prime|tedrate|iorb|ioer|obfr|d?cp[fn]\d+m|ir(ltlt|3tib)\w+"
    r"|threefy\w+|unrate|dfedtar[ul]?|dltiit|wgs\d+\w*|rendite\w*|umlaufs?rendite\w*)\b"
)
_NOT_A_YIELD = re.compile(
    r"\b(exchange|fx|forex|currency|cross|change|hash|freight|total return|high yield (bond|corporate)"
    r"|(usd|eur|gbp|jpy|chf|cad|aud|btc) ?(usd|eur|gbp|jpy|chf|cad|aud|cny|inr|mxn))\b"
)
_CURRENCY = "(usd|eur|gbp|jpy|chf|cad|aud|nzd|cny|cnh|hkd|inr|mxn|brl|try|rub|ars|zar|krw|btc|eth)"
_NOT_A_SHARE = re.compile(
    r"\b(index|futures?|spot|henry hub|wti|brent|crude|natural gas|lumber|wheat|hogs|bitcoin|btc|ethereum"
    rf"|fx|forex|exchange rate|dex[a-z]{{4}}|{_CURRENCY} ?{_CURRENCY})\b"
)
_NOT_ADJUSTED = re.compile(r"\b(not|non|no|un) adj|不复权")


def is_named_a_price(reading: Reading) -> bool:
    """Tell whether a name marks the series as a fund, a currency or another price that sounds like a rate."""
    return _is_named(reading, _FUND) or _is_named(reading, _NOT_A_YIELD)


def is_named_a_volatility_index(reading: Reading) -> bool:
    return _is_named(reading, _VOLATILITY_INDEX) and not _is_named(reading, _FUND)


def is_named_a_yield(reading: Reading) -> bool:
    return _is_named(reading, _YIELD) and not is_named_a_price(reading)


def is_from_fred(reading: Reading) -> bool:
    return (reading.source or "").startswith("fred:") or FRED_DATES in reading.labels


def may_have_splits(reading: Reading) -> bool:
    """Tell whether the series may be the unadjusted price of a share or a fund. Nothing else has splits."""
    names = [plain(label) for label in reading.labels]
    if any(ADJUSTED.search(name) and not _NOT_ADJUSTED.search(name) for name in names):
        return False
    if _is_named(reading, _FUND):
        return True
    if is_from_fred(reading) or (reading.source or "").startswith("cboe:"):
        return False
    return not _is_named(reading, _NOT_A_SHARE)


def _is_named(reading: Reading, pattern: re.Pattern[str]) -> bool:
    return any(pattern.search(plain(label)) for label in reading.labels)
