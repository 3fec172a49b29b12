"""The numbers behind every output. The terminal, the JSON and the page all show these."""

from typing import Any

import pandas as pd

from emos.forecasting.outlook import NO_VENUE, Outlook
from emos.markets.ladders import bin_label
from emos.scoring.comparison import POOLED, by_market, compare, event_scores
from emos.scoring.resolved import Resolved
from emos.stations import Stations


def summarise(resolved: Resolved, stations: Stations) -> dict[str, Any]:
    rows = [
        {"station": icao, "city": stations[icao].city, "venue": venue} | compare(forecasts, event_scores(bins))
        for icao, venue, forecasts, bins in by_market(resolved)
    ]
    pooled = {"station": POOLED, "city": "", "venue": None} | compare(resolved.forecasts, event_scores(resolved.bins))
    return {
        "pooled": pooled,
        "stations": rows,
        "left_out": resolved.left_out,
        "provisional_forecasts": int(resolved.forecasts["provisional"].sum()),
        "fits_not_converged": sum(not fit.converged for fit in resolved.fits.values()),
    }


def describe_ladders(outlook: Outlook, stations: Stations) -> list[dict[str, Any]]:
    return [_ladder(bins, stations) for _, bins in outlook.bins.groupby("event")]


def _ladder(bins: pd.DataFrame, stations: Stations) -> dict[str, Any]:
    first = bins.iloc[0]
    ages = first.filter(like="age_hours:").dropna()
    labels = list(map(bin_label, bins["low"], bins["high"], bins["unit"]))
    columns = ["low", "high", "p_raw", "p_model", "p_market", "p_pooled", "bid", "ask"]
    return {
        "city": stations[first["station"]].city,
        "venue": None if first["venue"] == NO_VENUE else first["venue"],
        "date": first["date"].date(),
        **first[["station", "truth", "lead", "decided_at", "unit", "mu_c", "sigma_c", "nu", "provisional", "fit"]],
        "no_market": first["no_market"] or None,
        "run_age_hours": {name.partition(":")[2]: age for name, age in ages.items()},
        "bins": bins[columns].assign(label=labels).to_dict("records"),
    }
