import datetime as dt
import gc
import json
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from flows.cli import main
from ingest.settings import Settings
from ingest.transport.http import Http
from ingest.transport.jobs import Feeds
from tests.support.feeds import Servers
from tests.support.length import LONG

NOWHERE = {name: "http://127.0.0.1:9" for name in Settings.model_fields if name.endswith(("_url", "_urls"))}
SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("fuzz", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.load_profile("fuzz" if LONG else "quick")

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

for name in [name for name in os.environ if name.startswith(("EMOS_", "PREFECT_", "AWS_"))]:
    del os.environ[name]
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "DO_NOT_TRACK": "1",
    "COLUMNS": "200",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


def pytest_collection_modifyitems(items):
    """The slow files begin first, so that the workers end together."""
    items.sort(key=lambda item: item.path.parent.name not in ("flows", "tests"))


def pytest_collection_finish():
    """As the command does. The libraries are loaded by now, and need never be searched for garbage."""
    gc.set_threshold(100_000)
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    if not SHARED.exists():
        pytest.skip("needs the real data and recordings in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def samples(shared):
    return shared / "feeds" / "samples"


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """Every test has a data folder of its own."""
    monkeypatch.setenv("EMOS_DATA", str(tmp_path / "data"))
    (tmp_path / "data").mkdir()
    # Child processes are not under the socket guard, so they get addresses that lead nowhere.
    (tmp_path / "data" / "settings.yaml").write_text(json.dumps(NOWHERE))
    return tmp_path / "data"


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def refused(self, *words):
        assert self.code != 0, self.out
        assert "a fault in emos itself" not in self.err, self.err
        assert all(word in self.err for word in words), self.err
        return True


@pytest.fixture
def emos(capsys):
    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def servers(data):
    """Local feeds whose clock stands still, with the data folder pointed at them."""
    started = Servers(dt.datetime(2026, 12, 10, 9, tzinfo=dt.UTC))
    started.configure(data)
    yield started
    started.close()


@pytest.fixture
def feeds(servers):
    settings = Settings(**servers.settings)
    return Feeds(settings, Http(settings), servers.now)
