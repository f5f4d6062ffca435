"""The ways in which a download fails, and trying again where that may help."""

import time
from collections.abc import Callable

from regimecast.errors import InputError

TIMEOUT_SECONDS = 15.0
LONGEST_PAUSE_SECONDS = 30.0
PAUSES_SECONDS: tuple[float, ...] = (1.0, 3.0)  # one before each retry


class TransientFailure(InputError):
    """A failure that another attempt may not meet."""

    retry_after = 0.0  # the seconds that the service asked us to wait


class Refused(InputError):
    """A refusal after which no other symbol is requested, since more requests only prolong the ban."""


class SymbolRefused(InputError):
    """A refusal that may be of one symbol alone."""


class TransientRefusal(TransientFailure, Refused):
    """A refusal that is retried, and that counts as `Refused` if it lasts."""


def unknown_symbol(service: str, symbol: str) -> InputError:
    return InputError(f"{service} has no history for the symbol {symbol}: check its spelling")


def rate_limited(service: str) -> Refused:
    return Refused(_rate_limit_message(service, "a few minutes"))


def asked_to_wait(service: str, seconds: float) -> Refused:
    """Return the failure for a request to wait. It is retried only if the wait is short."""
    message = _rate_limit_message(service, f"{seconds:,.0f} seconds")
    if seconds > LONGEST_PAUSE_SECONDS:
        return Refused(message)
    refusal = TransientRefusal(message)
    refusal.retry_after = seconds
    return refusal


def _rate_limit_message(service: str, wait: str) -> str:
    return f"{service} is limiting the rate of requests: wait {wait} and try again"


def blocked(service: str, status: int) -> Refused:
    return Refused(_blocked_message(service, status))


def blocked_or_missing(service: str, status: int) -> SymbolRefused:
    return SymbolRefused(f"{_blocked_message(service, status)}, or have no such file")


def _blocked_message(service: str, status: int) -> str:
    return f"{service} refused the request (HTTP {status}): it may be blocking this network"


def error_page(service: str, detail: str = "an error page") -> TransientFailure:
    return TransientFailure(f"{service} sent {detail} instead of data: try again later")


def unreachable(service: str) -> TransientFailure:
    return TransientFailure(f"cannot reach {service}, or the connection broke off: check the network")


def timed_out(service: str) -> TransientFailure:
    return TransientFailure(f"{service} did not answer in time: check the network, or try again later")


def with_retries[T](attempt: Callable[[], T]) -> T:
    """Call `attempt`, and call it again after a pause if it fails in a way that may pass."""
    for pause in PAUSES_SECONDS:
        try:
            return attempt()
        except TransientFailure as failure:
            time.sleep(max(pause, failure.retry_after))
    return attempt()
