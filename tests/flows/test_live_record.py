"""Two daily runs two days apart, with paper trades and a source gone stale: their page, and their explanations."""

import datetime as dt
import json
import shutil

import pandas as pd
import pytest

from emos.model.parts import SAME_DAY
from emos.report.page import band_of_chance
from ingest.store import schema
from tests.support.browser import opened, read_through
from tests.support.explanations import assert_adds_up
from tests.support.feeds import Servers
from tests.support.fetching import daily, fetch, stored

STATIONS = ["EGLC", "KLGA"]
# For each label under a ladder, the bar that stands above its middle.
LABELS_AND_BARS = """(chart) => [...chart.querySelectorAll('.xtick text')].map((label) => {
    const { left, right } = label.getBoundingClientRect(), middle = (left + right) / 2;
    const bars = [...chart.querySelectorAll('.barlayer .point path')].map((bar) => bar.getBoundingClientRect());
    const above = bars.findIndex((bar) => Math.abs((bar.left + bar.right) / 2 - middle) < 2);
    return [label.textContent, chart.data[0].x[above]];
})"""
NOTE_WHAT_IS_PRINTED = """addEventListener('beforeprint', () => {
    const charts = [...document.querySelectorAll('.chart')].filter((one) => !one.closest('details:not([open])'));
    window.printed = charts.map((one) => [
        one.querySelectorAll('.trace').length, one.querySelector('svg')?.clientWidth - one.clientWidth,
    ]);
})"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, servers = tmp_path_factory.mktemp("live"), Servers(dt.datetime(2026, 12, 10, 9, tzinfo=dt.UTC))
    try:
        servers.configure(folder, sources=["gfs", "icon"])
        servers.state["listed"] = STATIONS
        fetch(servers, folder, "2026-11-20", "2026-12-09", STATIONS, ["polymarket"])
        daily(servers, folder, STATIONS)
        servers.fixed_now += dt.timedelta(days=2, hours=4)
        servers.configure(folder, sources=["icon"])
        daily(servers, folder, STATIONS)
    finally:
        servers.close()
    return folder


@pytest.fixture
def report(folder):
    return folder / "reports/issued/report.html"


@pytest.mark.parametrize("width", [390, 1920])
def test_the_page_opens_on_tomorrow_and_hides_no_number(report, width):
    content = json.loads(report.with_name("report.json").read_bytes())
    tomorrow = [ladder for ladder in content["ladders"] if ladder["date"] == "2026-12-13"]
    with opened(report, width, height=850) as page:
        assert "Decided Sat 12 Dec 2026, 13:00 UTC" in page.locator("#coming").inner_text()
        assert page.locator("main > p:visible.answer").inner_text() == content["answer"]
        assert page.locator("h2").first.inner_text() == "Tomorrow"
        assert page.locator(".ladder").first.bounding_box()["y"] < 850
        cards = page.locator(".ladder:visible")
        assert cards.count() == len(tomorrow) == 2
        assert "Tomorrow, Sun 13 Dec. Decided Sat 08:00 local" in cards.nth(1).inner_text()
        assert "Runs over 36 hours old: gfs" in cards.first.inner_text()
        assert "On paper:" in page.locator(".ladder:visible .trade").first.inner_text()

        read_through(page)
        assert "Today, Sat 12 Dec" in page.locator("#day-0").inner_text()
        assert "tier" not in page.locator("#coming").inner_text().lower()
        assert page.locator(".ladder .stacked").count() == 0
        fahrenheit, ladder = cards.nth(1), tomorrow[1]
        cells = [row.split("\t") for row in fahrenheit.locator("tr").all_inner_texts()[1:]]
        for column, name in enumerate(["p_model", "p_market", "p_fair", "p_pooled"], 1):
            shown = [float(row[column].strip("<> ")) / 100 for row in cells]
            assert shown == pytest.approx([one[name] for one in ladder["bins"]], abs=1e-3)
        pairs = fahrenheit.locator(".chart").evaluate(LABELS_AND_BARS)
        assert len(pairs) == len(ladder["bins"])
        assert all(label == bar for label, bar in pairs)

        assert page.locator("#ranking tr").nth(1).locator("td:visible").count() == page.locator("#ranking th").count()
        trades, listed = pd.read_csv(report.with_name("trades.csv")), page.locator("#trades").inner_text()
        assert trades["profit"].notna().any()
        assert all(f"{profit:+,.2f}" in listed for profit in trades["profit"].dropna())
        assert listed.count("▲ won") == (trades["profit"] > 0).sum()
        assert "Issued 2026-12-10 09:00 local" in page.locator("#stations").inner_text()
        links = {link.get_attribute("href") for link in page.locator("a:not([href^='#'])").all()}
        assert links == {path.name for path in report.parent.iterdir()} - {report.name}


def test_a_section_stays_open_on_reload_and_every_chart_is_printed_whole(report):
    with opened(report, 1920, height=400) as page:
        page.locator("#ranking a[href='#section-1']").click()
        page.reload()
        assert page.locator("#section-1").get_attribute("open") is not None
        assert page.locator("#section-0").get_attribute("open") is None
        assert page.locator(".chart:visible:not(.js-plotly-plot)").count()
        page.evaluate(NOTE_WHAT_IS_PRINTED)
        page.pdf()
        printed = page.evaluate("printed")
        assert len(printed) > 10
        assert all(traces and overhang == 0 for traces, overhang in printed)


def test_an_old_page_says_that_tomorrow_has_moved_on(report):
    with opened(report, height=100) as page:
        for now, is_old in (("2026-12-13T12:00Z", False), ("2026-12-14T12:00Z", True)):
            page.clock.set_fixed_time(dt.datetime.fromisoformat(now))
            page.reload()
            assert page.get_by_text("over a day old").is_visible() == is_old


def test_the_band_of_chance_is_the_binomials():
    assert band_of_chance([50, 50]) == [40, 60]
    assert band_of_chance([0] * 10) == [0, 0]


def test_an_issued_forecast_is_explained_as_it_was_issued_and_the_same_day_too(folder, data, emos):
    shutil.copytree(folder / "store", data / "store")
    issued = stored(data, schema.ISSUED).query("station == 'EGLC' and '2026-12-12' <= date <= '2026-12-12'")
    earlier, same_day = issued.to_dict("records")
    asked = ["explain", "London", "2026-12-12"]
    assert emos("remove", "--source", "gfs", "--yes").code == 0
    assert emos(*asked, "--lead", "2", "--json").json["mu_c"] == earlier["mu_c"]

    why = emos(*asked, "--json").json
    assert_adds_up(why)
    assert (why["issued"], why["mu_c"], why["before"]["mu_c"]) == (True, same_day["mu_c"], earlier["mu_c"])
    assert all(any(term["level"] == SAME_DAY for term in why[name]) for name in ("terms", "sigma_terms"))
    assert "gfs" in {one["source"] for one in why["sources"]}
    text = emos(*asked).out
    assert "Issued 2026-12-12 13:00 local" in text
    assert max(map(len, text.splitlines())) <= 80
    for replayed in (["--at", "09:00Z"], ["--recipe", "classic"]):
        assert not emos(*asked, "--lead", "2", *replayed, "--json").json["issued"]
