"""A real Prefect server, real Dask workers and an S3 server, all on loopback."""

import datetime as dt
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
import requests
from distributed import Client
from moto.server import ThreadedMotoServer

from ingest.store import Store, issued, schema
from tests.support.fetching import EMOS, free_port, installed, stored, wait_for


@contextmanager
def running(*command, log):
    with log.open("w") as output:
        process = subprocess.Popen([*map(str, command)], stdout=output, stderr=output, start_new_session=True)
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def test_a_schedule_fires_and_missed_times_run_once(servers, data, tmp_path):
    servers.fixed_now = None
    servers.configure(data, sources=["icon"])
    port, log = free_port(), tmp_path / "serve.log"
    api = f"http://127.0.0.1:{port}/api"
    with running(EMOS, "serve", "--cron", "* * * * *", "--port", port, "--station", "EGLC", log=log) as serving:
        wait_for(lambda: len(stored(data, schema.DAILY_RUNS)) or serving.poll() is not None, 240)
        assert serving.poll() is None, log.read_text()
        deployment = requests.get(f"{api}/deployments/name/emos-run/daily", timeout=30).json()["id"]
        requests.post(f"{api}/deployments/{deployment}/pause_deployment", timeout=30).raise_for_status()

        def missed(days):
            due = (dt.datetime.now(dt.UTC) - dt.timedelta(days=days)).isoformat()
            state = {"type": "SCHEDULED", "state_details": {"scheduled_time": due}}
            return requests.post(
                f"{api}/deployments/{deployment}/create_flow_run", json={"state": state}, timeout=30
            ).json()["id"]

        late = missed(2)
        wait_for(lambda: requests.get(f"{api}/flow_runs/{late}", timeout=30).json()["state_name"] == "Skipped")

        by_hand = installed("run", "--station", "EGLC", PREFECT_API_URL=api, PREFECT_HOME=str(tmp_path / "home"))
        assert by_hand.returncode == 0, by_hand.stderr
        assert "London" in by_hand.stdout
        assert "Traceback" not in by_hand.stderr
        os.killpg(serving.pid, signal.SIGINT)
        serving.wait(60)
    assert "Traceback" not in log.read_text(), log.read_text()
    with pytest.raises(requests.ConnectionError):
        requests.get(f"{api}/health", timeout=5)


@pytest.mark.parametrize("command", ["serve", "run"])
def test_a_prefect_server_that_is_down_is_called_that(tmp_path, command):
    address = f"127.0.0.1:{free_port()}"
    outcome = installed(command, PREFECT_API_URL=f"http://me:s3cret@{address}/api", PREFECT_HOME=str(tmp_path / "home"))
    assert (outcome.returncode, f"The Prefect server at {address} is down" in outcome.stderr) == (1, True)
    assert "s3cret" not in outcome.stderr


def test_a_clock_that_was_set_back_does_not_skip_the_run_in_silence(data, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "home"))
    from flows import orchestration

    later, started = dt.datetime.now(dt.UTC) + dt.timedelta(days=3), []
    Store(data / "store").write("Run", lambda transaction: issued.record_run(transaction, later, []))
    monkeypatch.setattr(orchestration, "run_daily", lambda *arguments: started.append(arguments))
    assert orchestration.daily_flow.fn(str(data), [], []).name != "Skipped"
    assert started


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
