"""Saved state is only a cache. All data here is simulated."""

import datetime as dt
import logging
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from emos.core.timeline import DAY, HOUR, Schedule, instant, instants
from emos.core.truths import METAR
from emos.features.recipes import recipe_named
from emos.pipeline.forecaster import TRAINING_LEADS, Forecaster
from emos.pipeline.outlook import coming_days, make_outlook
from emos.simulation import Simulation
from flows.stages.fit import Question, outlook_at, prepare_the_day
from ingest.store import cache, schema
from ingest.store.imports import undo_latest
from ingest.store.records import load_records
from ingest.store.removal import Selection, remove
from tests.support.files import parse_table
from tests.support.length import LONG, only_long
from tests.support.simulated import hourly_reports, install, stored

SIMULATION = Simulation(
    stations=3, days=75, first=dt.date(2026, 2, 20), max_members=2, price_every_hours=4, runs_per_day=2
)
STATIONS = SIMULATION.station_table()
START = dt.datetime(2026, 5, 1, 0, 40, tzinfo=dt.UTC)
KILLED_WHILE_SAVING = """
import os, sys, zipfile
from flows.cli import main
zipfile.ZipFile.close = lambda self: os._exit(9)
main(["--data", sys.argv[1], "forecast", "--as-of", sys.argv[2]])
"""


@pytest.fixture(scope="module")
def facts():
    """Each table, with when each row is public. One source is wild at times, and one observation too."""
    tables, rng = SIMULATION.tables(), np.random.default_rng(0)
    tables["reports"] = hourly_reports(tables["observations"], STATIONS)
    forecasts, days = tables["forecasts"], tables["observations"]
    forecasts.loc[(forecasts["source"] == "sim-d") & (forecasts["date"].dt.day % 3 == 0), "tmax"] += 20
    days.loc[(days["date"] == "2026-04-29") & (days["station"] == "SIM2"), "tmax"] += 20
    cloud = {"predictor": "cloud", "value": rng.random(len(days))}
    published = (days["date"] - pd.Timedelta(hours=40)).dt.tz_localize("UTC")
    tables["predictors"] = days[["station", "date"]].assign(**cloud, available_at=published)

    def public_at(name, rows):
        if column := next((one for one in ("available_at", "time") if one in rows), None):
            return instants(rows[column])
        ends = instants(rows["date"]).copy()
        for icao, own in rows.groupby("station").indices.items():
            ends[own] = METAR.ends(ends[own], STATIONS[icao].timezone)
        return ends + (2 if name == "results" else 1) * HOUR

    return {name: (rows, public_at(name, rows)) for name, rows in tables.items()}


def between(facts, first, last):
    tables = {name: rows[(at > first) & (at <= last)] for name, (rows, at) in facts.items()}
    return {name: rows for name, rows in tables.items() if len(rows)}


def bins_with_their_layers(outlook):
    """In place of the layers' id, which is a hash of their last bits, their pools."""
    pools = [outlook.layers[name].model_dump(include={"pools", "fair"}) for name in outlook.bins["layers"]]
    return outlook.bins.drop(columns="layers").join(pd.json_normalize(pools))


class Desk:
    def __init__(self, facts, folder, caplog, recipe=None):
        self.facts, self.folder, self.caplog, self.now = facts, folder, caplog, START
        self.recipe = recipe_named(recipe)
        self.store = install(SIMULATION, folder, between(facts, instant(START) - 999 * DAY, instant(START)))

    @property
    def question(self):
        return Question(list(STATIONS.values()), (), self.recipe, self.now)

    def add(self, **tables):
        stored(tables, STATIONS, self.folder)

    def wait(self, hours):
        before, self.now = self.now, self.now + dt.timedelta(hours=hours)
        arrived = between(self.facts, instant(before), instant(self.now))
        # Importing reports rewrites their days' observations, which a fetch does not.
        arrived.pop("reports").to_parquet(self.folder / "reports.parquet")
        reports = parse_table(self.folder / "reports.parquet", STATIONS).rows
        self.store.write("Fetch", lambda change: change.upsert(schema.REPORTS, reports))
        self.add(**arrived)

    def change(self, name, column, by, days_ago=6):
        rows = self.facts[name][0]
        rows = rows[(rows["date"] == pd.Timestamp(START.date()) - days_ago * DAY) & (rows["station"] == "SIM2")]
        self.add(**{name: rows.assign(**{column: by(rows[column])})})

    def check(self):
        """Whether the saved state served. Either way the outlook must be that of a replay."""
        logger, schedule = logging.getLogger("flows.stages.fit"), Schedule(self.now)
        self.caplog.clear()
        logger.addHandler(self.caplog.handler)
        with self.caplog.at_level(logging.DEBUG, logger.name):
            found, _ = outlook_at(self.store, STATIONS, self.question)
        logger.removeHandler(self.caplog.handler)
        records = self.store.read(lambda snapshot: load_records(snapshot, STATIONS, schedule, TRAINING_LEADS))
        forecaster = Forecaster(records, STATIONS, self.recipe, schedule)
        replay = make_outlook(forecaster, coming_days(STATIONS.values(), self.now), plain_bins=True)
        for table in (bins_with_their_layers, lambda one: one.features.rows(one.forecasts.index).flat()):
            ours, theirs = (table(one).reset_index(drop=True) for one in (found, replay))
            pd.testing.assert_frame_equal(ours, theirs, check_like=True, rtol=0, atol=1e-6)
        assert found.bins["p_pooled"].notna().any()
        return "replayed" not in self.caplog.text


EVENTS = {
    "an observation is corrected": lambda desk: desk.change("observations", "tmax", lambda tmax: tmax + 2),
    "an old run comes late": lambda desk: desk.change("forecasts", "init_time", lambda time: time + pd.Timedelta("1h")),
    "old prices come": lambda desk: desk.change("prices", "time", lambda time: time + pd.Timedelta("100min")),
    "an import is undone": lambda desk: (
        desk.change("observations", "tmax", lambda tmax: tmax - 2, days_ago=9),
        desk.check(),
        desk.store.write("", lambda change: undo_latest(change, STATIONS)),
    ),
    "a source is removed": lambda desk: desk.store.write(
        "", lambda change: remove(change, Selection(["sim-b"], last=dt.date(2026, 3, 15)), STATIONS)
    ),
    "the file is cut short": lambda desk: [
        path.write_bytes(path.read_bytes()[:9000]) for path in desk.store.cache.folder.iterdir()
    ],
}


@only_long
def test_the_state_serves_all_day_while_facts_arrive_and_equals_a_replay(facts, data, caplog):
    desk = Desk(facts, data, caplog)
    prepare_the_day(desk.store, STATIONS, desk.question)
    # Local days end at 04:00, 15:00 and 23:00 UTC, and each is observed an hour later.
    for hours in (5.1, 11, 6.9):
        desk.wait(hours)
        assert desk.check()
    desk.wait(1)
    assert not desk.check()


@pytest.mark.parametrize("seed", range(6 if LONG else 1))
def test_the_state_equals_a_replay_after_any_order_of_events(facts, data, caplog, seed):
    rng = random.Random(seed)
    desk = Desk(facts, data, caplog, "classic" if seed % 4 == 1 else None)
    assert not desk.check()
    for name in rng.sample(list(EVENTS), len(EVENTS) if LONG else 3):
        if seed and rng.random() < 0.5:
            desk.wait(rng.uniform(1, 9))
            desk.check()
        EVENTS[name](desk)
        assert not desk.check(), name
    assert desk.check()


def test_a_kill_while_saving_and_an_upgrade_each_cost_only_a_replay(facts, data, caplog, monkeypatch):
    desk = Desk(facts, data, caplog)
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, data, START.isoformat()]).returncode == 9
    assert (desk.check(), desk.check()) == (False, True)
    monkeypatch.setattr(cache, "_code", lambda: b"the next release")
    assert not desk.check()
