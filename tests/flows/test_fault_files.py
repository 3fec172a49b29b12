"""The collected files that were once misread or refused."""

import json

import pytest

from ingest.store import schema
from tests.support.fetching import stored


@pytest.fixture
def files(shared):
    return shared / "faults" / "files"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("forecasts-in-other-words", "leaves doubt"),
        ("ditto-marks", "row 3"),
        ("stray-quotes", "row 2"),
        ("two-digit-year-first", "ambiguous"),
    ],
)
def test_a_doubtful_table_is_refused(emos, files, name, words):
    assert emos("import", files / f"{name}.csv").refused(words)


def test_fills_are_not_prices(emos, files):
    assert emos("import", files / "fills-not-prices.csv", "--json").json[0]["table"] == "fills"
    assert emos("import", files / "fills-not-prices.csv", "--table", "prices").refused("fills")


def test_the_climate_export_has_two_days(emos, files):
    (found,) = emos("import", files / "climate-export.csv", "--unit", "F", "--station", "KMDW", "--json").json
    assert (found["files"][0]["read"], found["added"]) == (2, 4)


def test_the_audits(emos, files):
    def audit(name):
        return emos("audit", files / f"audit-{name}.csv", "--json").json

    assert (audit("hash-in-a-name")["n"], audit("float-error")["brier"]) == (4, 0.03125)
    assert "Not calibrated: the forecasts are too high by about 16 points" in audit("runs-high")["findings"][0]
    assert (audit("longshots")["calibrated"], audit("longshots")["error"]["way"]) == ("no", "too high")
    assert "5 rows, which is too few" in audit("five-prices")["findings"][1]


def maxima(emos, data, source, *paths):
    assert emos("import", "--source", source, *paths).code == 0
    rows = stored(data, schema.FORECASTS).query("source == @source")
    return {f"{row.station} {row.date:%Y-%m-%d}": row.value_c for row in rows.itertuples()}


@pytest.mark.parametrize("folder", ["compressed", "icosahedral"])
def test_files_as_dwd_serves_them(emos, data, files, folder):
    expected = json.loads((files / folder / "expected.json").read_bytes())
    assert maxima(emos, data, "icon", *(files / folder).glob("*.grib2*")) == pytest.approx(expected, abs=0.011)


def test_a_grid_that_scans_from_the_east(emos, data, files):
    usual, other = (maxima(emos, data, name, files / f"scan-{name}.grib2") for name in ("usual", "east-to-west"))
    assert other == pytest.approx(usual)
    assert other["EHAM 2026-06-21"] == pytest.approx(15.25, abs=0.01)
