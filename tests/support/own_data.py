"""Simulated data in the shapes that the Python API takes."""

import numpy as np
import pandas as pd
import xarray as xr

SOURCES = {"one": ["one"], "many": ["m0", "m1", "m2"]}


def two_stations(days=120):
    random = np.random.default_rng(0)
    truth = random.normal(15, 4, (days, 2))
    return xr.Dataset(
        {
            "observed": (("date", "station"), truth),
            "one": (("date", "station"), truth + random.normal(2, 1, (days, 2))),
            "many": (
                ("member", "date", "station"),
                truth + random.normal(-1, 1, (days, 2)) + random.normal(0, 1, (3, days, 2)),
            ),
        },
        {"date": pd.date_range("2026-01-01", periods=days), "station": ["a", "b"]},
    )


def as_table(dataset):
    members = dataset["many"].to_series().unstack("member").add_prefix("m")
    return dataset.drop_vars("many").to_dataframe().join(members).reset_index()
