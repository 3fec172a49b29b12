import datetime as dt
import json
import re
from math import inf, isnan

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emos.core.errors import EmosError
from emos.core.stations import load_stations
from emos.core.units import whole_degrees
from ingest.forecasts import nbm
from ingest.markets import kalshi, kalshi_events
from ingest.markets.events import conflict
from ingest.observations import climate
from ingest.store import schema
from ingest.transport.jobs import Batch
from tests.support.feeds.server import Answer
from tests.support.feeds.united_states import climate_high
from tests.support.fetching import daily, fetch, stored

STATIONS = load_stations()


def recorded(samples, name):
    return json.loads((samples / "kalshi" / name).read_bytes())


def test_recorded_markets_make_whole_ladders_with_strict_tails(samples):
    markets = recorded(samples, "2026-06_markets_KXHIGHTSFO_open.json")["markets"]
    second, third = kalshi_events.parse_events(markets)
    assert (str(second.date), str(third.date), third.icao, third.winner) == ("2026-06-02", "2026-06-03", "KSFO", None)
    assert [(one.low, one.high) for one in third.bins] == [
        (-inf, 65),
        (66, 67),
        (68, 69),
        (70, 71),
        (72, 73),
        (74, inf),
    ]
    assert conflict(third, "kalshi", [STATIONS["KSFO"]]) is None
    assert vars(kalshi.parse_book(markets[0])) == {"bids": [(0.25, 59)], "asks": [(0.26, 9)]}
    assert kalshi.parse_book(markets[1]).bids == kalshi.parse_book(markets[-1]).asks == []


def test_a_recorded_historical_market(samples):
    market = recorded(samples, "2026-10-22_historical_market_KXHIGHNY-26AUG13-T92.json")["market"]
    assert (
        kalshi_events.parse_bin(market).low,
        kalshi_events.parse_bin(market).won,
        kalshi_events.station_of(market),
    ) == (
        93,
        False,
        "KNYC",
    )
    rest = market | {"ticker": "KXHIGHNY-26AUG13-T93", "strike_type": "less", "cap_strike": 93, "result": "yes"}
    (event,) = kalshi_events.parse_events([market, rest])
    assert (str(event.date), event.settled_value, event.winner.high) == ("2026-08-13", 85, 92)
    assert "every degree" in kalshi_events.parse_events([market])[0].reason
    assert (
        "unknown"
        in kalshi_events.parse_events([market | {"rules_primary": "On a coin toss.", "rules_secondary": ""}])[0].reason
    )


@pytest.mark.parametrize(
    ("name", "icao", "paid", "value"),
    [
        ("CHI-25JAN21_winter_winner_without_strikes", "KMDW", (2, 3), 2),
        ("DEN-25MAY08_denver_co", "KDEN", (67, 68), 68),
        ("MIA-24NOV05_prose_expiration_value", "KMIA", (84, 85), 84),
    ],
)
def test_recorded_events_of_earlier_years(samples, name, icao, paid, value):
    (event,) = kalshi_events.parse_events(recorded(samples, f"../more/kalshi_KXHIGH{name}.json")["markets"])
    assert (event.icao, (event.winner.low, event.winner.high), event.settled_value) == (icao, paid, value)


def test_the_recorded_current_wording(samples):
    markets = recorded(samples, "../more/kalshi_KXHIGHLAX-26SEP05_weather_company_first_page.json")["markets"]
    assert {kalshi_events.station_of(market) for market in markets} == {"KLAX"}
    for market in markets:
        one = kalshi_events.parse_bin(market)
        assert kalshi_events.parse_sub_title(market["yes_sub_title"]) == (one.low, one.high)


def test_events_in_the_older_style_are_read(servers, data):
    servers.state["as_in_2024"] = places = {"KDEN": "Denver, CO", "KMIA": "Miami, FL"}
    fetch(servers, data, "2024-11-12", stations=list(places), sources=["kalshi"])
    results = stored(data, schema.RESULTS)
    assert results["settled_value"].tolist() == [climate_high(icao, dt.date(2024, 11, 12)) for icao in places]
    assert results["settled_value"].between(results["low"], results["high"]).all()


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        ("event_ticker=KXHIGHDEN", Answer({"markets": [{"title": "odd"}]})),
        (
            "event_ticker=KXHIGHDEN",
            lambda right: Answer({"markets": [one | {"cap_strike": "x"} for one in right.body["markets"]]}),
        ),
        ("/markets/KXHIGHDEN", Answer({"error": {"code": "not_found"}}, 404)),
    ],
)
def test_one_odd_event_does_not_stop_the_others(servers, data, asked, answer):
    servers.fail(asked, answer)
    with pytest.raises(EmosError, match="still missing"):
        fetch(servers, data, "2026-11-12", stations=["KDEN", "KMIA"], sources=["kalshi"])
    assert set(stored(data, schema.PRICES)["station"]) == {"KMIA"}


def test_an_archive_with_only_a_midnight_run_is_read(servers, feeds):
    servers.fixed_now, batch = servers.now().replace(hour=3), Batch()
    nbm.from_archive(STATIONS["KMIA"], [servers.now().replace(hour=0)], feeds, batch)
    assert set(batch.rows["forecasts"][0]["init_time"]) == {servers.now().replace(hour=0)}


def test_recorded_candles_of_both_tiers_are_known_when_they_end(samples):
    live = kalshi.parse_candles(recorded(samples, "2026-10_live_candles_60.excerpt.json"))
    assert (live[0].time.timestamp(), live[0].bid, live[0].ask, live[0].price) == (1791972000, 0.75, 0.8, 0.775)
    old = kalshi.parse_candles(recorded(samples, "2026-10-22_historical_candles_1440_KXHIGHNY-26AUG13-T92.json"))
    assert (old[0].price, isnan(old[0].bid), isnan(old[2].price)) == (0.005, True, True)


@pytest.mark.parametrize(("day", "tier"), [("2026-12-01", "/series/"), ("2026-07-01", "/historical/markets/")])
def test_history_comes_from_either_tier_with_its_settled_value(servers, data, day, tier):
    fetch(servers, data, day, stations=["KNYC"], sources=["kalshi"])
    (result,) = stored(data, schema.RESULTS).itertuples()
    assert result.low <= result.settled_value == climate_high("KNYC", dt.date.fromisoformat(day)) <= result.high
    assert len(servers.asked(tier)) == 6
    assert stored(data, schema.PRICES)["time"].drop_duplicates().diff().max() == pd.Timedelta(hours=1)


@pytest.mark.parametrize(
    ("name", "icao", "date", "high"),
    [
        ("CLINYC", "KNYC", "2013-01-02", 33),
        ("CLIDCA", "KDCA", "2026-06-28", 76),
        ("CLIHOU", "KHOU", "2014-11-30", 79),
        ("CLISEW", "KSEA", "2014-12-29", 44),
    ],
)
def test_a_climate_report_counts_only_if_issued_after_its_standard_day(samples, name, icao, date, high):
    """IEM's JSON has no recording, so its rows are built from the issue times of the real reports."""
    day, clock = re.search(r"CDUS\d\d \w{4} (\d\d)(\d{4})", (samples / f"nws-cli/{name}.txt").read_text()).groups()
    following = pd.Timestamp(date) + pd.Timedelta(days=1)
    assert following.day == int(day)

    def highs(issued, value=high):
        row = {"station": icao, "valid": date, "high": value, "product": f"{issued}-KXXX-CDUS41-{name}"}
        return whole_degrees(climate.parse({"results": [row]}, STATIONS[icao])["value_c"], "F").tolist()

    assert highs(f"{following:%Y%m%d}{clock}") == [high]
    # 04:30Z is past midnight by Washington's summer clock, but not by standard time.
    assert highs(f"{following:%Y%m%d}0430") == highs(f"{following:%Y%m%d}{clock}", "M") == []


def in_fahrenheit(values):
    rows = nbm.highs(values)
    spread = (rows["variance"] ** 0.5 * 1.8).round(9).fillna(-1)
    return list(zip(rows["date"].astype(str), whole_degrees(rows["value_c"], "F"), spread, strict=True))


@pytest.mark.parametrize(
    ("name", "station", "first", "last"),
    [
        ("NBS_12Z.txt", "KDSM", ("2021-04-07", 72, 2), ("2021-04-09", 61, 3)),
        ("nbp_20260928_13z_excerpt.txt", "KLAX", ("2026-09-29", 82, 3), ("2026-10-07", 90, 5)),
        ("NBEUSA.txt", "CLFU1", ("2020-07-23", 87, -1), ("2020-07-29", 90, -1)),
    ],
)
def test_a_bulletins_maximum_goes_on_the_day_before_its_column(samples, name, station, first, last):
    found = in_fahrenheit(nbm.parse_bulletin((samples / "nbm" / name).read_bytes(), [station]))
    assert (found[0], found[-1]) == (first, last)


def test_the_recorded_archive_and_an_empty_bulletin(samples):
    found = in_fahrenheit(nbm.parse_archive((samples / "nbm/iem_mos_NBS_KMIA_20210615_excerpt.csv").read_bytes()))
    assert found == [("2021-06-15", 90, 2), ("2021-06-16", 89, 2), ("2021-06-16", 88, 2)]
    assert in_fahrenheit(nbm.parse_bulletin((samples / "nbm/NBSUSA_empty.txt").read_bytes(), ["45022"])) == []


@given(st.lists(st.sampled_from(["", -99]) | st.integers(-40, 125), min_size=6, max_size=6))
def test_cells_that_touch_or_are_blank_read_back(cells):
    rows = {"FHR": [12, 24, 36, 108, 120, 132], "TXN": cells}
    lines = [f" {label} " + "".join(f"{cell:>3}" for cell in row) for label, row in rows.items()]
    text = "\n".join([" KPHX    NBM V5.0 NBS GUIDANCE    7/01/2026  1200 UTC", *(line.rstrip() for line in lines)])
    expected = [cell for hours, cell in zip(*rows.values(), strict=True) if hours % 24 and cell not in ("", -99)]
    assert [high for _, high, _ in in_fahrenheit(nbm.parse_bulletin(text.encode(), ["KPHX"]))] == expected


def test_the_bulletin_stands_in_for_the_archive_with_the_same_values(servers, data, tmp_path):
    servers.configure(data, sources=["nbm"])
    daily(servers, data, ["KNYC"])
    servers.fixed_now += dt.timedelta(hours=6)
    servers.fail("mos.py", Answer(b"Too many requests from your IP address, slow down."))
    daily(servers, data, ["KNYC"])
    assert servers.asked("blend_nbstx.t12z")
    servers.faults.clear()
    servers.configure(tmp_path / "archive")
    fetch(servers, tmp_path / "archive", "2026-12-10", stations=["KNYC"], sources=["nbm"])
    pd.testing.assert_frame_equal(
        *(
            stored(folder, schema.FORECASTS).query("init_time == init_time.max()").reset_index(drop=True)
            for folder in (data, tmp_path / "archive")
        )
    )


def test_new_york_and_miami_on_both_venues_give_four_correctly_settled_ladders(servers, data, emos):
    servers.configure(data, sources=["nbm", "gfs", "icon"])
    servers.fixed_now = dt.datetime(2026, 7, 14, 17, tzinfo=dt.UTC)
    servers.state["listed"] = ["KLGA", "KMIA"]
    daily(servers, data, ["new york", "miami"])
    ladders = json.loads((data / "reports/issued/report.json").read_bytes())["ladders"]
    tomorrow = {(one["venue"], one["station"], one["truth"]): one for one in ladders if one["lead"] == 1}
    assert set(tomorrow) == {
        ("polymarket", "KLGA", "metar"),
        ("polymarket", "KMIA", "metar"),
        ("kalshi", "KNYC", "cli"),
        ("kalshi", "KMIA", "cli"),
    }
    assert not any(one["no_market"] for one in tomorrow.values())
    assert tomorrow["kalshi", "KMIA", "cli"]["centre"] - tomorrow["polymarket", "KMIA", "metar"][
        "centre"
    ] == pytest.approx(2, abs=0.7)

    servers.fixed_now += dt.timedelta(days=2)
    daily(servers, data, ["new york", "miami"])
    folder = data / "reports/issued"
    winners = pd.read_csv(folder / "bins.csv").query("won == 1").merge(pd.read_csv(folder / "forecasts.csv"))
    assert (
        len(winners)
        == len(
            winners.merge(
                stored(data, schema.RESULTS)[["venue", "station", "low"]].replace(-inf, float("nan")).drop_duplicates()
            )
        )
        == 4
    )
    assert (
        pd.Series(whole_degrees(winners["observed_c"], "F"))
        .between(winners["low"].fillna(-inf), winners["high"].fillna(inf))
        .all()
    )
    blend = pd.read_csv(folder / "baselines.csv").query(
        "baseline == 'nbm as issued' and lead == 1 and station == 'all'"
    )
    assert blend["events"].item() == 4
    assert "nbm as issued" in (folder / "report.html").read_text(encoding="utf-8")
    assert "not shown to beat nbm as issued" not in emos("report").out
    assert {row["venue"] for row in emos("report", "--venue", "Kalshi", "--json").json["stations"]} == {"kalshi"}


def test_an_imported_observation_can_name_its_truth(emos, data, tmp_path):
    (tmp_path / "o.csv").write_text("station,date,tmax,unit,truth\nKMIA,2026-07-01,90,F,\nKMIA,2026-07-01,91,F,CLI\n")
    assert emos("import", tmp_path / "o.csv").code == 0
    assert stored(data, schema.OBSERVATIONS)["basis"].tolist() == ["cli", "metar"]
    assert len(emos("stations", "--venue", "kalshi", "--json").json) == 24
