"""What the screen advises is what the paper record books."""

import datetime as dt
import json

import pandas as pd
import pytest

from tests.support.browser import inspect_page
from tests.support.fetching import daily, fetch

STATIONS = ["EGLC", "RJTT", "ZSPD"]


def test_the_record_holds_exactly_what_was_advised_within_the_cap(servers, data, emos, capsys):
    servers.configure(data, sources=["gfs", "icon"], paper={"open_cap": 0.06})
    servers.state["listed"] = STATIONS
    fetch(servers, data, "2026-11-10", "2026-12-09", STATIONS, ["polymarket"])
    folder, advised, reasons = data / "reports/issued", [], set()
    for hours in (0, 1, 23, 24, 48):
        servers.fixed_now += dt.timedelta(hours=hours)
        daily(servers, data, STATIONS)
        report = json.loads((folder / "report.json").read_bytes())
        if hours == 1:
            assert f"{servers.now() - dt.timedelta(hours=1):%H:%M}" in report["title"]
            assert "against a cap of" in " ".join(capsys.readouterr().out.split())
            continue
        new = [
            (ladder["station"], ladder["date"], ladder["lead"], trade["side"], trade["stake"])
            for ladder in report["ladders"]
            for trade in ladder["paper_trades"]
        ]
        portfolio = report["portfolio"]
        assert portfolio["new"] == pytest.approx(sum(trade[-1] for trade in new))
        assert not new or portfolio["open"] <= portfolio["cap"] + 1e-9
        assert f"against a cap of {portfolio['cap']:,.2f}" in " ".join(capsys.readouterr().out.split())
        assert bool(new) or hours
        assert all(bool(ladder["paper_trades"]) != bool(ladder["no_trade"]) for ladder in report["ladders"])
        advised += new
        reasons |= {ladder["no_trade"] for ladder in report["ladders"]}

    booked = pd.read_csv(folder / "trades.csv")
    assert sorted(booked[["station", "date", "lead", "side", "stake"]].itertuples(index=False)) == sorted(advised)
    assert set(booked["lead"]) == {1, 2}
    assert {"no_room", "same_day"} <= reasons
    paper = report["pooled"]["detail"]["paper"]
    assert paper["profit"] == pytest.approx(booked["profit"].sum())
    assert paper["control_profit"] == pytest.approx(pd.read_csv(folder / "control_trades.csv")["profit"].sum())
    assert portfolio["bankroll"] == pytest.approx(1000 + paper["profit"])
    assert "The control, with prices and no weather" in emos("report").out
    assert "The control, with prices and no weather" in inspect_page(folder / "report.html", 390)[0]

    shown = emos("forecast", "--as-of", servers.now().isoformat(), "--json").json
    assert shown["portfolio"] == pytest.approx(portfolio)
