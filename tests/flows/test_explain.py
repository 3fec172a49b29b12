import datetime as dt
import shutil
from pathlib import Path

import pandas as pd
import pytest

from emos.features.recipes import PARTS, recipe_named
from emos.simulation import Simulation
from flows.commands.explain import Asked, explain_forecasts
from flows.workspace import Workspace
from ingest.store import schema
from tests.support.explanations import assert_adds_up
from tests.support.fetching import stored
from tests.support.simulated import install

SIMULATION = Simulation(stations=3, days=75, max_members=2)
DATE = "2026-03-10"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One source has no run for the day explained, and another's is absurd."""
    folder, tables = tmp_path_factory.mktemp("explained"), SIMULATION.tables()
    runs = tables["forecasts"]
    on_the_day = (runs["station"] == "SIM1") & (runs["date"] == DATE)
    runs.loc[on_the_day & (runs["source"] == "sim-c"), "tmax"] += 25
    tables["forecasts"] = runs[~(on_the_day & (runs["source"] == "sim-d"))]
    install(SIMULATION, folder, tables)
    return folder


@pytest.mark.parametrize(
    "options",
    [
        "--recipe adaptive",
        f"--recipe adaptive-{'-'.join(PARTS)}",
        "--recipe classic --distribution logistic",
        "--recipe equal --distribution normal",
        "--recipe single:sim-a",
        "--no-debias",
    ],
)
def test_the_terms_sum_to_mu_and_sigma_for_every_recipe(emos, folder, options):
    why = emos("--data", folder, "explain", "SIM1", DATE, *options.split(), "--json").json
    assert_adds_up(why)
    assert why["before"]["lead"] == 2


def test_a_replay_is_the_backtests_forecast_and_names_what_was_missing(emos, folder, tmp_path):
    assert (
        emos(
            "--data", folder, "backtest", "--from", "2026-03-08", "--to", DATE, "--at", "17:30", "--out", tmp_path
        ).code
        == 0
    )
    forecast, bins = (
        pd.read_csv(tmp_path / name).query("station == 'SIM1' and date == @DATE")
        for name in ("forecasts.csv", "bins.csv")
    )
    asked = ["--data", folder, "explain", "simulated 1", DATE, "--at", "17:30"]
    why = emos(*asked, "--json").json
    found = [why["mu_c"], why["sigma_c"], why["outcome"]["observed_c"], why["outcome"]["crps"]]
    assert found == pytest.approx(forecast[["mu_c", "sigma_c", "observed_c", "crps"]].iloc[0].tolist(), abs=1e-9)
    explained = pd.DataFrame(why["markets"][0]["bins"])
    for column in ("p_model", "p_pooled", "won"):
        assert explained[column].astype(float).tolist() == pytest.approx(bins[column].tolist(), abs=1e-9)
    assert {one["run"] for one in why["sources"]} == {"2026-03-09T00:00:00+00:00"}
    assert [(one["source"], one["reason"]) for one in why["unused_sources"]] == [("sim-c", "far from the others")]
    assert {term["name"]: term["value_c"] for term in why["sigma_terms"]}["absence"] > 0

    text = emos(*asked).out
    assert max(map(len, text.splitlines())) <= 80
    assert "Replayed, never issued" in text
    assert f"The day reached {why['outcome']['observed_c']:.1f} °C" in " ".join(text.split())


def test_a_decision_still_to_come_is_replayed_as_of_now(folder, capsys):
    workspace, now = Workspace.at(str(folder)), dt.datetime(2026, 3, 9, 9, 7, tzinfo=dt.UTC)
    asked = Asked(workspace.stations.select(["SIM2"]), dt.date(2026, 3, 10), None, None, recipe_named("equal"), ())
    explain_forecasts(workspace, [asked], now, False)
    assert "2026-03-09 09:07 local" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("Nowhere 2026-03-10", "Unknown station"),
        ("SIM1 tomorrow", "is not a date"),
        ("SIM1 2026-01-03", "14 earlier days"),
        ("SIM1 2025-01-03", "cover 2026-01-01 to 2026-03-16"),
        ("EGLC 2026-03-10", "It has no runs"),
        ("SIM1 2099-01-01", "still to come"),
    ],
)
def test_what_cannot_be_explained_is_refused(emos, folder, arguments, words):
    assert emos("--data", folder, "explain", *arguments.split()).refused(words)


@pytest.mark.parametrize(
    "archive", sorted((Path(__file__).parents[1] / "stores").glob("simulated-format-?.zip")), ids=lambda path: path.stem
)
def test_what_released_versions_issued_is_explained(emos, data, archive):
    shutil.unpack_archive(archive, data / "store")
    for one in stored(data, schema.ISSUED).drop_duplicates("lead", keep="last").itertuples():
        why = emos("explain", one.station, one.date.date(), "--lead", one.lead, "--json").json
        assert (why["issued"], why["mu_c"], why["sigma_c"]) == (True, one.mu_c, one.sigma_c)
        assert_adds_up(why)
    assert "Issued" in emos("explain", one.station, one.date.date()).out
