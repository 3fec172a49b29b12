"""From an empty folder to trades and scores, for highs and lows under all three truths."""

import datetime as dt
import json

import pandas as pd

from flows.commands.run import run_daily
from flows.workspace import Workspace
from tests.support.fetching import daily
from tests.support.length import only_long

STATIONS = ["EGLC", "HKO", "KNYC"]
EVERY_MARKET = {(icao, target) for icao in STATIONS for target in ("tmax", "tmin")}


@only_long
def test_highs_and_lows_at_london_hong_kong_and_new_york(servers, data, emos, capsys):
    servers.configure(data, sources=["icon"], price_history_days=12, paper={"min_edge": 0.0})
    servers.state |= {"listed": STATIONS, "lows": True}
    # Kalshi lists tomorrow at 15:00 UTC.
    start = servers.now().replace(hour=15, minute=30)
    # The lows' past prices, which train their pool, come with the second run.
    for servers.fixed_now in (start, start + dt.timedelta(days=1)):
        daily(servers, data, STATIONS)
    ticket = Workspace.at(data).trades(servers.now())
    assert {(one["station"], one["target"]) for one in ticket["trades"] + ticket["no_trade"]} == EVERY_MARKET
    assert {one["target"] for one in ticket["trades"]} == {"tmax", "tmin"}
    assert all(one["contract"] for one in ticket["trades"])

    servers.fixed_now += dt.timedelta(days=4)
    daily(servers, data, STATIONS)
    folder = data / "reports/issued"
    assert {*pd.read_csv(folder / "bins.csv")["target"], *pd.read_csv(folder / "ladders.csv")["target"]} == {"tmax"}
    assert '"tmin"' not in (folder / "report.json").read_text()
    assert "The daily low" in (folder / "report.html").read_text()

    capsys.readouterr()
    run_daily(Workspace.at(data), STATIONS, [], as_json=True, clock=servers.now, targets=["tmax", "tmin"])
    scored = [row for row in json.loads(capsys.readouterr().out)["stations"] if row["events"]]
    assert {(row["station"], row["target"]) for row in scored} == EVERY_MARKET
    assert all(row["crps"] < 3 and row["paying_bin_share"] == 1 for row in scored)
    assert emos("verify", "--target", "tmin", "--json").json["forecasts"] >= 18
