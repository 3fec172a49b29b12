"""Every later release must open these stores. Add one for each format, and never remake an old one.

Each holds two daily runs at London against the simulated feeds, and one imported ensemble run.
"""

import shutil
from pathlib import Path

import pytest

from ingest.store import schema
from tests.support.fetching import stored

STORES = Path(__file__).parents[1] / "stores"
ROWS = {
    "forecasts": 212,
    "members": 2,
    "observations": 50,
    "prices": 2992,
    "results": 2,
    "reports": 1218,
    "series": 3076,
    "cells": 1,
    "fetched": 83,
    "books": 186,
    "issued": 6,
    "issued_bins": 66,
    "fits": 2,
    "layers": 6,
    "daily_runs": 2,
}


def test_there_is_a_store_of_todays_format():
    assert (STORES / f"simulated-format-{schema.FORMAT_VERSION}.zip").exists()


def test_a_store_of_format_1_opens_whole_and_its_forecasts_still_verify(data, emos):
    shutil.unpack_archive(STORES / "simulated-format-1.zip", data / "store")
    assert {name: len(stored(data, schema.TABLES[name])) for name in ROWS} == ROWS
    assert stored(data, schema.ISSUED)["mu_c"].iloc[0] == pytest.approx(8.299109756237, abs=1e-9)
    assert emos("verify", "--json").json["forecasts"] == 6
    assert emos("report", "--json").json["pooled"]["events"] == 1
    assert emos("forecast", "--as-of", "2026-12-12T10:00Z", "--json").json["ladders"]
