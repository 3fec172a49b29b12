"""The store's layout. Changing what an existing table means needs a new version and a migration.

Each table is a Zarr group of equally long arrays along `row`. Tables may be added freely.
Each source's runs are a group under `runs/`, whose arrays are listed in variables.py.
"""

from dataclasses import dataclass, replace

from emos.core.records import BIN, COLUMNS, DATE, EVENT, FILL, INSTANT, LABEL, NUMBER, PASS, QUOTE, RUN, TERMS, TRADE

FORMAT_VERSION = 2
RUNS = "runs"

# Free text, where a LABEL is one of a few names and is stored as a code.
TEXT = "object"
# The import that wrote a row, counted from 1. Other rows have 0.
IMPORT_NUMBER = "import_number"
# Columns that rows may come without, and what they then hold.
DEFAULTS: dict[str, float] = {
    IMPORT_NUMBER: 0,
    "doubt": 0.0,
    "standard_time": False,
    **dict.fromkeys(TERMS, float("nan")),
}


@dataclass(frozen=True)
class Table:
    """Rows are unique by `key`. It includes `ordered_by`, by which blocks of rows are skipped."""

    name: str
    columns: dict[str, str]
    key: tuple[str, ...]
    ordered_by: str = "date"
    append_only: bool = False

    @property
    def covered(self) -> "Table":
        """The rows that an import's rows stand in front of, kept so that it can be undone."""
        return replace(self, name=f"{self.name}_covered", key=(*self.key, IMPORT_NUMBER))


_IMPORTED = {IMPORT_NUMBER: "int32"}

# Where a source has stored runs, its rows here are a cache of `daily.daily_values`.
FORECASTS = Table("forecasts", COLUMNS["forecasts"] | {"imported": "bool"}, (*RUN, "standard_time", "imported"))
MEMBERS = Table("members", RUN | {"member": LABEL, "value_c": NUMBER} | _IMPORTED, (*RUN, "member"))
OBSERVATIONS = Table("observations", COLUMNS["observations"] | _IMPORTED, ("station", "target", "date", "basis"))
PRICES = Table("prices", COLUMNS["prices"] | _IMPORTED, (*BIN, "time"))
RESULTS = Table("results", COLUMNS["results"] | _IMPORTED, tuple(EVENT))
PREDICTORS = Table("predictors", COLUMNS["predictors"] | _IMPORTED, ("station", "date", "predictor", "available_at"))
RISES = Table("rises", COLUMNS["rises"], ("station", "target", "date", "hour", "available_at"))
# Every version of every METAR. `labelled` is false where the feed drops the SPECI label.
REPORTS = Table(
    "reports",
    COLUMNS["reports"] | {"labelled": "bool", "raw": TEXT} | _IMPORTED,
    ("station", "time", "available_at", "labelled"),
    "time",
)
# The user's own trades. `repeat` counts, from 0, those that are alike in all else. A `fee` that was not given is NaN.
FILLS = Table("fills", FILL | {"repeat": "int16"} | _IMPORTED, (*BIN, "side", "time", "shares", "price", "repeat"))
IMPORTABLE = (MEMBERS, OBSERVATIONS, PRICES, RESULTS, PREDICTORS, REPORTS, FILLS)
# The imports that have not been undone. `files` is a JSON list.
IMPORTS = Table("imports", {"time": INSTANT, "number": "int32", "files": TEXT}, ("time", "number"), "time")

_SAMPLE = {"station": LABEL, "source": LABEL, "init_time": INSTANT, "valid_time": INSTANT, "member": "int16"}
# Not stored, and only read: the temperatures of all runs, as rows.
SERIES = Table("series", _SAMPLE | {"route": LABEL, "temperature_c": "float32"}, (*_SAMPLE, "route"), "init_time")
CELLS = Table(
    "cells",
    {"station": LABEL, "latitude": NUMBER, "longitude": NUMBER, "on_land": "bool", "time": INSTANT},
    ("station", "time"),
    "time",
    append_only=True,
)
# Where each station was said to be when its weather was fetched.
_PLACE = {"latitude": NUMBER, "longitude": NUMBER, "elevation_m": NUMBER, "timezone": LABEL}
POSITIONS = Table("positions", {"station": LABEL, "time": INSTANT} | _PLACE, ("station", "time"), "time")
# What each route was asked for and need not be asked for again. `time` is a run or a date.
_ASKED = {"source": LABEL, "station": LABEL, "time": INSTANT, "route": LABEL}
FETCHED = Table("fetched", _ASKED | {"complete": "bool"}, tuple(_ASKED), "time")
# How a venue names each side of a bin in an order, and the step of its prices, as last listed.
CONTRACTS = Table("contracts", BIN | {"yes_id": TEXT, "no_id": TEXT, "tick": NUMBER}, tuple(BIN))
_LEVEL = BIN | {"time": INSTANT, "side": LABEL, "price": NUMBER}
BOOKS = Table("books", _LEVEL | {"size": NUMBER}, tuple(_LEVEL), append_only=True)

# Issued forecasts. `predictors` holds JSON; `fit` and `layers` are ids in the tables of those names.
_ISSUE = {"station": LABEL, "truth": LABEL, "target": LABEL, "date": DATE, "decided_at": INSTANT}
_DISTRIBUTION = {"family": LABEL, **dict.fromkeys(("mu_c", "sigma_c", "nu", "floor_c"), NUMBER)}
_PROBABILITIES = dict.fromkeys(
    ("p_raw", "p_model", "p_market", "doubt", "p_pooled", "p_fair", "p_sharpened", "confidence", "tier"), NUMBER
)
ISSUED = Table(
    "issued",
    _ISSUE
    | _DISTRIBUTION
    | {"lead": "int16", "unit": LABEL, "provisional": "bool", "fit": TEXT, "layers": TEXT, "predictors": TEXT},
    tuple(_ISSUE),
    append_only=True,
)
ISSUED_BINS = Table(
    "issued_bins",
    _ISSUE | BIN | QUOTE | TERMS | _PROBABILITIES | {"no_market": LABEL},
    (*_ISSUE, "venue", "low"),
    append_only=True,
)
_SAVED = {"id": TEXT, "cutoff": INSTANT, "json": TEXT}
FITS = Table("fits", _SAVED, ("id", "cutoff"), "cutoff", append_only=True)
LAYERS = Table("layers", _SAVED, ("id", "cutoff"), "cutoff", append_only=True)
# The paper record: exactly what was advised with the issued forecasts, and why the other ladders had nothing.
TRADES = Table("trades", TRADE, (*EVENT, "decided_at", "trader", "low", "side"), append_only=True)
PASSES = Table("passes", PASS, (*EVENT, "decided_at"), append_only=True)
# One row for each daily run, with what went wrong in it as a JSON list.
DAILY_RUNS = Table("daily_runs", {"time": INSTANT, "problems": TEXT}, ("time",), "time", append_only=True)
# A row for each station in each run. `asked` is the recipe and the feeds, and `behind` the feeds that failed.
LOOKS = Table(
    "looks",
    {"station": LABEL, "time": INSTANT, "asked": LABEL, "behind": LABEL, "fetched": "int32", "inputs": "int64"},
    ("station", "time", "asked"),
    "time",
)
# `address` is a place in the `notify` setting, counted from 1. `value` is the chance that was told, if any.
ALERTS = Table(
    "alerts",
    {"address": "int16", "subject": TEXT, "time": INSTANT, "value": NUMBER},
    ("address", "subject", "time"),
    "time",
)

_NAMED = [table for table in globals().copy().values() if isinstance(table, Table)]
TABLES = {table.name: table for table in (*_NAMED, *(one.covered for one in IMPORTABLE))}
