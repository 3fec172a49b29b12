"""The layers on top of the model at one cutoff, learned from its earlier out-of-sample forecasts."""

import datetime as dt
import hashlib
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from emos.core.arrays import Array
from emos.core.ladders import as_column, as_matrix
from emos.core.records import LAYERED
from emos.core.timeline import LAYERS_MEMORY, instants, is_public, moment_of, period_start
from emos.distributions.forecast import MIN_PROBABILITY, bin_probability
from emos.layers.classes import class_disagreement, class_outcomes, class_probabilities, recalibrated
from emos.layers.confidence import Confidence, fit_confidence
from emos.layers.pool import FAIR, SHARPENED, Pool, fit_pool, pool_terms
from emos.layers.recalibration import MIN_EVENTS, Trial, try_maps


class Layers(BaseModel):
    """For one lead. By venue, `pools` use the model, `fair` the prices alone, and `controls` only sharpen them."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    cutoff: dt.datetime
    lead: int
    recalibration: Trial | None
    confidence: Confidence | None
    pools: dict[str, Pool]
    controls: dict[str, Pool]
    # Layers in format 1 have none, and their control was the best from prices alone.
    fair: dict[str, Pool] = {}

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    def apply(self, bins: pd.DataFrame) -> pd.DataFrame:
        """The `LAYERED` columns of bins that carry their forecast's columns, `p_market`, `doubt` and `disagreement`."""
        raw = model = bin_probability(bins)
        if self.recalibration and self.recalibration.adopted:
            model = np.maximum(recalibrated(bins, self.recalibration.adopted), MIN_PROBABILITY)
            model = model / pd.Series(model).groupby(bins["event"].to_numpy()).transform("sum").to_numpy()
        pooled, reliance = np.full((3, len(bins)), np.nan), np.full((2, len(bins)), np.nan)
        if self.confidence:
            reliance[:] = self.confidence.apply(model, bins["disagreement"].to_numpy())
        priced = bins["p_market"].notna().to_numpy()
        for venue in bins.loc[priced, "venue"].unique():
            rows = priced & (bins["venue"] == venue).to_numpy()
            ladders = bins.loc[rows, ["event", "low", "high", "p_market", "doubt"]].assign(p_raw=raw[rows])
            terms = pool_terms(ladders)
            for row, pools in enumerate((self.pools, self.fair or self.controls, self.controls)):
                pooled[row, rows] = as_column(ladders, pools.get(venue, Pool()).apply(terms))
        return pd.DataFrame(dict(zip(LAYERED, (raw, model, *pooled, *reliance), strict=True)), bins.index)


class Learner:
    """Recalibration and confidence, from one lead's `observed` forecasts and their [row, source] centres."""

    def __init__(self, observed: pd.DataFrame, centres_c: Array, lead: int, *, recalibrate: bool) -> None:
        self._lead, self._recalibrate = lead, recalibrate
        classes = (class_probabilities(observed), class_disagreement(observed, centres_c), class_outcomes(observed))
        self._days = _Past(observed["date"], observed["observed_at"], *classes)
        self._weekly: dict[np.datetime64, tuple[Trial | None, Confidence | None]] = {}

    def at(self, cutoff: np.datetime64, events: "PastEvents") -> Layers:
        """Pools are refitted daily. Recalibration and confidence are fitted on Monday, and fixed for the week."""
        monday = period_start(cutoff, 7)
        if monday not in self._weekly:
            self._weekly[monday] = self._on_monday(monday)
        known = events.known_at(cutoff)
        return Layers(
            cutoff=moment_of(cutoff),
            lead=self._lead,
            recalibration=self._weekly[monday][0],
            confidence=self._weekly[monday][1],
            pools={venue: fit_pool(terms, won) for venue, (terms, won) in known.items()},
            fair={venue: fit_pool(terms, won, FAIR) for venue, (terms, won) in known.items()},
            controls={venue: fit_pool(terms, won, SHARPENED) for venue, (terms, won) in known.items()},
        )

    def _on_monday(self, monday: np.datetime64) -> tuple[Trial | None, Confidence | None]:
        dates, probability, disagreement, outcome = self._days.known_at(monday)
        trial = try_maps(probability, outcome, dates) if self._recalibrate and len(dates) >= MIN_EVENTS else None
        if trial and trial.adopted:
            probability = trial.adopted.apply(probability)
        return trial, fit_confidence(probability.ravel(), disagreement.ravel(), outcome.ravel())


class PastEvents:
    """Resolved `bins` of one lead and time of day, which the pools learn from."""

    def __init__(self, bins: pd.DataFrame) -> None:
        self._by_venue = {}
        for venue, ladders in bins.assign(p_raw=bin_probability(bins)).groupby("venue"):
            first = ladders.drop_duplicates("event")
            matrices = pool_terms(ladders), as_matrix(ladders, "won")
            self._by_venue[venue] = _Past(first["date"], first["resolved_at"], *matrices)

    def known_at(self, cutoff: np.datetime64) -> dict[str, list[Array]]:
        """For each venue, the pool's terms and the outcomes."""
        known = {venue: past.known_at(cutoff)[1:] for venue, past in self._by_venue.items()}
        return {venue: matrices for venue, matrices in known.items() if len(matrices[0])}


class _Past:
    def __init__(self, dates: pd.Series, known_at: pd.Series, *values: Array) -> None:
        self._dates, self._known_at, self._values = instants(dates), instants(known_at), values

    def known_at(self, cutoff: np.datetime64) -> list[Array]:
        known = is_public(self._known_at, cutoff) & (self._dates >= cutoff - LAYERS_MEMORY)
        return [values[known] for values in (self._dates, *self._values)]
