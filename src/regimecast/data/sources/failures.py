"""The ways in which a download fails, and trying again where that may help."""

import time
from collections.abc import Callable

from regimecast.errors import InputError

TIMEOUT_SECONDS, LONGEST_PAUSE_SECONDS = 15.0, 30.0
PAUSES_SECONDS: tuple[float, ...] = (1.0, 3.0)  # one before each retry


class PassingFailure(InputError):
    """A failure that another attempt may not meet."""

    pause = 0.0  # that the service asked for, in seconds


class Refused(InputError):
    """Never tried again, for any symbol: more requests only prolong the ban."""


class Withheld(InputError):
    """A refusal that may be of one symbol alone."""


class PassingRefusal(PassingFailure, Refused):
    pass


def unknown_symbol(service: str, symbol: str) -> InputError:
    return InputError(f"{service} has no history for the symbol {symbol}: check its spelling")


def rate_limited(service: str, wait: str = "a few minutes") -> Refused:
    return Refused(f"{service} is limiting the rate of requests: wait {wait} and try again")


def blocked(service: str, status: int) -> Refused:
    return Refused(f"{service} refused the request (HTTP {status}): it may be blocking this network")


def asked_to_wait(service: str, seconds: float) -> InputError:
    failure = rate_limited(service, f"{seconds:,.0f} seconds")
    if seconds > LONGEST_PAUSE_SECONDS:
        return failure
    passing = PassingRefusal(*failure.args)
    passing.pause = seconds
    return passing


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
        except PassingFailure as failure:
            time.sleep(max(pause, failure.pause))
    return attempt()
