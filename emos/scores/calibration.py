"""Do stated probabilities come true as often as they say? Forecasts here are yes/no calls."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from emos.core.arrays import Array, filled, ratio
from emos.distributions.forecast import Forecast, observed_pit
from emos.scores import probability as scores
from emos.scores.intervals import mean_with_interval, wilson

BUCKETS = 10
MIN_FORECASTS = 200
MIN_IN_BUCKET = 100


@dataclass(frozen=True)
class Reliability:
    """[bucket]: how many forecasts, their mean, and the share that came true."""

    count: Array
    forecast: Array
    observed: Array

    @classmethod
    def of(cls, probability: Array, outcome: Array) -> "Reliability":
        bucket = bucket_of(probability, BUCKETS)
        count = np.bincount(bucket, minlength=BUCKETS)
        return cls(count, *(ratio(np.bincount(bucket, values, BUCKETS), count) for values in (probability, outcome)))

    @property
    def ece(self) -> float:
        return self._mean(np.abs(self.forecast - self.observed))

    def brier_parts(self) -> dict[str, float]:
        """Brier is reliability − resolution + uncertainty, but for what varies within a bucket."""
        rate = self._mean(self.observed)
        return {
            "reliability": self._mean((self.forecast - self.observed) ** 2),
            "resolution": self._mean((self.observed - rate) ** 2),
            "uncertainty": rate * (1 - rate),
        }

    def rows(self) -> list[dict[str, Any]]:
        low, high = wilson(filled(self.observed) * self.count, self.count)
        table = pd.DataFrame(vars(self) | {"low": low, "high": high, "too_small": self.count < MIN_IN_BUCKET})
        table.insert(0, "bucket", np.arange(BUCKETS) / BUCKETS)
        return list(table[self.count > 0].to_dict("records"))

    def _mean(self, values: Array) -> float:
        return float(ratio(self.count @ filled(values), self.count.sum()))


def bucket_of(probability: Array, buckets: int) -> Array:
    """Among buckets of equal width, each including its lower edge."""
    return np.asarray(np.minimum((probability * buckets + 1e-9).astype(int), buckets - 1))


def pit_counts(below: Array, above: Array) -> Array:
    """[bucket]: how many of the randomised PITs lie in each."""
    return np.histogram(scores.randomised_pit(below, above), BUCKETS, (0, 1))[0]


def binary_scores(probability: Array, outcome: Array) -> dict[str, Any]:
    reliability, brier = Reliability.of(probability, outcome), scores.brier(probability, outcome)
    return {
        "brier": brier.mean(),
        "brier_skill": scores.skill(brier, scores.brier(scores.base_rate(outcome), outcome)),
        "log_loss": scores.log_loss(probability, outcome).mean(),
        "ece": reliability.ece,
        "auc": scores.roc_auc(probability, outcome),
        **reliability.brier_parts(),
        "reliability_diagram": reliability.rows(),
    }


def multiclass_scores(probability: Array, outcome: Array) -> dict[str, float]:
    hit = scores.top_one(probability, outcome)
    return {
        "brier": scores.brier(probability, outcome).mean(),
        "log_loss": scores.log_loss(probability, outcome).mean(),
        "ranked_probability_score": scores.ranked_probability_score(probability, outcome).mean(),
        "top_one_accuracy": hit.mean(),
        "top_label_ece": Reliability.of(probability.max(axis=1), hit).ece,
    }


def distribution_checks(forecasts: pd.DataFrame) -> dict[str, Any]:
    """PIT, coverage and spread against error, for forecasts that have an observation."""
    below, above = observed_pit(forecasts)
    dates = forecasts["date"].to_numpy()
    return {
        "pit_counts": pit_counts(below, above),
        "mean_pit": mean_with_interval((below + above) / 2, dates),
        "coverage_80": mean_with_interval(scores.coverage(below, above), dates),
        "spread_c": np.sqrt(pd.Series(Forecast.of(forecasts).spread_c ** 2).mean()),
        "error_c": np.sqrt(((forecasts["mu_c"] - forecasts["observed_c"]) ** 2).mean()),
    }


def whole_degree_log_loss(forecasts: pd.DataFrame) -> Array:
    """−ln of the probability given to the observed whole degree of `unit`."""
    below, above = observed_pit(forecasts)
    return scores.log_loss(above - below, np.ones(len(below)))
