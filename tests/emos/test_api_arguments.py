"""Whatever is passed to the Python API either works or is refused by name."""

import datetime as dt
import inspect
import json
import random
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import emos
from tests.support.length import LONG
from tests.support.own_data import SOURCES, as_table, two_stations

DATASET = two_stations(30)
TABLE = as_table(DATASET)
MODEL = emos.fit(TABLE, SOURCES)
FORECASTS = MODEL.predict(TABLE)
ODD = [
    *(None, True, -1, 0, 1.5, 2.0, 10**30, 10**400, np.nan, np.inf, 1j, np.int64(1), np.float32(0.5), np.bool_(False)),
    *("", "one", "25", "a\0b", b"one", "2026-01-20", "20/01/2026", "0001-01-01", dt.date(2026, 1, 20), pd.NaT, pd.NA),
    *([], [None], [[]], [1, "x"], [18, 20, 22], [[1, 2], [3]], [(1, 2, 3)], [(2, 1)], [(0.5, 1)], [(np.inf, None)]),
    *([([1], [2])], [("a", "b")], [(18, 20), (20, 22)], ["one", "one"], (0.2, 0.8), {0.5}, range(2), object(), len),
    *({}, {"one": []}, {"one": None}, {None: "one"}, {"one": [["one"]]}, {"one": {"a": 1}}, TABLE.to_dict("list")),
    *(np.zeros((2, 2)), np.array(0.5), np.array(["one"]), np.datetime64("2026-01-20"), np.timedelta64(1, "D")),
    *(TABLE, TABLE["one"], TABLE.iloc[0], TABLE.columns[3:], pd.DataFrame(), pd.Series(), FORECASTS, FORECASTS[:0]),
    *(DATASET, DATASET["one"], xr.Dataset(), MODEL),
]
CALLS = {
    "fit": (emos.fit, {"data": TABLE, "sources": SOURCES}),
    "backtest": (emos.backtest, {"data": TABLE, "sources": SOURCES, "start": "2026-01-30"}),
    "predict": (MODEL.predict, {"data": TABLE}),
    "save": (MODEL.save, {"path": "model.json"}),
    "load": (emos.load, {"path": "model.json"}),
    "quantiles": (emos.quantiles, {"forecasts": FORECASTS}),
    "cdf": (emos.cdf, {"forecasts": FORECASTS, "thresholds": 15}),
    "exceedance": (
        emos.exceedance,
        {
            "forecasts": MODEL.predict(DATASET.assign(TABLE.set_index(["date", "station"]).to_xarray())),
            "thresholds": 15,
            "rounded": True,
        },
    ),
    "bin_probabilities": (emos.bin_probabilities, {"forecasts": FORECASTS, "bins": [(None, 14)]}),
    "samples": (emos.samples, {"forecasts": FORECASTS, "count": 2}),
    "score": (emos.score, {"forecasts": FORECASTS}),
    "pit": (emos.pit, {"forecasts": FORECASTS}),
    "plot_pit": (emos.plot_pit, {"forecasts": FORECASTS}),
    "plot_reliability": (emos.plot_reliability, {"forecasts": FORECASTS}),
    "plot_ladder": (emos.plot_ladder, {"forecasts": FORECASTS[-1:], "bins": [(None, 14), (15, None)]}),
    "plot_days": (emos.plot_days, {"forecasts": FORECASTS, "station": "a"}),
}


def faults_of(function, cases):
    """Of (what the message must hold, arguments, label), those that end in any other error."""
    faults = []
    for words, arguments, label in cases:
        try:
            function(**arguments)
        except emos.EmosError as error:
            if not re.search(words, str(error)) or len(str(error)) > 400:
                faults.append(f"{label}: {error}")
        except Exception as error:
            faults.append(f"{label}: {error!r}")
    return faults


def some(cases, count):
    return cases if LONG else random.Random(0).sample(cases, min(count, len(cases)))


def test_every_public_function_is_tried():
    assert set(emos.__all__) - set(CALLS) == {"EmosError", "Model"}


@pytest.mark.parametrize("name", CALLS)
def test_an_odd_argument_works_or_is_refused_by_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function, sound = CALLS[name]
    cases = [
        (argument, sound | {argument: value}, f"{argument}=ODD[{number}]")
        for argument in inspect.signature(function).parameters
        for number, value in enumerate(ODD)
    ]
    assert faults_of(function, some(cases, 150)) == []


def spoiled_tables(table):
    cells = [None, "x", "", np.inf, 1e300, -9999, True, 1j, [1], pd.Timestamp("9999-01-01"), pd.Timedelta(days=1)]
    for name in table:
        yield f"no {name}", table.drop(columns=name)
        yield f"{name} twice", pd.concat([table, table[name]], axis=1)
        yield f"{name} as the index", table.set_index(name)
        for kind in (str, object, "category"):
            yield f"{name} as {kind}", table.astype({name: kind})
        for cell in cells:
            yield f"{name} all {cell!r}", table.assign(**{name: [cell] * len(table)})
            yield f"{name} once {cell!r}", table.assign(**{name: [cell, *table[name][1:]]})
    yield "nullable", table.convert_dtypes().mask(np.eye(*table.shape, -5, bool))
    yield "two levels", pd.concat({"a": table}, axis=1)
    yield "one label", table.set_axis([0] * len(table))
    yield "periods", table.assign(date=table["date"].dt.to_period("D"))
    yield "zoned", table.assign(date=table["date"].dt.tz_localize("Asia/Tokyo"))


def spoiled_datasets(dataset):
    for name in dataset.variables:
        yield f"no {name}", dataset.drop_vars(name)
        yield (
            f"{name} as text",
            dataset.assign({name: dataset[name].astype(str).copy(data=np.full(dataset[name].shape, "x"))}),
        )
    for name in dataset:
        yield f"{name} as a coordinate", dataset.set_coords(name)
        yield f"{name} over more", dataset.assign({name: dataset[name].expand_dims(level=2)})
        for dimension in dataset[name].dims:
            yield f"{name} without {dimension}", dataset.assign({name: dataset[name].isel({dimension: 0}, drop=True)})
    for dimension in dataset.dims:
        for picked in (0, [0], [], [0, 0]):
            yield f"{dimension} at {picked}", dataset.isel({dimension: picked})
        yield f"{dimension} renamed", dataset.rename({dimension: "level"})
    yield "stacked", dataset.stack(row=["date", "station"])
    yield "station along date", dataset.isel(station=0).assign_coords(station=("date", ["a"] * dataset.sizes["date"]))


@pytest.mark.parametrize("name", [name for name, (_, sound) in CALLS.items() if {"data", "forecasts"} & set(sound)])
def test_spoiled_data_works_or_is_refused_by_name(name):
    function, sound = CALLS[name]
    argument, of_grid = next(iter(sound)), emos.fit(DATASET, ["one", "many"])
    if argument == "data":
        cases = [("data", sound | {"data": table}, label) for label, table in spoiled_tables(TABLE)]
        on_grid = {} if name == "predict" else sound | {"sources": ["one", "many"]}
        grids = [("data", on_grid | {"data": grid}, label) for label, grid in spoiled_datasets(DATASET)]
        assert faults_of(of_grid.predict if name == "predict" else function, some(grids, 15)) == []
    else:
        spoiled = [*spoiled_tables(FORECASTS[-1:] if name == "plot_ladder" else FORECASTS)]
        spoiled += spoiled_datasets(of_grid.predict(DATASET))
        cases = [("forecasts", sound | {"forecasts": table}, label) for label, table in spoiled]
    assert faults_of(function, some(cases, 30)) == []


def test_a_spoiled_file_is_refused_or_forecasts(tmp_path):
    MODEL.save(path := tmp_path / "model.json")

    def variants(part):
        yield from (None, 1, "x", [], {}, [None])
        for key, value in part.items() if isinstance(part, dict) else ():
            yield {name: kept for name, kept in part.items() if name != key}
            yield from (part | {key: variant} for variant in variants(value))

    def use(content):
        path.write_text(json.dumps(content))
        emos.load(path).predict(TABLE[-2:])

    cases = [
        ("path|data", {"content": one}, number) for number, one in enumerate(variants(json.loads(path.read_text())))
    ]
    assert faults_of(use, some(cases, 60)) == []


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("fit", {"lead": 1.5}),
        ("fit", {"data": TABLE.to_dict("list")}),
        ("fit", {"debias": "no"}),
        ("fit", {"recipe": "single:other"}),
        ("backtest", {"start": "2027-01-01"}),
        ("predict", {"data": TABLE.iloc[0]}),
        ("score", {"forecasts": TABLE}),
        ("bin_probabilities", {"bins": [18, 20, 22]}),
        ("bin_probabilities", {"bins": [(None, 20), (20, None)]}),
        ("quantiles", {"levels": [10, 90]}),
        ("cdf", {"thresholds": TABLE["one"][::-1]}),
        ("exceedance", {"thresholds": 24.5}),
        ("plot_ladder", {"prices": [40, 60]}),
        ("plot_days", {"station": None}),
        ("load", {"path": __file__}),
    ],
)
def test_a_likely_slip_is_refused(name, arguments):
    function, sound = CALLS[name]
    with pytest.raises(emos.EmosError, match=next(iter(arguments))):
        function(**sound | arguments)


def test_numpys_own_numbers_and_names_can_be_saved(tmp_path):
    table = TABLE.rename(columns={"m0": 0, "m1": 1})
    model = emos.fit(table, {np.str_("many"): np.arange(2)}, lead=np.int64(1))
    model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(emos.load(tmp_path / "model.json").predict(table), model.predict(table))
