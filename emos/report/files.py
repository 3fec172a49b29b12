"""A report: its numbers, and its files as text by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from emos.core.stations import Stations
from emos.core.targets import TARGETS, TMAX
from emos.evaluation.resolved import Resolved
from emos.evaluation.verdicts import Look
from emos.report.answer import answer
from emos.report.days import days_and_misses
from emos.report.page import render_report
from emos.report.summary import summarise
from emos.report.writing import plain, to_csv, to_json
from emos.trading.edges import CONTROL, POOL
from emos.trading.policy import Policy
from emos.trading.portfolio import believed_profit

_FORECAST_COLUMNS = [
    *("station", "date", "decided_at", "mu_c", "sigma_c", "nu", "observed_c", "crps"),
    *("truth", "lead", "family", "floor_c", "provisional", "fit", "target"),
]
_BIN_COLUMNS = [
    *("venue", "station", "date", "low", "high", "unit", "p_raw", "p_model", "p_market", "p_pooled", "won"),
    *("p_sharpened", "confidence", "tier", "truth", "lead", "price", "bid", "ask", "layers", "target"),
    *("p_fair", "doubt"),
    *("bid_size", "ask_size", "fee_rate", "min_shares", "disputed", "decided_at", "resolved_at"),
]
_TRADE_COLUMNS = [
    *("venue", "station", "date", "low", "high", "unit", "p_model", "p_market", "p_pooled", "won", "assumed_spread"),
    *("side", "cost", "stake", "believed_profit", "profit", "decided_at", "lead", "target"),
    *("trade_won", "closing_line_value"),
]


@dataclass(frozen=True)
class Report:
    """`content` holds every number shown, and is what `--json` prints."""

    content: dict[str, Any]
    resolved: Resolved
    trades: pd.DataFrame
    stations: Stations

    @classmethod
    def of(
        cls,
        resolved: Resolved,
        trades: pd.DataFrame,
        stations: Stations,
        policy: Policy,
        target: str = TMAX.name,
        **headings: Any,
    ) -> "Report":
        """`trades` are both traders', settled."""
        blank: dict[str, Any] = {
            "ladders": [],
            "portfolio": None,
            "problems": [],
            "recipes": [],
            "hours": [],
            "attribution": [],
            "target": target,
        }
        summary = summarise(resolved, trades, stations, policy, target, Look(daily=headings["issued"]))
        agreement = {row["station"]: row["in_paying_bin"] for row in headings["health"]["stations"]}
        for row in (*summary["stations"], summary["pooled"]):
            row["paying_bin_share"] = agreement.get(row["station"])
        return cls(blank | headings | {"answer": answer(summary["pooled"])} | summary, resolved, trades, stations)

    def tables(self) -> dict[str, pd.DataFrame]:
        content, forecasts = plain(self.content), self.resolved.forecasts
        verdicts = [*content["stations"], content["pooled"]]
        trades = self.trades.assign(believed_profit=believed_profit(self.trades))
        tables = {
            "forecasts.csv": forecasts.reindex(columns=_FORECAST_COLUMNS),
            "bins.csv": self.resolved.bins[_BIN_COLUMNS].astype({"won": int, "tier": "Int64"}),
            "trades.csv": trades.loc[trades["trader"] == POOL, _TRADE_COLUMNS],
            "control_trades.csv": trades.loc[trades["trader"] == CONTROL, _TRADE_COLUMNS],
            "stations.csv": pd.json_normalize([_without(row, "detail") for row in verdicts], sep="_"),
            "ladders.csv": _flat(content["ladders"], "bins", ["station", "venue", "date", "lead", "unit", "target"]),
            "baselines.csv": _flat(
                [row | row["detail"] for row in verdicts], "baselines", ["station", "venue", "target"]
            ),
            "hours.csv": _table(content["hours"], ["at"]).assign(target=content["target"]),
            "recipes.csv": _table(content["recipes"], ["recipe"]).assign(target=content["target"]),
        }
        # What was issued is saved in the store. What was replayed is saved here, for `emos verify`.
        if not content["issued"]:
            inputs = self.resolved.features.rows(forecasts.index).flat()
            climate = forecasts[["climate_mu_c", "climate_sigma_c"]]
            inputs = inputs.drop(columns=[*_FORECAST_COLUMNS], errors="ignore")
            tables["predictors.csv"] = forecasts[["station", "truth", "date", "lead", "target"]].join([inputs, climate])
        return tables

    def on_page(self) -> dict[str, Any]:
        issued = self.content["issued"]
        return self.content | days_and_misses(self.resolved, self.content["stations"], self.stations, issued=issued)


def of_what(target: str) -> str:
    """For a title. A high goes without saying."""
    return "" if target == TMAX.name else f" ({TARGETS[target].word}s)"


def content_of(reports: Sequence[Report]) -> dict[str, Any]:
    """The first target's. With several, its lists of rows hold them all, and `targets` has the rest of each."""
    first, contents = reports[0].content, [report.content for report in reports]
    if len(reports) == 1:
        return first
    lists = {name: [row for content in contents for row in content[name]] for name in ("ladders", "stations", "trades")}
    return first | lists | {"targets": {content["target"]: _without(content, *lists) for content in contents}}


def files_of(reports: Sequence[Report], also_on_page: Sequence[Report] = ()) -> dict[str, str]:
    """As text by name, for a report of each target."""
    content, each = content_of(reports), [report.tables() for report in reports]
    tables = {name: _stacked([one[name] for one in each]) for name in each[0]}
    label = {"simulated": True} if content["simulated"] else {}
    files = {"report.json": to_json(content)}
    if not content["issued"]:
        saved = {
            kind: {name: one.model_dump() for report in reports for name, one in getattr(report.resolved, kind).items()}
            for kind in ("fits", "layers")
        }
        files["fits.json"] = to_json(label | saved)
    shown, targets = (
        [report.on_page() for report in (*reports, *also_on_page)],
        [one.content["target"] for one in reports],
    )
    files["report.html"] = render_report(shown, [*tables, *files], targets)
    return files | {name: to_csv(table.assign(**label)) for name, table in tables.items()}


def _stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def _without(row: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name not in keys}


def _flat(parents: list[dict[str, Any]], children: str, inherited: list[str]) -> pd.DataFrame:
    rows = [{name: parent[name] for name in inherited} | child for parent in parents for child in parent[children]]
    return _table(rows, inherited)


def _table(rows: list[dict[str, Any]], key: list[str]) -> pd.DataFrame:
    """With no rows it still has a header, since CSV readers refuse an empty file."""
    return pd.json_normalize(rows, sep="_") if rows else pd.DataFrame(columns=key)
