"""A hole in the record is final only when the provider says that the thing does not exist."""

import contextlib
import datetime as dt
import json

import pandas as pd
import pytest

from emos.core.errors import EmosError
from ingest.store import Store, schema
from tests.support.feeds import world
from tests.support.feeds.server import Answer
from tests.support.fetching import fetch, stored

DAY = "2026-11-10"
RUN = dt.datetime(2026, 11, 10, tzinfo=dt.UTC)
TEN_STATIONS = list(world.STATIONS)[:10]


def attempt(servers, data, *arguments, **options):
    with contextlib.suppress(EmosError):
        fetch(servers, data, *arguments, **options)


def has_the_run(data, source):
    return RUN in set(stored(data, schema.FORECASTS).query("source == @source")["init_time"])


@pytest.mark.parametrize(
    "answer",
    [
        Answer({"detail": "Request would decode too many chunk values for these runs"}, 422),
        Answer({"detail": "Forbidden: this run is not present in this snapshot"}, 403),
        lambda right: Answer({"results": [{"forecasts": []} for _ in right.body["results"]]}),
    ],
    ids=["a budget error", "a 403", "an empty result"],
)
def test_another_refusal_of_the_point_api_leaves_the_run_to_be_asked_for_again(servers, data, answer):
    fetch(servers, data, "2026-11-01", sources=["aifs"])
    servers.fail("dynamical", answer)
    servers.fail("/ecmwf-", Answer(b"", 404))
    attempt(servers, data, DAY, sources=["aifs"])
    assert not has_the_run(data, "aifs")
    servers.faults.clear()
    fetch(servers, data, DAY, sources=["aifs"])
    assert has_the_run(data, "aifs")


@pytest.mark.parametrize("answer", [Answer(b"AccessDenied", 403), Answer(b"<html>Sign in to this network</html>")])
def test_a_mirror_that_refuses_is_not_one_that_lacks_the_run(servers, data, answer):
    servers.configure(data, prefer_grib=True)
    fetch(servers, data, "2026-11-01", sources=["icon"])
    servers.fail("dynamical", Answer(b"", 500))
    servers.fail("ecmwf-a/2026111", Answer(b"", 404))
    servers.fail("ecmwf-b/2026111", answer)
    attempt(servers, data, DAY, sources=["aifs"])
    del servers.faults[1:]
    fetch(servers, data, DAY, sources=["aifs"])
    assert has_the_run(data, "aifs")


def test_a_run_with_gaps_is_asked_for_until_they_are_filled(servers, data):
    servers.state["missing_members"] = {("gefs", 7)}
    attempt(servers, data, DAY, sources=["gefs"])
    servers.state.clear()
    fetch(servers, data, DAY, sources=["gefs"])
    assert has_the_run(data, "gefs")


@pytest.mark.parametrize(("source", "model"), [("gfs", "gfs"), ("gefs", "gefs"), ("jma", "jma_gsm")])
def test_the_providers_own_word_is_final(servers, data, source, model):
    servers.state["late"] = {(model, RUN), (model, RUN - dt.timedelta(days=1))}
    servers.fail("fs.202611", Answer(b"NoSuchKey", 404))
    fetch(servers, data, DAY, stations=TEN_STATIONS, sources=[source], yes=True)
    assert not has_the_run(data, source)
    servers.log.clear()
    fetch(servers, data, DAY, stations=TEN_STATIONS, sources=[source])
    assert not servers.log


def test_what_one_model_id_lacks_is_asked_of_another(servers, data):
    servers.configure(data, open_meteo_models={"icon": "dwd_icon_global_native"})
    attempt(servers, data, "2026-06-01", sources=["icon"])
    assert stored(data, schema.FORECASTS).empty
    servers.configure(data)
    fetch(servers, data, "2026-06-01", sources=["icon"])
    assert len(stored(data, schema.FORECASTS))


@pytest.mark.parametrize(
    "cause",
    [
        {"routine_from": dt.date(2030, 1, 1)},
        {"disputed": {("EGLC", RUN.date())}},
        {"slugs": {"EGLC": "london-city"}},
    ],
    ids=["a conflict with stations.yaml", "not yet resolved", "under another slug"],
)
def test_an_event_that_exists_is_fetched_once_the_cause_is_gone(servers, data, cause):
    servers.state |= cause
    attempt(servers, data, DAY, sources=["polymarket"])
    assert stored(data, schema.RESULTS).empty
    servers.state.clear()
    fetch(servers, data, DAY, sources=["polymarket"])
    assert len(stored(data, schema.RESULTS)) == 1


def test_an_event_that_is_not_listed_is_final_for_its_slug_alone(servers, data):
    (data / "stations.yaml").write_text(json.dumps({"KNYC": {"markets": {"kalshi": {"slug": "KXHIGHNYC"}}}}))
    servers.fail("series_ticker=KXHIGHNYC", Answer({"markets": [], "cursor": ""}))
    fetch(servers, data, DAY, stations=["KNYC"], sources=["kalshi"])
    servers.log.clear()
    fetch(servers, data, DAY, stations=["KNYC"], sources=["kalshi"])
    assert not servers.log
    (data / "stations.yaml").unlink()
    fetch(servers, data, DAY, stations=["KNYC"], sources=["kalshi"])
    assert len(stored(data, schema.RESULTS)) == 1


def test_prices_behind_a_403_are_asked_for_again(servers, data):
    servers.fail("clob/prices-history", Answer(b"Forbidden", 403))
    servers.fail("data-api", Answer({"data": [], "pagination": {}}))
    attempt(servers, data, DAY, sources=["polymarket"])
    servers.faults.clear()
    fetch(servers, data, DAY, sources=["polymarket"])
    assert len(stored(data, schema.PRICES))


def test_holes_that_were_stored_without_the_providers_word_are_asked_for_once_more(servers, data):
    routes = [("polymarket", "history"), ("gfs", "dynamical.org"), ("gfs", "NOAA GRIB")]
    marks = pd.DataFrame(routes, columns=["source", "route"]).assign(station="EGLC", time=RUN, complete=False)
    Store(data / "store").write("Fetch", lambda transaction: transaction.upsert(schema.FETCHED, marks))
    fetch(servers, data, DAY, sources=["polymarket", "gfs"])
    assert has_the_run(data, "gfs")
    assert len(stored(data, schema.RESULTS)) == 1
