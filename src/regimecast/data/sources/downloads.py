"""Online sources. Cboe and FRED publish plain CSV files; Yahoo has a client of its own."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import quote

import requests
import urllib3

from regimecast.data.formats import archives
from regimecast.data.parsing.extraction import extract
from regimecast.data.parsing.names import quoted
from regimecast.data.series.reading import Reading, ReadOptions
from regimecast.data.series.sizes import check_bytes
from regimecast.data.sources import failures
from regimecast.data.sources.files import table_from_bytes
from regimecast.errors import InputError, with_flags

ADDRESSES = {
    "cboe": "https://cdn.cboe.com/api/global/us_indices/daily_prices/{symbol}_History.csv",
    "fred": "https://fred.stlouisfed.org/graph/fredgraph.csv?id={symbol}",
}
SERVICE_NAMES = {"cboe": "Cboe", "fred": "FRED"}
EXAMPLES = {"yahoo": "yahoo:^VIX", "cboe": "cboe:VIX", "fred": "fred:VIXCLS"}
SYMBOL = re.compile(r"\^?[A-Za-z0-9][A-Za-z0-9_.=&-]{0,63}")
DEADLINE_SECONDS = 120.0  # for a reply that trickles in and so never times out


def download(service: str, symbol: str, options: ReadOptions) -> Reading:
    if not SYMBOL.fullmatch(symbol):
        raise InputError(f"{quoted(symbol)} is not a symbol: write it as in {EXAMPLES[service]}")
    symbol = symbol.upper()
    if service == "yahoo":
        from regimecast.data.sources.yahoo import read_yahoo

        reading = read_yahoo(symbol, options)
    else:
        symbol = symbol.removeprefix("^")
        reading = _read_csv_service(service, symbol, options)
    return replace(reading, source=f"{service}:{symbol}")


def _read_csv_service(service: str, symbol: str, options: ReadOptions) -> Reading:
    address = ADDRESSES[service].format(symbol=quote(symbol, safe=""))
    content = failures.with_retries(lambda: _fetch(address, SERVICE_NAMES[service], symbol))
    try:
        # Cboe's dates are always month first, however few of them a new index has.
        known = replace(options, date_order=options.date_order or "mdy", decimal=".")
        return replace(extract(table_from_bytes(content), known, symbol), options=options.lasting)
    except InputError as error:
        raise InputError(f"{service}:{symbol}: {with_flags(error)}") from None


def _fetch(address: str, service: str, symbol: str) -> bytes:
    headers = {"Accept-Encoding": "gzip"}  # unpacked here, since urllib3 passes half a gzip body as whole
    try:
        with requests.get(
            address, headers=headers, timeout=failures.TIMEOUT_SECONDS, stream=True
        ) as response:
            _check_status(response, service, symbol)
            body = _body(response, service)
        content = archives.unpacked(body)
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        raise failures.timed_out(service) from None
    except (requests.RequestException, urllib3.exceptions.HTTPError, archives.Damaged):
        raise failures.unreachable(service) from None
    if content.lstrip()[:1] in (b"<", b"{") or not re.search(rb"[\r\n]\d[^\r\n,]*,", content[:10_000]):
        raise failures.error_page(service, "an error page" if content else "an empty reply")
    is_framed = content is not body or "Content-Length" in response.headers or response.raw.chunked
    if not (is_framed or content.endswith(b"\n")):
        raise failures.unreachable(service)
    return content


def _check_status(response: requests.Response, service: str, symbol: str) -> None:
    status = response.status_code
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        with suppress(urllib3.exceptions.InvalidHeader):
            if (seconds := urllib3.Retry().get_retry_after(response.raw)) is not None:
                raise failures.asked_to_wait(service, seconds)
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        raise failures.rate_limited(service)
    if status == HTTPStatus.NOT_FOUND:
        raise failures.unknown_symbol(service, symbol)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        refusal = failures.blocked(service, status)
        if b"<Code>AccessDenied" in response.raw.read1(1000, decode_content=True):
            raise failures.Withheld(f"{refusal}, or have no such file")  # Amazon's store does not say which
        raise refusal
    if status != HTTPStatus.OK:
        raise failures.error_page(service, f"an error page (HTTP {status})")


def _body(response: requests.Response, service: str) -> bytes:
    deadline = time.monotonic() + DEADLINE_SECONDS
    content = bytearray()
    while chunk := response.raw.read1(2**16, decode_content=False):
        content += chunk
        check_bytes(len(content), f"the reply from {service}")
        if time.monotonic() > deadline:
            raise failures.timed_out(service)
    return bytes(content)
