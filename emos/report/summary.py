"""The numbers behind every output. The terminal, the JSON and the page all show these."""

from typing import Any

import numpy as np
import pandas as pd

from emos.core.ladders import as_matrix, bin_label
from emos.core.stations import Stations
from emos.evaluation.baselines import against_baselines, scored_baselines
from emos.evaluation.comparison import FORECASTERS, POOLED, by_market, compare, event_scores
from emos.evaluation.drift import drift
from emos.evaluation.profit import pays_after_costs, trading_record
from emos.evaluation.ranking import ranked
from emos.evaluation.resolved import Resolved
from emos.evaluation.verdicts import MIN_DAYS, Look, confidence_sequence, daily_means, daily_variance
from emos.layers.classes import class_reliability
from emos.layers.confidence import gain_over_probability, tier_record
from emos.scores.calibration import binary_scores, multiclass_scores
from emos.scores.intervals import mean_with_interval
from emos.trading.edges import POOL
from emos.trading.policy import Policy

_RECENT_FORECASTS = 14
_OF_A_TRADE = [
    *("venue", "station", "target", "lead", "decided_at", "side", "cost", "stake", "assumed_spread"),
    *("p_pooled", "p_market", "trade_won", "profit", "closing_line_value"),
]


def summarise(
    resolved: Resolved, trades: pd.DataFrame, stations: Stations, policy: Policy, target: str, look: Look
) -> dict[str, Any]:
    """The pooled verdict has one chance of error, and the markets share another. Read daily, each is halved."""
    look = look.shared_among(2 if look.daily else 1)

    def section(
        forecasts: pd.DataFrame,
        every_lead: pd.DataFrame,
        bins: pd.DataFrame,
        events: pd.DataFrame,
        own_trades: pd.DataFrame,
        look: Look,
    ) -> dict[str, Any]:
        pays = pays_after_costs(own_trades, look) if (own_trades["trader"] == POOL).any() else None
        detail = _on_ladders(bins, events, look) if len(bins) else _on_whole_degrees(forecasts)
        latest = _latest(forecasts).index
        detail["baselines"] = against_baselines(baselines, every_lead.index, events.index)
        detail["sources"] = _sources(weights.loc[latest], resolved.features.bias_c.loc[latest])
        days = np.unique(events.loc[events["lead"] > 0, "date"])
        detail["paper"] = trading_record(own_trades, days, policy) if len(days) or len(own_trades) else None
        profit = {name: (detail["paper"] or {}).get(name) for name in ("trades", "profit", "control_profit")}
        return compare(forecasts, events, pays, look) | profit | {"drift": drift(bins, look), "detail": detail}

    listed = _listed(trades[trades["trader"] == POOL])
    trades = trades[trades["profit"].notna()]
    sites = [dict(iter(table.groupby(["station", "truth"]))) for table in (resolved.forecasts, resolved.every_lead)]
    weights = resolved.weights(pd.concat([resolved.forecasts.iloc[:0], *map(_latest, sites[0].values())]))
    baselines = scored_baselines(resolved.every_lead, resolved.features, resolved.bins)
    scored = event_scores(resolved.bins).set_axis(resolved.bins["event"].unique())
    markets = [(*market, scored.loc[market[-1]["event"].unique()]) for market in by_market(resolved)]
    rows = [
        {"station": icao, "city": stations[icao].city, "truth": truth, "venue": venue, "target": target}
        | section(
            sites[0][icao, truth],
            sites[1][icao, truth],
            bins,
            events,
            trades[(trades["station"] == icao) & (trades["venue"] == venue)],
            look.shared_among(resolved.markets_watched),
        )
        for icao, truth, venue, bins, events in markets
    ]
    for row, standing in zip(rows, ranked([events[events["lead"] > 0] for *_, events in markets]), strict=True):
        row["ranked"] = standing
    pooled = {"ranked": None, "station": POOLED, "city": "", "truth": None, "venue": None, "target": target}
    latest = max(resolved.layers.values(), key=lambda layers: (layers.lead == 1, layers.cutoff), default=None)
    return {
        "pooled": pooled | section(resolved.forecasts, resolved.every_lead, resolved.bins, scored, trades, look),
        "stations": sorted(rows, key=_rank),
        "trades": listed,
        "read_daily": look.daily,
        "markets_watched": resolved.markets_watched,
        "latest_layers": latest.model_dump(include={"cutoff", "recalibration", "pools", "fair", "controls"})
        if latest
        else None,
        "policy": policy.model_dump(),
        "left_out": resolved.left_out,
        "sources_set_aside": _sources_set_aside(resolved),
        "provisional_forecasts": int(resolved.forecasts["provisional"].sum()),
        "fits_not_converged": sum(not fit.converged for fit in resolved.fits.values()),
    }


def _rank(row: dict[str, Any]) -> tuple[bool, bool, float, str]:
    """Best first. A market with too few days for a verdict cannot head the list."""
    too_new = row["lead_over_market"].days < MIN_DAYS
    return not row["events"], too_new, -row["ranked"].value if row["ranked"] else 0, row["city"]


def _on_ladders(bins: pd.DataFrame, events: pd.DataFrame, look: Look) -> dict[str, Any]:
    won, winners = bins["won"].to_numpy(), as_matrix(bins, "won")
    by_week = events.groupby(events["date"].dt.to_period("W").dt.start_time.dt.date.rename("week"))
    weekly = by_week[[f"brier_{name}" for name in FORECASTERS]].mean().assign(events=by_week.size())
    days, daily = daily_means(events["brier_lead"].to_numpy(), events["date"].to_numpy())
    least_variance = daily_variance(events["lead_variance"].to_numpy(), events["date"].to_numpy())
    mean, margin = confidence_sequence(daily, look.comparisons, least_variance)
    calls = bins["p_model"].to_numpy(), won, bins["confidence"].to_numpy()
    gain = gain_over_probability(*calls)
    tiers_gain = mean_with_interval(gain[~np.isnan(gain)], bins["date"].to_numpy()[~np.isnan(gain)])
    per_bin = {name: binary_scores(bins[f"p_{name}"].to_numpy(), won) for name in ("raw", *FORECASTERS)}
    return {
        "weekly": weekly.reset_index().to_dict("list"),
        "running": {
            "dates": np.datetime_as_string(days, "D"),
            "lead": mean,
            "low": mean - margin,
            "high": mean + margin,
        },
        "reliability": {name: found.pop("reliability_diagram") for name, found in per_bin.items()},
        "scores": {
            name: {"ladder": multiclass_scores(as_matrix(bins, f"p_{name}"), winners), "bin": per_bin[name]}
            for name in FORECASTERS
        },
        "tiers": tier_record(*calls, bins["tier"].to_numpy(), bins["event"].to_numpy()),
        "tiers_gain": tiers_gain,
        "tiers_add": "yes" if tiers_gain.low > 0 else "no" if tiers_gain.high < 0 else "cannot tell",
    }


def _listed(trades: pd.DataFrame) -> list[dict[str, Any]]:
    """Newest first. `trade_won` and `profit` are missing while a trade is open."""
    labels = list(map(bin_label, trades["low"], trades["high"], trades["unit"]))
    shown = trades[_OF_A_TRADE].assign(date=trades["date"].dt.date, bin=labels)
    return list(shown.sort_values(["date", "stake"], ascending=False).to_dict("records"))


def _on_whole_degrees(forecasts: pd.DataFrame) -> dict[str, Any]:
    observed = forecasts[forecasts["observed_c"].notna()]
    reliability = class_reliability(observed)
    return {
        "weekly": None,
        "running": None,
        "reliability": {"raw": reliability.rows()},
        "scores": None,
        "tiers": [],
        "tiers_gain": None,
        "tiers_add": None,
    }


def _latest(forecasts: pd.DataFrame) -> pd.DataFrame:
    return forecasts[forecasts["date"].isin(np.unique(forecasts["date"])[-_RECENT_FORECASTS:])]


def _sources(weights: pd.DataFrame, bias_c: pd.DataFrame) -> list[dict[str, Any]]:
    """Each source's mean weight and bias, from [row, source] tables."""
    return [
        {"source": source, "weight": weights[source].fillna(0).mean(), "bias_c": bias_c[source].mean()}
        for source in sorted(set(weights) & set(bias_c.dropna(axis=1, how="all")))
    ]


def _sources_set_aside(resolved: Resolved) -> list[dict[str, Any]]:
    days = pd.MultiIndex.from_frame(resolved.forecasts[["station", "date"]])
    values = resolved.features.set_aside_c.loc[resolved.forecasts.index].set_axis(days).stack().dropna()
    return [
        {"station": icao, "date": date.date(), "source": source, "value_c": value}
        for (icao, date, source), value in values[~values.index.duplicated()].items()
    ]
