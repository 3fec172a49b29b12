"""Kills, a full disk, two writers, and inputs past the limits."""

import gzip
import os
import random
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest

from ingest.files import sheet
from ingest.store import Store, schema
from tests.support import interruptions
from tests.support.fetching import EMOS, stored
from tests.support.length import LONG

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")


@posix
@pytest.mark.parametrize("command", ["import", *["backfill", "run"] * LONG])
def test_a_command_killed_at_any_moment_loses_nothing_and_its_rerun_ends_the_same(servers, tmp_path, command):
    servers.fixed_now = None
    template, reference = tmp_path / "template", tmp_path / "reference"
    arguments = interruptions.prepare(servers, template)[command]
    shutil.copytree(template, reference)
    seconds = interruptions.finish(reference, arguments)
    undisturbed, moments = interruptions.contents(reference), random.Random(command)
    for stop, times in ((signal.SIGKILL, 34 if LONG else 1), (signal.SIGINT, 4 if LONG else 1)):
        while times:
            moment = seconds * moments.uniform(0.3, 0.98)
            times -= interruptions.interrupt(template, tmp_path / "trial", arguments, moment, stop, undisturbed)


@posix
@pytest.mark.parametrize(
    "moment",
    [
        "atexit.register(signal.raise_signal, signal.SIGINT)",
        """
def load(*_, **__):
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt as error:
        raise ImportError("initialization failed") from error
cli.program.app = load""",
    ],
    ids=["at exit", "in a compiled module's import"],
)
def test_ctrl_c_stops_quietly_where_python_would_not(moment):
    program = f"import atexit, signal\nfrom flows import cli\n{moment}\ncli.main(['--help'])"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")


@posix
def test_a_full_disk_is_explained_and_loses_nothing(servers, tmp_path):
    disk = tmp_path / "disk"
    arguments = interruptions.prepare(servers, tmp_path / "files")["import"]
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=150k", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        shutil.copytree(tmp_path / "files/store", disk / "store")
        shutil.copy(tmp_path / "files/stations.yaml", disk)
        process = interruptions.start(disk, arguments)
        errors = process.communicate()[1]
        assert (process.returncode, "free space" in errors, "Traceback" in errors) == (1, True, False), errors
        assert interruptions.contents(disk)["members"].empty
        subprocess.run(["mount", "-o", "remount,size=50m", disk], check=True)
        for folder in (disk, tmp_path / "files"):
            interruptions.finish(folder, arguments)
        interruptions.assert_same(interruptions.contents(disk), interruptions.contents(tmp_path / "files"))
    finally:
        subprocess.run(["umount", disk], check=True)


WRITER = """
import sys, pandas as pd
from ingest.store import Store, schema
for day in pd.date_range("2020-01-01", periods=30):
    row = pd.DataFrame({"station": [sys.argv[2]], "target": "tmax", "date": day, "basis": "metar", "value_c": 1.0})
    row["available_at"] = day.tz_localize("UTC")
    result = row.assign(venue="v", unit="C", low=1.0, high=1.0, settled_value=1.0)
    Store(sys.argv[1]).write("test", lambda t: (t.upsert(schema.OBSERVATIONS, row), t.upsert(schema.RESULTS, result)))
    if day.day in (10, 20) and sys.argv[3:]:
        print(flush=True)
        sys.stdin.readline()
"""


def test_two_writers_lose_nothing_and_readers_see_only_whole_commits(data):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, data / "store", station]) for station in "AB"]
    seen = set()
    while any(writer.poll() is None for writer in writers):
        seen.add(
            Store(data / "store").read(
                lambda snapshot: tuple(len(snapshot.read(one)) for one in (schema.OBSERVATIONS, schema.RESULTS))
            )
        )
    assert [writer.returncode for writer in writers] == [0, 0]
    assert len(seen) > 5
    assert all(observations == results for observations, results in seen)
    assert len(stored(data, schema.OBSERVATIONS)) == 60


HEADER = b"station,date,tmax,unit\n"


@posix
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (
            lambda path: path.write_bytes(gzip.compress(HEADER) + gzip.compress(b"0" * 50_000_000) * 400),
            "500,000,000 bytes",
        ),
        (lambda path: (path.touch(), os.truncate(path, 10**10)), "500,000,000 bytes"),
        (lambda path: path.write_bytes(HEADER + b"\n" * (sheet.MAX_ROWS + 1)), "10,000,000 rows"),
        (lambda path: path.write_bytes(HEADER + b"x" * 10**7), "characters in a line"),
        (lambda path: path.write_bytes(HEADER[:-1] + b",x" * 5000), "1,000 columns"),
        (lambda path: path.write_bytes(HEADER[:-1] + b",x" * 900 + b"\n" * 9_000_000), "cells"),
        (
            lambda path: (
                pd.DataFrame({"station": [True]}).iloc[[0] * (sheet.MAX_ROWS + 1)].to_parquet(path, index=False)
            ),
            "10,000,000 rows",
        ),
    ],
    ids=["an endless gzip", "bytes", "rows", "a line", "columns", "cells", "parquet rows"],
)
def test_input_past_a_limit_is_refused_within_a_memory_cap(tmp_path, make, words):
    make(tmp_path / "big")
    command = f"ulimit -d 2500000; exec '{EMOS}' import '{tmp_path / 'big'}'"
    outcome = subprocess.run(["bash", "-c", command], capture_output=True, text=True, timeout=60)
    assert (outcome.returncode, words in outcome.stderr) == (1, True), outcome.stderr
