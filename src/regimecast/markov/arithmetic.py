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

_SERIES = tuple(1 / math.factorial(n) for n in range(11, -1, -1))
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a biased exponent in the low bits
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10


@inlined
def quick_exp(x: float) -> float:
    """exp(x) for x <= 0, to 1e-14. Unlike the C library's, it runs in vector lanes."""
    rounded = x * 1.4426950408889634 + _ROUNDER
    doublings = rounded - _ROUNDER
    rest = x - doublings * _LOG2_HIGH - doublings * _LOG2_LOW
    series = _SERIES[0]
    for coefficient in _SERIES[1:]:
        series = series * rest + coefficient
    power_of_two = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return 0.0 if x < -700.0 else series * power_of_two


@inlined
def one(logs: Logs) -> float:
    return 1.0 if logs is None else 0.0


@inlined
def plus(a: float, b: float, logs: Logs) -> float:
    if logs is None:
        return a + b
    high, low = (a, b) if a > b else (b, a)
    if low == -np.inf or low - high < -40.0:  # too small to change a float64, so spare the exp and log
        return high
    return high + math.log1p(math.exp(low - high))


@inlined
def times(a: float, b: float, logs: Logs) -> float:
    return a * b if logs is None else a + b


@inlined
def inverse(a: float, logs: Logs) -> float:
    return 1.0 / a if logs is None else -a


@inlined
def as_log(a: float, logs: Logs) -> float:
    return math.log(a) if logs is None else a


@inlined
def as_plain(a: float, logs: Logs) -> float:
    # The derivative for a forbidden transition can pass the largest float; zero times it must stay zero.
    return a if logs is None else math.exp(min(a, 680.0))


@inlined
def needs_rescaling(total: float, logs: Logs) -> bool:
    return not SMALL < total < 1 / SMALL if logs is None else True
