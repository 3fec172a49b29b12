"""Calibrated forecasts of the daily high and low. The public names are documented in docs/python.md."""

import importlib
from typing import TYPE_CHECKING

from emos.core.errors import EmosError

if TYPE_CHECKING:
    from emos.api.chances import bin_probabilities, cdf, exceedance, quantiles, samples
    from emos.api.model import Model, fit, load
    from emos.api.plots import plot_days, plot_ladder, plot_pit, plot_reliability
    from emos.api.replay import backtest
    from emos.api.scoring import pit, score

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
_MODULES = ("model", "chances", "scoring", "replay", "plots")


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `emos --help` does not wait for scipy.
    if name in __all__:
        modules = (importlib.import_module(f"emos.api.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module 'emos' has no attribute {name!r}")
