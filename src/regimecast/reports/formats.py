"""Numbers as pages print them."""

import math
from collections.abc import Callable, Iterable, Sequence

from regimecast.wording import Unit


def _with_true_minus(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")


def number(value: float, digits: int = 4) -> str:
    """Print about `digits` significant digits, with an exponent only where it would take many zeros."""
    if not math.isfinite(value):
        return "n/a"
    if value == 0:
        return "0"
    exponent = math.floor(math.log10(abs(value)))
    if -6 < exponent < 12:
        places = digits - 1 - exponent
        # A small number gets no more than `digits` places, unless it needs them for three digits.
        most_places = max(digits, 2 - exponent)
        places = max(0, min(places, most_places))
        return _with_true_minus(f"{value:,.{places}f}")
    places = min(digits, 3) - 1
    return _with_true_minus(f"{value:.{places}e}")


def observation(value: float) -> str:
    """Print a value of the series much as its source gave it."""
    text = number(value, 7)
    if "." in text and "e" not in text:
        return text.rstrip("0").rstrip(".")
    return text


def as_observed(symbols: Sequence[str] | None) -> Callable[[float], str]:
    """Choose the format of a series' values, which are positions in `symbols` if it has any."""
    if not symbols:
        return observation
    return lambda position: symbols[int(position)]


def signed(value: float, digits: int = 2) -> str:
    """Print a number with its sign, even when that is a plus."""
    text = number(value, digits)
    return f"+{text}" if value > 0 else text


def p_value(p: float) -> str:
    """Print a p-value as an equation, or as a bound if it is tiny."""
    if not math.isfinite(p):
        return "no test"
    if p < 0.001:
        return "p < 0.001"
    places = 3 if p < 0.1 else 2
    return f"p = {p:.{places}f}"


def moment(label: str) -> str:
    """Print an ISO date-time with a space for its T."""
    return label.replace("T", " ")


def whole(value: float) -> str:
    """Round to a whole number."""
    return f"{value:,.0f}" if math.isfinite(value) else "n/a"


def steps(value: float) -> str:
    """Print a number of steps, with a decimal place only if it is small."""
    return f"{value:.1f}" if value < 10 else whole(value)


def percent(share: float, places: int = 0) -> str:
    """Print a share as a percentage."""
    return _with_true_minus(f"{share:.{places}%}")


def fine_percent(share: float) -> str:
    """Print a percentage with the places that it takes to tell it from none and from all."""
    gap = min(share, 1 - share)
    if gap <= 0:
        return percent(share)
    places = -1 - math.floor(math.log10(gap))
    return percent(share, min(4, max(1, places)))


def one_in(probability: float) -> str:
    """Print a probability as in "1 in 500", to two significant digits."""
    if probability < 1e-9:
        return "under 1 in a billion"
    rounded = float(f"{1 / probability:.2g}")
    return f"1 in {whole(rounded)}"


def column(
    values: Iterable[float], digits: int = 3, unit: Unit | None = None, are_moves: bool = True
) -> Callable[[float], str]:
    """Choose one format for all of `values`."""
    formatted = (unit or Unit()).column(values, digits, are_moves)
    return lambda value: _with_true_minus(formatted(value))
