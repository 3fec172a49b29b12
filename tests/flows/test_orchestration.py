"""A real Prefect server, real Dask workers and an S3 server, all on loopback."""

import datetime as dt
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests
from distributed import Client
from moto.server import ThreadedMotoServer

from flows.commands.run import Issued
from ingest.store import Store, issued, schema
from tests.support.feeds import Servers
from tests.support.feeds.server import Answer
from tests.support.fetching import EMOS, free_port, installed, stored, wait_for
from tests.support.length import only_long


@contextmanager
def running(*command, log, **options):
    with log.open("w") as output:
        process = subprocess.Popen(
            [*map(str, command)], stdout=output, stderr=output, start_new_session=True, **options
        )
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


KEY, PASSWORD = "k3y-of-mine", "pa55word"
STAGES = ["fit", "issue", "score", "report"]


@dataclass
class Served:
    """`emos serve`, started in a `project` that has packages named like ours."""

    api: str
    project: Path
    data: Path
    log: Path
    deployment: str = ""

    def post(self, path, **body):
        answer = requests.post(f"{self.api}/{path}", json=body, timeout=30)
        answer.raise_for_status()
        return answer.json()

    def state_of(self, run):
        return requests.get(f"{self.api}/flow_runs/{run}", timeout=30).json()["state"]

    def command(self, *arguments):
        """Its outcome, and the id of its flow run."""
        environment = os.environ | {"PREFECT_API_URL": self.api, "PREFECT_HOME": str(self.project / "home")}
        outcome = subprocess.run(
            [EMOS, *arguments], capture_output=True, text=True, timeout=300, env=environment, cwd=self.project
        )
        by_hand = {"deployment_id": {"is_null_": True}}
        return outcome, self.post("flow_runs/filter", flow_runs=by_hand, sort="START_TIME_DESC")[0]["id"]

    def tasks(self, run, count):
        """The server learns of tasks from events, a little late."""

        def read():
            return {one["name"]: one for one in self.post("task_runs/filter", flow_runs={"id": {"any_": [run]}})}

        wait_for(lambda: sum(one["state_type"] in ("COMPLETED", "FAILED") for one in read().values()) >= count, 60)
        return read()

    def log_of(self, kind, run):
        return "\n".join(one["message"] for one in self.post("logs/filter", logs={f"{kind}_run_id": {"any_": [run]}}))

    def artifacts(self, run):
        found = self.post("artifacts/filter", artifacts={"flow_run_id": {"any_": [run]}})
        return {one["key"]: one["data"] for one in found}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    for package in ("flows", "ingest"):
        (project / package).mkdir()
        (project / package / "__init__.py").write_text("raise SystemExit('This package is the user\\'s own.')")
    feeds, port = Servers(None), free_port()
    served = Served(f"http://127.0.0.1:{port}/api", project, project / "data", project / "serve.log")
    feeds.configure(served.data, sources=["icon", "jma"])
    feeds.fail("jma", Answer(b"down", 500))
    command = [EMOS, "--data", "data", "serve", "--cron", "* * * * *", "--port", port, "--station", "EGLC"]
    with running(*command, log=served.log, cwd=project) as serving:

        def begun():
            assert serving.poll() is None, served.log.read_text()
            begun = {"state": {"type": {"not_any_": ["SCHEDULED"]}}}
            return "Running on" in served.log.read_text() and served.post("flow_runs/filter", flow_runs=begun)

        wait_for(begun, 240)
        served.deployment = begun()[0]["deployment_id"]
        served.post(f"deployments/{served.deployment}/pause_deployment")
        yield served
        os.killpg(serving.pid, signal.SIGINT)
        serving.wait(60)
    feeds.close()
    assert "Traceback" not in served.log.read_text(), served.log.read_text()
    with pytest.raises(requests.ConnectionError):
        requests.get(f"{served.api}/health", timeout=5)


@only_long
def test_a_schedule_fires_beside_the_users_own_packages_and_missed_times_run_once(served):
    scheduled = {"deployment_id": {"any_": [served.deployment]}, "state": {"type": {"not_any_": ["SCHEDULED"]}}}
    run = served.post("flow_runs/filter", flow_runs=scheduled, sort="EXPECTED_START_TIME_ASC")[0]["id"]
    wait_for(lambda: served.state_of(run)["type"] in ("COMPLETED", "FAILED", "CRASHED"))
    assert served.state_of(run)["name"] == "Degraded", served.log.read_text()
    assert len(stored(served.data, schema.DAILY_RUNS)) == 1
    assert served.tasks(run, 10)["jma"]["state_name"] == "Failed"
    assert "London" in served.artifacts(run)["emos-forecasts"]

    due = (dt.datetime.now(dt.UTC) - dt.timedelta(days=2)).isoformat()
    missed = {"type": "SCHEDULED", "state_details": {"scheduled_time": due}}
    late = served.post(f"deployments/{served.deployment}/create_flow_run", state=missed)["id"]
    wait_for(lambda: served.state_of(late)["name"] == "Skipped")
    assert served.state_of(run)["name"] == "Degraded"


def test_a_run_with_one_feed_down_shows_that_task_failed_and_the_rest_done(served, servers, data):
    servers.fixed_now = None
    with_password = servers.settings["open_meteo_previous_runs_url"].replace("://", f"://me:{PASSWORD}@")
    servers.configure(
        data, sources=["gfs", "gefs", "aifs", "jma"], open_meteo_key=KEY, open_meteo_previous_runs_url=with_password
    )
    servers.fail("jma", Answer(f"\x1b[2J![x](http://127.0.0.1/x) | <b>no</b> {KEY}".encode(), 403))
    outcome, run = served.command("run", "--station", "EGLC", "--json")
    assert outcome.returncode == 0, outcome.stderr
    assert outcome.stderr.count("Report: ") == 1
    assert "Skipped jma" in outcome.stderr
    assert "Traceback" not in outcome.stderr

    state, tasks = served.state_of(run), served.tasks(run, 12)
    assert (state["type"], state["name"], state["message"]) == (
        "FAILED",
        "Degraded",
        "Done, but nothing came from jma.",
    )
    assert {name: task["state_name"] for name, task in tasks.items()} == {
        "jma": "Failed",
        **dict.fromkeys(["cli", "hko", "kalshi"], "NothingNew"),
        **dict.fromkeys(["gfs", "gefs", "aifs", "metar", "polymarket", *STAGES], "Completed"),
    }
    assert tasks["jma"]["state_type"] == "FAILED"
    logs = {name: served.log_of("task", task["id"]) for name, task in tasks.items()}
    assert "answered 403" in logs["jma"]
    assert "gefs via dynamical.org: took" in logs["gefs"]
    assert "jma" not in logs["aifs"]
    assert all(f"{stage}: took" in logs[stage] for stage in STAGES)

    artifacts, report = served.artifacts(run), json.loads(outcome.stdout)
    assert len(report["ladders"]) == 3
    for ladder in report["ladders"]:
        heading = f"### London (EGLC), {ladder['date']}, polymarket\n\nCentre {ladder['centre']:.1f}°C"
        assert heading in artifacts["emos-forecasts"]
    assert f"{report['portfolio']['new_trades']} new trades" in artifacts["emos-forecasts"]
    assert r"2J![x](http://127.0.0.1/x)` \| \<b\>no" in artifacts["emos-sources"]
    record = requests.get(f"{served.api}/flow_runs/{run}", timeout=30).json()
    everything = json.dumps([record, tasks, logs, served.log_of("flow", run), artifacts])
    assert not [secret for secret in (KEY, PASSWORD, r"\u001b") if secret in everything]
    assert not list((served.project / "home").glob("storage/*"))


def test_the_artifact_lists_the_paper_trades_and_a_users_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "home"))
    from flows.orchestration.artifacts import forecasts_page

    ladder = {"city": "*A*|\n# www.b.test", "station": "EGLC", "date": dt.date(2026, 6, 2), "venue": "polymarket"}
    ladder |= {"target": "tmax"}
    ladder |= {"centre": 20.0, "unit": "C", "no_market": None, "provisional": False, "flags": ["<i>"], "held": []}
    ladder["bins"] = [{"label": "20°C", "p_model": 0.5, "p_market": 0.3, "p_pooled": 0.4}]
    ladder["paper_trades"] = [{"bin": "20°C", "side": "yes", "stake": 12.5, "edge": 0.1}]
    portfolio = {"new_trades": 1, "new": 12.5, "open": 12.5, "cap": 250, "bankroll": 1000}
    lines = forecasts_page(Issued(dt.datetime(2026, 6, 1, tzinfo=dt.UTC), [ladder], portfolio)).splitlines()
    assert r"| \*A\*\| \# `www.b.test` (EGLC), 2026-06-02, polymarket | 20°C | yes | 12.50 | 10.0 |" in lines
    assert "| 20°C | 50.0% | 30.0% | 40.0% |" in lines
    assert any(line.endswith(r"\<i\>") for line in lines)


def test_a_backfill_has_a_task_for_each_source_and_fails_as_it_does_without_a_server(served, servers):
    servers.fixed_now = None
    servers.fail("run=2026-06-02", Answer(b"no", 403))
    servers.fail("/iem/", Answer(b"no", 403))
    sources = ["--source", "icon", "--source", "metar", "--source", "ifs", "--source", "ifs_ens"]
    outcome, run = served.command(
        "backfill", "--from", "2026-06-01", "--to", "2026-06-03", "--station", "EGLC", *sources
    )
    assert (outcome.returncode, "still missing" in outcome.stderr) == (1, True), outcome.stderr
    assert served.state_of(run)["name"] == "Failed"
    tasks = served.tasks(run, 4)
    states = {name: task["state_name"] for name, task in tasks.items()}
    assert states == {"icon": "Partial", "metar": "Failed", "ifs": "Completed", "ifs_ens": "Completed"}
    assert "answered 403" in served.log_of("task", tasks["icon"]["id"])
    assert all("ifs + ifs_ens via" in served.log_of("task", tasks[name]["id"]) for name in ("ifs", "ifs_ens"))


def test_a_stage_that_fails_is_a_failed_task_and_the_later_ones_do_not_run(served, servers, data):
    servers.fixed_now = None
    servers.configure(data, sources=["icon"], price_history_days=0)
    servers.fail("/awc/", Answer(status=204))
    servers.fail("/iem/", Answer(b"station,valid,metar\n"))
    outcome, run = served.command("run", "--station", "EGLC")
    assert (outcome.returncode, "emos: No forecast was issued" in outcome.stderr) == (1, True), outcome.stderr
    tasks = served.tasks(run, 6)
    assert (tasks["metar"]["state_name"], tasks["fit"]["state_name"]) == ("Skipped", "Failed")
    assert "no reports for EGLC" in served.log_of("task", tasks["metar"]["id"])
    assert "issue" not in tasks
    assert served.state_of(run)["name"] == "Failed"


@pytest.mark.parametrize("command", ["serve", "run"])
def test_a_prefect_server_that_is_down_is_called_that(tmp_path, command):
    address = f"127.0.0.1:{free_port()}"
    outcome = installed(command, PREFECT_API_URL=f"http://me:s3cret@{address}/api", PREFECT_HOME=str(tmp_path / "home"))
    assert (outcome.returncode, f"The Prefect server at {address} is down" in outcome.stderr) == (1, True)
    assert "s3cret" not in outcome.stderr


def test_a_clock_that_was_set_back_does_not_skip_the_run_in_silence(served, data):
    later = dt.datetime.now(dt.UTC) + dt.timedelta(days=3)
    Store(data / "store").write("Run", lambda transaction: issued.record_run(transaction, later, []))
    outcome, run = served.command("run", "--station", "EGLC")
    assert outcome.returncode == 1
    assert "clock has been set back" in served.state_of(run)["message"]


def test_a_backfill_on_dask_into_s3_survives_losing_a_worker(servers, tmp_path, monkeypatch):
    servers.fixed_now = None
    s3_port, address = free_port(), f"tcp://127.0.0.1:{free_port()}"
    s3 = ThreadedMotoServer("127.0.0.1", s3_port, verbose=False)
    s3.start()
    requests.put(f"http://127.0.0.1:{s3_port}/bucket", timeout=30).raise_for_status()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{s3_port}")
    # With the store in S3, the settings come from the environment.
    for name, value in (servers.settings | {"prefer_grib": True}).items():
        monkeypatch.setenv(f"EMOS_{name.upper()}", " ".join(value) if isinstance(value, list) else str(value))
    (tmp_path / "sitecustomize.py").write_text(
        f"import flows.workspace as w; w.default_folder = lambda: w.Path({str(tmp_path)!r})"
    )
    dask = [sys.executable, "-m", "dask"]
    worker = [*dask, "worker", address, "--host", "127.0.0.1", "--nthreads", 1, "--no-nanny", "--no-dashboard"]
    worker += ["--dashboard-address", "127.0.0.1:0"]
    asked = ["backfill", "--from", "2026-06-01", "--to", "2026-06-12", "--source", "aifs", "--station", "EGLC"]
    with (
        running(
            *dask,
            "scheduler",
            "--host",
            address,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            log=tmp_path / "s.log",
        ),
        running(*worker, log=tmp_path / "a.log") as doomed,
        running(*worker, log=tmp_path / "b.log"),
        Client(address, timeout=60) as client,
    ):
        client.wait_for_workers(2, timeout=60)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        with running(
            EMOS, "--data", "s3://bucket/emos", *asked, "--dask", address, log=tmp_path / "emos.log"
        ) as backfill:
            wait_for(
                lambda: (
                    (servers.asked("aifs-single") and all(client.processing().values())) or backfill.poll() is not None
                )
            )
            assert backfill.poll() is None
            doomed.kill()
            assert backfill.wait(240) == 0, (tmp_path / "emos.log").read_text()
    forecasts = Store("s3://bucket/emos", tmp_path / "lock").read(lambda snapshot: snapshot.read(schema.FORECASTS))
    s3.stop()
    assert forecasts["init_time"].nunique() == 13
