"""Fit, predict and score on your own table, with no store. See docs/python.md."""

from emos.api.chances import bin_probabilities, cdf, exceedance, quantiles, samples
from emos.api.model import Model, fit, load
from emos.api.plots import plot_days, plot_ladder, plot_pit, plot_reliability
from emos.api.replay import backtest
from emos.api.scoring import pit, score

__all__ = [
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
