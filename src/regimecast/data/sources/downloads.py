"""Online sources. Cboe and FRED publish plain CSV files, and Yahoo has a client of its own."""

import re
import time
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
from regimecast.errors import InputError

ADDRESSES = {
    "cboe": "https://cdn.cboe.com/api/global/us_indices/daily_prices/{symbol}_History.csv",
    "fred": "https://fred.stlouisfed.org/graph/fredgraph.csv?id={symbol}",
}
SERVICE_NAMES = {"cboe": "Cboe", "fred": "FRED"}
EXAMPLES = {"yahoo": "yahoo:^VIX", "cboe": "cboe:VIX", "fred": "fred:VIXCLS"}
SYMBOL = re.compile(r"\^?[A-Za-z0-9][A-Za-z0-9_.=&-]{0,63}")
DEADLINE_SECONDS = 120.0  # A reply that trickles in would never time out.

_DATA_ROW = re.compile(rb"[\r\n]\d[^\r\n,]*,")
_CHUNK_BYTES = 2**16


def download(service: str, symbol: str, options: ReadOptions) -> Reading:
    """Download a symbol's history from "yahoo", "cboe" or "fred"."""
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
    # Cboe's dates are always month first, however few of them a new index has.
    service_options = replace(options, date_order=options.date_order or "mdy", decimal=".")
    try:
        reading = extract(table_from_bytes(content), service_options, symbol)
    except InputError as error:
        error.name_source(f"{service}:{symbol}")
        raise
    return replace(reading, options=options.lasting)


def _fetch(address: str, service: str, symbol: str) -> bytes:
    """Make one request, and return the CSV file if it arrived whole."""
    headers = {"Accept-Encoding": "gzip"}
    try:
        with requests.get(
            address, headers=headers, timeout=failures.TIMEOUT_SECONDS, stream=True
        ) as response:
            _check_status(response, service, symbol)
            body = _read_body(response, service)
        # The body is unpacked here, since urllib3 passes half a gzip body as whole.
        content = archives.unpack(body)
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        raise failures.timed_out(service) from None
    except (requests.RequestException, urllib3.exceptions.HTTPError, archives.DamagedArchive):
        raise failures.unreachable(service) from None

    if not content:
        raise failures.error_page(service, "an empty reply")
    is_markup_or_json = content.lstrip().startswith((b"<", b"{"))
    if is_markup_or_json or not _DATA_ROW.search(content[:10_000]):
        raise failures.error_page(service)
    was_compressed = content is not body
    is_known_to_be_whole = was_compressed or "Content-Length" in response.headers or response.raw.chunked
    if not is_known_to_be_whole and not content.endswith(b"\n"):
        raise failures.unreachable(service)
    return content


def _check_status(response: requests.Response, service: str, symbol: str) -> None:
    status = response.status_code
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        seconds = _retry_after(response)
        if seconds is not None:
            raise failures.asked_to_wait(service, seconds)
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        raise failures.rate_limited(service)
    if status == HTTPStatus.NOT_FOUND:
        raise failures.unknown_symbol(service, symbol)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        # Amazon's file store gives this code both for a blocked client and for a missing file.
        if b"<Code>AccessDenied" in response.raw.read1(1000, decode_content=True):
            raise failures.blocked_or_missing(service, status)
        raise failures.blocked(service, status)
    if status != HTTPStatus.OK:
        raise failures.error_page(service, f"an error page (HTTP {status})")


def _retry_after(response: requests.Response) -> float | None:
    """Return the seconds for which the service asks us to wait, if it says so readably."""
    try:
        return urllib3.Retry().get_retry_after(response.raw)
    except urllib3.exceptions.InvalidHeader:
        return None


def _read_body(response: requests.Response, service: str) -> bytes:
    deadline = time.monotonic() + DEADLINE_SECONDS
    content = bytearray()
    while chunk := response.raw.read1(_CHUNK_BYTES, decode_content=False):
        content += chunk
        check_bytes(len(content), f"the reply from {service}")
        if time.monotonic() > deadline:
            raise failures.timed_out(service)
    return bytes(content)
