"""The ways in which a download fails, and trying again where that may help."""

import time
from collections.abc import Callable

from regimecast.errors import InputError

TIMEOUT_SECONDS = 15.0
PAUSES_SECONDS: tuple[float, ...] = (1.0, 3.0)  # one before each retry


class PassingFailure(InputError):
    """A failure that another attempt may not meet."""


class RateLimited(InputError):
    """Never tried again: more requests only prolong the ban."""


def unknown_symbol(service: str, symbol: str) -> InputError:
    return InputError(f"{service} has no history for the symbol {symbol}: check its spelling")


def rate_limited(service: str) -> RateLimited:
    return RateLimited(f"{service} is limiting the rate of requests: wait a few minutes and try again")


def error_page(service: str, detail: str = "an error page") -> PassingFailure:
    return PassingFailure(f"{service} sent {detail} instead of data: try again later")


def unreachable(service: str) -> PassingFailure:
    return PassingFailure(f"cannot reach {service}, or the connection broke off: check the network")


def timed_out(service: str) -> PassingFailure:
    return PassingFailure(f"{service} did not answer in time: check the network, or try again later")


def with_retries[T](attempt: Callable[[], T]) -> T:
    for pause in PAUSES_SECONDS:
        try:
            return attempt()
        except PassingFailure:
            time.sleep(pause)
    return attempt()
