"""The morning screen, the ticket, the positions and `emos paper`, as a trader uses them."""

import datetime as dt
import io
import json
import math
from contextlib import redirect_stdout
from dataclasses import replace

import pandas as pd
import pytest

from emos.features.recipes import recipe_named
from emos.simulation import Simulation
from emos.trading.policy import Policy
from flows.commands.forecast import forecast_at, ladders_at
from flows.display.bins import show_bins
from flows.display.ladders import show_ladders
from flows.display.positions import show_positions
from flows.display.ticket import show_ticket
from flows.stages.desk import positions_from, ticket_from
from flows.stages.fit import Question, outlook_at
from flows.workspace import Workspace
from ingest.store import schema
from tests.support.fetching import daily, fetch
from tests.support.fills import import_fills
from tests.support.simulated import install

MOMENT = "2026-08-10T16:00Z"
SIMULATION = Simulation(stations=2, days=50, market_error_c=0.8)
NOON = dt.datetime.combine(SIMULATION.last - dt.timedelta(days=2), dt.time(12), dt.UTC)


def printed(show, *arguments):
    with redirect_stdout(io.StringIO()) as text:
        show(*arguments)
    return text.getvalue()


def fits(text, lines=math.inf):
    return max(map(len, text.splitlines())) <= 80 and len(text.splitlines()) <= lines


def test_on_real_quotes_a_filled_ticket_asks_for_no_more_and_settles_as_by_hand(emos, shared, data):
    files = shared / "data/kalshi-2026"
    assert emos("import", *files.iterdir()).code == 0
    trades = emos("trades", "--as-of", MOMENT, "--json").json["trades"]
    assert len(trades) >= 3
    assert [one["expected_profit"] for one in trades] == sorted(
        (one["expected_profit"] for one in trades), reverse=True
    )

    prices, results = (pd.read_csv(files / f"{name}.csv.gz").fillna(-1) for name in ("prices", "results"))
    by_hand = {}
    for one in trades:
        station, low, shares = one["station"], one["low"] or -1, int(one["shares"])
        event = f"station == '{station}' and date == '{one['date']}'"
        quote = prices.query(f"{event} and low == {low} and time <= '{MOMENT}'")
        quote = quote.sort_values("time").iloc[-1]
        cents = round(100 * (quote["ask"] if one["side"] == "yes" else 1 - quote["bid"]))
        # 7% × shares × p × (1 − p), rounded up to a cent, in whole numbers.
        fee = -(-7 * shares * cents * (100 - cents) // 10_000)
        assert (one["price"], one["fee"], one["stake"]) == pytest.approx(
            (cents / 100, fee / 100, (shares * cents + fee) / 100)
        )
        won = results.query(event)["low"].item() == low
        by_hand[station, one["bin"]] = (100 * shares * (won == (one["side"] == "yes")) - shares * cents - fee) / 100

    import_fills(emos, data, trades, time=MOMENT, fee=None)
    again = emos("trades", "--as-of", MOMENT, "--json").json
    assert again["trades"] == []
    assert again["account"]["held"] == pytest.approx(sum(one["stake"] for one in trades))
    assert sum(one["reason"] == "held" for one in again["no_trade"]) == len({one["station"] for one in trades})

    later = emos("positions", "--as-of", "2026-08-13T00:00Z", "--json").json
    assert {(one["station"], one["bin"]): one["profit"] for one in later["closed"]} == pytest.approx(by_hand)
    assert (later["positions"], later["totals"]["profit"]) == ([], pytest.approx(sum(by_hand.values())))
    assert min(by_hand.values()) < 0 < max(by_hand.values())

    # The day is over everywhere but on the west coast, and no result is public.
    before = positions_from(Workspace.at(), [], dt.datetime.fromisoformat("2026-08-12T05:30Z"))
    assert (len(before["positions"]), before["totals"]["profit"]) == (len(trades), 0)
    assert "No fills" in emos("positions", "--as-of", "2026-08-10T15:59Z").out

    # New York's close is at 12:00 UTC, and the second fill comes after it.
    july = trades[0] | {"station": "KNYC", "date": "2026-07-29", "low": None, "high": 75, "side": "no", "shares": 10}
    times = [{"time": "2026-07-28T16:00Z"}, {"time": "2026-07-29T12:01Z"}]
    import_fills(emos, data, [july | time for time in times], price=0.9, fee=0.07)
    closing = prices.query("station == 'KNYC' and date == '2026-07-29' and time < '2026-07-29T12'")
    closing = closing.sort_values("time").groupby("low")["price"].last()
    early, late = (
        positions_from(Workspace.at(), [], dt.datetime.fromisoformat(time))["totals"]["closing_line_value"]
        for time in ("2026-07-29T11:00Z", "2026-08-01T00:00Z")
    )
    assert math.isnan(early)
    assert late == pytest.approx(10 * (1 - closing[-1] / closing.sum()) - 9.07)


def test_a_day_at_the_desk_with_saved_books(servers, data, emos):
    stations = ["EGLC", "RJTT"]
    servers.configure(data, sources=["icon"], paper={"bankroll": 10_000})
    servers.state["listed"] = stations
    fetch(servers, data, "2026-11-24", "2026-12-09", stations, ["polymarket"])
    daily(servers, data, stations)
    workspace, now = Workspace.at(), servers.now() + dt.timedelta(minutes=10)
    question = Question(workspace.stations.select(stations), (), recipe_named(), now)
    made = [outlook_at(workspace.store, workspace.stations, question)]

    ticket = ticket_from(workspace, made, now)
    assert workspace.store.read(lambda snapshot: snapshot.count(schema.TRADES)) > 0 == ticket["account"]["held"]
    assert any(len(one["levels"]) == 2 for one in ticket["trades"])
    best = ticket["trades"][0]
    contracts = workspace.store.read(lambda snapshot: snapshot.read(schema.CONTRACTS)).astype({"date": str})
    listed = contracts.set_index(["station", "target", "date", "low"]).sort_index()
    for one in ticket["trades"]:
        assert (
            one["contract"] == listed.loc[(one["station"], "tmax", str(one["date"]), one["low"]), f"{one['side']}_id"]
        )
    shown = printed(show_ticket, ticket)
    assert fits(shown)
    assert "NOT yet shown to pay" in shown

    wrong = best | {"side": "no" if best["side"] == "yes" else "yes", "shares": 40, "price": 0.5, "fee": 0.1}
    import_fills(emos, data, [wrong, wrong | {"low": 45, "high": 45}], time=now - dt.timedelta(hours=3))
    held = positions_from(workspace, made, now)
    assert held["positions"][0]["unrealised"] == pytest.approx(40 * (1 - best["quote"]) - 20.1)
    assert held["totals"]["unmarked"] == 1
    assert [one["shares"] for one in held["sales"]] == [-40]
    shown = printed(show_positions, held)
    assert fits(shown)
    assert all(words in " ".join(shown.split()) for words in ("Sell at polymarket", "If the high is", "does not list"))

    workspace.store.write("Correct", lambda change: change.upsert(schema.ISSUED, _colder(change, now)))
    ladders = forecast_at(workspace, question, ["tmax"])["ladders"]
    assert [one["moved"] for one in ladders if one["lead"] == 1] == pytest.approx([1.5, 1.5], abs=0.05)
    assert all(words in printed(show_bins, ladders) for words in ("bid", "10 minutes before", "high so far"))


def _colder(snapshot, now):
    """Two more issues: the last before `now`, and one that was still to come."""
    rows = snapshot.read(schema.ISSUED)
    return pd.concat(
        rows.assign(decided_at=now + dt.timedelta(minutes=minutes), mu_c=rows["mu_c"] - by_c)
        for minutes, by_c in ((-1, 1.5), (1, 9))
    )


def test_highs_and_lows_fit_one_screen_and_share_one_bankroll(data):
    store, stations = install(SIMULATION, data), SIMULATION.station_table()
    question = Question(list(stations.values()), (), recipe_named(), NOON)
    shown = ladders_at(store, stations, question, Policy(min_edge=0))
    tomorrow = next(one for one in shown["ladders"] if one["paper_trades"])
    long = {"city": "Philadelphia International", "centre": 104.5, "market_centre": 103.0, "moved": -10.2}
    ladders = [
        tomorrow
        | long
        | {"station": f"KS{n:02}", "target": target, "venue": ("kalshi", "polymarket")[n % 2]}
        | {"flag_kinds": ["few_sources", "old_runs"], "provisional": True}
        for n in range(14)
        for target in ("tmax", "tmin")
    ]
    screen = printed(show_ladders, ladders, shown["portfolio"])
    assert fits(screen, 40)
    assert all(words in screen for words in ("highs and lows", "KS13", "-10.2", "/FOP", "Limit", "Wed  low "))
    unlisted = ladders[0] | {"truth": "cli", "venue": None, "market_centre": None, "paper_trades": []}
    rows = printed(show_ladders, [unlisted, ladders[0]], shown["portfolio"]).splitlines()[2:4]
    assert [" cli " in row for row in rows] == [True, False]

    (data / "settings.yaml").write_text(json.dumps({"paper": {"min_edge": 0, "open_cap": 0.01}}))
    outlook, records = outlook_at(store, stations, question)
    as_lows = outlook.changed(lambda rows: rows.assign(target="tmin")), replace(records, target="tmin")
    ticket = ticket_from(Workspace.at(), [(outlook, records), as_lows], NOON)
    assert {one["target"] for one in ticket["trades"]} == set(ticket["record"]) == {"tmax", "tmin"}
    assert 8 < ticket["account"]["new"] <= 10


def test_paper_reproduces_a_backtest_and_then_varies_it(emos, data, tmp_path):
    install(SIMULATION, data)
    first, out = SIMULATION.last - dt.timedelta(days=25), tmp_path / "out"
    assert emos("backtest", "--from", first, "--to", SIMULATION.last, "--out", out).code == 0
    theirs, control = (pd.read_csv(out / name) for name in ("trades.csv", "control_trades.csv"))
    same = emos("paper", out, "--json").json
    (row,) = same["scenarios"]
    assert (same["settings_match"], same["simulated"], row["trades"]) == (True, False, len(theirs))
    assert len(theirs) > 10
    assert (row["profit"], row["control_profit"]) == pytest.approx((theirs["profit"].sum(), control["profit"].sum()))

    options = ["--fee-rate", 0, "--fee-rate", 0.2, "--spread", 0, "--spread", 0.1, "--probability", "fair"]
    free, wide, dear, _ = emos("paper", out, *options, "--probability", "pooled", "--json").json["scenarios"][4:]
    assert free["staked"] > max(wide["staked"], dear["staked"])
    (fair,) = emos("paper", out, "--probability", "fair", "--json").json["scenarios"]
    assert fair["profit"] == pytest.approx(row["control_profit"])

    bins = pd.read_csv(out / "bins.csv")
    bins.assign(simulated=True).to_csv(out / "bins.csv", index=False)
    (data / "settings.yaml").write_text(json.dumps({"paper": {"bin_cap": 0.01}}))
    text = emos("paper", out, "--kelly", 0.1, "--kelly", 1).out
    assert fits(text)
    assert all(
        words in " ".join(text.split())
        for words in ("Simulated", "best of 2 flatters", "rests on midpoints", "other trades")
    )
    bins.drop(columns="resolved_at").to_csv(out / "bins.csv", index=False)
    assert emos("paper", out).refused("Run its backtest again")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("paper nowhere", "backtest --out"),
        ("paper nowhere --probability best", "pooled, model, fair"),
        ("paper nowhere --kelly nan", "not a number from"),
        ("trades --bankroll -5", "not a number from"),
        ("trades --station Londn", "Did you mean London?"),
    ],
)
def test_a_failure_says_what_to_do(emos, arguments, words):
    assert emos(*arguments.split()).refused(words)


def test_an_empty_store_has_an_empty_ticket_that_says_why(emos):
    ticket = emos("trades", "--json").json
    assert (ticket["trades"], "emos run" in ticket["notes"][0]) == ([], True)
    assert emos("positions", "--json").json["positions"] == []
