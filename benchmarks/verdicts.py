"""How often each test errs with no edge, and how many days it needs with one. The markets are simulated."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from emos.evaluation.comparison import event_scores
from emos.evaluation.drift import drift
from emos.evaluation.verdicts import Look
from tests.support.markets import simulated_bins

_STATIONS, _DAYS, _EDGE_NATS = 14, 4_000, 0.02
_LENGTHS_DAYS = (30, 45, 60, 90, 120, 180, 270, 365, 550, 730, 1_100, 1_500, 2_200, 3_000)
_POWER, _WINDOWS = 0.8, 40
_NULL_TRIALS = 300


def run() -> None:
    print("| Test | Days, one look | Days, read daily |\n|---|---|---|")
    bins = simulated_bins(0, _DAYS, _STATIONS, _EDGE_NATS, price_noise=0.05)
    events = event_scores(bins)
    tests: dict[str, tuple[pd.DataFrame, Callable[[pd.DataFrame, Look], str], int]] = {
        "Drift, all stations": (bins, _drifts, 1),
        "Drift, one station": (bins, _drifts, _STATIONS),
        "Lead in Brier, all stations": (events, _leads, 1),
        "Lead in Brier, one station": (events, _leads, _STATIONS),
    }
    for name, (rows, test, shared_among) in tests.items():
        looks = (Look(False, shared_among), Look(True, 2 * shared_among))
        print(f"| {name} | {' | '.join(_days_needed(rows, test, look, shared_among > 1) for look in looks)} |")

    print("\n| Share of the midpoints' noise that lasts an hour | False drift, one look |\n|---|---|")
    for lasting in (0.0, 1.0):
        markets = (simulated_bins(seed, 100, 4, lasting_noise=lasting) for seed in range(_NULL_TRIALS))
        print(f"| {lasting:.0%} | {np.mean([_drifts(one, Look(False)) != 'cannot tell' for one in markets]):.1%} |")


def _days_needed(rows: pd.DataFrame, test: Callable[[pd.DataFrame, Look], str], look: Look, one_station: bool) -> str:
    """The shortest length at which 80% of random stretches say yes."""
    random = np.random.default_rng(0)
    parts = [own for _, own in rows.groupby("station")] if one_station else [rows]
    per_day = len(parts[0]) // _DAYS
    for days in _LENGTHS_DAYS:
        starts = random.integers(_DAYS - days, size=_WINDOWS) * per_day
        stretches = (parts[number % len(parts)][start : start + days * per_day] for number, start in enumerate(starts))
        if np.mean([test(stretch, look) == "yes" for stretch in stretches]) >= _POWER:
            return f"{days:,}"
    return f"Over {_LENGTHS_DAYS[-1]:,}"


def _drifts(bins: pd.DataFrame, look: Look) -> str:
    return drift(bins, look).answer


def _leads(events: pd.DataFrame, look: Look) -> str:
    return look.judge(*(events[name].to_numpy() for name in ("brier_lead", "lead_variance", "date"))).answer
