"""Each station's days on the page: the forecast, the market and the observation, and the worst misses explained."""

from dataclasses import replace
from typing import Any

import pandas as pd

from emos.core.stations import Stations
from emos.core.units import from_celsius, to_celsius
from emos.distributions.forecast import Forecast
from emos.evaluation.resolved import Resolved
from emos.layers.implied import implied
from emos.pipeline.explanation import BAND, explanation

_MISSES_EXPLAINED = 3


def days_and_misses(
    resolved: Resolved, rows: list[dict[str, Any]], stations: Stations, *, issued: bool
) -> dict[str, list[Any]]:
    """`days` and `misses`, each with an entry for each of the report's `rows`."""
    by_site = dict(iter(resolved.forecasts.groupby(["station", "truth"])))
    misses = {
        site: worst_misses(resolved, forecasts, stations, _MISSES_EXPLAINED, issued=issued)
        for site, forecasts in by_site.items()
    }
    bins, positions = resolved.bins, resolved.bins.groupby(["station", "venue"]).indices
    return {
        "days": [
            day_by_day(
                by_site[row["station"], row["truth"]],
                bins.iloc[positions.get((row["station"], row["venue"]), [])],
            )
            for row in rows
        ],
        "misses": [misses[row["station"], row["truth"]] for row in rows],
    }


def worst_misses(
    resolved: Resolved, forecasts: pd.DataFrame, stations: Stations, count: int, *, issued: bool
) -> list[dict[str, Any]]:
    """The explanations of those of `forecasts` whose centre lay farthest from the observation."""
    errors_c = (forecasts["observed_c"] - Forecast.of(forecasts).centre_c).abs().dropna()
    worst = forecasts.loc[errors_c.nlargest(count).index]
    # Cut down first, since an explanation searches all that it is given.
    every_lead, bins = (rows[rows["date"].isin(worst["date"])] for rows in (resolved.every_lead, resolved.bins))
    of_those_days = replace(
        resolved, forecasts=every_lead, bins=bins, features=resolved.features.rows(every_lead.index)
    )
    return [explanation(of_those_days, row, stations, issued=issued) for row in worst.index]


def day_by_day(forecasts: pd.DataFrame, bins: pd.DataFrame) -> dict[str, Any]:
    """In the unit that the station last settled in."""
    forecast, unit = Forecast.of(forecasts), forecasts["unit"].iloc[-1]
    celsius = {
        "low": forecast.quantile(BAND[0]),
        "centre": forecast.centre_c,
        "high": forecast.quantile(BAND[1]),
        "market": _market_c(bins).reindex(forecasts["date"]),
        "observed": forecasts["observed_c"],
    }
    degrees = {name: from_celsius(values, unit).round(1) for name, values in celsius.items()}
    return {"unit": unit, "dates": forecasts["date"].dt.strftime("%Y-%m-%d").tolist()} | degrees


def _market_c(bins: pd.DataFrame) -> pd.Series:
    """By date, the temperature that the prices implied."""
    if bins.empty:
        return pd.Series(dtype=float)
    events = bins.drop_duplicates("event")
    return pd.Series(to_celsius(implied(bins).centre, events["unit"]), events["date"])
