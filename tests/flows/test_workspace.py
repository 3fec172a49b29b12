"""The commands from Python, and both targets through them. All data here is simulated."""

import datetime as dt

import pandas as pd
import pytest

from emos import EmosError
from emos.simulation import Simulation
from flows.workspace import Workspace
from tests.support.browser import inspect_page
from tests.support.simulated import install, stored

SIMULATION = Simulation(stations=2, days=50, max_members=2, market_error_c=0.8)
AS_OF, FIRST, LAST = "2026-02-16T09:00Z", "2026-02-10", "2026-02-15"
BACKTEST = ["backtest", "--from", FIRST, "--to", LAST]


def lows():
    """Other weather, 25 degrees colder."""
    tables = Simulation(**vars(SIMULATION) | {"seed": 1}).tables()
    return {
        name: rows.assign(tmin=rows.pop("tmax") - 25)
        if "tmax" in rows
        else rows.assign(low=rows["low"] - 25, high=rows["high"] - 25, target="tmin")
        for name, rows in tables.items()
    }


def test_each_method_returns_what_its_command_shows(emos, data):
    install(SIMULATION, data)
    workspace = Workspace.at(data)
    assert (
        workspace.forecast(AS_OF, station="SIM1")
        == emos("forecast", "--as-of", AS_OF, "--station", "SIM1", "--json").json
    )
    ticket = workspace.trades(pd.Timestamp(AS_OF), bankroll=500)
    assert ticket["trades"]
    assert ticket == emos("trades", "--as-of", AS_OF, "--bankroll", 500, "--json").json
    assert workspace.positions(AS_OF) == emos("positions", "--as-of", AS_OF, "--json").json
    report = workspace.backtest(pd.Timestamp(FIRST), dt.date.fromisoformat(LAST), at=dt.time(9, tzinfo=dt.UTC))
    assert not (data / "reports").exists()
    assert report == emos(*BACKTEST, "--at", "09:00Z", "--json").json


@pytest.mark.parametrize(
    ("method", "argument", "value"),
    [
        ("forecast", "as_of", dt.datetime.fromisoformat("2026-02-16T09:00")),
        ("forecast", "as_of", 5),
        ("forecast", "station", 7),
        ("forecast", "target", "tavg"),
        ("trades", "bankroll", float("nan")),
        ("trades", "bankroll", [1, 2]),
        ("positions", "recipe", ["classic"]),
        ("backtest", "lead", 1.5),
        ("backtest", "at", "noon"),
        ("backtest", "first", "1/2/26"),
        ("backtest", "debias", "no"),
    ],
)
def test_bad_input_names_its_argument(method, argument, value):
    dates = {"first": FIRST, "last": LAST} if method == "backtest" else {}
    with pytest.raises(EmosError, match=argument):
        getattr(Workspace.at(), method)(**dates | {argument: value})


def test_highs_are_unchanged_by_lows_and_files_hold_lows_only_when_asked(emos, data, tmp_path):
    def shown():
        assert emos(*BACKTEST, "--out", tmp_path / "highs").code == 0
        files = {path.name: path.read_text() for path in (tmp_path / "highs").iterdir()}
        return files, emos("forecast", "--as-of", AS_OF, "--json").json

    install(SIMULATION, data)
    before = shown()
    stored(lows(), SIMULATION.station_table(), data)
    assert shown() == before

    both = emos(*BACKTEST, "--target", "tmax", "--target", "tmin", "--out", tmp_path / "both", "--json").json
    assert [row["target"] for row in both["stations"]] == ["tmax", "tmax", "tmin", "tmin"]
    assert both["targets"]["tmin"]["pooled"]["crps"] != both["pooled"]["crps"]
    forecasts = pd.read_csv(tmp_path / "both/forecasts.csv").groupby("target")["mu_c"].agg(["size", "mean"])
    assert forecasts["size"].tolist() == [12, 12]
    assert forecasts["mean"].diff().iloc[1] < -15
    assert emos("verify", tmp_path / "both", "--json").json["forecasts"] == 24
    assert emos("verify", tmp_path / "both", "--target", "tmin", "--json").json["forecasts"] == 12
    text, traces = inspect_page(tmp_path / "both/report.html")
    assert all(words in text for words in ("Highs.", "Lows.", "The daily low"))
    assert traces > 60
    assert "The forecast low was" in emos("explain", "SIM1", LAST, "--target", "tmin").out
    assert {one["target"] for one in emos("trades", "--as-of", AS_OF, "--json").json["trades"]} == {"tmax", "tmin"}
