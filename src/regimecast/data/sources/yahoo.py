"""Daily history from Yahoo Finance, through yfinance."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
import yfinance as yf
from curl_cffi.requests.exceptions import HTTPError, IncompleteRead, Timeout
from yfinance.data import YfData
from yfinance.exceptions import YFException, YFRateLimitError, YFTickerMissingError

from regimecast.data.parsing.extraction import extract
from regimecast.data.parsing.tables import table_from_frame
from regimecast.data.series.reading import Reading, ReadOptions
from regimecast.data.sources import failures
from regimecast.errors import InputError

SERVICE = "Yahoo"
CHART_ADDRESS = "https://query2.finance.yahoo.com/v8/finance/chart/"
FEED_DELAY = pd.Timedelta(minutes=20)  # Most of Yahoo's feeds run 15 minutes late.


def read_yahoo(symbol: str, options: ReadOptions) -> Reading:
    """Download a symbol's daily bars, without that of a session that is still open."""
    bars, metadata = failures.with_retries(lambda: _fetch_history(symbol))
    is_unfinished = _is_unfinished(pd.DatetimeIndex(bars.index), metadata)
    if is_unfinished.all():
        raise InputError(f"{SERVICE} has no finished day for {symbol} yet")
    table = table_from_frame(bars[~is_unfinished].tz_localize(None))
    table.skipped["today's unfinished bar"] = int(is_unfinished.sum())
    reading = extract(table, options, symbol)
    # A company's name says nothing of how its shares move, but an index's or a fund's does.
    instrument_type = metadata.get("instrumentType")
    if instrument_type not in ("INDEX", "ETF"):
        return reading
    long_name = metadata.get("longName") or symbol
    return replace(reading, labels=(*reading.labels, f"{long_name} {instrument_type}"))


def _fetch_history(symbol: str) -> tuple[pd.DataFrame, Mapping[str, Any]]:
    """Make one attempt at the bars and their metadata, and turn the client's exceptions into ours."""
    # By default every failure comes back as an empty frame. The setting is process-wide.
    was_hiding = yf.config.debug.hide_exceptions
    yf.config.debug.hide_exceptions = False
    try:
        return _request_history(symbol)
    except InputError:
        raise
    except YFRateLimitError:
        raise failures.rate_limited(SERVICE) from None
    except Timeout:
        raise failures.timed_out(SERVICE) from None
    except IncompleteRead:
        raise failures.unreachable(SERVICE) from None
    except (json.JSONDecodeError, HTTPError, YFException):
        raise failures.error_page(SERVICE) from None
    except OSError:
        raise failures.unreachable(SERVICE) from None
    except (LookupError, TypeError, ValueError, AttributeError):
        raise failures.error_page(SERVICE, "a reply in an unknown form") from None
    finally:
        yf.config.debug.hide_exceptions = was_hiding


def _request_history(symbol: str) -> tuple[pd.DataFrame, Mapping[str, Any]]:
    escaped_symbol = quote(symbol, safe="^=")
    client = YfData()
    client.cache_get.cache_clear()  # The cache keeps error replies too.
    with suppress(YFTickerMissingError, KeyError):
        ticker = yf.Ticker(escaped_symbol)
        bars = ticker.history(
            period="max", auto_adjust=False, actions=False, keepna=True, timeout=failures.TIMEOUT_SECONDS
        )
        if not bars.empty:
            return bars, ticker.history_metadata
    # To yfinance, every error reply means a delisted symbol. The status says what really happened.
    response = client.get(CHART_ADDRESS + escaped_symbol, {"range": "1d"}, failures.TIMEOUT_SECONDS)
    raise _failure_for_status(response.status_code, symbol)


def _failure_for_status(status: int, symbol: str) -> InputError:
    if status == HTTPStatus.NOT_FOUND:
        return failures.unknown_symbol(SERVICE, symbol)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return failures.TransientRefusal(
            f"{SERVICE} refused the request's cookie or crumb (HTTP {status}): try again later"
        )
    if status == HTTPStatus.OK:
        return failures.error_page(SERVICE, "no prices")
    return failures.error_page(SERVICE, f"an error page (HTTP {status})")


def _is_unfinished(days: pd.DatetimeIndex, metadata: Mapping[str, Any]) -> np.ndarray:
    """Tell which bars are still open. Yahoo does not flag them, but says when the current session ends."""
    regular_session = metadata.get("currentTradingPeriod", {}).get("regular", {})
    session_end = regular_session.get("end")
    now = pd.Timestamp.now(days.tz)
    if session_end is None:
        return days >= now.normalize()
    if isinstance(session_end, int):
        session_end = pd.Timestamp(session_end, unit="s", tz="UTC")
    # A session that ends at midnight belongs to the day before.
    last_second = session_end - pd.Timedelta(seconds=1)
    session_day = last_second.tz_convert(days.tz).normalize()
    is_session_open = now < session_end + FEED_DELAY
    return (days >= session_day) & is_session_open
