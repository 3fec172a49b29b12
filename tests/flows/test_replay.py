import datetime as dt

import pandas as pd

from emos.features.recipes import recipe_named
from flows.stages.fit import Question, outlook_at
from flows.workspace import Workspace
from ingest.store import schema
from tests.support.fetching import daily, stored
from tests.support.rebuilding import assert_forecasts_equal_a_rebuild


def assert_equal(issued, replayed, key, values):
    one, other = (rows.sort_values(key, ignore_index=True)[key + values] for rows in (issued, replayed))
    pd.testing.assert_frame_equal(one, other, check_dtype=False, check_exact=False, rtol=0, atol=1e-9)


def test_an_issued_forecast_equals_a_later_replay_of_its_moment(servers, data):
    servers.configure(data, sources=["gfs", "gefs", "icon"])
    servers.state["listed"] = ["EGLC", "RJTT"]
    # On the hour, where the price history that is fetched later has a point too.
    moments = [servers.fixed_now + dt.timedelta(hours=hours) for hours in (0, 29, 72)]
    for servers.fixed_now in moments:
        daily(servers, data, ["EGLC", "RJTT"])
    assert_forecasts_equal_a_rebuild(data)

    workspace = Workspace.at(str(data))
    chosen = workspace.fetched_stations(["EGLC", "RJTT"])
    for moment in moments[:-1]:
        replay, _ = outlook_at(workspace.store, workspace.stations, Question(chosen, [], recipe_named(None), moment))
        forecasts, bins = (stored(data, table) for table in (schema.ISSUED, schema.ISSUED_BINS))
        forecasts, bins = (rows[rows["decided_at"] == moment] for rows in (forecasts, bins))
        assert len(forecasts) == 6
        assert forecasts["floor_c"].notna().any()
        assert_equal(forecasts, replay.forecasts, ["station", "date"], ["mu_c", "sigma_c", "nu", "floor_c"])
        assert_equal(bins, replay.bins, ["station", "date", "low"], ["p_raw", "p_model", "p_pooled"])
