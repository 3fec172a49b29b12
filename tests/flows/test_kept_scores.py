"""The kept issues and later prices equal a recomputation, whatever has happened to the store."""

import datetime as dt
import random
import shutil

import pandas as pd
import pytest

from emos.core.settlement.observed import with_observed
from emos.evaluation.drift import MOVES
from emos.evaluation.paper import settled
from emos.evaluation.resolved import VERDICT_LEAD, resolve
from emos.features.recipes import recipe_named
from emos.simulation import Simulation
from flows.stages import aftermath
from flows.stages.fit import Question, outlook_at
from flows.stages.issue import issue
from flows.workspace import Workspace
from ingest.store import issued, standing
from ingest.store.records import load_history
from tests.support.length import LONG
from tests.support.simulated import install

SIMULATION = Simulation(stations=2, days=60, max_members=2, price_every_hours=3, market_error_c=1.5)
MOMENTS = [dt.datetime(2026, 2, 15, 10, tzinfo=dt.UTC) + dt.timedelta(hours=hours) for hours in (0, 51, 75, 78, 99)]
MOMENTS = MOMENTS if LONG else MOMENTS[:3]
CHANGES = ["issue"] * 4 + ["add", "correct", "undo", "remove", "keep a copy", "restore", "damage the cache"]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    install(SIMULATION, folder)
    workspace = Workspace.at(str(folder))
    questions = [Question(list(workspace.stations.values()), [], recipe_named("classic"), now) for now in MOMENTS]
    return folder, [outlook_at(workspace.store, workspace.stations, question) for question in questions]


def scored(workspace, outlook, follow, **options):
    store, stations = workspace.store, workspace.stations
    records = store.read(lambda snapshot: load_history(snapshot, stations))
    observed = outlook.changed(lambda rows: with_observed(rows, records.observations, stations))
    trades = settled(store.read(issued.read_advice).trades, records, stations)
    resolved, trades = follow(store, stations, resolve(observed, VERDICT_LEAD, records, stations, 2), trades, **options)
    inputs = resolved.features.flat().dropna(axis=1, how="all")
    return resolved.every_lead, resolved.bins, trades, inputs, pd.DataFrame({"fits": sorted(resolved.fits)})


def assert_kept_equals_anew(workspace, now):
    store = workspace.store
    judged = store.read(lambda snapshot: standing.read_judged(snapshot, store.cache, "tmax", now))
    kept = scored(workspace, judged, aftermath.with_kept_later_prices, target="tmax")
    anew = scored(workspace, store.read(issued.read_issued), aftermath.with_later_prices)
    for one, other in zip(kept, anew, strict=True):
        pd.testing.assert_frame_equal(one, other, check_like=True, check_dtype=False, rtol=0, atol=1e-12)
    return kept


@pytest.mark.parametrize("seed", range(30 if LONG else 1))
def test_after_any_order_of_changes(template, data, emos, tmp_path, monkeypatch, seed):
    folder, outlooks = template
    shutil.copytree(folder, data, dirs_exist_ok=True)
    shutil.copytree(data / "store", tmp_path / "copy")
    workspace, chance, waiting = Workspace.at(str(data)), random.Random(seed), list(zip(MOMENTS, outlooks, strict=True))
    prices = SIMULATION.tables()["prices"]
    prices = prices[prices["time"].between(MOMENTS[0], MOMENTS[-1])]
    known = 0
    # The first order meets each change with something kept that it makes untrue.
    first = ["issue", "keep a copy", "issue", "add", "correct", "undo", "restore", "issue"]
    for change in ["issue", *chance.sample(CHANGES, len(CHANGES))] if seed else first:
        if change == "issue":
            now, made = waiting.pop(0)
            issue(workspace, [made], now, [], pd.DataFrame())
        elif change in ("add", "correct"):
            later, blurred = dt.timedelta(seconds=change == "add"), prices["price"] * 0.9 + chance.uniform(0.005, 0.01)
            new = prices.assign(time=prices["time"] + later, price=blurred)
            new.drop(columns=["bid", "ask"], errors="ignore").to_parquet(tmp_path / "prices.parquet")
            assert emos("import", tmp_path / "prices.parquet").code == 0
        elif change == "undo":
            assert emos("import", "--undo").code == 0
        elif change == "remove":
            emos("remove", "--source", "simulated", "--from", "2026-02-16", "--to", "2026-02-16", "--yes")
        elif change == "damage the cache":
            for path in (data / "cache").iterdir():
                path.write_bytes(path.read_bytes()[:-40])
        else:
            old, new = (data / "store", tmp_path / "copy")[:: 1 if change == "restore" else -1]
            shutil.rmtree(old)
            shutil.copytree(new, old)
        bins = assert_kept_equals_anew(workspace, now)[1]
        known += bins[MOVES].notna().all(axis=1).sum()
    assert known

    followed, follow = [], aftermath._followed
    monkeypatch.setattr(
        aftermath, "_followed", lambda *given, **rows: followed.extend(rows.values()) or follow(*given, **rows)
    )
    assert_kept_equals_anew(workspace, now)
    assert [len(rows) for rows in followed] == [0, 0]
