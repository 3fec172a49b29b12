import pandas as pd

from flows.workspace import Workspace
from ingest.store import day_parts, schema
from ingest.store.daily import daily_values
from ingest.store.day_parts import DETAILED_SOURCE
from ingest.store.runs import source_of
from tests.support.fetching import stored


def assert_day_parts_equal_a_rebuild(data):
    workspace = Workspace.at(str(data))
    parts = workspace.store.read(lambda snapshot: list(snapshot.run_group(DETAILED_SOURCE).parts()))
    for table, derive in ((schema.PREDICTORS, day_parts.predictors), (schema.RISES, day_parts.rises)):
        rebuilt = pd.concat(derive(runs, workspace.stations) for runs in parts)
        rebuilt = rebuilt.sort_values(list(table.key), ignore_index=True)
        pd.testing.assert_frame_equal(
            stored(data, table)[rebuilt.columns], rebuilt, check_dtype=False, check_exact=True
        )


def assert_forecasts_equal_a_rebuild(data, atol=0):
    workspace = Workspace.at(str(data))

    def rebuild(snapshot):
        return [
            daily_values(source_of(name), runs, workspace.stations)
            for name in snapshot.run_groups()
            for runs in snapshot.run_group(name).parts()
        ]

    counted = workspace.store.read(lambda snapshot: snapshot.count(schema.SERIES))
    assert counted == len(workspace.store.read(lambda snapshot: snapshot.read(schema.SERIES, ["member"])))
    cached = stored(data, schema.FORECASTS).query("not imported and source != 'nbm'").reset_index(drop=True)
    rebuilt = pd.concat([cached[:0], *workspace.store.read(rebuild)]).astype(schema.FORECASTS.columns)
    rebuilt = rebuilt.sort_values(list(schema.FORECASTS.key), ignore_index=True)
    pd.testing.assert_frame_equal(cached, rebuilt, check_exact=False, rtol=0, atol=atol)
