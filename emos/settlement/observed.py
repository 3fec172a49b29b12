"""A station's observed daily maxima, read under one market rule."""

import numpy as np
import pandas as pd

from emos.arrays import Array
from emos.stations import Rule
from emos.timeline import OBSERVATION_DELAY, instants
from emos.units import to_celsius, whole_degrees


def settled_c(celsius: Array, rule: Rule) -> Array:
    """A reported temperature as the whole degree that the market reads, in °C."""
    return to_celsius(whole_degrees(celsius, rule.unit), rule.unit)


def observed_maxima(observations: pd.DataFrame, dates: Array, rule: Rule, zone: str) -> tuple[Array, Array]:
    """The maximum on each of the consecutive `dates`, NaN where missing, and when it was public.

    A maximum derived from reports under the rule is preferred to one that was given as it is.
    """
    maxima = np.full(len(dates), np.nan)
    available_at = rule.truth.ends(dates, zone) + OBSERVATION_DELAY
    basis = observations["basis"].to_numpy()
    day = (instants(observations["date"]) - dates[0]).astype("timedelta64[D]").astype(int)
    values, late = observations["tmax_c"].to_numpy(), instants(observations["available_at"])
    for name, read in ((rule.truth.name, values), (rule.counts, settled_c(values, rule))):
        rows = (basis == name) & (day >= 0) & (day < len(dates)) & ~np.isnan(values)
        maxima[day[rows]] = read[rows]
        available_at[day[rows]] = np.fmax(available_at[day[rows]], late[rows])
    return maxima, available_at
