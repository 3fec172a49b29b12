"""The Observatory's Daily Extract: floored, late, and as first published."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emos.core.settlement.observed import settled_c, with_observed
from emos.core.stations import load_stations
from flows.workspace import Workspace
from ingest.attribution import credits
from ingest.observations import hong_kong
from ingest.store import schema
from ingest.transport.answers import ContractError
from tests.support.feeds import world
from tests.support.feeds.markets import day_bounds
from tests.support.fetching import fetch, stored

STATIONS = load_stations()
SEPTEMBER = dt.date(2026, 9, 1)


def extract(*cells, month=9):
    return {"stn": {"data": [{"month": month, "dayData": [list(cells)]}]}}


def observed(observations, *dates):
    days = pd.DataFrame({"station": "HKO", "truth": "hko", "date": pd.to_datetime(dates)})
    return with_observed(days, observations, STATIONS)


def test_the_recorded_extract(samples):
    rows = hong_kong.parse(json.loads((samples / "more/hko_dailyExtract_202609.json").read_bytes()), SEPTEMBER)
    days = rows.pivot(index="date", columns="target", values="value_c")
    assert (len(days), days.iloc[0].tolist(), days.iloc[-1].tolist()) == (30, [28.7, 26.3], [34.2, 28.8])
    assert days.mean().round(1).tolist() == [31.8, 27.1]


def test_a_marked_value_is_missing():
    assert hong_kong.parse(extract("01", "", "28.7#", "", " 6.3"), SEPTEMBER)["value_c"].tolist() == [6.3]
    assert hong_kong.parse(extract("01", "", "***", "", "99.9"), SEPTEMBER).empty


@pytest.mark.parametrize(
    "answer",
    [
        extract("01", "", "28.7", "", "26.3", month=8),
        extract("31", "", "28.7", "", "26.3"),
        extract("01", "", "26.3", "", "28.7"),
        extract("01", "", "28.7"),
        {"stn": []},
    ],
)
def test_an_odd_extract_is_refused(answer):
    with pytest.raises(ContractError):
        hong_kong.parse(answer, SEPTEMBER)


@given(st.integers(-100, 450))
def test_tenths_are_floored(tenths):
    rule = STATIONS["HKO"].markets["polymarket"].rules[0]
    assert settled_c(np.array([tenths / 10]), rule) == [tenths // 10]


def test_an_imported_day_is_floored_and_late(emos, data, tmp_path):
    (tmp_path / "o.csv").write_text("station,date,tmax,unit\nHKO,2026-09-01,28.7,C\n")
    assert emos("import", tmp_path / "o.csv").code == 0
    (day,) = observed(stored(data, schema.OBSERVATIONS), "2026-09-01").itertuples()
    assert (day.observed_c, day.observed_at) == (28, pd.Timestamp("2026-09-04T01:00+08:00"))


def test_a_day_is_known_when_it_was_seen_or_else_late_and_a_revision_never_replaces_it(servers, data, emos, capsys):
    fetch(servers, data, "2026-11-30", "2026-12-10", ["HKO"], ["hko"])
    assert len(servers.log) == 2
    assert "Skipped" not in capsys.readouterr().err
    first_seen = stored(data, schema.OBSERVATIONS)
    lows = observed(first_seen.query("target == 'tmin'"), "2026-12-01", "2026-12-08", "2026-12-09")
    tenths = world.extreme_tenths("HKO", *day_bounds("HKO", dt.date(2026, 12, 1)), min)
    assert first_seen.query("target == 'tmin' and date.dt.day == 1")["value_c"].item() == tenths / 10
    assert (lows["observed_c"][0], lows["observed_c"].isna().tolist()) == (tenths // 10, [False, False, True])
    assert lows["observed_at"][:2].tolist() == [pd.Timestamp("2026-12-04T01:00+08:00"), servers.now()]
    assert "Hong Kong Observatory" in Workspace.at().store.read(lambda snapshot: credits(snapshot, servers.now()))[0]

    servers.state["revised_tenths"] = 3
    assert emos("remove", "--source", "hko", "--from", "2026-12-05", "--to", "2026-12-05", "--yes").code == 0
    fetch(servers, data, "2026-11-30", "2026-12-10", ["HKO"], ["hko"])
    changed = stored(data, schema.OBSERVATIONS)["value_c"] != first_seen["value_c"]
    assert set(first_seen["date"][changed].astype(str)) == {"2026-12-05"}


def test_a_month_without_a_file_yet_is_no_problem(servers, data, capsys):
    servers.fixed_now = dt.datetime(2026, 12, 2, 9, tzinfo=dt.UTC)
    fetch(servers, data, "2026-12-01", stations=["HKO"], sources=["hko"])
    assert [request.status for request in servers.log] == [404]
    assert "Skipped" not in capsys.readouterr().err


@pytest.mark.parametrize("rounds", [False, True])
def test_status_says_so_if_the_lows_are_not_floored(servers, data, emos, rounds):
    servers.state |= {"listed": ["HKO"], "lows": True, "rounds_hong_kongs_lows": rounds}
    fetch(servers, data, "2026-11-01", "2026-11-03", ["HKO"], ["hko", "metar", "polymarket"])
    assert not servers.asked("HKO")
    assert stored(data, schema.RESULTS).groupby("target").size().tolist() == [3, 3]
    failures = json.loads(emos("status", "--json").out)["flooring_failures"]
    assert len(failures) == rounds
    assert all(line.startswith("The lows at HKO") and "Rounding gives it in 3." in line for line in failures)
    assert ("forecast as floored" in " ".join(emos("status").out.split())) == rounds
