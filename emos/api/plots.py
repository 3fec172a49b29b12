"""The report's charts, of a user's own forecasts."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from emos.api import arguments
from emos.api.arguments import refusal
from emos.api.chances import Bins, chances_of_bins
from emos.api.forecasts import Forecasts, Given
from emos.api.reading import ONLY_STATION
from emos.core.errors import InputError, NotEnoughDataError
from emos.core.units import whole_degrees
from emos.distributions.forecast import observed_pit
from emos.layers.classes import class_reliability
from emos.report.chart import Chart
from emos.report.days import day_by_day
from emos.scores.calibration import pit_counts

_LADDER_LEVELS = (0.01, 0.99)
# In degrees from the middle. More bars than that cannot be read.
_LADDER_REACH = 30


class Plot(Chart):
    """A chart that shows itself in a notebook."""

    def save(self, path: object) -> None:
        """As an HTML page that needs no network."""
        arguments.write_text(path, self.page())


def plot_pit(forecasts: Forecasts, *, unit: str | None = None) -> Plot:
    """Where the observations fell within their forecasts, as `pit(rounded=True)` has it."""
    table = _verified(forecasts, unit)
    counts = pit_counts(*observed_pit(table))
    return Plot("pit", "Where the observation fell (PIT)", counts, _counted(table))


def plot_reliability(forecasts: Forecasts, *, unit: str | None = None) -> Plot:
    """How often whole degrees came true, against the chance that they were given."""
    table = _verified(forecasts, unit)
    found = class_reliability(table)
    return Plot("reliability", "Reliability on whole degrees", {"raw": found.rows()}, _counted(table))


def plot_ladder(
    forecasts: Forecasts, bins: Bins | None = None, *, prices: ArrayLike | None = None, unit: str | None = None
) -> Plot:
    """One forecast's chance of each bin, by default each likely whole degree, beside any `prices` of those bins."""
    given = Given.of(forecasts, unit)
    if len(given.table) != 1 or given.table["mu_c"].isna().any():
        raise InputError("forecasts must be one forecast, such as forecasts.iloc[-1] or forecasts.isel(date=-1).")
    if bins is None:
        if prices is not None:
            raise InputError("prices need the bins that they are for.")
        ends = whole_degrees([given.forecast.quantile(level)[0] for level in _LADDER_LEVELS], given.unit)
        low, high = (ends.mean() + (ends - ends.mean()).clip(-_LADDER_REACH, _LADDER_REACH)).astype(int)
        bins = [(None, low - 1), *((degree, degree) for degree in range(low, high + 1)), (high + 1, None)]
    rows = [{"label": label, "p_model": chance[0]} for label, chance in chances_of_bins(given, bins).items()]
    if prices is not None:
        shares = arguments.numbers("prices", prices)
        if shares.shape != (len(rows),) or ((shares < 0) | (shares > 1)).any():
            raise refusal("prices", f"{len(rows)} numbers from 0 to 1, one for each bin", prices)
        rows = [row | {"p_market": share} for row, share in zip(rows, shares, strict=True)]
    day = [str(date)[:10] for date in given.table.get("date", [])]
    title = ", ".join(["Chance of each bin", *_named_stations(given.table), *day])
    return Plot("ladder", title, {"bins": rows, "no_market": prices is None, "unit": given.unit})


def plot_days(forecasts: Forecasts, station: str | None = None, *, unit: str | None = None) -> Plot:
    """One station's forecasts with their 80% bands, and what was observed."""
    table = Given.of(forecasts, unit).table
    stations = _named_stations(table)
    if station is not None or len(stations) > 1:
        if not isinstance(station, str | int | np.integer) or str(station) not in stations:
            raise refusal("station", f"one of those in forecasts ({', '.join(stations[:8]) or 'none'})", station)
        table = table[table["station"].astype(str) == str(station)]
    table = table.dropna(subset="mu_c")
    if table.empty or "date" not in table:
        raise InputError("forecasts must have a `date`, and at least one forecast.")
    table = table.assign(date=arguments.dates("forecasts", table["date"]), observed_c=table.get("observed_c", np.nan))
    if table["date"].duplicated().any():
        raise InputError("forecasts must have one forecast for each date of a station.")
    title = ", ".join(["Day by day", *_named_stations(table)])
    return Plot("days", title, day_by_day(table.sort_values("date"), pd.DataFrame()), _counted(table))


def _verified(forecasts: Forecasts, unit: str | None) -> pd.DataFrame:
    table = Given.of(forecasts, unit, observed=True).table.dropna(subset=["mu_c", "observed_c"])
    if table.empty:
        raise NotEnoughDataError("None of forecasts has an observation to be checked against.")
    return table


def _named_stations(table: pd.DataFrame) -> list[str]:
    names = table["station"].astype(str).dropna().unique().tolist() if "station" in table else []
    return [] if names == [ONLY_STATION] else names


def _counted(table: pd.DataFrame) -> str:
    seen = table["in_sample"].isin([True]).sum() if "in_sample" in table else 0
    return f"Forecasts: {len(table):,}." + f" The fit had seen {seen:,} of their days, which flatters." * bool(seen)
