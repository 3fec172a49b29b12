"""What a forecast says: quantiles, chances and draws. Temperatures are in `unit`, by default the model's own."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from emos.api import arguments
from emos.api.arguments import refusal
from emos.api.forecasts import Forecasts, Given
from emos.core.arrays import Array
from emos.core.errors import InputError
from emos.core.ladders import bin_label
from emos.core.units import from_celsius, to_celsius
from emos.distributions.kernels import FAMILIES, standard_draws

Bins: TypeAlias = Sequence[tuple[int | None, int | None]]

_BINS = "(low, high) pairs of inclusive whole degrees, such as [(None, 19), (20, 21), (22, None)]"
_FARTHEST_EDGE = 1e6
# 4 GB of them.
_MOST_DRAWS = 500_000_000


def quantiles(forecasts: Forecasts, levels: ArrayLike = (0.1, 0.5, 0.9), *, unit: str | None = None) -> Any:
    """The temperature that each forecast stays under with each chance in `levels`."""
    given = Given.of(forecasts, unit)

    def at(level: Array) -> Array:
        if ((level <= 0) | (level >= 1)).any():
            raise InputError("levels must lie between 0 and 1, such as 0.9 for the 90th percentile.")
        return from_celsius(given.forecast.quantile(level), given.unit)

    return _at_each(given, "quantile", "level", levels, at)


def cdf(forecasts: Forecasts, thresholds: ArrayLike, *, rounded: bool = False, unit: str | None = None) -> Any:
    """The chance of at most each threshold. With `rounded`, that it is so once rounded to a whole degree."""
    given = Given.of(forecasts, unit)
    return _at_each(given, "cdf", "threshold", thresholds, _chance_below(given, rounded, 0.5))


def exceedance(forecasts: Forecasts, thresholds: ArrayLike, *, rounded: bool = False, unit: str | None = None) -> Any:
    """The chance of at least each threshold. With `rounded`, 24.5 counts as 25, as it does in a market's bin."""
    given = Given.of(forecasts, unit)
    below = _chance_below(given, rounded, -0.5)
    return _at_each(given, "exceedance", "threshold", thresholds, lambda degrees: 1 - below(degrees))


def bin_probabilities(forecasts: Forecasts, bins: Bins, *, unit: str | None = None) -> Any:
    """The chance of each `(low, high)` of inclusive whole degrees. `None` is an open end."""
    given = Given.of(forecasts, unit)
    chances = chances_of_bins(given, bins)
    return given.labels.columns("probability", np.array(list(chances.values())), pd.Index(chances, name="bin"))


def samples(
    forecasts: Forecasts, count: int, *, seed: int | np.random.Generator | None = None, unit: str | None = None
) -> Any:
    """`count` draws from each forecast. Those of different days and stations are independent."""
    given, random = Given.of(forecasts, unit), arguments.generator(seed)
    forecast = given.forecast
    count = arguments.whole_number("count", count, 1, _MOST_DRAWS // max(len(forecast), 100))
    z = np.empty((count, len(forecast)))
    for position, family in enumerate(FAMILIES):
        rows = forecast.family == position
        z[:, rows] = standard_draws(random, count, forecast.nu[rows], family)
    # A centre is held to any floor, as a draw must be.
    drawn_c = forecast.centred_on(forecast.mu_c + forecast.sigma_c * z).centre_c
    return given.labels.columns("temperature", from_celsius(drawn_c, given.unit), pd.RangeIndex(count, name="sample"))


def chances_of_bins(given: Given, bins: object) -> dict[str, Array]:
    """By label, in the order given. Bins that overlap are most likely edges, given in error."""
    pairs = [_edges(pair) for pair in arguments.listed("bins", bins, _BINS)]
    if not pairs or any(below[1] >= above[0] for below, above in pairwise(sorted(pairs))):
        raise InputError(f"bins must be {_BINS}, of which no two share a degree.")
    return {bin_label(*pair, given.unit): given.forecast.probability(*pair, given.unit) for pair in pairs}


def _edges(pair: object) -> tuple[float, float]:
    if len(ends := arguments.listed("Each of bins", pair, f"one of {_BINS}")) == 2:
        given = arguments.numbers("bins", ends)
        if given.shape == (2,):
            low, high = np.where(np.isnan(given), (-np.inf, np.inf), given + 0.0).tolist()
            whole = [arguments.is_whole(end, -_FARTHEST_EDGE, _FARTHEST_EDGE) for end in (low, high)]
            if low <= high and (whole[0] or low == -np.inf) and (whole[1] or high == np.inf):
                return low, high
    raise refusal("Each of bins", f"one of {_BINS}", pair)


def _chance_below(given: Given, rounded: object, half_degree: float) -> Callable[[Array], Array]:
    shift = half_degree * arguments.flag("rounded", rounded)

    def below(degrees: Array) -> Array:
        if shift and (np.round(degrees) != degrees).any(where=~np.isnan(degrees)):
            raise InputError("With rounded=True, thresholds must be whole degrees.")
        return given.forecast.cdf(to_celsius(degrees + shift, given.unit))

    return below


def _at_each(given: Given, name: str, along: str, values: object, function: Callable[[Array], Array]) -> Any:
    """One number gives a column, and a list a column for each. A Series or a DataArray holds one for each row."""
    argument = f"{along}s"
    if isinstance(values, pd.Series | xr.DataArray):
        return given.labels.column(name, function(arguments.numbers(argument, given.labels.by_row(argument, values))))
    numbers = arguments.numbers(argument, values)
    if numbers.ndim > 1 or not numbers.size or np.isnan(numbers).any():
        raise refusal(argument, "a number or a list of numbers", values)
    if not numbers.ndim:
        return given.labels.column(name, function(numbers))
    return given.labels.columns(name, np.array([function(one) for one in numbers]), pd.Index(numbers, name=along))
