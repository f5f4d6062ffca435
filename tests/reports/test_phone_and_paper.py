"""Pages under a finger, and as a printed PDF."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader
from reports.test_browser import chart, point_at, ranges

from regimecast.reports import backtest_page, comparison_page, fit_page
from reports import variants

pytestmark = pytest.mark.slow

# The text nodes of table cells in which a number or a date runs over two lines.
BROKEN = """() => [...document.querySelectorAll('td')].flatMap(cell => {
  const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [];
  while (walker.nextNode()) for (const match of walker.currentNode.data.matchAll(/\\d[\\d,.-]*\\d/g)) {
    const range = new Range();
    range.setStart(walker.currentNode, match.index);
    range.setEnd(walker.currentNode, match.index + match[0].length);
    if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(match[0]);
  }
  return broken;
})"""


@pytest.fixture(params=["fit", "backtest", "comparison"])
def html(request):
    fixture, write = {
        "fit": ("sample_forecast", fit_page),
        "backtest": ("sample_backtest", backtest_page),
        "comparison": ("small_comparison", comparison_page),
    }[request.param]
    return write(request.getfixturevalue(fixture))


def test_a_tap_on_a_day_keeps_the_zoom_and_shows_that_day(visit, sample_fit):
    page = visit(fit_page(sample_fit), 390, touch=True)
    page.get_by_role("button", name="3M").tap()
    zoomed = ranges(page)
    for across, month in ((0.5, "2018-11"), (0.8, "2018-12")):
        page.touchscreen.tap(*point_at(page, "series", across))
        expect(tip := chart(page, "series").locator(".hoverlayer")).to_contain_text(month)
        day = re.search(r"\d{4}-\d\d-\d\d", tip.text_content())[0]
        assert f"VIX: {sample_fit.series[day]:g}" in tip.text_content() and ranges(page) == zoomed


def test_any_date_or_episode_can_be_reached(visit, sample_fit):
    page = visit(fit_page(sample_fit), 390, touch=True)

    def shown():
        ((start, end),) = ranges(page)
        return pd.Interval(pd.Timestamp(start), pd.Timestamp(end), "both")

    page.get_by_role("button", name="3M").tap()
    page.get_by_label("Go to").fill("2015-08-24")
    assert (shown().mid, shown().length.days) == (pd.Timestamp("2015-08-24"), 91)
    page.get_by_role("button", name="Earlier", exact=True).tap()
    assert pd.Timestamp("2015-06-10") in shown()
    page.get_by_text("earlier episodes").tap()
    first, last = sample_fit.episodes.iloc[3][["start", "end"]]
    page.get_by_role("button", name=str(first.date())).tap()
    assert first in shown() and last in shown() and shown().length.days < 365
    expect(chart(page, "series")).to_be_in_viewport()


def test_a_phone_has_whole_numbers_fixed_row_names_and_room_for_a_finger(visit, html):
    page = visit(html, 390, touch=True)
    assert page.evaluate(BROKEN) == [] and page.evaluate("document.documentElement.scrollWidth") == 390
    boxes = page.locator("button:visible, nav a, summary:visible, input:visible").evaluate_all(
        "all => all.map(x => x.getBoundingClientRect())"
    )
    assert min(min(box["width"], box["height"]) for box in boxes) >= 43.5
    past_the_edge = "all => all.map(x => x.getBoundingClientRect()).filter(x => x.right > 385).length"
    assert page.locator("td:visible:not(.cut)").evaluate_all(past_the_edge) == 0
    drift = """all => all.map(box => {
      box.scrollLeft = 999;
      return box.querySelector('td').getBoundingClientRect().left - box.getBoundingClientRect().left;
    })"""
    assert np.abs(page.locator(".scroll:visible").evaluate_all(drift)).max() < 1
    page.get_by_role("link", name="About").tap()
    expect(page.locator("footer h2")).to_be_in_viewport()
    expect(page.locator("nav")).to_be_in_viewport()


def test_nothing_is_split_or_dropped_on_paper(visit, html):
    page = visit(html)
    cells = page.locator("td, pre").evaluate_all(
        "all => all.flatMap(x => [...x.childNodes].map(y => y.textContent))"
    )
    folded = page.locator("details:not([open])").count()
    sheets = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]
    numbers = re.compile(r"\d[\d,.-]*\d")
    assert set(numbers.findall(" ".join(cells))) - set(numbers.findall(" ".join(sheets))) == set()
    assert min(map(len, sheets[:-1])) > 400
    assert page.locator("details:not([open])").count() == folded


def test_only_real_bars_are_drawn_across_a_holiday_and_a_change_of_the_clocks(visit, sample_fit):
    days = pd.bdate_range("2022-03-02", periods=18).drop("2022-03-09")
    bars = pd.timedelta_range("09:30:00", periods=78, freq="5min")
    local = pd.DatetimeIndex(
        [day + bar for day in days for bar in bars][:1259], name="date", tz="America/New_York"
    )
    fit = variants.with_index(sample_fit, local.tz_convert(None))
    page = visit(fit_page(variants.with_reading(fit, zone=(0.0,))))
    places = chart(page, "series").evaluate("box => box.data[0].x.map(x => box._fullLayout.xaxis.d2p(x))")
    gaps = pd.Series(places).diff().dropna()
    assert gaps.min() > 0.9 * gaps.median() and gaps.max() < 1.1 * gaps.median()
    expect(page.locator("h1 + p")).to_contain_text("(UTC)")
