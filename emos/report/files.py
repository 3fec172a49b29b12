"""A report's files, as text by name."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from emos.report.formats import plain, to_csv, to_json
from emos.report.page import render_page
from emos.scoring.resolved import Resolved

FORECAST_COLUMNS = [
    *("station", "date", "decided_at", "mu_c", "sigma_c", "nu", "observed_c", "crps"),
    *("truth", "lead", "family", "sources", "provisional", "fit"),
]
BIN_COLUMNS = [
    *("venue", "station", "date", "low", "high", "unit", "p_raw", "p_model", "p_market", "p_pooled", "won"),
    *("lead", "price", "bid", "ask"),
]


@dataclass(frozen=True)
class Report:
    """`content` holds every number shown, and is what `--json` prints."""

    content: dict[str, Any]
    resolved: Resolved
    more_tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def files(self) -> dict[str, str]:
        rows = [*self.content["stations"], self.content["pooled"]]
        tables = self.more_tables | {
            "forecasts.csv": self.resolved.forecasts.reindex(columns=FORECAST_COLUMNS),
            "bins.csv": self.resolved.bins[BIN_COLUMNS].astype({"won": int}),
            "stations.csv": pd.json_normalize(plain(rows), sep="_"),
        }
        label = {"simulated": True} if self.content["simulated"] else {}
        fits = {name: fit.model_dump(mode="json") for name, fit in self.resolved.fits.items()}
        return {name: to_csv(table.assign(**label)) for name, table in tables.items()} | {
            "fits.json": to_json(label | {"fits": fits}),
            "report.json": to_json(self.content),
            "report.html": render_page(self.content),
        }
