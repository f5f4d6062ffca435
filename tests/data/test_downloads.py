"""The real clients, against a loopback server."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yfinance
from data.loopback import YAHOO, Reply, cboe_csv, fred_csv, services, yahoo_chart  # noqa: F401

from regimecast import limits
from regimecast.api.watchlist.reader import Reader
from regimecast.data import ReadOptions, load
from regimecast.data.sources import downloads, failures
from regimecast.errors import InputError
from regimecast.model import Spec

pytestmark = pytest.mark.usefixtures("services")

RECORDED = Path(__file__).parents[3] / "shared/data/yahoo"
CLOSES = pd.Series([14.5, 15.25, 13.75, 16.0], pd.bdate_range("2024-03-04", periods=4))
SOURCES = {
    "yahoo:^VIX": (YAHOO + "^VIX", yahoo_chart(CLOSES)),
    "cboe:VIX": ("/cboe/VIX", cboe_csv(CLOSES)),
    "fred:VIXCLS": ("/fred/VIXCLS", fred_csv(CLOSES)),
}
each_source = pytest.mark.parametrize("source", SOURCES)


@pytest.fixture
def server(request):
    return request.getfixturevalue("services")


@each_source
def test_reads_the_history(server, source):
    path, body = SOURCES[source]
    server.reply(path, Reply(body))
    reading = load(source.lower())
    assert reading.series.to_dict() == CLOSES.to_dict()
    assert (reading.source, reading.series.name) == (source, source.partition(":")[2])


@each_source
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply("Too Many Requests", 429), "limiting the rate"),
        (Reply("<html><body>Sorry</body></html>"), "error page"),
        (Reply("<html>Will be right back</html>", 503), "error page"),
        (Reply(""), "instead of data"),
        (Reply(fault="drop"), "cannot reach"),
        (Reply("DATE,X\n" + "2024-01-02,1\n" * 9, fault="truncate"), "broke off"),
        (Reply(fault="stall"), "did not answer in time"),
    ],
)
def test_each_failure_has_its_own_message(server, monkeypatch, source, reply, message):
    if reply.fault == "stall":
        monkeypatch.setattr(failures, "TIMEOUT_SECONDS", 0.1)
    server.reply(SOURCES[source][0], reply)
    with pytest.raises(InputError, match=message):
        load(source)
    assert server.requests.count(SOURCES[source][0]) <= 6
    assert yfinance.config.debug.hide_exceptions


@each_source
def test_unknown_symbol(source):
    with pytest.raises(InputError, match="no history for the symbol"):
        load(source)


@each_source
def test_no_network(server, source):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match="cannot reach"):
        load(source)


@each_source
def test_a_passing_failure_is_retried(server, source):
    path, body = SOURCES[source]
    server.reply(path, Reply(fault="drop"), Reply(body))
    assert len(load(source).series) == len(CLOSES)


def test_follows_a_redirect(server):
    server.reply("/cboe/VIX", Reply(status=302, location="/moved"))
    server.reply("/moved", Reply(cboe_csv(CLOSES)))
    assert len(load("cboe:^VIX").series) == len(CLOSES)


def test_an_oversized_or_endless_reply_is_cut_off(server, monkeypatch):
    server.reply("/cboe/VIX", Reply(cboe_csv(CLOSES)))
    monkeypatch.setattr(downloads, "DEADLINE_SECONDS", -1)
    with pytest.raises(InputError, match="in time"):
        load("cboe:VIX")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 50)
    with pytest.raises(InputError, match="over the limit"):
        load("cboe:VIX")


@pytest.mark.parametrize("source", ["yahoo:", "yahoo:A/B", "cboe:..", "fred:A B", "fred:A?b=1"])
def test_what_is_no_symbol_is_never_sent(server, source):
    with pytest.raises(InputError, match="not a symbol"):
        load(source)
    assert not server.requests


def test_a_symbol_stays_text_in_the_address(server, monkeypatch):
    sent = []
    monkeypatch.setattr(
        downloads, "_fetch", lambda address, *_: sent.append(address) or fred_csv(CLOSES).encode()
    )
    load("fred:A&B=1")
    assert sent == [f"{server.address}/fred/A%26B%3D1"]


@pytest.mark.parametrize(("minutes_left", "kept"), [(30, 3), (-10, 3), (-30, 4)])
def test_todays_bar_counts_once_the_session_has_closed(server, minutes_left, kept):
    zone = f"Etc/GMT{pd.Timestamp.now('UTC').hour - 12:+d}"  # where it is now about noon
    now = pd.Timestamp.now(zone)
    closes = CLOSES.set_axis(pd.date_range(end=now.date(), periods=4))
    chart = yahoo_chart(closes, zone=zone, session_end=now + pd.Timedelta(minutes=minutes_left))
    server.reply(YAHOO + "^VIX", Reply(chart))
    reading = load("yahoo:^VIX")
    assert reading.series.to_dict() == closes.iloc[:kept].to_dict()
    assert reading.skipped.get("today's unfinished bar", 0) == 4 - kept


def test_eastern_dates_stay_put_and_missing_closes_are_counted(server):
    closes = CLOSES.replace(15.25, np.nan)
    server.reply(YAHOO + "^N225", Reply(yahoo_chart(closes, "^N225", "Asia/Tokyo")))
    reading = load("yahoo:^N225")
    assert reading.series.to_dict() == closes.dropna().to_dict()
    assert reading.skipped == {"no value": 1}


@pytest.mark.skipif(not RECORDED.exists(), reason="needs the recorded replies")
@pytest.mark.parametrize("symbol", ["AAPL", "BTC-USD", "WSU.DE"])
def test_recorded_replies(server, symbol):
    body = (RECORDED / f"chart_{symbol}_1d.json").read_text()
    server.reply(YAHOO + symbol, Reply(body))
    chart = json.loads(body)["chart"]["result"][0]
    moments = pd.to_datetime(chart["timestamp"], unit="s", utc=True)
    series = load(f"yahoo:{symbol}").series
    assert list(series.index.date) == list(moments.tz_convert(chart["meta"]["exchangeTimezoneName"]).date)
    assert series.tolist() == chart["indicators"]["adjclose"][0]["adjclose"]


def yahoo_error(code, status, key="chart"):
    return Reply(json.dumps({key: {"result": None, "error": {"code": code, "description": code}}}), status)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (yahoo_error("Internal Server Error", 500), "HTTP 500"),
        (yahoo_error("Unauthorized", 401), "cookie or crumb"),
        (yahoo_error("Unauthorized", 401, "finance"), "cookie or crumb"),
    ],
)
@pytest.mark.parametrize("is_known", [False, True])
def test_an_outage_at_yahoo_is_no_misspelling_and_is_asked_about_again(server, reply, message, is_known):
    path, body = SOURCES["yahoo:^VIX"]
    if is_known:
        server.reply(path, Reply(body))
        load("yahoo:^VIX")
    server.reply(path, reply)
    with pytest.raises(InputError, match=message):
        load("yahoo:^VIX")
    server.reply(path, reply, reply, Reply(body))
    assert len(load("yahoo:^VIX").series) == len(CLOSES)


@pytest.mark.parametrize(("body", "asked"), [("Blocked", 1), ("<Error><Code>AccessDenied</Code></Error>", 2)])
def test_a_403_is_a_refusal_after_which_a_watchlist_stops_asking(server, body, asked):
    reader = Reader()
    for symbol in "ABCD":
        server.reply(f"/cboe/{symbol}", Reply(body, 403))
        with pytest.raises(InputError, match="may be blocking"):
            reader.series(Spec(), f"cboe:{symbol}", ReadOptions(), None)
    assert len(server.requests) == asked


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_waited_out_or_passed_on(server, monkeypatch, status):
    pauses = []
    monkeypatch.setattr(failures.time, "sleep", pauses.append)
    server.reply("/fred/X", Reply("", status, headers=(("Retry-After", "7"),)), Reply(fred_csv(CLOSES)))
    assert (len(load("fred:X").series), pauses) == (4, [7])
    server.reply("/fred/X", Reply("", status, headers=(("Retry-After", "600"),)))
    with pytest.raises(InputError, match="wait 600 seconds"):
        load("fred:X")
    assert pauses == [7]


def test_a_cut_reply_is_noticed_with_no_length_or_within_gzip(server):
    text, zipped = (
        "DATE,X\n" + "".join(f"2024-01-{n},17.25\n" for n in range(10, 30)) + "\n" * 22,
        (("Content-Encoding", "gzip"),),
    )
    packed = gzip.compress(text.encode())
    for reply in (
        Reply(text, fault="unframed"),
        Reply(packed, fault="unframed", headers=zipped),
        Reply(packed[:-20], headers=zipped),
    ):
        server.reply("/fred/X", reply)
        with pytest.raises(InputError, match="broke off"):
            load("fred:X")
    server.reply("/fred/X", Reply(packed, headers=zipped))
    assert len(load("fred:X").series) == 20
