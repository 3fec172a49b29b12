"""Forecasts against their observations."""

from typing import Any

import numpy as np
import pandas as pd

from emos.api import arguments
from emos.api.forecasts import Forecasts, Given
from emos.distributions.forecast import observed_crps, observed_pit
from emos.scores.calibration import whole_degree_log_loss
from emos.scores.probability import randomised_pit


def score(forecasts: Forecasts, *, unit: str | None = None) -> Any:
    """Each forecast's CRPS in °C, and its log loss on the observed whole degree of `unit` or else the model's."""
    given = Given.of(forecasts, unit, observed=True)
    scores = {"crps": observed_crps(given.table), "log_loss": whole_degree_log_loss(given.table)}
    return given.labels.table(pd.DataFrame(scores))


def pit(forecasts: Forecasts, *, rounded: bool = False, unit: str | None = None) -> Any:
    """The chance that each forecast gave to at most its observation, which is uniform if they are calibrated.

    Observations in whole degrees need `rounded`: a seeded draw between the chances at that degree's two edges.
    """
    given = Given.of(forecasts, unit, observed=True)
    if arguments.flag("rounded", rounded):
        return given.labels.column("pit", randomised_pit(*observed_pit(given.table)))
    return given.labels.column("pit", given.forecast.cdf(np.asarray(given.table["observed_c"])))
