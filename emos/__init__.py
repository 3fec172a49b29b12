"""Calibrated forecasts of the daily high and low. The public names are documented in docs/python.md."""

import importlib
from typing import TYPE_CHECKING

from emos.core.errors import EmosError

if TYPE_CHECKING:
    from emos.api import (
        Model,
        backtest,
        bin_probabilities,
        cdf,
        exceedance,
        fit,
        load,
        pit,
        plot_days,
        plot_ladder,
        plot_pit,
        plot_reliability,
        quantiles,
        samples,
        score,
    )

__all__ = [
    "EmosError",
    "Model",
    "backtest",
    "bin_probabilities",
    "cdf",
    "exceedance",
    "fit",
    "load",
    "pit",
    "plot_days",
    "plot_ladder",
    "plot_pit",
    "plot_reliability",
    "quantiles",
    "samples",
    "score",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `emos --help` does not wait for scipy.
    if name in __all__:
        return getattr(importlib.import_module("emos.api"), name)
    raise AttributeError(f"module 'emos' has no attribute {name!r}")
