"""The wheel, installed outside the checkout, on the oldest and the newest Python."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.fetching import installed
from tests.support.length import LONG

CHECKOUT = Path(__file__).parents[2]
pytestmark = [
    pytest.mark.install,
    pytest.mark.skipif(not shutil.which("uv") or sys.platform != "linux", reason="needs uv, on Linux"),
]
WAYS = [("3.13", "uv", "wheel")]
if LONG:
    WAYS = [
        (python, tool, origin) for python in ("3.11", "3.13") for tool in ("uv", "pip") for origin in ("wheel", "git")
    ]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize(("python", "tool", "origin"), WAYS)
def test_an_installed_copy_runs_and_shares_a_store_with_this_one(servers, tmp_path, python, tool, origin):
    if subprocess.run(["uv", "python", "find", "--system", "--no-project", python], capture_output=True).returncode:
        pytest.skip(f"needs Python {python}")
    call("uv", "build", "--wheel", "--out-dir", tmp_path, CHECKOUT)
    package = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{CHECKOUT.as_uri()}"
    call("uv", "venv", "--no-project", "--python", python, *["--seed"] * (tool == "pip"), tmp_path / "env")
    programs = tmp_path / "env/bin"
    installer = (
        [programs / "pip", "install"] if tool == "pip" else ["uv", "pip", "install", "--python", programs / "python"]
    )
    call(*installer, package, cwd=tmp_path)

    environment = {name: value for name, value in os.environ.items() if name != "EMOS_DATA"} | {
        "XDG_DATA_HOME": str(tmp_path)
    }
    data, servers.fixed_now = tmp_path / "emos", None
    servers.configure(data, sources=["gfs", "icon"])

    def emos(*arguments):
        return call(programs / "emos", *arguments, cwd=tmp_path, env=environment)

    assert "Simulated" in emos("demo").stdout
    assert "London" in emos("run", "--station", "EGLC").stdout
    assert (data / "reports/issued/report.html").exists()
    # Python 3.11 has Icechunk 1 and 3.13 has Icechunk 2. Each must read and extend what the other wrote.
    assert installed("--data", data, "run", "--station", "EGLC", "--recipe", "classic").returncode == 0
    assert "reproduce 6 forecasts" in emos("verify").stdout
    shutil.rmtree(tmp_path / "env")
