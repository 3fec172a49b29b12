"""Why one forecast is what it is, from the fit and the features that made it."""

import datetime as dt
from typing import Any

import numpy as np
import pandas as pd

from emos.core.ladders import bin_label
from emos.core.records import FORECAST_KEY
from emos.core.stations import Stations
from emos.core.units import to_celsius
from emos.distributions.forecast import Forecast
from emos.features.table import Features
from emos.layers.implied import implied
from emos.model.parts import parts_of
from emos.pipeline.outlook import NO_VENUE, Outlook

# The ends of the central 80%.
BAND = (0.1, 0.9)
_PROBABILITIES = ["p_model", "p_market", "p_fair", "p_pooled"]
_DAY_KEY = ["station", "truth", "target", "date"]


def explanation(outlook: Outlook, row: int, stations: Stations, *, issued: bool) -> dict[str, Any]:
    """Of the forecast labelled `row`. The outlook's bins carry `won`, and its forecasts may hold earlier ones."""
    table = outlook.forecasts.loc[[row]]
    one, forecast = table.iloc[0], Forecast.of(table)
    fit, station, made_of = outlook.fits[one["fit"]], stations[one["station"]], _made_of(outlook, row)
    earlier = _matching(outlook.forecasts, one, _DAY_KEY)
    earlier = earlier[earlier["decided_at"] < one["decided_at"]]
    return {
        **one[["station", "truth", "target", "unit", "nu", "family", "floor_c", "provisional", "disputed", "fit"]],
        "city": station.city,
        "date": one["date"].date(),
        "decided_at_local": one["decided_at"].tz_convert(station.timezone),
        "issued": issued,
        "recipe": fit.recipe.label,
        "centre_c": forecast.centre_c.item(),
        "spread_c": forecast.spread_c.item(),
        "interval_80_c": [forecast.quantile(level).item() for level in BAND],
        **made_of,
        "before": _change(_made_of(outlook, earlier["decided_at"].idxmax()), made_of) if len(earlier) else None,
        "markets": _markets(_matching(outlook.bins, one, [*FORECAST_KEY, "decided_at"])),
        "outcome": None if np.isnan(one["observed_c"]) else _outcome(forecast, one["observed_c"], one["unit"]),
    }


def _matching(rows: pd.DataFrame, one: pd.Series, key: list[str]) -> pd.DataFrame:
    rows = rows[rows["date"] == one["date"]]
    return rows[(rows[key] == one[key]).all(axis=1)]


def _made_of(outlook: Outlook, row: int) -> dict[str, Any]:
    one, features = outlook.forecasts.loc[row], outlook.features.rows(pd.Index([row]))
    parts = parts_of(outlook.fits[one["fit"]], features)
    return {
        **one[["lead", "decided_at", "mu_c", "sigma_c"]],
        "sources": _sources(features, parts.weights, one["decided_at"]),
        "terms": [dict(vars(term)) for term in parts.mu],
        "sigma_terms": [dict(vars(term)) for term in parts.sigma],
        "unused_sources": _unused_sources(features),
    }


def _present(table: pd.DataFrame) -> dict[str, float]:
    return {source: value for source, value in zip(table, table.to_numpy()[0], strict=True) if pd.notna(value)}


def _sources(features: Features, weights: pd.Series, decided_at: pd.Timestamp) -> list[dict[str, Any]]:
    """Those that took part, the weightiest first."""
    raw_c, ages = _present(features.raw_c), _present(features.age_hours)
    rows = [
        {
            "source": source,
            "run": (decided_at - dt.timedelta(hours=ages[source])).round("min"),
            "age_hours": ages[source],
            "raw_c": raw_c[source],
            "correction_c": corrected_c - raw_c[source],
            "corrected_c": corrected_c,
            "weight": weights[source],
        }
        for source, corrected_c in _present(features.corrected_c).items()
    ]
    return sorted(rows, key=lambda row: (-row["weight"], row["source"]))


def _unused_sources(features: Features) -> list[dict[str, Any]]:
    used = _present(features.corrected_c)
    on_probation = {source: value_c for source, value_c in _present(features.raw_c).items() if source not in used}
    reasons = {"too new to be trusted": on_probation, "far from the others": _present(features.set_aside_c)}
    return [
        {"source": source, "raw_c": value_c, "reason": reason}
        for reason, values_c in reasons.items()
        for source, value_c in values_c.items()
    ]


def _change(before: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """The earlier forecast, with each term's change since. Those sum to the change in μ."""
    then_c, now_c = ({term["name"]: term["value_c"] for term in one["terms"]} for one in (before, now))
    changes = [{"name": name, "value_c": now_c.get(name, 0.0) - then_c.get(name, 0.0)} for name in now_c | then_c]
    return {name: before[name] for name in ("lead", "decided_at", "mu_c", "sigma_c", "sources")} | {"changes": changes}


def _markets(bins: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {
            "venue": venue,
            "no_market": ladder["no_market"].iloc[0] or None,
            **_implied(ladder),
            "bins": [
                {"label": bin_label(one["low"], one["high"], one["unit"])}
                | {name: one[name] for name in ("low", "high", *_PROBABILITIES)}
                | {"won": None if pd.isna(one["won"]) else bool(one["won"])}
                for one in ladder.to_dict("records")
            ],
        }
        for venue, ladder in bins[bins["venue"] != NO_VENUE].groupby("venue")
    ]


def _implied(ladder: pd.DataFrame) -> dict[str, float | None]:
    if ladder["no_market"].iloc[0]:
        return {"centre_c": None, "spread_c": None}
    found, unit = implied(ladder), ladder["unit"].iloc[0]
    centre_c, above_c = to_celsius([found.centre[0], found.centre[0] + found.standard_deviation[0]], unit)
    return {"centre_c": centre_c, "spread_c": above_c - centre_c}


def _outcome(forecast: Forecast, observed_c: float, unit: str) -> dict[str, float]:
    below, up_to = forecast.pit(observed_c, unit)
    return {
        "observed_c": observed_c,
        "error_c": forecast.centre_c.item() - observed_c,
        "chance_at_most": up_to.item(),
        "chance_at_least": 1 - below.item(),
        "crps": forecast.crps(observed_c).item(),
    }
