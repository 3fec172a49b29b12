import json

import pandas as pd
import pytest

from emos.features.table import Features
from emos.layers.stack import Layers
from emos.report.flags import Inputs, red_flags
from emos.simulation import Simulation
from tests.support.browser import inspect_page
from tests.support.fetching import daily
from tests.support.simulated import install

SIMULATION = Simulation(stations=2, days=60, max_members=2)
BACKTEST = ["backtest", "--from", "2026-02-10", "--to", "2026-03-01"]
HOSTILE = "=</script><a href='http://x'><img src=x>[red]"


def test_users_text_stays_text_in_the_page_the_tables_and_the_terminal(emos, data, tmp_path):
    tables = SIMULATION.tables()
    tables["forecasts"] = tables["forecasts"].replace({"source": {"sim-ens-a": HOSTILE}})
    tables["prices"]["venue"] = tables["results"]["venue"] = HOSTILE
    install(SIMULATION, data, tables)
    (data / "stations.yaml").write_text(
        (data / "stations.yaml").read_text().replace("Simulated 1", json.dumps(HOSTILE + "\x1b[2J"))
    )
    outcome = emos(*BACKTEST, "--out", tmp_path / "out")
    assert HOSTILE in outcome.out
    assert "\x1b" not in outcome.out
    explained = emos("explain", "SIM1", "2026-03-01").out
    assert "[red]" in explained
    assert "\x1b" not in explained
    assert max(map(len, explained.splitlines())) <= 80
    text, _ = inspect_page(tmp_path / "out/report.html", 390, "dark")
    assert HOSTILE in text
    for path in (tmp_path / "out").glob("*.csv"):
        assert {"station", "recipe", "at"} & set(pd.read_csv(path)), path.name
        assert not any(
            cell.lstrip('"').startswith("=") for line in path.read_text().splitlines() for cell in line.split(",")
        )
    assert emos("verify", tmp_path / "out").code == 0


def test_the_daily_report_and_an_audit_draw_without_errors(servers, data, emos, tmp_path):
    servers.configure(data, sources=["gfs", "icon"])
    daily(servers, data)
    text, traces = inspect_page(data / "reports/issued/report.html", 390)
    assert traces == 9
    assert all(words in text for words in ("No forecast has resolved yet", "Open-Meteo.com", "Tomorrow"))
    assert emos("verify", "--json").json["forecasts"] == 3

    (tmp_path / "calls.csv").write_text("predicted_prob,outcome\n" + "0.3,0\n0.8,1\n0.6,0\n" * 200)
    assert emos("audit", tmp_path / "calls.csv", "--out", tmp_path).code == 0
    assert inspect_page(tmp_path / "audit.html")[1] == 4


@pytest.mark.parametrize(
    ("file", "column"), [("bins.csv", "p_pooled"), ("forecasts.csv", "crps"), ("predictors.csv", "forecast:sim-a")]
)
def test_the_fidelity_check_fails_when_a_record_was_changed(emos, data, tmp_path, file, column):
    install(SIMULATION, data)
    assert emos(*BACKTEST, "--out", tmp_path).code == 0
    assert emos("verify", tmp_path, "--recalibration", "--json").json["recalibration"]["gains"]
    table = pd.read_csv(tmp_path / file, dtype=str)
    table.loc[3, column] = str(float(table.loc[3, column]) + 1e-4)
    table.to_csv(tmp_path / file, index=False)
    outcome = emos("verify", tmp_path, "--recalibration")
    assert outcome.refused("do not reproduce")
    assert not outcome.out


def test_recipes_distributions_and_dropped_sources_are_compared_in_one_run(emos, data):
    install(SIMULATION, data)
    options = ["--recipe", "classic", "--recipe", "single:sim-d", "--distribution", "t", "--distribution", "normal"]
    rows = pd.json_normalize(emos(*BACKTEST, *options, "--drop-sources", "--json").json["recipes"])
    assert rows.groupby("lead").size().to_dict() == dict.fromkeys((0, 1, 2), 4 + 7)
    tomorrow = rows[rows["lead"] == 1].set_index("recipe")
    assert tomorrow.loc["single:sim-d, normal", "crps_cost.value"] > 0.1
    assert tomorrow.loc["classic without sim-a", "training_crps"] > tomorrow.loc["classic", "training_crps"]


def test_choosing_one_station_does_not_loosen_its_verdict(emos, data):
    install(SIMULATION, data)
    assert emos(*BACKTEST, "--station", "SIM1", "--json").json["markets_watched"] == 2


@pytest.mark.parametrize(
    ("bins", "forecast", "agreements", "words"),
    [
        ({"p_model": 0.95, "p_market": 0.9}, {}, [], "no record at that level"),
        ({"p_market": 0.15}, {}, [], "25 points from the market"),
        ({}, {"sources": 2}, [], "Only 2 of the usual 3"),
        ({}, {"age_hours:a": 40}, [], "over 36 hours old: a"),
        ({}, {}, [True, False] * 10, "only 50% of 20 days"),
    ],
)
def test_each_red_flag(bins, forecast, agreements, words):
    layers = Layers(cutoff="2026-01-01T00:00Z", lead=1, recalibration=None, confidence=None, pools={}, controls={})
    end = {"p_model": 0.0, "p_market": 0.0}
    ladder = pd.DataFrame([end, {"p_model": 0.4, "p_market": 0.3} | bins, end])
    features = Features.from_flat(pd.DataFrame([{"sources": 3, "usual_sources": 3, "age_hours:a": 9} | forecast]))
    (flag,) = red_flags(*ladder.to_numpy().T, *Inputs.of(features), layers, pd.Series(agreements)).values()
    assert words in flag
