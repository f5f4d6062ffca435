"""Numbers as pages print them."""

import math
from collections.abc import Callable, Iterable, Sequence

from regimecast.wording import Unit


def number(value: float, digits: int = 4) -> str:
    """About `digits` significant digits, with an exponent only where it would take many zeros."""
    if not math.isfinite(value):
        return "n/a"
    if value == 0:
        return "0"
    size = math.floor(math.log10(abs(value)))
    places = max(0, min(digits - 1 - size, max(digits, 2 - size)))
    text = f"{value:,.{places}f}" if -6 < size < 12 else f"{value:.{min(digits, 3) - 1}e}"
    return text.replace("-", "\N{MINUS SIGN}")


def observation(value: float) -> str:
    """A value of the series, much as its source gave it."""
    text = number(value, 7)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def as_observed(symbols: Sequence[str] | None) -> Callable[[float], str]:
    """The format of a series' values, which are positions in `symbols` if it has any."""
    return (lambda code: symbols[int(code)]) if symbols else observation


def signed(value: float, digits: int = 2) -> str:
    return f"{'+' * bool(value > 0)}{number(value, digits)}"


def p_value(p: float) -> str:
    if not math.isfinite(p):
        return "no test"
    return "p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}"


def moment(label: str) -> str:
    """An ISO date-time with a space for its T."""
    return label.replace("T", " ")


def whole(value: float) -> str:
    return f"{value:,.0f}" if math.isfinite(value) else "n/a"


def steps(value: float) -> str:
    return f"{value:.1f}" if value < 10 else whole(value)


def percent(share: float, places: int = 0) -> str:
    return f"{share:.{places}%}".replace("-", "\N{MINUS SIGN}")


def fine_percent(share: float) -> str:
    """A percentage with the places that it takes to tell it from none and from all."""
    gap = min(share, 1 - share)
    return percent(share, 0 if gap <= 0 else min(4, max(1, -1 - math.floor(math.log10(gap)))))


def one_in(chance: float) -> str:
    return "under 1 in a billion" if chance < 1e-9 else f"1 in {whole(float(f'{1 / chance:.2g}'))}"


def column(
    values: Iterable[float], digits: int = 3, unit: Unit | None = None, are_moves: bool = True
) -> Callable[[float], str]:
    """One format for all of `values`."""
    form = (unit or Unit()).column(values, digits, are_moves)
    return lambda value: form(value).replace("-", "\N{MINUS SIGN}")
