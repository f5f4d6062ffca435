"""A local stand-in for Yahoo, Cboe and FRED. Import the `services` fixture into a test module to use it.

def test_download(services):
    services.reply("/cboe/VIX", Reply(cboe_csv(series)))
    read("cboe:VIX")
"""

import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pandas as pd
import pytest

from regimecast.data.sources import downloads, failures

YAHOO = "/v8/finance/chart/"  # followed by the symbol
NO_SUCH_CHART = {"chart": {"result": None, "error": {"code": "Not Found", "description": "No data found"}}}


@dataclass(frozen=True)
class Reply:
    body: str | bytes = ""
    status: int = 200
    location: str | None = None
    fault: str | None = None  # "drop", "stall", "truncate", or "unframed" for half a body with no length
    headers: tuple[tuple[str, str], ...] = ()


class Services(ThreadingHTTPServer):
    """Paths are "/cboe/SYMBOL", "/fred/SYMBOL" and YAHOO + symbol."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[str] = []
        self.closing = threading.Event()
        self._replies = {"/": [Reply()], "/v1/test/getcrumb": [Reply("crumb")], "/consent": [Reply()]}

    def reply(self, path: str, *replies: Reply) -> None:
        """Answer `path` with these in turn, and with the last from then on."""
        self._replies[path] = list(replies)

    def next_reply(self, path: str) -> Reply:
        self.requests.append(path)
        replies = self._replies.get(path) or [Reply(json.dumps(NO_SUCH_CHART), 404)]
        return replies.pop(0) if len(replies) > 1 else replies[0]


class _Handler(BaseHTTPRequestHandler):
    server: Services

    def do_GET(self) -> None:
        reply = self.server.next_reply(unquote(urlsplit(self.path).path))
        if reply.fault == "stall":
            self.server.closing.wait(10)
        if reply.fault in ("stall", "drop"):
            return
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        for name, value in (
            *reply.headers,
            *[("Content-Length", str(len(body)))] * (reply.fault != "unframed"),
        ):
            self.send_header(name, value)
        if reply.location:
            self.send_header("Location", reply.location)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if reply.fault in ("truncate", "unframed") else body)

    def log_message(self, *_: object) -> None:
        pass


@pytest.fixture
def services(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Services]:
    """Points the real clients at a fresh loopback server."""
    with Services() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(failures, "PAUSES_SECONDS", (0.0,) * len(failures.PAUSES_SECONDS))
        for service in downloads.ADDRESSES:
            monkeypatch.setitem(downloads.ADDRESSES, service, f"{server.address}/{service}/{{symbol}}")
        _divert_yfinance(server.address, str(tmp_path_factory.mktemp("yfinance")))
        yield server
        server.closing.set()
        server.shutdown()


def _divert_yfinance(address: str, cache_folder: str) -> None:
    """yfinance's cookie and crumb addresses are fixed, so the session itself must rewrite every URL.

    The session is process-wide and is left in place, so that no later test can reach the real service.
    """
    import yfinance
    from curl_cffi.requests import Session
    from yfinance.data import YfData

    class LoopbackSession(Session):
        def request(self, method, url, *args, **kwargs):
            return super().request(method, address + (urlsplit(url).path or "/"), *args, **kwargs)

    yfinance.set_tz_cache_location(cache_folder)
    YfData(session=LoopbackSession()).cache_get.cache_clear()


def cboe_csv(series: pd.Series) -> str:
    bars = pd.DataFrame(dict.fromkeys(("OPEN", "HIGH", "LOW", "CLOSE"), series))
    return bars.to_csv(index_label="DATE", date_format="%m/%d/%Y")


def fred_csv(series: pd.Series, symbol: str = "VIXCLS") -> str:
    return series.rename(symbol).to_csv(index_label="observation_date")


def yahoo_chart(
    series: pd.Series,
    symbol: str = "^VIX",
    zone: str = "America/Chicago",
    session_end: pd.Timestamp | None = None,
) -> str:
    """Yahoo's reply for these daily closes. `session_end` is when the current session closes."""
    opens = (series.index + pd.Timedelta(hours=9)).tz_localize(zone)
    end = int((session_end or opens[-1] + pd.Timedelta(hours=7)).timestamp())
    period = {"timezone": "UTC", "start": end - 7 * 3600, "end": end, "gmtoffset": 0}
    closes = [None if pd.isna(value) else value for value in series]
    meta = {
        "currency": "USD",
        "symbol": symbol,
        "instrumentType": "INDEX",
        "exchangeTimezoneName": zone,
        "currentTradingPeriod": dict.fromkeys(("pre", "regular", "post"), period),
        "validRanges": ["1d", "max"],
    }
    bars = dict.fromkeys(("open", "high", "low", "close"), closes) | {"volume": [0] * len(closes)}
    result = {
        "meta": meta,
        "timestamp": [int(moment.timestamp()) for moment in opens],
        "indicators": {"quote": [bars], "adjclose": [{"adjclose": closes}]},
    }
    return json.dumps({"chart": {"result": [result], "error": None}})
