import subprocess
import sys

import pytest

from emos.simulation import Simulation
from tests.support.simulated import install

SIMULATION = Simulation(stations=3, days=45, max_members=2)


def test_the_demo_says_simulated_everywhere_and_leaves_the_store_alone(emos, data):
    outcome = emos("demo")
    assert outcome.code == 0, outcome.err
    assert "Simulated" in outcome.out
    files = list((data / "reports/simulated-demo").iterdir())
    assert {"report.html", "bins.csv", "forecasts.csv"} <= {file.name for file in files}
    assert all("simulated" in file.read_text(encoding="utf-8").lower() for file in files)
    assert not (data / "store").exists()
    assert all(
        words in outcome.out
        for words in ("Paper trades, best first", "On paper: yes on", "Replayed, never issued", "The centre, μ")
    )
    page = (data / "reports/simulated-demo/report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("On paper: yes on", "▲ won", "Worst misses", "made careless"))


def test_forecast_shows_the_markets_ladder_or_plain_bins(emos, data):
    install(SIMULATION, data)
    ladders = emos("forecast", "--as-of", "2026-02-10T14:00Z", "--station", "simulated 3", "--json").json["ladders"]
    assert [(ladder["date"], ladder["venue"]) for ladder in ladders] == [
        ("2026-02-10", "simulated"),
        ("2026-02-11", "simulated"),
        ("2026-02-12", None),
    ]
    tomorrow, unlisted = ladders[1]["bins"], ladders[2]["bins"]
    assert (tomorrow[1]["high"] - tomorrow[1]["low"], unlisted[1]["high"] - unlisted[1]["low"]) == (1, 0)
    assert sum(one["p_market"] for one in tomorrow) == pytest.approx(1)
    assert sum(one["p_model"] for one in unlisted) == pytest.approx(1)
    assert "Provisional" in emos("forecast", "--as-of", "2026-02-10T14:00Z").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("forecast", "emos demo"),
        ("forecast --as-of 2026-02-10T14:00", "no time zone"),
        ("forecast --station Londn", "Did you mean London?"),
        ("backtest --from 2026-02-01 --to 2026-02-02", "emos import"),
        ("backtest --from 2026-02-02 --to 2026-02-01", "before the first"),
        ("backtest --from 1/2/26 --to 2026-02-01", "2026-03-01"),
        ("backtest --from 2026-02-01 --to 2026-02-02 --recipe best", "Choose"),
        ("import nowhere.csv", "nowhere.csv cannot be read"),
    ],
)
def test_a_failure_says_what_to_do(emos, arguments, words):
    assert emos(*arguments.split()).refused(words)


def test_help_loads_nothing_heavy_and_plain_commands_never_load_prefect():
    def loaded(module):
        code = f"import sys, {module}; print(*sys.modules)"
        return set(
            subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
        )

    assert not loaded("flows.cli") & {"numpy", "pydantic", "prefect"}
    assert "prefect" not in loaded("flows.commands.demo, flows.commands.run, flows.commands.backfill")
