"""The levels that a forecast is asked about, in the series' own units."""

from regimecast.data import are_in_percent
from regimecast.errors import InputError
from regimecast.inference import ForecastRequest
from regimecast.inference.forecast_request import Level
from regimecast.model import Panel


def levels_of(forecast_request: ForecastRequest, data: Panel) -> dict[str, float]:
    """Give each level asked about, under a name such as "above 30" or "below -5%"."""
    levels = {}
    for asked in forecast_request.above:
        levels[_name("above", asked)] = _level("above", asked, data)
    for asked in forecast_request.below:
        levels[_name("below", asked)] = _level("below", asked, data)
    return levels


def _name(side: str, asked: Level) -> str:
    if isinstance(asked, str):
        return f"{side} {asked}"
    return f"{side} {asked:.10g}"


def _level(side: str, asked: Level, data: Panel) -> float:
    if isinstance(asked, str):
        return _level_after_move(side, asked, data)
    _require_plausible(asked, data)
    return asked


def _require_plausible(level: float, data: Panel) -> None:
    """Refuse a level of a positive series that was probably meant as a move."""
    if not data.transform.takes_log:
        return
    floor = data.latest / 1000 if data.transform.takes_difference else 0
    if level <= floor:
        example = f"{level:+.0%}" if 0 < abs(level) < 1 else "-5%"
        raise InputError(
            f"the series is at {data.latest:g}, and never near {level:g}: write a move as {example}"
        )


def _level_after_move(side: str, percentage: str, data: Panel) -> float:
    move = float(percentage.removesuffix("%")) / 100
    has_sign = percentage[0] in "+-"
    if side == "below" and not has_sign:
        move = -move
    if data.transform.name == "already-returns":
        return 100 * move if are_in_percent(data.shown) else move
    if not data.transform.takes_log or move <= -1:
        raise InputError(
            f"a move of {percentage} is for a price that stays positive: give the level as a number"
        )
    return data.latest * (1 + move)
