"""What a user would have without emos: climatology, and the sources as they come."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from emos.core.arrays import Array, ratio
from emos.core.ladders import as_matrix
from emos.core.records import FORECAST_KEY
from emos.core.settlement.observed import with_observed
from emos.core.stations import Stations
from emos.core.timeline import instants, is_public
from emos.distributions.forecast import bin_probability, observed_crps
from emos.evaluation.verdicts import MIN_DAYS
from emos.features.table import Features
from emos.scores import probability as scores
from emos.scores.intervals import mean_with_interval

CLIMATOLOGY = "climatology"
_PLAIN_MEAN = "mean of the raw sources"
_BRIERS = ["brier_model", "brier_baseline", "brier_market"]
_SEASON_DAYS = 15
_MIN_CLIMATE_DAYS = 10
_POINT_SIGMA_C = 1e-6


def with_climatology(forecasts: pd.DataFrame, observations: pd.DataFrame, stations: Stations) -> pd.DataFrame:
    """Add the mean and spread of the maxima near each date's time of year that its decision knew."""
    sites = forecasts[["station", "truth"]].drop_duplicates()
    days = with_observed(observations[["station", "date"]].drop_duplicates().merge(sites), observations, stations)
    days = days[days["observed_c"].notna()]
    known_by_site = days.groupby(["station", "truth"]).indices
    moments = np.full((len(forecasts), 3), np.nan)
    for site, rows in forecasts.groupby(["station", "truth"]).indices.items():
        known = days.iloc[known_by_site.get(site, [])]
        apart = np.abs(_day_of_year(forecasts["date"].iloc[rows])[:, None] - _day_of_year(known["date"]))
        usable = is_public(instants(known["observed_at"]), instants(forecasts["decided_at"].iloc[rows])[:, None])
        usable &= np.minimum(apart, 365 - apart) <= _SEASON_DAYS
        moments[rows] = usable @ (known["observed_c"].to_numpy()[:, None] ** np.arange(3))
    count, total, squares = moments.T
    mean = np.where(count >= _MIN_CLIMATE_DAYS, ratio(total, count), np.nan)
    return forecasts.assign(
        climate_mu_c=mean, climate_sigma_c=np.sqrt(np.maximum(ratio(squares - mean * total, count - 1), 0))
    )


def baselines(forecasts: pd.DataFrame, features: Features) -> dict[str, pd.DataFrame]:
    """Each baseline as normal forecasts, for the rows that it has. A source's own spread is left untouched."""
    raw_c, variance = features.raw_c.loc[forecasts.index], features.raw_variance.loc[forecasts.index]
    moments = {
        CLIMATOLOGY: (forecasts["climate_mu_c"], forecasts["climate_sigma_c"]),
        _PLAIN_MEAN: (raw_c[sorted(raw_c)].mean(axis=1), 0.0),
    }
    for source in sorted(variance.dropna(axis=1, how="all")):
        moments[f"{source} as issued"] = (raw_c[source], np.sqrt(variance[source]))
    common = forecasts[[*FORECAST_KEY, "observed_c", "crps"]].assign(family="normal", nu=np.inf)
    tables = {
        name: common.assign(mu_c=mu, sigma_c=np.maximum(sigma, _POINT_SIGMA_C)) for name, (mu, sigma) in moments.items()
    }
    tables = {name: table.dropna(subset=["mu_c", "sigma_c", "observed_c"]) for name, table in tables.items()}
    return {name: table for name, table in tables.items() if len(table)}


@dataclass(frozen=True)
class Baseline:
    """Scored once for all of a report's sections. `days` has the forecasts' index, and `events` their numbers."""

    name: str
    days: pd.DataFrame
    events: pd.DataFrame


def scored_baselines(forecasts: pd.DataFrame, features: Features, bins: pd.DataFrame) -> list[Baseline]:
    first = bins.drop_duplicates("event")
    row_of_event = first[FORECAST_KEY].merge(forecasts[FORECAST_KEY].reset_index(names="row"), "left")["row"]
    ladders = bins[["event", "low", "high", "unit", "won", "p_model", "p_market"]]
    ladders = ladders.assign(row=row_of_event.to_numpy()[pd.factorize(bins["event"])[0]])
    return [
        Baseline(
            name,
            table[["date", "lead", "crps"]].assign(their_crps=observed_crps(table)),
            _on_events(table, ladders.iloc[:0] if name == _PLAIN_MEAN else ladders),
        )
        for name, table in baselines(forecasts, features).items()
    ]


def against_baselines(scored: Sequence[Baseline], days: pd.Index, events: pd.Index) -> list[dict[str, Any]]:
    """By lead, the model and each baseline on the same of these days, and on the same events where there are any.

    `beaten` is None where the days are too few to say.
    """
    rows = []
    for one in scored:
        priced = one.events[one.events.index.isin(events)]
        for lead, theirs in one.days[one.days.index.isin(days)].groupby("lead"):
            difference = mean_with_interval(
                (theirs["crps"] - theirs["their_crps"]).to_numpy(), theirs["date"].to_numpy()
            )
            row = {"baseline": one.name, "lead": lead, "station_days": len(theirs), "crps_model": theirs["crps"].mean()}
            row |= {"crps_baseline": theirs["their_crps"].mean(), "crps_difference": difference}
            row["beaten"] = bool(difference.high < 0) if theirs["date"].nunique() >= MIN_DAYS else None
            if len(brier := priced.loc[priced["lead"] == lead, _BRIERS]):
                skill = scores.skill(brier["brier_model"].to_numpy(), brier["brier_baseline"].to_numpy())
                row |= {"events": len(brier), "brier_skill": skill} | brier.mean().to_dict()
            rows.append(row)
    return rows


def _on_events(theirs: pd.DataFrame, ladders: pd.DataFrame) -> pd.DataFrame:
    """By event, the `_BRIERS`. Each bin has the `row` of its forecast."""
    ladders = ladders.join(theirs[["lead", "family", "mu_c", "sigma_c", "nu", "target"]], "row", "inner")
    if ladders.empty:
        return pd.DataFrame(columns=["lead", *_BRIERS])
    ladders["p_baseline"] = bin_probability(ladders)
    won = as_matrix(ladders, "won")
    brier = {name: scores.brier(as_matrix(ladders, name.replace("brier", "p")), won) for name in _BRIERS}
    return ladders.drop_duplicates("event").set_index("event")[["lead"]].assign(**brier)


def _day_of_year(dates: pd.Series) -> Array:
    return np.asarray(dates.dt.day_of_year.to_numpy(), "int16")
