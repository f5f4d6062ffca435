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

SERVICE, CHART = "Yahoo", "https://query2.finance.yahoo.com/v8/finance/chart/"
FEED_DELAY = pd.Timedelta(minutes=20)  # most of its feeds run 15 minutes late


def read_yahoo(symbol: str, options: ReadOptions) -> Reading:
    bars, metadata = failures.with_retries(lambda: _history(symbol))
    is_unfinished = _unfinished(pd.DatetimeIndex(bars.index), metadata)
    if is_unfinished.all():
        raise InputError(f"{SERVICE} has no finished day for {symbol} yet")
    table = table_from_frame(bars[~is_unfinished].tz_localize(None))
    table.skipped["today's unfinished bar"] = int(is_unfinished.sum())
    reading = extract(table, options, symbol)
    # A company's name says nothing of how its shares move; an index's or a fund's does.
    kind = metadata.get("instrumentType")
    described = [f"{metadata.get('longName') or symbol} {kind}"] if kind in ("INDEX", "ETF") else []
    return replace(reading, labels=(*reading.labels, *described))


def _history(symbol: str) -> tuple[pd.DataFrame, Mapping[str, Any]]:
    # Otherwise every failure comes back as an empty frame. The setting is process-wide.
    was_hiding, yf.config.debug.hide_exceptions = yf.config.debug.hide_exceptions, False
    try:
        return _ask(quote(symbol, safe="^="), symbol)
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


def _ask(quoted: str, symbol: str) -> tuple[pd.DataFrame, Mapping[str, Any]]:
    client = YfData()
    client.cache_get.cache_clear()  # it keeps error replies too
    with suppress(YFTickerMissingError, KeyError):
        ticker = yf.Ticker(quoted)
        bars = ticker.history(
            period="max", auto_adjust=False, actions=False, keepna=True, timeout=failures.TIMEOUT_SECONDS
        )
        if not bars.empty:
            return bars, ticker.history_metadata
    # To yfinance, every error reply means a delisted symbol. The status says what really happened.
    status = client.get(CHART + quoted, {"range": "1d"}, failures.TIMEOUT_SECONDS).status_code
    if status == HTTPStatus.NOT_FOUND:
        raise failures.unknown_symbol(SERVICE, symbol)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise failures.PassingRefusal(
            f"{SERVICE} refused the request's cookie or crumb (HTTP {status}): try again later"
        )
    raise failures.error_page(
        SERVICE, "no prices" if status == HTTPStatus.OK else f"an error page (HTTP {status})"
    )


def _unfinished(days: pd.DatetimeIndex, metadata: Mapping[str, Any]) -> np.ndarray:
    """Yahoo includes the running session's bar unflagged, but says when that session ends."""
    end = metadata.get("currentTradingPeriod", {}).get("regular", {}).get("end")
    now = pd.Timestamp.now(days.tz)
    if end is None:
        return days >= now.normalize()
    end = pd.Timestamp(end, unit="s", tz="UTC") if isinstance(end, int) else end
    session = (end - pd.Timedelta(seconds=1)).tz_convert(days.tz).normalize()
    return (days >= session) & (now < end + FEED_DELAY)
