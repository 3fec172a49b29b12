"""Simulated markets whose true prices are known, for the error rates and the power of the verdicts.

A day's high is the sum of independent normal parts: what everyone knows, what only the model knows
until the market learns it, and what nobody does.
"""

import numpy as np
import pandas as pd
from scipy import special

from emos.core.timeline import DAY, HOUR, in_utc
from emos.evaluation.drift import with_moves

EDGES = np.array([-np.inf, *np.arange(15.5, 24), np.inf])
FIRST = np.datetime64("2026-01-01", "us")


def ladder(centre, spread):
    return np.diff(special.ndtr((EDGES - centre[:, None]) / spread), axis=1)


def simulated_bins(seed, days, stations=10, edge_nats=0.0, learned=0.25, price_noise=0.15, lasting_noise=0.0):
    """With no edge the model is the true price plus an error of its own, as large as the midpoints' noise.

    With an edge it knows a part that the market does not, of which the market has `learned` some 6 hours later.
    `lasting_noise` is the share of the noise that was already there an hour before, and is gone 6 hours later.
    """
    random, events = np.random.default_rng(seed), days * stations
    known, private = random.normal(20, 0.5, events), np.sqrt(np.expm1(2 * edge_nats))
    early, late = random.normal(size=(2, events)) * private * np.sqrt([[learned], [1 - learned]])
    # A date's stations share some of their weather.
    unknown = 0.5 * np.repeat(random.normal(size=days), stations) + 0.75**0.5 * random.normal(size=events)
    news = 0.3 * random.normal(size=events)
    high = known + early + late + news + unknown
    spread = np.sqrt(1 + 0.3**2)
    true_now = ladder(known, np.hypot(spread, private))
    true_later = ladder(known + early + news, np.sqrt(1 + (1 - learned) * private**2))
    model = ladder(known + early + late + (0 if edge_nats else 0.1 * random.normal(size=events)), spread)

    lasting = random.normal(size=true_now.shape)

    def quoted(truth, hours):
        share = lasting_noise * (-6 < hours <= 0)
        noise = share**0.5 * lasting + (1 - share) ** 0.5 * random.normal(size=truth.shape)
        price = truth * np.exp(price_noise * noise)
        return (price / price.sum(axis=1, keepdims=True)).ravel()

    event = np.repeat(np.arange(events), len(EDGES) - 1)
    date = FIRST + event // stations * DAY
    bins = pd.DataFrame({"venue": "v", "station": (event % stations).astype(str), "target": "tmax", "date": date})
    bins = bins.assign(unit="C", low=np.tile(EDGES[:-1] + 0.5, events), high=np.tile(EDGES[1:] - 0.5, events))
    unquoted = dict.fromkeys(("bid", "ask", "bid_size", "ask_size"), np.nan)
    older, recent, now, later = (
        bins.assign(time=in_utc(date + (hours - 12) * HOUR), price=quoted(truth, hours), **unquoted)
        for hours, truth in ((-6, true_now), (-1, true_now), (0, true_now), (6, true_later))
    )
    won = (high[event] > bins["low"] - 0.5) & (high[event] <= bins["high"] + 0.5)
    bins = bins.assign(event=event, lead=1, decided_at=now["time"], won=won.astype(float), p_market=now["price"])
    bins = bins.assign(p_raw=model.ravel(), p_model=model.ravel(), p_pooled=model.ravel())
    return with_moves(
        bins.assign(p_fair=now["price"], p_sharpened=now["price"]), pd.concat([older, recent, now, later])
    )
