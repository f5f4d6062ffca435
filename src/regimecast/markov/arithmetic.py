"""Sums and products of probabilities, held either plainly or as logarithms.

The recursions are written once in these terms. `logs` is None for plain numbers and True for
logarithms; the two differ in type, so the choice costs nothing at run time.
"""

import math

import numpy as np

from regimecast.markov.compiling import inlined

type Logs = bool | None

# While every transition is at least this likely, whatever underflows in plain arithmetic is below
# 1e-100 of the result. Otherwise only logarithms are exact.
SMALL = 1e-50

_LOG_2 = math.log(2)

# This polynomial approximates exp near zero. Its coefficients run from the highest power down.
_EXP_FIT = np.polynomial.Chebyshev.interpolate(np.exp, 9, domain=(-_LOG_2 / 2, _LOG_2 / 2))
_EXP_COEFFICIENTS = (
    *_EXP_FIT.convert(kind=np.polynomial.Polynomial).coef[:0:-1].tolist(),
    1.0,
)  # exact at zero

_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a biased exponent in the low bits
_ROUNDER_BITS = np.float64(_ROUNDER).view(np.int64).item()
_ROOT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.int64).item()

# With r = (x - 1) / (x + 1), log(x) = 2 artanh(r). This polynomial in r squared approximates log(x) / r.
_LOG_FIT = np.polynomial.Chebyshev.interpolate(lambda s: 2 * np.arctanh(s**0.5) / s**0.5, 5, (0, 0.0295))
_LOG_COEFFICIENTS = tuple(_LOG_FIT.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist())


@inlined
def quick_exp(x: float) -> float:
    """Return exp(x) for x <= 0, to 1e-13. Unlike the C library's, it runs in vector lanes."""
    rounded = x * (1 / _LOG_2) + _ROUNDER
    doublings = rounded - _ROUNDER
    rest = x - doublings * _LOG_2
    series = _EXP_COEFFICIENTS[0]
    for coefficient in _EXP_COEFFICIENTS[1:]:
        series = series * rest + coefficient
    power_of_two = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return 0.0 if x < -700.0 else series * power_of_two


@inlined
def quick_log(x: float) -> float:
    """Return log(x) for x >= 1, to 1e-13. Unlike the C library's, it runs in vector lanes."""
    bits = np.float64(x).view(np.int64)
    doublings = (bits - _ROOT_HALF_BITS) >> 52
    rest = np.int64(bits - (doublings << 52)).view(np.float64)  # within a factor of root two of one
    ratio = (rest - 1) / (rest + 1)
    series = _LOG_COEFFICIENTS[0]
    for coefficient in _LOG_COEFFICIENTS[1:]:
        series = series * (ratio * ratio) + coefficient
    as_float = np.int64(doublings + _ROUNDER_BITS).view(np.float64) - _ROUNDER
    return as_float * _LOG_2 + series * ratio if x < np.inf else x


@inlined
def one(logs: Logs) -> float:
    """Return a probability of one."""
    return 1.0 if logs is None else 0.0


@inlined
def plus(a: float, b: float, logs: Logs) -> float:
    """Add two probabilities."""
    if logs is None:
        return a + b
    high = a if a > b else b
    low = b if a > b else a
    if low == -np.inf or low - high < -40.0:  # too small to change a float64, so spare the exp and log
        return high
    return high + math.log1p(math.exp(low - high))


@inlined
def times(a: float, b: float, logs: Logs) -> float:
    """Multiply two probabilities."""
    return a * b if logs is None else a + b


@inlined
def inverse(a: float, logs: Logs) -> float:
    """Return the reciprocal of a probability."""
    return 1.0 / a if logs is None else -a


@inlined
def as_log(a: float, logs: Logs) -> float:
    """Return a probability as a logarithm."""
    return math.log(a) if logs is None else a


@inlined
def as_plain(a: float, logs: Logs) -> float:
    """Return a probability as a plain number."""
    # The derivative for a forbidden transition can pass the largest float; zero times it must stay zero.
    return a if logs is None else math.exp(min(a, 680.0))


@inlined
def needs_rescaling(total: float, logs: Logs) -> bool:
    """Tell whether a message with this total must be rescaled before the next step."""
    if logs is None:
        return total < SMALL and total > 0.0
    return abs(total) > 0.0


@inlined
def rescaling(total: float, logs: Logs) -> float:
    """Return the factor to divide out of a message with this total."""
    # A constant keeps calls to `log`, which would spill registers, out of the loop.
    return SMALL if logs is None else total
