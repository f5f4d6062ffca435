"""The overview, in a spreadsheet and in a real browser."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest

from regimecast.daily.watchlist import Row, Watchlist
from regimecast.reports.watchlist import watchlist_page

MARKUP = "=1+1<img src=x onerror=alert(1)>"
LEVELS = ("low", "medium", "high")
VIX = Row(
    *("cboe:VIX", "sound", "updated", None, "VIX", "high", 0.97, 9, "day", False, "2019-01-03", 1, False),
    run="é #1",
    regimes=LEVELS,
)
WATCHLIST = Watchlist(
    (
        VIX,
        Row("absent.csv", "error", "failed", f"{MARKUP} is not there"),
        replace(
            VIX, source=MARKUP, name=MARKUP, regime=MARKUP, regimes=(MARKUP, "x"), steps=100, age_days=None
        ),
        replace(VIX, source="fred:DGS10", regime="medium", steps=1, switched=True, verdict="unreliable"),
    )
)


def test_names_cannot_become_formulas():
    rows = list(csv.DictReader(WATCHLIST.to_csv().splitlines()))
    assert {rows[2][column] for column in ("source", "name", "regime")} == {f"'{MARKUP}"}
    assert rows[1]["error"].startswith("'=")
    assert [row["steps"] for row in rows] == ["9", "", "100", "1"]


@pytest.mark.parametrize("width", [1200, 390])
def test_the_page_sorts_links_and_shows_names_as_text(visit, width):
    html = watchlist_page(WATCHLIST)
    page = visit(html, width)

    def sorted_by(heading):
        page.get_by_role("button", name=heading).click()
        return [cell.split("\n")[0] for cell in page.locator("td:first-child").all_inner_texts()]

    assert len(html) < 100_000
    assert sorted_by("In it for") == ["fred:DGS10", "cboe:VIX", MARKUP, "absent.csv"]
    assert sorted_by("In it for") == [MARKUP, "cboe:VIX", "fred:DGS10", "absent.csv"]
    assert sorted_by("Regime") == [MARKUP, "fred:DGS10", "cboe:VIX", "absent.csv"]
    assert sorted_by("Verdict")[:2] == ["absent.csv", "fred:DGS10"]
    assert sorted_by("Series") == [MARKUP, "absent.csv", "cboe:VIX", "fred:DGS10"]
    assert page.get_by_role("link", name="cboe:VIX").get_attribute("href") == "./%C3%A9%20%231/report.html"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert Path(download.value.path()).read_text(encoding="utf-8") == WATCHLIST.to_csv()
