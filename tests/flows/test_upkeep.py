"""Nothing is lost, and mistakes can be taken back."""

import datetime as dt
import json
import random
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from emos.core.errors import EmosError
from emos.simulation import Simulation
from ingest.files.importing import import_tables
from ingest.store import Store, StoreError, schema
from ingest.store.imports import undo_latest
from tests.flows.test_faults import WRITER
from tests.support.fetching import daily, fetch, stored
from tests.support.files import parse_table
from tests.support.length import LONG, only_long
from tests.support.rebuilding import assert_forecasts_equal_a_rebuild
from tests.support.simulated import install

SIMULATION = Simulation(stations=2, days=50, max_members=2, price_every_hours=12)
FORECAST = ["forecast", "--as-of", "2026-02-10T14:00Z", "--json"]
BACKTEST = ["backtest", "--from", "2026-02-10", "--to", "2026-02-12"]
PRICES = "venue,station,date,low,high,unit,time,price\n"


@pytest.fixture
def imports(emos, tmp_path):
    def run(text):
        (tmp_path / "mine.csv").write_text(text)
        return emos("import", tmp_path / "mine.csv", "--json")

    return run


@pytest.fixture
def small(servers, data):
    servers.configure(data, sources=["gfs", "icon"])
    servers.state["listed"] = ["EGLC"]
    return servers


def everything(data):
    return {name: stored(data, table) for name, table in schema.TABLES.items()}


def assert_same(one, other):
    for name in one:
        pd.testing.assert_frame_equal(one[name], other[name], obj=name)


@pytest.mark.parametrize("seed", range(30 if LONG else 1))
def test_imports_followed_by_their_undos_leave_every_table_and_forecast_identical(emos, data, seed):
    chance = random.Random(seed)
    store = install(SIMULATION, data)
    before, forecast = everything(data), emos(*FORECAST).json
    for _ in range(2):
        files = []
        for name, table in SIMULATION.tables().items():
            rows = table.sample(frac=0.3, random_state=chance.randrange(3))
            column, step = {"prices": ("price", -1e-4), "results": ("high", 1)}.get(name, ("tmax", 1))
            rows[column] += step * chance.choice([0, 1, 2])
            if name == "forecasts":
                trial = rows.assign(source=rows["source"] + f"-trial{chance.randrange(2)}")
                rows = pd.concat([rows, rows.assign(member=rows["member"] + 7), trial])
            rows.to_parquet(data / f"{name}.parquet")
            files.append(parse_table(data / f"{name}.parquet", SIMULATION.station_table()))
        changed = any(
            one.added or one.replaced for one in import_tables(store, files, SIMULATION.station_table()).values()
        )
    assert emos(*FORECAST).json != forecast
    for _ in range(1 + changed):
        store.write("Undo", lambda transaction: undo_latest(transaction, SIMULATION.station_table()))
    assert_same(everything(data), before)
    assert emos(*FORECAST).json == forecast


def test_a_ladder_in_the_wrong_unit_is_taken_back_and_the_right_one_then_fits(emos, imports):
    row = "polymarket,KLGA,2026-03-02,40,41,{},2026-03-01T10:00Z,0.3"
    assert imports(PRICES + row.format("C")).code == 0
    assert imports(PRICES + row.format("F")).refused("another unit", "--undo")
    assert "mine.csv" in emos("import", "--undo").out
    assert imports(PRICES + row.format("F")).json[0]["added"] == 1
    assert emos("import", "--undo", "--json").json["removed"] == {"prices": 1}
    assert emos("import", "--undo").refused("no import to undo")
    assert emos("import").refused("--undo")


def observed(emos, day):
    outcome = emos("backtest", "--from", day, "--to", day, "--json")
    return pd.read_csv(outcome.err.split("Report: ")[1].strip().replace("report.html", "forecasts.csv"))["observed_c"][
        0
    ]


@only_long
def test_the_users_value_wins_over_a_feeds_until_undone_however_many_runs_later(small, data, emos, imports):
    daily(small, data)
    fetched = observed(emos, "2026-12-05")
    (done,) = imports(f"station,date,tmax,unit\nEGLC,2026-12-05,{fetched + 2},C").json
    assert (done["added"], done["replaced"]) == (0, 1)
    assert imports("venue,station,date,low,high,unit\npolymarket,EGLC,2026-12-11,30,30,C").code == 0
    small.fixed_now += dt.timedelta(days=3)
    daily(small, data)
    for minute in range(30):
        run = pd.DataFrame({"time": [small.now() - dt.timedelta(minutes=minute + 1)], "problems": "[]"})
        Store(data / "store").write("Later", lambda change, run=run: change.upsert(schema.DAILY_RUNS, run))

    def paid():
        return stored(data, schema.RESULTS).set_index("date").loc["2026-12-11", "low"]

    assert (observed(emos, "2026-12-05"), paid()) == (fetched + 2, 30)
    assert emos("import", "--undo").code == emos("import", "--undo").code == 0
    assert (observed(emos, "2026-12-05"), paid() < 20) == (fetched, True)


def test_a_trial_source_is_removed_and_the_forecast_is_as_before(emos, data, imports):
    install(SIMULATION, data)
    before = emos(*FORECAST).json
    trial = SIMULATION.tables()["forecasts"].query("source == 'sim-a'").assign(source="trial")
    assert imports(trial.to_csv(index=False)).code == 0
    assert emos("remove").refused("Say what")
    assert emos("remove", "--source", "trail").refused("no source 'trail'", "trial")
    assert emos("remove", "--source", "Trial").refused("300 rows of forecasts", "--yes")
    assert emos(*FORECAST).json != before
    assert emos("remove", "--source", "Trial", "--yes").code == 0
    assert emos(*FORECAST).json == before


@pytest.mark.parametrize(
    "options",
    [
        ["--source", "gfs"],
        ["--from", "2026-12-01", "--to", "2026-12-03"],
        ["--station", "london"],
    ],
)
@only_long
def test_what_was_removed_is_fetched_again_and_issued_forecasts_stay(small, data, emos, options):
    daily(small, data)
    before = everything(data)
    assert emos("remove", *options, "--yes", "--json").json["removed"]["forecasts"]
    kept = everything(data)
    assert_same({name: before[name] for name in ("issued", "issued_bins", "fits", "trades")}, kept)
    if "--from" in options:
        gone = before["forecasts"].merge(kept["forecasts"], "left", indicator=True).query("_merge == 'left_only'")
        assert set(gone["date"].dt.day) == {1, 2, 3}
    assert all(len(kept[name]) < len(before[name]) for name in ("series", "predictors", "rises"))
    assert_forecasts_equal_a_rebuild(data)
    daily(small, data)
    assert_forecasts_equal_a_rebuild(data)
    for name in ("forecasts", "observations", "series", "predictors", "rises"):
        assert len(before[name].merge(stored(data, schema.TABLES[name]))) == len(before[name])


@only_long
def test_a_station_that_is_put_right_gets_its_history_fetched_again(small, data, tmp_path, capsys):
    entry = {"city": "Trial", "elevation_m": 10, "timezone": "Europe/Berlin"}
    small.configure(tmp_path / "right", sources=["gfs", "icon"])
    for folder, north, east in ((data, 10, 48), (data, 48, 10), (tmp_path / "right", 48, 10)):
        (folder / "stations.yaml").write_text(json.dumps({"EDDM": entry | {"latitude": north, "longitude": east}}))
        daily(small, folder, ["EDDM"])
    assert capsys.readouterr().err.count("The position of EDDM has changed") == 1
    for table in (schema.FORECASTS, schema.SERIES, schema.PREDICTORS, schema.RISES):
        pd.testing.assert_frame_equal(*(stored(folder, table) for folder in (data, tmp_path / "right")))


def test_a_backfill_too_notices_a_move(small, data):
    fetch(small, data, "2026-12-01", sources=["gfs"])
    (data / "stations.yaml").write_text("EGLC: {latitude: 53.35, longitude: -2.27}")
    fetch(small, data, "2026-12-01", sources=["gfs"])
    assert stored(data, schema.CELLS)["latitude"].tolist() == [53.25]


def test_a_time_zone_hours_from_its_longitude_is_refused(emos, data):
    (data / "stations.yaml").write_text("KLGA: {longitude: 73.87}")
    assert emos("stations").refused("KLGA", "10 hours from the longitude", "West is negative")


def test_a_clock_set_back_is_called_that(small, data):
    daily(small, data)
    small.fixed_now -= dt.timedelta(days=1)
    with pytest.raises(EmosError, match="clock has been set back"):
        daily(small, data)


@only_long
def test_a_report_replaces_an_earlier_reports_files_and_never_the_users(emos, data, tmp_path):
    install(SIMULATION, data)
    assert emos(*BACKTEST, "--out", tmp_path / "out").code == 0
    assert emos(*BACKTEST, "--recipe", "adaptive", "--recipe", "classic", "--out", tmp_path / "out").code == 0
    assert emos("demo", "--out", tmp_path / "out").code == emos(*BACKTEST, "--out", tmp_path / "out").code == 0
    mine = "station,date,source,available_at,tmax,unit\n"
    for name in ("forecasts.csv", "stations.csv", "report.html"):
        (tmp_path / "out" / name).write_text(mine)
        assert emos(*BACKTEST, "--out", tmp_path / "out").refused(name, "will not replace")
        assert (tmp_path / "out" / name).read_text() == mine
        (tmp_path / "out" / name).unlink()


def newest(folder):
    return max(folder.iterdir(), key=lambda path: path.stat().st_mtime_ns)


def test_an_emptied_snapshot_is_damage_with_a_way_back(emos, data, imports):
    install(SIMULATION, data)
    before = emos(*FORECAST).json
    assert "whole" in emos("restore").out
    assert imports("station,date,tmax,unit\nSIM1,2026-02-08,9,C").code == 0
    newest(data / "store/snapshots").write_bytes(b"")
    for command in (["report"], FORECAST, ["backup", data / "copy"], ["remove", "--station", "SIM1", "--yes"]):
        assert emos(*command).refused("is damaged", "emos restore")
    assert imports("station,date,tmax,unit\nSIM1,2026-02-09,9,C").refused("is damaged")
    assert "back at its version" in emos("restore").out
    assert emos(*FORECAST).json == before
    assert list(data.glob("store.damaged-*"))


def test_damage_to_every_version_points_to_a_backup(emos, data, tmp_path):
    install(SIMULATION, data)
    before = emos(*FORECAST).json
    assert emos("backup", tmp_path / "copy").code == 0
    assert emos("backup", tmp_path / "copy").refused("not empty")
    for chunk in (data / "store/chunks").iterdir():
        chunk.write_bytes(chunk.read_bytes()[:-1])
    assert emos(*FORECAST).refused("is damaged")
    assert emos("restore").refused("Every version", "backup")
    assert emos("--data", tmp_path / "copy", *FORECAST).json == before


@pytest.mark.parametrize("kind", ["chunks", "manifests", "snapshots", "refs"])
def test_a_flipped_bit_anywhere_is_harmless_or_called_damage(data, tmp_path, kind):
    install(Simulation(stations=1, days=200, max_members=2, price_every_hours=36), data)
    whole, chance, caught = everything(data), random.Random(kind), 0
    files = sorted((path for path in (data / "store" / kind).rglob("*") if path.is_file()), key=lambda path: path.name)
    for _ in range(300 if LONG else 8):
        path = chance.choices(files, [path.stat().st_size for path in files])[0]
        content = bytearray(original := path.read_bytes())
        content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
        path.write_bytes(content)
        try:
            assert_same(everything(data), whole)
        except StoreError as error:
            assert "is damaged" in str(error)
            caught += 1
        path.write_bytes(original)
    assert caught


def test_a_backup_made_while_another_process_writes_is_whole(emos, data, tmp_path):
    Store(data / "store").write("Begin", lambda change: None)
    counts = set()
    command = [sys.executable, "-c", WRITER, data / "store", "A", "pausing"]

    def back_up():
        assert emos("backup", tmp_path / "copy").code == 0
        counts.add(tuple(len(stored(tmp_path / "copy", one)) for one in (schema.OBSERVATIONS, schema.RESULTS)))
        shutil.rmtree(tmp_path / "copy")

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        # It pauses twice. Each time, one backup sees it still, and the next races it.
        for _ in writer.stdout:
            back_up()
            print(file=writer.stdin, flush=True)
            back_up()
    back_up()
    assert len(counts) > 2
    assert all(observations == results for observations, results in counts)
