"""A malformed answer is the provider's fault, and an exception in our code is ours."""

import copy
import datetime as dt
import functools
import operator
import random
from dataclasses import replace

import pytest

from ingest.markets.venues import VENUES, plan_books
from ingest.observations import aviationweather
from ingest.planning.fetcher import Fetcher
from ingest.store import Store, schema
from ingest.transport.jobs import Wanted
from tests.support.feeds import world
from tests.support.feeds.server import Answer
from tests.support.fetching import daily, fetch, stored

ODD_VALUES = [None, "", "x", -1, 1e300, 10**30, True, [], {}, [None], "9999-99-99"]


@pytest.fixture
def our_fault(monkeypatch):
    monkeypatch.setattr(aviationweather, "parse", lambda answer, icao: answer.misspelt)


def test_our_own_fault_is_called_ours_and_the_other_jobs_go_on(servers, data, our_fault, capsys):
    fetch(servers, data, "2026-12-05", sources=["metar", "icon"])
    said = capsys.readouterr().err
    assert "a fault in emos itself: AttributeError" in said
    assert "contract" not in said
    assert len(stored(data, schema.FORECASTS))


def test_debugging_shows_where_our_fault_is(servers, data, our_fault, monkeypatch):
    monkeypatch.setenv("EMOS_DEBUG", "1")
    with pytest.raises(AttributeError) as raised:
        fetch(servers, data, "2026-12-05", sources=["metar"])
    assert "reports" in [entry.name for entry in raised.traceback]


def test_a_malformed_answer_is_the_providers_and_stops_nothing_else(servers, data, monkeypatch, capsys):
    monkeypatch.setenv("EMOS_DEBUG", "1")
    servers.configure(data, sources=["icon", "jma"])
    servers.fail("jma_gsm", Answer({"hourly": 3}))
    daily(servers, data)
    assert "jma via Open-Meteo previous runs" in (said := capsys.readouterr().err)
    assert "does not follow its contract (hourly:" in said
    assert len(stored(data, schema.ISSUED)) == 3


def damaged(answer, chance):
    """One value somewhere in the answer is replaced or removed."""
    if isinstance(answer.body, bytes):
        start = chance.randrange(len(answer.body) + 1)
        junk = chance.choice([b"", b"\n", b",", b'"', b"\xff", b":", b"9" * 30])
        return replace(answer, body=answer.body[:start] + junk + answer.body[start + chance.choice([0, 3, 10**6]) :])
    root, path = [copy.deepcopy(answer.body)], [0]
    while (node := functools.reduce(operator.getitem, path, root)) and isinstance(node, list | dict):
        if chance.random() < 0.1:
            break
        path.append(chance.choice(list(node) if isinstance(node, dict) else range(len(node))))
    parent = functools.reduce(operator.getitem, path[:-1], root)
    if parent is not root and chance.random() < 0.2:
        del parent[path[-1]]
    else:
        parent[path[-1]] = chance.choice(ODD_VALUES)
    return replace(answer, body=root[0])


@pytest.mark.parametrize(
    ("source", "day"),
    [
        *[(source, "2026-12-08") for source in ("aifs", "aifs_ens", "icon", "nbm", "metar", "polymarket", "kalshi")],
        *[(source, "2026-01-03") for source in ("icon", "metar", "cli", "polymarket")],
    ],
)
def test_no_damaged_answer_is_called_our_fault(servers, feeds, data, monkeypatch, source, day):
    monkeypatch.setenv("EMOS_DEBUG", "1")
    day, chance = dt.date.fromisoformat(day), random.Random(source)
    station = world.STATIONS["KLGA" if source == "polymarket" else "KMIA"]
    wanted = Wanted([station], day, day, servers.now(), feeds.settings)
    jobs = Fetcher(Store(data / "store"), world.STATIONS, wanted, [source], servers.now).plan()[:1]
    jobs += plan_books(VENUES[source], wanted) if source in VENUES else []
    servers.state["listed"] = [station.icao]
    servers.fail("/", lambda right: damaged(right, chance) if chance.random() < 0.6 else right)
    feeds = replace(feeds, cells={station.icao: (25.75, -80.25)})
    problems = [problem for _ in range(30) for job in jobs for problem in job.run(feeds).problems]
    assert any("contract" in problem for problem in problems)
